# Fitted to 9,556 steps of 2 animals, 2017-12-20 to 2018-01-16, with fixes about 420 s apart. Hours are UTC-7.81.
# Data: Bannock cows, from Champion and Sukianto's animaltracker package (GPL-3.0)
# Animals: Bannock_2017_102_2253, Bannock_2017_103_8855
# Known only roughly: walk_s, night_activity
# Not fixed by the data, so assumed: graze_s, rest_s, midday_activity
format_version: 1
graze_chance: 0.42699
walk_chance: 0.34094
graze_speed_m_per_s: 0.0661
walk_speed_m_per_s: 0.534
walk_s: 203.0
heading_memory_s: 626.0
day_start_h: 6.77
day_end_h: 17.7
night_activity: 0.0357
