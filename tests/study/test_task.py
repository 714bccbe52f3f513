from types import SimpleNamespace

from herdtag.study.runner import Run, run_batch
from herdtag.study.task import SeedsTogether


def test_the_seeds_of_a_setup_are_made_together_and_one_that_fails_does_so_alone():
    calls = []

    def run_seeds(setup, seeds):
        calls.append((setup, list(seeds)))
        return [{"value": 6 / (setup - seed)} for seed in seeds]

    task = SimpleNamespace(run=SeedsTogether(run_seeds))
    batch = [Run(10 * point + seed, point, seed) for point in (0, 1) for seed in (1, 2)]
    finished = run_batch(task, [4, 1], batch)
    assert calls == [(4, [1, 2]), (1, [1, 2]), (1, [1]), (1, [2])]
    assert [(each.run, each.outcomes, each.error[:12]) for each in finished] == [
        (1, {"value": 2}, ""),
        (2, {"value": 3}, ""),
        (11, None, "ZeroDivision"),
        (12, {"value": -6}, ""),
    ]
    assert task.run(1, 4) == {"value": -2}
