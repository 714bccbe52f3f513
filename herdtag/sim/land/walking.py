"""How the land bends a cow's path: errands to water or to new ground, and wire in the way."""

import math

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, Records, called, hot_kernel, inlined, rarely
from herdtag.sim import movement, streams
from herdtag.sim.clock import MINUTE_MS, NEVER_MS
from herdtag.sim.land.grid import locate
from herdtag.sim.land.records import WIRE, Tables
from herdtag.tag.geometry import Geometry, signed_distance_cm, to_cm

_STANDOFF_M = 0.5  # a cow turns aside this far from wire
_STRIDE = 0.6  # of the distance to wire: no stride so short can reach it
_TURNS = 16  # the headings that a cow at wire tries
_LOOK_CELLS = 2
_PROGRESS = 0.9  # under 1, so that of two nodes on one route the further wins
_ARRIVED_M = 1.0
_PUT_OFF_MS = 30 * MINUTE_MS  # by a cue that turned the cow, or with no way to the goal. Assumed


@inlined
def may_adjust(cow: Record) -> bool:
    """Return whether the leg that a cow has just begun may meet wire, or give way to an errand."""
    end_m = movement.odometer_m(cow.body, cow.body.leg_end_ms)
    return bool(cow.body.leg_start_ms >= cow.errand_ms or end_m >= cow.wire_at_odometer_m)


@called
def adjust_leg(cow: Record, world: Record, shapes: Records, tables: Tables) -> bool:
    """Change the leg that a cow has just begun, if need be. Return whether it is on an errand."""
    rarely()
    grazer, now_ms = tables.grazers[cow.animal], cow.body.leg_start_ms
    grazer.is_on_errand = False
    if now_ms >= cow.errand_ms and cow.body.mode != movement.REST:
        _follow_route(cow, grazer, world, shapes[WIRE], tables, now_ms)
    keep_off_wire(cow, shapes[WIRE])
    return bool(grazer.is_on_errand)


