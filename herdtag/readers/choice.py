"""Find the paddock that the user means among a file's features."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from herdtag.errors import InputError, did_you_mean
from herdtag.readers.features import Feature, as_text

_OPTIONS = "--name or --index (fence.name=, fence.index=)"
_MAX_LISTED = 100


def paddocks_among(features: Sequence[Feature], notices: Sequence[str]) -> list[Feature]:
    """Return the features that have an area, in file order; there must be one."""
    if paddocks := [feature for feature in features if feature.is_paddock]:
        return paddocks
    cause = "there is no paddock here. Draw it as a polygon, or as a closed line."
    if lines := [feature.name for feature in features if feature.open_lines]:
        cause = f"the line {lines[0]} does not come back to its start. Close it, or draw a polygon."
    raise InputError(" ".join([cause, *notices]))


def choose(
    paddocks: Sequence[Feature], name: str | None, index: int | None, notices: list[str]
) -> tuple[int, int | None]:
    """Return a paddock's row, and the number of its part if `name` ends in one, as North/2."""
    rows: Sequence[int] = range(len(paddocks))
    if index is not None and index not in rows:
        raise InputError(
            f"there is no paddock at index {index!r}. "
            f"Choose with {_OPTIONS}: {_listing(paddocks, rows)}."
        )
    part_number = None
    if name is not None:
        rows = _rows_called(paddocks, name, notices)
        if not rows and (numbered := re.fullmatch(r"(.+)/(\d{1,5})", name)):
            rows, part_number = _rows_called(paddocks, numbered[1], notices), int(numbered[2])
        if not rows:
            raise InputError(f"no paddock is called {name!r}. {_suggestion(paddocks, name)}")
    if index is not None:
        if index not in rows:
            raise InputError(
                f"the paddock at index {index} is {paddocks[index].name}, not {name}. "
                f"Give only one of {_OPTIONS}."
            )
        return int(index), part_number
    if len(rows) > 1:
        cause = f"match {name!r}" if name else "are in the file"
        options = "--index (fence.index=)" if name else _OPTIONS
        message = (
            f"{len(rows)} paddocks {cause}. Choose with {options}: {_listing(paddocks, rows)}."
        )
        raise InputError(" ".join([message, *notices[:3]]))  # they may explain an unexpected one
    return rows[0], part_number


def _rows_called(paddocks: Sequence[Feature], name: str, notices: list[str]) -> list[int]:
    """Match the name exactly, else loosely, else against the other attributes."""
    if rows := [row for row, paddock in enumerate(paddocks) if paddock.name == name]:
        return rows
    wanted = _folded(name)
    if rows := [row for row, paddock in enumerate(paddocks) if _folded(paddock.name) == wanted]:
        return rows
    field_by_row = {
        row: field
        for row, paddock in enumerate(paddocks)
        for field, value in paddock.attributes.items()
        if _folded(as_text(value)) == wanted
    }
    if field_by_row:
        fields = ", ".join(dict.fromkeys(field_by_row.values()))
        notices.append(f"No paddock is called {name}: found it in the attribute {fields}.")
    return list(field_by_row)


def _suggestion(paddocks: Sequence[Feature], name: str) -> str:
    names = [paddock.name for paddock in paddocks]
    if difflib.get_close_matches(name.casefold(), [other.casefold() for other in names], n=1):
        return did_you_mean(name, names)
    return f"Choose with {_OPTIONS}: {_listing(paddocks, range(len(paddocks)))}."


def _listing(paddocks: Sequence[Feature], rows: Sequence[int]) -> str:
    listed = ", ".join(f"[{row}] {paddocks[row].name}" for row in rows[:_MAX_LISTED])
    return listed + (f" and {len(rows) - _MAX_LISTED:,} more" if len(rows) > _MAX_LISTED else "")


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
