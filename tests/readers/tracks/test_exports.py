"""Made-up files in the layouts of real collars' exports, each of which invites a silent mistake."""

import io
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from herdtag.errors import InputError
from herdtag.readers.cue_logs import read_cue_log
from herdtag.readers.gps_errors import read_gps_errors
from herdtag.readers.readings import read_readings
from herdtag.readers.tracks import read_tracks

TIMES = pd.date_range("2024-05-20 06:00:05", periods=8, freq="5h", tz="UTC")
LOCAL = TIMES - pd.Timedelta(hours=7)
SERIALS = ((TIMES - pd.Timestamp("1899-12-30", tz="UTC")) / pd.Timedelta(days=1)).to_numpy()


def fixes(times=TIMES, north=0.0, **columns):
    """One cow's track. A column that is a format writes the times that way."""
    cells = {
        k: times.strftime(v) if isinstance(v, str) and "%" in v else v for k, v in columns.items()
    }
    return pd.DataFrame({**cells, "lat": 44 + north + np.arange(len(times)) / 1e4, "lon": -110.0})


def herd(names, apart=0.02, offset_s=7, **columns):
    """Cows that report in turn, whose names fill the column `who`."""
    cows = [
        fixes(TIMES + pd.Timedelta(seconds=offset_s * i), apart * i, time="%F %T", who=name)
        for i, name in enumerate(names)
    ]
    return pd.concat(cows).assign(**columns).sort_values("time", kind="stable")


@pytest.fixture
def read(write):
    return lambda table, **options: read_tracks(
        write("cow.csv", table.to_csv(index=False)), **options
    )


def animals(tracks):
    return tracks.by_animal()["fixes"].to_dict()


TIME_LAYOUTS = [
    {"Year": "%y", "Julianday": "%j", "Hour": "%H", "Minute": "%M", "Sec": "%S", "FixTime": "035"},
    {"Year": "%Y", "Month": "%m", "Day": "%d", "Hour": "%H", "Minute": "%M", "Second": "%S"},
    {"Day": "%d", "Month": "%b", "Year": "%Y", "Hours": "%H", "Minutes": "%M", "Seconds": "%S"},
    {"Year": "%Y", "Day": "%j", "Time": "%T"},
    {"Year": "%Y", "DOY": "%j", "Time": "%H%M%S"},
    {"Date": "%F", "Hour": "%-H", "Min": "%-M", "Sec": "%-S"},
    {"DATE": "%y%m%d", "TIME": "%H%M%S"},
    {"DATE": "%y%m%d", "TIME": "%-H%M%S"},
    {"Date": "%d%m%y", "Time": "%H%M%S.00"},
    {"Date": "%Y%m%d", "Time": "%H%M%S"},
    {"Fix Date/Time": SERIALS, "Time": range(30, 38)},
    {"Date": "%F %T", "Time": range(30, 38)},
    {"Date & Time [Local]": LOCAL.strftime("%F %T"), "Date & Time [GMT]": "%F %T"},
    {"study-local-timestamp": LOCAL.strftime("%F %T"), "timestamp": "%F %T"},
    {"timestamp": LOCAL.strftime("%F %T"), "Time (UTC)": "%F %T"},
    {"timestamp": LOCAL.strftime("%F %T"), "unix": TIMES.as_unit("s").asi8},
    {"LMT_Date": LOCAL.date, "LMT_Time": LOCAL.time, "UTC_Date": "%F", "UTC_Time": "%T"},
    {"Date": LOCAL.date, "Time": LOCAL.time, "GMT Date": "%F", "GMT Time": "%T"},
    {"YYYY": "%Y", "MM": "%m", "DD": "%d", "hh": "%H", "mm": "%M", "ss": "%S"},
    {"Date": "%F", "Hrs": "%I", "Mins": "%M", "Secs": "%S", "AM/PM": "%p"},
    {"Date": "%F", "Time": "%I:%M:%S", "AM/PM": "%p"},
    {"date": "%FT%TZ", "hour": LOCAL.hour},
    {"timestamp": "%FT%TZ", "epoch": 1716300000},
    {"Date": "%F", "Hour": "%T"},
    {"Date": "%d.%m.%Y", "Time": "%H.%M.%S"},
    {"Date": "%F", "Time": "1899-12-30 %T"},
    {"Date": "%F", "Time": "2026-01-05 %T"},
    {"Date": "%y/%m/%d", "Time": "%T"},
    {"timestamp": "%y%m%d %H%M%S"},
    {"timestamp": "%Y:%m:%d %T", "state (0=a;1=b)": 0},
    {"Time (GMT-07:00)": LOCAL.strftime("%F %T")},
]


