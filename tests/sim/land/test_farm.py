"""Reading and checking a farm: strips, the polygons that tags hold, and plans that are refused."""

import contextlib
import dataclasses
import datetime
import itertools

import numpy as np
import pyproj
import pytest
import shapely
from shapely import ops

from herdtag.errors import InputError
from herdtag.sim import Fence, Grazing, Land, RadioModel, Scenario, caveats
from herdtag.sim.land.stretches import list_stretches
from herdtag.sim.land.strips import cut_strips
from herdtag.sim.loading import SetupLoader
from herdtag.study.plan import find_limit_error
from herdtag.study.request import Request
from herdtag.tasks.registry import TASKS
from tests.sim.land.helpers import FIELD, random_paddock, scenario, strips, write_plan, write_wkt

CREEK = shapely.box(190, -10, 210, 130)


def points_along(lines, step_m=3):
    return shapely.points(shapely.get_coordinates(lines.segmentize(step_m)))


@pytest.mark.parametrize(
    ("direction_deg", "first"),
    [(90, (0, 0, 40, 120)), (270, (260, 0, 300, 120)), (0, (0, 0, 300, 40))],
)
def test_strips_advance_along_a_compass_bearing(direction_deg, first):
    assert cut_strips(FIELD.polygon, 40, direction_deg)[0].bounds == pytest.approx(first)


@pytest.mark.parametrize("seed", range(20))
def test_strips_share_out_the_paddock(seed):
    rng = np.random.default_rng(seed)
    paddock = random_paddock(rng).polygon
    cut = cut_strips(paddock, rng.uniform(15, 120), rng.uniform(0, 360))
    assert sum(shapely.area(cut)) == pytest.approx(paddock.area, rel=1e-3)
    assert shapely.union_all(cut).symmetric_difference(paddock).area < 1e-3 * paddock.area
    assert min(shapely.area(cut)) > 0.1 * np.median(shapely.area(cut))


def test_a_move_opens_new_ground_and_then_closes_the_old():
    farm = scenario(days=4, **strips(move_at_h=7)).load_farm(FIELD)
    sent = [(c.time_s / 3600, farm.stages[c.stage].area.bounds[::2]) for c in farm.timeline]
    assert [hour for hour, _ in sent] == [0, 31, 37, 55, 61, 79, 85]
    ends_m = [(0, 100), (0, 200), (100, 200), (100, 300), (200, 300), (0, 300), (0, 100)]
    np.testing.assert_allclose([ends for _, ends in sent], ends_m, atol=0.2)


def test_with_no_back_fence_the_ground_grows_until_the_rotation_starts_again():
    farm = scenario(days=4, **strips(back_fence=False)).load_farm(FIELD)
    widths_m = [farm.stages[change.stage].area.area / 120 for change in farm.timeline]
    assert widths_m == pytest.approx([100, 200, 300, 300, 100], abs=0.5)


@pytest.mark.parametrize("seed", range(8))
def test_a_tags_fence_follows_virtual_lines_and_keeps_away_from_wire(seed, tmp_path):
    rng = np.random.default_rng(seed)
    paddock = random_paddock(rng)
    ring = shapely.LineString(paddock.polygon.exterior)
    lines = [
        ring,
        ops.substring(ring, 0, 0.6, normalized=True),
        shapely.transform(ring, lambda corners: corners + np.array([0.8, -0.6])),  # redrawn
    ]
    keys = strips(110, write_wkt(tmp_path / "wire.wkt", lines[seed % 3]), direction_deg=45 * seed)
    farm = scenario(days=1.1, **keys).load_farm(paddock)
    for stage in farm.stages:
        assert stage.message.corners <= 32
        assert (stage.new_ground - stage.area).area < 0.03 * stage.new_ground.area
        assert shapely.distance(points_along(stage.lines), stage.fence.boundary).max(initial=0) < 1
        at_wire = points_along(farm.features.wire & stage.area.buffer(0.1))
        to_virtual_m = np.fmin(shapely.distance(at_wire, stage.lines), 100)
        assert (shapely.distance(at_wire, stage.fence.boundary) > 0.6 * to_virtual_m - 3).all()


def test_the_simulated_fence_is_the_one_in_the_message():
    paddock = Fence.from_polygon(shapely.Point(0, 0).buffer(300, 200))
    paddock.origin = (-41.2, 174.9)
    (stage,) = scenario(land=Land(forage_kg_per_ha=2000)).load_farm(paddock).stages
    assert stage.message.corners <= 64
    assert paddock.polygon.contains(stage.fence)
    corners_cm = np.array(stage.message.rings[0]) * stage.message.unit_cm
    lat, lon = stage.message.projection.to_degrees(*corners_cm.T)
    start = np.full(len(lat), 174.9), np.full(len(lat), -41.2)
    bearing_deg, _, range_m = pyproj.Geod(ellps="WGS84").inv(*start, lon, lat)
    corners_m = range_m * [np.sin(np.radians(bearing_deg)), np.cos(np.radians(bearing_deg))]
    assert shapely.Polygon(corners_m.T).hausdorff_distance(stage.fence) < 0.02


