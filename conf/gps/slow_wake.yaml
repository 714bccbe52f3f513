# Invented. A fix after sleep is later and worse, and still claims to be good.
wake_delay_s: 4
wake_sigma_m: 4
