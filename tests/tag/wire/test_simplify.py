"""Paddocks fitted to a tag."""

import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import example, given, settings
from hypothesis import strategies as st

from herdtag import InputError
from herdtag.readers.boundaries import list_paddocks, read_boundary
from herdtag.tag import wire
from herdtag.tag.wire import fit_to_tag

SQUARE = shapely.box(-200, -200, 200, 200)


def assert_fits(paddock_m, origin, **limits):
    """Take the fence as a tag decodes it back to the paddock's own metres, with pyproj."""
    fitted = fit_to_tag(paddock_m, origin, **limits)
    message = wire.FenceMessage.decode(fitted.message.encode())
    to_metres = pyproj.Proj(proj="aeqd", lat_0=origin[0], lon_0=origin[1], ellps="WGS84")
    fence_m = shapely.transform(
        message.fence().polygon.segmentize(20),
        lambda xy: np.column_stack(to_metres(*message.projection.to_degrees(*100 * xy.T)[::-1])),
    )
    assert message.corners <= limits.get("max_corners", 64)
    assert paddock_m.contains(fence_m)
    boundary = shapely.points(shapely.get_coordinates(paddock_m.segmentize(paddock_m.length / 3e4)))
    assert shapely.distance(boundary, fence_m).max() == pytest.approx(fitted.error_m, 0.02, 0.05)
    assert paddock_m.area - fence_m.area == pytest.approx(fitted.area_lost_m2, rel=0.05, abs=5)
    return fitted


@pytest.mark.proof
@settings(max_examples=12)
@example(origin=(28.0, -96.55), radius_m=400, corners=5, seed=16131)  # out by rounding alone
@given(
    origin=st.tuples(st.floats(-80, 80), st.sampled_from([-96.55, 0, 180])),
    radius_m=st.sampled_from([30, 400, 5000]),
    corners=st.sampled_from([5, 64, 65, 1500]),
    seed=st.integers(0, 2**32),
)
def test_a_paddock_is_simplified_inward_only(origin, radius_m, corners, seed):
    rng, angle = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, corners, endpoint=False)
    radii = 1 + 0.2 * np.sin(rng.integers(2, 9) * angle) + rng.uniform(-0.004, 0.004, corners)
    outline = shapely.Polygon(radius_m * (radii * (np.cos(angle), np.sin(angle))).T)
    pond = shapely.Point(0, 0).buffer(radius_m * rng.choice([0.002, 0.2]))
    fitted = assert_fits(outline - pond, origin, max_error_m=0.15 * radius_m)
    assert len(fitted.message.rings) == 2


def test_a_paddock_that_fits_keeps_its_corners():
    fitted = assert_fits(SQUARE, (38.45, -96.55))
    assert (fitted.message.corners, round(fitted.error_m, 1)) == (4, 0)


@pytest.mark.proof
@pytest.mark.realdata
@pytest.mark.parametrize("name", ["MI_paddock.shp", "cper_pastures_2017_clip.shp"])
def test_real_paddocks_fit(real_data, name):
    path = real_data / "boundaries" / name
    for index in range(0, len(list_paddocks(path)), 7):
        boundary = read_boundary(path, index=index)
        assert assert_fits(boundary.polygon_m, boundary.origin).error_m < 2


PONDS = shapely.MultiPoint([(x, 0) for x in range(-150, 150, 12)]).buffer(2)
DUMBBELL = shapely.MultiPoint([(0, 0), (500, 0)]).buffer(100) | shapely.box(0, 0, 500, 0.01)


@pytest.mark.parametrize(
    ("paddock_m", "origin", "limits", "expected_text"),
    [
        (SQUARE - PONDS, (0, 0), {}, "25 holes"),
        (SQUARE.centroid.buffer(200), (0, 0), {"max_corners": 8}, "within 10 m"),
        (DUMBBELL, (0, 0), {}, "the best moves it 500"),
        (shapely.box(0, 0, 200_000, 100), (0, 0), {}, "at most 167 km"),
        (SQUARE, (88, 0), {}, "85°"),
        (SQUARE, (0, 0), {"fence_id": 0}, "0 means no fence"),
    ],
)
def test_a_paddock_that_cannot_fit_is_refused_with_the_reason(
    paddock_m, origin, limits, expected_text
):
    with pytest.raises(InputError, match=expected_text):
        fit_to_tag(paddock_m, origin, **limits)


def test_a_plain_paddock_gains_no_corners():
    triangle = shapely.Polygon([(0, 300), (280, -90), (-250, -160)])
    assert fit_to_tag(triangle, (38.45, -96.55)).message.corners == 3


@pytest.mark.parametrize(
    ("max_corners", "options"), [(8, "`max_error_m` or `max_corners`"), (64, "`max_error_m`")]
)
def test_the_cure_names_keywords_and_can_be_dropped(max_corners, options):
    with pytest.raises(InputError) as raised:
        fit_to_tag(DUMBBELL, (0, 0), max_corners=max_corners)
    assert str(raised.value).endswith(f"Split the paddock. Or allow more with {options}.")
    assert raised.value.message.reworded(lambda option: None).endswith("Split the paddock.")
