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
from typing import Any, NamedTuple

import shapely

from herdtag.errors import InputError
from herdtag.readers.boundaries.crs import refuse_linked_crs
from herdtag.readers.boundaries.features import Feature
from herdtag.readers.files import decode

GEOPACKAGE_MAGIC = b"SQLite format 3\x00"
_SHAPEFILE_MAGIC = b"\x00\x00\x27\x0a"
# While a GIS has a GeoPackage open, the latest edits are in the -wal file.
SIDECARS = {".shp": (".shx", ".dbf", ".prj", ".cpg"), ".gpkg": (".gpkg-wal",)}


class Layer(NamedTuple):
    """A table of shapes, as arrays with an item for each row."""

    name: str
    crs: str | None
    wkb: Any
    fields: dict[str, Any]


def read_layers(files: Mapping[str, bytes], notices: list[str]) -> list[Layer]:
    """Read a shapefile or a GeoPackage, given its files by lower-case suffix."""
    suffix, kind, magic = ".gpkg", "GeoPackage", GEOPACKAGE_MAGIC
    if ".shp" in files:
        suffix, kind, magic = ".shp", "shapefile", _SHAPEFILE_MAGIC
    if not files[suffix].startswith(magic):
        raise InputError(f"this is not a {kind}. Export it again, or correct the extension.")
    if suffix == ".shp" and ".shx" not in files:
        raise InputError("the .shx file is missing. Zip the .shp, .shx, .dbf and .prj together.")
    if suffix == ".shp" and ".dbf" not in files:
        notices.append("The .dbf file is missing, so the paddocks have no names.")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "copy" + suffix)
        for each in files.keys() & {suffix, *SIDECARS[suffix]} - {".prj"}:
            copy.with_suffix(each).write_bytes(files[each])
        try:
            if suffix == ".gpkg":
                _remove_executable_objects(copy, notices)
            return _read_copy(copy, decode(files.get(".prj", b"")).strip() or None)
        except InputError:
            raise
        except Exception as error:  # pyogrio's errors have no base of their own
            cause = str(error).replace(str(copy.with_suffix("")), "")
            raise InputError(f"the {kind} is damaged ({cause:.150}). Export it again.") from error


def read_features(files: Mapping[str, bytes], notices: list[str]) -> list[Feature]:
    """Read each row of every layer as a feature."""
    features, layers = [], read_layers(files, notices)
    for layer in layers:
        for wkb, *values in zip(layer.wkb, *layer.fields.values(), strict=True):
            feature = Feature(dict(zip(layer.fields, values, strict=True)), layer.crs)
            if len(layers) > 1:
                feature.attributes = {"layer": layer.name, **feature.attributes}
                feature.name = feature.name or layer.name
            with warnings.catch_warnings(action="ignore"):
                geometry = shapely.from_wkb(wkb, on_invalid="fix")  # closes open rings
            if geometry is None and wkb is not None:
                feature.error = InputError("its shape is damaged. Draw it again.")
            feature.add_geometry(geometry)
            features.append(feature)
    return features


def _remove_executable_objects(geopackage: Path, notices: list[str]) -> None:
    """Delete all that could run or link: views, triggers and virtual tables."""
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
        notices += [f"Left out layer {name}: it is not a stored table." for (name,) in lost]


def _read_copy(path: Path, prj: str | None) -> list[Layer]:
    import pyogrio  # slow to import, and the text formats do without it

    layers = []
    with warnings.catch_warnings(action="ignore"):  # about rings, which we check ourselves
        for name in (name for name, geometry_type in pyogrio.list_layers(path) if geometry_type):
            about, _, wkb, columns = pyogrio.raw.read(
                path, layer=name, force_2d=True, datetime_as_string=True
            )
            fields = dict(zip(about["fields"], columns, strict=True))
            layers.append(Layer(name, prj or about["crs"], wkb, fields))
    return layers
