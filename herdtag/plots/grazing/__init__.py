"""Plots and tables of grazing: a plan, a run on it, and a sweep of plans."""
