"""The one table reader: delimited text, a workbook or a DataFrame in, cells by role out.

Errors name the row but not the file: call it inside `files.naming(path)`.
"""

import contextlib
import csv
import io
import itertools
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.readers.cells import MISSING, plain_numbers
from herdtag.readers.files import ZIP_MAGIC, decode, naming, read_bytes, unzip
from herdtag.readers.headers import HeaderSearch, Layout, Rows, by_role

__all__ = ["Layout", "Source", "Table", "open_table", "read_table"]

MAX_ROWS = 50_000_000
MAX_COLUMNS = 1_000
MAX_FILE_BYTES = 5_000_000_000
MAX_WORKBOOK_BYTES = 100_000_000  # unpacked
_HEAD_ROWS = 200
_HEAD_CHARACTERS = 100_000
_SEPARATORS = ",;\t| "
_SHEET_ROWS = 1_048_576  # all that a spreadsheet can hold
_OLD_EXCEL_MAGIC = b"\xd0\xcf\x11\xe0"

Source = str | Path | pd.DataFrame


@dataclass(frozen=True)
class Table:
    """The rows under the header, without blank rows and repeats of the header.

    Cells are stripped text, but a role in `Layout.numbers` may hold floats or datetimes.
    """

    cells: pd.DataFrame  # a column a role; indexed by the file's row, from 1
    headers: Mapping[str, str]  # role -> header as the file spells it
    chosen: frozenset[str]  # the roles that the user assigned
    separator: str | None  # None for a workbook or a DataFrame
    notices: tuple[str, ...]

    def quote(self, role: str, row: int) -> str:
        """Begin a message about one cell."""
        cell = self.cells[role][row]
        shown = "blank" if pd.isna(cell) or cell == "" else repr(str(cell)[:40])
        return f"row {row}: {self.headers[role]} is {shown}"


@contextlib.contextmanager
def open_table(
    source: Source, layout: Layout, columns: Mapping[str, str] | None = None
) -> Iterator[Table]:
    """Read a file or a DataFrame, and name it in any InputError raised inside."""
    if isinstance(source, pd.DataFrame):
        with naming("the DataFrame (rows count from 0)"):
            yield _read_frame(source, HeaderSearch(layout, by_role(columns or {}, layout)))
    else:
        with naming(source):
            yield read_table(read_bytes(Path(source), MAX_FILE_BYTES), layout, columns)


def read_table(data: bytes, layout: Layout, columns: Mapping[str, str] | None = None) -> Table:
    """Read a table whose header fits `layout`. `columns` maps roles to headers by hand."""
    search = HeaderSearch(layout, by_role(columns or {}, layout))
    if data.startswith(_OLD_EXCEL_MAGIC):
        raise InputError("this workbook is .xls or has a password. Save it as .xlsx or CSV.")
    if data.startswith(ZIP_MAGIC):
        return _read_workbook(data, search)
    _refuse_length((data.count(b"\n") or data.count(b"\r")) - 1)
    return _read_delimited(decode(data), search)


def _refuse_length(rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"the table has over {MAX_ROWS:,} rows. Split it by animal or by month.")


def _read_delimited(text: str, search: HeaderSearch) -> Table:
    if "\0" in (text := text.rstrip("\0\x1a")):  # loggers pad their files with these
        raise InputError("this is not a text table, or it is damaged. Save it as CSV or .xlsx.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    heads = {separator: _head(text, separator) for separator in _SEPARATORS}
    for separator, head in heads.items():
        if (header_at := search.find(head)) is not None:
            position_of = _settle(head, header_at, search)
            grid = _parse(text.encode(), separator, head, header_at, position_of, search.layout)
            _refuse_overflow(grid, width=len(head[header_at]))
            return _tidy(grid, head[: header_at + 1], position_of, search, separator, notices=[])
    # Split at spaces, any title would look like the likeliest header.
    raise search.failure([head for separator, head in heads.items() if separator != " "])


def _head(text: str, separator: str) -> Rows:
    lines = io.StringIO(text[:_HEAD_CHARACTERS])
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in itertools.islice(rows, _HEAD_ROWS)]


