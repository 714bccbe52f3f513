"""Every format, in its clean and its everyday forms, gives the same paddock."""

import gzip
import json
import subprocess
import sys

import numpy as np
import pytest
import shapely

from herdtag.readers.boundaries import list_paddocks, read_boundary
from tests.readers import samples as s
from tests.readers.samples import NEIGHBOUR, OUTER, POND, YARD, approx_m2, has_notice, read_error

WITH_HOLES = shapely.Polygon(OUTER, [POND, YARD])
KML = s.kml(s.placemark(s.kml_polygon(OUTER, POND, YARD)))  # two rings in one innerBoundaryIs
GEOJSON = s.geojson(s.feature(s.polygon(OUTER, POND, YARD), name="North"))
TROUGH = s.placemark("<Point><coordinates>-104.7,40.8</coordinates></Point>", "Trough")

FORMS_WITH_HOLES = {
    "North.geojson": json.dumps(s.polygon(OUTER, POND, YARD)),
    "a.geojson": GEOJSON,
    "a.json": GEOJSON,
    "utf16.geojson": GEOJSON.encode("utf-16"),
    "a.geojson.gz": gzip.compress(GEOJSON.encode()),
    "a.KML": KML,
    "a.xml": "\n<?xml version='1.0' encoding='UTF-16'?>" + KML,
    "spaces.kml": s.kml(s.placemark(s.kml_polygon(OUTER, POND, YARD, comma=", "))),
    "cluttered.kml": s.kml(
        f"<Folder>{TROUGH}{s.placemark('<MultiGeometry/>', 'Empty')}<Folder>"
        + s.placemark(
            f"<MultiGeometry><MultiGeometry/>{s.kml_polygon(OUTER, POND, YARD)}</MultiGeometry>"
        )
        + "</Folder></Folder>"
    ),
    "segments.gpx": s.gpx(s.gpx_track(*map(s.close_ring, (POND, OUTER, YARD)))),
    "North.wkt": WITH_HOLES.wkt,
    "North.txt": "SRID=4326;" + shapely.force_3d(WITH_HOLES).wkt.lower().replace(",", ",\n"),
    "North": shapely.GeometryCollection([shapely.Point(s.CENTRE), WITH_HOLES]).wkt,
}
FORMS_WITHOUT_HOLES = {
    "clockwise.geojson": json.dumps(s.polygon(OUTER[::-1])),
    "open.geojson": json.dumps({"type": "Polygon", "coordinates": [OUTER]}),
    "repeats.geojson": json.dumps(
        s.polygon([point for point in s.close_ring(OUTER) for _ in "ab"])
    ),
    "altitudes.geojson": json.dumps(s.polygon([(x, y, 1650) for x, y in OUTER])),
    "empty-altitudes.geojson": json.dumps(
        s.polygon([(*p, *z) for p, z in zip(OUTER, ([None], [], [""], [9, 1]), strict=True)])
    ),
    "some-altitudes.wkt": "POLYGON Z (({} {} 5, {} {}, {} {} NaN, {} {}))".format(*np.ravel(OUTER)),
    **{
        f"empty-altitudes-{number}.kml": s.kml(
            s.placemark(
                "<LinearRing><coordinates>"
                + "".join(
                    form.format(*corner) for form, corner in zip(forms * 4, OUTER, strict=False)
                )
                + "</coordinates></LinearRing>"
            )
        )
        for number, forms in enumerate(
            [["{},{}, "], ["{}, {},\n"], ["{},{}, ", "{},{},0 "], ["{},{},0, "], ["{} , {} , 0 "]]
        )
    },
    "line.geojson": json.dumps({"type": "LineString", "coordinates": s.close_ring(OUTER)}),
    "line.kml": s.kml(s.placemark(s.kml_ring(OUTER, "LineString"))),
    "ring.kml": s.kml(s.placemark(s.kml_ring(OUTER))),
    "track.kml": s.kml(
        s.placemark(
            "<gx:Track xmlns:gx='http://www.google.com/kml/ext/2.2'>"
            + "".join(f"<gx:coord>{x} {y} 0</gx:coord>" for x, y in s.close_ring(OUTER))
            + "</gx:Track>"
        )
    ),
    "track.gpx": s.gpx(s.gpx_points("wpt", POND) + s.gpx_track(s.close_ring(OUTER))),
    "paused.gpx": s.gpx(s.gpx_track(OUTER[:2], s.close_ring(OUTER)[2:])),
    "route.gpx": s.gpx(f"<rte>{s.gpx_points('rtept', OUTER)}</rte>"),
    "waypoints.gpx": s.gpx(s.gpx_points("wpt", OUTER)),
    "open.wkt": "POLYGON((" + ",".join(f"{x} {y}" for x, y in OUTER) + "))",
    "line.wkt": shapely.LineString(s.close_ring(OUTER)).wkt,
    "corners.csv": s.corner_table(OUTER),
}


