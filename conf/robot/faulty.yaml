# Every fault at once, and the worst that the shipped policies meet in training. All are assumed.
odometry_error_fraction: 0.03
gyro_bias_deg_per_s: 0.5
slip_fraction: 0.15
lost_returns_fraction: 0.2
delay_s: 0.2
