import numpy as np
import pytest

from herdtag import InputError, backtest_health, score_health
from herdtag.social.health import HealthModel, injection
from herdtag.social.health.daily_training import train_daily
from herdtag.social.health.injection import Injection, Recording, change_pace
from tests.social.health.herds import make_tracks


def test_a_case_covers_its_own_track_at_its_pace_and_leaves_the_others():
    times_s = np.repeat(np.arange(0, 2e5, 600), 2)
    animals = np.arange(len(times_s)) % 2
    recording = Recording(("a", "b"), animals, times_s, np.column_stack([times_s, animals]))
    day = recording.between(6000, 6000 + 86_400)
    changed_m = change_pace(recording, Injection(1, 6000, 1 / 3))
    np.testing.assert_array_equal(changed_m[::2], recording.positions_m[day][::2])
    np.testing.assert_allclose(changed_m[1::2, 0], 6000 + (times_s[day][1::2] - 6000) / 3)


def test_a_case_can_keep_its_gps_error():
    recording = Recording.from_fixes(make_tracks(cows=1, error_m=4))
    onset_s = recording.times_s[200]
    smooth_m, kept_m = (change_pace(recording, Injection(0, onset_s, 1 / 3, k)) for k in (0, 1))
    assert (kept_m - smooth_m).std() == pytest.approx(4, rel=0.2)


def test_a_case_begins_only_where_the_collar_is_worn_and_reports():
    times_s = np.arange(24 * 12) * 3600.0
    is_observed, collar = np.ones((len(times_s), 3), bool), np.zeros((len(times_s), 3), int)
    is_observed[24 * 6 :, 1], collar[24 * 6, 2] = False, 2
    can_begin = injection.find_onsets(times_s, is_observed, collar)
    days = [sorted({*(times_s[each] // 86_400).astype(int).tolist()}) for each in can_begin.T]
    assert days == [[3, 4, 5, 6, 7, 8, 9, 10], [3, 4], [3, 4, 5, 9, 10]]


@pytest.mark.proof
def test_a_backtest_times_a_case_as_scoring_its_tracks_does():
    tracks = make_tracks(days=5)
    result = backtest_health(tracks, cases=2, jobs=1)
    assert (result.alerts, result.cow_days) == (0, pytest.approx(6 * 2, abs=0.2))
    assert result.summary()["cases"].tolist() == [2, 2, 2]
    case = result.cases.iloc[0]
    rows = (tracks["animal"] == case["animal"]).to_numpy()
    age_s = (tracks["time"][rows] - case["time"]).dt.total_seconds()
    for axis in ("x_m", "y_m"):
        tracks.loc[rows, axis] = np.interp(np.minimum(age_s, age_s / 3), age_s, tracks[axis][rows])
    alert = score_health(tracks).alerts.query("level == 'alert'").iloc[0]
    assert alert["animal"] == case["animal"]
    delay_h = (alert["time"] - case["time"]).total_seconds() / 3600
    assert delay_h == pytest.approx(case["delay_h"], abs=0.01)


@pytest.mark.proof
def test_a_model_learns_from_tracks_and_is_not_tested_on_them(monkeypatch):
    cases = ((1 / 3, False, 8), (2.0, False, 4))
    monkeypatch.setattr("herdtag.social.health.daily_training._CASES", cases)
    monkeypatch.setattr("herdtag.social.health.daily_training.VARIANTS", [lambda fixes: fixes])
    tracks, shipped = make_tracks(cows=16, days=7, seed=1), HealthModel.load()
    model = HealthModel(shipped.layers, shipped.thresholds, {}, train_daily(tracks, 1))
    with pytest.raises(InputError, match="not trained on"):
        backtest_health(tracks, model=model)
    others = make_tracks(days=5, seed=2)
    result = backtest_health(others.assign(animal="x" + others["animal"]), model=model, cases=4)
    assert result.summary()["alerted_fraction"].iloc[0] >= 0.75
