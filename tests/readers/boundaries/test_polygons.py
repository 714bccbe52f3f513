"""Coordinates, holes, slivers and faulty rings."""

import json

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from herdtag.readers.boundaries import list_paddocks, read_boundary
from tests.readers import samples as s
from tests.readers.samples import (
    NEIGHBOUR,
    OUTER,
    POND,
    approx_m2,
    box_m,
    has_notice,
    read_error,
    to_lonlat,
)

UTM = s.projected(OUTER, "EPSG:32613")


@pytest.fixture
def write_geojson(write):
    return lambda geometry, **members: write("a.geojson", json.dumps(geometry | members))


@settings(max_examples=60)
@given(
    lon=st.floats(-180, 180) | st.sampled_from([180, -179.9999]),
    lat=st.floats(-75, 75),
    radii_m=st.lists(st.floats(300, 3000), min_size=3, max_size=30),
    clockwise=st.booleans(),
    suffix=st.sampled_from(["geojson", "kml", "gpx", "wkt", "csv"]),
)
def test_any_paddock_anywhere_keeps_its_area_and_its_corners(
    tmp_path_factory, lon, lat, radii_m, clockwise, suffix
):
    angles = np.linspace(0, 2 * np.pi, len(radii_m), endpoint=False) * (-1 if clockwise else 1)
    ring = to_lonlat(np.transpose([np.cos(angles), np.sin(angles)] * np.array(radii_m)), (lon, lat))
    text = {
        "geojson": json.dumps(s.polygon(ring)),
        "kml": s.kml(s.placemark(s.kml_polygon(ring))),
        "gpx": s.gpx(s.gpx_track(s.close_ring(ring))),
        "wkt": shapely.Polygon(ring).wkt,
        "csv": s.corner_table(ring),
    }[suffix]
    path = tmp_path_factory.getbasetemp() / f"anywhere.{suffix}"
    path.write_text(text)

    boundary = read_boundary(path)
    assert boundary.polygon_m.is_valid
    assert boundary.vertices == len(ring)
    assert boundary.area_m2 == approx_m2(s.geodesic_m2(ring))
    for x, y in to_lonlat(boundary.polygon_m.exterior.coords, boundary.origin[::-1]):
        assert min(s.GEOD.inv(x, y, *corner)[2] for corner in ring) < 0.001


def test_a_paddock_cut_at_the_180th_meridian_is_joined(write_geojson):
    halves = box_m(179.998, -16.8, 180, -16.797), box_m(-180, -16.8, -179.999, -16.797)
    boundary = read_boundary(write_geojson(s.multipolygon(*halves)))
    assert boundary.area_m2 == approx_m2(sum(map(s.geodesic_m2, halves)))
    assert boundary.origin == pytest.approx((-16.7985, 179.9995))


