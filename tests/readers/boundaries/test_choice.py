"""Choosing among paddocks and their parts."""

import pytest
import shapely

from herdtag.errors import InputError
from herdtag.readers.boundaries import list_paddocks, read_boundary
from tests.readers import samples as s
from tests.readers.samples import NEIGHBOUR, OUTER, POND, YARD, approx_m2, has_notice, read_error

SLIVER = s.to_lonlat(s.box_m(500, 0, 500.1, 0.1))


@pytest.fixture
def farm(write):
    return write(
        "farm.geojson",
        s.geojson(
            s.feature(s.polygon(OUTER), name="Long Acre", code=14.0),
            s.feature(s.polygon(POND), name="Twin"),
            s.feature(s.polygon(YARD), name="Twin"),
            s.feature({"type": "Polygon", "coordinates": 5}, name="Broken"),
            s.feature(s.multipolygon(SLIVER, OUTER, NEIGHBOUR), name="Split"),
            s.feature(s.multipolygon(SLIVER, NEIGHBOUR)),
            s.feature({"type": "Point", "coordinates": s.CENTRE}, name="Gate"),
        ),
    )


def test_names_come_in_row_order(farm):
    assert list_paddocks(farm) == ["Long Acre", "Twin", "Twin", "Broken", "Split", "farm"]


@pytest.mark.parametrize(
    ("name", "index", "area_m2"),
    [
        ("Long Acre", None, 120_000),
        ("long  acre", None, 120_000),
        (None, 0, 120_000),
        (None, 2, 500),
        ("Twin", 1, 2_000),
        ("Split/1", None, 120_000),
        ("Split/2", 4, 10_000),
        (None, 5, 10_000),
    ],
)
def test_choices(farm, name, index, area_m2):
    assert read_boundary(farm, name, index).area_m2 == approx_m2(area_m2)


@pytest.mark.parametrize(
    ("name", "index", "words"),
    [
        (None, None, "in the file: [0] Long Acre, [1] Twin, [2] Twin"),
        (None, None, "[5] farm. Choose with `name` or `index`."),
        ("Twin", None, "[1] Twin, [2] Twin. Choose with `index`."),
        ("Lng Acre", None, "Did you mean Long Acre?"),
        ("zzz", None, "[0] Long Acre"),
        (None, 6, "no paddock at index 6"),
        (None, -1, "no paddock at index -1"),
        ("Twin", 0, "is Long Acre, not Twin"),
        ("Broken", None, "paddock [3] Broken: "),
        ("Split", None, "Split/1 (120,000 m²), Split/2 (10,000 m²)"),
        ("Split/3", None, "2 separate part"),
    ],
)
def test_ambiguous_or_unknown_choices_are_refused(farm, name, index, words):
    assert words in read_error(farm, name, index)


def test_another_attribute_serves_as_a_name(farm):
    boundary = read_boundary(farm, 14)  # a number, as a config parser gives it
    assert boundary.name == "Long Acre"
    assert has_notice(boundary, "attribute code")


def test_parts_that_are_left_out_are_noticed(farm):
    assert has_notice(read_boundary(farm, index=5), "1 sliver part")
    assert has_notice(read_boundary(farm, "Split/2"), "1 other part")


@pytest.mark.parametrize("field", ["NAME", "Past_Name_", "Paddock", "field_name", "Label"])
def test_name_fields(write, field):
    properties = {"OBJECTID": 1, field: "North"}
    path = write("a.geojson", s.geojson(s.feature(s.polygon(OUTER), **properties)))
    assert list_paddocks(path) == ["North"]


@pytest.mark.parametrize("blank", [None, "", " ", "<Null>"])
def test_a_blank_name_gives_way_to_a_filled_one(tmp_path, write, blank):
    north = s.feature(s.polygon(OUTER), Pasture="North", NAME=blank)
    south = s.feature(s.polygon(NEIGHBOUR), Pasture="2", NAME="South")
    shapes = [shapely.Polygon(OUTER), shapely.Polygon(NEIGHBOUR)]
    for path in (
        write("a.geojson", s.geojson(north, south)),
        s.write_gis(tmp_path / "a.shp", shapes, NAME=[blank, "South"], Pasture=["North", "2"]),
    ):
        assert list_paddocks(path) == ["North", "South"]


def test_kml_names_a_paddock_from_its_data_and_skips_a_bad_placemark(write):
    data = "<ExtendedData><SchemaData><SimpleData name='Paddock'>Hill</SimpleData></SchemaData>"
    bad = s.placemark(s.kml_polygon(POND).replace("1650", "1650 oops"), "Bad")
    path = write(
        "a.kml", s.kml(bad + s.placemark(f"{data}</ExtendedData>{s.kml_polygon(OUTER)}", ""))
    )
    assert read_boundary(path, "Hill").area_m2 == approx_m2(120_000)
    assert "corner 2" in read_error(path, "Bad")


def test_wkt_has_a_paddock_a_geometry(write):
    path = write("a.wkt", "POLYGON ((0 0, 9\nPOLYGON ((0 0, 10 0, 0 10, 0 0))\n")
    assert read_boundary(path, index=1, crs="local").area_m2 == 50


def test_the_choices_are_listed_where_no_option_can_be_given(write):
    rows = [f"{name},{x},{y}" for name in "AB" for x, y in s.box_m(0, 0, 20, 10)]
    path = write("a.csv", "\n".join(["paddock,x,y", *rows]))
    with pytest.raises(InputError) as caught:
        read_boundary(path)
    without_cure = caught.value.message.reworded(lambda _: None)
    assert without_cure == f"{path}: 2 paddocks are in the file: [0] A, [1] B."
