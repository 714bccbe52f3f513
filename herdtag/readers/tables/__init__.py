"""The one table reader: delimited text, a workbook or a DataFrame in, cells by role out.

`headers` finds the header row, and `delimited` splits text. `cells` and `roles` parse the result.
"""

import contextlib
import io
import itertools
import re
import unicodedata
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from herdtag.errors import InputError
from herdtag.readers.files import ZIP_MAGIC, decode, naming, read_bytes, unzip
from herdtag.readers.tables.delimited import HEAD_ROWS, MAX_COLUMNS, is_filled, read_body, read_head
from herdtag.readers.tables.headers import HeaderSearch, Layout, Rows, base_role, resolve_roles
from herdtag.words import counted

__all__ = ["Layout", "Source", "Table", "open_table", "read_table"]

MAX_ROWS = 50_000_000
MAX_FILE_BYTES = 5_000_000_000
_MAX_WORKBOOK_BYTES = 100_000_000  # unpacked
_SEPARATORS = ",;\t| "
_SHEET_ROWS = 1_048_576  # all that a spreadsheet can hold
_OLD_EXCEL_MAGIC = b"\xd0\xcf\x11\xe0"

Source = str | Path | pd.DataFrame


@dataclass(frozen=True)
class Table:
    """The rows under the header, without blank rows and repeats of the header.

    Attributes
    ----------
    cells
        A column for each role, indexed by the file's row from 1, or a DataFrame's from 0. Cells are
        stripped text, but see `Layout.numbers` and `Layout.labels`.
    headers
        Each role's header, as the file spells it.
    chosen
        The roles that the user assigned.
    separator
        What separates the cells. None for a workbook or a DataFrame.
    notices
        Sentences on whatever was skipped.
    categorical
        The roles whose column a DataFrame declared to hold categories, even if they are numbers.
    """

    cells: pd.DataFrame
    headers: Mapping[str, str]
    chosen: frozenset[str]
    separator: str | None
    notices: tuple[str, ...]
    categorical: frozenset[str] = frozenset()

    def find(self, *roles: str) -> list[str]:
        """List the columns of these roles, with any spare ones, those that the user chose first.

        Parameters
        ----------
        *roles
            Roles, in order of preference.

        Returns
        -------
        list of str
            Keys of `cells`, such as "tag" and, for a second such column, "tag#2".
        """
        found = [key for role in roles for key in self.headers if base_role(key) == role]
        return sorted(found, key=lambda key: key not in self.chosen)

    def quote(self, role: str, row: int) -> str:
        """Begin a message about one cell.

        Parameters
        ----------
        role, row
            The cell's column and index in `cells`.

        Returns
        -------
        str
            Text such as "row 3: Latitude is blank".
        """
        cell = self.cells[role][row]
        shown = {"": "blank", "nan": "blank", "NaT": "blank", "inf": "no number"}.get(
            str(cell), repr(str(cell)[:40])
        )
        return f"row {row}: {self.headers[role]} is {shown}"


@contextlib.contextmanager
def open_table(
    source: Source, layout: Layout, columns: Mapping[str, str] | None = None
) -> Iterator[Table]:
    """Read a table, and name its source in any InputError raised inside the `with` block.

    Parameters
    ----------
    source
        A DataFrame, or the path of delimited text or an .xlsx workbook, which may be gzipped.
    layout
        The roles to look for, and their usual headers.
    columns
        Headers by role, for any that `layout` does not recognise.

    Yields
    ------
    Table
        The columns that have a role.
    """
    if isinstance(source, pd.DataFrame):
        with naming("the DataFrame (rows count from 0)"):
            yield _read_frame(source, HeaderSearch(layout, resolve_roles(columns or {}, layout)))
    else:
        with naming(source):
            yield read_table(read_bytes(Path(source), MAX_FILE_BYTES), layout, columns)


def read_table(data: bytes, layout: Layout, columns: Mapping[str, str] | None = None) -> Table:
    """Read a table from bytes. Errors name no file, so the caller should, with `files.naming`.

    Parameters
    ----------
    data
        Delimited text, or an .xlsx workbook.
    layout
        The roles to look for, and their usual headers.
    columns
        Headers by role, for any that `layout` does not recognise.

    Returns
    -------
    Table
        The columns that have a role.
    """
    search = HeaderSearch(layout, resolve_roles(columns or {}, layout))
    if data.startswith(_OLD_EXCEL_MAGIC):
        raise InputError("this workbook is .xls or has a password. Save it as .xlsx or CSV.")
    if data.startswith(ZIP_MAGIC):
        return _read_workbook(data, search)
    if len(data) > 2 * MAX_ROWS:  # a row with anything in it takes two bytes
        _check_row_count((data.count(b"\n") or data.count(b"\r")) - 1)
    return _read_delimited(decode(data).encode(), search)


def _check_row_count(rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"the table has over {MAX_ROWS:,} rows. Split it by animal or by month.")


def _read_delimited(text: bytes, search: HeaderSearch) -> Table:
    if b"\0" in (text := text.rstrip(b"\0\x1a")):  # loggers pad their files with these
        raise InputError("this is not a text table, or it is damaged. Save it as CSV or .xlsx.")
    if re.search(b"\r[^\n]", text[:100_000]):  # pandas misreads a lone carriage return
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    heads = {}
    for separator in _SEPARATORS:
        head = heads[separator] = read_head(text, separator)
        if (header_at := search.find_header(head)) is not None:
            position_of = _assign_roles(head, header_at, search)
            grid = read_body(text, separator, head, header_at, position_of, search.layout)
            return _build_table(
                grid, head[: header_at + 1], position_of, search, separator, notices=[]
            )
    # Split at spaces, any title would look like the likeliest header.
    raise search.explain_failure([head for separator, head in heads.items() if separator != " "])


