# The defaults of herdtag.sim.RadioModel: SF10, the longest range that US915 allows.
