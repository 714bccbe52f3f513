# Every drive has just the flock, lidar and robot that are set.
real_share: 0
flock_factor: 1
faulty_share: 0
