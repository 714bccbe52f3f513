"""Open a boundary file, unpack it if need be, and hand it to the reader of its format."""

from collections.abc import Mapping
from pathlib import Path, PurePath, PurePosixPath

from herdtag.errors import InputError, Message, Option
from herdtag.readers.boundaries import gis, text_formats
from herdtag.readers.boundaries.features import Feature, RowsAs
from herdtag.readers.files import ZIP_MAGIC, decode, naming, read_bytes, unzip

Columns = Mapping[str, str] | None

MAX_FILE_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 100_000_000

_FORMATS = "GeoJSON, KML, KMZ, a shapefile, GeoPackage, GPX, WKT or a table of corners"
_TEXT_READERS = {
    ".geojson": text_formats.read_geojson,
    ".kml": text_formats.read_kml_or_gpx,
    ".gpx": text_formats.read_kml_or_gpx,
    ".wkt": text_formats.read_wkt,
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls")


def read_features(
    path: Path, columns: Columns, notices: list[str], rows_as: RowsAs = "polygons"
) -> list[Feature]:
    """Return every feature in a file. Each has a name, if only the file's."""
    data = read_bytes(path, MAX_FILE_BYTES)
    file = PurePath(path.stem if path.suffix.lower() == ".gz" else path.name)
    suffix = file.suffix.lower()
    if suffix in gis.SIDECARS[".shp"]:
        raise InputError(f"this is only a piece of a shapefile. Give {file.stem}.shp.")
    if not data.strip():
        raise InputError("the file is empty. Export it again.")
    if data.startswith(ZIP_MAGIC) and b"xl/workbook" not in data:
        features = _read_archive(unzip(data, MAX_UNPACKED_BYTES), columns, notices, rows_as)
    else:
        features = _read_file(suffix, data, read_sidecars(path), columns, notices, rows_as)
    return _fill_missing_names(features, file.stem)


def read_sidecars(path: Path) -> dict[str, bytes]:
    """Return the files that belong with a shapefile or a GeoPackage, by lower-case suffix."""
    sidecars = {}
    for suffix in gis.SIDECARS.get(path.suffix.lower(), ()):
        for sidecar in (path.with_suffix(suffix.upper()), path.with_suffix(suffix)):
            if sidecar.is_file():
                with naming(sidecar.name):
                    sidecars[suffix] = read_bytes(sidecar, MAX_FILE_BYTES)
    return sidecars


def _read_archive(
    members: dict[str, bytes], columns: Columns, notices: list[str], rows_as: RowsAs
) -> list[Feature]:
    files = {PurePosixPath(name.replace("\\", "/")): data for name, data in members.items()}
    visible = [file for file in files if not file.name.startswith(".")]  # macOS adds hidden twins
    maps = [file for file in visible if file.suffix.lower() in _TEXT_READERS | gis.SIDECARS]
    others = [file for file in visible if file.suffix.lower() in (*_TABLE_SUFFIXES, ".json")]
    if not (chosen := maps or others):
        raise InputError(f"the archive holds no boundary. Pack {_FORMATS}.")

    by_name = {str(file).lower(): data for file, data in files.items()}
    features, errors = [], []
    for file in chosen:
        suffix, stem = file.suffix.lower(), str(file.with_suffix("")).lower()
        sidecars = {
            s: by_name[stem + s] for s in gis.SIDECARS.get(suffix, ()) if stem + s in by_name
        }
        try:
            with naming(file):
                found = _read_file(suffix, files[file], sidecars, columns, notices, rows_as)
            features += _fill_missing_names(found, file.stem if len(chosen) > 1 else "")
        except InputError as error:
            errors.append(error)
    if errors and not any(feature.is_paddock for feature in features):
        raise errors[0]
    notices += [Message("Left out ", error.message) for error in errors]
    if maps and others:
        notices.append(f"Left out {', '.join(map(str, others))}.")
    return features


def _read_file(
    suffix: str,
    data: bytes,
    sidecars: dict[str, bytes],
    columns: Columns,
    notices: list[str],
    rows_as: RowsAs,
) -> list[Feature]:
    if suffix not in (*_TEXT_READERS, *gis.SIDECARS, *_TABLE_SUFFIXES):
        suffix = _detect_suffix(data)
    if suffix in _TABLE_SUFFIXES:
        from herdtag.readers.boundaries.corners import read_corners  # pandas is slow to import

        return read_corners(data, columns, notices, rows_as)
    if columns:
        notices.append(Message("Ignored ", Option("columns"), ", which is only for tables."))
    if suffix in gis.SIDECARS:
        return gis.read_features(sidecars | {suffix: data}, notices)
    return _TEXT_READERS[suffix](data, notices)


def _detect_suffix(data: bytes) -> str:
    """Return the suffix that fits a file whose own (.txt, .json, .xml, none) does not tell."""
    if data.startswith(gis.GEOPACKAGE_MAGIC):
        return ".gpkg"
    if data.startswith(ZIP_MAGIC):
        return ".xlsx"
    head = decode(data)[:4096].lstrip("\"' \t\r\n")
    if "\0" in head.rstrip("\0"):
        raise InputError(f"this format is not supported. Export it as {_FORMATS}.")
    if head.startswith("<"):
        return ".kml"
    if head.startswith(("{", "[")):
        return ".geojson"
    return ".wkt" if text_formats.WKT_START.match(head) else ".csv"


def _fill_missing_names(features: list[Feature], stem: str) -> list[Feature]:
    for feature in features:
        feature.name = feature.name or stem
    return features
