"""Turn a table's text cells into numbers, however the user's locale writes them.

The parsers give NaN for a cell that is no number, for the caller to refuse or to count.
"""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from herdtag.errors import InputError

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "-", "?")
ISO_TIME = re.compile(
    r"\d{4}[-/]?(0\d|1[0-2])[-/]?\d\d[T ]\d\d:?\d\d(:?\d\d(\.\d+)?)?(?P<zone>Z|[+-][\d:]+)?"
)

_WITH_POINT = r"[+-]?(?:\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d*)?(?:[eE][+-]?\d+)?"  # 1,234.5
_WITH_COMMA = r"[+-]?(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?(?:[eE][+-]?\d+)?"  # 1.234,5
_SPACED_THOUSANDS = "(\\d)[ '’\u00a0\u202f](\\d{3})"  # noqa: RUF001
_BOOLEANS = {
    **dict.fromkeys(("1", "1.0", "1,0", "1.00", "true", "t", "yes", "y", "wahr", "vrai"), 1.0),
    **dict.fromkeys(("ja", "oui"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "0.00", "false", "f", "no", "n", "falsch", "faux"), 0.0),
    **dict.fromkeys(("nein", "non"), 0.0),
}
_PART = r"(\d+(?:\.\d*)?)"
_SEXAGESIMAL = re.compile(rf"([+-]?){_PART}(?: {_PART})?(?: {_PART})?")
_ANGLE_MARKS = re.compile(r"[\s:°º'\"\u2019\u201d\u2032\u2033]+")


def plain_numbers(samples: Mapping[int, Sequence[str]], separator: str) -> tuple[str, list[int]]:
    """Return the decimal mark, and the columns whose first cells it reads beyond doubt."""

    def fits(cells: Sequence[str], mark: str) -> bool:
        cells = [cell for cell in cells if re.search(r"\d", cell)]  # a word is no number anyway
        may_mark_thousands = mark == "," or separator == ";"
        tells = any(re.search(rf"[{mark}](?!\d{{3}}$)", cell) for cell in cells)
        is_plain = all(re.fullmatch(rf"-?\d+([{mark}]\d+)?", cell) for cell in cells)
        return bool(cells) and is_plain and (tells or not may_mark_thousands)

    marks = "." if separator == "," else ".,"
    fitting = [(mark, [i for i, cells in samples.items() if fits(cells, mark)]) for mark in marks]
    return max(fitting, key=lambda choice: len(choice[1]))


def parse_numbers(cells: "pd.Series[Any]", separator: str | None) -> "pd.Series[float]":
    """Read numbers with a decimal point or comma, settled from the whole column."""
    if cells.dtype.kind in "fmM":
        return _typed(cells)
    text = _plain_signs(cells)
    for _ in range(2):  # matches cannot overlap, and neighbouring groups share a digit
        text = text.str.replace(_SPACED_THOUSANDS, r"\1\2", regex=True)
    as_point = _floats(text.where(text.str.fullmatch(_WITH_POINT), "").str.replace(",", ""))
    commas = text.where(text.str.fullmatch(_WITH_COMMA), "")
    as_comma = _floats(commas.str.replace(".", "").str.replace(",", "."))
    if as_point.count() != as_comma.count():
        return max(as_point, as_comma, key=pd.Series.count)
    # 1.234 is in doubt only among semicolons, the mark of a locale with decimal commas.
    doubtful = ((as_point - as_comma).abs() > 0) & (text.str.contains(",") | (separator == ";"))
    if doubtful.any():
        row: int = cells.index[doubtful][0]
        raise InputError(
            f"row {row}: {cells[row]!r} could be {as_point[row]:g} or {as_comma[row]:g}. "
            "Remove the thousands marks, or show more or fewer than three decimals."
        )
    return as_point


def parse_degrees(cells: "pd.Series[Any]", hemispheres: str) -> "pd.Series[float]":
    """Read angles such as -104,7 or 104°42'W. `hemispheres` is "NS" or "EW"."""
    if cells.dtype.kind in "fmM":
        return _typed(cells)
    text = _plain_signs(cells).str.replace(",", ".")  # no angle needs a thousands mark
    degrees = _floats(text)
    spelled_out = text[degrees.isna()].map(lambda cell: _angle(cell.upper(), hemispheres))
    return degrees.fillna(spelled_out.astype(float))


def parse_booleans(cells: "pd.Series[str]") -> "pd.Series[float]":
    """Read yes and no, however spelled, as 1 and 0."""
    meanings = {cell: _BOOLEANS.get(cell.casefold(), math.nan) for cell in cells.unique()}
    return cells.map(meanings).astype(float)


def _typed(cells: "pd.Series[Any]") -> "pd.Series[float]":
    """Return the finite numbers in a column that the table reader has parsed already."""
    if cells.dtype.kind != "f":
        return pd.Series(math.nan, cells.index)
    return cells.mask(is_infinite) if (is_infinite := cells.abs() == math.inf).any() else cells


def _angle(cell: str, hemispheres: str) -> float:
    letters = re.findall(f"^[{hemispheres}]|[{hemispheres}]$", cell)
    match = _SEXAGESIMAL.fullmatch(_ANGLE_MARKS.sub(" ", cell.strip(hemispheres)).strip())
    if match is None or len(letters) + len(match[1]) > 1:  # "-40 S" says two things
        return math.nan
    degrees, minutes, seconds = (float(part or 0) for part in match.groups()[1:])
    if minutes >= 60 or seconds > 60 or (match[3] and degrees % 1):
        return math.nan
    sign = -1 if match[1] == "-" or hemispheres[1] in letters else 1
    return sign * (degrees + minutes / 60 + seconds / 3600)


def _plain_signs(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Undo typeset minus signs, and the apostrophe that guards a cell in a spreadsheet."""
    return cells.str.replace("^[−–]", "-", regex=True).str.lstrip("'")


def _floats(text: "pd.Series[str]") -> "pd.Series[float]":
    # to_numeric finds the numbers, but may be off in the last digit; astype is exact.
    is_number = pd.to_numeric(text, errors="coerce").abs() < math.inf
    return text.where(is_number, "nan").astype(float)
