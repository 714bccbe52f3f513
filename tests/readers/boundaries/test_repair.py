"""Outlines that touch or cross themselves. The areas are worked out by hand."""

import contextlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from herdtag.errors import InputError
from herdtag.readers.boundaries import read_boundary
from herdtag.tag.wire import fit_to_tag
from tests.readers import samples as s
from tests.readers.samples import has_notice, read_error

A, B, C, D = FIELD = s.box_m(0, 0, 400, 300)


def twisted(side_m):
    """Return the field, with a square lobe outside one corner that is wound the other way."""
    return [A, (400 + side_m, 0), (400 + side_m, -side_m), (400, -side_m), C, D]


def curled(side_m):
    """Return the field, with a square at one corner that the outline goes round twice."""
    return [A, B, (400, side_m), (400 - side_m, side_m), (400 - side_m, 0), B, C, D]


REPAIRABLE = {  # the ring, its area in m² and its holes
    "spike outwards": ([A, B, (900, -50), B, C, D], 120_000, 0),
    "spike inwards": ([A, B, (200, 100), B, C, D], 120_000, 0),
    "overshot corner": ([A, (410, 0), B, C, D], 120_000, 0),
    "twist of 0.48%": (twisted(24), 120_000, 0),
    "curl of 0.48%": (curled(24), 120_000, 0),
    "loop round a pond": ([A, B, (300, 50), (350, 100), B, C, D], 116_250, 1),
    "lane to a pond": ([A, (9, 9), (9, 59), (59, 59), (59, 9), (9, 9), A, B, C, D], 117_500, 1),
    "notch to the far side": ([A, B, C, (210, 300), (200, 0), (190, 300), D], 117_000, 0),
    "notch just through": ([A, B, C, (210, 300), (200, -0.1), (190, 300), D], 117_000, 0),
}


@pytest.mark.parametrize("in_degrees", [False, True])
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("fault", REPAIRABLE)
def test_a_small_fault_is_repaired(write, fault, step, in_degrees):
    ring, area_m2, holes = REPAIRABLE[fault]
    ring = s.to_lonlat(ring[::step]) if in_degrees else ring[::step]
    path = write("a.geojson", json.dumps(s.polygon(ring)))
    boundary = read_boundary(path, crs=None if in_degrees else "local")
    assert boundary.polygon_m.is_valid
    assert boundary.area_m2 == pytest.approx(area_m2, abs=2)
    assert len(boundary.polygon_m.interiors) == boundary.holes == holes
    if in_degrees:
        assert fit_to_tag(boundary.polygon_m, boundary.origin).error_m < 1
    else:
        assert has_notice(boundary, "Repaired the outline")


@pytest.mark.parametrize(
    ("ring", "place"),
    [
        (twisted(25), "(400, 0), on the sides that start at rows 2 and 5"),
        (curled(25), "itself at"),
        ([A, B, D, C], "(200, 150), on the sides that start at rows 3 and 5"),
        ([A, B, (500, 0), (600, 0), (600, 99), (500, 0), B, C, D], "itself at"),  # a far yard
    ],
)
def test_a_large_fault_is_refused_saying_where(write, ring, place):
    message = read_error(write("a.csv", s.corner_table(ring, "x,y")))
    assert place in message
    assert "0.5% or more" in message


def test_holes_are_repaired_and_survive_a_repair(write):
    pond = [(100, 100), (150, 100), (180, 90), (150, 100), (150, 140), (100, 140)]
    boundary = read_boundary(write("a.json", json.dumps(s.polygon(twisted(5), pond))), crs="local")
    assert boundary.area_m2 == 118_000
    assert has_notice(boundary, "Repaired hole 1")


def test_a_scribble_is_refused_without_being_untangled(write):
    points = np.random.default_rng(1).uniform(0, 500, (10_000, 2))
    assert "crosses itself" in read_error(write("a.csv", s.corner_table(points, "x,y")))


@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=3, max_size=9))
def test_any_ring_keeps_its_shoelace_area_or_is_refused(tmp_path_factory, corners):
    x, y = 100.0 * np.transpose(corners)
    path = tmp_path_factory.getbasetemp() / "ring.geojson"
    path.write_text(json.dumps(s.polygon(list(zip(x, y, strict=True)))))
    with contextlib.suppress(InputError):
        polygon_m = read_boundary(path, crs="local").polygon_m
        assert polygon_m.is_valid
        assert polygon_m.area == pytest.approx(
            abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2, 0.006
        )
