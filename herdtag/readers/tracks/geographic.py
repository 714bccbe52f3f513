"""Turn tracks in GPX, NMEA 0183 or a GeoPackage into a table, to be cleaned like any other."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd
import pynmea2
import shapely

from herdtag.errors import InputError
from herdtag.readers.boundaries import crs, formats, gis
from herdtag.readers.boundaries.text_formats import element_name, parse_xml
from herdtag.readers.tables.animals import animal_from_filename, find_simultaneous
from herdtag.readers.tables.roles import COORDINATE_PAIRS
from herdtag.readers.tables.time_columns import WHOLE_SPELLINGS
from herdtag.words import counted

SUFFIXES = (".gpx", ".nmea", ".nma", ".gpkg")
MAX_BYTES = 150_000_000  # about a million fixes, and up to 2 GB of memory

RoleOf = Callable[[Any], str | None]

_GPX_START = re.compile(rb"\W*?(?><\?.*?>\s*|<!--.*?-->\s*|<!.*?>\s*)*+<(\w+:)?gpx\b", re.DOTALL)
_SENTENCE = rb"\$[A-OQ-Z][A-Z](?:RMC|GGA|GLL|GNS|ZDA),[^$*\r\n]*(?:\*\w\w)?"
# A logger may stamp each line. After any other cell, the sentences are a column of a table.
_NMEA_LINE = re.compile(rb"(?:\A|[\r\n])(?:NMEA,|[^,;\t\r\n]*)" + _SENTENCE)
# What receivers and apps call a track that nobody named.
_DEFAULT_NAME = re.compile(
    r"((active|current|new|my|gps|gpx|untitled|track|trk|log|trip|route|activity|day)[\W\d_]*)+"
    r"([a-z]{3}\W\d[\W\d]*)?|\d+[-/.]\w+[-/.]\d+[ T_]\d\d[\W\d]*Z?|\d{4}-\d\d-\d\d|",
    re.IGNORECASE,
)
_TIME_ROLES = {*WHOLE_SPELLINGS, "year"}
_POSITION_ROLES = {role for pair in COORDINATE_PAIRS for role in pair}
_NO_FIX = {"gps_qual": "0678", "status": "V", "mode_indicator": "NEMS", "faa_mode": "NEMS"}


def read_geographic(
    path: Path, data: bytes, role_of: RoleOf, notices: list[str]
) -> pd.DataFrame | None:
    """Return a row for each point in `data`, or None if it is in none of these formats.

    GPX and NMEA give `time`, `latitude`, `longitude`, `valid` and perhaps `animal`. A GeoPackage
    gives its own fields, whose roles `role_of` knows, and the position of each shape.
    """
    head = data[:20_000].replace(b"\0", b"")
    is_geopackage, is_gpx = data.startswith(gis.GEOPACKAGE_MAGIC), _GPX_START.match(head)
    if not (is_geopackage or is_gpx or _NMEA_LINE.search(head)):
        return None
    if len(data) > MAX_BYTES:
        raise InputError(f"it is over {MAX_BYTES / 1e6:g} MB. Split it, or export it as CSV.")
    if is_geopackage:
        return _read_geopackage(path, data, role_of, notices)
    return _read_gpx(path, data, notices) if is_gpx else _read_nmea(data, notices)


def _read_gpx(path: Path, data: bytes, notices: list[str]) -> pd.DataFrame:
    """Read the tracks, or else the waypoints. GDAL would skip a point with no position unseen."""
    root = parse_xml(data)
    paths = root.findall("trk/*/trkpt/../..") or root.findall("rte/rtept/..")
    loose = root.findall("wpt")
    tracks = [(element_name(p), p.findall("*/trkpt") or p.findall("rtept")) for p in paths]
    if not tracks and not loose:
        raise InputError("this GPX file holds no points. Export the track again.")
    if tracks and loose:
        notices.append(f"Read the tracks, and left out {counted(len(loose), 'waypoint')}.")
    cells = [
        (number, name if tracks else element_name(point), *_read_gpx_point(point))
        for number, (name, points) in enumerate(tracks or [("", loose)], 1)
        for point in points
    ]
    headers = ["track", "animal", "time", "latitude", "longitude", "valid"]
    rows = pd.DataFrame(cells, columns=headers)
    if (rows["time"] == "").all():
        raise InputError("no point in this GPX file has a time. Export the track with its times.")
    track, names = rows.pop("track"), rows["animal"]
    if not tracks and names.nunique() > max(1, len(rows) / 2):  # they name places, not animals
        names = pd.Series("", rows.index)
    is_unnamed = names.isin([name for name in names.unique() if _DEFAULT_NAME.fullmatch(name)])
    rows["animal"] = names.mask(is_unnamed, animal_from_filename(path))
    if len(tracks) > 1:
        _separate_simultaneous_tracks(rows, track)
        animals = counted(rows["animal"].nunique(), "animal")
        notices.append(f"Took {len(tracks):,} tracks for {animals}, by their names and times.")
    return rows


def _read_gpx_point(point: Element) -> tuple[str, str, str, bool]:
    time, fix = (point.findtext(tag, "").strip() for tag in ("time", "fix"))
    return time, point.get("lat", ""), point.get("lon", ""), fix != "none"


def _separate_simultaneous_tracks(rows: pd.DataFrame, track: "pd.Series[int]") -> None:
    """Number the tracks of one name if they overlap in time, since they are not one animal's."""
    times = pd.to_datetime(rows["time"], format="ISO8601", utc=True, errors="coerce")
    is_shared = rows["animal"].isin(find_simultaneous(rows["animal"], track, times))
    rows["animal"] = rows["animal"].mask(is_shared, rows["animal"] + "/" + track.astype(str))


