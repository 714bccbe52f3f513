"""Cows on a farm: wire, water, grass and moves, against what must hold whatever they do."""

import dataclasses
import datetime

import numpy as np
import pytest
import shapely

import herdtag
from herdtag.errors import InputError
from herdtag.sim import (
    Config,
    Fence,
    Grazing,
    Herd,
    HerdModel,
    Land,
    PowerModel,
    RadioModel,
    SimResult,
)
from herdtag.sim.land.forage import growth_shares
from herdtag.sim.running import finish
from tests.sim.land.helpers import (
    FIELD,
    legs,
    random_paddock,
    scenario,
    strips,
    write_plan,
    write_wkt,
)

DAY_S = 86_400
SOCIAL = HerdModel(clique_size=4, follow_chance=1, follow_radius_m=60)
STILL = HerdModel(graze_chance=0, walk_chance=0)


def simulate(fence=FIELD, record=(), **keys):
    return finish(Herd(scenario(**keys), fence=fence, record=record))


@pytest.fixture
def whole_farm(tmp_path):
    """Three paddocks, with a gate 3 m wide between the first two, a pond and troughs."""
    cross = [shapely.LineString([(150, a), (150, b)]) for a, b in ((0, 91), (94, 120))]
    land = Land(
        wire=write_wkt(tmp_path / "wire.wkt", shapely.box(0, 0, 450, 120).exterior, *cross),
        exclude=write_wkt(tmp_path / "pond.wkt", shapely.box(210, -5, 230, 50)),
        water=write_wkt(tmp_path / "water.wkt", *shapely.points([60, 260, 400], 70)),
    )
    plan = "2027-05-01,West\n2027-05-02,Middle\n2027-05-03,East\n2027-05-04,West\n"
    return {"land": land, "days": 4} | write_plan(tmp_path, plan)


def simulate_farm(farm, record=(), **keys):
    return finish(Herd(scenario(**farm | keys), record=record))


@pytest.mark.parametrize("seed", range(6))
def test_no_cow_crosses_wire(seed, tmp_path):
    rng = np.random.default_rng(seed)
    paddock = random_paddock(rng)
    stray = shapely.linestrings(rng.uniform(-60, 60, (2, 3, 2)))
    wire = write_wkt(tmp_path / "wire.wkt", paddock.polygon.exterior, *stray)
    herd = dataclasses.replace(
        SOCIAL if seed % 2 else HerdModel(), walk_speed_m_per_s=0.5 + seed / 2
    )
    keys = strips(90, wire, move_every_h=12) if seed % 3 else {"land": Land(wire=wire), "pull": 1}
    result = simulate(paddock, {"tracks"}, response="naive", cows=8, seed=seed, herd=herd, **keys)
    wire = result.land.farm.features.wire
    shapely.prepare(wire)
    assert not shapely.intersects(wire, legs(result)).any()
    assert shapely.dwithin(wire, legs(result), 1).sum() > 100  # and yet they tried


def test_wire_all_round_costs_no_cue_and_no_fix():
    wired = simulate(land=Land(wire="perimeter"), response="none", pull=1)
    plain = Fence([(-9e4, -9e4), (9e4, -9e4), (9e4, 9e4), (-9e4, 9e4)])
    assert wired.totals["fixes"] == simulate(plain, response="none", pull=1).totals["fixes"]
    assert wired.totals["cues"] == wired.totals["breaches"] == wired.totals["outside_s"] == 0
    assert wired.outcomes["usable_fraction"] == pytest.approx(1)


def test_cues_fall_only_near_virtual_lines_and_are_counted_there():
    result = simulate(record={"events"}, **strips(), days=0.9)
    cues = result.events.query("event == 'cue'")
    assert cues["x_m"].min() > 80
    stretches = result.land.stretches
    assert stretches["y_m"].sort_values().tolist() == pytest.approx([20, 60, 100], abs=0.5)
    expected = np.histogram(cues["y_m"], [-1, 40, 80, 121])[0]
    assert stretches.sort_values("y_m")["cues"].tolist() == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("herd", [HerdModel(), SOCIAL])
