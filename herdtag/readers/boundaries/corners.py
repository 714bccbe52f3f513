"""Read paddocks, lines or points from a table with one position a row."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from herdtag.errors import InputError
from herdtag.readers.boundaries.features import Drawing, Feature, Ring, RowsAs
from herdtag.readers.tables import Layout, Table, read_table
from herdtag.readers.tables.cells import scale_of
from herdtag.readers.tables.headers import Ranked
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
_OWN_NAMES = Ranked(("trough", "troughname", "water", "waterpoint", "label", "title", "id"))
_LINE_NAMES = Ranked(
    noun + suffix
    for noun in ("line", "wire", "fence", "paddock", "pasture", "field")
    for suffix in ("", "name", "id", "no")
)
_LAYOUTS = {
    "points": replace(_LAYOUT, spellings={**_LAYOUT.spellings, "name": _OWN_NAMES}),
    "lines": replace(_LAYOUT, spellings={**_LAYOUT.spellings, "paddock": _LINE_NAMES}),
    "polygons": _LAYOUT,
}


def read_corners(
    data: bytes, columns: Mapping[str, str] | None, notices: list[str], rows_as: RowsAs
) -> list[Feature]:
    """Read each run of rows with one name as a paddock or a line, or each row as a point."""
    table = read_table(data, _LAYOUTS[rows_as], columns)
    notices += table.notices
    points = read_positions(table, notices)
    if rows_as == "points":
        return [_read_points(table, points)]

    names = _names(table, 2 if rows_as == "lines" else 3, notices)
    # Unless rings are labelled, a name that comes back further down is another paddock.
    paddock_of_row = names if _ring_roles(table.cells) else (names != names.shift()).cumsum()
    features = []
    for _, rows in table.cells.groupby(paddock_of_row, sort=False):
        name = names.loc[rows.index].iloc[0]
        if rows_as == "polygons" and len(rows) < 3 and len(rows) < len(names):
            notices.append(
                f"Row {rows.index[0]} gives {name!r} fewer than three corners: "
                "if the name is mistyped, another paddock lacks them."
            )
        feature = _start_feature(table, points, name)
        with feature.deferring_errors():
            _refuse_gaps(table, points.loc[rows.index])
            if rows_as == "lines":
                for line in _split_rings(rows, points.loc[rows.index]):
                    feature.add_line(line)
            else:
                for rings in _parts(rows, points.loc[rows.index]):
                    feature.add_polygon(rings)
        features.append(feature)
    return features


def _start_feature(table: Table, points: pd.DataFrame, name: str) -> Feature:
    if "latitude" in points:
        return Feature({}, assumed_crs="EPSG:4326", name=name, has_degree_headers=True)
    unit_m = scale_of(table.headers["x"], {"ft|feet": 0.3048})
    return Feature({}, assumed_crs="local", name=name, unit_m=unit_m)


def _read_points(table: Table, points: pd.DataFrame) -> Feature:
    _refuse_gaps(table, points)
    feature = _start_feature(table, points, "")
    names = table.cells["name"] if "name" in table.headers else [""] * len(points)
    for row, point, name in zip(points.index, points.to_numpy(), names, strict=True):
        ring = Ring(point[None], np.array([row]), "row")
        feature.drawings.append(Drawing("point", [ring], name or f"row {row}"))
    return feature


def _names(table: Table, min_corners: int, notices: list[str]) -> "pd.Series[str]":
    """Return the paddock of each row: from the better column that is filled, or the row above."""
    written = pd.Series("", index=table.cells.index)
    roles = [role for role in ("paddock", "name") if role in table.headers]
    for role in [role for role in roles if role in table.chosen] or roles:
        column = table.cells[role].str.split().str.join(" ")
        if role == "name" and role not in table.chosen:
            if (_fill_down(column).value_counts() < min_corners).mean() > 0.5:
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


def _split_rings(rows: pd.DataFrame, points: pd.DataFrame) -> list[Ring]:
    """Split a paddock's rows by their ring and hole labels, or else where a ring closes."""
    labels = [rows[role] for role in _ring_roles(rows)]
    groups = [group for _, group in points.groupby(labels or _number_loops(points), sort=False)]
    return [Ring(group.to_numpy(), group.index.to_numpy(), "row") for group in groups]


def _parts(rows: pd.DataFrame, points: pd.DataFrame) -> list[list[Ring]]:
    rings = _split_rings(rows, points)
    if len(rings) > 1 and (short := [ring for ring in rings if len(ring.points) < 3]):
        raise InputError(
            f"row {short[0].numbers[0]}: this ring has fewer than three corners. "
            "Give all the rows of a ring the same label."
        )
    return [rings] if _ring_roles(rows) else [[ring] for ring in rings]


def _number_loops(points: pd.DataFrame) -> np.ndarray:
    """Number each row's loop if all are closed. As one ring, two paddocks would be merged."""
    corners, loops, start = points.to_numpy().tolist(), np.zeros(len(points), int), 0
    for i, corner in enumerate(corners):
        loops[i] = start
        if i >= start + 3 and corner == corners[start] != corners[i - 1]:
            start = i + 1
    return loops * (start == len(corners))
