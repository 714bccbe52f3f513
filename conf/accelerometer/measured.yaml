# A depth-4 decision tree on 5 s windows at 10 Hz, with each cow left out in turn. Data: 3,491
# windows of 10 grazing Holsteins with collars (WASP-lab/db-cow-walking), labelled by its authors.
# Assumed, not measured: the delay, and how long a mistake lasts (the defaults).
rest_as_graze_fraction: 0.006
rest_as_walk_fraction: 0.126
graze_as_rest_fraction: 0.033
graze_as_walk_fraction: 0.204
walk_as_rest_fraction: 0.161
walk_as_graze_fraction: 0.089
