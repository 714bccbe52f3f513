import datetime

import numpy as np
import pandas as pd
import pvlib
import pytest

from herdtag.errors import InputError
from herdtag.readers.sun import monthly_means
from herdtag.readers.weather import read_weather
from herdtag.sim import HerdModel, PowerModel, Scenario, Site, run
from herdtag.sim.weather import load_weather


def days_of(site, seed=1, start="2027-01-01"):
    return Scenario(site=site, seed=seed, start=start).draw_days()


@pytest.mark.parametrize(
    ("name", "place", "zone"),
    [("greensboro", (36.1, -79.95), "Etc/GMT+5"), ("sand_point", (55.317, -160.517), "Etc/GMT+9")],
)
def test_sunrise_and_sunset_match_the_solar_position_algorithm(name, place, zone):
    dates = pd.date_range("2027-01-01", periods=365, tz=zone)
    spa = pvlib.solarposition.sun_rise_set_transit_spa(dates, *place)
    days = days_of(Site(weather=name))
    hours = {
        event: (spa[event] - dates).dt.total_seconds() / 3600 for event in ("sunrise", "sunset")
    }
    np.testing.assert_allclose(days["sunrise_h"], hours["sunrise"], atol=0.1)
    np.testing.assert_allclose(days["sunrise_h"] + days["daylight_h"], hours["sunset"], atol=0.1)


@pytest.mark.parametrize(
    ("start", "hours"), [("2027-06-20", (5.0, 22.4)), ("2027-12-20", (10.1, 17.2))]
)
def test_the_herds_day_runs_from_sunrise_to_sunset(start, hours):
    herd = HerdModel(night_activity=0, graze_s=60, walk_s=30, rest_s=60)
    tracks = run(10, 2, herd=herd, site="sand_point", start=start, record="tracks").tracks
    steps_m = tracks.groupby("animal")[["x_m", "y_m"]].diff().abs().sum(axis="columns")
    moving_h = tracks["time_s"][(steps_m > 0) & (steps_m < 12)] / 3600 % 24
    assert moving_h.quantile([0.001, 0.999]).tolist() == pytest.approx(hours, abs=0.25)


def test_the_herd_follows_the_sun_as_the_season_turns():
    herd = HerdModel(night_activity=0)
    summer, autumn = (
        run(5, days, herd=herd, site="sand_point", start="2027-06-20").totals["walked_m"]
        for days in (30, 180)
    )
    assert autumn / 180 < 0.85 * summer / 30


def test_seeds_differ_in_their_weather_and_keep_the_climate():
    true = days_of(Site(weather="sand_point", resample_days=0))
    drawn = np.array([days_of(Site(weather="sand_point"), seed) for seed in range(100)])
    sun, true_sun = (each["irradiance_w_per_m2"].sum(axis=-1) for each in (drawn, true))
    december = sun[:, -31:].mean(axis=1)
    assert len(set(december)) > 95
    assert 0.03 < december.std() / december.mean() < 0.3
    assert december.mean() == pytest.approx(true_sun[-31:].mean(), rel=0.08)
    assert sun.mean() == pytest.approx(true_sun.mean(), rel=0.02)
    assert (drawn["temperature_c"] < 0).mean() == pytest.approx(0.19, abs=0.015)
    np.testing.assert_array_equal(days_of(Site(weather="sand_point"), 7), drawn[7])


def test_a_run_meets_the_weather_of_its_dates():
    site = Site(weather="greensboro")
    np.testing.assert_array_equal(days_of(site, start="2030-04-01")[:275], days_of(site)[90:])
    assert days_of(site, start=datetime.date(2028, 2, 29))[0] == days_of(site)[58]


def test_a_latitude_with_the_same_clearness_has_the_sun_of_the_real_site():
    real = load_weather(Site(weather="greensboro"))
    month = pd.date_range("2027-01-01", periods=365).month

    def by_month(values):
        return pd.Series(values).groupby(month).sum().to_numpy()

    real_wh = by_month(real.days["irradiance_w_per_m2"].sum(axis=1))
    hours = pvlib.iotools.read_tmy3(pvlib.__path__[0] + "/data/723170TYA.CSV")[0]
    clearness = real_wh / by_month(hours["ghi_extra"].to_numpy().reshape(365, 24).sum(axis=1))
    made_up = load_weather(Site(latitude=36.1, clearness=clearness.tolist())).days
    np.testing.assert_allclose(
        by_month(made_up["irradiance_w_per_m2"].sum(axis=1)), real_wh, rtol=0.06
    )
    assert made_up["temperature_c"].mean() == pytest.approx(
        real.days["temperature_c"].mean(), abs=2
    )


