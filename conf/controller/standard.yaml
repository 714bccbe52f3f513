# The defaults of herdtag.sim.Config. All are assumed values.
