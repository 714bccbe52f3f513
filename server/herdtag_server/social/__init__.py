"""Each herd's social graph and health, computed on demand from stored uplinks."""