@pytest.mark.parametrize("columns", TIME_LAYOUTS, ids=",".join)
def test_a_time_however_it_is_laid_out(read, columns):
    assert list(read(fixes(**columns)).fixes["time"]) == list(TIMES)


@pytest.mark.parametrize("columns", TIME_LAYOUTS[::3], ids=",".join)
def test_every_reader_takes_those_times(write, columns):
    table = fixes(**columns).assign(cow="A", turned=1, activity=9, dx=1, dy=2)
    path = write("log.csv", table.to_csv(index=False))
    for rows in (read_cue_log(path).bursts, read_readings(path).rows, read_gps_errors(path).rows):
        assert list(rows["time"]) == list(TIMES)


@pytest.mark.parametrize("options", [{}, {"columns": {"time": "FixTime"}}])
def test_the_time_that_a_fix_took_is_not_its_time(read, options):
    with pytest.raises(InputError, match=r"FixTime is .* no Unix time"):
        read(fixes(Date="%F", FixTime=[35, 42, 120, 56] * 2), **options)


def test_a_utc_clock_is_not_joined_to_a_local_date(read):
    with pytest.raises(InputError, match="a time with no date"):
        read(fixes(**{"Local Date": LOCAL.date, "UTC Time": "%T"}))


def test_two_times_of_equal_standing_are_asked_about(read):
    table = fixes(**{"Fix Time": "%F %T", "GPS Time": LOCAL.strftime("%F %T")})
    with pytest.raises(InputError, match="could be time"):
        read(table)
    assert list(read(table, columns={"time": "Fix Time"}).fixes["time"]) == list(TIMES)


@pytest.mark.parametrize("stale", [slice(4, None), slice(0, 2)])
def test_a_week_rollover_is_undone(read, stale):
    times = pd.Series(TIMES)
    times[stale] -= pd.Timedelta(weeks=1024)
    tracks = read(fixes(time=times))
    assert list(tracks.fixes["time"]) == list(TIMES)
    assert any("1,024 weeks" in notice for notice in tracks.notices)


def test_half_swapped_dates_are_refused_and_a_true_gap_is_reported(read):
    days = ["2024-10-04", "2024-11-04", "2024-12-04", "2024-04-13", "2024-04-14"]
    with pytest.raises(InputError, match="swapped day and month"):
        read(fixes(pd.to_datetime(days), time="%F 10:00"))
    tracks = read(
        fixes(pd.to_datetime(["2024-04-13", "2024-04-14", "2024-08-20"]), time="%F 10:00")
    )
    assert any("leap" in notice for notice in tracks.notices)


def test_files_of_one_layout_settle_day_and_month_together(write):
    early = pd.date_range("2024-05-02 10:00", periods=3, tz="UTC")
    write("a.csv", fixes(early, time="%d/%m/%Y %T").to_csv(index=False))
    folder = write("b.csv", fixes(time="%d/%m/%Y %T").to_csv(index=False)).parent
    assert list(read_tracks(folder).fixes["time"]) == [*early, *TIMES]


@pytest.mark.parametrize("no_id", ["N/A", "NA", "", "UNKNOWN", "#NV", "0", "9.82E+14", "Herd 1"])
def test_a_column_that_names_no_animal_gives_way_to_the_collar(read, no_id):
    table = herd(["501", "502", "503"], AnimalID=no_id).rename(columns={"who": "CollarID"})
    assert animals(read(table)) == {"501": 8, "502": 8, "503": 8}


