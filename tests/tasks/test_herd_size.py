"""Judging designs and extrapolating herds, from made-up scores."""

import json
import math

import pytest
import xarray as xr
from scipy import stats

from herdtag.errors import InputError
from herdtag.tasks.trial_planning import designs

GOOD = {
    **{"power": 1, "p_initial_width": 0.1, "p_asymptote_width": 0.1, "extra_escapes": 0},
    **{"shams": 100, "truly_habituates": 1, "taus_heard": 2},
}


def judge(width=0.2, **scores):
    """Judge a design of 500 cows, which is too many for Student's t to matter."""
    variables = {name: ("seed", [value] * 2) for name, value in (GOOD | scores).items()}
    dataset = xr.Dataset(variables, attrs={"config": json.dumps({"cows": 500})})
    dataset.coords["seed"] = ("seed", [0, 1], {"role": "replicate"})
    return designs(dataset, width).iloc[0]


def test_a_design_that_is_enough_needs_no_advice():
    design = judge(shape_power=0.8)
    assert (design["enough"], design["advice"]) == (True, "")
    assert math.isnan(design["extrapolated_cows"])


def test_half_the_width_takes_four_times_the_cows_and_a_fifth_to_spare():
    design = judge(p_initial_width=0.4)
    assert design["extrapolated_cows"] == 500 * 4 * 1.2
    assert design["advice"] == "About 2,400 cows, extrapolated from p_initial_width with 500."


@pytest.mark.parametrize(("name", "critical"), [("power", 5.99), ("shape_power", 10)])
def test_power_scales_as_that_of_a_chi_squared_test(name, critical):
    design = judge(**{name: stats.ncx2.sf(critical, 2, 5)})
    non_centrality = 5 * design["extrapolated_cows"] / 1.2 / 500
    assert not design["enough"]
    assert stats.ncx2.sf(critical, 2, non_centrality) == pytest.approx(0.82, abs=0.02)


@pytest.mark.parametrize("scores", [{"power": 0}, {"p_asymptote_width": 0.9}])
def test_a_herd_too_small_to_tell_gives_a_rough_estimate(scores):
    assert judge(**scores)["advice"].startswith("Very roughly")


@pytest.mark.parametrize(
    ("scores", "reason"),
    [
        ({"shams": 0}, "no shams"),
        ({"truly_habituates": 0, "power": 0.05}, "does not habituate"),
        ({"truly_habituates": 0.6, "power": 0.5}, "only 60% of the draws"),
        ({"taus_heard": 0.4, "p_asymptote_width": 0.3}, "Add days"),
        ({"worn_off": 0, "shape_power": 0}, "a night to recover"),
        ({"width": 0.001}, "over 100,000"),
    ],
)
def test_where_more_cows_cannot_help(scores, reason):
    design = judge(**scores)
    assert not design["enough"]
    assert math.isnan(design["extrapolated_cows"])
    assert design["advice"].startswith("More cows cannot help")
    assert reason in design["advice"]


def test_a_design_whose_runs_all_failed_is_not_enough():
    design = judge(**dict.fromkeys(GOOD, math.nan))
    assert (design["enough"], design["advice"]) == (False, "")


def test_an_interval_that_zero_cuts_short_takes_more_cows():
    # 0 to 0.4 round a truth of 0.1 must become 0 to 0.2, so its upper side falls to a third.
    design = judge(p_initial_width=0.4, p_initial_true=0.1)
    assert design["extrapolated_cows"] == pytest.approx(500 * 3**2 * 1.2, abs=100)
    assert design["advice"].startswith("Very roughly")


@pytest.mark.parametrize("width", [0, 20, math.nan])
def test_a_width_that_no_interval_has_is_refused(width):
    with pytest.raises(InputError, match="above 0, up to 1"):
        judge(width)


def test_a_sweep_is_not_taken_for_a_plan():
    with pytest.raises(InputError, match="not a trial plan"):
        designs(xr.Dataset({"battery_days": ("seed", [1.0])}))
