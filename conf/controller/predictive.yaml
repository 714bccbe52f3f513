# Sleeps the receiver while the accelerometer says that the cow cannot reach the warning zone.
kind: predictive
near_interval_s: 1
idle_interval_s: 1800