@pytest.mark.parametrize("rounded", ["9.82E+14", "9,82E+14", "982000000000000"])
@pytest.mark.parametrize("reader", [read_tracks, read_cue_log, read_readings])
def test_rounded_ids_are_refused(write, reader, rounded):
    table = herd("AB", cow=rounded, turned=1, activity=9).drop(columns="who")
    with pytest.raises(InputError, match="has rounded the ids"):
        reader(write("log.csv", table.to_csv(index=False)))


def test_a_type_of_point_is_no_tag(read):
    assert animals(read(fixes(TAG=[*"TTTTCTTV"], time="%F %T"))) == {"cow": 8}


@pytest.mark.parametrize(("apart", "offset_s"), [(0.02, 7), (0.02, 0), (0.0002, 0), (0.02, 600)])
def test_interleaved_tracks_name_the_column_that_parts_them(read, apart, offset_s):
    table = herd("ABC", apart, offset_s)
    with pytest.raises(InputError, match=r"several animals.*columns=\{'animal': 'who'\}"):
        read(table)
    assert animals(read(table, columns={"animal": "who"})) == dict.fromkeys("ABC", 8)


def test_interleaved_tracks_with_no_such_column_are_refused(read):
    with pytest.raises(InputError, match="several animals"):
        read(herd("ABC").drop(columns="who"))


def test_ids_that_differ_in_case_are_one_animal_unless_they_report_at_once(read):
    assert animals(read(fixes(time="%F %T", cow=["Bella"] * 5 + ["bella"] * 3))) == {"Bella": 8}
    assert animals(read(herd("aA", offset_s=0).rename(columns={"who": "cow"}))) == {"A": 8, "a": 8}


def test_ids_that_were_guarded_for_a_spreadsheet_read_back(read):
    assert animals(read(fixes(time="%F %T", cow=["'-7", "'=x"] * 4))) == {"-7": 4, "=x": 4}


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        ("VALID", "SPS", "No fix"),
        ("Status", "A", "V"),
        ("Fix Quality", 1, 0),
        ("valid", True, False),
        ("FixType", "GPS_3D", "NO_FIX"),
        ("Fix", 4, 0),
        ("Valid", "WAHR", "FALSCH"),
        ("GPS Fix Attempt", "Succeeded", "Failed"),
        ("Fix Status", "3-D Fix", "No Sats"),
    ],
)
def test_rows_marked_as_no_fix_are_dropped(read, header, good, bad):
    tracks = read(fixes(time="%F %T", **{header: [bad] * 2 + [good] * 6}))
    assert (tracks.dropped, len(tracks.fixes)) == ({"no fix": 2}, 6)


@pytest.mark.parametrize(
    "marks", [{"Status": ["None", "Upload failed"] * 4}, {"Fix": [0, 1, 2, 3] * 2}, {"Valid": 0}]
)
def test_a_mark_that_is_not_about_the_fix_drops_nothing(read, marks):
    assert read(fixes(time="%F %T", **marks)).dropped == {}


@pytest.mark.parametrize("headers", ["Lat,N/S,Lon,W/E", "Lat,,Lon,", "Lat,Dir,Lon,Dir"])
def test_hemispheres_are_known_by_their_cells(write, headers):
    path = write("a.csv", f"time,{headers}\n2024-05-20 10:00,43.5,S,100.25,W\n")
    assert read_tracks(path).origin == (-43.5, -100.25)


@pytest.mark.parametrize("headers", ["LatS,LonW", "Latitude S,Lon W", "Lat (deg S),Lon (deg W)"])
def test_a_header_may_give_the_hemisphere(write, headers):
    path = write("a.csv", f"time,{headers}\n2024-05-20 10:00,43.5,100.25\n")
    assert read_tracks(path).origin == (-43.5, -100.25)


