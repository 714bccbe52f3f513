# The defaults of herdtag.sim.GpsModel: assumed, and better than collars achieve in the field.
