"""Tables of corners, as people and spreadsheets write them."""

import gzip

import numpy as np
import pytest

from herdtag.readers.boundaries import list_paddocks, read_boundary
from tests.readers import samples as s
from tests.readers.samples import OUTER, approx_m2, has_notice, read_error

ROWS = [f"Bessie Ø,{y},{x}" for x, y in OUTER]
HEADER = "paddock,latitude,longitude"
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"

FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": "\n".join(
        ",".join(f'"{cell.replace(".", ",")}"' for cell in row.split(","))
        for row in [HEADER, *ROWS]
    ),
    "tabs": CLEAN.replace(",", "\t"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "padded": CLEAN.replace(",", " ,  "),
    "no-break space": CLEAN.replace(" ", "\u00a0", 1),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "preamble": "Fence survey, spring\nBy: J; K\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "repeated header": "\n".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "spellings": CLEAN.replace(HEADER, "Paddock Name,LAT (°),location-long"),
    "units": CLEAN.replace(HEADER, "name,lat_dd,Longitude (degrees)"),
    "order": "\n".join(",".join(row.split(",")[::-1]) for row in [HEADER, *ROWS]),
    "name in first row only": CLEAN.replace("\nBessie Ø", "\n").replace("\n", "\nBessie Ø", 1),
    "gz": gzip.compress(CLEAN.encode()),
} | {
    encoding: CLEAN.encode(encoding)
    for encoding in ("utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be")
}


@pytest.mark.parametrize("form", FORMS)
def test_same_as_clean(write, form):
    clean = read_boundary(write("clean.csv", CLEAN))
    boundary = read_boundary(write("a.csv.gz" if form == "gz" else "a.csv", FORMS[form]))
    assert (boundary.name, boundary.area_m2) == ("Bessie Ø", approx_m2(120_000))
    assert (boundary.polygon_m, boundary.origin) == (clean.polygon_m, clean.origin)


def test_workbook(tmp_path):
    rows = [["Survey"], [], ["Paddock", "Lon", "Lat"], *([7, x, y] for x, y in OUTER)]
    boundary = read_boundary(s.write_workbook(tmp_path / "a.xlsx", Notes=[["Hello"]], Fence=rows))
    assert (boundary.name, boundary.area_m2) == ("7", approx_m2(120_000))
    assert has_notice(boundary, "left out Notes")
    rows[4][1] = None
    assert "row 5: Lon is blank" in read_error(s.write_workbook(tmp_path / "b.xlsx", Fence=rows))


def test_local_metres_are_kept_as_given_and_in_order(write):
    corners = [(100, 0), (300, 0), (300, 100), (200, 50), (100, 100)]
    boundary = read_boundary(write("a.txt", s.corner_table(corners, "X_m,Y_m").replace(",", "  ")))
    assert (boundary.name, boundary.origin, boundary.area_m2) == ("a", None, 15_000)
    assert list(boundary.polygon_m.exterior.coords) == s.close_ring(corners)


def test_x_and_y_take_a_crs(write):
    utm = write("a.csv", s.corner_table(s.projected(OUTER, 32613), "Easting,Northing"))
    assert read_boundary(utm, crs="EPSG:32613").area_m2 == approx_m2(120_000)
    degrees = write("b.csv", s.corner_table(OUTER, "X,Y"))
    assert "EPSG:4326" in read_error(degrees)
    assert read_boundary(degrees, crs="EPSG:4326").area_m2 == approx_m2(120_000)


@pytest.mark.parametrize("crs", ["EPSG:2231", "EPSG:32613"])  # in US survey feet, and in metres
def test_feet_are_converted_once(write, crs):
    ring = np.array(s.projected(OUTER, crs)) / (1 if crs == "EPSG:2231" else 0.3048)
    path = write("a.csv", s.corner_table(ring, "East (ft),North (ft)"))
    boundary = read_boundary(path, crs=crs, columns={"x": "East (ft)", "y": "North (ft)"})
    assert boundary.area_m2 == approx_m2(120_000)
    assert boundary.origin == pytest.approx(s.CENTRE[::-1], abs=1e-6)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("latitude,N/S,longitude,E/W", "{y},S,{x},W"),
        ("lat,lon", "{y}S,{x} W"),
        ("lat,lon", "S{y},W {x}"),
        ("Lat (S),Lon (W)", "{y},{x}"),
        ("latitude_rad,longitude_rad", "-{y_rad},-{x_rad}"),
    ],
)
def test_hemispheres_and_radians(write, header, row):
    ring = s.to_lonlat(s.box_m(-200, -150, 200, 150), (104.2, 40.1))
    rows = [row.format(x=x, y=y, x_rad=np.radians(x), y_rad=np.radians(y)) for x, y in ring]
    boundary = read_boundary(write("a.csv", "\n".join([header, *rows])))
    assert boundary.origin == pytest.approx((-40.1, -104.2), abs=1e-6)
    assert boundary.area_m2 == approx_m2(120_000)


