"""Split delimited UTF-8 text into a grid of cells, as quickly as its first rows allow."""

import contextlib
import csv
import io
import math
import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.readers.tables.cells import ISO_TIME, MISSING, find_plain_number_columns
from herdtag.readers.tables.headers import HeaderSearch, Layout, Rows, base_role

HEAD_ROWS = 200
MAX_COLUMNS = 1_000
_HEAD_BYTES = 100_000
_SEPARATORS = "\t;|, "  # the least likely within a header first


def read_head(text: bytes, search: HeaderSearch) -> tuple[str, Rows]:
    """Return the separator, and the first rows with their cells stripped."""
    lines = text[:_HEAD_BYTES].decode(errors="ignore").replace("\r", "").split("\n")[:HEAD_ROWS]

    def likeness_to_header(line: str) -> tuple[int, int]:
        cells = re.split(r"[,;\t|]", line)
        return search.count_roles(cells if len(cells) > 1 else line.split()), len(cells)

    # Titles and decimal commas would mislead the sniffer, so it sees only the header.
    unlike = {re.sub(r"\d+", "", line): line for line in lines[::-1]}  # most differ only in digits
    header = max(sorted(unlike.values(), key=lines.index), key=likeness_to_header)
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(
        _SEPARATORS, key=lambda s: (s == " ", -search.count_roles(header.split(s)))
    )
    outline = re.sub(r'"[^"]*"|[\'"]|(?<=[,;])\t(?!\t|$)', "a", header)
    lone = "" if likeness_to_header(header)[0] else ","  # one column has no separator
    separator = sniffer.sniff(outline + lone, _SEPARATORS).delimiter
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return separator, [[cell.strip() for cell in row] for row in rows]


def read_body(
    text: bytes,
    separator: str,
    head: Rows,
    header_at: int,
    position_of: Mapping[str, int],
    layout: Layout,
) -> pd.DataFrame:
    """Return the rows under the header, indexed by the file's row.

    Making a Python string of each cell would take most of the time. So a column that begins with
    plain numbers or ISO times is read as such, and of one with no role only a byte a cell is kept.
    """
    if (width := max(map(len, head))) > MAX_COLUMNS:
        raise InputError(f"the table has over {MAX_COLUMNS:,} columns. Delete the unused ones.")
    header, body = head[header_at], head[header_at + 1 :]
    # One spare, for a late row that ends in a separator.
    dtypes: dict[int, Any] = dict.fromkeys(range(width + 1), "S1") | {0: "S12"}  # it may say Total
    dtypes |= dict.fromkeys(position_of.values(), object)  # as a category, pandas takes 007 for 7
    samples = {
        i: [row[i] for row in body if i < len(row) and row[i] not in (header[i], *MISSING)]
        for role, i in position_of.items()
        if base_role(role) in layout.numbers
    }
    decimal, floats = find_plain_number_columns(samples, separator)
    times = [i for i, cells in samples.items() if cells and all(map(ISO_TIME.fullmatch, cells))]

    def split(**options: Any) -> pd.DataFrame:
        grid = _read_csv(text, separator, names=range(width + 1), skiprows=header_at + 1, **options)
        grid.index += header_at + 2
        _refuse_extra_cells(grid, len(header))
        return grid

    if typed := floats + times:
        # A repeat of the header is known by its text cells, if there are any.
        has_text = len(typed) < len(position_of)
        repeats = {i: [header[i], f"\ufeff{header[i]}"] if has_text else [] for i in typed}
        with contextlib.suppress(ValueError):  # a later cell needs the parsers of text
            grid = split(
                dtype={i: dtype for i, dtype in dtypes.items() if i not in typed},
                parse_dates=times,
                decimal=decimal,
                na_values={i: [*MISSING, *repeats[i]] for i in typed},
            )
            for i in floats:
                grid[i] = _as_floats(grid[i], decimal)
            for i in times:
                if grid[i].dtype.kind != "M":  # a later cell is of another form
                    grid[i] = grid[i].fillna("").astype(str).astype(object)
            return grid
    return split(dtype=dtypes, na_filter=False)


def _as_floats(column: "pd.Series[Any]", decimal: str) -> "pd.Series[float]":
    """Finish a column of numbers, in which pandas leaves a block as text for one bad cell.

    A cell with no digit, such as ERROR, becomes infinity: no number, but not blank either.
    """
    if column.dtype.kind in "iuf":
        return column.astype(float)

    def number(cell: str) -> float:
        if cell.lstrip("-").replace(decimal, "", 1).isdecimal():
            return float(cell.replace(decimal, "."))
        if re.search(r"\d", cell):
            raise ValueError(cell)
        return math.nan if cell.strip() in MISSING else math.inf

    cells = [number(cell) if type(cell) is str else cell for cell in column.tolist()]
    return pd.Series(np.array(cells, float), column.index)


def is_filled(column: "pd.Series[Any]") -> NDArray[np.bool_]:
    """Mark the cells of a grid's column that hold anything."""
    if column.dtype.kind in "fM":
        return column.notna().to_numpy()
    if column.dtype.kind == "S" or (len(column) and isinstance(column.iloc[0], bytes)):
        return np.asarray(column, "S1").view(np.uint8) > ord(" ")
    return (column != "").to_numpy()


def _read_csv(text: bytes, separator: str, **options: Any) -> pd.DataFrame:
    try:
        with warnings.catch_warnings(action="ignore"):  # about odd cells, which are handled later
            grid: pd.DataFrame = pd.read_csv(
                io.BytesIO(text),
                engine="c",
                sep=separator,
                header=None,
                keep_default_na=False,  # "NA" may be a name
                skip_blank_lines=False,  # keeps the row numbers true
                skipinitialspace=True,
                **options,
            )
    except pd.errors.ParserError as error:
        if "out of memory" in str(error):
            raise MemoryError from error
        if long_row := re.search(r"fields in line (\d+)", str(error)):
            raise _extra_cells_error(long_row[1]) from error
        open_quote = re.search(r"starting at row (\d+)", str(error))
        place = f"row {int(open_quote[1]) + 1}" if open_quote else "a row"
        raise InputError(f"{place} opens a quote that never ends. Close or remove it.") from error
    return grid


def _refuse_extra_cells(grid: pd.DataFrame, width: int) -> None:
    """Refuse cells beyond the header's, which mean that the others may have shifted."""
    for _, column in grid.iloc[:, width:].items():
        if len(rows := column.index[is_filled(column)]):
            raise _extra_cells_error(rows[0])


def _extra_cells_error(row: object) -> InputError:
    return InputError(
        f"row {row} has more cells than the header. Put quotes round a cell that holds the "
        "separator, such as a number with a decimal comma."
    )