def _read_nmea(data: bytes, notices: list[str]) -> pd.DataFrame:
    """Make one row of the sentences of each instant. Only RMC and ZDA give its date."""
    headers = ["clock", "date", "latitude", "longitude", "valid"]
    parts = pd.DataFrame(_parse_sentences(data, notices), columns=headers)
    parts["date"] = pd.to_datetime(parts["date"], utc=True)
    day = parts["date"].ffill()  # a collar may wake at the same time every day
    is_new = (parts["clock"] != parts["clock"].shift()) | (day.diff() > pd.Timedelta(0))
    ways = dict.fromkeys(headers, "first") | {"valid": "min"}
    rows = parts.groupby(is_new.cumsum()).agg(ways)
    clock = pd.to_timedelta(rows["clock"], unit="s")
    # A receiver with no fix makes up its time, so midnights are counted without those rows.
    trusted = clock[rows["valid"] != 0].dropna()
    midnights = (trusted.diff() < pd.Timedelta(hours=-1)).cumsum().reindex(rows.index).ffill()
    days = pd.to_timedelta(midnights.fillna(0), unit="D")
    first_day = (rows["date"] - days)[trusted.index].reindex(rows.index)
    if len(trusted) and first_day.isna().all():
        raise InputError("no sentence gives the date. Set the receiver to log RMC or ZDA too.")
    before, after = first_day.ffill().bfill(), first_day.bfill().ffill()
    rows["time"] = rows["date"].fillna(before.where(before == after) + days) + clock
    rows = rows[rows["valid"].notna()].astype({"valid": bool})  # ZDA alone is no fix
    if not rows["valid"].any():
        raise InputError("no NMEA sentence holds a valid fix. Check the receiver's log.")
    return rows[["time", "latitude", "longitude", "valid"]].reset_index(drop=True)


def _parse_sentences(data: bytes, notices: list[str]) -> Iterator[tuple[Any, ...]]:
    lines = re.findall(_SENTENCE, data.replace(b"\0", b""))
    # Where checksums are the rule, a sentence without one was cut short.
    check = sum(b"*" in line for line in lines) >= len(lines) / 2
    damaged = 0
    for line in lines:
        try:
            yield _parse_sentence(pynmea2.parse(line.decode("ascii"), check))
        except (ValueError, TypeError, AttributeError):  # pynmea2 leaves a bad field as text
            damaged += 1
    if damaged:
        notices.append(f"Skipped {counted(damaged, 'sentence')} with a bad checksum or field.")


def _parse_sentence(sentence: Any) -> tuple[Any, ...]:
    time, date = sentence.timestamp, getattr(sentence, "datestamp", None)
    clock_s = time and 3600 * time.hour + 60 * time.minute + time.second + time.microsecond / 1e6
    date = date and date.isoformat()
    if sentence.sentence_type == "ZDA":
        return clock_s, date, np.nan, np.nan, np.nan
    # Not pynmea2's is_valid, which rejects every RMC of receivers that give no navigation status.
    marks = {field: str(getattr(sentence, field, "")) for field in _NO_FIX}
    is_void = any(mark and not mark.strip(_NO_FIX[field]) for field, mark in marks.items())
    if is_void or not all((sentence.lat, sentence.lat_dir, sentence.lon, sentence.lon_dir)):
        return clock_s, date, np.nan, np.nan, 0.0
    return clock_s, date, sentence.latitude, sentence.longitude, 1.0


def _read_geopackage(path: Path, data: bytes, role_of: RoleOf, notices: list[str]) -> pd.DataFrame:
    """Read the layers of points that have times. Of several, each names its own animal."""
    layers = gis.read_layers(formats.read_sidecars(path) | {".gpkg": data}, notices)
    tables = {
        layer.name: table for layer in layers if len(table := _read_points(layer, role_of)) > 0
    }
    roles = {name: {*map(role_of, table)} for name, table in tables.items()}
    timed = [name for name in tables if roles[name] & _TIME_ROLES] or list(tables)
    if not timed:
        raise InputError("no layer holds points. Export the fixes as points, each with its time.")
    if others := [layer.name for layer in layers if layer.name not in timed]:
        notices.append(f"Left out what is not points with times: layer {', '.join(others)}.")
    if len(timed) > 1 and not any(roles[name] & {"animal", "tag"} for name in timed):
        notices.append("Took each layer for an animal.")
        tables = {name: tables[name].assign(animal=name) for name in timed}
    elif len({frozenset(filter(role_of, tables[name])) for name in timed}) > 1:
        raise InputError(f"the layers {', '.join(timed)} differ in fields. Export each by itself.")
    return pd.concat([tables[name] for name in timed], ignore_index=True)


def _read_points(layer: gis.Layer, role_of: RoleOf) -> pd.DataFrame:
    shapes = shapely.from_wkb(layer.wkb, on_invalid="ignore")
    if (corners := shapely.get_num_coordinates(shapes)).max(initial=0) != 1:
        return pd.DataFrame()
    points = np.full((len(shapes), 2), np.nan)
    points[corners == 1] = shapely.get_coordinates(shapes)
    axes = ["x", "y"]
    if stated := crs.parse_stated_crs(layer.crs):
        points, axes = crs.make_source_crs(stated, ()).to_lonlat(points), ["longitude", "latitude"]
    # The shape is the position, whatever copies of it the fields hold.
    fields = {k: v for k, v in layer.fields.items() if role_of(k) not in _POSITION_ROLES}
    return pd.DataFrame(fields | dict(zip(axes, points.T, strict=True)))
