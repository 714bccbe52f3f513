from types import SimpleNamespace

from herdtag.study.runner import Run, run_batch
from herdtag.study.task import Pipeline


def test_a_batch_goes_stage_by_stage_and_a_failure_stops_only_its_own_run():
    calls = []

    def logged(name, stage):
        return lambda *given: calls.append(name) or stage(*given)

    run = Pipeline(
        logged("first", lambda setup, seed: setup / seed),
        logged("second", lambda share: 1 / (share - 6)),
        logged("third", lambda value: {"value": value}),
    )
    batch = [Run(10 + seed, 0, seed) for seed in range(4)]
    finished = run_batch(SimpleNamespace(run=run), [6], batch)
    assert calls == ["first"] * 4 + ["second"] * 3 + ["third"] * 2
    assert [(each.run, each.outcomes, each.error[:12]) for each in finished] == [
        (10, None, "ZeroDivision"),
        (11, None, "ZeroDivision"),
        (12, {"value": -1 / 3}, ""),
        (13, {"value": -1 / 4}, ""),
    ]
    assert run(6, 2) == {"value": -1 / 3}
