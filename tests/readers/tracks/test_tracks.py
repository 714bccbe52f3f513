"""Tracks, as loggers and spreadsheets write them."""

import gzip
import math

import numpy as np
import pandas as pd
import pytest

from herdtag.errors import InputError, Option
from herdtag.readers import files, tables
from herdtag.readers.tracks import read_tracks
from tests.readers.samples import write_workbook

HEADER = "animal,time,latitude,longitude"
FIXES = [
    (animal, f"2024-05-13 10:0{minute}:07", float(f"43.28{minute}1"), float(f"-117.18{i}2"))
    for i, animal in enumerate(["007", "7", "Bessie Ø"])
    for minute in range(4)
]
ROWS = [",".join(map(str, fix)) for fix in FIXES]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"

FORMS = {
    "clean": CLEAN,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "padded": CLEAN.replace(",", " ,  "),
    "no-break space": CLEAN.replace("e Ø", "e\u00a0Ø", 1),
    "preamble": 'Collars, "spring"\r\n\r\n' + CLEAN.replace("\n", "\r\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "repeated header": "\n".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "joined files": "\n".join([HEADER, *ROWS[:2], "\ufeff" + HEADER, *ROWS[2:]]),
    "reversed": "\n".join([HEADER, *ROWS[::-1]]),
    "spellings": CLEAN.replace(HEADER, "Cow ID,DateTime,LAT,Long"),
    "eShepherd": CLEAN.replace(HEADER, "Neckband ID,Time (UTC),latitude,longitude"),
    "date and time": CLEAN.replace("time", "date,time").replace("13 10", "13,10"),
    "row numbers and collars": "\n".join(
        [f"id,collar,{HEADER}", *(f"{i},c{i % 2},{row}" for i, row in enumerate(ROWS))]
    ),
    "gz": gzip.compress(CLEAN.encode()),
} | {encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "cp1252", "utf-16-le")}


def assert_clean(tracks):
    expected = [(a, pd.Timestamp(t, tz="UTC"), lat, lon) for a, t, lat, lon in FIXES]
    found = tracks.fixes[["animal", "time", "latitude", "longitude"]]
    assert list(found.itertuples(index=False, name=None)) == expected
    assert tracks.rows_read == len(FIXES) + sum(tracks.dropped.values())


def make_track(x_m, step_s=60):
    times = pd.date_range("2024-05-13", periods=len(x_m), freq=f"{step_s}s")
    return pd.DataFrame({"animal": "a", "time": times, "x": x_m, "y": 500.0})


@pytest.mark.parametrize("form", FORMS)
def test_same_as_clean(write, form):
    tracks = read_tracks(write("a.csv", FORMS[form]))
    assert_clean(tracks)
    assert not tracks.dropped


def test_a_workbook_and_a_data_frame(tmp_path):
    rows = [(a, pd.Timestamp(t).to_pydatetime(), lat, lon) for a, t, lat, lon in FIXES]
    book = read_tracks(write_workbook(tmp_path / "a.xlsx", Log=[HEADER.split(","), *rows]))
    assert_clean(book)
    assert_clean(read_tracks(book.fixes))
    assert_clean(read_tracks(pd.DataFrame(FIXES, columns=HEADER.split(",")).set_index("time")))
    numbered = read_tracks(make_track([1.0, 2, 3]).assign(animal=[7, 7, None]))
    assert (list(numbered.fixes["animal"]), numbered.dropped) == (["7", "7"], {"no animal": 1})


def test_one_file_an_animal(write, tmp_path):
    for animal in ("007", "7", "Bessie Ø"):
        own = [row.partition(",")[2] for row in ROWS if row.startswith(f"{animal},")]
        write(f"{animal}.csv.gz", gzip.compress("\n".join(["time,lat,lon", *own]).encode()))
    write("map.png", b"")
    assert_clean(tracks := read_tracks(tmp_path))
    assert "map.png" in tracks.notices[0]
    (tmp_path / "june").mkdir()
    same_name = write("june/7.csv", "time,lat,lon\n2024-06-01 10:00,43,-117")
    with pytest.raises(InputError, match="would both be the animal '7'"):
        read_tracks([tmp_path, same_name])
    with pytest.raises(InputError, match="both metres"):
        read_tracks([same_name, write("b.txt", "time,x,y\n2024-06-01 10:00,430,117")])


