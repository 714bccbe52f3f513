# Invented, not measured. The best case: cows respond well and keep doing so.
p_initial: 0.85
p_asymptote: 0.85
