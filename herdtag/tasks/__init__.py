"""What a study can run: the `registry` of tasks, and the tasks that have no package of their own.

A task is a class that meets `study.task.Task`. Listed in the registry with its report, it can be
swept, resumed and run on a cluster.

Supported: what `herdtag` exports, `trial_planning.designs` and
`health_simulation.simulate_reports`.
"""