def test_an_exclusion_that_splits_a_paddock_leaves_the_side_with_water(tmp_path):
    land = Land(exclude=write_wkt(tmp_path / "creek.wkt", CREEK))
    farm = scenario(land=land).load_farm(FIELD)
    assert farm.stages[0].area.bounds == pytest.approx((0, 0, 190, 120), abs=0.1)
    assert "2.28 ha of Field, and not the 1.08 ha" in farm.notices[0]
    land = dataclasses.replace(land, water=write_wkt(tmp_path / "w.wkt", shapely.Point(250, 60)))
    area = scenario(land=land).load_farm(FIELD).stages[0].area
    assert area.bounds == pytest.approx((210, 0, 300, 120), abs=0.1)


def test_strips_finish_one_side_of_a_creek_before_the_other(tmp_path):
    land = Land(wire="perimeter", exclude=write_wkt(tmp_path / "creek.wkt", CREEK))
    grazing = Grazing(strip_m=60, direction_deg=0)
    farm = scenario(days=4, land=land, grazing=grazing).load_farm(FIELD)
    sides = [move.ground.centroid.x < 200 for move in farm.moves]
    assert len(list(itertools.groupby(sides))) == 2
    assert all((stage.area & CREEK).area < 1 for stage in farm.stages)
    lengths_m = dict.fromkeys(("exclusion", "cross fence"), 0)
    for kind, line in list_stretches(farm):
        lengths_m[kind] += line.length
    assert lengths_m == pytest.approx({"exclusion": 240, "cross fence": 280}, abs=5)


def test_a_run_starts_with_its_plan_or_in_the_middle_of_it(tmp_path):
    keys = write_plan(tmp_path, "2027-05-01,West\n2027-05-03,Middle\n2027-05-04,East\n")
    setup = SetupLoader().load(scenario(days=2.5, **keys))
    assert setup.scenario.start_date == datetime.date(2027, 5, 1)
    assert [move[:2] for move in setup.farm.moves] == [(0, "West"), (2 * 86_400, "Middle")]
    assert "makes 1 of the plan's 2 moves. The last is on day 4" in setup.farm.notices[-1]
    farm = scenario(start="2027-05-03", **keys).load_farm(whole_plan=True)
    assert [move[:2] for move in farm.moves] == [(0, "Middle"), (86_400, "East")]
    with pytest.raises(InputError, match=r"before grazing\.file begins"):
        scenario(start="2027-04-30", **keys).load_farm()


def test_a_setup_is_known_by_what_its_files_hold(tmp_path):
    def identity(name, x_m):
        water = write_wkt(tmp_path / name, shapely.Point(x_m, 0))
        return SetupLoader().load(Scenario(land=Land(water=water))).identity()

    assert identity("a.wkt", 1) == identity("b.wkt", 1) != identity("a.wkt", 2)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2027-05-01,2027-05-04,West\n2027-05-02,2027-05-06,East\n", "overlap"),
        ("2027-05-01,2027-05-04,Wset\n", "Did you mean West"),
    ],
)
def test_a_faulty_plan_is_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=rf"grazing\.file: .*{message}"):
        scenario(**write_plan(tmp_path, rows, "start,end,paddock")).load_farm()


def test_a_farms_files_may_also_cover_its_other_paddocks(tmp_path):
    west = dataclasses.replace(write_plan(tmp_path)["fence"], name="West")
    pond, troughs = shapely.box(380, 40, 400, 60), shapely.points([50, 350], 50)
    land = Land(
        exclude=write_wkt(tmp_path / "pond.wkt", pond),
        water=write_wkt(tmp_path / "troughs.wkt", *troughs),
    )
    assert scenario(fence=west, land=land).load_farm().stages[0].has_water
    write_wkt(tmp_path / "troughs.wkt", troughs[1])
    with pytest.raises(InputError, match="no water in West"):
        scenario(fence=west, land=land).load_farm()


def test_wire_with_no_gate_is_refused(tmp_path):
    wire = write_wkt(tmp_path / "wire.wkt", shapely.box(0, 0, 150, 120).exterior)
    with pytest.raises(InputError, match="Wire bars the way from West to Middle"):
        scenario(days=2, land=Land(wire=wire), **write_plan(tmp_path)).load_farm()


