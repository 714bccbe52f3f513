"""Read the columns of a cue log that may explain its turns, such as breed or age."""

from collections.abc import Collection, Mapping

import pandas as pd

from herdtag.errors import InputError
from herdtag.readers.tables import Table
from herdtag.readers.tables.cells import MISSING, parse_numbers
from herdtag.words import counted


def check_covariates(table: Table, names: Mapping[str, str], reserved: Collection[str]) -> None:
    """Refuse a covariate whose column is named twice, or has one of the `reserved` roles."""
    role_of = {table.headers[role]: role for role in reserved if role in table.headers}
    headers = [table.headers[role] for role in names]
    for header in headers:
        if header in role_of:
            raise InputError(
                f"{header!r} cannot be a covariate, because the fit already uses it as "
                f"{role_of[header]}. Name a column that describes the cow or the burst."
            )
        if headers.count(header) > 1:
            raise InputError(f"{header!r} is named twice as a covariate. Name it once.")


def read_covariate(
    table: Table, role: str, animals: "pd.Series[str]", wanted: "pd.Index[int]", notices: list[str]
) -> "pd.Series[float] | pd.Series[str]":
    """Return numbers or levels for the `wanted` rows, filling blanks from all rows of `animals`."""
    cells = table.cells[role][animals.index].astype(object)
    numbers = None if role in table.categorical else _parse_if_numeric(table, role, cells)
    values = _merge_levels(table.headers[role], cells, notices) if numbers is None else numbers

    is_blank = values.isna() & values.index.isin(wanted)
    if is_blank.any():
        by_animal = values.groupby(animals)
        distinct = by_animal.transform("nunique")
        if len(unknown := values.index[is_blank & (distinct != 1)]):
            row = unknown[0]
            reason = "differ" if distinct[row] else "do not give it"
            raise InputError(
                f"{table.quote(role, row)}, and the other rows of animal {animals[row]} "
                f"{reason}. Fill it in, or leave out this covariate."
            )
        values = values.where(~is_blank, by_animal.transform("first"))
        notices.append(
            f"Filled {counted(is_blank.sum(), 'blank')} in {table.headers[role]} from the same "
            "animal's other rows."
        )
    return values.loc[wanted].reset_index(drop=True).astype(str if numbers is None else float)


def _parse_if_numeric(
    table: Table, role: str, cells: "pd.Series[str]"
) -> "pd.Series[float] | None":
    """Read a column as numbers if most of its cells are, or most of its distinct values."""
    filled = cells[~cells.isin(MISSING)]
    distinct = filled.drop_duplicates()
    parsed = parse_numbers(distinct, table.separator)
    numbers = cells.map(dict(zip(distinct, parsed, strict=True))).astype(float)
    if 2 * parsed.count() <= len(distinct) and 2 * numbers.count() <= len(filled):
        return None
    if len(strays := distinct.index[parsed.isna()]):
        raise InputError(
            f"{table.quote(role, strays[0])}, in a column of numbers. Write a number; or, if they "
            "name categories, put a letter before each."
        )
    return numbers


def _merge_levels(header: str, cells: "pd.Series[str]", notices: list[str]) -> "pd.Series[str]":
    """Give levels that differ only in case or spacing their commonest spelling. Blanks are NaN."""
    written = cells.value_counts(sort=False).sort_values(ascending=False, kind="stable").index
    # "None" is a level beside "Hay", and so is "-" beside "+".
    blanks = {*MISSING} - {"None", *(["-"] if "+" in written else [])}
    spellings: dict[str, list[str]] = {}
    for level in written.drop(list(blanks), errors="ignore"):
        spellings.setdefault("".join(level.casefold().split()), []).append(level)
    notices.extend(
        f"Took {', '.join(map(repr, others))} in {header} for {usual!r}."
        for usual, *others in spellings.values()
        if others
    )
    return cells.map({level: alike[0] for alike in spellings.values() for level in alike})
