"""The one table reader: delimited text, a workbook or a DataFrame in, cells by role out.

`headers` finds the header row, and `delimited` splits text. The other modules parse the result.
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
from herdtag.readers.files import (
    MAX_UNPACKED_BYTES,
    ZIP_MAGIC,
    check_memory,
    decode,
    naming,
    read_bytes,
    unzip,
    within_memory,
)
from herdtag.readers.tables.delimited import HEAD_ROWS, MAX_COLUMNS, is_filled, read_body, read_head
from herdtag.readers.tables.headers import HeaderSearch, Layout, Rows, base_role, resolve_roles
from herdtag.words import counted

__all__ = ["Layout", "Source", "Table", "open_table", "read_table"]

MAX_ROWS = 50_000_000
MAX_FILE_BYTES = 5_000_000_000
_MAX_WORKBOOK_BYTES = 100_000_000  # unpacked
_SHEET_ROWS = 1_048_576  # all that a spreadsheet can hold
_OLD_EXCEL_MAGIC = b"\xd0\xcf\x11\xe0"
_MEMORY_PER_BYTE, _MEMORY_PER_ROW_BYTES = 3, 150  # at the peak of reading tracks
_UNIT = re.compile(
    r"[(\[]?(m|metres|meters|ft|feet|km|°|deg(rees)?|rad(ians)?|utc|gmt)[)\]]?", re.I
)

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".gz")
SUMMARY_LABELS = ("total", "totals", "grand total", "sum", "mean", "average", "median")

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
    header_row
        Every header, with a role or not.
    """

    cells: pd.DataFrame
    headers: Mapping[str, str]
    chosen: frozenset[str]
    separator: str | None
    notices: tuple[str, ...]
    categorical: frozenset[str] = frozenset()
    header_row: tuple[str, ...] = ()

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

    def refuse(self, role: str, is_bad: "pd.Series[bool]", advice: str) -> None:
        """Raise an InputError if any cell of a column is bad.

        Parameters
        ----------
        role, is_bad
            The column, and a mark for each of some of its rows.
        advice
            What follows the quote of the first, from its punctuation on.
        """
        if is_bad.any():
            first, *others = is_bad.index[is_bad]
            if others:
                advice += (
                    f" Also correct {counted(len(others), 'later row')}, next row {others[0]}."
                )
            raise InputError(self.quote(role, first) + advice)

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
            str(cell), repr(f"{cell:.15g}" if isinstance(cell, float) else str(cell)[:40])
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
        A DataFrame, or the path of delimited text or an .xlsx workbook, which may be packed.
    layout
        The roles to look for, and their usual headers.
    columns
        Headers by role, for any that `layout` does not recognise.

    Yields
    ------
    Table
        The columns that have a role.
    """
    is_frame = isinstance(source, pd.DataFrame)
    with naming("the DataFrame (rows count from 0)" if is_frame else source), within_memory():
        if isinstance(source, pd.DataFrame):
            yield read_frame(source, layout, columns)
        else:
            yield read_table(read_file(Path(source)), layout, columns)


def read_file(path: Path) -> bytes:
    """Return the bytes of a table, out of any archive. One that cannot fit is refused unread."""
    data = read_bytes(path, MAX_FILE_BYTES, _MEMORY_PER_BYTE)
    return _unzip_table(data) if data.startswith(ZIP_MAGIC) else data


def _unzip_table(data: bytes) -> bytes:
    """Return the one table in a zip file, unless that is a workbook itself."""
    if b"[Content_Types].xml" in data:
        return data
    files = {
        name: content
        for name, content in unzip(data, MAX_UNPACKED_BYTES).items()
        if content and not re.search(r"(?i)(^|/)(\.|__macosx|readme|licen[cs]e|citation)", name)
    }
    tables = [name for name in files if name.lower().endswith(SUFFIXES[:-1])] or list(files)
    if len(tables) != 1:
        raise InputError(
            f"the archive holds {counted(len(tables), 'file')}, not one table. Unpack it, and give "
            "what was in it."
        )
    return files[tables[0]]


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
    rows = (data.count(b"\n") or data.count(b"\r")) if len(data) > 2 * MAX_ROWS else 0
    _check_row_count(rows - 1)
    check_memory(len(data) + _MEMORY_PER_ROW_BYTES * rows)
    text = _to_utf8(data).replace(b"\0", b"").rstrip(b"\x1a")  # loggers pad with these
    if re.search(b"\r[^\n]", text[:100_000]):  # pandas misreads a lone carriage return
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    separator, head = read_head(text, search)
    if (header_at := search.find_header(head)) is None:
        if re.search(b"[\x01-\x08]", text[:1_000]):
            raise InputError("this is not a text table, or it is damaged. Save it as CSV or .xlsx.")
        raise search.explain_failure(head)
    position_of = search.assign_roles(*head[header_at:])
    grid = read_body(text, separator, head, header_at, position_of, layout)
    return _build_table(grid, head, header_at, position_of, search, separator, notices=[])


def _to_utf8(data: bytes) -> bytes:
    text = decode(data)
    return data if text.isascii() and len(text) == len(data) else text.encode()  # saves a copy


def _check_row_count(rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"the table has over {MAX_ROWS:,} rows. Split it by animal or by month.")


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
                f"were not read. To use them, save that sheet as a file of its own."
                for other in others
                if (at := search.find_header(heads[other])) is not None
            ]
            padded_columns = itertools.zip_longest(*sheets[title], fillvalue="")
            grid = pd.DataFrame(dict(enumerate(padded_columns)), dtype=object)
            grid = grid.set_axis(grid.index + 1).iloc[header_at + 1 :]
            position_of = search.assign_roles(*head[header_at:])
            return _build_table(grid, head, header_at, position_of, search, None, notices)
    raise search.explain_failure([row for head in heads.values() for row in head])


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


def read_frame(frame: pd.DataFrame, layout: Layout, columns: Mapping[str, str] | None) -> Table:
    """Read a DataFrame as `read_table` reads bytes."""
    search = HeaderSearch(layout, resolve_roles(columns or {}, layout))
    _check_row_count(len(frame))
    named = [name for name in frame.index.names if name is not None and name not in frame]
    frame = (frame.reset_index(named) if named else frame).reset_index(drop=True)
    header = [_to_text(name) for name in frame.columns]
    if search.find_header([header]) is None:
        raise search.explain_failure([header])
    if frame.empty:
        raise InputError("it has no rows. Add some.")
    body = [[*map(_to_text, row)] for row in frame[:HEAD_ROWS].itertuples(index=False)]
    cells, position_of = {}, search.assign_roles(header, *body)
    for role, position in position_of.items():
        column = frame.iloc[:, position]
        if base_role(role) in layout.numbers and column.dtype.kind in "iufmM":
            cells[role] = column if column.dtype.kind in "mM" else column.astype(float)
        else:
            labels = _strip_cells(column, as_label=True)
            cells[role] = labels if base_role(role) in layout.labels else labels.astype(object)
    headers = {role: header[position] for role, position in position_of.items()}
    categorical = frozenset(r for r, i in position_of.items() if frame.dtypes.iloc[i] == "category")
    chosen = frozenset(search.chosen)
    return Table(pd.DataFrame(cells), headers, chosen, None, (), categorical, tuple(header))


def _build_table(
    grid: pd.DataFrame,
    head: Rows,
    header_at: int,
    position_of: Mapping[str, int],
    search: HeaderSearch,
    separator: str | None,
    notices: list[str],
) -> Table:
    """Keep the columns that have roles. `grid` holds the rows that follow the header."""
    headers = {role: head[header_at][position] for role, position in position_of.items()}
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
    if titles := sum(map(any, head[:header_at])):
        notices.append(f"Skipped {counted(titles, 'row')} of text above the header.")
    if repeated.any():
        notices.append(f"Skipped {counted(repeated.sum(), 'repeat')} of the header.")
    skipped = blank | repeated
    under = dict(enumerate(head[header_at + 1] if len(grid) and head[header_at + 1 :] else ()))
    units = {
        role: unit for role, i in position_of.items() if _UNIT.fullmatch(unit := under.get(i, ""))
    }
    if units and not any(re.search(r"\d", under.get(i, "")) for i in position_of.values()):
        headers |= {role: f"{headers[role]} ({unit.strip('()[]')})" for role, unit in units.items()}
        notices.append("Took the row under the header for units.")
        skipped[0] = True
    if 0 not in position_of.values():
        labels = [
            case(label).encode()
            for label in SUMMARY_LABELS
            for case in (str.lower, str.title, str.upper)
        ]
        first = grid[0].to_numpy() if separator else grid[0].str.encode("utf-8").to_numpy("S12")
        if (is_summary := np.isin(first, labels)).any():
            notices.append(f"Skipped {counted(is_summary.sum(), 'row')} of totals or means.")
            skipped |= is_summary
    if skipped.all():
        raise InputError(f"there is nothing under the header in row {header_at + 1}. Add the rows.")
    cells = pd.DataFrame({role: grid[i] for role, i in position_of.items()}, copy=False)
    kept, chosen = cells[~skipped] if skipped.any() else cells, frozenset(search.chosen)
    return Table(kept, headers, chosen, separator, tuple(notices), header_row=(*head[header_at],))


def _strip_cells(column: "pd.Series[Any]", as_label: bool) -> "pd.Series[Any]":
    if not as_label:
        return pd.Series(list(map(str.strip, column.tolist())), column.index, object)
    labels = pd.Categorical(column)
    # pandas makes floats of a DataFrame's whole-number ids when one is missing.
    whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in labels.categories)
    # Names that look the same are the same, however their accents and spaces are stored.
    names = [" ".join(unicodedata.normalize("NFC", _to_text(value)).split()) for value in whole]
    names = [re.sub("^'(?=[=+@-])", "", name) for name in names]  # as `write_csv` guards them
    distinct = pd.Categorical([*names, ""])  # a missing cell's code is -1
    return pd.Series(distinct.take(labels.codes), column.index)


def _to_text(value: object) -> str:
    return "" if value is None else str(value).strip()
