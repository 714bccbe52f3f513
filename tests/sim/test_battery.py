"""Charge as state: against closed forms, a published balance, and a plain hourly loop."""

import dataclasses
import math

import numpy as np
import pandas as pd
import pytest

from herdtag.readers.weather import read_weather
from herdtag.sim import (
    Config,
    Fence,
    GpsModel,
    Herd,
    HerdModel,
    PowerModel,
    Scenario,
    SimResult,
    Site,
    run,
)

LOSSLESS = {
    "cold_loss_per_c": 0,
    "min_charging_c": -100,
    "self_discharge_per_month": 0,
    "supply_v": 3.7,
    "regulator_efficiency": 1,
    "charger_efficiency": 1,
}
NO_CURRENTS = {name: 0 for name in PowerModel.keys() if name.endswith(("_ma", "_ua"))}  # noqa: SIM118
IDLE = {
    "config": Config(near_interval_s=3600, idle_interval_s=86_400, report_interval_s=86_400),
    "herd": HerdModel(graze_chance=0, walk_chance=0),
}


def steady(mah_per_day, **changes):
    """Return a tag that draws only a steady current."""
    return PowerModel(**LOSSLESS | NO_CURRENTS | {"processor_ua": mah_per_day / 0.024} | changes)


def as_recorded(name):
    return Site(weather=name, resample_days=0)


def test_flat_tags_hold_no_cows():
    flat, none = run(10, 30, "trained", power=PowerModel(battery_mah=30)), run(10, 30, "none")
    assert flat.battery_days < 2
    assert flat.outcomes["flat_fraction"] == pytest.approx(1 - flat.battery_days / 30, abs=0.02)
    assert np.mean(flat.true_breaches_by_day[3:]) == pytest.approx(
        none.per_cow_day["true_breaches"], rel=0.1
    )
    assert "TAGS RAN FLAT" in flat.report()


@pytest.mark.parametrize("config", ["standard", "predictive"])
def test_a_flat_tag_does_nothing_until_its_cell_is_changed(config):
    power = PowerModel(battery_mah=5, replace_after_s=6 * 3600)
    result = run(4, 3, "trained", config=config, power=power, pull=0.6, record=True)
    for animal in range(4):
        events = result.events[result.events["animal"] == animal]
        off_s, on_s = (
            events.query("event == @e")["time_s"].to_numpy() for e in ("ran_flat", "restarted")
        )
        assert len(on_s) >= 2
        np.testing.assert_array_equal(on_s - off_s[: len(on_s)], 6 * 3600)
        for table in (result.fixes, result.uplinks, result.motions, events.query("event == 'cue'")):
            times_s = table["time_s"][table["animal"] == animal].to_numpy()
            assert (
                np.searchsorted(off_s, times_s) == np.searchsorted(on_s, times_s, "right")
            ).all()
        assert (result.fixes.query("animal == @animal")["time_s"] > on_s[0]).any()
    after_restart = result.events.query("event == 'cue' and time_s > 2 * 86_400")
    assert len(after_restart) > 0


def test_a_restart_does_not_lift_the_days_cap():
    config = Config(bursts_per_day=10)
    power = PowerModel(battery_mah=1, replace_after_s=600)
    result = run(3, 0.99, "none", config=config, power=power, pull=1)
    assert result.by_cow["times_flat"].min() > 5
    assert result.by_cow["cues"].tolist() == [10] * 3


def test_changing_cells_at_once_compares_working_tags():
    changed = run(5, 3, power=PowerModel(battery_mah=20, replace_after_s=0), record=True)
    endless = run(5, 3, power=PowerModel(battery_mah=10_000), record=True)
    pd.testing.assert_frame_equal(changed.events, endless.events)
    assert changed.outcomes["flat_fraction"] == 0 < changed.totals["times_flat"]
    assert changed.battery_days < 1


def test_the_charge_that_leaves_the_cell_is_the_breakdown():
    scenario = Scenario(cows=3, controller=Config.preset("predictive", sham_fraction=0.3))
    herd = Herd(scenario)
    herd.advance(2 * 86_400)
    used_mah = (150 - herd.cows["battery"]["charge_mah"]).mean()
    assert used_mah == pytest.approx(2 * sum(SimResult(herd).energy_mah_per_day.values()))


@pytest.mark.parametrize("days", [0.001, 3, 20])
def test_a_steady_draw_lasts_charge_over_draw_whether_seen_or_projected(days):
    result = run(1, days, power=steady(9), **IDLE)
    assert result.battery_days == result.worst_battery_days == pytest.approx(150 / 9)
    expected = np.maximum(1 - 9 / 150 * np.minimum(np.arange(1, math.ceil(days) + 1), days), 0)
    np.testing.assert_allclose(result.charge_by_day, expected, atol=2e-4)


