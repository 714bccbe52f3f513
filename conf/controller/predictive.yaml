# Sleeps the receiver while the accelerometer says that she cannot reach the warning zone.
kind: predictive
near_interval_s: 1
idle_interval_s: 1800
