"""A stale ephemeris saves the refreshes that were skipped, and costs a slow start."""

import numpy as np
import pytest

from herdtag.sim import Config, PowerModel, run
from herdtag.tag.interface import FIX, KEEP_SCHEDULE, WAIT

POWER = PowerModel(battery_mah=10_000)


def at_intervals(state, config, fence, given):
    """Take a fix every `a` seconds, and let the ephemeris go stale if `b` is set."""
    state.allow_stale_ephemeris = config.b > 0
    return WAIT, int(1000 * config.a) if given.kind == FIX else KEEP_SCHEDULE


def gaps_and_gps_mah(interval_s, may_go_stale):
    config = Config(a=interval_s, b=may_go_stale)
    result = run(1, 10, "none", config=config, power=POWER, controller=at_intervals, record=True)
    return np.diff(result.fixes["time_s"])[1:], result.energy_mah_per_day["gps"]


def test_short_gaps_save_nothing():
    (_, fresh_mah), (gaps_s, stale_mah) = (gaps_and_gps_mah(10.5, each) for each in (0, 1))
    assert stale_mah == pytest.approx(fresh_mah, rel=0.025)
    assert (gaps_s > 30).sum() == pytest.approx(10 * 48, rel=0.02)


def test_long_gaps_pay_for_one_download_each():
    (fresh_s, fresh_mah), (stale_s, stale_mah) = (gaps_and_gps_mah(7200, each) for each in (0, 1))
    assert np.median(stale_s) - np.median(fresh_s) == pytest.approx(POWER.ephemeris_s)
    download_mah = POWER.ephemeris_s * POWER.gps_acquiring_ma / 3600
    assert fresh_mah - stale_mah == pytest.approx((48 - 12) * download_mah, rel=0.02)
