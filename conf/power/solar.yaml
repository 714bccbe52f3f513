# Assumed: a panel of 2 by 2 cm on the ear. What it gives depends on `site` and `start`.
panel_cm2: 4
