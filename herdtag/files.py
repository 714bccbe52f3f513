"""Read a text file, and write results whole or not at all, and never over other results.

Supported: `output_folder`, `write_atomically` and `write_csv`.
"""

import contextlib
import datetime
import errno
import itertools
import os
import re
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from herdtag.errors import InputError, Message, Option, warn

if TYPE_CHECKING:
    import pandas as pd

OVERWRITE_CURE = ("Move it, or choose another ", Option("out"), ".")
"""The cure for a file that a result would overwrite."""

# Only well-known endings, since a folder may be called `pull-0.5` or `v1.final`.
_FILE_SUFFIXES = re.compile(
    r"\.(pdf|svg|png|eps|jpe?g|tiff?|gif|html?|md|tex|txt|csv|xlsx|json|ya?ml|nc|npz)", re.I
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_WHY_NO_FOLDER: dict[int | None, str] = {
    errno.EEXIST: "a file is in the way",
    errno.ENOTDIR: "a file is in the way",
    errno.EACCES: "permission denied",
    errno.EPERM: "permission denied",
    errno.EROFS: "the disk is read-only",
}


def read_text(path: str | Path) -> str:
    """Return the text of a file that a user wrote."""
    try:
        return Path(path).expanduser().read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def write_atomically(path: Path, content: bytes | memoryview | str) -> Path:
    """Write a file so that a crash or a full disk leaves the old one, or none.

    Parameters
    ----------
    path
        The file, in a folder that exists. Any file already there is replaced.
    content
        Bytes, or text to encode as UTF-8.

    Returns
    -------
    Path
        The path given.
    """
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        with temporary.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        temporary.unlink(missing_ok=True)
    return path


def write_unless_same(path: Path, content: bytes) -> Path:
    """Write to `path` or the next free name, unless one of those holds this content already."""
    for candidate in _numbered(path):
        if not candidate.exists() or (candidate.is_file() and candidate.read_bytes() == content):
            break
    return candidate if candidate.exists() else write_atomically(candidate, content)


def names_a_file(out: str | Path) -> bool:
    """Return whether a path was plainly meant as a file, and is no folder already."""
    return bool(_FILE_SUFFIXES.fullmatch(Path(out).suffix)) and not Path(out).is_dir()


def escape_formula(cell: Any) -> Any:
    """Mark text that a spreadsheet would take for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def write_csv(path: Path, table: "pd.DataFrame") -> Path:
    """Write a table atomically, so that a spreadsheet takes none of its text for a formula.

    Parameters
    ----------
    path
        The file, in a folder that exists. Any file already there is replaced.
    table
        The rows. The index is left out.

    Returns
    -------
    Path
        The path given.
    """
    safe = table.rename(columns=escape_formula)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(escape_formula)
    return write_atomically(path, safe.to_csv(index=False, lineterminator="\n"))


def output_folder(out: str | Path | None) -> Path:
    """Make a folder for results.

    Parameters
    ----------
    out
        The folder, which may exist already. None makes a new `outputs/<date>/<time>`. A new name
        that is plainly a file's, such as `figure.pdf`, is refused.

    Returns
    -------
    Path
        The folder.
    """
    if out is not None and names_a_file(out) and not Path(out).exists():
        raise InputError(
            f"{out} is the name of a file, but these results need a folder.",
            cure=("Give one, as ", Option("out", Path(out).with_suffix("")), "."),
        )
    try:
        if out is not None:
            Path(out).mkdir(parents=True, exist_ok=True)
            return Path(out)
        dated = Path(datetime.datetime.now().strftime("outputs/%Y-%m-%d/%H-%M-%S"))
        dated.parent.mkdir(parents=True, exist_ok=True)
        names = _numbered(dated)
        while True:
            with contextlib.suppress(FileExistsError):
                (folder := next(names)).mkdir()
                return folder
    except OSError as error:
        if (cause := _WHY_NO_FOLDER.get(error.errno)) is None:
            raise
        raise InputError(
            f"Cannot make the folder {error.filename}: {cause}.",
            cure=("Choose another with ", Option("out"), "."),
        ) from error


@contextlib.contextmanager
def noting_how_to_resume(folder: Path, what_is_kept: str) -> Iterator[None]:
    """If the work inside is interrupted, add a note to the error that says how to resume it."""
    try:
        yield
    except (KeyboardInterrupt, OSError) as error:
        cure = ("To resume, run it again with ", Option("out", folder))
        error.add_note(Message(f"{what_is_kept}.", cure=cure))
        raise


def folder_and_name(out: Path | None, name: str) -> tuple[Path | None, str]:
    """Split `out`, which is a folder for `name` or a new file with that suffix, into both."""
    if out is None or out.suffix.lower() != Path(name).suffix:
        return out, name
    if out.exists():
        raise InputError(f"{out} exists already, and would be overwritten.", cure=OVERWRITE_CURE)
    return out.parent, out.name


def unused_path(path: Path) -> Path:
    """Return `path`, or if that is taken, the first free one of `name-2`, `name-3` and so on.

    Parameters
    ----------
    path
        The file or folder that is wanted.

    Returns
    -------
    Path
        A path at which nothing exists yet. Nothing is created.
    """
    return next(candidate for candidate in _numbered(path) if not candidate.exists())


def unused_input_path(path: Path) -> Path:
    """Return `unused_path` for a file that later commands read, and warn if they would miss it."""
    if (unused := unused_path(path)) != path:
        warn(f"{path} holds an earlier result, and is kept. This one is {unused}.")
    return unused


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem}-{number}")
