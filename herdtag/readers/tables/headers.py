"""Find a table's header row, and the role of each column."""

import functools
import itertools
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from herdtag.errors import InputError, Option, did_you_mean

# Only what changes nothing, or is applied later: "x (ft)" must not pass for metres.
_UNIT = re.compile(
    r"(?<=.)(m|metres|meters|dd|(decimal)?deg(rees)?|decimal|wgs84"
    r"|(?<=utc|gmt)\d+|([dmy]{6,8})?(hhmm(ss)?)?)$"
)

Rows = Sequence[Sequence[str]]


class Ranked(tuple[str, ...]):
    """Spellings in order of preference, of a role that several columns of one table may have."""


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
    check
        Given the roles that a header has, returns any further ones that it lacks.
    by_cells
        Given the first cells of the columns that have no role, returns roles for any of them.
    """

    spellings: Mapping[str, Sequence[str]]
    needs: Sequence[Sequence[str]]
    numbers: Collection[str] = ()
    labels: Collection[str] = ()
    extras: Mapping[str, str] = field(default_factory=dict)
    check: Callable[[Collection[str]], Sequence[str]] = lambda roles: ()
    by_cells: Callable[[Mapping[int, set[str]]], Mapping[str, int]] = lambda cells: {}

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
        return self._look_up(header)[1]

    def _look_up(self, header: str) -> tuple[int, str | None]:
        plain = normalise_header(header)
        return self._ranks.get(plain) or self._ranks.get(_UNIT.sub("", plain), (0, None))

    @functools.cached_property
    def _ranks(self) -> dict[str, tuple[int, str]]:
        """The place of each spelling among those of its role, and that role."""
        return {
            spelling: (rank, role)
            for role, others in reversed(list(self.spellings.items()))
            for rank, spelling in enumerate((normalise_header(role), *others))
        }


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
        for (_, role), i in sorted(
            (match, i) for i, match in enumerate(map(self.layout._look_up, row)) if match[1]
        ):
            if role and i not in taken and (role not in self.chosen or self._is_ranked(role)):
                found.setdefault(role, []).append(i)
        return found

    def count_roles(self, row: Sequence[str]) -> int:
        """Return how many roles a row names, or 0 for one, which a title may do by chance."""
        return count if (count := len(self.match_roles(row))) > 1 else 0

    def find_header(self, head: Rows) -> int | None:
        """Return the position of the header among the first rows."""
        for position, row in enumerate(head):
            roles = self.match_roles(row).keys()
            if any(roles >= {*need, *self.chosen} for need in self.layout.needs):
                return position
        return None

    def _is_ranked(self, role: str) -> bool:
        return isinstance(self.layout.spellings[role], Ranked)

    def assign_roles(self, header: Sequence[str], *body: Sequence[str]) -> dict[str, int]:
        """Return the column of each role, and any spare columns of ranked roles as "role#2"."""
        position_of: dict[str, int] = {}
        for role, (position, *others) in self.match_roles(header).items():
            if others and not self._is_ranked(role):
                raise ambiguity_error(role, header[position], header[others[0]])
            position_of |= {role: position} | {f"{role}#{n}": i for n, i in enumerate(others, 2)}
        free = [i for i in range(len(header)) if i not in position_of.values()]
        position_of |= self.layout.by_cells({i: {r[i] for r in body if r[i:]} for i in free})
        if missing := self.layout.check(position_of):
            raise _missing_columns_error(missing)
        for role, name in self.layout.extras.items():
            if not (positions := _find_columns(name.strip(), header)):
                hint = did_you_mean(name, [cell for cell in header if cell])
                raise InputError(f"no column is called {name!r}. {hint}")
            if len(positions) > 1:
                raise InputError(f"{len(positions)} columns could be {name!r}. Rename all but one.")
            position_of[role] = positions[0]
        return position_of

    def explain_failure(self, head: Rows) -> InputError:
        """Explain why no row is a header, quoting the likeliest."""
        rows = [[cell.strip() for cell in row if cell.strip()] for row in head]
        if not any(normalise_header(cell) for row in rows for cell in row):
            return InputError("the table is empty. Export it again.")
        cells = max(rows, key=lambda row: (self.count_roles(row), len(row)))
        found = self.match_roles(cells)
        if unknown := [
            f"no column is called {header!r}, the name given for {role}. "
            + did_you_mean(header, cells)
            for role, header in self.chosen.items()
            if not _find_columns(header, cells)
        ]:
            return InputError(" And ".join(unknown))
        if not found and not any(re.search("[A-Za-z]{2}", cell) for cell in cells):
            return InputError("no row names the columns. Add a header row.")
        lacks = [[role for role in need if role not in found] for need in self.layout.needs]
        wanted = " or ".join(f"[{', '.join(need)}]" for need in self.layout.needs)
        return _missing_columns_error(
            [*min(lacks, key=len), *self.layout.check(found)],
            f"found no header with the columns {wanted}; the likeliest row is "
            f"{[cell[:40] for cell in cells[:40]]}, where ",
        )


def _missing_columns_error(roles: Sequence[str], lead: str = "") -> InputError:
    """Refuse a table for all the columns that it lacks."""
    them, columns = ("it", "column") if len(roles) == 1 else ("them", "columns")
    option = Option("columns", dict.fromkeys(roles, "NAME"))
    return InputError(
        f"{lead}no column holds the {' or the '.join(roles)}. Add {them}.",
        cure=(f"Or name the {columns}, as in ", option, "."),
    )


def ambiguity_error(role: str, header: str, other: str) -> InputError:
    """Refuse two columns for one role."""
    cure = ("Or choose with ", Option("columns", {role: "NAME"}), ".") * (header != other)
    return InputError(f"both {header!r} and {other!r} could be {role}. Rename one.", cure=cure)


def base_role(key: str) -> str:
    """Return the role of a column, which may be a spare one such as "tag#2"."""
    return key.partition("#")[0]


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
    plain = normalise_header(header)
    return exact or [i for i, cell in enumerate(row) if normalise_header(cell) == plain != ""]


def normalise_header(header: str) -> str:
    """Return a header in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]+", "", header.casefold())