def _settle(head: Rows, header_at: int, search: HeaderSearch) -> dict[str, int]:
    with naming(f"row {header_at + 1}"):
        return search.settle(head[header_at])


def _parse(
    data: bytes,
    separator: str,
    head: Rows,
    header_at: int,
    position_of: Mapping[str, int],
    layout: Layout,
) -> pd.DataFrame:
    """Split the rows under the header, and read as floats the columns that begin as such."""
    if (width := max(map(len, head))) > MAX_COLUMNS:
        raise InputError(f"the table has over {MAX_COLUMNS:,} columns. Delete the unused ones.")
    header, body = head[header_at], head[header_at + 1 :]
    # One spare, for a late row that ends in a separator. A byte shows whether a cell is blank.
    kinds: dict[int, Any] = dict.fromkeys(range(width + 1), "S1")
    kinds |= dict.fromkeys(position_of.values(), object)
    samples = {
        i: [row[i] for row in body if i < len(row) and row[i] != header[i]]
        for role, i in position_of.items()
        if role in layout.numbers
    }
    decimal, floats = plain_numbers(samples, separator)
    if floats:
        # A repeat of the header is known by its text cells, if there are any.
        has_text = len(floats) < len(position_of)
        missing = {i: [*MISSING, header[i] if has_text else ""] for i in floats}
        with contextlib.suppress(ValueError):  # a later cell is no plain number
            typed = kinds | dict.fromkeys(floats, float)
            return _split(data, separator, header_at + 1, typed, decimal=decimal, na_values=missing)
    return _split(data, separator, header_at + 1, kinds, na_filter=False)


def _split(
    data: bytes, separator: str, skipped: int, kinds: dict[int, Any], **options: Any
) -> pd.DataFrame:
    try:
        grid: pd.DataFrame = pd.read_csv(
            io.BytesIO(data),
            engine="c",
            sep=separator,
            header=None,
            skiprows=skipped,
            names=list(kinds),
            dtype=kinds,
            keep_default_na=False,  # "NA" may be a name
            skip_blank_lines=False,  # keeps the row numbers true
            skipinitialspace=True,
            **options,
        )
    except pd.errors.ParserError as error:
        if long_row := re.search(r"fields in line (\d+)", str(error)):
            raise _overflow(long_row[1]) from error
        open_quote = re.search(r"starting at row (\d+)", str(error))
        place = f"row {int(open_quote[1]) + 1}" if open_quote else "a row"
        raise InputError(f"{place} opens a quote that never ends. Close or remove it.") from error
    return grid.set_axis(grid.index + skipped + 1)


def _refuse_overflow(grid: pd.DataFrame, width: int) -> None:
    """Refuse cells beyond the header's, which mean that the others may have shifted."""
    for _, column in grid.iloc[:, width:].items():
        if (filled := _filled(column)).any():
            raise _overflow(column.index[filled][0])


def _filled(column: "pd.Series[Any]") -> NDArray[np.bool_]:
    values = np.asarray(column)
    if values.dtype.kind == "f":
        return ~np.isnan(values)
    if len(values) and isinstance(values[0], bytes):
        return values.astype("S1").view(np.uint8) > ord(" ")
    return np.asarray(values != "")


def _overflow(row: object) -> InputError:
    return InputError(
        f"row {row} has more cells than the header. Put quotes round a cell that holds the "
        "separator, such as a number with a decimal comma."
    )


