"""A tag on a cow with a given path."""

import math

import numpy as np
import pytest

from herdtag.sim import Fence, HerdModel, Scenario, movement, run
from herdtag.sim.loading import Setup
from herdtag.sim.scripted import LEG, run_along
from herdtag.tag.config import as_config

pytestmark = pytest.mark.proof  # the engine is compiled a second time


@pytest.mark.parametrize("config", ["standard", "predictive"])
def test_a_simulated_cows_own_path_gives_its_own_result(config):
    herd = HerdModel(return_after_s=math.inf, pull_x_m=0, pull_y_m=0)
    truth = run(1, 5, "none", config=config, herd=herd, pull=0.6, seed=3, record="tracks")
    corners = truth.tracks.drop_duplicates("time_s", keep="last")
    time_ms = (1000 * corners["time_s"].to_numpy()).round()
    legs = np.zeros(len(corners) - 1, LEG)
    legs["end_ms"], legs["is_carried"][0] = time_ms[1:], True
    for axis, velocity in (("x_m", "east_m_per_ms"), ("y_m", "north_m_per_ms")):
        legs[axis], legs[velocity] = corners[axis][:-1], np.diff(corners[axis]) / np.diff(time_ms)
    speed = 1000 * np.hypot(legs["east_m_per_ms"], legs["north_m_per_ms"])
    legs["mode"] = np.select([speed > 0.5, speed > 0.01], [movement.WALK, movement.GRAZE], 2)

    setup = Setup(Scenario(controller=as_config(config)), Fence.default())
    replayed = run_along(setup, legs, seed=3)
    assert truth.totals["cues"] > 20
    assert truth.totals["true_breaches"] > 2
    assert replayed.totals == pytest.approx(truth.totals, rel=1e-4, abs=0.05)
    assert replayed.battery_days == pytest.approx(truth.battery_days)


def test_a_cow_that_is_carried_over_the_fence_makes_no_true_breach():
    hour_ms = 3_600_000
    legs = np.zeros(4, LEG)
    legs["end_ms"], legs["mode"] = hour_ms * np.arange(1, 5), movement.REST
    legs["x_m"], legs["is_carried"] = [0, 300, 0, 0], [True, True, True, False]
    legs["east_m_per_ms"][3], legs["mode"][3] = 400 / hour_ms, movement.GRAZE
    totals = run_along(Setup(Scenario(), Fence.default()), legs, seed=1).totals
    assert (totals["true_breaches"], totals["brought_back"]) == (1, 0)
    assert totals["outside_s"] == pytest.approx(1.5 * 3600, abs=2)
