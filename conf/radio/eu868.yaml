# The longest range that EU868 allows.
region: EU868
spreading_factor: 12
