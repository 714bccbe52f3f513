"""Signed distance to a fence, in whole centimetres, with integer arithmetic that C can repeat.

Coordinates are int32 within ±`MAX_RANGE_CM`, so that every product here fits an int64.
"""

import math
from typing import TypeAlias

import numba
import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, Records, called, hot_kernel, inlined, rarely, struct

MAX_RANGE_CM = 1 << 27  # 1,342 km
NO_FENCE_CM = (1 << 31) - 1  # with no fence, everywhere is this far inside
UNIT_BITS = 30  # an edge's unit vector is stored times 2**UNIT_BITS
_HALF_UNIT = 1 << (UNIT_BITS - 1)

EDGE = struct(
    x_cm="i4", y_cm="i4", dx_cm="i4", dy_cm="i4", unit_x="i4", unit_y="i4", length_cm="i4"
)
GRID = struct(x_cm="i4", y_cm="i4", cell_bits="i4", columns="i4", rows="i4", first_cell="i4")
CELL = struct(
    first_candidate="u4",
    candidates="u2",  # how many edges may be the nearest, somewhere in the cell
    corner_inside="?",  # whether the south-west corner is inside the fence
    kind="u1",
)
# Kinds of cell. The first two lie wholly beside their only candidate, and say on which side of it
# the paddock is. They hold the edge's own number in `first_candidate`, and need no root.
INSIDE_ON_RIGHT, INSIDE_ON_LEFT, CLEAR_OF_FENCE, TOUCHES_FENCE = range(4)

MAX_EDGES = 10_000

# One record of fixed size, so that passing a fence to a controller passes one pointer. Pages that
# a small fence never touches take no memory.
GEOMETRY = struct(
    edge_count="i4",  # 0 for no fence
    grid_count="i4",  # the grids are an index, which only saves time
    grids=(GRID, 3),  # finest first
    edges=(EDGE, MAX_EDGES),
    cells=(CELL, 1 << 17),
    candidates=("u2", 1 << 20),
)
GEOMETRY_TYPE = numba.from_dtype(GEOMETRY)
Geometry: TypeAlias = Record


def make_edges(ring_cm: NDArray[np.int64]) -> Records:
    """Return the edges of a ring of corners, of which no two in a row are the same."""
    step_cm = np.roll(ring_cm, -1, axis=0) - ring_cm
    edges = np.zeros(len(ring_cm), EDGE)
    edges["x_cm"], edges["y_cm"] = ring_cm.T
    edges["dx_cm"], edges["dy_cm"] = step_cm.T
    measures = np.array([_compute_unit_vector(*step) for step in step_cm.tolist()])
    edges["unit_x"], edges["unit_y"], edges["length_cm"] = measures.T
    return edges


