"""The square cells in which grass grows, and over which cows find their way."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from herdtag.jit import Record, inlined, struct

GRID = struct(west_m="f8", south_m="f8", cell_m="f8", columns="i8", rows="i8")

_FINEST_CELL_M = 5.0
_MAX_CELLS = 50_000
_MARGIN_M = 80.0  # as far as a cow looks for grass


class Grid(NamedTuple):
    """Cells are numbered by rows, from the south-west."""

    west_m: float
    south_m: float
    cell_m: float
    columns: int
    rows: int

    @property
    def extent_m(self) -> tuple[float, float, float, float]:
        """West, east, south and north, as Matplotlib's `imshow` takes them."""
        east_m, north_m = self.cell_m * self.columns, self.cell_m * self.rows
        return self.west_m, self.west_m + east_m, self.south_m, self.south_m + north_m

    @property
    def cell_ha(self) -> float:
        """The area of one cell."""
        return self.cell_m**2 / 1e4

    def centres_m(self) -> NDArray[np.float64]:
        """Return each cell's centre, as rows of (east, north)."""
        row, column = np.divmod(np.arange(self.rows * self.columns), self.columns)
        corner_m = (self.west_m, self.south_m)
        return np.asarray((np.column_stack([column, row]) + 0.5) * self.cell_m + corner_m)


def lay_grid(land: BaseGeometry) -> Grid:
    """Return the finest grid that covers some land and its surroundings."""
    west, south, east, north = land.bounds
    width_m, height_m = east - west + 2 * _MARGIN_M, north - south + 2 * _MARGIN_M
    cell_m = max(_FINEST_CELL_M, float(math.ceil(math.sqrt(width_m * height_m / _MAX_CELLS))))
    columns, rows = math.ceil(width_m / cell_m), math.ceil(height_m / cell_m)
    return Grid(west - _MARGIN_M, south - _MARGIN_M, cell_m, columns, rows)


@inlined
def locate(grid: Record, x_m: float, y_m: float) -> tuple[int, int]:
    """Return the column and row of the cell nearest to a point."""
    column, row = int((x_m - grid.west_m) / grid.cell_m), int((y_m - grid.south_m) / grid.cell_m)
    return min(max(column, 0), grid.columns - 1), min(max(row, 0), grid.rows - 1)


@inlined
def cell_at(grid: Record, x_m: float, y_m: float) -> int:
    """Return the number of the cell nearest to a point."""
    column, row = locate(grid, x_m, y_m)
    return int(row * grid.columns + column)
