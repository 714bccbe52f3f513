"""Parse a table's text cells as numbers, angles and booleans, in any locale.

A parser gives NaN for a cell that it cannot read, for the caller to refuse or to count.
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

_SAMPLE_CELLS = 200
_WITH_POINT = r"[+-]?(?:\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d*)?(?:[eE][+-]?\d+)?"  # 1,234.5
_WITH_COMMA = r"[+-]?(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?(?:[eE][+-]?\d+)?"  # 1.234,5
_SPACED_THOUSANDS = "(\\d)[ '’\u00a0\u202f](\\d{3})"  # noqa: RUF001
_BOOLEANS = {
    **dict.fromkeys(("1", "1.0", "1,0", "1.00", "true", "t", "yes", "y", "wahr", "vrai"), 1.0),
    **dict.fromkeys(("ja", "oui"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "0.00", "false", "f", "no", "n", "falsch", "faux"), 0.0),
    **dict.fromkeys(("nein", "non"), 0.0),
}
_ANGLE_PART = r"(\d+(?:\.\d*)?)"
_SEXAGESIMAL = re.compile(rf"([+-]?){_ANGLE_PART}(?: {_ANGLE_PART})?(?: {_ANGLE_PART})?")
_ANGLE_MARKS = re.compile(r"[\s:°º'\"\u2019\u201d\u2032\u2033]+")


def find_plain_number_columns(
    samples: Mapping[int, Sequence[str]], separator: str
) -> tuple[str, list[int]]:
    """Return the decimal mark, and the columns whose first cells it reads beyond doubt."""

    def fits(cells: Sequence[str], mark: str) -> bool:
        cells = [cell for cell in cells if re.search(r"\d", cell)]  # a word is no number anyway
        may_mark_thousands = mark == "," or separator == ";"
        is_unambiguous = any(re.search(rf"[{mark}](?!\d{{3}}$)", cell) for cell in cells)
        # A leading zero, as in 090000, is part of a clock time.
        is_plain = all(re.fullmatch(rf"[+-]?(?!0\d+$)\d+([{mark}]\d+)?", cell) for cell in cells)
        return bool(cells) and is_plain and (is_unambiguous or not may_mark_thousands)

    marks = "." if separator == "," else ".,"
    fitting = [(mark, [i for i, cells in samples.items() if fits(cells, mark)]) for mark in marks]
    return max(fitting, key=lambda choice: len(choice[1]))


def sample_cells(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Return a few hundred of a column's filled cells, from all along it."""
    for some in (cells.iloc[:: len(cells) // _SAMPLE_CELLS + 1], cells):  # it may be sparse
        filled = (some if some.dtype.kind in "fmM" else some[~some.isin(MISSING)]).dropna()
        if len(filled):
            break
    return filled.iloc[:: len(filled) // _SAMPLE_CELLS + 1]


def split_camel_case(header: str) -> str:
    """Return LonW as Lon W."""
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", header)


def scale_of(header: str, units: Mapping[str, float]) -> float:
    """Return the factor of the unit that ends a header, or 1. `units` has patterns for keys."""
    words = split_camel_case(header).lower()
    return next((f for unit, f in units.items() if re.search(rf"[\W_]({unit})\W*$", words)), 1)


def parse_numbers(cells: "pd.Series[Any]", separator: str | None) -> "pd.Series[float]":
    """Read numbers with a decimal point or comma, inferred from the whole column."""
    if cells.dtype.kind in "fmM":
        return _finite_numbers(cells)
    text = _normalise_signs(cells)
    for _ in range(2):  # matches cannot overlap, and neighbouring groups share a digit
        text = text.str.replace(_SPACED_THOUSANDS, r"\1\2", regex=True)
    as_point = _to_floats(text.where(text.str.fullmatch(_WITH_POINT), "").str.replace(",", ""))
    commas = text.where(text.str.fullmatch(_WITH_COMMA), "")
    as_comma = _to_floats(commas.str.replace(".", "").str.replace(",", "."))
    if as_point.count() != as_comma.count():
        return max(as_point, as_comma, key=pd.Series.count)
    # 1.234 is ambiguous only among semicolons, the mark of a locale with decimal commas.
    is_ambiguous = ((as_point - as_comma).abs() > 0) & (text.str.contains(",") | (separator == ";"))
    if is_ambiguous.any():
        row: int = cells.index[is_ambiguous][0]
        raise InputError(
            f"row {row}: {cells[row]!r} could be {as_point[row]:g} or {as_comma[row]:g}. "
            "Remove the thousands marks, or show more or fewer than three decimals."
        )
    return as_point


def parse_degrees(cells: "pd.Series[Any]", hemispheres: str) -> "pd.Series[float]":
    """Read angles such as -104,7 or 104°42'W. `hemispheres` is "NS" or "EW"."""
    if cells.dtype.kind in "fmM":
        return _finite_numbers(cells)
    text = _normalise_signs(cells).str.replace(",", ".")  # no angle needs a thousands mark
    degrees = _to_floats(text)
    spelled_out = text[degrees.isna()].map(
        lambda cell: _parse_sexagesimal(cell.upper(), hemispheres)
    )
    return degrees.fillna(spelled_out.astype(float))


def parse_booleans(cells: "pd.Series[str]") -> "pd.Series[float]":
    """Read yes and no, however spelled, as 1 and 0."""
    meanings = {cell: _BOOLEANS.get(cell.casefold(), math.nan) for cell in cells.unique()}
    return cells.map(meanings).astype(float)


def _finite_numbers(cells: "pd.Series[Any]") -> "pd.Series[float]":
    """Return the finite numbers in a column that the table reader has parsed already."""
    if cells.dtype.kind != "f":
        return pd.Series(math.nan, cells.index)
    return cells.mask(is_infinite) if (is_infinite := cells.abs() == math.inf).any() else cells


def _parse_sexagesimal(cell: str, hemispheres: str) -> float:
    letters = re.findall(f"^[{hemispheres}]|[{hemispheres}]$", cell)
    match = _SEXAGESIMAL.fullmatch(_ANGLE_MARKS.sub(" ", cell.strip(hemispheres)).strip())
    if match is None or len(letters) + len(match[1]) > 1:  # "-40 S" states its sign twice
        return math.nan
    degrees, minutes, seconds = (float(part or 0) for part in match.groups()[1:])
    if minutes >= 60 or seconds > 60 or (match[3] and degrees % 1):
        return math.nan
    sign = -1 if match[1] == "-" or hemispheres[1] in letters else 1
    return sign * (degrees + minutes / 60 + seconds / 3600)


def _normalise_signs(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Undo typeset minus signs, and the apostrophe that guards a cell in a spreadsheet."""
    return cells.str.replace("^[−–]", "-", regex=True).str.lstrip("'")


def _to_floats(text: "pd.Series[str]") -> "pd.Series[float]":
    # to_numeric finds the numbers, but may be off in the last digit; astype is exact.
    is_number = pd.to_numeric(text, errors="coerce").abs() < math.inf
    return text.where(is_number, "nan").astype(float)
