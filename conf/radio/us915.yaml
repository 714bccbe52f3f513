# The defaults of herdtag.sim.RadioModel: SF9, the longest range that keeps to fair use.
