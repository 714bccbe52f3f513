# Sleeps the receiver while the accelerometer says that the cow cannot reach the warning zone.
# Its defaults go with its kind, in herdtag.sim.Config.
kind: predictive
