import dataclasses

import numpy as np
import pytest

from herdtag.sim import SimResult
from herdtag.sim.running import finish
from herdtag.study.runner import Run, run_batch
from herdtag.tasks.fence import OUTCOMES, plan_one_herd, run_seeds

SEEDS = (3, 0, 1, 2)
# Two of them recover, and one of those also learns.
DRAWS = "[[0.9,0.1,20,0.5],[0.5,0.2,5,1,0.5,4,6,0.2],[0.7,0.3,50,0],[0.7,0.3,50,0,0,3,1e5,1]]"
SEASON = "site=sand_point power=solar power.battery_mah=10 radio.loss_fraction=0.2"
# It fails for any cow that starts in the west.
FRAGILE = """
def step(state, config, fence, given):
    if state.scratch[0] == 0:
        state.scratch[99 if given.x_cm < 0 else 0] = 1
    return 1, 5000
"""


def run_alone(setup, seed) -> SimResult:
    response = setup.scenario.response.for_seed(seed)
    return finish(setup.new_herd(dataclasses.replace(setup.scenario, seed=seed, response=response)))


def assert_same(outcomes, alone):
    expected = alone.outcomes | (alone.land.series if alone.land else {})
    expected |= {name: getattr(alone, name) for name in OUTCOMES if name.endswith("_by_day")}
    np.testing.assert_equal({name: outcomes[name] for name in OUTCOMES.keys() & outcomes}, expected)


@pytest.mark.parametrize(
    "overrides",
    [
        "cows=3 days=1.2",
        "cows=1 days=0.1 response=learning",
        "cows=9 days=0.3 response=recovery",
        f"cows=9 days=0.3 response.draws={DRAWS}",
        *(
            pytest.param(each, marks=pytest.mark.proof)
            for each in (
                f"cows=5 days=4.5 {SEASON} controller=predictive",
                "cows=12 days=1.5 herd=social",
                f"cows=6 days=3 land.wire=perimeter grazing=strips herd=social {SEASON}",
                f"cows=4 days=2 grazing=strips response.draws={DRAWS}",
                "cows=2 days=40 response=none pull=1 power.replace_after_s=0",  # outgrows p(n)
            )
        ),
    ],
)
def test_a_run_is_the_same_in_a_batch_as_alone(overrides):
    (setup,) = plan_one_herd(overrides.split()).setups
    for seed, outcomes in zip(SEEDS, run_seeds(setup, SEEDS), strict=True):
        assert_same(outcomes, run_alone(setup, seed))
        np.testing.assert_equal(outcomes, *run_seeds(setup, [seed]))  # with a draw's noise


@pytest.mark.proof
def test_a_controller_that_fails_spoils_only_its_own_runs(tmp_path):
    (path := tmp_path / "fragile.py").write_text(FRAGILE)
    plan = plan_one_herd([f"controller.kind={path}", "cows=1", "days=0.2"])
    finished = run_batch(plan.task, plan.setups, [Run(seed, 0, seed) for seed in range(8)])
    assert 0 < sum(each.outcomes is None for each in finished) < len(finished)
    for seed, outcomes, error in finished:
        if outcomes is None:
            assert error.startswith("IndexError")
            with pytest.raises(IndexError):
                run_alone(plan.setups[0], seed)
        else:
            assert_same(outcomes, run_alone(plan.setups[0], seed))
