"""A file cannot reach other files, outgrow the limits, or raise anything but InputError."""

import contextlib
import gzip
import json
import random
import sqlite3

import pyproj
import pytest
import shapely

from herdtag.errors import InputError
from herdtag.readers.boundaries import formats, list_paddocks, read_boundary
from tests.readers import samples as s
from tests.readers.samples import OUTER, POND, has_notice, read_error

KML = s.kml(s.placemark(s.kml_polygon(OUTER, POND)))
GEOJSON = s.geojson(s.feature(s.polygon(OUTER, POND), name="North"))
SHAPE = shapely.Polygon(OUTER, [POND])


@pytest.mark.parametrize("suffix", ["vrt", "shp", "gpkg", "geojson", "kml", "gpx", "csv", "zip"])
def test_a_virtual_data_source_is_not_followed(write, suffix):
    other = write("other.geojson", GEOJSON)
    vrt = (
        f"<OGRVRTDataSource><OGRVRTLayer name='other'><SrcDataSource>{other}</SrcDataSource>"
        "</OGRVRTLayer></OGRVRTDataSource>"
    )
    write("a.shx", "")
    read_error(write(f"a.{suffix}", vrt))


def test_gdal_never_sees_the_users_path(tmp_path):
    path = s.write_gis(tmp_path / "a.gpkg", [SHAPE])
    archive = s.write_zip(tmp_path / "a.zip", {"a.gpkg": path.read_bytes()})
    assert "no such file" in read_error(f"/vsizip/{archive}/a.gpkg")
    assert read_boundary(path.rename(tmp_path / "b.zip!c.gpkg")).holes == 1


def test_a_geopackage_loses_its_virtual_tables(tmp_path, write):
    other = write("other.geojson", GEOJSON)
    path = s.write_gis(tmp_path / "a.gpkg", [SHAPE], name=["Own"])
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(f"""
            INSERT INTO gpkg_contents (table_name, data_type) VALUES ('link', 'features');
            INSERT INTO gpkg_geometry_columns VALUES ('link', 'geometry', 'POLYGON', 4326, 0, 0);
            PRAGMA writable_schema = ON;
            INSERT INTO sqlite_master VALUES
                ('table', 'link', 'link', 0, 'CREATE VIRTUAL TABLE link USING VirtualOGR({other})');
        """)
    assert list_paddocks(path) == ["Own"]
    assert has_notice(read_boundary(path), "Left out layer link")


def test_a_linked_crs_is_not_followed(tmp_path, write):
    other = write("other.prj", pyproj.CRS(4326).to_wkt())
    link = {"type": "link", "properties": {"href": other.as_uri(), "type": "ogcwkt"}}
    assert "never followed" in read_error(
        write("a.json", json.dumps(s.polygon(OUTER) | {"crs": link}))
    )
    path = s.write_gis(tmp_path / "a.shp", [SHAPE])
    for definition in (f"+init={other}:1", f"+proj=longlat +ellps=WGS84 +nadgrids={other}"):
        write("a.prj", definition)
        assert "another file" in read_error(path)


def test_xml_entities_and_network_links_are_not_followed(write):
    secret = write("secret.txt", "secret").as_uri()
    doctype = f'<!DOCTYPE kml [<!ENTITY name SYSTEM "{secret}">]>'
    assert "entities" in read_error(write("a.kml", doctype + KML.replace("North", "&name;")))
    link = f"<NetworkLink><Link><href>{write('b.kml', KML).as_uri()}</href></Link></NetworkLink>"
    assert "never followed" in read_error(write("c.kml", s.kml(link)))


def test_an_archive_writes_nothing_where_its_names_point(tmp_path):
    target = tmp_path / "escaped.kml"
    assert read_boundary(s.write_zip(tmp_path / "a.zip", {f"../..{target}": KML})).holes == 1
    assert not target.exists()


def test_size_limits_on_both_sides(tmp_path, write, monkeypatch):
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", 5_000)
    monkeypatch.setattr(formats, "MAX_UNPACKED_BYTES", 5_000)

    def packed(size_bytes):
        text = KML.ljust(size_bytes)
        yield write("a.kml", text)
        yield write("a.kml.gz", gzip.compress(text.encode()))
        yield s.write_zip(tmp_path / "a.kmz", {"doc.kml": text})

    assert all(read_boundary(path).holes == 1 for path in packed(5_000))
    assert all("limit of 0.005 MB" in read_error(path) for path in packed(5_001))


@pytest.mark.parametrize(
    ("name", "opening", "middle", "closing"),
    [
        ("a.geojson", "[", "", "]"),
        ("a.wkt", "GEOMETRYCOLLECTION(", "POINT(0 0)", ")"),
        ("a.kml", "<Folder>", "", "</Folder>"),
    ],
)
def test_deep_nesting(write, name, opening, middle, closing):
    read_error(write(name, opening * 20_000 + middle + closing * 20_000))


@pytest.mark.parametrize("suffix", ["geojson", "kml", "kmz", "wkt", "csv", "xlsx", "shp", "gpkg"])
def test_damage_raises_nothing_but_input_errors(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    if suffix in ("shp", "gpkg"):
        s.write_gis(path, [SHAPE])
    elif suffix == "kmz":
        s.write_zip(path, {"doc.kml": KML})
    elif suffix == "xlsx":
        s.write_workbook(path, Fence=[("lon", "lat"), *OUTER])
    else:
        texts = {"geojson": GEOJSON, "kml": KML, "wkt": SHAPE.wkt, "csv": s.corner_table(OUTER)}
        path.write_text(texts[suffix])
    intact, rng = path.read_bytes(), random.Random(1)
    for _ in range(30):
        data = bytearray(intact)
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(len(data))] = rng.choice(b'\0\xff\n "(),-.09;[]e')
        path.write_bytes(data)
        with contextlib.suppress(InputError):
            assert read_boundary(path).polygon_m.is_valid
