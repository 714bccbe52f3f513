"""The daily rhythm, against closed forms."""

import numpy as np
import pytest

from herdtag.errors import InputError
from herdtag.sim import Fence, Herd, HerdModel, Scenario, SimResult, run

PLAIN = Fence([(-9e4, -9e4), (9e4, -9e4), (9e4, 9e4), (-9e4, 9e4)])
MOVING_ODDS = (0.6 * 20 + 0.15 * 3) / (0.25 * 30)


def moving_share(hours, **rhythm):
    herd = Herd(Scenario(cows=1500, herd=HerdModel(**rhythm)), fence=PLAIN)
    shares = []
    for hour in hours:
        herd.advance(3600 * hour + 1)
        shares.append((herd.cows["body"]["speed_m_per_ms"] > 0).mean())
    return shares


def shares_at(*factors):
    odds = MOVING_ODDS * np.array(factors)
    return pytest.approx(odds / (1 + odds), abs=0.04)


def test_night_scales_the_odds_of_moving_from_the_first_second():
    assert moving_share([0, 5, 12, 23, 36], night_activity=0.1) == shares_at(0.1, 0.1, 1, 0.1, 1)


def test_the_lull_is_deepest_in_the_middle_of_the_day():
    assert moving_share([5, 12.4, 22], midday_activity=0.2) == shares_at(1, 0.2, 1)


def test_the_herds_day_can_span_midnight():
    shares = moving_share([0, 12, 23.9], day_start_h=20, day_end_h=4, night_activity=0)
    assert shares == shares_at(1, 0, 1)


def test_the_herds_day_does_not_matter_while_the_rhythm_is_off():
    assert run(5, 1, herd=HerdModel(day_start_h=9, day_end_h=3)).totals == run(5, 1).totals


def test_slicing_changes_nothing():
    whole = run(4, 2, herd=HerdModel(night_activity=0.1, midday_activity=0.4))
    herd = Herd(whole.scenario)
    for until_s in (0.5, 21_600, 43_211.1, 64_800, 86_400, 172_800):
        herd.advance(until_s)
    assert SimResult(herd).totals == whole.totals


def test_an_hour_beyond_the_day_is_refused():
    with pytest.raises(InputError, match=r"herd\.day_end_h=25 .* from 0 to 24"):
        HerdModel(day_end_h=25)
