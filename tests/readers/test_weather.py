"""Each format is written here from Sand Point's typical year, and must read back the same."""

import json
import re
from importlib import resources

import numpy as np
import pandas as pd
import pytest

from herdtag.errors import InputError
from herdtag.readers.weather import read_weather
from herdtag.sim import Herd
from herdtag.study.plan import plan_sweep
from herdtag.tasks.registry import TASKS

YEAR = read_weather("sand_point")
SUN, COLD = YEAR.irradiance_w_per_m2.ravel(), YEAR.temperature_c.ravel()
HOURS = pd.date_range("2019-01-01", periods=8760, freq="h")
PLACE = (
    "Latitude (decimal degrees): 55.317\nLongitude (decimal degrees): -135.0\nElevation (m): 7\n"
)
IN_UTC = np.roll(SUN, 9), np.roll(COLD, 9)


def epw():
    rows = (
        f"{t.year},{t.month},{t.day},{t.hour + 1},0,?,{c},0,0,0,0,0,0,{w}" + ",0" * 21
        for t, w, c in zip(HOURS, SUN, COLD, strict=True)
    )
    head = ["LOCATION,Sånd Point,AK,USA,TMY3,703165,55.317,-160.517,-9.0,7.0", *["COMMENTS,"] * 7]
    return "\n".join([*head, *rows]) + "\n"


def epw_of_32_columns():
    return epw().replace(",0,0,0\n", "\n")


def epw_with_trailing_commas():
    return epw().replace("\n", ",,,\n")


def tmy3_from_excel():
    text = (resources.files("pvlib") / "data" / "703165TY.csv").read_text()
    first, rest = re.sub(r",0?(\d+:00),", r",\1,", text).split("\n", 1)
    return f"{first}{',' * 61}\n{rest.replace(',24:00,', ',24:00:00,')}"


def pvgis_with_trailing_commas():
    return pvgis_tmy_csv().replace("\n", ",,\n")


def pvgis_tmy_csv():
    months = "".join(f"{month},2019\n" for month in range(1, 13))
    rows = "".join(f"{t:%Y%m%d:%H%M},{c},{w}\n" for t, w, c in zip(HOURS, *IN_UTC, strict=True))
    return f"{PLACE}month,year\n{months}time(UTC),T2m,G(h)\n{rows}\nT2m: temperature\n"


def pvgis_tmy_json():
    rows = [
        {"time(UTC)": f"{t:%Y%m%d:%H%M}", "T2m": c, "G(h)": w}
        for t, w, c in zip(HOURS, *IN_UTC, strict=True)
    ]
    inputs = {"location": {"latitude": 55.317, "longitude": -135.0}}
    outputs = {"months_selected": [], "tmy_hourly": rows}
    return json.dumps({"inputs": inputs, "outputs": outputs, "meta": {"inputs": {}}})


def pvgis_series(slope=0):
    """2019 as the typical year, and the leap year 2020 with half of its sun."""
    lines = []
    for year, share in ((2019, 1), (2020, 0.5)):
        for t, w, c in zip(HOURS, *IN_UTC, strict=True):
            lines.append(f"{year}{t:%m%d:%H}10,{w * share / 2},{w * share / 2},0,{c},0\n")
    lines += [f"20200229:{hour:02}10,0,0,0,0,0\n" for hour in range(24)]
    head = (
        f"Radiation database: PVGIS-ERA5\n\nSlope: {slope} deg.\ntime,Gb(i),Gd(i),Gr(i),T2m,Int\n"
    )
    return PLACE + head + "".join(sorted(lines))


@pytest.mark.parametrize(
    ("name", "year", "december", "frost"),
    [("greensboro", 4.29, 2.24, 0.09), ("sand_point", 2.27, 0.46, 0.19)],
)
def test_the_typical_years_have_their_known_figures(name, year, december, frost):
    weather = read_weather(name)
    kwh = weather.irradiance_w_per_m2.sum(axis=1) / 1000
    found = kwh.mean(), kwh[-31:].mean(), (weather.temperature_c < 0).mean()
    assert found == pytest.approx((year, december, frost), abs=0.006)


def test_miami_is_in_degrees_and_watts_with_its_sun_highest_at_noon():
    weather = read_weather("miami")
    assert (weather.latitude, weather.longitude) == pytest.approx((25.8, -80.27), abs=0.01)
    assert weather.temperature_c.mean() == pytest.approx(24.5, abs=0.5)
    assert weather.irradiance_w_per_m2.mean(axis=0).argmax() == 12


