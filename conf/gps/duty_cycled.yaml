# Fitted by `herdtag calibrate gps`.
# Sleeping the receiver costs accuracy and time. Data: a TickTag logger at rest, by Wild et al.
# (2022), doi 10.1371/journal.pone.0267730. It weighs under a gram, so this is a pessimistic case.
# Errors are from each log's median position, as the true one was not surveyed.
# Tracking: median 1.34 m and 95% within 6.84 m, over 19,848 fixes in
# 20220221_1s_Interval_10527_fixes.csv, 20220302_1s_Interval_9323_fixes.txt.
# After sleep: median 11.73 m and 95% within 53.40 m, over 1,471 fixes in
# 20220225_30s_Interval_683_fixes.csv, 20220227_60s_Interval_474_fixes.csv,
# 20220312_300s_Interval_314_fixes.csv.
# Each figure holds for its own kind of fix, and a run mixes the two. A fix is after sleep if the
# one before came over 10 s earlier.
# Assumed, not measured: hot_start_s, outliers and reported accuracy (the defaults).
format_version: 1
sigma_m: 0.917
tail: 0.587
tau_s: 848.0
wake_sigma_m: 8.17
wake_tail: 0.524
wake_delay_s: 8.0
hot_start_s: 2.0
