"""Resolve a file's coordinate reference system (CRS), and project its points to local metres."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyproj

from herdtag.errors import InputError, Message, Option, Parts
from herdtag.readers.boundaries.features import Feature, Points

Origin = tuple[float, float]  # latitude and longitude
Projection = Callable[[Points], Points]

_LOCAL = Option("crs", "local")

# The ways in which a definition can make PROJ open a file. "@null" is Web Mercator's no-grid.
_LINK = re.compile(
    r"grids(?!=@null[\s\"])|\b(init|file|model)\s*=|PARAMETERFILE|pipeline|^\{", re.IGNORECASE
)


@dataclass(frozen=True)
class SourceCrs:
    """The CRS of a feature's coordinates."""

    to_wgs84: pyproj.Transformer | None  # None for local metres
    in_degrees: bool
    cure: Parts  # what to do if the numbers do not fit
    unit_m: float = 1  # takes points that were converted to metres back to the CRS's unit

    def to_lonlat(self, points: Points) -> Points:
        """Return longitudes and latitudes, or infinities where the numbers fit nowhere."""
        assert self.to_wgs84 is not None
        # As lists, because pyproj takes an array of one point for a scalar, and NumPy warns.
        return np.column_stack(self.to_wgs84.transform(*(points / self.unit_m).T.tolist()))

    def centre_on(self, points: Points) -> tuple[Origin | None, Projection]:
        """Return the middle of `points` as latitude and longitude, and a projection about it.

        That gives metres east and north, true in distance and bearing from the middle.
        """
        if self.to_wgs84 is None:
            return None, np.asarray
        origin = find_middle(self.to_lonlat(points))
        proj = make_local_proj(origin)
        return origin, lambda each: np.column_stack(proj(*self.to_lonlat(each).T.tolist()))


def find_middle(lonlat: Points) -> Origin:
    """Return the latitude and longitude of the middle of some points' bounds."""
    lonlat = unwrap_longitudes(lonlat, near_deg=lonlat[0, 0])
    lon, lat = ((lonlat.min(axis=0) + lonlat.max(axis=0)) / 2).tolist()
    # Rounded to a centimetre, so that the origin can be written down exactly.
    return round(lat, 7), round((lon + 180) % 360 - 180, 7)


def make_local_proj(origin: Origin) -> pyproj.Proj:
    """Return the projection from longitude and latitude to metres east and north of `origin`."""
    return pyproj.Proj(proj="aeqd", lat_0=origin[0], lon_0=origin[1], ellps="WGS84")


def unwrap_longitudes(lonlat: Points, near_deg: float) -> Points:
    """Shift longitudes by whole turns to lie near one, for paddocks on the 180th meridian."""
    turns = np.round((lonlat[:, 0] - near_deg) / 360)
    return np.column_stack([lonlat[:, 0] - 360 * turns, lonlat[:, 1]])


def resolve_crs(feature: Feature, given: str | None, notices: list[str]) -> SourceCrs:
    """Take the CRS that the file states, else the user's, else the format's usual one."""
    crs = parse_stated_crs(feature.crs)
    if crs is not None:
        if given and not crs.equals(parse_given_crs(given), ignore_axis_order=True):
            notices.append(f"Ignored the CRS {given}: the file states {crs.name}.")
        cure: Parts = f"The file states {crs.name}: if it is not, export it again in its true CRS."
    elif given:
        crs, cure = parse_given_crs(given), ("Check that ", Option("crs", given), " is right.")
    elif feature.assumed_crs == _LOCAL.value:
        cure = ("To place them, give ", Option("crs"), ".")
        notices.append(Message("Took x and y for local metres.", cure=cure))
        cure = ("If x and y are longitude and latitude, give ", Option("crs", "EPSG:4326"), ".")
    else:
        if feature.assumed_crs is None:
            notices.append("The file states no CRS: took it for longitude and latitude on WGS 84.")
        crs, example = pyproj.CRS("EPSG:4326"), Option("crs", "EPSG:32613")
        cure = ("If the numbers are projected, give their code, as in ", example)
        cure += ("; if they are plain metres, ", _LOCAL, ".")
    source_crs = make_source_crs(crs, cure)
    is_in_feet = crs is not None and "foot" in crs.axis_info[0].unit_name.lower()
    return replace(source_crs, unit_m=feature.unit_m) if is_in_feet else source_crs


def refuse_linked_crs(definition: str) -> None:
    """Refuse a CRS from a file if using it would open another file."""
    if _LINK.search(definition):
        raise InputError("its CRS refers to another file. Export it again with an EPSG code.")


def parse_stated_crs(definition: str | None) -> pyproj.CRS | None:
    """Return the CRS that a file states, if it is more than a placeholder."""
    if definition is None:
        return None
    refuse_linked_crs(definition)
    cure = ("Once it is deleted, give the code with ", Option("crs"), ".")
    crs = _parse_crs(definition, "Correct or delete it in the file, or the .prj.", cure)
    # GIS programs write these two kinds of placeholder when they know no CRS.
    return None if crs.is_engineering or crs.name.startswith("Undefined") else crs


def parse_given_crs(given: str) -> pyproj.CRS | None:
    """Return the CRS that the user gave, or None for local metres."""
    if given.casefold() == _LOCAL.value:
        return None
    cure = ("For plain metres, give ", _LOCAL, ".")
    return _parse_crs(given, "Give a code such as EPSG:32613.", cure)


def _parse_crs(definition: str, advice: str, cure: Parts) -> pyproj.CRS:
    try:
        with warnings.catch_warnings(action="ignore"):  # about outdated spellings
            return pyproj.CRS(definition)
    except (pyproj.exceptions.CRSError, ValueError) as error:
        raise InputError(f"the CRS {definition!r:.60} is unknown. {advice}", cure=cure) from error


def make_source_crs(crs: pyproj.CRS | None, cure: Parts) -> SourceCrs:
    """Return the way from a CRS to WGS 84. None stands for local metres."""
    if crs is None:
        return SourceCrs(None, in_degrees=False, cure=cure)
    unusable = InputError(f"the CRS {crs.name} gives no place on a map of the Earth.", cure=cure)
    if not (crs.is_geographic or crs.is_projected):
        raise unusable
    try:
        with warnings.catch_warnings(action="ignore"):  # about finer datum grids
            to_wgs84 = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise unusable from error
    return SourceCrs(to_wgs84, crs.is_geographic, cure)
