# Fitted to 12 animals on 271.3 ha, 2017-12-20 to 2018-01-03, with fixes about 419 s apart. Held out: 2018-01-04 to 2018-01-18. Hours are UTC-7.81.
# Data: Bannock cows, from Champion and Sukianto's animaltracker package (GPL-3.0)
# Animals: Bannock_2017_102_2253, Bannock_2017_103_8855, Bannock_2017_104_9964, Bannock_2017_106_8818, Bannock_2017_109_0034, Bannock_2017_110_2292, Bannock_2017_111_0070, Bannock_2017_113_212BLUE, Bannock_2017_114_303BLUE, Bannock_2017_116_3365WHITE, Bannock_2017_119_2296, Bannock_2017_120_2279
# Known only roughly: regroup_h, walk_s, heading_memory_s
# Not fixed by the data, so assumed: aloof_fraction, graze_s, rest_s
format_version: 1
graze_chance: 0.51234
walk_chance: 0.20924
graze_speed_m_per_s: 0.0881
walk_speed_m_per_s: 0.616
walk_s: 730.0
heading_memory_s: 1780.0
day_start_h: 6.88
day_end_h: 17.2
night_activity: 0.0179
midday_activity: 0.458
clique_size: 2.4
spacing_m: 7.1
clique_spacing_m: 387.0
regroup_h: 2.13
synchrony: 0.547
