"""Fit the response curve p(n) to a cue log."""

TARGET_POWER = 0.8
"""The power to detect habituation that a planned trial should have."""