def _compute_unit_vector(dx_cm: int, dy_cm: int) -> tuple[int, int, int]:
    """Return an edge's unit vector and length, rounded, from a root of 31 bits."""
    squared = dx_cm * dx_cm + dy_cm * dy_cm
    shift = (62 - squared.bit_length()) // 2
    root = math.isqrt(squared << 2 * shift)
    unit_x, unit_y = (((cm << shift + UNIT_BITS) + root // 2) // root for cm in (dx_cm, dy_cm))
    return unit_x, unit_y, (root + (1 << shift - 1)) >> shift


@inlined
def to_cm(metres: float) -> int:
    """Round a coordinate to centimetres, and clamp it to the range."""
    return int(np.rint(min(max(metres * 100.0, -MAX_RANGE_CM), MAX_RANGE_CM)))


@inlined
def signed_distance_cm(fence: Geometry, x_cm: int, y_cm: int) -> int:
    """Return the signed distance from a point to the fence.

    Parameters
    ----------
    fence
        The fence that a controller is given, or `Fence.geometry`.
    x_cm, y_cm
        Whole centimetres east and north, within ±`MAX_RANGE_CM`.

    Returns
    -------
    int
        Centimetres to the nearest edge: positive inside, and negative outside. With no fence it is
        `NO_FENCE_CM`.
    """
    if fence.grid_count > 0 and _covers(fence.grids[0], x_cm, y_cm):
        cell = _cell_at(fence, fence.grids[0], x_cm, y_cm)
        if cell.kind <= INSIDE_ON_LEFT:  # the usual case
            return _distance_beside_cm(fence, cell, x_cm, y_cm)
    return _search_distance_cm(fence, x_cm, y_cm)


@inlined
def _distance_beside_cm(fence: Geometry, cell: Record, x_cm: int, y_cm: int) -> int:
    right_cm = _cross_track_cm(fence.edges[cell.first_candidate], x_cm, y_cm)
    return right_cm if cell.kind == INSIDE_ON_RIGHT else -right_cm


@called
def _search_distance_cm(fence: Geometry, x_cm: int, y_cm: int) -> int:
    rarely()
    for level in range(fence.grid_count):
        if _covers(fence.grids[level], x_cm, y_cm):
            return _distance_in_grid_cm(fence, fence.grids[level], x_cm, y_cm)
    return _brute_force_distance_cm(fence, x_cm, y_cm)


@called
def _brute_force_distance_cm(fence: Geometry, x_cm: int, y_cm: int) -> int:
    """Return the signed distance by visiting every edge. This defines what the index must give."""
    rarely()
    if fence.edge_count == 0:
        return NO_FENCE_CM
    nearest_cm2 = 1 << 62
    inside = False
    for number in range(fence.edge_count):
        edge = fence.edges[number]
        nearest_cm2 = min(nearest_cm2, _squared_distance_cm2(edge, x_cm, y_cm))
        inside ^= crosses(edge, MAX_RANGE_CM + 1, y_cm, x_cm, y_cm)
    return _signed_root(nearest_cm2, inside)


@inlined
def _distance_in_grid_cm(fence: Geometry, grid: Record, x_cm: int, y_cm: int) -> int:
    cell = _cell_at(fence, grid, x_cm, y_cm)
    if cell.kind <= INSIDE_ON_LEFT:
        return _distance_beside_cm(fence, cell, x_cm, y_cm)

    inside = cell.corner_inside
    slots = range(np.int64(cell.first_candidate), np.int64(cell.first_candidate + cell.candidates))
    nearest_cm2 = 1 << 62
    for slot in slots:
        edge = fence.edges[fence.candidates[slot]]
        nearest_cm2 = min(nearest_cm2, _squared_distance_cm2(edge, x_cm, y_cm))
        if nearest_cm2 == 0:  # also keeps LLVM from unrolling a loop that seldom runs thrice
            return 0
    if cell.kind == TOUCHES_FENCE:
        within_cell = (1 << grid.cell_bits) - 1
        corner_x_cm = x_cm - ((x_cm - grid.x_cm) & within_cell)
        corner_y_cm = y_cm - ((y_cm - grid.y_cm) & within_cell)
        for slot in slots:
            edge = fence.edges[fence.candidates[slot]]
            inside ^= crosses(edge, corner_x_cm, corner_y_cm, x_cm, y_cm)
    return _signed_root(nearest_cm2, inside)


@inlined
def _covers(grid: Record, x_cm: int, y_cm: int) -> bool:
    # As unsigned numbers, points to the west and south are far to the east and north.
    column = np.uint64((x_cm - grid.x_cm) >> grid.cell_bits)
    row = np.uint64((y_cm - grid.y_cm) >> grid.cell_bits)
    return bool(column < np.uint64(grid.columns) and row < np.uint64(grid.rows))


@inlined
def _cell_at(fence: Geometry, grid: Record, x_cm: int, y_cm: int) -> Record:
    column, row = (x_cm - grid.x_cm) >> grid.cell_bits, (y_cm - grid.y_cm) >> grid.cell_bits
    return fence.cells[np.uint32(grid.first_cell + row * grid.columns + column)]


@inlined
def _squared_distance_cm2(edge: Record, x_cm: int, y_cm: int) -> int:
    beyond_cm, offset_cm = overshoot_cm(edge, x_cm, y_cm), _cross_track_cm(edge, x_cm, y_cm)
    return beyond_cm * beyond_cm + offset_cm * offset_cm


@inlined
def _cross_track_cm(edge: Record, x_cm: int, y_cm: int) -> int:
    """Return how far a point is to the right of an edge's line."""
    scaled = (x_cm - edge.x_cm) * edge.unit_y - (y_cm - edge.y_cm) * edge.unit_x
    return int((scaled + _HALF_UNIT) >> UNIT_BITS)


@inlined
def overshoot_cm(edge: Record, x_cm: int, y_cm: int) -> int:
    """Return how far a point is beyond either end of an edge, along its line."""
    scaled = (x_cm - edge.x_cm) * edge.unit_x + (y_cm - edge.y_cm) * edge.unit_y
    along_cm = (scaled + _HALF_UNIT) >> UNIT_BITS
    return int(max(0, max(-along_cm, along_cm - edge.length_cm)))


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
    if is_left(dx, dy, from_x, from_y) == is_left(dx, dy, to_x, to_y):
        return False
    path_x, path_y = to_x - from_x, to_y - from_y
    return is_left(path_x, path_y, from_x, from_y) != is_left(
        path_x, path_y, from_x - dx, from_y - dy
    )


@inlined
def is_left(line_x: int, line_y: int, x: int, y: int) -> bool:
    """Return whether a point is to the left of a line through the origin. Exact."""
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
