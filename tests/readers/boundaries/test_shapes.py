import numpy as np
import pytest
import shapely

from herdtag.errors import InputError
from herdtag.readers.boundaries import read_boundary
from herdtag.readers.boundaries.shapes import read_shapes
from tests.readers import samples as s

ORIGIN = s.CENTRE[::-1]
TROUGHS_M = [(30, -40), (-900, 1_200), (5, 5)]
WIRE_M = [(-200, -150), (200, -150), (200, 150)]
TROUGHS, WIRE = s.to_lonlat(TROUGHS_M), s.to_lonlat(WIRE_M)


def assert_shapes(shapes, kind, *expected_m):
    assert [geometry.geom_type for geometry in shapes.geometries_m] == [kind] * len(expected_m)
    assert len(shapes.names) == len(expected_m)
    for geometry, points_m in zip(shapes.geometries_m, expected_m, strict=True):
        found_m = shapely.get_coordinates(geometry)
        np.testing.assert_allclose(found_m, np.reshape(points_m, (-1, 2)), atol=1e-3)


def refusal(path, origin=ORIGIN, **options):
    with pytest.raises(InputError) as caught:
        read_shapes(path, origin, **options)
    assert str(caught.value).startswith(str(path))
    return str(caught.value).removeprefix(str(path))


def as_geojson(geometry, **properties):
    return s.geojson(s.feature(shapely.geometry.mapping(geometry), **properties))


def kml_point(x, y):
    return f"<Point><coordinates> {x}, {y},0 </coordinates></Point>"


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize(
    ("name", "writer"),
    [
        ("a.geojson", lambda points: as_geojson(shapely.MultiPoint(points))),
        ("a.kml", lambda points: s.kml("".join(s.placemark(kml_point(*p)) for p in points))),
        ("a.gpx", lambda points: s.gpx(s.gpx_points("wpt", points))),
        ("a.wkt", lambda points: shapely.MultiPoint(points).wkt),
        ("a.csv", s.corner_table),
        ("xy.csv", lambda points: s.corner_table(points, "X,Y")),
    ],
)
def test_points(write, name, writer, count):
    shapes = read_shapes(write(name, writer(TROUGHS[:count])), ORIGIN)
    assert_shapes(shapes, "Point", *TROUGHS_M[:count])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.geojson", as_geojson(shapely.LineString(WIRE))),
        ("track.gpx", s.gpx(s.gpx_track(WIRE))),
        ("route.gpx", s.gpx(f"<rte>{s.gpx_points('rtept', WIRE)}</rte>")),
        ("waypoints.gpx", s.gpx(s.gpx_points("wpt", WIRE))),
        ("a.csv", s.corner_table(WIRE)),
    ],
)
def test_lines(write, name, content):
    assert_shapes(read_shapes(write(name, content), ORIGIN, rows_as="lines"), "LineString", WIRE_M)


def test_a_closed_line_stays_a_line_in_a_kmz(tmp_path):
    kml = s.kml(s.placemark(s.kml_ring(WIRE, "LineString")))
    shapes = read_shapes(s.write_zip(tmp_path / "a.kmz", {"doc.kml": kml}), ORIGIN)
    assert_shapes(shapes, "LineString", s.close_ring(WIRE_M))


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg"])
def test_a_stated_crs_wins(tmp_path, name):
    points = shapely.points(s.projected(TROUGHS, "EPSG:32613"))
    path = s.write_gis(tmp_path / name, points, "EPSG:32613", name=["A", "B", "C"])
    shapes = read_shapes(path, ORIGIN, crs="EPSG:32614")
    assert_shapes(shapes, "Point", *TROUGHS_M)
    assert (shapes.names, shapes.notices) == (("A", "B", "C"), ())


def test_the_given_crs_places_projected_numbers_but_not_degrees(write):
    for points, header in ((s.projected(TROUGHS, "EPSG:32613"), "x,y"), (TROUGHS, "lon,lat")):
        for path in (
            write("a.csv", s.corner_table(points, header)),
            write("a.geojson", as_geojson(shapely.MultiPoint(points))),
        ):
            assert_shapes(read_shapes(path, ORIGIN, crs="EPSG:32613"), "Point", *TROUGHS_M)


