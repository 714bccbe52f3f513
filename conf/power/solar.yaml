# Assumed: a small panel on an ear, averaged over day, night and weather.
solar_mah_per_day: 10
