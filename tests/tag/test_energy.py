import pytest

from herdtag.sim import PowerModel, RadioModel, Usage
from herdtag.tag.radio import time_on_air_ms


def test_time_on_air_matches_the_things_stack():
    published_ms = [41.216, 72.192, 144.384, 288.768, 577.536, 991.232]
    assert [time_on_air_ms(10, sf) for sf in range(7, 13)] == pytest.approx(published_ms)


def test_a_day_of_routine_uplinks_at_sf10():
    assert 96 * RadioModel().uplink_s == pytest.approx(35.6, abs=0.05)


def test_breakdown_by_hand():
    usage = Usage(
        gps_tracking_s=43_200, gps_acquiring_s=3600, uplinks=360, airtime_s=36, bursts=360
    )
    assert PowerModel().breakdown_mah(usage) == pytest.approx(
        {
            "gps": 12 * 8.2 + 9.2 + 6 * 29 * 9.2 / 3600,  # half of 12 refreshes come free
            "radio": 0.255 + 0.046,
            "sounder": 0.7,
            "accelerometer": 0,
            "sleep": 24 * 0.0526,
        }
    )


def test_battery_days_is_charge_over_draw():
    usage = Usage(gps_acquiring_s=2 * 5800, uplinks=96, airtime_s=35.6)
    daily_mah = PowerModel().daily_mah(usage)
    assert daily_mah == pytest.approx(32, abs=0.5)
    assert PowerModel().battery_days(usage) == 150 / daily_mah
    assert PowerModel(solar_mah_per_day=10).battery_days(usage) == 150 / (daily_mah - 10)


def test_a_solar_surplus_lasts_for_the_shelf_life():
    assert PowerModel(solar_mah_per_day=500).battery_days(Usage()) == 3650


def test_each_figure_is_sourced_or_assumed():
    sources = {name: key.metadata["source"] for name, key in PowerModel.keys().items()}
    assert sources["battery_mah"] == "assumed"
    assert "MAX-M10S" in sources["gps_tracking_ma"]
    assert all(sources.values())