@pytest.mark.parametrize("header", ["name", "Fence", "line_id"])
def test_named_lines_of_two_points(write, header):
    path = write("a.csv", f"{header},x,y\nN,0,9\nN,50,9\nS,0,0\nS,50,0\n")
    shapes = read_shapes(path, None, rows_as="lines")
    assert_shapes(shapes, "LineString", [(0, 9), (50, 9)], [(0, 0), (50, 0)])
    assert shapes.names == ("N", "S")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", s.corner_table(s.POND)),
        ("a.gpx", s.gpx(s.gpx_points("wpt", s.POND))),
        ("b.gpx", s.gpx(f"<rte>{s.gpx_points('rtept', s.POND)}</rte>")),
        ("a.kml", s.kml(s.placemark(s.kml_polygon(s.POND)))),
    ],
)
def test_polygons(write, name, content):
    (pond,) = read_shapes(write(name, content), ORIGIN, rows_as="polygons").geometries_m
    assert pond.area == s.approx_m2(2_000)


def test_holes_are_kept_and_a_bow_tie_is_split(write):
    holed = shapely.Polygon(s.box_m(0, 0, 10, 10), [s.box_m(1, 1, 2, 2)])
    shapes = read_shapes(write("a.wkt", f"{holed}\nPOLYGON ((0 0, 10 10, 10 0, 0 10))"), None)
    assert shapely.area(shapes.geometries_m).tolist() == [99, 25, 25]
    assert shapely.is_valid(shapes.geometries_m).all()
    assert s.has_notice(shapes, "Repaired")


def test_a_sliver_part_is_left_out(write):
    path = write("a.wkt", "MULTIPOLYGON (((0 0, 9 0, 9 9)), ((20 0, 21 0, 21 0.001)))")
    shapes = read_shapes(path, None)
    assert shapely.area(shapes.geometries_m).tolist() == [40.5]
    assert s.has_notice(shapes, "Left out a part")


def test_geojson_with_no_crs_is_local_if_the_paddock_is(write):
    path = write("a.geojson", as_geojson(shapely.Point(30, -40)))
    assert_shapes(read_shapes(path, None), "Point", (30, -40))


@pytest.mark.parametrize(
    ("name", "content", "origin", "words"),
    [
        ("a.csv", "x,y\n30,40\n", ORIGIN, "this is in plain metres"),
        ("a.csv", s.corner_table(TROUGHS[:1]), None, "the paddock is in plain local metres"),
        ("a.kml", s.kml(s.placemark(kml_point(1, 2))), None, "the paddock is in plain local"),
        ("a.geojson", as_geojson(shapely.LineString(WIRE)), None, "the paddock is in plain local"),
        ("a.csv", "lat,lon\n40.8,104.7\n", ORIGIN, "row 2 (104.7, 40.8) is 10,"),
        ("a.csv", "lat,lon\n40.8,-104.7\n40.8,\n", ORIGIN, "row 3: lon is blank"),
        ("a.kml", s.kml(s.placemark(kml_point("a", 2))), ORIGIN, "not a longitude and latitude"),
        ("a.wkt", "", ORIGIN, "empty"),
        ("a.geojson", s.geojson(), ORIGIN, "no point, line or polygon"),
        ("a.wkt", "LINESTRING (1 1, 1 1)", None, "has no length"),
        ("a.wkt", "POLYGON ((0 0, 5 5, 9 9))", None, "has no length or area"),
        ("a.wkt", "POINT (1e300 0)", None, "not a position"),
    ],
)
def test_refusals(write, name, content, origin, words):
    assert words in refusal(write(name, content), origin)


def test_the_limit(write):
    line = shapely.LineString([(i, i % 2) for i in range(10_001)])
    assert "the limit is 10,000" in refusal(write("a.wkt", line.wkt), None)


def test_a_faulty_point_spoils_no_paddock(write):
    body = s.placemark(s.kml_polygon(s.OUTER)) + s.placemark(kml_point("a", "b"), "Gate")
    assert read_boundary(write("a.kml", s.kml(body))).name == "North"
