"""Doing what a refusal says gives the right paddock, and a cure that would not is not offered."""

import json
import re

import pytest
import shapely

from herdtag.errors import InputError
from herdtag.readers.boundaries import read_boundary
from tests.readers import samples as s
from tests.readers.samples import NEIGHBOUR, OUTER, approx_m2, read_error

UTM = s.projected(OUTER, 32613)
METRES = s.box_m(0, 0, 400, 300)


def refusal(path, **options):
    with pytest.raises(InputError) as caught:
        read_boundary(path, **options)
    return caught.value.message


@pytest.mark.parametrize(
    ("name", "content", "crs"),
    [
        ("a.wkt", shapely.Polygon(UTM).wkt, "EPSG:32613"),
        ("a.csv", s.corner_table(UTM, "lon,lat"), "EPSG:32613"),
        ("a.csv", s.corner_table(OUTER, "x,y"), "EPSG:4326"),
        ("a.wkt", shapely.Polygon(METRES).wkt, "local"),
        ("a.geojson", json.dumps(s.polygon(METRES)), "local"),
    ],
)
def test_the_crs_that_is_offered(write, name, content, crs):
    path = write(name, content)
    assert ("crs", crs) in [(option.name, option.value) for option in refusal(path).options]
    boundary = read_boundary(path, crs=crs)
    assert boundary.area_m2 == approx_m2(120_000)
    assert boundary.origin == (None if crs == "local" else pytest.approx(s.CENTRE[::-1]))


@pytest.mark.parametrize("stray", [(0, 0), (104.7, 40.8), (-104.7, 408), (40.8, -104.7)])
@pytest.mark.parametrize("at", [0, 2])
def test_a_stray_corner_is_named_and_no_crs_is_offered(write, stray, at):
    """As plain metres, these would read as a thin paddock."""
    message = refusal(write("a.csv", s.corner_table([*OUTER[:at], stray, *OUTER[at:]])))
    assert f"row {at + 2} " in message
    assert message.options == []


def test_swapped_columns_are_offered_no_crs(write):
    path = write("a.csv", s.corner_table(OUTER, "lat,lon"))
    assert "swap them back" in (message := refusal(path))
    assert message.options == []


def test_an_unreadable_corner_is_not_to_be_deleted(write):
    assert read_error(write("a.csv", "x,y\n0,0\n9,0\n9,?\n0,9")).endswith("Correct it.")


def test_each_choice_that_is_listed_has_the_area_that_is_listed(write):
    twins = [s.feature(s.multipolygon(OUTER, NEIGHBOUR), name=name) for name in ("A/1", "A")]
    path = write("a.geojson", s.geojson(*twins))
    for index in (0, 1):
        choices = re.findall(r"(\S+) \(([\d,]+) m²\)", refusal(path, index=index))
        assert [area for _, area in choices] == ["120,000", "10,000"]
        for name, area in choices:
            assert f"{read_boundary(path, name, index).area_m2:,.0f}" == area


def test_a_bad_crs_is_deleted_and_then_given(tmp_path, write):
    path = s.write_gis(tmp_path / "a.shp", [shapely.Polygon(UTM)], "EPSG:32613")
    prj = write("a.prj", "UTM thirteen")
    assert "Once it is deleted" in refusal(path)
    prj.unlink()
    assert read_boundary(path, crs="EPSG:32613").area_m2 == approx_m2(120_000)


def test_the_width_limit_on_both_sides(write):
    def strip(width_m):
        return write("a.csv", s.corner_table(s.box_m(0, 0, width_m, 1_000), "x,y"))

    assert read_boundary(strip(300_000)).area_m2 == 3e8
    assert "limit is 300 km" in refusal(strip(300_001))
