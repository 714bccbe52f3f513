import math

import pytest

from herdtag.sim import PowerModel, RadioModel, Usage
from herdtag.tag.radio import time_on_air_ms


def test_time_on_air_matches_the_things_stack():
    published_ms = [41.216, 72.192, 144.384, 288.768, 577.536, 991.232]
    assert [time_on_air_ms(10, sf) for sf in range(7, 13)] == pytest.approx(published_ms)


def test_a_day_of_routine_uplinks_at_sf10():
    assert 96 * RadioModel(spreading_factor=10).uplink_s == pytest.approx(35.6, abs=0.05)


def test_breakdown_by_hand():
    usage = Usage(
        gps_tracking_s=43_200,
        gps_cyclic_s=7200,
        downlink_s=36,
        gps_acquiring_s=3600,
        uplinks=360,
        airtime_s=36,
        bursts=360,
    )
    parts = {
        "gps": 12 * 8.2 + 2 * 4.1 + 9.2 + 24 * 29 * 9.2 / 3600,  # half of 48 refreshes come free
        "radio": 0.255 + 0.046 + 0.046,
        "sounder": 0.7,
        "accelerometer": 0,
        "sleep": 24 * 0.0526,
    }
    losses = sum(parts.values()) * (3.0 / 3.7 / 0.8 - 1) + 150 * 0.02 / 30
    assert PowerModel().breakdown_mah(usage) == pytest.approx(parts | {"losses": losses})


def test_battery_days_is_charge_over_draw():
    usage = Usage(gps_acquiring_s=2 * 5800, uplinks=96, airtime_s=35.6)
    daily_mah = PowerModel().daily_mah(usage)
    assert daily_mah == pytest.approx(35.3, abs=0.1)
    assert PowerModel().battery_days(usage) == 150 / daily_mah
    assert PowerModel(solar_mah_per_day=10).battery_days(usage) == 150 / (daily_mah - 10)


def test_a_solar_surplus_never_runs_flat():
    assert PowerModel(solar_mah_per_day=500).battery_days(Usage()) == math.inf


def test_a_bigger_cell_or_panel_weighs_more():
    assert PowerModel(battery_mah=1350).mass_g == pytest.approx(25, rel=0.05)  # BAK LP-503759
    assert PowerModel(battery_mah=105, panel_cm2=4).mass_g == pytest.approx(2 + 1.4, rel=0.05)


def test_each_figure_is_sourced_or_assumed():
    sources = {name: key.metadata["source"] for name, key in PowerModel.keys().items()}
    assert sources["battery_mah"] == "assumed"
    assert "MAX-M10S" in sources["gps_tracking_ma"]
    assert all(sources.values())
