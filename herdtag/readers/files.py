"""Read a user's files, archives and text, within size limits."""

import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from charset_normalizer import from_bytes

from herdtag.errors import InputError

MAX_UNPACKED_BYTES = 1_000_000_000  # of any archive, since a small one could fill the memory
ZIP_MAGIC = b"PK\x03\x04"
_GZIP_MAGIC = b"\x1f\x8b"
# Latin-1 takes the five bytes that Windows-1252 lacks, which a damaged log may hold.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError)


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Prefix any InputError raised inside with its place, so that inner code need not know it.

    Parameters
    ----------
    place
        What the error is about, such as a path or "row 3".

    Returns
    -------
    context manager
        It raises the error again as "place: message", with its options and cure kept.
    """
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: ", error.message) from error.__cause__


@contextmanager
def without_options(*names: str) -> Iterator[None]:
    """Drop from any InputError the cures that need these options, which the caller lacks."""
    try:
        yield
    except InputError as error:
        message = error.message.reworded(lambda option: None if option.name in names else option)
        raise InputError(message) from error.__cause__


@contextmanager
def within_memory() -> Iterator[None]:
    """Refuse plainly what turns out not to fit in memory."""
    try:
        yield
    except MemoryError as error:
        raise InputError(
            "there is too little free memory to read this much. Give fewer animals, days or "
            "columns at a time."
        ) from error


def check_memory(need_bytes: int) -> None:
    """Raise MemoryError now if this much cannot be had later. A container would be killed."""
    with suppress(OSError, ValueError):  # there is no container, or it has no limit
        if need_bytes > int(Path("/sys/fs/cgroup/memory.max").read_text()):
            raise MemoryError
    bytes(need_bytes)  # zeroed pages cost nothing until they are used


def read_bytes(path: Path, limit_bytes: int, copies: int = 0) -> bytes:
    """Return a file's content, unpacked if it is gzipped, if `copies` of it fit in memory."""
    try:
        if not path.is_file():
            cause = "this is not a file" if path.exists() else "there is no such file"
            raise InputError(f"{cause}. Give the path of a file on this computer.")
        if path.stat().st_size > limit_bytes:
            raise _size_error("the file is", limit_bytes)
        check_memory(copies * path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"cannot be opened ({error.strerror}). Check the path and its permissions."
        ) from error
    if not data.startswith(_GZIP_MAGIC):
        return data
    limit_bytes = min(limit_bytes, MAX_UNPACKED_BYTES)
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit_bytes + 1)
    except _ARCHIVE_ERRORS as error:
        raise InputError(f"the archive is damaged ({error}). Pack it again.") from error
    if len(data) > limit_bytes:
        raise _size_error("the archive unpacks to", limit_bytes)
    return data


def unzip(data: bytes, limit_bytes: int) -> dict[str, bytes]:
    """Return an archive's files by name. Nothing goes to disk, so a name can do no harm."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        members = archive.infolist()
        if sum(member.file_size for member in members) <= limit_bytes:
            # Ask for the stated size only, in case the real size is larger.
            return {m.filename: archive.open(m).read(m.file_size) for m in members}
    except (*_ARCHIVE_ERRORS, RuntimeError) as error:
        raise InputError(
            "the archive is damaged or has a password. Pack it again as a plain zip."
        ) from error
    raise _size_error("the archive unpacks to", limit_bytes)


def decode(data: bytes) -> str:
    """Return the text of bytes in Unicode or Windows-1252."""
    # Rows of digits and signs look garbled to a judge of prose, so it is lenient and sees few.
    matches = from_bytes(data, steps=1, chunk_size=64, threshold=4, cp_isolation=_ENCODINGS)
    # It may rank Windows-1252 first in a short file, but no accent is valid UTF-8 by chance.
    utf8 = (match for match in matches if match.encoding == "utf_8" and match.multi_byte_usage)
    if (found := next(utf8, matches.best())) is None:
        raise InputError("this is not text, or it is damaged. Save it again as UTF-8.")
    return str(found)


def _size_error(subject: str, limit_bytes: int) -> InputError:
    return InputError(
        f"{subject} more than the limit of {limit_bytes / 1e6:,g} MB. "
        "Export only the part that you need."
    )
