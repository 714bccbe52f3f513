"""The accelerometer's reports, against what each cow's track shows that it did."""

import numpy as np
import pandas as pd
import pytest

from herdtag import InputError
from herdtag.preset_files import built_in_preset
from herdtag.sim import AccelerometerModel, Config, GpsModel, run
from herdtag.tag.interface import KEEP_SCHEDULE, MOTION, TIMER, WAIT

COWS, DAY_S = 40, 86_400


def by_second(times_s, values):
    return np.asarray(values)[np.searchsorted(times_s, np.arange(DAY_S), "right") - 1]


def truth_and_reports(**errors):
    """Return two arrays of cow by second: 0 for rest, 1 for grazing, 2 for walking."""
    model = AccelerometerModel(**errors)
    result = run(COWS, 1, "trained", config="predictive", accelerometer=model, record=True)
    doing, reported = [], []
    for animal, track in result.tracks.groupby("animal"):
        steps_m = np.hypot(np.diff(track["x_m"]), np.diff(track["y_m"]))
        speeds = np.append(steps_m / np.maximum(np.diff(track["time_s"]), 1e-9), 0)
        doing.append(by_second(track["time_s"], np.digitize(speeds, [0.01, 0.3])))
        reports = result.motions[result.motions["animal"] == animal]
        reported.append(by_second(reports["time_s"], reports["reported"].cat.codes))
    return np.array(doing)[:, 60:], np.array(reported)[:, 60:]


def test_reports_are_five_seconds_late():
    doing, reported = truth_and_reports(wrong_fraction=0)
    agreement = {
        late_s: (doing[:, :-late_s] == reported[:, late_s:]).mean() for late_s in (4, 5, 6)
    }
    assert agreement[5] > 0.9999 > max(agreement[4], agreement[6])


def test_a_tenth_of_the_time_is_wrong_in_spells_of_a_minute_or_more():
    doing, reported = truth_and_reports()
    wrong = doing[:, :-5] != reported[:, 5:]
    assert wrong.mean() == pytest.approx(0.1, abs=0.006)
    for mode in range(3):  # no class is spared
        assert wrong[doing[:, :-5] == mode].mean() == pytest.approx(0.1, abs=0.02)

    edges = [np.flatnonzero(np.diff(cow[cow.argmin() :])) for cow in wrong]
    spells_s = np.concatenate([cow[1::2] - cow[: len(cow) // 2 * 2 : 2] for cow in edges])
    assert (spells_s >= 59).mean() > 0.99  # the rest are changes that ended within the delay
    assert spells_s.mean() == pytest.approx(120, rel=0.05)


def test_the_measured_preset_gives_its_confusion_table():
    keys = built_in_preset("accelerometer", "measured")
    doing, reported = truth_and_reports(**keys)
    table = pd.crosstab(doing[:, :-5].ravel(), reported[:, 5:].ravel(), normalize="index")
    published = [[0.868, 0.006, 0.126], [0.033, 0.763, 0.204], [0.161, 0.089, 0.75]]
    np.testing.assert_allclose(table, published, atol=0.03)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rest_as_graze_fraction": 0.5, "rest_as_walk_fraction": 0.5}, "add up to 1"),
        (built_in_preset("accelerometer", "measured") | {"wrong_fraction": 0.2}, "no effect"),
    ],
)
def test_a_confusion_table_that_cannot_hold_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        AccelerometerModel(**keys)


def test_only_a_tag_that_uses_it_pays_for_it():
    plain, sensing = (run(2, 0.5, config=Config(accelerometer=on)) for on in (None, True))
    assert plain.energy_mah_per_day["accelerometer"] == 0
    assert sensing.energy_mah_per_day["accelerometer"] == pytest.approx((5 + 5) * 24 / 1000)
    assert sensing.totals["fixes"] == plain.totals["fixes"]


def test_cows_walk_the_same_under_either_controller():
    standard, predictive = (
        run(5, 1, "none", config=name, record="tracks").tracks
        for name in ("standard", "predictive")
    )
    pd.testing.assert_frame_equal(standard, predictive)


@pytest.mark.parametrize(("hot_start_s", "wake_delay_s"), [(2, 0), (3, 4)])
def test_a_receiver_woken_by_motion_takes_its_time(hot_start_s, wake_delay_s):
    def fix_on_motion(state, config, fence, given):
        if given.kind == TIMER:
            return WAIT, KEEP_SCHEDULE
        return WAIT, 0 if given.kind == MOTION else 1000 * DAY_S

    gps = GpsModel(hot_start_s=hot_start_s, wake_delay_s=wake_delay_s)
    config = Config(accelerometer=True)
    result = run(1, 1, config=config, gps=gps, controller=fix_on_motion, record=True)
    fixes_s, reports_s = result.fixes["time_s"].to_numpy()[1:], result.motions["time_s"].to_numpy()
    woken_s = reports_s[np.searchsorted(reports_s, np.append(0, fixes_s[:-1]), "right")]
    assert len(fixes_s) > 100
    np.testing.assert_allclose(fixes_s - woken_s, hot_start_s + wake_delay_s)


def test_spells_cannot_be_shorter_on_average_than_the_shortest():
    with pytest.raises(InputError, match="Lengthen the mean"):
        AccelerometerModel(mean_spell_s=30)