@pytest.mark.parametrize(("latitude", "winter"), [(90, 0), (70, 0), (-45, 180), (-90, 180)])
def test_either_hemisphere_has_its_own_winter(latitude, winter):
    days = days_of(Site(latitude=latitude))
    sun = days["irradiance_w_per_m2"].sum(axis=1)
    assert np.isfinite(sun).all()
    for values in (sun, days["temperature_c"].mean(axis=1), days["daylight_h"]):
        assert values[winter : winter + 20].mean() < values[180 - winter : 200 - winter].mean()


def test_a_panel_at_high_latitude_runs_flat_in_its_first_winter():
    power = PowerModel(panel_cm2=4)
    north, south = (
        run(5, 3, "trained", config="predictive", power=power, site=site).battery_days
        for site in ("sand_point", "miami")
    )
    assert 150 < north < 300
    assert south == np.inf


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"start": "01/04/2027"}, "YYYY-MM-DD"),
        ({"start": "2027-02-30"}, "not a date"),
        ({"site": {"weather": "miami", "latitude": 3}}, "Drop one"),
        ({"site": {"longitude": 3}}, "Give site.latitude"),
        ({"site": {"latitude": 3, "clearness": [0.4, 0.5]}}, "has 2 values"),
        ({"site": {"latitude": 3, "clearness": 45}}, "from 0.05 to 0.75"),
    ],
)
def test_bad_settings_are_refused(settings, words):
    with pytest.raises(InputError, match=words):
        Scenario.from_mapping(settings)


def made_up_twin(name):
    """Return a latitude-only site with a real one's monthly clearness and temperature."""
    real, latitude = load_weather(Site(weather=name)), read_weather(name).latitude
    sun_wh = monthly_means(real.days["irradiance_w_per_m2"].sum(axis=1))
    return Site(
        latitude=latitude,
        clearness=(sun_wh / monthly_means(real.extraterrestrial_wh_per_m2)).tolist(),
        temperature_c=monthly_means(real.days["temperature_c"].mean(axis=1)).tolist(),
    )


def cell_needed_mah(site):
    """Return the cell that keeps a fifth in the worst of 32 years, with 8 cm² and 11 mAh a day."""
    days = np.array([days_of(site, seed, "2027-07-01") for seed in range(32)])
    sun, air_c = (days[name].reshape(32, -1) for name in ("irradiance_w_per_m2", "temperature_c"))
    panel_ma = PowerModel(panel_cm2=8).panel_ma_per_w_per_m2 * sun * (air_c >= 0)
    balance_mah = np.cumsum(panel_ma - 11 / 24, axis=1)
    deficit_mah = np.maximum.accumulate(balance_mah, axis=1) - balance_mah
    return (deficit_mah / (0.8 - 0.01 * (20 - air_c).clip(0))).max()


@pytest.mark.parametrize("name", ["greensboro", "sand_point"])
def test_a_latitude_has_the_cold_spells_of_the_real_site(name):
    sites = made_up_twin(name), Site(weather=name)
    made_up, real = (load_weather(each).days["temperature_c"] for each in sites)
    np.testing.assert_allclose(*(monthly_means(c.mean(axis=1)) for c in (made_up, real)), atol=0.01)
    assert (made_up < 0).mean() == pytest.approx((real < 0).mean(), rel=0.45)
    assert cell_needed_mah(sites[0]) == pytest.approx(cell_needed_mah(sites[1]), rel=0.15)


@pytest.mark.parametrize(("name", "latitude"), [("greensboro", 36.1), ("sand_point", 55.3)])
def test_a_bare_latitude_needs_about_the_cell_of_the_real_site(name, latitude):
    bare, real = cell_needed_mah(Site(latitude=latitude)), cell_needed_mah(Site(weather=name))
    assert 0.9 < bare / real < 1.45


def test_a_site_replaces_the_hours_of_a_daily_rhythm_and_says_so():
    early, late = (HerdModel(night_activity=0.1, day_start_h=hour) for hour in (3, 6))
    set_hours, default_hours = (run(2, 1, herd=each, site="miami") for each in (early, late))
    assert set_hours.totals == default_hours.totals
    warned = [
        any("herd.day_start_h" in text for text in result.warnings)
        for result in (set_hours, default_hours, run(2, 1, herd=early))
    ]
    assert warned == [True, False, False]
    assert run(2, 1, site="miami").totals == run(2, 1).totals  # the default herd has no rhythm