def test_names_stay_text_and_a_bad_paddock_spoils_no_other(write):
    rows = [f"{name},{x},{y}" for name in ("007", "7", "NA") for x, y in s.box_m(0, 0, 20, 10)]
    path = write("a.csv", "\n".join(["paddock,x,y", *rows, "NA,?,3"]))
    assert list_paddocks(path) == ["007", "7", "NA"]
    assert read_boundary(path, "7").area_m2 == 200
    assert "row 14: x is '?'" in read_error(path, "NA")


def test_a_mistyped_name_does_not_take_a_corner_away_unnoticed(write):
    path = write("a.csv", CLEAN.replace("Bessie", "Besie", 1))
    assert "Row 2 gives 'Besie Ø' fewer than three corners" in read_error(path)
    assert has_notice(read_boundary(path, "Bessie Ø"), "Row 2")


def test_a_name_that_comes_back_is_another_paddock(write):
    rows = [f"{name},{x},{y}" for name in "ABA" for x, y in s.box_m(0, 0, 20, 10)]
    assert "[0] A, [2] A" in read_error(write("a.csv", "\n".join(["paddock,x,y", *rows])), "A")


@pytest.mark.parametrize(
    "labels", [(",North", ",South"), ("North,", ",South"), ("North,Farm", "South,Farm")]
)
def test_a_blank_paddock_takes_the_name_beside_it(write, labels):
    rows = [f"{label},{x},{y}" for label in labels for x, y in s.box_m(0, 0, 20, 10)]
    path = write("a.csv", "\n".join(["paddock,name,x,y", *rows]))
    assert list_paddocks(path) == ["North", "South"]


def test_closed_rings_with_no_labels_are_not_merged(write):
    west, east, pond = (
        s.close_ring(s.box_m(*box)) for box in ((0, 0, 50, 40), (50, 0, 80, 40), (9, 9, 19, 19))
    )
    path = write("a.csv", s.corner_table(west + east + pond, "x,y"))
    assert "2 separate parts" in read_error(path)
    assert [read_boundary(path, f"a/{n}").area_m2 for n in (1, 2)] == [1_900, 1_200]


def test_a_name_column_may_name_the_corners(write):
    boundary = read_boundary(write("a.csv", "name,x,y\nA,0,0\nB,10,0\nC,0,10\nA,0,0"))
    assert (boundary.name, boundary.area_m2) == ("a", 50)
    assert has_notice(boundary, "names of corners")


@pytest.mark.parametrize(("header", "labels"), [("ring", "012"), ("Hole", ["", "pond", "yard"])])
def test_rings(write, header, labels):
    rings = [s.box_m(0, 0, 100, 100), s.box_m(10, 10, 20, 20), s.box_m(30, 30, 50, 50)]
    rows = [f"{labels[i]},{x},{y}" for i in (1, 0, 2) for x, y in rings[i]]
    boundary = read_boundary(write("a.csv", "\n".join([f"{header},x,y", *rows])))
    assert (boundary.holes, boundary.area_m2) == (2, 9_500)


def test_columns_resolve_unknown_and_ambiguous_headers(write):
    path = write("a.csv", s.corner_table(OUTER, "Länge,Breite"))
    assert "'Länge', 'Breite'" in read_error(path)
    assert "columns={'latitude': 'NAME'" in read_error(path)
    columns = {"lat": "breite", "longitude": "Länge"}
    assert read_boundary(path, columns=columns).area_m2 == approx_m2(120_000)
    assert "Did you mean Breite?" in read_error(path, columns=columns | {"lat": "Briete"})
    assert "Did you mean latitude?" in read_error(path, columns={"latitud": "Breite"})

    ambiguous = write("b.csv", "x,y,east\n0,0,0\n10,0,20\n0,10,0")
    assert "columns={'x': 'NAME'}" in read_error(ambiguous)
    assert read_boundary(ambiguous, columns={"x": "east"}).area_m2 == 100


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Title\n\nx,y\n0,0\n\n9,\n0,9", "row 6: y is blank"),
        ("x,y\n0,0\n9,0\n0,9\nGate", "row 5: x is 'Gate'"),
        ("x,y\n0,0\n9,5,0\n0,9", "row 3 has more cells"),
        ("x,y\n" + "0,0\n" * 300 + "9,5,0,5\n", "row 302 has more cells"),
        ('x,y\n0,0\n"9,0\n0,9', "row 3 opens a quote"),
        ("x,y\n0,0\n9,9\n9,0\n0,9", "rows 2 and 4"),
        ("x;y\n0;0\n1.200;0\n0;900", "row 3: '1.200' could be 1.2 or 1200"),
        ("ring,x,y\n1,0,0\n,9,0\n,9,9\n,0,9", "row 2: this ring has fewer"),
        ("x (chains),y (chains)\n0,0\n9,0\n0,9", "no header"),
        ("0,0\n9,0\n0,9", "Add a header row"),
        ("x,y\n", "nothing under the header"),
        (",,\n", "empty"),
    ],
)
def test_bad_tables_are_refused_with_the_row(write, text, words):
    assert words in read_error(write("a.csv", text))
