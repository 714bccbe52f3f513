"""Times, as loggers and spreadsheets write them."""

import pandas as pd
import pytest

from herdtag.errors import InputError
from herdtag.readers.tracks import read_tracks

INSTANT = pd.Timestamp("2021-11-19 16:10:35", tz="UTC")


@pytest.fixture
def read(write):
    def read(*cells, header="time", **options):
        rows = [f"{cell};{100 + i};100" for i, cell in enumerate(cells)]
        return read_tracks(write("a.csv", "\n".join([f"{header};x;y", *rows])), **options)

    return read


def clock_times(tracks):
    return list(tracks.fixes.sort_values("x_m")["time"].dt.strftime("%H:%M"))


@pytest.mark.parametrize(
    "cell",
    [
        *("2021-11-19T16:10:35Z", "2021-11-19 09:10:35-07:00", "20211119T161035Z"),
        *("2021-11-19 16:10:35 UTC", "2021-11-19 21:40:35.000 +0530", "2021/11/19 16:10:35"),
        *("1637338235", "1637338235000", "1637338235,0", "44519.6740162037", "20211119161035"),
        *("11/19/2021 4:10:35 PM", "19.11.2021 16:10:35", "19/11/21 16.10.35"),
        *("19-Nov-2021 16:10:35", "Friday, November 19th, 2021 at 4:10:35 p.m."),
        *("2021/11/19;16:10:35", "11/19/2021;4:10:35 PM", "44519;0.6740162037"),
        *("20211119;16:10:35", "2021-11-19 00:00:00;16:10:35", "19.11.2021;16:10:35"),
    ],
)
def test_one_instant(read, cell):
    assert list(read(cell, header="Date;Time" if ";" in cell else "time").fixes["time"]) == [
        INSTANT
    ]


def test_forms_and_offsets_may_mix(read):
    cells = ["2021-11-19T10:00:00+02:00", "2021-11-19T10:00:00+01:00", "2021-11-19 10:00:00"]
    assert clock_times(read(*cells, timezone="-01:00")) == ["08:00", "09:00", "11:00"]
    cells = ["2021-11-19 01:00:00", "11/19/2021 12:05 AM", "11/19/2021 12:05 PM", "11/20/2021"]
    assert clock_times(read(*cells)) == ["01:00", "00:05", "12:05", "00:00"]


def test_day_and_month_are_inferred_from_the_whole_column(read):
    def month(*cells, **options):
        return read(*cells, **options).fixes.set_index("x_m")["time"][100].month

    assert month("01/02/2024 10:00", "13/02/2024 10:00") == 2
    assert month("01/02/2024 10:00", "01/13/2024 10:00") == 1
    assert month("01/02/2024 10:00", day_first=True) == 2
    assert month("01/02/2024 10:00", day_first=False) == 1
    assert month("05/05/2024 10:00") == 5


def test_a_timezone_moves_only_local_times(read):
    for cell, header in [
        ("2021-11-19 09:10:35", "time"),
        ("2021-11-19 16:10:35", "Time (UTC)"),
        ("2021-11-19 16:10:35Z", "time"),
        ("1637338235", "time"),
    ]:
        assert read(cell, header=header, timezone="america/boise").fixes["time"][0] == INSTANT


def test_when_the_clocks_change(read):
    autumn = [f"2021-11-07 {clock}" for clock in ("00:40", "01:10", "01:40", "01:10", "02:10")]
    in_utc = clock_times(read(*autumn, timezone="America/Boise"))
    assert in_utc == ["06:40", "07:10", "07:40", "08:10", "09:10"]
    ambiguous = read(*autumn[:2], "2021-03-14 02:30", timezone="America/Boise")
    assert ambiguous.dropped == {"no time": 2}
    assert "came twice or never" in ambiguous.notices[-1]


def test_elapsed_seconds_need_a_header_that_says_so(read):
    assert clock_times(read("0", "43200", "43260", header="time_s")) == ["00:00", "12:00", "12:01"]


@pytest.mark.parametrize(
    ("cells", "options", "words"),
    [
        (["00:53.0"], {}, "row 2: time is '00:53.0': a spreadsheet has cut"),
        (["1.63734E+12"], {}, "a spreadsheet has cut"),
        (["01/02/2024 10:00"], {}, "row 2: .*day_first=True or day_first=False"),
        (["13/02/2024 10:00", "02/13/2024 10:00"], {}, "row 2: .* day first, but row 3"),
        (["13/02/2024 10:00"], {"day_first": False}, "row 2: .*give day_first=True"),
        (["10:00:05"], {}, "a time with no date"),
        (["2024-05-01", "2024-05-01"], {"header": "date"}, "no time of day"),
        (["161035"], {}, "no Unix time"),
        (["soon", ""], {}, "row 2: time is 'soon', and no row"),
        ([""], {}, "row 2: time is blank, and no row"),
        (["2024-05-01 10:00"], {"timezone": "America/Bois"}, "Did you mean America/Boise"),
        (["2024-05-01 10:00"], {"timezone": "oslo"}, "Did you mean Europe/Oslo"),
    ],
)
def test_refusals(read, cells, options, words):
    with pytest.raises(InputError, match=words):
        read(*cells, **options)
