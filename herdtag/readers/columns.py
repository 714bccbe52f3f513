"""Parse ROLE=NAME assignments of a table's columns.

Kept out of `tables`, so that importing it does not load pandas.
"""

from collections.abc import Iterable

from herdtag.errors import InputError


def parse_columns(assignments: Iterable[str]) -> dict[str, str]:
    """Return the `columns` argument of a reader, from assignments as a user types them.

    >>> parse_columns(["latitude=Breite", "animal = Kuh"])
    {'latitude': 'Breite', 'animal': 'Kuh'}
    """
    columns = {}
    for assignment in assignments:
        role, _, header = (part.strip() for part in assignment.partition("="))
        if not (role and header):
            raise InputError(f"Column {assignment!r} is not ROLE=NAME, as in latitude=Breite.")
        columns[role] = header
    return columns