@pytest.mark.parametrize(
    ("ring", "member"),
    [
        (UTM, {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32613"}}),
        (UTM, {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG:6.6:32613"}}),
        (UTM, {"type": "name", "properties": {"name": "EPSG:32613"}}),
        (UTM, {"type": "EPSG", "properties": {"code": 32613}}),
        (OUTER, {"type": "name", "properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}}),
        (OUTER, {"type": "name", "properties": {"name": "EPSG:4326"}}),
    ],
)
def test_old_crs_member(write_geojson, ring, member):
    boundary = read_boundary(write_geojson(s.polygon(ring), crs=member))
    assert boundary.area_m2 == approx_m2(120_000)
    assert boundary.origin == pytest.approx(s.CENTRE[::-1], abs=1e-6)


@pytest.mark.parametrize("name", ["a.geojson", "a.shp", "a.gpkg"])
def test_projected_numbers_need_a_crs(tmp_path, name):
    path = tmp_path / name
    if name == "a.geojson":
        path.write_text(json.dumps(s.polygon(UTM)))
    else:
        s.write_gis(path, [shapely.Polygon(UTM)], crs=None)
    assert "corner 1" in read_error(path)
    assert "crs='EPSG:32613'" in read_error(path)
    assert read_boundary(path, crs="EPSG:32613").area_m2 == approx_m2(120_000)
    assert "unknown" in read_error(path, crs="EPSG:0")
    assert "no place on a map" in read_error(path, crs="EPSG:4978")


def test_a_stated_crs_wins_with_a_notice(write):
    path = write("a.wkt", f"SRID=32613;{shapely.Polygon(UTM).wkt}")
    assert read_boundary(path, crs="EPSG:32613").notices == ()
    boundary = read_boundary(path, crs="local")
    assert boundary.area_m2 == approx_m2(120_000)
    assert has_notice(boundary, "Ignored")


def test_plain_metres_are_not_mistaken_for_degrees(write):
    path = write("a.wkt", shapely.box(0, 0, 80, 60).wkt)
    assert "local" in read_error(path)
    boundary = read_boundary(path, crs="local")
    assert (boundary.origin, boundary.polygon_m.bounds) == (None, (0, 0, 80, 60))


def test_sliver_holes_are_counted_but_left_out(write_geojson):
    under, over = to_lonlat(box_m(0, 0, 1, 0.99)), to_lonlat(box_m(10, 0, 11, 1.01))
    boundary = read_boundary(write_geojson(s.polygon(OUTER, under, over, [s.CENTRE] * 3)))
    assert (boundary.holes, boundary.sliver_holes, boundary.vertices) == (3, 2, 13)
    assert len(boundary.polygon_m.interiors) == 1
    assert has_notice(boundary, "2 sliver hole")


def test_holes_that_overlap_or_cross_the_edge_still_exclude_their_ground(write_geojson):
    overlapping, astride = to_lonlat(box_m(-80, -20, -40, 30)), to_lonlat(box_m(190, 0, 210, 10))
    boundary = read_boundary(write_geojson(s.polygon(OUTER, POND, overlapping, astride)))
    assert boundary.polygon_m.is_valid
    assert boundary.area_m2 == approx_m2(120_000 - 3_000 - 100)
    assert has_notice(boundary, "overlap")


@pytest.mark.parametrize("flip_outer", [False, True])
@pytest.mark.parametrize("flip_hole", [False, True])
def test_either_winding_in_a_shapefile(tmp_path, flip_outer, flip_hole):
    path = s.write_gis(tmp_path / "a.shp", [shapely.Polygon(OUTER, [POND])])
    data = path.read_bytes()  # GDAL winds rings properly, so turn them round in its output
    rings = np.frombuffer(data[-160:]).reshape(2, 5, 2)
    flips = (flip_outer, flip_hole)
    flipped = [ring[::-1] if flip else ring for ring, flip in zip(rings, flips, strict=True)]
    path.write_bytes(data[:-160] + np.array(flipped).tobytes())
    assert read_boundary(path).area_m2 == approx_m2(118_000)


@pytest.mark.parametrize(
    ("rings", "words"),
    [
        ([[OUTER[i] for i in (0, 1, 3, 2)]], r"outline crosses itself at \(-104.7.*2 and 4"),
        ([OUTER, [POND[i] for i in (0, 2, 1, 3)]], "hole 1 crosses itself.*1 and 3"),
        ([OUTER[:2]], "corner 1.*no area"),
        ([[(10, 50), (10.01, 50), (10.02, 50)]], "no area"),
        ([[(y, x) for x, y in OUTER]], "corner 1.*swapped"),
        ([[*OUTER, (0, 0)]], r"km across.*corner 5 \(0, 0\)"),
        ([OUTER, NEIGHBOUR], "hole from corner 1.*outside"),
        ([OUTER, to_lonlat(box_m(0, -200, 10, 200))], "2 separate pieces"),
    ],
)
def test_faulty_rings_are_refused_saying_where(write_geojson, rings, words):
    with pytest.raises(ValueError, match=words):
        read_boundary(write_geojson(s.polygon(*rings)))


def test_vertex_limit_on_both_sides(write):
    def circle(corners):
        angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
        ring = shapely.Polygon(500 * np.transpose([np.cos(angles), np.sin(angles)]))
        return write("a.wkt", ring.wkt)

    assert read_boundary(circle(10_000), crs="local").area_m2 == approx_m2(np.pi * 500**2)
    assert "10,001 vertices" in read_error(circle(10_001), crs="local")


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("file", "name", "holes", "slivers", "area_m2"),
    [
        ("cper_pastures_2017_clip", "20SE", 0, 0, 1_295_614),
        ("cper_pastures_2017_clip", "19N", 9, 5, 1_264_607),
        ("MI_paddock", "MI_paddock", 0, 0, 692_180),
        ("OK_north_paddock-polygon", "OK_north_paddock", 0, 0, 2_347_600),
    ],
)
def test_real_paddocks(real_data, file, name, holes, slivers, area_m2):
    boundary = read_boundary(real_data / "boundaries" / f"{file}.shp", name)
    assert (boundary.name, boundary.holes, boundary.sliver_holes) == (name, holes, slivers)
    assert boundary.area_m2 == approx_m2(area_m2)


@pytest.mark.proof
@pytest.mark.realdata
def test_every_real_pasture_reads(real_data):
    path = real_data / "boundaries" / "cper_pastures_2017_clip.shp"
    names = list_paddocks(path)
    assert len(names) == 70
    _, _, shapes, _ = s.pyogrio.raw.read(path)
    for index, shape in enumerate(shapely.from_wkb(shapes)):
        boundary = read_boundary(path, index=index)
        assert boundary.name == names[index]
        assert boundary.polygon_m.is_valid
        assert boundary.area_m2 == pytest.approx(shape.area / 0.9996**2, rel=1e-4)  # UTM's scale
