"""Sweep, optimize, sensitivity and compare: overrides in, a dataset and files out, for any task.

Internal: use what `herdtag` exports.
"""
