import copy
import dataclasses
import functools

import numpy as np
import pytest

from herdtag import InputError
from herdtag.sim import Fence, Herd, Vitals, run
from herdtag.sim.movement import GRAZE, REST, WALK
from herdtag.social import Tracker
from herdtag.tasks.fence import plan_one_herd

HOUR_S = 3600


@functools.cache
def scenario(*overrides):
    defaults = ("herd=social", "response=trained", "cows=30")
    return plan_one_herd(overrides, None, defaults=defaults).setups[0].scenario


def watch(herd, hours, from_h=0):
    """Return positions, modes and readings, every 5 minutes."""
    vitals, rows = Vitals(herd), []
    herd.advance(from_h * HOUR_S)
    vitals.read()
    for step in range(1, 12 * hours + 1):
        herd.advance(from_h * HOUR_S + 300 * step)
        rows.append((herd.positions_m(), herd.cows["body"]["mode"].copy(), vitals.read()))
    return map(np.array, zip(*rows, strict=True))


def test_slicing_and_pens_change_nothing():
    whole, sliced, penned = (Herd(scenario("response=naive"), record={"tracks"}) for _ in range(3))
    twin = Fence.default()
    for herd in (whole, sliced, penned):
        herd.set_condition(3, "ill")
        herd.set_fence(twin)
    penned.set_fence(copy.copy(twin), 7)
    for until_s in np.r_[20, 40, 40, np.sort(np.random.default_rng(0).uniform(40, 4e4, 50))]:
        sliced.advance(until_s)
    for herd in (whole, sliced, penned):
        herd.advance(4e4)
    assert whole.cows["tally"]["responses"].sum() > 0
    assert (whole.positions_m() == sliced.positions_m()).all()
    assert (whole.positions_m() == penned.positions_m()).all()


def test_with_no_response_the_controller_does_not_move_them():
    herds = [Herd(scenario("response=none", f"controller={c}")) for c in ("standard", "predictive")]
    for herd in herds:
        herd.advance(12 * HOUR_S)
    assert (herds[0].positions_m() == herds[1].positions_m()).all()


@pytest.mark.parametrize("seed", [11, 12, 13])
def test_the_graph_recovers_the_planted_cliques(seed):
    herd = Herd(scenario("cows=60", "herd.aloof_fraction=0").with_seed(seed))
    positions_m, _, _ = watch(herd, 24)
    tracker = Tracker()
    tracker.number(map(str, range(60)))
    graphs = [tracker.step(300 * tick, each) for tick, each in enumerate(positions_m)]
    planted = herd.mates["clique"]
    found = graphs[-1].community
    assert ((planted[:, None] == planted) == (found[:, None] == found)).all()
    assert np.mean(graphs[-100].community == found) > 0.85
    apart_m = np.linalg.norm(positions_m[:, :, None] - positions_m[:, None], axis=-1).mean(axis=0)
    np.fill_diagonal(apart_m, np.inf)
    assert np.mean(apart_m.argmin(axis=1) == herd.mates["companion"]) > 0.8


def test_they_share_a_rhythm_and_keep_their_time_budget():
    herd = Herd(scenario("cows=60"))
    _, modes, readings = watch(herd, 240)
    resting = modes == REST
    assert resting.mean() == pytest.approx(herd.scenario.herd.time_shares()[REST], abs=0.06)
    assert resting.mean(axis=1).std() > 4 * resting.std() / np.sqrt(60)
    by_hour = resting.reshape(10, 24, -1).mean(axis=(0, 2))
    assert by_hour[:5].mean() > 1.5 * by_hour[8:17].mean()
    assert 400 < readings[:, 2].sum(axis=0).mean() / 10 < 500

    temperature_c = readings[:, 3]
    assert temperature_c.mean(axis=0).std() == pytest.approx(0.3, rel=0.25)
    assert np.diff(temperature_c, axis=0).std() / np.sqrt(2) == pytest.approx(0.3, rel=0.02)
    assert temperature_c.reshape(10, 24, -1).mean(axis=(0, 2)).argmax() in (16, 17)
    assert readings[:, 2].mean(axis=0).std() / readings[:, 2].mean() == pytest.approx(0.15, rel=0.3)


