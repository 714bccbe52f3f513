import json

import numpy as np
import pytest

from herdtag.errors import InputError
from herdtag.study.plan import plan_sweep
from herdtag.tasks.registry import TASKS

NEAR, IDLE = "controller.near_interval_s", "controller.idle_interval_s"


@pytest.mark.parametrize("design", ["lhs", "sobol"])
def test_samples_fill_each_interval_evenly_and_are_the_same_each_time(design):
    overrides = [
        *("pull=interval(0,1)", f"{NEAR}=tag(log,interval(0.1,25.6))", "cows=interval(1,4)"),
        *("samples=8", f"design={design}"),
    ]
    plan = plan_sweep(overrides, TASKS)
    pulls, nears, cows = map(np.array, plan.shared["sample"].values())
    assert sorted(np.floor(pulls * 8)) == sorted(np.floor(np.log2(nears / 0.1))) == list(range(8))
    assert sorted(cows) == [1, 1, 2, 2, 3, 3, 4, 4]
    assert [point.pull for point in plan.points] == pulls.tolist()
    assert plan_sweep(overrides, TASKS).digest == plan.digest


def test_a_sample_that_breaks_a_joint_limit_anywhere_is_left_out_and_reported():
    plan = plan_sweep([f"{NEAR}=interval(10,110)", f"{IDLE}=60,200", "samples=10"], TASKS)
    assert sorted(near // 10 for near in plan.shared["sample"][NEAR]) == [1, 2, 3, 4, 5]
    assert plan.warnings[0].startswith("5 of 10 samples break a joint limit")


def test_pairs_samples_and_grids_combine_in_a_saved_sweep(tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/mine.yaml").write_text(f"""
hydra:
  sweeper:
    params:
      response: none,trained,trained
      cows: 1,2
      pull: interval(0,1)
      {NEAR}: 2,2,5
      pair: response,{NEAR}
      samples: 4
""")
    plan = plan_sweep("experiment=mine", TASKS, tmp_path)
    assert {dim: len(places) for dim, places in plan.axes.items()} == {
        "pair": 3,
        "cows": 2,
        "sample": 4,
    }
    paired = [(p.response.label, p.controller.near_interval_s) for p in plan.points[::8]]
    assert paired == [("none", 2), ("trained", 2), ("trained", 5)]
    assert json.loads(plan.config_json())["response"]["trained"]["p_initial"] == 0.85
    assert plan_sweep("experiment=mine samples=2", TASKS, tmp_path).runs == 12


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("pull=interval(1,0)", "the lower one first"),
        ("pull=tag(log,interval(0,1))", "above 0"),
        ("pull=tag(lg,interval(0,1))", "only tag is log"),
        ("cows=interval(1,2.5)", "whole number"),
        ("response=interval(0,1)", "not a number"),
        ("seed=interval(0,9)", "List the seeds"),
        ("samples=8", "give a key an interval"),
        ("pull=interval(0,1) samples=0", "1 or more"),
        ("pull=interval(0,1) samples=2000000", "limit"),
        ("pull=interval(0,1) design=sobel", "Did you mean sobol"),
        (f"{NEAR}=interval(70,90)", "longer than"),
        ("cows=1,2 days=1,2,3 pair=cows,days", "cows has 2 and days has 3"),
        ("cows=1,2 days=1,2 pair=cows,dais", "Did you mean days"),
        ("cows=1,2 pair=cows", "two or more"),
        ("cows=1,1 days=2,2 pair=cows,days", "same setting twice"),
    ],
)
def test_refusals(overrides, message):
    with pytest.raises(InputError, match=message):
        plan_sweep(overrides, TASKS)
