"""Signed distance to a fence, in whole centimetres, with integer arithmetic that C can repeat.

Coordinates are int32 within ±`REACH_CM`, so that every product here fits an int64.
"""

import math
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, Records, called, hot_kernel, inlined, rarely, struct

REACH_CM = 1 << 27  # 1,342 km
NO_FENCE_CM = (1 << 31) - 1  # with no fence, everywhere is this far inside
UNIT_BITS = 30  # an edge's unit vector is stored times 2**UNIT_BITS

EDGE = struct(
    x_cm="i4", y_cm="i4", dx_cm="i4", dy_cm="i4", unit_x="i4", unit_y="i4", length_cm="i4"
)
GRID = struct(x_cm="i4", y_cm="i4", cell_bits="i4", columns="i4", rows="i4", first_cell="i4")
CELL = struct(
    first_candidate="i4",
    candidates="u2",  # how many edges may be the nearest, somewhere in the cell
    corner_inside="?",  # whether the south-west corner is inside the fence
    touches_fence="?",
)


class Geometry(NamedTuple):
    """A fence as compiled code sees it: its edges, and an index that only saves time."""

    edges: Records
    grids: Records  # finest first
    cells: Records
    candidates: NDArray[np.uint16]


GEOMETRY_TYPE = numba.types.NamedTuple(
    [numba.from_dtype(np.dtype(item))[::1] for item in (EDGE, GRID, CELL, np.uint16)], Geometry
)


def edges_of(ring_cm: NDArray[np.int64]) -> Records:
    """Return the edges of a ring of corners, of which no two in a row are the same."""
    step_cm = np.roll(ring_cm, -1, axis=0) - ring_cm
    length_cm = np.hypot(*step_cm.T)
    edges = np.zeros(len(ring_cm), EDGE)
    edges["x_cm"], edges["y_cm"] = ring_cm.T
    edges["dx_cm"], edges["dy_cm"] = step_cm.T
    edges["unit_x"], edges["unit_y"] = np.rint(step_cm.T / length_cm * (1 << UNIT_BITS))
    edges["length_cm"] = np.rint(length_cm)
    return edges


@inlined
def to_cm(metres: float) -> int:
    """Round a coordinate to centimetres, within reach."""
    return int(np.rint(min(max(metres * 100.0, -REACH_CM), REACH_CM)))


@inlined
def signed_distance_cm(fence: Geometry, x_cm: int, y_cm: int) -> int:
    """Return the distance to the nearest edge: positive inside the fence, negative outside."""
    for level in range(len(fence.grids)):
        grid = fence.grids[level]
        column = (x_cm - grid.x_cm) >> grid.cell_bits
        row = (y_cm - grid.y_cm) >> grid.cell_bits
        if 0 <= column < grid.columns and 0 <= row < grid.rows:
            return _distance_in_cell_cm(fence, grid, column, row, x_cm, y_cm)
    return plain_distance_cm(fence.edges, x_cm, y_cm)


@called
def plain_distance_cm(edges: Records, x_cm: int, y_cm: int) -> int:
    """Return the signed distance by visiting every edge. This defines what the index must give."""
    rarely()
    if len(edges) == 0:
        return NO_FENCE_CM
    nearest_cm2 = 1 << 62
    inside = False
    for number in range(len(edges)):
        nearest_cm2 = min(nearest_cm2, _squared_distance_cm2(edges[number], x_cm, y_cm))
        inside ^= crosses(edges[number], REACH_CM + 1, y_cm, x_cm, y_cm)
    return _signed_root(nearest_cm2, inside)


@inlined
def _distance_in_cell_cm(
    fence: Geometry, grid: Record, column: int, row: int, x_cm: int, y_cm: int
) -> int:
    # Unsigned indices spare numba's test for negative ones.
    cell = fence.cells[np.uint32(grid.first_cell + row * grid.columns + column)]
    first, last = cell.first_candidate, cell.first_candidate + cell.candidates
    nearest_cm2 = _squared_distance_cm2(fence.edges[fence.candidates[np.uint32(first)]], x_cm, y_cm)
    for slot in range(first + 1, last):
        if nearest_cm2 == 0:  # also keeps LLVM from unrolling a loop that seldom runs twice
            break
        edge = fence.edges[fence.candidates[np.uint32(slot)]]
        nearest_cm2 = min(nearest_cm2, _squared_distance_cm2(edge, x_cm, y_cm))
    inside = cell.corner_inside
    if cell.touches_fence:
        corner_x_cm = grid.x_cm + (column << grid.cell_bits)
        corner_y_cm = grid.y_cm + (row << grid.cell_bits)
        for slot in range(first, last):
            edge = fence.edges[fence.candidates[np.uint32(slot)]]
            inside ^= crosses(edge, corner_x_cm, corner_y_cm, x_cm, y_cm)
    return _signed_root(nearest_cm2, inside)


@inlined
def _squared_distance_cm2(edge: Record, x_cm: int, y_cm: int) -> int:
    east_cm, north_cm = x_cm - edge.x_cm, y_cm - edge.y_cm
    half = 1 << (UNIT_BITS - 1)
    along_cm: int = (east_cm * edge.unit_x + north_cm * edge.unit_y + half) >> UNIT_BITS
    across_cm: int = (east_cm * edge.unit_y - north_cm * edge.unit_x + half) >> UNIT_BITS
    past_end_cm: int = max(0, max(-along_cm, along_cm - edge.length_cm))
    return past_end_cm * past_end_cm + across_cm * across_cm


@inlined
def _signed_root(squared_cm2: int, inside: bool) -> int:
    root_cm = int(math.sqrt(squared_cm2))
    if squared_cm2 >= 1 << 52 and root_cm * root_cm > squared_cm2:  # the float was rounded up
        root_cm -= 1
    return root_cm if inside else -root_cm


@inlined
def crosses(edge: Record, from_x_cm: int, from_y_cm: int, to_x_cm: int, to_y_cm: int) -> bool:
    """Return whether the straight path between two points crosses an edge. Exact."""
    from_x, from_y = from_x_cm - edge.x_cm, from_y_cm - edge.y_cm
    to_x, to_y = to_x_cm - edge.x_cm, to_y_cm - edge.y_cm
    dx, dy = edge.dx_cm, edge.dy_cm
    if _is_left(dx, dy, from_x, from_y) == _is_left(dx, dy, to_x, to_y):
        return False
    path_x, path_y = to_x - from_x, to_y - from_y
    return _is_left(path_x, path_y, from_x, from_y) != _is_left(
        path_x, path_y, from_x - dx, from_y - dy
    )


@inlined
def _is_left(line_x: int, line_y: int, x: int, y: int) -> bool:
    # A point on the line counts as nudged east by a hair and north by far less. Every tie then
    # breaks the same way, so a path through a corner crosses just one of its two edges.
    cross = line_x * y - line_y * x
    if cross != 0:
        return cross > 0
    return line_y < 0 or (line_y == 0 and line_x > 0)


@hot_kernel
def fill_distances_m(fence: Geometry, points_m: NDArray[np.float64], out_m: Records) -> None:
    """Write each point's signed distance to `out_m`."""
    for row in range(len(points_m)):
        x_cm, y_cm = to_cm(points_m[row, 0]), to_cm(points_m[row, 1])
        out_m[row] = signed_distance_cm(fence, x_cm, y_cm) / 100