def _assign_roles(head: Rows, header_at: int, search: HeaderSearch) -> dict[str, int]:
    with naming(f"row {header_at + 1}"):
        return search.assign_roles(head[header_at])


def _read_workbook(data: bytes, search: HeaderSearch) -> Table:
    unzip(data, _MAX_WORKBOOK_BYTES)  # only to refuse a damaged or oversized archive
    sheets = dict(_read_sheets(data))
    heads = {title: rows[:HEAD_ROWS] for title, rows in sheets.items()}
    for title, head in heads.items():
        if (header_at := search.find_header(head)) is not None:
            others = [other for other in sheets if other != title and any(map(any, sheets[other]))]
            notices = [f"Read sheet {title} and left out {', '.join(others)}."] if others else []
            notices += [
                f"Sheet {other} has such a table too, and its {len(sheets[other]) - at - 1:,} rows "
                f"were not read. To use them, copy them under those of {title}."
                for other in others
                if (at := search.find_header(heads[other])) is not None
            ]
            padded_columns = itertools.zip_longest(*sheets[title], fillvalue="")
            grid = pd.DataFrame(dict(enumerate(padded_columns)), dtype=object)
            grid = grid.set_axis(grid.index + 1).iloc[header_at + 1 :]
            position_of = _assign_roles(head, header_at, search)
            return _build_table(grid, head[: header_at + 1], position_of, search, None, notices)
    raise search.explain_failure(list(heads.values()))


def _read_sheets(data: bytes) -> Iterator[tuple[str, Rows]]:
    import openpyxl  # slow to import, and few tables need it

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs state too few rows
                rows = itertools.islice(sheet.values, _SHEET_ROWS)
                yield sheet.title, [[_to_text(v) for v in row[:MAX_COLUMNS]] for row in rows]
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise InputError("this is not a valid .xlsx workbook. Save it again, or as CSV.") from error


def _read_frame(frame: pd.DataFrame, search: HeaderSearch) -> Table:
    _check_row_count(len(frame))
    named = [name for name in frame.index.names if name is not None and name not in frame]
    frame = (frame.reset_index(named) if named else frame).reset_index(drop=True)
    header = [_to_text(name) for name in frame.columns]
    if search.find_header([header]) is None:
        raise search.explain_failure([[header]])
    if frame.empty:
        raise InputError("it has no rows. Add some.")
    cells, position_of = {}, search.assign_roles(header)
    for role, position in position_of.items():
        column = frame.iloc[:, position]
        if base_role(role) in search.layout.numbers and column.dtype.kind in "iufmM":
            cells[role] = column if column.dtype.kind in "mM" else column.astype(float)
        else:
            labels = _strip_cells(column, as_label=True)
            cells[role] = (
                labels if base_role(role) in search.layout.labels else labels.astype(object)
            )
    headers = {role: header[position] for role, position in position_of.items()}
    categorical = frozenset(r for r, i in position_of.items() if frame.dtypes.iloc[i] == "category")
    return Table(pd.DataFrame(cells), headers, frozenset(search.chosen), None, (), categorical)


def _build_table(
    grid: pd.DataFrame,
    head: Rows,
    position_of: Mapping[str, int],
    search: HeaderSearch,
    separator: str | None,
    notices: list[str],
) -> Table:
    """Keep the columns that have roles. `head` ends with the header, and `grid` follows it."""
    headers = {role: head[-1][position] for role, position in position_of.items()}
    texts = {role: i for role, i in position_of.items() if grid[i].dtype.kind not in "fM"}
    for role, i in texts.items():
        grid[i] = _strip_cells(grid[i], as_label=base_role(role) in search.layout.labels)
    # Each column narrows the rows in question, so that most are looked at once.
    blank, repeated = np.ones(len(grid), bool), np.full(len(grid), bool(texts))
    for _, column in grid.items():
        blank[blank] = ~is_filled(column[blank])
    for role, i in position_of.items():
        left = grid[i][repeated]
        # Where files were joined end to end, a byte-order mark may lead the repeated header.
        spellings = [headers[role], f"\ufeff{headers[role]}"]
        repeated[repeated] = left.isin(spellings) if role in texts else left.isna()
    if titles := sum(map(any, head[:-1])):
        notices.append(f"Skipped {counted(titles, 'row')} of text above the header.")
    if repeated.any():
        notices.append(f"Skipped {counted(repeated.sum(), 'repeat')} of the header.")
    if (blank | repeated).all():
        raise InputError(f"there is nothing under the header in row {len(head)}. Add the rows.")
    cells = pd.DataFrame(
        {role: grid[position] for role, position in position_of.items()}, copy=False
    )
    kept = cells[~(blank | repeated)] if (blank | repeated).any() else cells
    return Table(kept, headers, frozenset(search.chosen), separator, tuple(notices))


def _strip_cells(column: "pd.Series[Any]", as_label: bool) -> "pd.Series[Any]":
    if not as_label:
        return pd.Series(list(map(str.strip, column.tolist())), column.index, object)
    labels = pd.Categorical(column)
    # pandas makes floats of a DataFrame's whole-number ids when one is missing.
    whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in labels.categories)
    # Names that look the same are the same, however their accents and spaces are stored.
    names = [" ".join(unicodedata.normalize("NFC", _to_text(value)).split()) for value in whole]
    distinct = pd.Categorical([*names, ""])  # a missing cell's code is -1
    return pd.Series(distinct.take(labels.codes), column.index)


def _to_text(value: object) -> str:
    return "" if value is None else str(value).strip()
