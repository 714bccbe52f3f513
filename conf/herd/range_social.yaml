# Fitted to 12 animals on 271.3 ha, 2017-12-20 to 2018-01-03, with fixes about 419 s apart. Held out: 2018-01-04 to 2018-01-18. Hours are UTC-7.81.
# Data: Bannock cows, from Champion and Sukianto's animaltracker package (GPL-3.0)
# Animals: Bannock_2017_102_2253, Bannock_2017_103_8855, Bannock_2017_104_9964, Bannock_2017_106_8818, Bannock_2017_109_0034, Bannock_2017_110_2292, Bannock_2017_111_0070, Bannock_2017_113_212BLUE, Bannock_2017_114_303BLUE, Bannock_2017_116_3365WHITE, Bannock_2017_119_2296, Bannock_2017_120_2279
# Known only roughly: clique_spacing_m, regroup_h, walk_s, heading_memory_s
# Not fixed by the data, so assumed: aloof_fraction, graze_s, rest_s
format_version: 1
graze_chance: 0.42953
walk_chance: 0.21277
graze_speed_m_per_s: 0.0968
walk_speed_m_per_s: 0.616
walk_s: 765.0
heading_memory_s: 1710.0
day_start_h: 6.85
day_end_h: 17.5
night_activity: 0.0239
midday_activity: 0.654
clique_size: 3
spacing_m: 8.82
clique_spacing_m: 474.0
regroup_h: 3.66
synchrony: 0.515
