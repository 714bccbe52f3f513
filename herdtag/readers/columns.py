"""The `--column ROLE=NAME` option of every command that reads a table."""

from collections.abc import Iterable

from herdtag.errors import InputError


def parse_columns(assignments: Iterable[str]) -> dict[str, str]:
    """Return the header that each role was given."""
    columns = {}
    for assignment in assignments:
        role, _, header = (part.strip() for part in assignment.partition("="))
        if not (role and header):
            raise InputError(f"Column {assignment!r} is not ROLE=NAME, as in latitude=Breite.")
        columns[role] = header
    return columns