@functools.cache
def effects(preset):
    """Each condition's measures over a healthy cow's, but the fever as a difference."""
    totals = []
    for seed in range(8):
        herd = Herd(
            scenario(f"herd={preset}", "herd.cow_spread=0", "herd.cow_spread_c=0").with_seed(seed)
        )
        for animal, condition in enumerate(("ill", "lame", "oestrus")):
            herd.set_condition(animal, condition)
        positions_m, modes, readings = watch(herd, 48, from_h=24)
        centre_m = positions_m[:, 3:].mean(axis=1, keepdims=True)
        distance_m = np.linalg.norm(positions_m - centre_m, axis=-1)
        measures = [*(modes == mode for mode in (GRAZE, WALK, REST)), distance_m]
        totals.append(np.mean([*measures, readings[:, 2], readings[:, 3]], axis=1))
    means = np.mean(totals, axis=0)
    healthy = means[:, 3:].mean(axis=1, keepdims=True)
    table = np.vstack([(means / healthy)[:-1], (means - healthy)[-1:]])
    names = ("grazing", "walking", "resting", "distance", "rumination", "fever_c")
    return [dict(zip(names, column, strict=True)) for column in table.T[:3]]


@pytest.mark.proof
@pytest.mark.parametrize(("preset", "share"), [("social", 1), ("subtle", 0.5)])
def test_conditions_have_their_stated_strengths(preset, share):
    ill, lame, oestrus = effects(preset)
    for measured, factor in (
        *((ill["grazing"], 1 / 3), (ill["rumination"], 1 / 3), (ill["distance"], 2.6)),
        *((lame["resting"], 1.9), (oestrus["walking"], 3.5), (oestrus["resting"], 1 / 3)),
    ):
        assert measured == pytest.approx(1 + share * (factor - 1), rel=0.2)
    fevers_c = [each["fever_c"] for each in (ill, lame, oestrus)]
    assert fevers_c == pytest.approx([1.4 * share, 0.2 * share, 0], abs=0.02)


def test_a_condition_comes_on_over_its_onset_sets_the_pace_and_can_end():
    herd = Herd(scenario("herd.graze_chance=1", "herd.walk_chance=0", "herd.onset_h=1.5", "cows=1"))
    herd.set_condition(0, "lame")
    herd.advance(0.75 * HOUR_S)
    assert herd.mates["severity"][0] == pytest.approx(0.5)
    herd.advance(2 * HOUR_S)
    assert herd.cows["body"]["speed_m_per_ms"][0] == pytest.approx(0.35 * 0.08 / 1000)
    herd.set_condition(0, "healthy")
    herd.advance(2.1 * HOUR_S)
    assert herd.cows["body"]["speed_m_per_ms"][0] == pytest.approx(0.08 / 1000)


def test_herd_mates_who_follow_spare_each_other_cues():
    def cues(chance):
        model = dataclasses.replace(scenario().herd, follow_chance=chance)
        return run(30, 7, "trained", herd=model).outcomes["cues_per_cow_day"]

    assert cues(1) < cues(0) / 2


def test_a_lone_herd_has_no_conditions_or_sensors():
    herd = Herd(scenario("herd=default"))
    with pytest.raises(InputError, match="herd=social"):
        herd.set_condition(0, "ill")
    with pytest.raises(InputError, match="herd=social"):
        Vitals(herd)
    with pytest.raises(InputError, match="Did you mean oestrus"):
        Herd(scenario()).set_condition(0, "estrus")


def test_cows_that_regroup_leave_no_clique_empty_however_the_run_is_sliced():
    whole, sliced = (
        Herd(scenario("cows=9", "herd.clique_size=3", "herd.regroup_h=2")) for _ in range(2)
    )
    dealt = whole.mates["clique"].copy()
    for hour in range(1, 25):
        sliced.advance(hour * HOUR_S)
        cliques = sliced.mates["clique"]
        assert set(cliques) == {0, 1, 2}
        assert (cliques[sliced.mates["companion"]] == cliques).all()
    whole.advance(24 * HOUR_S)
    assert (whole.mates["clique"] != dealt).any()
    assert (whole.positions_m() == sliced.positions_m()).all()