def test_grass_eaten_is_grass_lost_and_every_count_adds_up(whole_farm, herd):
    herd = Herd(scenario(**whole_farm, response="naive", herd=herd))
    before_kg = np.nansum(herd.tables.forage_kg)
    result = finish(herd)
    land, cell_ha = result.land, result.land.farm.grid.cell_ha
    lost_kg = (
        before_kg + herd.world["land"]["grown_kg"] - np.nansum(land.forage_kg_per_ha) * cell_ha
    )
    assert lost_kg == pytest.approx(result.outcomes["intake_kg_per_cow_day"] * result.cow_days)
    assert lost_kg == pytest.approx(land.eaten_kg_per_ha.sum() * cell_ha)
    assert lost_kg == pytest.approx(12 * result.cow_days, rel=0.15)
    assert land.cow_days_per_ha.sum() * cell_ha == pytest.approx(result.cow_days)
    for name in ("cues", "true_breaches"):
        by_day = np.dot(getattr(result, f"{name}_by_day"), result.cow_days_by_day)
        totals = [by_day, land.moves[name].sum(), land.stretches[name].sum()]
        assert totals == pytest.approx([result.totals[name]] * 3)
        assert result.totals[name] > 0


@pytest.mark.parametrize("herd", [HerdModel(), SOCIAL])
def test_slicing_changes_nothing(whole_farm, herd):
    keys = whole_farm | {"cows": 6, "herd": herd, "radio": RadioModel(loss_fraction=0.3)}
    whole, sliced = (Herd(scenario(**keys, response="naive"), record={"tracks"}) for _ in range(2))
    whole.advance(3 * DAY_S)
    times_s = [*np.random.default_rng(0).uniform(0, 3 * DAY_S, 60), DAY_S, 1.25 * DAY_S, 3 * DAY_S]
    for time_s in sorted(times_s):
        sliced.advance(time_s)
    assert whole.cows.tobytes() == sliced.cows.tobytes()
    for one, other in zip(whole.tables, sliced.tables, strict=True):
        np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize("kind", ["standard", "predictive"])
def test_the_welfare_caps_hold_across_moves(kind):
    config = Config(kind=kind, bursts_per_hour=8, bursts_per_day=40)
    radio = RadioModel(fence_downlinks_per_day=100)
    keys = {"controller": config, "radio": radio, **strips(30, move_every_h=2)}
    result = simulate(record={"events"}, response="naive", cows=8, days=2, **keys)
    most = dict.fromkeys((config.burst_gap_s, 3600, DAY_S), 0)
    for _, times_s in result.events.query("event == 'cue'").groupby("animal")["time_s"]:
        for window_s, before in most.items():
            counts = np.searchsorted(times_s, times_s + window_s - 1e-6) - np.arange(len(times_s))
            most[window_s] = max(before, counts.max())
    assert list(most.values()) == [1, 8, 40]


def test_cows_walk_through_the_gate_to_new_ground_and_are_never_carried(whole_farm):
    result = simulate_farm(whole_farm, {"tracks"}, herd=HerdModel(return_after_s="never"))
    assert not result.tracks["carried"].any()
    assert shapely.length(legs(result)).max() <= 18.01  # a retreat
    moves = result.land.moves
    assert moves["name"].tolist() == ["West", "Middle", "East", "West"]
    assert moves["move_time_h"][1:].between(0.25, 8).all()
    entered_s = (
        result.tracks.query("time_s > @DAY_S and x_m > 155").groupby("animal")["time_s"].min()
    )
    assert len(entered_s) == result.cows
    assert (entered_s.max() - DAY_S) / 3600 <= moves["move_time_h"][2]


@pytest.mark.parametrize("close_after_h", [0, 1])
def test_a_cow_that_a_move_leaves_behind_is_not_cued_nor_counted_as_a_breach(close_after_h):
    keys = strips(close_after_h=close_after_h, notice_h=0)
    slow = HerdModel(graze_chance=1, walk_chance=0, walk_speed_m_per_s=0.002)
    result = simulate(record={"events", "tracks"}, cows=40, days=1.2, herd=slow, **keys)
    closed_s = DAY_S + 3600 * close_after_h + 1800
    x_m = result.tracks.query(f"time_s >= {closed_s}").groupby("animal")["x_m"].max()
    behind = x_m.index[x_m < 85]
    assert result.outcomes["cows_left_behind"] >= len(behind) > 5
    assert result.outcomes["unfinished_moves"] == 1
    events = result.events.query(f"time_s > {closed_s} and animal in @behind")
    assert not events["event"].isin(["cue", "true_breach", "brought_back"]).any()


