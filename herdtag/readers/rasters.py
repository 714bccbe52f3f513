"""Sample a GeoTIFF or an ESRI ASCII grid at points in a paddock's metres.

GDAL treats some paths as addresses, and has formats that point at other files. So it sees only
bytes in memory, through the one driver that they begin like.
"""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from herdtag.errors import InputError
from herdtag.readers.ascii_grids import clean_ascii_grid
from herdtag.readers.boundaries.choice import option_text
from herdtag.readers.boundaries.crs import Origin, SourceCrs, unwrap_longitudes
from herdtag.readers.boundaries.features import Feature, Points
from herdtag.readers.boundaries.frames import frame_to_lonlat, match_crs
from herdtag.readers.files import decode, naming, read_bytes

MAX_FILE_BYTES = 100_000_000
MAX_CELLS = 50_000_000  # in all bands, since a small file can unpack to any size

_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def sample_raster(
    path: str | Path,
    origin: Origin | None,
    x_m: ArrayLike,
    y_m: ArrayLike,
    *,
    crs: str | None = None,
) -> NDArray[np.float64]:
    """Return the value of the first band in the cell under each point.

    Parameters
    ----------
    path
        A GeoTIFF, or an ESRI ASCII grid with an optional .prj beside it.
    origin
        The latitude and longitude of 0, 0, or None if the paddock is in plain local metres.
    x_m, y_m
        Metres east and north of `origin`, of one shape.
    crs
        The coordinate reference system of a file that states none.

    Returns
    -------
    numpy.ndarray
        Values with the band's scale and offset applied. NaN for no data, or off the raster.

    Raises
    ------
    InputError
        For a file that is damaged, too large, a colour image, or not georeferenced.
    """
    import rasterio  # slow to import, and few farms have a raster

    east_m, north_m = np.broadcast_arrays(np.asarray(x_m, float), np.asarray(y_m, float))
    points_m = np.column_stack([east_m.ravel(), north_m.ravel()])
    with naming(path):
        data, options = _prepare(read_bytes(Path(path), MAX_FILE_BYTES))
        try:
            with (
                warnings.catch_warnings(action="ignore"),  # about georeferencing, checked below
                rasterio.MemoryFile(data) as file,
                file.open(**options) as raster,
            ):
                _check_raster(raster)
                stated = raster.crs.to_wkt() if raster.crs else _read_prj(Path(path))
                corners = np.reshape(raster.bounds, (2, 2))
                feature = Feature({}, stated, assumed_crs="local")
                source_crs = match_crs(feature, corners, origin, option_text(crs), [])
                points = _locate(points_m, origin, source_crs, corners[:, 0].mean())
                return _read_cells(raster, points).reshape(east_m.shape)
        except (rasterio.errors.RasterioError, rasterio.errors.CRSError, UnicodeError) as error:
            raise InputError("the raster is damaged or cut short. Export it again.") from error


def _prepare(data: bytes) -> tuple[bytes, dict[str, str]]:
    """Return what GDAL may see, and the options that open it."""
    if data.startswith(_TIFF_MAGIC):
        return data, {"driver": "GTiff"}
    if not data.strip():
        raise InputError("the file is empty. Export it again.")
    if b"ncols" not in data[:2_000].replace(b"\0", b"").lower():
        raise InputError("this is not a GeoTIFF or an ESRI ASCII grid. Export it as one of those.")
    return clean_ascii_grid(data), {"driver": "AAIGrid", "DATATYPE": "Float64"}


def _read_prj(path: Path) -> str | None:
    path = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    for prj in (path.with_suffix(".prj"), path.with_suffix(".PRJ")):
        if prj.is_file():
            with naming(prj.name):
                return decode(read_bytes(prj, MAX_FILE_BYTES)).strip() or None
    return None


def _check_raster(raster: Any) -> None:
    if (cells := raster.width * raster.height * raster.count) > MAX_CELLS:
        raise InputError(
            f"it has {cells:,} cells, and the limit is {MAX_CELLS:,}. Clip it to the farm, or "
            "resample it, in a GIS program."
        )
    if {"red", "green", "blue"} <= {colour.name for colour in raster.colorinterp}:
        raise InputError(
            "this is a colour image, not a grid of values. Export the raw data as a single band."
        )
    if raster.dtypes[0].startswith("complex"):
        raise InputError("its values are complex numbers. Export a band of real ones.")
    transform = raster.transform
    if transform.is_identity or transform.is_degenerate or not np.isfinite(transform[:6]).all():
        raise InputError(
            "it has no georeferencing, so its cells have no place. Export it from a GIS program "
            "as a GeoTIFF."
        )


def _locate(
    points_m: Points, origin: Origin | None, source_crs: SourceCrs, middle_x: float
) -> Points:
    """Return local points in the raster's coordinates."""
    if origin is None or source_crs.to_wgs84 is None:
        return points_m
    lon, lat = frame_to_lonlat(points_m, origin).T.tolist()
    points = np.column_stack(source_crs.to_wgs84.transform(lon, lat, direction="INVERSE"))
    return unwrap_longitudes(points, middle_x) if source_crs.in_degrees else points


def _read_cells(raster: Any, points: Points) -> NDArray[np.float64]:
    """Return the value at each point, reading only the window that holds them."""
    to_cells = np.reshape((~raster.transform)[:6], (2, 3))
    with np.errstate(all="ignore"):  # a point that the CRS cannot hold is infinite, and so is off
        columns, rows = np.floor(points @ to_cells[:, :2].T + to_cells[:, 2]).T
    is_on = (columns >= 0) & (columns < raster.width) & (rows >= 0) & (rows < raster.height)
    values = np.full(len(points), np.nan)
    if is_on.any():
        rows, columns = rows[is_on].astype(int), columns[is_on].astype(int)
        window = (rows.min(), rows.max() + 1), (columns.min(), columns.max() + 1)
        band = raster.read(1, window=window, masked=True)
        found = band[rows - rows.min(), columns - columns.min()].astype(float).filled(np.nan)
        values[is_on] = found * raster.scales[0] + raster.offsets[0]
    return np.where(np.isfinite(values), values, np.nan)
