"""Read arrays from a MATLAB file in a child process, since damage can crash SciPy's reader.

The child is this module, run as a program. `multiprocessing` would run the user's script again, and
would unpickle whatever a corrupted child sent.
"""

import io
import math
import os
import re
import subprocess
import sys
from typing import Any

import numpy as np
import scipy.io
from numpy.typing import NDArray

from herdtag.errors import InputError

_LIMIT_NUMBERS = 100_000_000  # since a small compressed file could fill the memory
_TIME_LIMIT_S = 120
_NUMERIC_CLASSES = re.compile(r"double|single|u?int\d+")
_PYTHON_FAILED, _REFUSED = 1, 3  # the child's exit statuses
_DAMAGED = (
    "this is not a MATLAB file of version 5 to 7, or it is damaged. "
    "Save it again with save(..., '-v7')."
)


def read_arrays(data: bytes, pattern: str) -> dict[str, NDArray[Any]]:
    """Return the variables whose names match a regular expression. A non-numeric one is empty."""
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__, pattern],
            input=data,
            capture_output=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            timeout=_TIME_LIMIT_S,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise InputError(_DAMAGED) from error
    if child.returncode == _PYTHON_FAILED:
        raise RuntimeError(f"The MATLAB reader failed:\n{child.stderr.decode(errors='replace')}")
    if child.returncode:
        raise InputError(child.stdout.decode() if child.returncode == _REFUSED else _DAMAGED)
    return dict(np.load(io.BytesIO(child.stdout), allow_pickle=False))


class _BoundedFile(io.BytesIO):
    """SciPy would take a skip past the end for the end, and silently drop the later variables."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._size_bytes = len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        if (position := super().seek(offset, whence)) > self._size_bytes:
            raise EOFError
        return position


def _load_arrays(data: bytes, pattern: str) -> dict[str, NDArray[Any]]:
    """Parse only numeric arrays: a cell or struct is allocated at whatever size it claims."""
    file: Any = _BoundedFile(data)
    # Version 4 has no 3-D arrays, and a negative size in one sends SciPy round in circles.
    if scipy.io.matlab.matfile_version(file)[0] != 1:
        raise InputError(_DAMAGED)
    scipy.io.loadmat(file, variable_names=[])  # reads no values, but checks every length
    arrays, numbers = {}, 0
    # One at a time, since `whosmat` fails on any file that holds a string, table or other object.
    parts: list[tuple[str, Any]] = scipy.io.matlab.varmats_from_mat(file)
    for name, part in parts:
        if not re.fullmatch(pattern, name):
            continue
        ((_, shape, kind),) = scipy.io.whosmat(part)
        if (numbers := numbers + abs(math.prod(shape))) > _LIMIT_NUMBERS:
            raise InputError(
                f"it is damaged, or holds more than the limit of {_LIMIT_NUMBERS:,} numbers. "
                "Save again only the part that you need."
            )
        is_numeric = _NUMERIC_CLASSES.fullmatch(kind)
        arrays[name] = scipy.io.loadmat(part)[name] if is_numeric else np.empty(0)
    return arrays


def _convert_to_npz(pattern: str) -> None:
    try:
        arrays: dict[str, Any] = _load_arrays(sys.stdin.buffer.read(), pattern)
    except Exception as error:  # SciPy meets damage with a dozen kinds of error
        print(error if isinstance(error, InputError) else _DAMAGED, end="")
        sys.exit(_REFUSED)
    np.savez(sys.stdout.buffer, **arrays)


if __name__ == "__main__":
    _convert_to_npz(sys.argv[1])
