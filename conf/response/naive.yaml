# Invented, not measured. The pessimistic case: cows habituate to sound alone.
p_initial: 0.35
p_asymptote: 0.08
tau_bursts: 40
