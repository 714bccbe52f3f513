"""Sweep, optimize, sensitivity and compare: overrides in, a dataset and files out, for any task.

`replay` takes the same overrides to recorded tracks.

Each module has a public function, and the `run_` function that both it and the command call. What
draws or searches is imported only once the input has been checked.

Internal: use what `herdtag` exports.
"""
