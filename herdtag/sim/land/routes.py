"""Shortest ways over the grid, round wire and clear of the virtual fence where they can be."""

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph
from shapely.geometry.base import BaseGeometry

from herdtag.sim.land.features import WATER_REACH_M, Features
from herdtag.sim.land.grid import Grid
from herdtag.sim.land.stages import Stage
from herdtag.sim.land.walking import mark_clear
from herdtag.tag.geometry import Geometry, fill_distances_m

# What a metre costs a cow at these depths inside the tag's fence. Assumed.
_DEPTHS_M, _COSTS = (-1, 0, 15), (20, 4, 1)
_WELL_INSIDE_M = 15.0
_PAST_POST_M = 1.2


class Router:
    """Finds routes over one farm's grid."""

    def __init__(self, grid: Grid, features: Features, wire: Geometry) -> None:
        self._grid, self._features = grid, features
        self._nodes_m = _place_nodes(grid, features.wire)
        self.nodes_m = self._nodes_m.astype(np.float32)
        number = np.arange(grid.rows * grid.columns).reshape(grid.rows, grid.columns)
        pairs = [
            (number[:, :-1], number[:, 1:]),
            (number[:-1], number[1:]),
            (number[:-1, :-1], number[1:, 1:]),
            (number[:-1, 1:], number[1:, :-1]),
        ]
        one, other = (np.concatenate([pair[end].ravel() for pair in pairs]) for end in (0, 1))
        is_clear = np.empty(len(one), bool)
        mark_clear(wire, self.nodes_m[one], self.nodes_m[other], is_clear)
        one, other = one[is_clear], other[is_clear]
        lengths_m = np.hypot(*(self._nodes_m[one] - self._nodes_m[other]).T)
        upper = sparse.csr_array((lengths_m, (one, other)), (number.size,) * 2)
        self._lengths_m = sparse.csr_array(upper + upper.T)
        self._sources = np.repeat(np.arange(number.size), np.diff(self._lengths_m.indptr))
        self._is_linked = np.diff(self._lengths_m.indptr) > 0

    def to_ground(self, ground: shapely.Polygon, fence: Geometry) -> NDArray[np.float32]:
        """Return the route to well inside some ground."""
        inside = np.flatnonzero(self._are_in(ground))
        if not inside.size:
            return self._route(self._nearest(ground, np.flatnonzero(self._is_linked)), fence)
        depth_m = shapely.distance(shapely.points(self._nodes_m[inside]), ground.boundary)
        return self._route(inside[depth_m >= min(_WELL_INSIDE_M, depth_m.max() / 2)], fence)

    def to_water(self, stage: Stage, fence: Geometry) -> NDArray[np.float32]:
        """Return the route to a stage's water, or if it has none, to any at all."""
        places: BaseGeometry = self._features.water.buffer(WATER_REACH_M)
        is_allowed = self._is_linked
        if stage.has_water:
            places, is_allowed = stage.drinking_places, self._are_in(stage.area)
        elif self._features.drinking_places(stage.area).is_empty:
            is_allowed = is_allowed & ~self._are_in(stage.area)
        goals = np.flatnonzero(is_allowed & self._are_in(places.buffer(0.75 * self._grid.cell_m)))
        if not goals.size:
            goals = self._nearest(places, np.flatnonzero(is_allowed))
        return self._route(goals, fence)

    def _are_in(self, shape: BaseGeometry) -> NDArray[np.bool_]:
        west, south, east, north = shape.bounds
        x_m, y_m = self._nodes_m.T
        is_in = (west <= x_m) & (x_m <= east) & (south <= y_m) & (y_m <= north) & self._is_linked
        is_in[is_in] = shapely.contains_xy(shape, x_m[is_in], y_m[is_in])
        return np.asarray(is_in)

    def _nearest(self, shape: BaseGeometry, nodes: NDArray[np.intp]) -> NDArray[np.intp]:
        return nodes[np.argsort(shapely.distance(shapely.points(self._nodes_m[nodes]), shape))[:1]]

    def _route(self, goals: NDArray[np.intp], fence: Geometry) -> NDArray[np.float32]:
        depth_m = np.empty(len(self._nodes_m))
        fill_distances_m(fence, self._nodes_m, depth_m)
        cost, graph = np.interp(depth_m, _DEPTHS_M, _COSTS), self._lengths_m.copy()
        graph.data *= (cost[self._sources] + cost[graph.indices]) / 2
        return np.asarray(csgraph.dijkstra(graph, indices=goals, min_only=True), np.float32)


def _place_nodes(grid: Grid, wire: BaseGeometry) -> NDArray[np.float64]:
    """Put each node in mid-cell, or just past an end of wire: a gate is narrower than a cell."""
    nodes_m = grid.centres_m()
    for line in shapely.get_parts(wire):
        corners = shapely.get_coordinates(line)
        for end, before in () if line.is_closed else (corners[:2], corners[:-3:-1]):
            node_m = end + (end - before) * _PAST_POST_M / np.hypot(*(end - before))
            if not shapely.dwithin(shapely.Point(node_m), wire, _PAST_POST_M / 2):
                column, row = ((node_m - (grid.west_m, grid.south_m)) // grid.cell_m).astype(int)
                nodes_m[row * grid.columns + column] = node_m
    return nodes_m
