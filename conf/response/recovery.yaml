# Invented, not measured. Cows habituate within a day, and recover fully overnight.
p_initial: 0.8
p_asymptote: 0.15
tau_bursts: 4
overnight_recovery: 1
