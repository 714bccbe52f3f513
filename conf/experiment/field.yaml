# Every model that is fitted to measurements, together.
defaults:
  - override /herd: range
  - override /gps: collar_open
  - override /accelerometer: measured

radio:
  loss_fraction: 0.1  # assumed
