"""Grids that list, for each cell, the few edges that can be nearest to a point in it.

A fine grid covers the paddock and coarser ones the country round it. Each is made by halving
cells, so that a cell need test only its parent's edges.
"""

import math

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, Records, inlined, kernel, new_record
from herdtag.tag import geometry
from herdtag.tag.geometry import CELL, GEOMETRY, GRID, MAX_RANGE_CM, Geometry, crosses, overshoot_cm

# For each grid: its margin round the paddock, in paddock widths; and its share of the capacity.
_GRIDS = ((0.1, 0.75), (1.0, 0.18), (8.0, 0.07))

# Integer distances are within 1.2 cm of exact ones, so an edge this near to winning may win.
_ROUNDING_CM = 2.5


def build_plain_geometry(edges: Records) -> Geometry:
    """Return a geometry in which every query visits every edge."""
    fence = new_record(GEOMETRY, edge_count=len(edges))
    fence["edges"][: len(edges)] = edges
    return fence


def build_indexed_geometry(edges: Records) -> Geometry:
    """Return a geometry that gives the same distances as `build_plain_geometry`, sooner."""
    fence = new_record(GEOMETRY)
    index_edges(fence, edges, 1.0)
    return fence


def index_edges(fence: Geometry, edges: Records, room: float) -> None:
    """Fill a blank geometry, with this share of its room for the index.

    The edges may also be open lines, and then a distance's sign means nothing.
    """
    fence["edge_count"], fence["edges"][: len(edges)] = len(edges), edges
    starts_cm = np.column_stack([edges["x_cm"], edges["y_cm"]]).astype(np.int64)
    ends_cm = starts_cm + np.column_stack([edges["dx_cm"], edges["dy_cm"]])
    corners_cm = np.vstack([starts_cm, ends_cm])
    low_cm, high_cm = corners_cm.min(axis=0), corners_cm.max(axis=0)
    used_cells = used_candidates = 0
    for margin, share in _GRIDS:
        margin_cm = math.ceil(margin * (high_cm - low_cm).max())
        grid_low_cm = np.maximum(low_cm - margin_cm, -MAX_RANGE_CM)
        extent_cm = np.minimum(high_cm + margin_cm, MAX_RANGE_CM) - grid_low_cm
        capacity = int(room * share * len(fence["cells"])), int(share * len(fence["candidates"]))
        grid, cells, candidates = _build_finest_grid(edges, grid_low_cm, extent_cm, *capacity)

        beside = cells["kind"] <= geometry.INSIDE_ON_LEFT
        firsts = cells["first_candidate"]
        cells["first_candidate"] = np.where(beside, candidates[firsts], firsts + used_candidates)
        grid["first_cell"] = used_cells
        fence["grids"][fence["grid_count"]] = grid
        fence["cells"][used_cells:][: len(cells)] = cells
        fence["candidates"][used_candidates:][: len(candidates)] = candidates
        fence["grid_count"] += 1
        used_cells += len(cells)
        used_candidates += len(candidates)


def _build_finest_grid(
    edges: Records,
    low_cm: NDArray[np.int64],
    extent_cm: NDArray[np.int64],
    max_cells: int,
    max_candidates: int,
) -> tuple[Record, Records, NDArray[np.uint16]]:
    # Start from one cell that holds every edge. Its corner lies in the margin, so is outside.
    cells = np.zeros(1, CELL)
    cells["candidates"] = len(edges)
    candidates = np.arange(len(edges), dtype=np.uint16)
    for bits in reversed(range(int(extent_cm.max()).bit_length())):
        columns, rows = (extent_cm >> bits) + 1
        if columns * rows > max_cells:
            break
        finer = new_record(
            GRID, x_cm=low_cm[0], y_cm=low_cm[1], cell_bits=bits, columns=columns, rows=rows
        )
        finer_cells, kept = np.zeros(columns * rows, CELL), np.empty(4 * len(candidates), np.uint16)
        used = _subdivide(edges, cells, candidates, finer, finer_cells, kept)
        if used > max_candidates:
            break
        grid, cells, candidates = finer, finer_cells, kept[:used]
    return grid, cells, candidates