def _read_workbook(data: bytes, search: HeaderSearch) -> Table:
    unzip(data, MAX_WORKBOOK_BYTES)  # only to refuse a damaged or oversized archive
    sheets = dict(_sheets(data))
    heads = {title: rows[:_HEAD_ROWS] for title, rows in sheets.items()}
    for title, head in heads.items():
        if (header_at := search.find(head)) is not None:
            others = [other for other in sheets if other != title and any(map(any, sheets[other]))]
            notices = [f"Read sheet {title} and left out {', '.join(others)}."] if others else []
            padded_columns = itertools.zip_longest(*sheets[title], fillvalue="")
            grid = pd.DataFrame(dict(enumerate(padded_columns)), dtype=object)
            grid = grid.set_axis(grid.index + 1).iloc[header_at + 1 :]
            position_of = _settle(head, header_at, search)
            return _tidy(grid, head[: header_at + 1], position_of, search, None, notices)
    raise search.failure(list(heads.values()))


def _sheets(data: bytes) -> Iterator[tuple[str, Rows]]:
    import openpyxl  # slow to import, and few tables need it

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs state too few rows
                rows = itertools.islice(sheet.values, _SHEET_ROWS)
                yield sheet.title, [[_text(v) for v in row[:MAX_COLUMNS]] for row in rows]
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise InputError("this is not a sound .xlsx workbook. Save it again, or as CSV.") from error


def _read_frame(frame: pd.DataFrame, search: HeaderSearch) -> Table:
    _refuse_length(len(frame))
    named = [name for name in frame.index.names if name is not None and name not in frame]
    frame = (frame.reset_index(named) if named else frame).reset_index(drop=True)
    header = [_text(name) for name in frame.columns]
    if search.find([header]) is None:
        raise search.failure([[header]])
    if frame.empty:
        raise InputError("it has no rows. Add some.")
    cells, position_of = {}, search.settle(header)
    for role, position in position_of.items():
        column = frame.iloc[:, position]
        if role in search.layout.numbers and column.dtype.kind in "iufmM":
            cells[role] = column if column.dtype.kind in "mM" else column.astype(float)
        else:
            codes, values = pd.factorize(column)
            # pandas makes floats of whole-number ids when one is missing.
            whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in values)
            cells[role] = pd.Series(np.array([*map(_text, whole), ""], object)[codes], dtype=object)
    headers = {role: header[position] for role, position in position_of.items()}
    return Table(pd.DataFrame(cells), headers, frozenset(search.chosen), None, ())


def _tidy(
    grid: pd.DataFrame,
    head: Rows,
    position_of: Mapping[str, int],
    search: HeaderSearch,
    separator: str | None,
    notices: list[str],
) -> Table:
    """Keep the columns that have roles. `head` ends with the header, and `grid` follows it."""
    headers = {role: head[-1][position] for role, position in position_of.items()}
    repeated = np.ones(len(grid), bool)
    for role, position in position_of.items():
        if grid[position].dtype.kind == "f":
            repeated &= grid[position].isna().to_numpy()
            continue
        text = np.array(list(map(str.strip, grid[position].tolist())), object)
        grid[position] = pd.Series(text, grid.index, object)
        # Where files were joined end to end, a byte-order mark may lead the repeated header.
        repeated[repeated] = np.isin(text[repeated], [headers[role], f"\ufeff{headers[role]}"])
    if all(grid[position].dtype.kind == "f" for position in position_of.values()):
        repeated[:] = False
    blank = np.ones(len(grid), bool)
    for _, column in grid.items():
        blank[blank] = ~_filled(column[blank])
    if titles := sum(map(any, head[:-1])):
        notices.append(f"Skipped {titles} row(s) of text above the header.")
    if repeated.any():
        notices.append(f"Skipped {repeated.sum()} repeat(s) of the header.")
    if (blank | repeated).all():
        raise InputError(f"there is nothing under the header in row {len(head)}. Add the rows.")
    cells = pd.DataFrame({role: grid[position] for role, position in position_of.items()})
    kept = cells[~(blank | repeated)]
    return Table(kept, headers, frozenset(search.chosen), separator, tuple(notices))


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()
