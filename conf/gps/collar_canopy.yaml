# Fitted by `herdtag calibrate gps`.
# Under canopy. Data: stationary Nofence collars against differential GPS, by Versluijs et al.
# (2024), doi 10.18710/TUCMOJ. They have no times, so the correlation time is assumed.
# All fixes: median 5.31 m and 95% within 11.98 m, over 3,839 fixes in collar_errors.csv.
# Assumed, not measured: tau_s, outliers and reported accuracy (the defaults).
format_version: 1
sigma_m: 4.4
tail: 0.069
tau_s: 60.0