@pytest.mark.parametrize(
    ("reason", "row"),
    [
        ("no time", "7,2016/00/00 00:00:00,43.28,-117.18"),
        ("no time", "***END***"),
        ("no position", "7,2024-05-13 11:00:00,NA,NA"),
        ("no position", "7,2024-05-13 11:00:00,43.28,#DIV/0!"),
        ("position 0,0", "7,2024-05-13 11:00:00,0,0"),
        ("off the globe", "7,2024-05-13 11:00:00,999.9,999.9"),
        ("no animal", ",2024-05-13 11:00:00,43.28,-117.18"),
        ("duplicate", ROWS[5]),
        ("same time, other position", ROWS[5] + "1"),
        ("impossible jump", "7,2024-05-13 10:01:30,43.5,-117.18"),
    ],
)
@pytest.mark.parametrize("blank_rows", [0, 300])  # so also past the rows that choose the parser
def test_bad_rows_are_dropped_and_counted(write, reason, row, blank_rows):
    tracks = read_tracks(write("a.csv", CLEAN + "\n" * blank_rows + row))
    assert_clean(tracks)
    assert tracks.dropped == {reason: 1}


@pytest.mark.parametrize("latitude", ["ERROR", "43°16.98'N"])
def test_a_late_odd_cell_spoils_no_other(write, latitude):
    late = f"7,2024-05-13 11:00:00,{latitude},-117.18"
    text = (CLEAN + "\n" * 300 + late).replace(",", ";").replace(".", ",")
    found = read_tracks(write("a.csv", text)).fixes.set_index("animal")["latitude"]["7"]
    expected = [43.2801, 43.2811, 43.2821, 43.2831, *([] if latitude == "ERROR" else [43.283])]
    assert list(found) == pytest.approx(expected, abs=1e-9)


def test_movebank(write):
    header = "individual-local-identifier,timestamp,location-lat,location-long,visible"
    hidden = "7,2024-05-13 11:00:00.000,43.28,-117.18,false"
    tracks = read_tracks(write("a.csv", "\n".join([header, hidden, *(f"{r},true" for r in ROWS)])))
    assert_clean(tracks)
    assert tracks.dropped == {"not visible": 1}


@pytest.mark.parametrize("outliers", [[0], [0, 1], [1], [9], [9, 10, 11], [4, 12], [9, 11], [19]])
def test_outliers_go_and_their_neighbours_stay(outliers):
    x_m = np.arange(20.0) * 10 + 100
    x_m[outliers] += 9_000
    kept = read_tracks(make_track(x_m)).fixes["x_m"]
    assert list(kept) == list(np.delete(x_m, outliers))
    assert len(read_tracks(make_track(x_m), max_speed_m_per_s=math.inf).fixes) == 20


def test_a_truck_ride_and_gps_noise_are_no_jumps():
    ride = read_tracks(make_track(np.cumsum([10.0] * 8 + [1_500] * 4 + [10] * 8)))
    assert not ride.dropped
    assert "Kept 4 steps" in ride.notices[-1]
    assert not read_tracks(make_track([100.0, 100, 130, 100, 100], step_s=1)).dropped


