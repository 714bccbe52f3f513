"""Find the paddocks in a file, and choose one by its name or index."""

import difflib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from herdtag.errors import InputError, Message, Option, did_you_mean
from herdtag.readers.boundaries.features import Feature, as_text
from herdtag.readers.boundaries.formats import read_features
from herdtag.readers.files import naming

_CHOOSE = ("Choose with ", Option("name"), " or ", Option("index"), ".")
_MAX_LISTED = 100


def option_text(option: object) -> str | None:
    """Return an option as text, since a config parser makes a number of a name such as 14."""
    return None if option is None else str(option).strip() or None


def read_paddocks(
    path: str | Path, columns: Mapping[str, str] | None
) -> tuple[list[Feature], int, list[str]]:
    """Return the features that have an area, the number that have none, and notices."""
    notices: list[str] = []
    with naming(path):
        features = read_features(Path(path), columns, notices)
        if paddocks := [feature for feature in features if feature.is_paddock]:
            return paddocks, len(features) - len(paddocks), notices
        cause = "there is no paddock here. Draw it as a polygon, or as a closed line."
        if lines := [feature.name for feature in features if feature.open_lines]:
            cause = f"the line {lines[0]} does not come back to its start. Close it."
        raise _with_notices(cause, notices)


def choose_paddock(
    paddocks: Sequence[Feature], name: str | None, index: int | None, notices: list[str]
) -> tuple[int, int | None]:
    """Return a paddock's row, and the number of its part if `name` ends in one, as North/2."""
    rows: Sequence[int] = range(len(paddocks))
    if index is not None and index not in rows:
        raise InputError(
            f"there is no paddock at index {index!r}. "
            f"The file has {_format_choices(paddocks, rows)}.",
            cure=_CHOOSE,
        )
    part_number = None
    if name is not None:
        rows = _match_name(paddocks, name, notices)
        is_whole = index in rows if index is not None else bool(rows)
        if not is_whole and (numbered := re.fullmatch(r"(.+)/(\d{1,5})", name)):
            rows, part_number = _match_name(paddocks, numbered[1], notices), int(numbered[2])
        if not rows:
            raise InputError(f"no paddock is called {name!r}. ", _suggest_paddock(paddocks, name))
    if index is not None:
        if index not in rows:
            raise InputError(
                f"the paddock at index {index} is {paddocks[index].name}, not {name}.",
                cure=("Give only one of ", Option("name"), " and ", Option("index"), "."),
            )
        return int(index), part_number
    if len(rows) > 1:
        cause = f"match {name!r}" if name else "are in the file"
        cure = ("Choose with ", Option("index"), ".") if name else _CHOOSE
        message = Message(
            f"{len(rows)} paddocks {cause}: {_format_choices(paddocks, rows)}.", cure=cure
        )
        raise _with_notices(message, notices[:3])
    return rows[0], part_number


def _match_name(paddocks: Sequence[Feature], name: str, notices: list[str]) -> list[int]:
    """Match the name exactly, else loosely, else against the other attributes."""
    if rows := [row for row, paddock in enumerate(paddocks) if paddock.name == name]:
        return rows
    wanted = _normalise_name(name)
    if rows := [
        row for row, paddock in enumerate(paddocks) if _normalise_name(paddock.name) == wanted
    ]:
        return rows
    field_by_row = {
        row: field
        for row, paddock in enumerate(paddocks)
        for field, value in paddock.attributes.items()
        if _normalise_name(as_text(value)) == wanted
    }
    if field_by_row:
        fields = ", ".join(dict.fromkeys(field_by_row.values()))
        notices.append(f"No paddock is called {name}: found it in the attribute {fields}.")
    return list(field_by_row)


def _suggest_paddock(paddocks: Sequence[Feature], name: str) -> str:
    names = [paddock.name for paddock in paddocks]
    if difflib.get_close_matches(name.casefold(), [other.casefold() for other in names], n=1):
        return did_you_mean(name, names)
    return Message(f"The file has {_format_choices(paddocks, range(len(paddocks)))}.", cure=_CHOOSE)


def _with_notices(cause: str, notices: Sequence[str]) -> InputError:
    """Return an error followed by notices, which may explain a missing or unexpected paddock."""
    return InputError(cause, *(Message(" ", notice) for notice in notices))


def _format_choices(paddocks: Sequence[Feature], rows: Sequence[int]) -> str:
    listed = ", ".join(f"[{row}] {paddocks[row].name}" for row in rows[:_MAX_LISTED])
    return listed + (f" and {len(rows) - _MAX_LISTED:,} more" if len(rows) > _MAX_LISTED else "")


def _normalise_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
