"""The one table reader: delimited text or a workbook in, text cells by role out.

Errors name the row but not the file: call it inside `files.naming(path)`.
"""

import csv
import io
import itertools
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from herdtag.errors import InputError, did_you_mean
from herdtag.readers.files import ZIP_MAGIC, decode, unzip

MAX_COLUMNS = 1_000
MAX_WORKBOOK_BYTES = 100_000_000  # unpacked
_HEAD_ROWS = 200
_HEAD_CHARACTERS = 100_000
_SEPARATORS = ",;\t| "
_SHEET_ROWS = 1_048_576  # all that a spreadsheet can hold
_OLD_EXCEL_MAGIC = b"\xd0\xcf\x11\xe0"
# Only units that change nothing: "x (ft)" must not pass for metres.
_UNIT = re.compile(r"(?<=.)(m|metres|meters|dd|(decimal)?deg(rees)?|decimal|wgs84)$")

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    """The columns that one kind of table may have."""

    spellings: Mapping[str, Sequence[str]]  # role -> its other headers, lower case, unspaced
    needs: Sequence[Sequence[str]]  # a header row has every role of one of these

    def role_of(self, header: str) -> str | None:
        """Return the role that `header` spells, whatever its case, punctuation and unit."""
        plain = _plain(header)
        for spelling in (plain, _UNIT.sub("", plain)):
            for role, others in self.spellings.items():
                if spelling == role or spelling in others:
                    return role
        return None


@dataclass(frozen=True)
class Table:
    """The rows under the header, without blank rows and repeats of the header."""

    cells: pd.DataFrame  # stripped text; a column a role; indexed by the file's row, from 1
    headers: Mapping[str, str]  # role -> header as the file spells it
    chosen: frozenset[str]  # the roles that the user assigned
    separator: str | None  # None for a workbook
    notices: tuple[str, ...]


def read_table(data: bytes, layout: Layout, columns: Mapping[str, str] | None = None) -> Table:
    """Read a table whose header fits `layout`. `columns` maps roles to headers by hand."""
    search = _HeaderSearch(layout, _by_role(columns or {}, layout))
    if data.startswith(_OLD_EXCEL_MAGIC):
        raise InputError("this workbook is .xls or has a password. Save it as .xlsx or CSV.")
    if data.startswith(ZIP_MAGIC):
        return _read_workbook(data, search)
    return _read_delimited(decode(data), search)


@dataclass(frozen=True)
class _HeaderSearch:
    layout: Layout
    chosen: Mapping[str, str]

    def positions(self, row: Sequence[str]) -> dict[str, list[int]]:
        """Return the columns that each role would have if `row` were the header."""
        found: dict[str, list[int]] = {}
        for role, header in self.chosen.items():
            exact = [i for i, cell in enumerate(row) if cell.strip() == header]
            alike = [i for i, cell in enumerate(row) if _plain(cell) == _plain(header) != ""]
            if exact or alike:
                found[role] = exact or alike
        taken = set(itertools.chain(*found.values()))
        for i, cell in enumerate(row):
            spelled = self.layout.role_of(cell)
            if spelled and spelled not in self.chosen and i not in taken:
                found.setdefault(spelled, []).append(i)
        return found

    def find(self, head: Rows) -> int | None:
        """Return the position of the header among the first rows."""
        for position, row in enumerate(head):
            roles = self.positions(row).keys()
            if any(roles >= {*need, *self.chosen} for need in self.layout.needs):
                return position
        return None

    def failure(self, heads: Sequence[Rows]) -> InputError:
        """Explain why no row is a header, quoting the likeliest."""
        rows = [[cell.strip() for cell in row if cell.strip()] for head in heads for row in head]
        if not any(_plain(cell) for row in rows for cell in row):
            return InputError("the table is empty. Export it again.")
        cells = max(rows, key=lambda row: (len(self.positions(row)), len(row)))[:20]
        for role, header in self.chosen.items():
            if role not in self.positions(cells):
                return InputError(
                    f"no column is called {header!r} (--column {role}=). "
                    + did_you_mean(header, cells)
                )
        wanted = ", or ".join(" and ".join(need) for need in self.layout.needs)
        return InputError(
            f"found no header with {wanted}; the likeliest row is {[c[:40] for c in cells]}. "
            "Add a header row, or name the columns with --column ROLE=NAME, "
            f"as in --column {self.layout.needs[0][0]}=NAME."
        )


def _by_role(columns: Mapping[str, str], layout: Layout) -> dict[str, str]:
    chosen = {}
    for typed, header in columns.items():
        if (role := layout.role_of(typed)) is None:
            raise InputError(
                f"--column has no role {typed!r}. {did_you_mean(typed, layout.spellings)}"
            )
        chosen[role] = header.strip()
    return chosen