@pytest.mark.parametrize(
    ("key", "shapes", "message"),
    [
        ("water", [shapely.Point(50, 50), shapely.Point(50, 150)], r"2\) lies 30 m outside"),
        ("wire", [shapely.Point(50, 50)], "only points"),
        ("wire", [shapely.LineString([(900, 0), (900, 50)])], "600 m outside the land"),
        ("exclude", [shapely.LineString([(0, 0), (90, 50)])], "encloses no ground"),
        ("exclude", [FIELD.polygon.buffer(1)], "leaves nothing of Field"),
    ],
)
def test_features_that_cannot_be_meant_are_refused(tmp_path, key, shapes, message):
    land = Land(**{key: write_wkt(tmp_path / "shapes.wkt", *shapes)})
    with pytest.raises(InputError, match=message):
        scenario(land=land).load_farm(FIELD)


def test_a_plan_that_cuts_off_water_is_refused_unless_the_user_insists(tmp_path):
    land = Land(water=write_wkt(tmp_path / "trough.wkt", shapely.Point(280, 60)))

    def load(**keys):
        return scenario(days=3, land=land, grazing=Grazing(strip_m=100, **keys)).load_farm(FIELD)

    with pytest.raises(InputError, match=r"no water in Strip 2, Strip 3\..*back_fence=false"):
        load()
    assert all(stage.has_water for stage in load(back_fence=False).stages)
    assert not load(allow_no_water=True).stages[-1].has_water


@pytest.mark.parametrize(
    "keys",
    [
        {"grazing": {"move_every_h": 48}},
        {"grazing": {"back_fence": False}},
        {"grazing": {"strip_m": 30, "file": "plan.csv"}},
        {"land": {"intake_kg_per_day": 9}},
        {"land": {"drink_every_h": 9}},
    ],
)
def test_a_key_that_would_do_nothing_is_refused(keys):
    with pytest.raises(InputError, match=r"needs|two different plans"):
        Scenario.from_mapping(keys)


@pytest.mark.parametrize(("y_m", "is_refused"), [(-4, True), (0, True), (4, False)])
def test_water_deep_in_the_warning_zone_is_no_water(tmp_path, y_m, is_refused):
    water = write_wkt(tmp_path / "trough.wkt", shapely.Point(100, y_m))
    assert scenario(land=Land(water=water, wire="perimeter")).load_farm(FIELD).stages[0].has_water
    refusal = pytest.raises(InputError, match="water only inside the warning zone in Field")
    with refusal if is_refused else contextlib.nullcontext():
        scenario(land=Land(water=water)).load_farm(FIELD)


@pytest.mark.parametrize("gap_m", [0, 1, 1.9])
def test_wire_that_stops_just_short_of_another_is_joined_to_it(tmp_path, gap_m):
    cross = [shapely.LineString([(x_m, gap_m), (x_m, 120)]) for x_m in (120, 210)]
    wire = write_wkt(tmp_path / "wire.wkt", FIELD.polygon.exterior, *cross)
    farm = scenario(days=3, **strips(60, wire, direction_deg=90)).load_farm(FIELD)
    assert max(move.ground.bounds[2] for move in farm.moves) == pytest.approx(120, abs=0.1)
    assert "wire with no gate cuts off" in farm.notices[0]


@pytest.mark.parametrize(("apart_m", "notices"), [(1.5, 0), (2.5, 1)])
def test_wire_that_is_drawn_too_far_from_the_boundary_is_noticed(tmp_path, apart_m, notices):
    wire = write_wkt(tmp_path / "wire.wkt", FIELD.polygon.buffer(apart_m, join_style="mitre"))
    farm = scenario(land=Land(wire=wire)).load_farm(FIELD)
    assert len(farm.notices) == notices
    assert farm.stages[0].lines.length == pytest.approx(840 * notices)


def test_a_search_passes_over_plans_with_no_water(tmp_path):
    water = write_wkt(tmp_path / "trough.wkt", shapely.Point(-150, 0), shapely.Point(150, 0))
    keys = [f"land.water={water}", "grazing.strip_m=interval(150,250)", "grazing.direction_deg=90"]
    request = Request([*keys, "days=3"], TASKS)
    errors = [find_limit_error(request, {"grazing.strip_m": m}, {}) for m in (150, 200)]
    assert "no water in Strip 2" in errors[0]
    assert not errors[1]


def test_a_plan_that_outruns_the_downlinks_is_noted():
    farm = scenario(days=1, **strips(move_every_h=3)).load_farm(FIELD)
    assert any("allows 10" in text for text in caveats.about_farm(farm, RadioModel()))
    ample = RadioModel(fence_downlinks_per_day=100)
    assert not any("downlinks" in text for text in caveats.about_farm(farm, ample))
