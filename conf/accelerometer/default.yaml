# The defaults of herdtag.sim.AccelerometerModel. All are assumed values.
