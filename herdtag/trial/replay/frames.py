"""Bring tracks into a fence's frame: metres east and north of its origin."""

from dataclasses import replace

import numpy as np

from herdtag.errors import InputError, Option
from herdtag.readers.boundaries.crs import make_source_crs, parse_given_crs
from herdtag.readers.tracks import Tracks
from herdtag.readers.tracks.projection import project_to_metres
from herdtag.sim import Fence
from herdtag.sim.scenario import Paddock


def place_tracks(tracks: Tracks, paddock: Paddock, fence: Fence, crs: str | None) -> Tracks:
    """Return the tracks with `x_m` and `y_m` in the frame of `fence`, which `paddock` loaded."""
    fixes = tracks.fixes
    if (given := parse_given_crs(crs) if crs else None) is not None:
        if tracks.origin:
            raise InputError(
                "The tracks give longitude and latitude, so ", Option("crs"), " does not apply."
            )
        lonlat = make_source_crs(given, cure=()).to_lonlat(fixes[["x_m", "y_m"]].to_numpy())
        if not (np.abs(lonlat) <= (360, 90)).all():
            raise InputError("The tracks' x and y are off the map in ", Option("crs", crs), ".")
        fixes = fixes.assign(longitude=lonlat[:, 0], latitude=lonlat[:, 1])

    if "latitude" in fixes and fence.origin is None:
        raise InputError(
            f"The tracks have a place on the map, but {fence.name} is in plain metres. Give the "
            "fence in longitude and latitude, or if it is projected, give its code as fence.crs."
        )
    if "latitude" not in fixes and fence.origin is not None:
        raise InputError(
            f"The tracks are in plain metres, but {fence.name} has a place on the map. Give both "
            "in the same metres, or both in longitude and latitude.",
            cure=("If the tracks are projected, give their code with ", Option("crs"), "."),
        )
    if fence.origin is not None:
        degrees = fixes["latitude"].to_numpy(), fixes["longitude"].to_numpy()
        x_m, y_m = project_to_metres(*degrees, fence.origin)
    else:  # a fence in large numbers, such as UTM's, was moved by whole metres
        west_m, south_m, *_ = paddock.read_boundary().polygon_m.bounds
        x_m = fixes["x_m"].to_numpy() - round(west_m - fence.bounds_m[0])
        y_m = fixes["y_m"].to_numpy() - round(south_m - fence.bounds_m[1])
    return replace(tracks, fixes=fixes.assign(x_m=x_m, y_m=y_m))
