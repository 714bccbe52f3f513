import functools
import math

import numpy as np
import pytest

from herdtag.social.health import SENSORS, HealthModel, Monitor
from herdtag.social.health.episodes import Case, Episode, simulate_episode
from herdtag.social.health.monitor import ALERT
from herdtag.social.health.network_training import train_network
from herdtag.tag.config import DAY_S
from herdtag.tasks.fence import plan_one_herd


@functools.cache
def scenario(*overrides):
    defaults = ("herd=social", "response=trained", "cows=30", "days=1.5", "seed=21")
    return plan_one_herd(overrides, None, defaults=defaults).setups[0].scenario


def assess(cases=(), episode=None, overrides=(), **options):
    monitor = Monitor(**options)
    simulate_episode(scenario(*overrides), episode or Episode(), list(cases), monitor)
    return list(monitor.ticks_until())


def test_each_condition_is_alerted_named_and_explained():
    cases = [Case(n, condition, DAY_S) for n, condition in enumerate(("ill", "lame", "oestrus"))]
    ticks = assess(cases)
    assert not any((now.level == ALERT).any() for now in ticks if now.known_s < DAY_S)
    last = ticks[-12]
    assert np.flatnonzero(last.level == ALERT).tolist() == [0, 1, 2]
    assert [last.suspected(n) for n in range(3)] == [case.condition for case in cases]
    ill = " ".join(last.reasons(0))
    assert "social withdrawal: weaker ties than the cow's own baseline" in ill
    assert "fever" in ill
    assert any("low rumination" in " ".join(now.reasons(0)) for now in ticks[-12:])
    well = int(last.level.argmin())
    assert (last.reasons(well), last.suspected(well)) == ([], None)


def test_positions_alone_find_an_ill_cow():
    last = assess([Case(0, "ill", DAY_S)], ignoring=SENSORS)[-12]
    assert np.flatnonzero(last.level == ALERT).tolist() == [0]
    assert math.isnan(last.features(0)["temperatureZ"])
    assert not any(word in " ".join(last.reasons(0)) for word in ("fever", "rumin", "active"))


def test_flat_batteries_a_hot_day_and_aloof_cows_raise_no_alert():
    episode = Episode(flat_fraction=0.3, heat=1)
    ticks = assess(episode=episode, overrides=("days=2", "herd.aloof_fraction=0.2"))
    assert 3 < np.isnan(ticks[-5].score).sum() < 20
    assert max(now.level.max() for now in ticks) < ALERT


def test_three_cows_are_no_herd():
    ticks = assess([Case(0, "ill", 0)], overrides=("cows=3", "days=0.3"))
    assert all(np.isnan(now.score).all() and not now.level.any() for now in ticks)


def test_a_live_herd_is_scored_as_its_file_is():
    rng = np.random.default_rng(0)
    times_s = np.sort(rng.uniform(0, 3e4, 900))
    animals, positions_m = rng.integers(0, 8, 900), rng.uniform(0, 60, (900, 2))
    temperatures_c = rng.normal(38.6, 0.3, 900)

    def scores(batches):
        monitor, ticks = Monitor(), []
        monitor.tracker.number(map(str, range(8)))
        for part in np.array_split(np.arange(900), batches):
            monitor.tracker.add_fixes(animals[part], times_s[part], positions_m[part])
            monitor.add_readings(animals[part], times_s[part], temperature_c=temperatures_c[part])
            ticks += monitor.ticks_until(times_s[part[-1]])
        return np.array([now.score for now in ticks])

    whole = scores(1)
    assert np.isfinite(whole).mean() > 0.5
    np.testing.assert_array_equal(scores(200), whole)


@pytest.mark.proof
def test_a_model_trained_on_a_few_herds_finds_an_ill_cow(tmp_path):
    path = train_network(scenario("seed=2"), herds=8, jobs=1).save(tmp_path / "model.json")
    last = assess([Case(0, "ill", DAY_S)], model=HealthModel.load(path))[-12]
    assert np.nanargmax(last.score) == 0
    assert (last.level[0], last.suspected(0)) == (ALERT, "ill")
