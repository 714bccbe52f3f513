"""Check an ESRI ASCII grid, in which GDAL would take a word for 0 and overlook a spare cell."""

import re

from herdtag.errors import InputError
from herdtag.readers.files import decode

_KEYS = "ncols|nrows|[xy]ll(?:corner|center)|cellsize|d[xy]|nodata_value"
_HEADER = re.compile(rf"(?:(?:{_KEYS})[ \t]+\S+\s+)*", re.IGNORECASE)
_NUMBER = r"[+-]?+(?:(?:\d++[.,]?+\d*+|[.,]\d++)(?:e[+-]?\d++)?|nan)"
_SOUND_TEXT = re.compile(rf"(?:(?:{_NUMBER}|{_KEYS})\s++)*+", re.IGNORECASE | re.ASCII)
_NEEDS = {
    "ncols": r"ncols\s+([1-9]\d{0,8})\s",
    "nrows": r"nrows\s+([1-9]\d{0,8})\s",
    "xllcorner": "xll",
    "yllcorner": "yll",
    "cellsize": r"cellsize|dx",
}


def clean_ascii_grid(data: bytes) -> bytes:
    """Return a grid as plain ASCII, if it has a whole header and a number for every cell."""
    lines = [" ".join(line.split()) for line in decode(data).splitlines()]
    text = "\n".join(lines) + "\n"
    start = len(text) - len(text.lstrip())
    sound, header = _SOUND_TEXT.match(text, start), _HEADER.match(text, start)
    assert sound  # both patterns also match nothing
    assert header
    if sound.end() < len(text):
        line, word = text.count("\n", 0, sound.end()) + 1, text[sound.end() :][:40].split()[0]
        raise InputError(
            f"line {line}: {word!r} is not a number. Correct it, or write the NODATA_value."
        )
    cells = 1
    for key, pattern in _NEEDS.items():
        if not (found := re.search(pattern, header[0], re.IGNORECASE)):
            raise InputError(f"the header gives no usable {key}. Add it, or export the grid again.")
        cells *= int(found[1]) if found.groups() else 1
    body = text[header.end() :].splitlines()
    if (count := sum(line.count(" ") + 1 for line in body if line)) != cells:
        raise InputError(
            f"the grid has {count:,} values, but its header says {cells:,}. Export it again."
        )
    return text[start:].lower().replace(",", ".").encode()
