"""Simulate and tune a sound-only virtual-fencing ear tag for cattle."""

__version__ = "0.1.0"
