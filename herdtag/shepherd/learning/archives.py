"""Versioned `.npz` files: arrays of numbers, and JSON that says what they are. No pickles."""

import io
import json
import tokenize
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError, check_format_version
from herdtag.files import write_atomically
from herdtag.readers.files import ZIP_MAGIC, read_bytes, unzip

FORMAT_VERSIONS = {"shepherd policy": 2, "demonstrations": 2, "training checkpoint": 2}
"""The kinds that are past version 1."""

_ABOUT = "about"
_LIMIT_BYTES = 4_000_000_000
_LARGEST = np.finfo(np.float32).max
_DAMAGE = (ValueError, KeyError, EOFError, MemoryError, RecursionError, tokenize.TokenError)


class Archive(NamedTuple):
    """What a file holds."""

    arrays: Mapping[str, NDArray[Any]]
    about: dict[str, Any]

    def numbers(self, name: str, *shape: int | None) -> NDArray[Any]:
        """Return an array of numbers that float32 can hold. None in its shape allows any length."""
        array = self.arrays.get(name)
        if (
            array is None
            or array.dtype.kind not in "fiu"
            or array.ndim != len(shape)
            or any(want not in (None, have) for want, have in zip(shape, array.shape, strict=True))
            or not (np.abs(array) <= _LARGEST).all()
        ):
            raise _damaged(f"its {name} array is missing, misshapen or not finite")
        return array

    def choose_length(self, name: str, axis: int, allowed: Sequence[int]) -> int:
        """Return an array's length on an axis if that is allowed, or else the last allowed."""
        shape = np.shape(self.arrays.get(name, ()))
        return shape[axis] if len(shape) > axis and shape[axis] in allowed else allowed[-1]

    def whole_number(self, name: str, most: int) -> int:
        """Return a whole number from 1 to `most`."""
        value = self.about.get(name)
        if type(value) is not int or not 1 <= value <= most:
            raise _damaged(f"its {name} is not a whole number from 1 to {most:,}")
        return value


def write_archive(path: Path, kind: str, archive: Archive) -> Path:
    """Write a file that `read_archive` takes as this kind."""
    version = FORMAT_VERSIONS.get(kind, 1)
    about = json.dumps({"format": kind, "format_version": version, **archive.about})
    members: dict[str, Any] = {_ABOUT: np.array(about), **archive.arrays}
    np.savez_compressed(packed := io.BytesIO(), **members)
    return write_atomically(path, packed.getbuffer())


def read_archive(path: Path, kind: str) -> Archive:
    """Read a file of this kind. Call it inside `naming(path)`, with any further checks."""
    data = read_bytes(path.expanduser(), _LIMIT_BYTES)
    wrong_kind = InputError(f"this is not a {kind} file. Give an .npz file that herdtag wrote.")
    if not data.startswith(ZIP_MAGIC):
        raise wrong_kind
    members = unzip(data, _LIMIT_BYTES)
    try:
        arrays = {
            name.removesuffix(".npy"): np.lib.format.read_array(io.BytesIO(content))
            for name, content in members.items()
        }
        about = json.loads(str(arrays.pop(_ABOUT)))
    except _DAMAGE as error:
        raise wrong_kind from error
    if not isinstance(about, dict) or "format" not in about:
        raise wrong_kind
    if (found := about.pop("format")) != kind:
        raise InputError(f"this is a {found!s:.40} file. Give a {kind} file.")
    check_format_version("it", about.pop("format_version", None), FORMAT_VERSIONS.get(kind, 1))
    return Archive(arrays, about)


def _damaged(cause: str) -> InputError:
    return InputError(f"the file is damaged: {cause}. Make it again.")
