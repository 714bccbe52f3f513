"""The analytic dogs. Each returns a velocity command, in top speeds east and north."""
