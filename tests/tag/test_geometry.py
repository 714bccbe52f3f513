"""Signed distances, by the plain loop and by the index, and the `Fence` that holds them."""

import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from herdtag.errors import InputError
from herdtag.sim import Fence, load_fence
from herdtag.tag.geometry import MAX_RANGE_CM, fill_distances_m, make_edges
from herdtag.tag.spatial_index import build_plain_geometry

SQUARE = [(0, 0), (100, 0), (100, 100), (0, 100)]


def star(rng, corners, radius_m):
    angle = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    radius = radius_m * rng.uniform(0.5, 1, corners)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def plain_distances_m(fence, points_m):
    geometry = fence.geometry
    distances_m = np.empty(len(points_m))
    fill_distances_m(
        build_plain_geometry(geometry["edges"][: fence.vertices]), points_m, distances_m
    )
    return distances_m


def probes_m(rng, fence, count=600):
    """Points near corners, on the lines through them, and at every range out to 30 paddocks."""
    corners_m = shapely.get_coordinates(fence.polygon)
    width_m = np.ptp(corners_m, axis=0).max()
    pick = lambda: corners_m[rng.integers(len(corners_m), size=count)]  # noqa: E731
    spread_m = 10 ** rng.uniform(-2, np.log10(30 * width_m), (count, 1))
    near_m = pick() + spread_m * rng.normal(size=(count, 2))
    in_line_m = np.column_stack([pick()[:, 0], pick()[:, 1]])
    over_m = rng.uniform(corners_m.min(axis=0), corners_m.max(axis=0), (count, 2))
    return np.vstack([near_m, in_line_m, over_m]).clip(-1e6, 1e6).round(2)


def assert_right(fence, points_m):
    distances_m = fence.distance_m(*points_m.T)
    np.testing.assert_array_equal(distances_m, plain_distances_m(fence, points_m))
    exact_m = shapely.distance(fence.polygon.boundary, shapely.points(points_m))
    np.testing.assert_allclose(np.abs(distances_m), exact_m, atol=0.025)
    clear = distances_m != 0
    inside = shapely.contains_xy(fence.polygon, *points_m.T)
    np.testing.assert_array_equal((distances_m > 0)[clear], inside[clear])


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.sampled_from([5, 8, 30, 200]), st.sampled_from([8, 300, 90_000]))
def test_index_equals_the_plain_loop_and_both_agree_with_shapely(seed, corners, radius_m):
    rng = np.random.default_rng(seed)
    fence = Fence(star(rng, corners, radius_m), [star(rng, 6, radius_m / 4)])
    assert_right(fence, probes_m(rng, fence))


@pytest.mark.parametrize("corners", [1000, 10_000])
def test_a_circle_where_every_edge_is_nearly_nearest(corners):
    angle = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    fence = Fence(500 * np.column_stack([np.cos(angle), np.sin(angle)]))
    assert_right(fence, probes_m(np.random.default_rng(0), fence, 300))


def test_edges_that_lie_along_the_grid():
    steps = [
        (2.56 * x, 2.56 * y) for x, y in [(0, 0), (80, 0), (80, 40), (40, 40), (40, 80), (0, 80)]
    ]
    fence = Fence(steps)
    lattice_m = np.mgrid[-9:90:0.5, -9:90:0.5].reshape(2, -1).T * 2.56
    assert_right(fence, lattice_m.round(2).copy())


def test_a_hairline_slit_does_not_turn_the_paddock_inside_out():
    fence = Fence([(0, 0), (100, 0), (100, 100), (50.01, 100), (50, 10), (50, 100), (0, 100)])
    assert_right(fence, probes_m(np.random.default_rng(1), fence, 3000))


@pytest.mark.proof
@pytest.mark.realdata
def test_every_real_pasture_makes_a_fence(real_data):
    rng = np.random.default_rng(2)
    for index in range(70):
        fence = load_fence(real_data / "boundaries/cper_pastures_2017_clip.shp", index=index)
        assert_right(fence, probes_m(rng, fence, 200))


def test_known_distances():
    fence = Fence(SQUARE, [[(40, 40), (60, 40), (60, 60), (40, 60)]])
    assert fence.distance_m(10, 50) == 10
    assert fence.distance_m(50, 50) == -10
    assert fence.distance_m(103, 104) == -5
    assert fence.distance_m(100, 50) == 0
    assert fence.area_m2 == 9600


def test_an_edges_length_is_rounded_to_the_nearest_centimetre():
    edges = make_edges(np.random.default_rng(0).integers(-(10**6), 10**6, (200, 2)))
    exact_cm = np.hypot(edges["dx_cm"].astype(float), edges["dy_cm"].astype(float))
    np.testing.assert_array_equal(edges["length_cm"], exact_cm.round())


def test_beside_an_edge_the_distance_is_rounded_to_the_nearest_centimetre():
    fence = Fence([(0, 0), (400, 300), (0, 300)])
    x_cm, y_cm = np.mgrid[19_990:20_010, 14_990:15_010]
    exact_cm = (4 * y_cm - 3 * x_cm) / 5
    np.testing.assert_array_equal(fence.distance_m(x_cm / 100, y_cm / 100), exact_cm.round() / 100)


@pytest.mark.parametrize("x_m", [-2e6, -1e30])
def test_a_position_out_of_range_is_as_far_outside_as_can_be(x_m):
    assert Fence(SQUARE).distance_m(x_m, 50) == -MAX_RANGE_CM / 100


def test_the_root_is_exact_where_a_float_would_round_it_up():
    west_cm, south_cm = 128_000_000, 16_000
    squared_cm2 = west_cm**2 + south_cm**2
    assert int(math.sqrt(squared_cm2)) > math.isqrt(squared_cm2)
    distance_m = Fence(SQUARE).distance_m(-west_cm / 100, -south_cm / 100)
    assert distance_m == -math.isqrt(squared_cm2) / 100


def test_usable_fraction_of_a_square():
    assert Fence(SQUARE).usable_fraction(10) == pytest.approx(0.64)
    assert Fence(SQUARE).usable_fraction(60) == 0


def test_the_default_fence_has_a_notch_in_its_north_edge():
    fence = Fence.default()
    assert fence.bounds_m == (-200, -200, 200, 200)
    assert fence.distance_m(0, 190) < 0 < fence.distance_m(0, -190)


def test_closing_and_repeated_corners_change_nothing():
    assert Fence([*SQUARE, SQUARE[-1], SQUARE[0]]) == Fence(SQUARE)


@pytest.mark.parametrize(
    ("corners", "cause"),
    [
        ([(0, 0), (10, 10), (10, 0), (0, 10)], "Self-intersection"),
        ([(0, 0), (10, 0)], "three distinct"),
        ([(0, 0), (10, 0), (float("nan"), 5)], "NaN"),
        ([(5e5, 4e6), (5e5 + 90, 4e6), (5e5, 4e6 + 90)], "200 km"),
        ([(0, 0), (0.5, 0), (0, 0.5)], "in metres"),
        ("paddock.kml", "corners in metres"),
    ],
)
def test_bad_fences_are_refused(corners, cause):
    with pytest.raises(InputError, match=cause):
        Fence(corners)
