# Invented, not measured. Cows learn what the sound means, and then habituate to it.
p_initial: 0.15
p_asymptote: 0.15
tau_bursts: 60
learning_gain: 0.95
learning_tau_bursts: 8