def assert_is_north(boundary):
    assert (boundary.name, boundary.vertices, boundary.holes) == ("North", 12, 2)
    assert boundary.area_m2 == approx_m2(117_500)
    assert boundary.origin == pytest.approx(s.CENTRE[::-1], abs=1e-6)
    assert boundary.polygon_m.bounds == pytest.approx((-200, -150, 200, 150), abs=0.02)
    assert not boundary.polygon_m.contains(shapely.Point(60, 60))  # in the yard: no axis is flipped


@pytest.mark.parametrize("name", FORMS_WITH_HOLES)
def test_text_formats_keep_every_hole(write, name):
    assert_is_north(read_boundary(write(name, FORMS_WITH_HOLES[name])))


@pytest.mark.parametrize("name", FORMS_WITHOUT_HOLES)
def test_untidy_outlines_read_like_clean_ones(write, name):
    boundary = read_boundary(write(name, FORMS_WITHOUT_HOLES[name]))
    assert (boundary.area_m2, boundary.vertices) == (approx_m2(120_000), 4)
    assert boundary.polygon_m.exterior.is_ccw


def test_a_clean_file_has_no_notices_and_a_cluttered_one_does(write):
    assert read_boundary(write("a.kml", KML)).notices == ()
    assert has_notice(
        read_boundary(write("b.kml", FORMS_WITH_HOLES["cluttered.kml"])), "Left out 2"
    )


@pytest.mark.parametrize("suffix", ["shp", "gpkg"])
@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:32613", "EPSG:3857", "EPSG:2231"])  # last: feet
def test_gis_formats_are_reprojected(tmp_path, suffix, crs):
    outer, *holes = (s.projected(ring, crs) for ring in (OUTER, POND, YARD))
    shape = shapely.Polygon(outer, holes)
    path = s.write_gis(tmp_path / f"a.{suffix}", [shape], crs, Name=["North"])
    assert_is_north(read_boundary(path))


def test_zipped_shapefile_from_a_mac(tmp_path):
    s.write_gis(tmp_path / "a.shp", [WITH_HOLES], name=["North"])
    members = {f"farm/A{file.suffix.upper()}": file.read_bytes() for file in tmp_path.iterdir()}
    members["__MACOSX/farm/._A.SHP"] = b"\0\5\26\7"
    boundary = read_boundary(s.write_zip(tmp_path / "farm.zip", members))
    assert_is_north(boundary)
    assert boundary.notices == ()


def test_kmz(tmp_path):
    members = {"doc.kml": KML, "files/icon.png": b"\x89PNG"}
    assert_is_north(read_boundary(s.write_zip(tmp_path / "a.kmz", members)))


def test_a_broken_member_of_an_archive_is_reported_and_the_rest_read(tmp_path):
    boundary = read_boundary(s.write_zip(tmp_path / "a.zip", {"bad.kml": "<kml", "a.kml": KML}))
    assert has_notice(boundary, "bad.kml")


