"""Fit the response curve p(n) to a cue log, and simulate the trial that would record one."""
