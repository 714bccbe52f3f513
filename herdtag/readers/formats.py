"""Open a boundary file, unpack it if need be, and hand it to the reader of its format."""

from collections.abc import Mapping
from pathlib import Path, PurePath, PurePosixPath

from herdtag.errors import InputError
from herdtag.readers.features import Contents
from herdtag.readers.files import ZIP_MAGIC, decode, naming, read_bytes, unzip
from herdtag.readers.geojson import read_geojson
from herdtag.readers.gis import GEOPACKAGE_MAGIC, read_geopackage, read_shapefile
from herdtag.readers.markup import read_markup
from herdtag.readers.wkt import WKT_START, read_wkt

MAX_FILE_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 100_000_000

_FORMATS = "GeoJSON, KML, KMZ, a shapefile, GeoPackage, GPX, WKT or a table of corners"
_TEXT_READERS = {
    ".geojson": read_geojson,
    ".kml": read_markup,
    ".gpx": read_markup,
    ".wkt": read_wkt,
}
_COMPANIONS = {".shp": (".shx", ".dbf", ".prj", ".cpg"), ".gpkg": (".gpkg-wal",)}
_TABLES = (".csv", ".tsv", ".xlsx", ".xls")


def read_contents(path: Path, columns: Mapping[str, str] | None) -> Contents:
    """Return every feature in a file. Each has a name, if only the file's."""
    data = read_bytes(path, MAX_FILE_BYTES)
    file = PurePath(path.stem if path.suffix.lower() == ".gz" else path.name)
    suffix = file.suffix.lower()
    if suffix in _COMPANIONS[".shp"]:
        raise InputError(f"this is only a piece of a shapefile. Give {file.stem}.shp.")
    if not data.strip():
        raise InputError("the file is empty. Export it again.")
    if data.startswith(ZIP_MAGIC) and b"xl/workbook" not in data:
        contents = _read_archive(unzip(data, MAX_UNPACKED_BYTES), columns)
    else:
        contents = _read_one(suffix, data, _companions_of(path), columns)
    _name_the_rest(contents, file.stem)
    return contents


def _companions_of(path: Path) -> dict[str, bytes]:
    companions = {}
    for suffix in _COMPANIONS.get(path.suffix.lower(), ()):
        for companion in (path.with_suffix(suffix.upper()), path.with_suffix(suffix)):
            if companion.is_file():
                with naming(companion.name):
                    companions[suffix] = read_bytes(companion, MAX_FILE_BYTES)
    return companions


def _read_archive(members: Mapping[str, bytes], columns: Mapping[str, str] | None) -> Contents:
    files = {
        file: data
        for name, data in members.items()
        # macOS adds a hidden twin of each file.
        if not (file := PurePosixPath(name.replace("\\", "/"))).name.startswith(".")
    }
    maps = [file for file in files if file.suffix.lower() in _TEXT_READERS | _COMPANIONS]
    others = [file for file in files if file.suffix.lower() in (*_TABLES, ".json")]
    if not maps and not others:
        raise InputError(f"the archive holds no boundary. Pack {_FORMATS}.")

    chosen = maps or others
    merged, errors = Contents(), []
    for file in chosen:
        stem = str(file.with_suffix("")).lower()
        companions = {
            other.suffix.lower(): data
            for other, data in files.items()
            if str(other).lower() == stem + other.suffix.lower()
        }
        try:
            with naming(file):
                contents = _read_one(file.suffix.lower(), files[file], companions, columns)
        except InputError as error:
            errors.append(error)
            continue
        if len(chosen) > 1:
            _name_the_rest(contents, file.stem)
        merged.features += contents.features
        merged.notices += contents.notices
    if errors and not any(feature.is_paddock for feature in merged.features):
        raise errors[0]
    merged.notices += [f"Left out {error}" for error in errors]
    if maps and others:
        merged.notices.append(f"Left out {', '.join(map(str, others))}.")
    return merged


def _read_one(
    suffix: str, data: bytes, companions: Mapping[str, bytes], columns: Mapping[str, str] | None
) -> Contents:
    if suffix not in (*_TEXT_READERS, *_COMPANIONS, *_TABLES):
        suffix = _sniff(data)
    if suffix in _TABLES:
        from herdtag.readers.corners import read_corners  # pandas is slow to import

        return read_corners(data, columns)
    if suffix == ".shp":
        contents = read_shapefile({**companions, suffix: data})
    elif suffix == ".gpkg":
        contents = read_geopackage({**companions, suffix: data})
    else:
        contents = _TEXT_READERS[suffix](data)
    if columns:
        contents.notices.append("Ignored --column, which is only for tables.")
    return contents


def _sniff(data: bytes) -> str:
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


def _name_the_rest(contents: Contents, stem: str) -> None:
    for feature in contents.features:
        feature.name = feature.name or stem
