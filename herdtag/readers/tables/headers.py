"""Find a table's header row, and the role of each column."""

import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from herdtag.errors import InputError, Option, did_you_mean

# Only units that change nothing: "x (ft)" must not pass for metres.
_UNIT = re.compile(r"(?<=.)(m|metres|meters|dd|(decimal)?deg(rees)?|decimal|wgs84)$")

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    """The columns that one kind of table may have.

    Attributes
    ----------
    spellings
        For each role, its other headers, in lower case and without spaces or punctuation.
    needs
        Sets of roles. A row is the header if it has every role of one set.
    numbers
        Roles that may come as floats or datetimes instead of text, for speed in long tables.
    labels
        Roles with few distinct values, which come as categories, also for speed.
    extras
        Headers of further columns to read, by a role made up for each. They keep any other role.
    """

    spellings: Mapping[str, Sequence[str]]
    needs: Sequence[Sequence[str]]
    numbers: Collection[str] = ()
    labels: Collection[str] = ()
    extras: Mapping[str, str] = field(default_factory=dict)

    def role_of(self, header: str) -> str | None:
        """Recognise a header, whatever its case, punctuation and unit.

        Parameters
        ----------
        header
            A column's name, such as "LAT (°)".

        Returns
        -------
        str or None
            Its role, if it has one.
        """
        plain = _normalise_header(header)
        for spelling in (plain, _UNIT.sub("", plain)):
            for role, others in self.spellings.items():
                if spelling == role or spelling in others:
                    return role
        return None


@dataclass(frozen=True)
class HeaderSearch:
    """A layout, and the headers that the user assigned to roles."""

    layout: Layout
    chosen: Mapping[str, str]

    def match_roles(self, row: Sequence[str]) -> dict[str, list[int]]:
        """Return the columns that each role would have if `row` were the header."""
        found = {
            role: positions
            for role, header in self.chosen.items()
            if (positions := _find_columns(header, row))
        }
        taken = set(itertools.chain(*found.values()))
        for i, cell in enumerate(row):
            recognised = self.layout.role_of(cell)
            if recognised and recognised not in self.chosen and i not in taken:
                found.setdefault(recognised, []).append(i)
        return found

    def find_header(self, head: Rows) -> int | None:
        """Return the position of the header among the first rows."""
        for position, row in enumerate(head):
            roles = self.match_roles(row).keys()
            if any(roles >= {*need, *self.chosen} for need in self.layout.needs):
                return position
        return None

    def assign_roles(self, header: Sequence[str]) -> dict[str, int]:
        """Return the one column of each role."""
        position_of = {}
        for role, (position, *others) in self.match_roles(header).items():
            if others:
                raise InputError(
                    f"both {header[position]!r} and {header[others[0]]!r} could be {role}. "
                    "Rename one.",
                    cure=("Or choose with ", Option("columns", {role: "NAME"}), "."),
                )
            position_of[role] = position
        for role, name in self.layout.extras.items():
            if not (positions := _find_columns(name.strip(), header)):
                hint = did_you_mean(name, [cell for cell in header if cell])
                raise InputError(f"no column is called {name!r}. {hint}")
            if len(positions) > 1:
                raise InputError(f"{len(positions)} columns could be {name!r}. Rename all but one.")
            position_of[role] = positions[0]
        return position_of

    def explain_failure(self, heads: Sequence[Rows]) -> InputError:
        """Explain why no row is a header, quoting the likeliest."""
        rows = [[cell.strip() for cell in row if cell.strip()] for head in heads for row in head]
        if not any(_normalise_header(cell) for row in rows for cell in row):
            return InputError("the table is empty. Export it again.")
        cells = max(rows, key=lambda row: (len(self.match_roles(row)), len(row)))[:40]
        found = self.match_roles(cells)
        for role, header in self.chosen.items():
            if role not in found:
                return InputError(
                    f"no column is called {header!r}, the name given for {role}. "
                    + did_you_mean(header, cells)
                )
        wanted = " or ".join(f"[{', '.join(need)}]" for need in self.layout.needs)
        missing = min(([r for r in need if r not in found] for need in self.layout.needs), key=len)
        return InputError(
            f"found no header with the columns {wanted}; the likeliest row is "
            f"{[c[:40] for c in cells]}. Add a header row.",
            cure=(
                "Or name the columns, as in ",
                Option("columns", {missing[0] if missing else "ROLE": "NAME"}),
                ".",
            ),
        )


def resolve_roles(columns: Mapping[str, str], layout: Layout) -> dict[str, str]:
    """Return the user's choice of headers, under the layout's own names for the roles."""
    chosen = {}
    for given, header in columns.items():
        if (role := layout.role_of(given)) is None:
            raise InputError(
                Option("columns"),
                f" has no role {given!r}. {did_you_mean(given, layout.spellings)}",
            )
        chosen[role] = header.strip()
    return chosen


def _find_columns(header: str, row: Sequence[str]) -> list[int]:
    """Return the cells that spell a header exactly, or else but for case and punctuation."""
    exact = [i for i, cell in enumerate(row) if cell.strip() == header != ""]
    plain = _normalise_header(header)
    return exact or [i for i, cell in enumerate(row) if _normalise_header(cell) == plain != ""]


def _normalise_header(header: str) -> str:
    return re.sub(r"[\W_]+", "", header.casefold())
