"""Open a boundary file, unpack it if need be, and hand it to the reader of its format."""

from collections.abc import Mapping
from pathlib import Path, PurePath, PurePosixPath

from herdtag.errors import InputError, Message, Option
from herdtag.readers.boundaries.features import Contents
from herdtag.readers.boundaries.gis import GEOPACKAGE_MAGIC, SIDECARS, read_features
from herdtag.readers.boundaries.text_formats import (
    WKT_START,
    read_geojson,
    read_kml_or_gpx,
    read_wkt,
)
from herdtag.readers.files import ZIP_MAGIC, decode, naming, read_bytes, unzip

MAX_FILE_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 100_000_000

_FORMATS = "GeoJSON, KML, KMZ, a shapefile, GeoPackage, GPX, WKT or a table of corners"
_TEXT_READERS = {
    ".geojson": read_geojson,
    ".kml": read_kml_or_gpx,
    ".gpx": read_kml_or_gpx,
    ".wkt": read_wkt,
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls")


def read_contents(path: Path, columns: Mapping[str, str] | None) -> Contents:
    """Return every feature in a file. Each has a name, if only the file's."""
    data = read_bytes(path, MAX_FILE_BYTES)
    file = PurePath(path.stem if path.suffix.lower() == ".gz" else path.name)
    suffix = file.suffix.lower()
    if suffix in SIDECARS[".shp"]:
        raise InputError(f"this is only a piece of a shapefile. Give {file.stem}.shp.")
    if not data.strip():
        raise InputError("the file is empty. Export it again.")
    if data.startswith(ZIP_MAGIC) and b"xl/workbook" not in data:
        contents = _read_archive(unzip(data, MAX_UNPACKED_BYTES), columns)
    else:
        contents = _read_file(suffix, data, _read_sidecars(path), columns)
    _fill_missing_names(contents, file.stem)
    return contents


def _read_sidecars(path: Path) -> dict[str, bytes]:
    sidecars = {}
    for suffix in SIDECARS.get(path.suffix.lower(), ()):
        for sidecar in (path.with_suffix(suffix.upper()), path.with_suffix(suffix)):
            if sidecar.is_file():
                with naming(sidecar.name):
                    sidecars[suffix] = read_bytes(sidecar, MAX_FILE_BYTES)
    return sidecars


def _read_archive(members: Mapping[str, bytes], columns: Mapping[str, str] | None) -> Contents:
    files = {
        file: data
        for name, data in members.items()
        # macOS adds a hidden twin of each file.
        if not (file := PurePosixPath(name.replace("\\", "/"))).name.startswith(".")
    }
    maps = [file for file in files if file.suffix.lower() in _TEXT_READERS | SIDECARS]
    others = [file for file in files if file.suffix.lower() in (*_TABLE_SUFFIXES, ".json")]
    if not maps and not others:
        raise InputError(f"the archive holds no boundary. Pack {_FORMATS}.")

    chosen = maps or others
    merged, errors = Contents(), []
    for file in chosen:
        stem = str(file.with_suffix("")).lower()
        sidecars = {
            other.suffix.lower(): data
            for other, data in files.items()
            if str(other).lower() == stem + other.suffix.lower()
        }
        try:
            with naming(file):
                contents = _read_file(file.suffix.lower(), files[file], sidecars, columns)
        except InputError as error:
            errors.append(error)
            continue
        if len(chosen) > 1:
            _fill_missing_names(contents, file.stem)
        merged.features += contents.features
        merged.notices += contents.notices
    if errors and not any(feature.is_paddock for feature in merged.features):
        raise errors[0]
    merged.notices += [Message("Left out ", error.message) for error in errors]
    if maps and others:
        merged.notices.append(f"Left out {', '.join(map(str, others))}.")
    return merged


def _read_file(
    suffix: str, data: bytes, sidecars: Mapping[str, bytes], columns: Mapping[str, str] | None
) -> Contents:
    if suffix not in (*_TEXT_READERS, *SIDECARS, *_TABLE_SUFFIXES):
        suffix = _detect_suffix(data)
    if suffix in _TABLE_SUFFIXES:
        from herdtag.readers.boundaries.corners import read_corners  # pandas is slow to import

        return read_corners(data, columns)
    if suffix in SIDECARS:
        contents = Contents()
        contents.features = read_features({**sidecars, suffix: data}, contents.notices)
    else:
        contents = _TEXT_READERS[suffix](data)
    if columns:
        contents.notices.append(
            Message("Ignored ", Option("columns"), ", which is only for tables.")
        )
    return contents


def _detect_suffix(data: bytes) -> str:
    """Return the suffix that fits a file whose own (.txt, .json, .xml, none) does not tell."""
    if data.startswith(GEOPACKAGE_MAGIC):
        return ".gpkg"
    if data.startswith(ZIP_MAGIC):
        return ".xlsx"
    head = decode(data[:4096]).lstrip("\"' \t\r\n")
    if "\0" in head.rstrip("\0"):
        raise InputError(f"this format is not supported. Export it as {_FORMATS}.")
    if head.startswith("<"):
        return ".kml"
    if head.startswith(("{", "[")):
        return ".geojson"
    return ".wkt" if WKT_START.match(head) else ".csv"


def _fill_missing_names(contents: Contents, stem: str) -> None:
    for feature in contents.features:
        feature.name = feature.name or stem
