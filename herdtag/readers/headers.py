"""Find a table's header row, and the role of each column."""

import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from herdtag.errors import InputError, did_you_mean

# Only units that change nothing: "x (ft)" must not pass for metres.
_UNIT = re.compile(r"(?<=.)(m|metres|meters|dd|(decimal)?deg(rees)?|decimal|wgs84)$")

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    """The columns that one kind of table may have."""

    spellings: Mapping[str, Sequence[str]]  # role -> its other headers, lower case, unspaced
    needs: Sequence[Sequence[str]]  # a header row has every role of one of these
    # For speed, in long tables:
    numbers: Collection[str] = ()  # roles that may come as floats or datetimes instead of text
    labels: Collection[str] = ()  # roles of few distinct values, which come as categories

    def role_of(self, header: str) -> str | None:
        """Return the role that `header` spells, whatever its case, punctuation and unit."""
        plain = _plain(header)
        for spelling in (plain, _UNIT.sub("", plain)):
            for role, others in self.spellings.items():
                if spelling == role or spelling in others:
                    return role
        return None


@dataclass(frozen=True)
class HeaderSearch:
    """A layout, and the headers that the user chose by hand."""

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

    def settle(self, header: Sequence[str]) -> dict[str, int]:
        """Return the one column of each role."""
        position_of = {}
        for role, (position, *rivals) in self.positions(header).items():
            if rivals:
                raise InputError(
                    f"both {header[position]!r} and {header[rivals[0]]!r} could be {role}. "
                    f"Rename one, or choose with --column {role}=NAME."
                )
            position_of[role] = position
        return position_of

    def failure(self, heads: Sequence[Rows]) -> InputError:
        """Explain why no row is a header, quoting the likeliest."""
        rows = [[cell.strip() for cell in row if cell.strip()] for head in heads for row in head]
        if not any(_plain(cell) for row in rows for cell in row):
            return InputError("the table is empty. Export it again.")
        cells = max(rows, key=lambda row: (len(self.positions(row)), len(row)))[:40]
        found = self.positions(cells)
        for role, header in self.chosen.items():
            if role not in found:
                return InputError(
                    f"no column is called {header!r} (--column {role}=). "
                    + did_you_mean(header, cells)
                )
        wanted = " or ".join(f"[{', '.join(need)}]" for need in self.layout.needs)
        missing = min(([r for r in need if r not in found] for need in self.layout.needs), key=len)
        return InputError(
            f"found no header with the columns {wanted}; the likeliest row is "
            f"{[c[:40] for c in cells]}. Add a header row, or name the columns with --column "
            f"ROLE=NAME, as in --column {missing[0] if missing else 'ROLE'}=NAME."
        )


def by_role(columns: Mapping[str, str], layout: Layout) -> dict[str, str]:
    """Return the user's choice of headers, under the layout's own names for the roles."""
    chosen = {}
    for typed, header in columns.items():
        if (role := layout.role_of(typed)) is None:
            raise InputError(
                f"--column has no role {typed!r}. {did_you_mean(typed, layout.spellings)}"
            )
        chosen[role] = header.strip()
    return chosen


def _plain(header: str) -> str:
    return re.sub(r"[\W_]+", "", header.casefold())