@pytest.mark.parametrize("kind", ["standard", "predictive"])
def test_a_back_fence_traps_no_cow_behind_a_gate(whole_farm, kind):
    result = simulate_farm(whole_farm, {"events"}, cows=30, days=2, controller=Config(kind=kind))
    cues = result.events.query(f"event == 'cue' and time_s > {DAY_S + 3600}")
    assert not (cues["x_m"] < 147).any()
    assert result.outcomes["longest_thirst_h"] < 16
    assert result.outcomes["cows_left_behind"] <= 1


def test_a_cow_that_an_old_fence_holds_back_is_fetched():
    result = simulate(cows=5, days=4, radio=RadioModel(loss_fraction=1), **strips(60))
    assert result.totals["brought_back"] >= 5
    assert result.land.moves["cows_left_behind"][1:].tolist() == [5] * 3


def fence_times_s(herd, until_s, step_s=60):
    """Return when each cow's tag took its second fence."""
    times_s = np.full(len(herd.cows), np.inf)
    for time_s in range(DAY_S, until_s, step_s):
        herd.advance(time_s)
        times_s[np.isinf(times_s) & (herd.tables.grazers["held"] > 0)] = time_s - DAY_S
    return times_s


@pytest.mark.parametrize("region", ["US915", "AS923"])
def test_a_fence_comes_a_fragment_at_a_time_after_each_report(region):
    radio = RadioModel(region=region, downlinks_per_day=0, spreading_factor=7)
    herd = Herd(scenario(days=2, cows=3, herd=STILL, radio=radio, **strips()), fence=FIELD)
    fragments = len(herd.farm.stages[herd.farm.timeline[1].stage].message.downlinks(1, region))
    assert (fragments > 3) == (region == "AS923")
    assert fence_times_s(herd, DAY_S + 4 * 3600).tolist() == [900 * fragments] * 3


def test_lost_frames_delay_a_fence_as_a_geometric_law_says():
    radio = RadioModel(loss_fraction=0.3, downlinks_per_day=0, fence_downlinks_per_day=100)
    keys = strips(wire=None, back_fence=False)
    herd = Herd(scenario(days=2, cows=400, herd=STILL, radio=radio, **keys), fence=FIELD)
    assert len(herd.farm.stages[1].message.downlinks(1)) == 1
    assert fence_times_s(herd, DAY_S + 8 * 3600, 900).mean() == pytest.approx(900 / 0.49, rel=0.1)


def test_no_tag_is_sent_more_than_its_allowance():
    radio = RadioModel(fence_downlinks_per_day=3)
    result = simulate(days=3, cows=4, radio=radio, **strips(move_every_h=4))
    assert result.outcomes["fence_downlinks_per_cow_day"] == 3


def test_a_late_opening_is_still_sent_before_its_back_fence():
    radio = RadioModel(region="AS923", spreading_factor=7, fence_downlinks_per_day=100)
    result = simulate(days=2, cows=5, radio=radio, **strips(close_after_h=0.5))
    assert result.outcomes["cows_left_behind"] == 5
    assert result.outcomes["unfinished_moves"] == 0


def test_a_plan_goes_on_without_flat_tags():
    result = simulate(days=3, power=PowerModel(battery_mah=10), **strips())
    assert result.outcomes["flat_fraction"] > 0.8
    assert result.land.moves["move_time_h"].max() < 12
    assert result.land.moves["true_breaches"][3] > 0


def test_the_pull_across_the_fence_grows_as_a_strip_is_eaten_down():
    def cues_by_day(**keys):
        land = Land(wire="perimeter", forage_kg_per_ha=1800, growth_kg_per_ha_day=0, **keys)
        grazing, config = Grazing(strip_m=100, move_every_h=240), Config(bursts_per_day=10_000)
        keys = {"land": land, "grazing": grazing, "controller": config}
        result = simulate(cows=15, days=6, **keys)
        return np.array(result.cues_by_day), result.outcomes["forage_used_fraction"]

    (drawn, used), (idle, _) = cues_by_day(), cues_by_day(forage_pull=0)
    assert drawn[-1] > 1.5 * drawn[0]
    assert drawn[-1] > 1.5 * idle[-1]
    assert 0.5 < used < 15 * 6 * 12 / (800 * 1.2)


def test_ungrazed_grass_follows_the_logistic_curve():
    land = Land(forage_kg_per_ha=1000, ceiling_kg_per_ha=5000, growth_kg_per_ha_day=50)
    result = simulate(cows=1, days=40, start="2027-06-20", herd=STILL, land=land)
    expected = 5000 / (1 + 4 * np.exp(-4 * 50 / 5000 * 40))
    assert result.land.forage_kg_per_ha == pytest.approx(expected, rel=0.01)


