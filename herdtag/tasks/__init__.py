"""The things that a study can run, and the sweep that runs them and writes up the results."""
