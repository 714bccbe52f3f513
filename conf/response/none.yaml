# The control: no cow ever responds.
p_initial: 0
p_asymptote: 0