def test_geopackage_layers_each_have_their_own_crs(tmp_path):
    path = tmp_path / "farm.gpkg"
    s.write_gis(path, [shapely.Point(s.CENTRE)], layer="troughs")
    s.write_gis(path, [WITH_HOLES], layer="paddocks", name=["North"])
    s.write_gis(path, [shapely.Polygon(s.projected(NEIGHBOUR, 32613))], "EPSG:32613", "lease")
    assert list_paddocks(path) == ["North", "lease"]
    assert read_boundary(path, "lease").area_m2 == approx_m2(10_000)
    assert_is_north(read_boundary(path, "paddocks"))


def test_pieces_of_a_shapefile(tmp_path):
    path = s.write_gis(tmp_path / "a.shp", [WITH_HOLES], name=["North"])
    assert "Give a.shp" in read_error(path.with_suffix(".dbf"))
    path.with_suffix(".dbf").unlink()
    path.with_suffix(".prj").unlink()
    boundary = read_boundary(path)
    assert has_notice(boundary, ".dbf")
    assert has_notice(boundary, "states no CRS")
    path.with_suffix(".shx").unlink()
    assert ".shx" in read_error(path)


def test_a_walk_may_stop_a_little_short_but_not_a_side_short(write):
    walk = [*OUTER, *s.to_lonlat([(-200, -140)])]
    boundary = read_boundary(write("a.gpx", s.gpx(s.gpx_track(walk))))
    assert boundary.area_m2 == approx_m2(120_000)
    assert has_notice(boundary, "Joined")
    assert "does not come back" in read_error(write("b.gpx", s.gpx(s.gpx_track(OUTER))))


def test_names_survive_a_declared_encoding(write):
    text = "<?xml version='1.0' encoding='ISO-8859-2'?>" + KML.replace("North", "Łąka")
    assert list_paddocks(write("a.kml", text.encode("iso-8859-2"))) == ["Łąka"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.geojson", "", "empty"),
        ("a.geojson", '{\n"type": }', "line 2"),
        ("a.geojson", '{"type": "Topology"}', "not a GeoJSON geometry"),
        ("a.geojson", '{"type": "Polygon", "coordinates": [[[1, 2], [3, null]]]}', "corner 2"),
        ("a.geojson", '{"type": "Polygon", "coordinates": [[[1, 2], [3, NaN]]]}', "corner 2"),
        ("a.geojson", '{"type": "Point", "coordinates": [1, 2]}', "no paddock"),
        ("a.kml", "<kml>\n<Document></kml>", "line 2"),
        ("a.kml", "<html/>", "not KML or GPX"),
        ("a.kml", KML.replace(".", ",").replace("2,2", "2.2"), "decimal points"),
        ("a.kmz", b"PK\x03\x04 cut short", "damaged"),
        ("a.csv.gz", b"\x1f\x8b cut short", "damaged"),
        ("a.wkt", "POLYGON ((0 0, 1", "cannot read the WKT"),
        ("a.wkt", "CURVEPOLYGON (CIRCULARSTRING (0 0, 4 0, 4 4, 0 4, 0 0))", "WKT"),
        ("a.xls", b"\xd0\xcf\x11\xe0", ".xlsx"),
        ("a.png", b"\x89PNG\0\0\0\rIHDR", "not supported"),
    ],
)
def test_bad_files_are_refused_with_the_cause(write, name, content, words):
    assert words in read_error(write(name, content))


def test_bad_paths(tmp_path):
    assert "no such file" in read_error(tmp_path / "absent.kml")
    assert "not a file" in read_error(tmp_path)
    assert "cannot be opened" in read_error(tmp_path / ("x" * 5000))


def test_text_formats_import_no_heavy_library(write):
    script = (
        "import sys; from herdtag.readers.boundaries import read_boundary;"
        "read_boundary(sys.argv[1]); assert not {'pandas', 'pyogrio', 'openpyxl'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script, write("a.kml", KML)], check=True)


def test_a_skipped_member_of_an_archive_keeps_its_cure(tmp_path):
    members = {"a.csv": s.corner_table(OUTER), "b.csv": "Länge,Breite\n1,2"}
    (notice,) = read_boundary(s.write_zip(tmp_path / "a.zip", members)).notices
    assert notice.startswith("Left out b.csv: ")
    assert [option.name for option in notice.options] == ["columns"]
