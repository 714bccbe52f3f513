# A 400 m square with a notch in its north edge. Set fence.file for a paddock of your own.