@pytest.mark.parametrize(
    ("changes", "days"),
    [
        ({"regulator_efficiency": 0.5}, 150 / 18),
        ({"supply_v": 1.85}, 150 / 4.5),
        ({"self_discharge_per_month": 0.2}, 150 / 10),
        ({"solar_mah_per_day": 6}, 150 / 3),
        ({"solar_mah_per_day": 9.5}, math.inf),
        ({"shelf_life_days": 10}, math.inf),
    ],
)
def test_each_loss_and_gain_by_hand(changes, days):
    assert run(1, 1, power=steady(9, **changes), **IDLE).battery_days == pytest.approx(days)


@pytest.mark.parametrize(
    ("site", "cm2", "first_flat", "share"),
    [("greensboro", 4, math.inf, 0), ("sand_point", 4, 240, 0.18), ("sand_point", 8, 269, 0.05)],
)
def test_the_reference_balance(site, cm2, first_flat, share):
    """Hourly irradiance × area × 0.2 × 0.25 ÷ 3.7 V, less 9 mAh a day, worked out independently."""
    power = steady(9, panel_cm2=cm2, restart_fraction=0.001)
    year, three_days = (
        run(1, days, power=power, site=as_recorded(site), **IDLE) for days in (365, 3)
    )
    assert year.battery_days == pytest.approx(first_flat, abs=1)
    assert three_days.battery_days == pytest.approx(year.battery_days, abs=0.01)
    # The reference counts every hour that ends empty, though a dull hour's sun powers part of it.
    charge_mah, unmet_mah = 150.0, []
    for w_per_m2 in np.roll(read_weather(site).irradiance_w_per_m2.ravel(), -24 * 90):
        left_mah = charge_mah + w_per_m2 * cm2 * 1e-4 * 50 / 3.7 - 9 / 24
        charge_mah = min(max(left_mah, 0), 150)
        unmet_mah.append(max(-left_mah, 0))
    assert np.count_nonzero(unmet_mah) / 8760 == pytest.approx(share, abs=0.005)
    assert year.outcomes["flat_fraction"] == pytest.approx(sum(unmet_mah) / (9 * 365), abs=0.005)
    assert ("never runs flat" in three_days.report()) == math.isinf(first_flat)


def test_cold_and_frost_against_a_plain_loop():
    weather, charge_mah = read_weather("sand_point"), 400.0
    sun, cold = (np.roll(each.ravel(), -24 * 90) for each in weather[3:5])
    for hour, (w_per_m2, celsius) in enumerate(zip(sun, cold, strict=True)):  # noqa: B007
        charge_mah = min(charge_mah + (celsius >= 0) * w_per_m2 * 8e-4 * 50 / 3.7 - 9 / 24, 400)
        if charge_mah <= 400 * 0.01 * (20 - celsius):
            break
    power = steady(9, panel_cm2=8, battery_mah=400, cold_loss_per_c=0.01, min_charging_c=0)
    result = run(1, 1, power=power, site=as_recorded("sand_point"), **IDLE)
    assert result.battery_days == pytest.approx(hour / 24, abs=0.05)


@pytest.mark.parametrize("start", ["2027-01-01", "2027-07-01"])
def test_the_lowest_charge_is_the_winters_whether_seen_or_projected(start):
    power = steady(9, panel_cm2=8, battery_mah=1000, cold_loss_per_c=0.01, min_charging_c=0)
    *shorter, two_years = (
        run(1, days, power=power, site=as_recorded("sand_point"), start=start, **IDLE)
        for days in (3, 365, 730)
    )
    seen = min(two_years.worst_charge_by_day)
    assert 0 < seen < min(shorter[0].worst_charge_by_day) - 0.3
    for result in (*shorter, two_years):
        assert result.outcomes["lowest_charge_fraction"] == pytest.approx(seen, abs=0.002)


def test_the_lowest_charge_of_a_tag_that_will_run_flat_is_none():
    assert run(1, 1, power=steady(9), **IDLE).outcomes["lowest_charge_fraction"] == 0


