import numpy as np
import pytest

from herdtag.social.health.baselines import DAILY_FEATURES, MEMORY_DAYS, BaselineTracker
from herdtag.social.health.hours import Hour, HourRecorder

DAY = DAILY_FEATURES.index("mean 24 h")


def follow(amounts, first_hour=0):
    """Return each hour's features of movement."""
    tracker, found = BaselineTracker(), []
    tracker.grow(amounts.shape[1])
    for number, each in enumerate(amounts, first_hour):
        tracker.add_hour(Hour(number, 1, np.repeat(each[:, None], 3, axis=1), None, None, None))
        found.append(tracker.z[:, 0])
    return np.array(found)


def test_a_change_is_scored_by_the_least_spread_and_a_shared_or_lasting_one_is_not():
    amounts = np.ones((24 * 12, 6))
    amounts[:, 1] = 0.5  # always slow
    amounts[-24:] *= 0.6  # a cold day
    amounts[-24:, 0] *= 0.8
    z = follow(amounts)[-1, :, DAY]
    expected = np.log((0.8 + 0.07) / (1 + 0.07)) / (0.07 * (1 + 0.5 / 9))
    assert z == pytest.approx([expected, 0, 0, 0, 0, 0], abs=1e-9)


def test_the_spread_is_the_herds_own():
    rng = np.random.default_rng(0)
    for day_to_day in (0.2, 0.6):
        days = rng.lognormal(0, day_to_day, (13, 40))
        z = follow(np.repeat(days, 24, axis=0))[-72:, :, DAY]
        assert z.std() == pytest.approx(1, abs=0.2)


def test_older_hours_change_nothing():
    amounts = np.random.default_rng(1).lognormal(0, 0.5, (24 * MEMORY_DAYS + 17, 5))
    np.testing.assert_allclose(follow(amounts[17:], 17)[-1], follow(amounts)[-1])


@pytest.mark.parametrize("tick_s", [60, 300, 3600, 7200])
def test_a_steady_walk_is_the_same_movement_at_any_tick(tick_s):
    recorder, hours = HourRecorder(tick_s, tick_s), []
    for time_s in range(0, 6 * 3600 + 1, tick_s):
        hours += recorder.add(time_s, np.array([[0.15 * time_s, 0.2 * time_s]]), np.ones((1, 2)))
    assert [hour.number for hour in hours] == [1, 2, 3, 4, 5, 6]
    assert [hour.amounts[0, 0] for hour in hours] == pytest.approx([0.25**0.5] * 6)