def test_local_metres_may_pass_through_zero():
    assert not read_tracks(make_track([-5.0, 0, 5]).assign(y=0.0)).dropped
    assert read_tracks(make_track([7e5, 0, 7e5 + 9]).assign(y=[5e6, 0, 5e6])).dropped == {
        "position 0,0": 1
    }


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("latitude,longitude", "lon,lat"), "row 2: latitude -117.18.*swapped"),
        (CLEAN.replace("latitude,longitude", "y,x"), "look like degrees"),
        (CLEAN.replace("time", "Zeit"), "columns={'time': 'NAME'}"),
        (CLEAN.replace("latitude", "Breite"), "columns={'latitude': 'NAME'}"),
        (CLEAN.replace(",-", ",minus "), "row 2: longitude is 'minus"),
        (CLEAN + "\n" * 300 + ROWS[0] + ",5", "row 314 has more cells"),
        (f"{HEADER}\na,2024-05-13 10:00,0,0", r"no row holds a usable fix \(position 0,0: 1"),
    ],
)
def test_refusals(write, text, words):
    with pytest.raises(InputError, match=rf"a\.csv: .*{words}"):
        read_tracks(write("a.csv", text))


def test_limits(write, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 12)
    assert_clean(read_tracks(write("a.csv", CLEAN)))
    for source in (write("a.csv", CLEAN + ROWS[0] + "\n"), make_track(np.arange(13.0))):
        with pytest.raises(InputError, match="over 12 rows"):
            read_tracks(source)
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="unpacks to more"):
        read_tracks(write("a.gz", FORMS["gz"]))


@pytest.mark.realdata
def test_bannock(real_data):
    folder = real_data / "tracks" / "bannock"
    tracks = read_tracks(folder)
    raw = pd.concat(
        pd.read_csv(path, encoding="utf-16-le", skipinitialspace=True).assign(animal=path.stem)
        for path in folder.iterdir()
    )
    usable = raw[raw["Latitude"] != 0].drop_duplicates(["animal", "Date", "Time"])
    assert tracks.rows_read == len(raw)
    assert set(tracks.fixes["animal"]) == set(raw["animal"])
    assert len(tracks.fixes) + tracks.dropped["impossible jump"] == len(usable)
    assert tracks.dropped["impossible jump"] < 50  # the truck's fixes stay
    assert tracks.fixes["latitude"].min() > 43.2  # but not one 57 km to the south


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("name", "animals", "rows", "first_day"),
    [
        ("tracks/calves.csv", 10, 11_118, "2016-05-02"),
        ("tracks/calves2018.csv", 20, 193_551, "2018-06-01"),
        ("tracks/deer.csv", 2, 1_118, "2005-03-08"),
        ("tracks/spatsoc_DT.csv", 10, 14_297, "2016-11-01"),
        ("gps/stationary/20220302_1s_Interval_9323_fixes.txt", 1, 9_321, "2022-03-02"),
    ],
)
def test_public_logs(real_data, name, animals, rows, first_day):
    fixes = read_tracks(real_data / name, day_first=False).fixes
    found = fixes["animal"].nunique(), len(fixes), str(fixes["time"].min().date())
    assert found == (animals, rows, first_day)


@pytest.mark.parametrize("ids", [["007", "7"], ["1.1", "1.10"], ["1e3", "1000"], ["TRUE", "true"]])
def test_ids_stay_text_when_all_look_like_numbers(write, ids):
    rows = [f"{animal},2024-05-13 10:00:07,43.281,-117.182" for animal in ids]
    tracks = read_tracks(write("a.csv", "\n".join([HEADER, *rows])))
    assert list(tracks.fixes["animal"]) == sorted(ids)


def test_a_count_that_holds_for_every_file_says_so(write):
    files = [write(f"{name}.csv", CLEAN + "7,never,43.28,-117.18") for name in "ab"]
    assert read_tracks(files).notices[0].startswith("In each file: No time in 1 row,")


def test_notices_keep_their_options_when_merged(write):
    local = write("a.csv", CLEAN)
    unnamed = write("b.csv", "time,lat,lon\n2024-06-01T10:00Z,43,-117")
    notices = read_tracks([local, unnamed]).notices
    assert [notice.options for notice in notices] == [
        [Option("timezone")],
        [Option("columns", {"animal": "NAME"})],
    ]
    assert notices[0].reworded(lambda _: None) == "a.csv: Took times with no offset for UTC."