def test_radians_are_not_taken_for_metres(read):
    angles = np.radians(fixes()).rename(columns={"lon": "x", "lat": "y"}).assign(time=TIMES)
    with pytest.raises(InputError, match="longitude_rad"):
        read(angles)
    cured = read(angles.rename(columns={"x": "longitude_rad", "y": "latitude_rad"}))
    assert cured.origin == pytest.approx((44.00035, -110))


def test_a_kind_of_animal_gives_way_to_the_ids_within_it(read):
    table = herd("1234").rename(columns={"who": "ID"})
    assert animals(read(table.assign(Calf=table["ID"] < "3"))) == dict.fromkeys("1234", 8)


def test_a_new_collar_or_another_gateway_makes_no_new_animal(read):
    assert animals(read(fixes(time="%F %T", cow="A", collar=[1] * 4 + [2] * 4))) == {"A": 8}
    table = herd("AB", device=[1, 2, 3, 3] * 4).rename(columns={"who": "cow"})
    assert animals(read(table)) == {"A": 8, "B": 8}


def test_a_cow_that_changes_paddock_twice_a_day_is_one_cow(read):
    table = fixes(time="%F %T", cow="A", north=np.array([0, 0.005] * 4), period=[*"dn"] * 4)
    assert animals(read(table)) == {"A": 8}


def test_one_id_in_two_files_at_once_is_reported(write):
    for name, rows in herd("ab", apart=0.0001, cow="Holux").groupby("who"):
        folder = write(f"{name}.csv", rows.to_csv(index=False)).parent
    assert any("same period" in notice for notice in read_tracks(folder).notices)


def test_monthly_dates_keep_their_two_digit_year_last(read):
    months = pd.to_datetime(["2023-11-15", "2023-12-15", "2024-01-15"], utc=True)
    assert list(read(fixes(months, time="%d/%m/%y")).fixes["time"]) == list(months)


@pytest.mark.parametrize("other", [{"year": 2019}, {"date": "2024-06-01"}])
def test_a_one_day_log_keeps_its_own_date(read, other):
    assert list(read(fixes(TIMES[:3], time="%F %T", **other)).fixes["time"]) == list(TIMES[:3])


def test_a_year_of_birth_leaves_elapsed_seconds_as_they_are():
    seconds = [0, 1500, 3000, 10000, 12000]
    log = read_cue_log(pd.DataFrame({"cow": "A", "time": seconds, "year": 2019, "turned": 1}))
    assert [time.timestamp() for time in log.bursts["time"]] == seconds


def test_initials_are_an_id(read):
    assert animals(read(fixes(time="%F %T", cow=["NV", "B"] * 4))) == {"B": 4, "NV": 4}


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_a_zipped_or_padded_table_reads_like_a_plain_one(write):
    text = fixes(time="%F %T").to_csv(index=False)
    archive = zipped({"log.csv": text, "readme.txt": "Cows", "__MACOSX/._log.csv": "x"})
    for path in (write("a.zip", archive), write("a.csv", text.replace(",4", "\0\0,4") + "\0" * 99)):
        assert list(read_tracks(path).fixes["time"]) == list(TIMES)
    with pytest.raises(InputError, match="2 files, not one table"):
        read_tracks(write("b.zip", zipped({"a.csv": text, "b.csv": text})))


def test_all_missing_columns_are_named_at_once(write):
    path = write("log.csv", "cow,Zeit,Breite,Länge\nA,2024-05-20 10:00,44,-110\n")
    with pytest.raises(InputError, match="the latitude or the longitude or the time"):
        read_tracks(path)
    with pytest.raises(InputError, match="the turned or the time"):
        read_cue_log(path)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
def test_a_table_too_large_for_memory_is_refused_unread(write):
    with (path := write("big.csv", "time,x,y\n")).open("ab") as file:
        file.truncate(4_000_000_000)  # sparse, so it takes no disk
    command = f'ulimit -v 3000000; exec "{sys.executable}" -m herdtag tracks "{path}"'
    result = subprocess.run(["bash", "-c", command], capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert "too little free memory" in " ".join(result.stderr.split())
