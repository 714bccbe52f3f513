"""Read a dog's drives of a flock, from a MATLAB file laid out as Jadhav et al. 2024 did."""

import io
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.io
from numpy.typing import NDArray

from herdtag.errors import InputError, warn
from herdtag.readers.files import naming, read_bytes

FRAME_S = 0.1

_LIMIT_BYTES = 200_000_000
_FURTHEST_M = 1e7  # more than any map coordinate
_LAYOUT = "docs/shepherd-science.md gives the layout."


class TrackedDrive(NamedTuple):
    """One drive, a frame every `FRAME_S`, in metres east and north."""

    sheep_m: NDArray[np.float64]  # (frame, sheep, 2)
    dog_m: NDArray[np.float64]  # (frame, 2)


def read_drives(path: str | Path) -> list[TrackedDrive]:
    """Return each drive in the file. One with missing positions is left out, with a warning."""
    with naming(path):
        arrays = _load(read_bytes(Path(path), _LIMIT_BYTES))
        if "dt" in arrays and not np.allclose(_numbers(arrays, "dt"), FRAME_S):
            raise InputError(f"dt must be {FRAME_S} s. Resample the positions.")
        places, starts, ends = (_numbered(arrays, stem) for stem in ("pos_ev", "ev_st", "ev_et"))
        if not places or not len(places) == len(starts) == len(ends):
            raise InputError(
                f"it has {len(places)} pos_ev_K, {len(starts)} ev_st_K and {len(ends)} ev_et_K "
                f"arrays, and needs one of each for every trial. {_LAYOUT}"
            )
        # By order, not by number: the published file has pos_ev_7 with ev_st_8.
        trials = zip(places, starts, ends, strict=True)
        drives = [drive for names in trials for drive in _split(arrays, *names)]
    whole = [drive for drive in drives if all((abs(part) < _FURTHEST_M).all() for part in drive)]
    if len(whole) < len(drives):
        lost = f"{len(drives) - len(whole)} of {len(drives)} drives"
        warn(f"{path}: left out {lost}, for missing positions.")
    return whole


def _load(data: bytes) -> dict[str, Any]:
    try:
        return dict(scipy.io.loadmat(io.BytesIO(data)))  # type: ignore[arg-type]
    except Exception as error:  # SciPy meets damage with a dozen kinds of error
        raise InputError(
            "this is not a MATLAB file of version 7 or older, or it is damaged. "
            "Save it again with save(..., '-v7')."
        ) from error


def _numbered(arrays: dict[str, Any], stem: str) -> list[str]:
    names = [name for name in arrays if re.fullmatch(rf"{stem}_\d+", name)]
    return sorted(names, key=lambda name: int(name.rpartition("_")[2]))


def _numbers(arrays: dict[str, Any], name: str) -> NDArray[np.float64]:
    array = arrays[name]
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "iuf" or not array.size:
        raise InputError(f"{name} must be an array of real numbers. {_LAYOUT}")
    return array.astype(float)


def _split(arrays: dict[str, Any], place: str, start: str, end: str) -> list[TrackedDrive]:
    places_m = _numbers(arrays, place)
    if places_m.ndim != 3 or places_m.shape[1] != 2 or len(places_m) < 4:
        raise InputError(
            f"{place} has shape {places_m.shape}, and must be (sheep + 2, 2, frames), "
            f"with two sheep or more. {_LAYOUT}"
        )
    firsts, lasts = _numbers(arrays, start).ravel(), _numbers(arrays, end).ravel()
    frames = lasts - firsts + 1 if len(firsts) == len(lasts) else np.zeros(1)
    if frames.sum() != places_m.shape[2] or (frames < 1).any() or (frames % 1).any():
        raise InputError(
            f"the drives from {start} to {end} do not add up to the {places_m.shape[2]:,} frames "
            f"of {place}. {_LAYOUT}"
        )
    parts = np.split(places_m.transpose(2, 0, 1), np.cumsum(frames[:-1]).astype(int))
    return [TrackedDrive(part[:, :-2].copy(), part[:, -2].copy()) for part in parts]
