# The longest range that EU868 allows.
spreading_factor: 12