def _read_delimited(text: str, search: _HeaderSearch) -> Table:
    if "\0" in (text := text.rstrip("\0\x1a")):  # loggers pad their files with these
        raise InputError("this is not a text table, or it is damaged. Save it as CSV or .xlsx.")
    heads = {separator: _head(text, separator) for separator in _SEPARATORS}
    for separator, head in heads.items():
        if (header_at := search.find(head)) is not None:
            grid = _parse(text, separator, width=max(map(len, head)))
            _refuse_overflow(grid.iloc[header_at:], width=len(head[header_at]))
            return _tidy(grid, header_at, search, separator, notices=[])
    # Split at spaces, any title would look like the likeliest header.
    raise search.failure([head for separator, head in heads.items() if separator != " "])


def _head(text: str, separator: str) -> Rows:
    lines = io.StringIO(text[:_HEAD_CHARACTERS], newline=None)
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return list(itertools.islice(rows, _HEAD_ROWS))


def _parse(text: str, separator: str, width: int) -> pd.DataFrame:
    if width > MAX_COLUMNS:
        raise InputError(f"the table has over {MAX_COLUMNS:,} columns. Delete the unused ones.")
    try:
        return pd.read_csv(
            io.StringIO(text, newline=None),
            engine="c",
            sep=separator,
            header=None,
            names=range(width + 1),  # one spare, for a late row that ends in a separator
            dtype=str,
            na_filter=False,  # "NA" and "007" may be names
            skip_blank_lines=False,  # keeps the row numbers true
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        if long_row := re.search(r"fields in line (\d+)", str(error)):
            raise _overflow(long_row[1]) from error
        open_quote = re.search(r"starting at row (\d+)", str(error))
        place = f"row {int(open_quote[1]) + 1}" if open_quote else "a row"
        raise InputError(f"{place} opens a quote that never ends. Close or remove it.") from error


def _refuse_overflow(grid: pd.DataFrame, width: int) -> None:
    """Refuse cells beyond the header's, which mean that the others may have shifted."""
    for _, column in grid.iloc[:, width:].items():
        if len(filled := column.index[column.str.strip() != ""]):
            raise _overflow(filled[0] + 1)


def _overflow(row: object) -> InputError:
    return InputError(
        f"row {row} has more cells than the header. Put quotes round a cell that holds the "
        "separator, such as a number with a decimal comma."
    )


def _read_workbook(data: bytes, search: _HeaderSearch) -> Table:
    unzip(data, MAX_WORKBOOK_BYTES)  # only to refuse a damaged or oversized archive
    sheets = dict(_sheets(data))
    heads = {title: rows[:_HEAD_ROWS] for title, rows in sheets.items()}
    for title, head in heads.items():
        if (header_at := search.find(head)) is not None:
            others = [other for other in sheets if other != title and any(map(any, sheets[other]))]
            notices = [f"Read sheet {title} and left out {', '.join(others)}."] if others else []
            padded_columns = itertools.zip_longest(*sheets[title], fillvalue="")
            grid = pd.DataFrame(dict(enumerate(padded_columns)), dtype=str)
            return _tidy(grid, header_at, search, None, notices)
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


def _tidy(
    grid: pd.DataFrame,
    header_at: int,
    search: _HeaderSearch,
    separator: str | None,
    notices: list[str],
) -> Table:
    grid = pd.DataFrame({label: column.str.strip() for label, column in grid.items()})
    grid.index += 1
    header = list(grid.iloc[header_at])
    position_of = {}
    for role, (position, *rivals) in search.positions(header).items():
        if rivals:
            raise InputError(
                f"row {header_at + 1}: both {header[position]!r} and {header[rivals[0]]!r} could "
                f"be {role}. Rename one, or choose with --column {role}=NAME."
            )
        position_of[role] = position
    headers = {role: header[position] for role, position in position_of.items()}

    filled = grid.ne("").any(axis="columns")
    cells = pd.DataFrame({role: grid[position] for role, position in position_of.items()})
    cells = cells[filled & (cells.index > header_at + 1)]
    # Where files were joined end to end, a byte-order mark may lead the repeated header.
    repeats = pd.DataFrame({r: cells[r].str.lstrip("\ufeff") == headers[r] for r in headers})
    repeated = repeats.all(axis="columns")
    if titles := filled.iloc[:header_at].sum():
        notices.append(f"Skipped {titles} row(s) of text above the header.")
    if repeated.any():
        notices.append(f"Skipped {repeated.sum()} repeat(s) of the header.")
    if repeated.all():
        raise InputError(f"there is nothing under the header in row {header_at + 1}. Add the rows.")
    return Table(cells[~repeated], headers, frozenset(search.chosen), separator, tuple(notices))


def _plain(header: str) -> str:
    return re.sub(r"[\W_]+", "", header.casefold())


def _text(value: object) -> str:
    return "" if value is None else str(value)