@called
def keep_off_wire(cow: Record, wire: Geometry) -> None:
    """Turn a leg that has just begun by the least that keeps it clear of wire."""
    body = cow.body
    length_m = body.speed_m_per_ms * (body.leg_end_ms - body.leg_start_ms)
    if body.odometer_m + length_m < cow.wire_at_odometer_m:
        return
    cow.wire_at_odometer_m = body.odometer_m + _distance_m(wire, body.x_m, body.y_m) - _STANDOFF_M
    side = 1 if body.heading & 1 else -1  # its lowest bit is as good as a coin
    for attempt in range(_TURNS):
        turns = side * ((attempt + 1) // 2) * (1 if attempt % 2 else -1)
        heading = body.heading + turns * (movement.FULL_TURN // _TURNS)
        east, north = movement.unit_vector(heading)
        if is_clear(wire, body.x_m, body.y_m, east, north, length_m):
            movement.start_leg(body, heading, body.speed_m_per_ms, body.leg_end_ms)
            return
    movement.start_leg(body, body.heading, 0.0, body.leg_end_ms)


@inlined
def is_clear(
    wire: Geometry, x_m: float, y_m: float, east: float, north: float, length_m: float
) -> bool:
    """Return whether a straight path keeps off wire, going by strides too short to cross it."""
    along_m, apart_m = 0.0, _distance_m(wire, x_m, y_m)
    while apart_m - (length_m - along_m) < _STANDOFF_M and along_m < length_m:
        along_m = min(along_m + _STRIDE * apart_m, length_m)
        apart_m = _distance_m(wire, x_m + east * along_m, y_m + north * along_m)
        if apart_m < _STANDOFF_M:
            return False
    return True


@hot_kernel
def mark_clear(
    wire: Geometry, from_m: NDArray[np.float32], to_m: NDArray[np.float32], out: NDArray[np.bool_]
) -> None:
    """Write whether a cow could walk straight between each pair of points."""
    for row in range(len(out)):
        out[row] = _can_reach(wire, from_m[row, 0], from_m[row, 1], to_m[row, 0], to_m[row, 1])


@inlined
def put_off_errands(cow: Record, grazer: Record, now_ms: int) -> None:
    """Let a cow that has set off, and been turned back, wait a while before it tries again."""
    if grazer.move_ms <= now_ms:
        grazer.move_ms = now_ms + _PUT_OFF_MS
    if grazer.thirsty_ms <= now_ms:
        grazer.thirsty_ms = now_ms + _PUT_OFF_MS
    grazer.is_on_errand = False
    schedule_errand(cow, grazer)


@inlined
def schedule_errand(cow: Record, grazer: Record) -> None:
    """Tell the engine when the cow next wants to go somewhere."""
    cow.errand_ms = min(grazer.move_ms, grazer.thirsty_ms)


@inlined
def _follow_route(
    cow: Record, grazer: Record, world: Record, wire: Geometry, tables: Tables, now_ms: int
) -> None:
    body, change = cow.body, tables.changes[grazer.judged]
    is_moving = grazer.move_ms <= now_ms
    route = change.route if is_moving else tables.stages[change.stage].water_route
    node = _next_node(body, world.land.grid, wire, tables, route)
    speed_m_per_ms = world.gait.speed_m_per_ms[movement.WALK] * (1 - body.slowing)
    if node < 0 or speed_m_per_ms <= 0:
        put_off_errands(cow, grazer, now_ms)
        return
    east_m, north_m = tables.nodes_m[node, 0] - body.x_m, tables.nodes_m[node, 1] - body.y_m
    range_m = math.hypot(east_m, north_m)
    if range_m > _ARRIVED_M or tables.routes[route, node] > 0:
        heading = int(math.atan2(north_m, east_m) * (movement.FULL_TURN / math.tau))
        leg_ms = min(1 + int(range_m / speed_m_per_ms), movement.STEP_MS)
        movement.start_leg(body, heading, speed_m_per_ms, now_ms + max(leg_ms, 1000))
        grazer.is_on_errand = True
    elif is_moving:
        _arrive(grazer, tables.moves[change.move], now_ms)
    else:
        grazer.longest_thirst_ms = max(grazer.longest_thirst_ms, now_ms - grazer.drank_ms)
        wait_ms = world.land.drink_every_ms * (0.5 + streams.uniform(grazer.thirst_stream))
        grazer.drank_ms, grazer.thirsty_ms = now_ms, now_ms + int(wait_ms)
    schedule_errand(cow, grazer)


@inlined
def _arrive(grazer: Record, move: Record, now_ms: int) -> None:
    grazer.move_ms = NEVER_MS
    if not grazer.has_arrived:
        grazer.has_arrived = True
        move.arrived += 1
        move.arrival_ms += now_ms - move.start_ms
        move.last_arrival_ms = max(move.last_arrival_ms, now_ms)


@inlined
def _next_node(body: Record, grid: Record, wire: Geometry, tables: Tables, route: int) -> int:
    """Return the node near the cow, and in its reach, from which the way is shortest, or -1."""
    column, row = locate(grid, body.x_m, body.y_m)
    west, east = max(column - _LOOK_CELLS, 0), min(column + _LOOK_CELLS + 1, grid.columns)
    best, least = -1, math.inf
    for near_row in range(max(row - _LOOK_CELLS, 0), min(row + _LOOK_CELLS + 1, grid.rows)):
        for node in range(near_row * grid.columns + west, near_row * grid.columns + east):
            x_m, y_m = tables.nodes_m[node, 0], tables.nodes_m[node, 1]
            east_m, north_m = x_m - body.x_m, y_m - body.y_m
            cost = tables.routes[route, node] + _PROGRESS * math.sqrt(east_m**2 + north_m**2)
            if cost < least and _can_reach(wire, body.x_m, body.y_m, x_m, y_m):
                best, least = node, cost
    return best


@called
def _can_reach(wire: Geometry, x_m: float, y_m: float, to_x_m: float, to_y_m: float) -> bool:
    if wire.edge_count == 0:
        return True
    east_m, north_m = to_x_m - x_m, to_y_m - y_m
    length_m = math.sqrt(east_m**2 + north_m**2) + 1e-9
    return is_clear(wire, x_m, y_m, east_m / length_m, north_m / length_m, length_m)


@called
def _distance_m(wire: Geometry, x_m: float, y_m: float) -> float:
    return abs(signed_distance_cm(wire, to_cm(x_m), to_cm(y_m))) / 100
