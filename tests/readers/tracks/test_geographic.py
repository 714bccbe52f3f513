"""Tracks in GPX, NMEA and GeoPackages. All are made up, in the forms that receivers write."""

import functools
import operator

import pandas as pd
import pytest
import shapely

from herdtag.errors import InputError
from herdtag.readers.tracks import geographic
from tests.readers import samples as s

WALK = s.to_lonlat([(0, 0), (30, 0), (30, 40)])
TIMES = [f"2024-05-20T{hour}:00:00Z" for hour in (10, 11, 12)]
NEXT_DAY = [time.replace("-20T", "-21T") for time in TIMES]


def read(path):
    notices = []
    roles = {"cow": "animal", "time": "time", "lat": "latitude"}
    return geographic.read_geographic(path, path.read_bytes(), roles.get, notices), notices


def points(tag="trkpt", times=TIMES, extra=""):
    return "".join(
        f'<{tag} lat="{y}" lon="{x}"><time>{time}</time>{extra}</{tag}>'
        for (x, y), time in zip(WALK, times, strict=True)
    )


def track(name, times=TIMES):
    return f"<trk><name>{name}</name><trkseg>{points(times=times)}</trkseg></trk>"


def sentence(body):
    return f"${body}*{functools.reduce(operator.xor, body.encode()):02X}\r\n"


def rmc(clock, date="200524", status="A", mode="A"):
    return sentence(f"GNRMC,{clock},{status},4030.000,S,10445.000,W,0.1,,{date},,,{mode},V")


def gga(clock, quality=1):
    return sentence(f"GPGGA,{clock},4030.000,S,10445.000,W,{quality},08,0.9,1650,M,,M,,")


@pytest.mark.parametrize(
    ("body", "animals"),
    [
        (track("007") + track("7"), ["007", "7"]),
        (track("Bella") + track("Bella", NEXT_DAY), ["Bella"]),
        (track("ACTIVE LOG 001") + track("Current Track: 21 MAY 2024 10:00", NEXT_DAY), ["a"]),
        (track("") + track(""), ["a/1", "a/2"]),
        (track("Bella") + points("wpt"), ["Bella"]),
        (points("wpt", extra="<name>Bella</name>"), ["Bella"]),
        (f"<rte>{points('rtept')}</rte>", ["a"]),
    ],
)
def test_gpx_animals(write, body, animals):
    rows, _ = read(write("a.gpx", "<?xml version='1.0'?>\n<!-- a > b -->" + s.gpx(body)))
    assert list(rows["animal"].unique()) == animals


def test_nmea_across_midnight(write):
    log = [gga("235958"), gga("235959"), rmc("235959.00"), gga("000000"), gga("000001", 0)]
    rows, _ = read(write("a.log", "".join(log)))
    assert list(rows["time"]) == list(pd.date_range("2024-05-20 23:59:58Z", periods=4, freq="s"))
    assert list(rows["valid"]) == [True, True, True, False]
    assert (rows["latitude"][0], rows["longitude"][0]) == (-40.5, -104.75)


def test_nmea_with_no_date_is_refused(write):
    with pytest.raises(InputError, match="RMC or ZDA"):
        read(write("a.nmea", gga("120000")))


def test_a_table_is_left_alone(write):
    assert read(write("a.csv", "cow,raw\nBella," + rmc("120000"))) == (None, [])


def test_geopackage_layers(tmp_path):
    path = tmp_path / "a.gpkg"
    s.write_gis(path, shapely.points(WALK), layer="Bella", time=TIMES)
    s.write_gis(path, shapely.points(s.projected(WALK, 32613)), "EPSG:32613", "Daisy", time=TIMES)
    s.write_gis(path, shapely.points(WALK), layer="troughs")
    rows, notices = read(path)
    assert list(rows["animal"]) == ["Bella"] * 3 + ["Daisy"] * 3
    assert list(rows["longitude"]) == pytest.approx([x for x, _ in WALK] * 2)
    assert "troughs" in notices[0]
