"""Read paddocks from a table with one corner a row."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from herdtag.errors import InputError
from herdtag.readers.boundaries.features import Contents, Feature, Ring
from herdtag.readers.tables import Layout, Table, read_table
from herdtag.readers.tables.roles import COORDINATE_PAIRS, POSITION_SPELLINGS, read_positions

_LAYOUT = Layout(
    spellings={
        **POSITION_SPELLINGS,
        "paddock": (
            *("paddockname", "paddockid", "pasture", "pasturename", "pastureid"),
            *("field", "fieldname", "fieldid"),
        ),
        "name": (),  # of the paddock, or of the corner
        "ring": ("ringid", "ringno", "ringnumber", "ringindex"),
        "hole": ("holeid", "holeno", "holenumber", "ishole"),
    },
    needs=COORDINATE_PAIRS,
)


def read_corners(data: bytes, columns: Mapping[str, str] | None) -> Contents:
    """Read each run of rows with one name as a paddock, with its corners in row order."""
    table = read_table(data, _LAYOUT, columns)
    contents = Contents(notices=list(table.notices))
    points = read_positions(table, contents.notices)
    in_degrees = "latitude" in points

    names = _names(table, contents.notices)
    # Unless rings are labelled, a name that comes back further down is another paddock.
    paddock_of_row = names if _ring_roles(table.cells) else (names != names.shift()).cumsum()
    for _, rows in table.cells.groupby(paddock_of_row, sort=False):
        name = names.loc[rows.index].iloc[0]
        if len(rows) < 3 and len(rows) < len(names):
            contents.notices.append(
                f"Row {rows.index[0]} gives {name!r} fewer than three corners: "
                "if the name is mistyped, another paddock lacks them."
            )
        feature = Feature({}, assumed_crs="EPSG:4326" if in_degrees else "local", name=name)
        with feature.deferring_errors():
            _refuse_gaps(table, points.loc[rows.index])
            feature.add_polygon(_rings(rows, points))
        contents.features.append(feature)
    return contents


def _names(table: Table, notices: list[str]) -> "pd.Series[str]":
    """Return the paddock of each row."""
    role = "name" if "name" in table.chosen or "paddock" not in table.headers else "paddock"
    unnamed = pd.Series("", index=table.cells.index)
    if role not in table.headers:
        return unnamed
    # A sheet often names a paddock only in its first row, or in a merged cell.
    written = table.cells[role].str.split().str.join(" ")
    names = written.mask(written == "").ffill().fillna("")
    if role == "name" and role not in table.chosen and (names.value_counts() < 3).mean() > 0.5:
        notices.append(f"Took column {table.headers[role]} for names of corners, not paddocks.")
        return unnamed
    if (names != written).any():
        notices.append("Gave rows with no paddock name the name above them.")
    return names


def _refuse_gaps(table: Table, points: pd.DataFrame) -> None:
    """Refuse a row with no position: leaving a corner out would move the fence."""
    for row, column in np.argwhere(points.isna()):
        number, role = points.index[row], points.columns[column]
        cell = table.cells[role][number]
        cause = f"is {cell!r:.40}, not a number" if cell else "is blank"
        raise InputError(
            f"row {number}: {table.headers[role]} {cause}. Correct the row, or delete it."
        )


def _ring_roles(rows: pd.DataFrame) -> list[str]:
    return [role for role in ("ring", "hole") if role in rows]


def _rings(rows: pd.DataFrame, points: pd.DataFrame) -> list[Ring]:
    """Split a paddock's rows by their ring and hole labels."""
    labels = _ring_roles(rows)
    groups = [group for _, group in rows.groupby(labels, sort=False)] if labels else [rows]
    rings = []
    for group in groups:
        if len(group) < 3 and len(groups) > 1:
            raise InputError(
                f"row {group.index[0]}: this ring has fewer than three corners. "
                "Give all the rows of a ring the same label."
            )
        rings.append(Ring(points.loc[group.index].to_numpy(), group.index.to_numpy(), "row"))
    return rings