@pytest.mark.parametrize(
    ("write", "encoding", "newline"),
    [
        (epw, "cp1252", "\r\n"),
        (epw, "utf-8-sig", "\n"),
        (epw, "utf-8", "\r"),
        (epw_of_32_columns, "utf-8", "\n"),
        (epw_with_trailing_commas, "utf-8", "\r\n"),
        (tmy3_from_excel, "utf-8", "\r\n"),
        (pvgis_with_trailing_commas, "utf-8", "\r"),
        (pvgis_tmy_csv, "utf-16", "\r\n"),
        (pvgis_tmy_json, "utf-8", "\n"),
    ],
)
def test_each_format_gives_the_same_year_in_local_time(write, encoding, newline, tmp_path):
    (path := tmp_path / "weather.txt").write_text(write(), encoding, newline=newline)
    weather = read_weather(str(path))
    assert (weather.latitude, weather.utc_offset_h, weather.first_year) == (55.317, -9, None)
    np.testing.assert_array_equal(weather.irradiance_w_per_m2, YEAR.irradiance_w_per_m2)
    np.testing.assert_array_equal(weather.temperature_c, YEAR.temperature_c)


def test_a_record_of_several_years_is_met_by_date(tmp_path):
    (path := tmp_path / "series.csv").write_text(pvgis_series())
    run = [f"site.weather={path}", "site.resample_days=0"]
    sun = [
        Herd(each.scenario).days["irradiance_w_per_m2"][0].sum()
        for each in plan_sweep([*run, "start=2019-06-01,2020-06-01"], TASKS).setups
    ]
    assert sun[1] == pytest.approx(sun[0] / 2)
    for dates in (["start=2027-04-01"], ["start=2018-12-31"], ["start=2020-12-30", "days=3"]):
        with pytest.raises(InputError, match="covers 2019 to 2020, and not"):
            plan_sweep(run + dates, TASKS)


def test_an_edited_file_is_another_sweep_and_a_moved_one_is_the_same(tmp_path):
    def digest(name, text):
        (tmp_path / name).write_text(text)
        return plan_sweep([f"site.weather={tmp_path / name}"], TASKS).digest

    warmer = epw().replace("2019,1,1,1,0,?,", "2019,1,1,1,0,?,1")
    assert digest("a.epw", epw()) == digest("b.epw", epw()) != digest("a.epw", warmer)


def with_row(change):
    lines = epw().splitlines(keepends=True)
    return "".join([*lines[:20], change(lines[20].split(",")), *lines[21:]])


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda: "", "no weather file"),
        (lambda: "time,ghi\n1,2\n", "no weather file"),
        (lambda: "".join(epw().splitlines(True)[: 8 + 24 * 181]), "does not cover 1 July at 00:00"),
        (lambda: with_row(lambda cells: ""), "does not cover 1 January at 12:00"),
        (lambda: with_row(lambda cells: ",".join(cells) * 2), "1 January at 12:00 twice"),
        (lambda: with_row(lambda c: ",".join([*c[:13], "9999", *c[14:]])), "12:00 is 9999 W/m²"),
        (lambda: with_row(lambda c: ",".join([*c[:6], "99.9", *c[7:]])), "temperature .* 99.9 °C"),
        (lambda: with_row(lambda c: ",".join([*c[:6], "x", *c[7:]])), "is no number"),
        (lambda: epw().replace("55.317", "553.17"), "no place on Earth"),
        (lambda: epw().replace("55.317", "-55.317"), "latitude -55.317.*south and west"),
        (lambda: epw().replace("-160.517", "160.517"), "longitude 160.517.*south and west"),
        (lambda: pvgis_tmy_csv().replace("-135.0", "135.0"), "longitude 135.*south and west"),
        (
            lambda: re.sub(r"(?m)^(2019,3,(?:[^,]*,){11})[^,]*", r"\g<1>0", epw()),
            "irradiance is 0 all through March",
        ),
        (lambda: re.sub(r"20190101:0[12]00", "", pvgis_tmy_csv()), "hour number 2 has no time"),
        (lambda: epw()[:30], "damaged or cut short"),
        (lambda: pvgis_tmy_csv()[:50_000], "damaged or cut short"),
        (lambda: pvgis_tmy_json()[:50_000], "damaged or cut short"),
        (lambda: pvgis_series(slope=35), "tilted panel"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(write, words, tmp_path):
    (path := tmp_path / "weather.epw").write_text(write())
    with pytest.raises(InputError, match=f"weather.epw: .*{words}"):
        read_weather(str(path))
