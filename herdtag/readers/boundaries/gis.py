"""Read shapefiles and GeoPackages through GDAL.

GDAL picks a driver by content, treats some paths as addresses, and has formats that point at
other files. So it sees only copies, under our names, of files that begin as they should.
"""

import sqlite3
import tempfile
import warnings
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import shapely

from herdtag.errors import InputError
from herdtag.readers.boundaries.crs import refuse_linked_crs
from herdtag.readers.boundaries.features import Contents, Feature
from herdtag.readers.files import decode

_SHAPEFILE_MAGIC = b"\x00\x00\x27\x0a"
GEOPACKAGE_MAGIC = b"SQLite format 3\x00"


def read_shapefile(files: Mapping[str, bytes]) -> Contents:
    """Read a shapefile, given its files by lower-case suffix."""
    if not files[".shp"].startswith(_SHAPEFILE_MAGIC):
        raise InputError("this is not a shapefile. Export it again, or correct the extension.")
    if ".shx" not in files:
        raise InputError(
            "the .shx file is missing. Keep the .shp, .shx, .dbf and .prj files together, "
            "or zip them."
        )
    with tempfile.TemporaryDirectory() as folder:
        for suffix in files.keys() & {".shp", ".shx", ".dbf", ".cpg"}:
            Path(folder, "copy" + suffix).write_bytes(files[suffix])
        contents = Contents(_read_layers(Path(folder, "copy.shp")))
    crs = decode(files.get(".prj", b"")).strip()
    for feature in contents.features:
        feature.crs = crs or None
    if ".dbf" not in files:
        contents.notices.append("The .dbf file is missing, so the paddocks have no names.")
    return contents


def read_geopackage(files: Mapping[str, bytes]) -> Contents:
    """Read every layer of a GeoPackage, given its files by lower-case suffix."""
    if not files[".gpkg"].startswith(GEOPACKAGE_MAGIC):
        raise InputError("this is not a GeoPackage. Export it again, or correct the extension.")
    with tempfile.TemporaryDirectory() as folder:
        # While a GIS has the file open, the latest edits are in the -wal file.
        for suffix in files.keys() & {".gpkg", ".gpkg-wal"}:
            Path(folder, "copy" + suffix).write_bytes(files[suffix])
        copy = Path(folder, "copy.gpkg")
        notices = [
            f"Left out layer {name}: it is not a stored table."
            for name in _remove_executable_objects(copy)
        ]
        return Contents(_read_layers(copy), notices)


def _remove_executable_objects(geopackage: Path) -> list[str]:
    """Delete all that could run or link: views, triggers, virtual tables. Return lost layers."""
    try:
        with closing(sqlite3.connect(geopackage, isolation_level=None)) as database:
            database.executescript(
                "PRAGMA writable_schema = ON;"
                "DELETE FROM sqlite_master WHERE sql NOT LIKE 'CREATE TABLE %'"
                " AND sql NOT LIKE 'CREATE INDEX %' AND sql NOT LIKE 'CREATE UNIQUE INDEX %';"
            )
        with closing(sqlite3.connect(geopackage)) as database:  # anew, to forget the old schema
            for definition in database.execute("SELECT * FROM gpkg_spatial_ref_sys"):
                refuse_linked_crs(str(definition))
            lost = database.execute(
                "SELECT table_name FROM gpkg_contents WHERE data_type = 'features'"
                " AND lower(table_name) NOT IN (SELECT lower(name) FROM sqlite_master)"
            )
            return [name for (name,) in lost]
    except (sqlite3.Error, UnicodeError) as error:
        raise InputError(f"this is not a valid GeoPackage ({error}). Export it again.") from error


def _read_layers(path: Path) -> list[Feature]:
    import pyogrio  # slow to import, and the text formats do without it

    try:
        with warnings.catch_warnings(action="ignore"):  # about rings, which we check ourselves
            layers = [name for name, geometry_type in pyogrio.list_layers(path) if geometry_type]
            read = {name: pyogrio.raw.read(path, layer=name, force_2d=True) for name in layers}
    except Exception as error:  # pyogrio's errors have no base of their own
        cause = str(error).replace(str(path.with_suffix("")), "")
        raise InputError(f"the file is damaged ({cause:.150}). Export it again.") from error

    features = []
    for layer, (metadata, _, shapes, fields) in read.items():
        for wkb, *values in zip(shapes, *fields, strict=True):
            attributes = dict(zip(metadata["fields"], values, strict=True))
            feature = Feature(attributes, metadata["crs"])
            if len(layers) > 1:
                feature.attributes = {"layer": layer} | attributes
                feature.name = feature.name or layer
            with feature.deferring_errors():
                feature.add_geometry(_from_wkb(wkb))
            features.append(feature)
    return features


def _from_wkb(wkb: bytes | None) -> shapely.Geometry | None:
    with warnings.catch_warnings(action="ignore"):
        geometry = shapely.from_wkb(wkb, on_invalid="fix")  # closes open rings
    if geometry is None and wkb is not None:
        raise InputError("its shape is damaged, or has too few corners. Draw it again.")
    return geometry
