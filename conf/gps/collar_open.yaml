# Fitted by `herdtag calibrate gps`.
# Open sites. Data: stationary Nofence collars against differential GPS, by Versluijs et al. (2024),
# doi 10.18710/TUCMOJ. They have no times, so the correlation time is assumed.
# All fixes: median 3.04 m and 95% within 7.61 m, over 4,627 fixes in collar_errors.csv.
# Assumed, not measured: tau_s, outliers and reported accuracy (the defaults).
format_version: 1
sigma_m: 2.45
tail: 0.148
tau_s: 60.0
