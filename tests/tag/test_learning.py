"""What `predictive` learns of its sensors, against what they were made to be, and what it saves."""

import numpy as np
import pytest

from herdtag import InputError
from herdtag.preset_files import built_in_preset
from herdtag.sim import (
    AccelerometerModel,
    Config,
    Fence,
    FenceController,
    GpsModel,
    Herd,
    PowerModel,
    Response,
    Scenario,
)
from herdtag.tag import classifier

FENCE = Fence([(-5000, 0), (5000, 0), (5000, 9000), (-5000, 9000)])


def gps_preset(name):
    keys = built_in_preset("gps", name)
    return GpsModel(**{key: keys[key] for key in keys if key != "format_version"})


def learn(**models):
    """Return the controllers' states after four days."""
    herd = Herd(
        Scenario(
            cows=12,
            days=4,
            controller=Config.preset("predictive"),
            response=Response.preset("trained"),
            **models,
        )
    )
    herd.advance(4 * 86_400)
    return herd.cows["tag"]["state"]["predictive"]


@pytest.mark.parametrize("delay_s", [0, 3, 8])
def test_it_learns_how_late_a_receiver_wakes(delay_s):
    late_s = learn(gps=GpsModel(wake_delay_s=delay_s))["receiver"]["late_ms"] / 1000
    assert np.median(late_s) == pytest.approx(delay_s, abs=0.5)


def test_it_tells_a_receiver_that_wakes_badly():
    good, bad = (
        learn(gps=gps_preset(name))["receiver"]["wake_step_cm"]
        for name in ("default", "duty_cycled")
    )
    assert np.median(good) < 150
    assert bad.min() > 400


def test_it_learns_that_gps_is_worse_than_it_was_told():
    told, canopy = (
        np.median(learn(gps=gps_preset(name))["track"]["excess_error_mm"])
        for name in ("default", "collar_canopy")
    )
    assert told < 300
    assert canopy > 600


@pytest.mark.parametrize(("spell_s", "wrong_fraction"), [(120, 0.1), (300, 0.2)])
def test_it_learns_how_long_and_how_often_the_accelerometer_errs(spell_s, wrong_fraction):
    model = AccelerometerModel(mean_spell_s=spell_s, wrong_fraction=wrong_fraction)
    learnt = learn(accelerometer=model)["classifier"]
    learnt_s = (classifier._PRIOR_SPELL_MS + learnt["spell_over_prior_ms"]) / 1000
    assert learnt_s.mean() == pytest.approx(spell_s, rel=0.15)
    walking = learnt["walking_ms"].sum() / learnt["counted_ms"].sum()
    assert walking == pytest.approx(0.03 + wrong_fraction / 2, abs=0.02)


def settle(motion, depth_m, charge_fraction=1.0, has_panel=False):
    """Return the gap between fixes of a cow that stays put, and whether the orbits may lapse."""
    tag = FenceController(FENCE, "predictive")
    tag.set_charge(charge_fraction, has_panel=has_panel)
    tag.on_motion(0, motion)
    time_s = 1.0
    for _ in range(60):
        decision = tag.on_fix(time_s, 0, depth_m, 3)
        gap_s, time_s = decision.next_fix_s - time_s, decision.next_fix_s
    return gap_s, decision.allow_stale_ephemeris


def test_the_ephemeris_may_go_stale_only_far_from_the_fence():
    assert settle("rest", 300)[1]
    assert not settle("rest", 25)[1]
    assert not settle("walk", 100)[1]


@pytest.mark.parametrize("motion", ["rest", "graze"])
def test_it_takes_fewer_fixes_as_the_charge_falls(motion):
    plain_s, solar_s = (
        [settle(motion, 40, charge, has_panel)[0] for charge in (1, 0.8, 0.6, 0.4, 0.1)]
        for has_panel in (False, True)
    )
    for gaps_s in (plain_s, solar_s):
        assert gaps_s[0] == gaps_s[1] < gaps_s[2] < gaps_s[3] == gaps_s[4]
    assert solar_s[-1] > 1.3 * plain_s[-1]


def test_a_cell_that_is_changed_at_once_is_hardly_spared():
    def saving_percent(replace_after_s):
        power = PowerModel(battery_mah=45, solar_mah_per_day=1, replace_after_s=replace_after_s)
        return learn(power=power)["saving_percent"].max()

    assert (saving_percent(0), saving_percent(np.inf)) == (6, 100)


@pytest.mark.parametrize("charge_fraction", [-0.1, 50, np.nan])
def test_a_charge_that_is_no_fraction_is_refused(charge_fraction):
    with pytest.raises(InputError, match="Give 0 to 1"):
        FenceController(FENCE).set_charge(charge_fraction)
