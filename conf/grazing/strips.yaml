# Daily strips across the paddock, with a back fence.
strip_m: 80