@pytest.mark.parametrize("panel_cm2", [0, 1])
def test_a_restart_by_warmth_or_sun_does_not_put_off_the_change_of_cell(panel_cm2):
    power = steady(9, battery_mah=30, cold_loss_per_c=0.02, replace_after_s=5 * 86_400)
    power = dataclasses.replace(power, panel_cm2=panel_cm2)
    site = as_recorded("greensboro")
    result = run(1, 12, power=power, site=site, start="2027-01-10", record="events", **IDLE)
    off_s, on_s = (
        result.events.query("event == @e")["time_s"].to_numpy() for e in ("ran_flat", "restarted")
    )
    due_s = off_s[0] + 5 * 86_400
    assert on_s[0] < due_s
    herd = Herd(result.scenario)
    herd.advance(due_s - 1)
    assert herd.cows["battery"]["charge_mah"] < 20
    herd.advance(due_s + 1)
    assert herd.cows["battery"]["charge_mah"] == 30
    assert not herd.cows["battery"]["is_flat"]


def test_the_typical_tag_is_the_median_and_the_worst_is_the_first():
    result = run(7, 9, record="events")
    flat_days = result.events.query("event == 'ran_flat'")["time_s"].sort_values() / 86_400
    assert [result.worst_battery_days, result.battery_days] == pytest.approx(
        flat_days.iloc[[0, 3]].tolist(), abs=0.004
    )
    herd = Herd(result.scenario)
    herd.advance(2 * 86_400)
    shares = herd.cows["battery"]["charge_mah"] / 150
    assert result.charge_by_day[1] == pytest.approx(np.median(shares), abs=1e-4)
    assert result.worst_charge_by_day[1] == pytest.approx(shares.min(), abs=1e-4)


@pytest.mark.parametrize("herd_model", [HerdModel(), HerdModel(clique_size=2, night_activity=0.2)])
def test_slicing_and_separate_fences_change_nothing(herd_model):
    power = PowerModel(battery_mah=6, panel_cm2=6)
    scenario = Scenario(cows=4, days=2, herd=herd_model, power=power, site=Site(weather="miami"))
    whole, sliced = (Herd(scenario, record={"events", "uplinks"}) for _ in range(2))
    for herd, other in ((whole, None), (sliced, Fence.default())):
        herd.set_fence(None)
        herd.set_fence(herd.scenario.fence.load())
        if other:
            herd.set_fence(other, animal=1)
    for until_s in sorted([300, 86_400, *np.random.default_rng(1).uniform(0, 172_800, 40)]):
        sliced.advance(until_s)
    for herd in (whole, sliced):
        herd.advance(172_800)
    one, other = SimResult(whole), SimResult(sliced)
    assert one.totals == other.totals
    assert one.worst_charge_by_day == other.worst_charge_by_day
    pd.testing.assert_frame_equal(one.events, other.events)
    assert (one.events["event"] == "restarted").any()


def test_a_fence_that_moves_while_a_tag_is_flat_holds_once_it_restarts():
    herd = Herd(Scenario(cows=1, power=steady(24, battery_mah=2, replace_after_s=7200)))
    herd.advance(3 * 3600)
    fixes = SimResult(herd).totals["fixes"]
    herd.set_fence(Fence([(1000, 0), (1400, 0), (1400, 400)]), bring_back=False)
    herd.advance(4 * 3600)
    before = SimResult(herd).totals
    herd.advance(5 * 3600)
    assert before["fixes"] == fixes
    assert SimResult(herd).totals["breaches"] == before["breaches"] + 1


@pytest.mark.parametrize(
    ("gap_s", "state"), [(0.2, "tracking"), (2, "cyclic"), (10, "cyclic"), (11, "acquiring")]
)
def test_the_receiver_tracks_cyclically_for_gaps_of_up_to_ten_seconds(gap_s, state):
    config = Config(near_interval_s=gap_s, idle_interval_s=gap_s)
    totals = run(1, 0.05, config=config).totals
    on_s = {name: totals[f"gps_{name}_s"] for name in ("tracking", "cyclic", "acquiring")}
    expected_s = 4320 * (2 / 11 if state == "acquiring" else 1)
    assert on_s.pop(state) == pytest.approx(expected_s, abs=gap_s)
    assert not any(on_s.values())
    assert run(1, 0.05, config=config, gps=GpsModel(cyclic_max_s=0)).totals["gps_cyclic_s"] == 0


def test_a_panel_changes_no_cow_while_the_tags_work():
    rhythm = HerdModel(night_activity=0.1)
    plain = run(3, 1, herd=rhythm)
    solar = run(3, 1, herd=rhythm, power=dataclasses.replace(PowerModel(), panel_cm2=4))
    assert solar.totals == plain.totals
    assert solar.battery_days > plain.battery_days
    assert "no site was given" in solar.report()
    assert sum("Greensboro" in text for text in solar.warnings + plain.warnings) == 1