def test_grass_grows_with_the_season_of_its_site():
    def by_month(site):
        days = site and scenario(start="2027-01-01", site=site).draw_days()
        return growth_shares(days, datetime.date(2027, 1, 1))[:360].reshape(12, 30).mean(axis=1)

    north, south = by_month(None), by_month(herdtag.sim.Site(latitude=-45))
    assert (north[0], north[6]) == (0, 1)
    assert south[0] > 3 * south[6]


def test_a_raster_starts_the_grass_and_cows_prefer_the_tall_half(tmp_path):
    header = "ncols 2\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 150\n"
    (tmp_path / "grass.asc").write_text(header + "1100 3000\n")
    land = Land(wire="perimeter", forage_file=tmp_path / "grass.asc", growth_kg_per_ha_day=0)
    land = simulate(days=2, land=land).land
    x_m, y_m = land.farm.grid.centres_m().T
    is_tall = (x_m > 150) & FIELD.polygon.contains(shapely.points(x_m, y_m))
    assert (land.forage_kg_per_ha + land.eaten_kg_per_ha).ravel()[is_tall] == pytest.approx(3000)
    assert np.average(x_m > 150, weights=land.cow_days_per_ha.ravel()) > 0.7
    (tmp_path / "grass.asc").write_text(header + "0.3 0.8\n")
    with pytest.raises(InputError, match="not kg of dry matter"):
        simulate(land=Land(forage_file=tmp_path / "grass.asc"))


def test_cows_drink_about_as_often_as_they_are_set_to(tmp_path):
    trough = shapely.Point(40, 60)
    land = Land(wire="perimeter", water=write_wkt(tmp_path / "trough.wkt", trough))
    result = simulate(record={"tracks"}, days=4, land=land)
    there = result.tracks[np.hypot(result.tracks["x_m"] - 40, result.tracks["y_m"] - 60) < 10]
    gaps_h = there.groupby("animal")["time_s"].diff() / 3600
    assert gaps_h.max() <= result.outcomes["longest_thirst_h"] < 24
    assert 4 <= (gaps_h > 1).sum() / result.cow_days <= 7
    assert result.outcomes["hours_without_water"] == 0


def test_hours_without_water_are_those_behind_the_back_fence(tmp_path):
    land = Land(wire="perimeter", water=write_wkt(tmp_path / "w.wkt", shapely.Point(40, 60)))
    result = simulate(days=3, land=land, grazing=Grazing(strip_m=100, allow_no_water=True))
    assert result.outcomes["hours_without_water"] == pytest.approx(72 - 31, abs=1)
    assert any("without a drink" in text for text in result.warnings)


def test_the_usable_fraction_is_weighted_by_time():
    herd, small = Herd(scenario(cows=2, days=2)), Fence([(0, 0), (60, 0), (60, 60), (0, 60)])
    usual = Fence.default().usable_fraction(10)
    herd.advance(2 * DAY_S - 1)
    herd.set_fence(small)
    herd.advance(2 * DAY_S)
    assert SimResult(herd).outcomes["usable_fraction"] == pytest.approx(usual, abs=1e-4)
    herd.advance(4 * DAY_S)
    assert SimResult(herd).outcomes["usable_fraction"] == pytest.approx(
        (usual + 4 / 9) / 2, abs=1e-4
    )
    # One virtual line for 24 h, one round two strips for 6 h, and then two.
    moved = simulate(cows=1, days=2, **strips()).outcomes["usable_fraction"]
    assert moved == pytest.approx((24 * 0.9 + 6 * 0.95 + 18 * 0.8) / 48, abs=0.003)


def test_a_sweep_holds_the_lands_outcomes_only_where_there_is_land():
    dataset = herdtag.sweep("grazing=none,strips cows=2 days=1.5 seed=1,2", jobs=1)
    used = herdtag.compare(dataset).set_index("outcome").loc["forage_used_fraction"]
    assert used["b"] == pytest.approx(dataset["forage_used_fraction"].mean().item())
    assert dataset["grazing"].attrs["role"] == "lever"
    assert dataset["forage_used_fraction"].notnull().all("seed").values.tolist() == [False, True]
    assert dataset.sizes["move"] == 2
    assert "move" not in herdtag.sweep("cows=2 days=0.1", jobs=1).dims
