import pytest

from herdtag.errors import InputError
from herdtag.readers.gps_errors import holds_errors, read_gps_errors


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (path := tmp_path / "errors.csv").write_text(text)
        return read_gps_errors(path, **options)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "dx,dy\n3,-4\n0,1.5\n",
        "Survey of May\n\nNorth error (m);East error (m)\n-4;3\n1,5;0\n",
        "site\tdE\tdN\terror\nA\t3\t-4\t9\nA\t0\t1.5\t9\n",
        "station,error_m\nA,5\nB,1.5\n",
    ],
)
def test_usual_forms(read, text):
    assert read(text).rows["error_m"].tolist() == [5, 1.5]


def test_odd_headers_can_be_named(read):
    errors = read("cover,dx,dy,miss\n007,1,1,5\n", columns={"station": "cover", "error": "miss"})
    assert errors.rows.to_dict("records") == [{"station": "007", "error_m": 5}]


def test_blanks_and_totals_are_dropped_and_counted(read):
    errors = read("station,dx,dy\nA,3,4\nA,NA,1\nB,2,\nTotal,5,5\n")
    assert errors.rows["error_m"].tolist() == [5]
    assert errors.dropped == {"no error given": 2, "summary row": 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dx,dy\n1,2\n1,far\n", "row 3: dy is 'far', not a number"),
        ("error\n1\n-2\n", "row 3: error is '-2', but a distance"),
        ("dx (ft),dy (ft)\n1,2\n", "found no header"),
    ],
)
def test_bad_tables_are_refused(read, text, cause):
    with pytest.raises(InputError, match=f"errors.csv: {cause}"):
        read(text)


@pytest.mark.parametrize(
    ("header", "columns", "expected"),
    [
        ("station,a,dE,dN", {}, True),
        ("lat,lon,dx,dy", {}, True),
        ("lat,lon,dx,dy", {"latitude": "lat"}, False),
        ("time,lat,lon,error", {}, False),
        ("time,lat,lon,error", {"error": "error"}, True),
        ("a,b,x,y", {"time": "a"}, False),
    ],
)
def test_errors_are_told_from_positions(tmp_path, header, columns, expected):
    (path := tmp_path / "some.csv").write_text(f"{header}\n1,2,3,4\n")
    assert holds_errors(path, columns) is expected
