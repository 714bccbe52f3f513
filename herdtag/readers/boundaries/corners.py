"""Read paddocks from a table with one corner a row."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from herdtag.errors import InputError
from herdtag.readers.boundaries.features import Feature, Ring
from herdtag.readers.tables import Layout, Table, read_table
from herdtag.readers.tables.cells import scale_of
from herdtag.readers.tables.roles import (
    COORDINATE_PAIRS,
    POSITION_SPELLINGS,
    find_hemispheres,
    read_positions,
)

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
    by_cells=find_hemispheres,
)


def read_corners(
    data: bytes, columns: Mapping[str, str] | None, notices: list[str]
) -> list[Feature]:
    """Read each run of rows with one name as a paddock, with its corners in row order."""
    table = read_table(data, _LAYOUT, columns)
    notices += table.notices
    points = read_positions(table, notices)
    in_degrees = "latitude" in points

    names = _names(table, notices)
    # Unless rings are labelled, a name that comes back further down is another paddock.
    paddock_of_row = names if _ring_roles(table.cells) else (names != names.shift()).cumsum()
    features = []
    for _, rows in table.cells.groupby(paddock_of_row, sort=False):
        name = names.loc[rows.index].iloc[0]
        if len(rows) < 3 and len(rows) < len(names):
            notices.append(
                f"Row {rows.index[0]} gives {name!r} fewer than three corners: "
                "if the name is mistyped, another paddock lacks them."
            )
        feature = Feature({}, assumed_crs="EPSG:4326" if in_degrees else "local", name=name)
        feature.unit_m = 1 if in_degrees else scale_of(table.headers["x"], {"ft|feet": 0.3048})
        with feature.deferring_errors():
            _refuse_gaps(table, points.loc[rows.index])
            for rings in _parts(rows, points.loc[rows.index]):
                feature.add_polygon(rings)
        features.append(feature)
    return features


def _names(table: Table, notices: list[str]) -> "pd.Series[str]":
    """Return the paddock of each row: from the better column that is filled, or the row above."""
    written = pd.Series("", index=table.cells.index)
    roles = [role for role in ("paddock", "name") if role in table.headers]
    for role in [role for role in roles if role in table.chosen] or roles:
        column = table.cells[role].str.split().str.join(" ")
        if role == "name" and role not in table.chosen:
            if (_fill_down(column).value_counts() < 3).mean() > 0.5:
                notices.append(f"Took column {table.headers[role]} for names of corners.")
                continue
            # It may be a farm's or a surveyor's, so it stands in only for a paddock with no name.
            run = (_fill_down(column) != _fill_down(column).shift()).cumsum()
            column = column.mask((written != "").groupby(run).transform("any"), "")
        written = written.mask(written == "", column)
    if ((names := _fill_down(written)) != written).any():
        notices.append("Gave rows with no paddock name the name above them.")
    return names


def _fill_down(cells: "pd.Series[str]") -> "pd.Series[str]":
    """A sheet often names a paddock only in its first row, or in a merged cell."""
    return cells.mask(cells == "").ffill().fillna("")


def _refuse_gaps(table: Table, points: pd.DataFrame) -> None:
    """Refuse a row with no position: leaving a corner out would move the fence."""
    for row, column in np.argwhere(points.isna()):
        number, role = points.index[row], points.columns[column]
        cell = table.cells[role][number]
        cause = f"is {cell!r:.40}, not a number" if cell else "is blank"
        raise InputError(f"row {number}: {table.headers[role]} {cause}. Correct it.")


def _ring_roles(rows: pd.DataFrame) -> list[str]:
    return [role for role in ("ring", "hole") if role in rows]


def _parts(rows: pd.DataFrame, points: pd.DataFrame) -> list[list[Ring]]:
    """Split a paddock's rows by their ring and hole labels, or else where a ring closes."""
    labels = [rows[role] for role in _ring_roles(rows)]
    groups = [group for _, group in points.groupby(labels or _number_loops(points), sort=False)]
    if len(groups) > 1 and (short := [group for group in groups if len(group) < 3]):
        raise InputError(
            f"row {short[0].index[0]}: this ring has fewer than three corners. "
            "Give all the rows of a ring the same label."
        )
    rings = [Ring(group.to_numpy(), group.index.to_numpy(), "row") for group in groups]
    return [rings] if labels else [[ring] for ring in rings]


def _number_loops(points: pd.DataFrame) -> np.ndarray:
    """Number each row's loop if all are closed. As one ring, two paddocks would be merged."""
    corners, loops, start = points.to_numpy().tolist(), np.zeros(len(points), int), 0
    for i, corner in enumerate(corners):
        loops[i] = start
        if i >= start + 3 and corner == corners[start] != corners[i - 1]:
            start = i + 1
    return loops * (start == len(corners))