@kernel
def _subdivide(
    edges: Records,
    parents: Records,
    inherited: NDArray[np.uint16],
    grid: Record,
    cells: Records,
    candidates: NDArray[np.uint16],
) -> int:
    """Fill a grid from the one with cells twice as wide. Return how many candidates it has."""
    size_cm = 1 << grid.cell_bits
    used = 0
    for row in range(grid.rows):
        for column in range(grid.columns):
            parent = parents[row // 2 * ((grid.columns + 1) // 2) + column // 2]
            contenders = inherited[
                parent.first_candidate : parent.first_candidate + parent.candidates
            ]
            x_cm, y_cm = grid.x_cm + column * size_cm, grid.y_cm + row * size_cm
            parent_x_cm, parent_y_cm = x_cm - column % 2 * size_cm, y_cm - row % 2 * size_cm

            cell = cells[row * grid.columns + column]
            cell.corner_inside = parent.corner_inside
            for contender in contenders:
                cell.corner_inside ^= crosses(
                    edges[contender], parent_x_cm, parent_y_cm, x_cm, y_cm
                )
            cell.first_candidate = used
            _choose_candidates(edges, contenders, x_cm, y_cm, size_cm, cell, candidates)
            used += cell.candidates
    return used


@inlined
def _choose_candidates(
    edges: Records,
    contenders: NDArray[np.uint16],
    x_cm: int,
    y_cm: int,
    size_cm: int,
    cell: Record,
    candidates: NDArray[np.uint16],
) -> None:
    """Keep each contender that the edge nearest the centre does not beat all over the cell."""
    half_cm = size_cm / 2
    centre_x, centre_y = x_cm + half_cm, y_cm + half_cm
    best, best_cm = edges[0], math.inf
    for contender in contenders:
        distance_cm = _offset_cm(edges[contender], centre_x, centre_y)[0]
        if distance_cm < best_cm:
            best, best_cm = edges[contender], distance_cm

    # Distance to an edge is convex. So a contender is nowhere nearer than its tangent plane at the
    # centre, and if the best edge beats that plane at all four corners it does so between them.
    west, east = centre_x - half_cm, centre_x + half_cm
    south, north = y_cm + 0.0, y_cm + 2 * half_cm
    south_west, south_east = _offset_cm(best, west, south)[0], _offset_cm(best, east, south)[0]
    north_west, north_east = _offset_cm(best, west, north)[0], _offset_cm(best, east, north)[0]
    for contender in contenders:
        distance_cm, east_cm, north_cm = _offset_cm(edges[contender], centre_x, centre_y)
        scale = half_cm / max(distance_cm, 1e-3)
        rise_east, rise_north = east_cm * scale, north_cm * scale
        needed_cm = max(
            max(south_west + rise_east, south_east - rise_east) + rise_north,
            max(north_west + rise_east, north_east - rise_east) - rise_north,
        )
        if distance_cm <= needed_cm + _ROUNDING_CM:
            candidates[cell.first_candidate + cell.candidates] = contender
            cell.candidates += 1

    if cell.candidates == 1 and _is_beside(best, x_cm, y_cm, x_cm + size_cm, y_cm + size_cm):
        is_left = geometry.is_left(best.dx_cm, best.dy_cm, x_cm - best.x_cm, y_cm - best.y_cm)
        is_inside_on_left = is_left == cell.corner_inside
        cell.kind = geometry.INSIDE_ON_LEFT if is_inside_on_left else geometry.INSIDE_ON_RIGHT
    elif best_cm <= half_cm * math.sqrt(2) + _ROUNDING_CM:
        cell.kind = geometry.TOUCHES_FENCE
    else:
        cell.kind = geometry.CLEAR_OF_FENCE


@inlined
def _is_beside(edge: Record, west: int, south: int, east: int, north: int) -> bool:
    """Return whether no part of a box is beyond either end of an edge."""
    south_cm = overshoot_cm(edge, west, south) + overshoot_cm(edge, east, south)
    return south_cm + overshoot_cm(edge, west, north) + overshoot_cm(edge, east, north) == 0


@inlined
def _offset_cm(edge: Record, x_cm: float, y_cm: float) -> tuple[float, float, float]:
    """Return the length and the components of the shortest step from an edge to a point."""
    east, north = x_cm - edge.x_cm, y_cm - edge.y_cm
    dx, dy = 1.0 * edge.dx_cm, 1.0 * edge.dy_cm
    along = min(max((east * dx + north * dy) / (dx * dx + dy * dy), 0.0), 1.0)
    east, north = east - along * dx, north - along * dy
    return math.sqrt(east * east + north * north), east, north
