"""The records in which the engine holds a farm."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Records, struct
from herdtag.sim.land.grid import GRID
from herdtag.sim.movement import PASTURE
from herdtag.sim.streams import STREAM
from herdtag.tag.radio import MAX_FENCE_DOWNLINKS

WIRE = 0  # the wire's place among a farm's shapes

LAND = struct(
    is_on="?",
    has_wire="?",
    has_water="?",
    has_grass="?",
    grid=GRID,
    change="i8",  # the last that was sent
    move="i8",  # the last that began
    downlinks_per_day="i8",
    notice_ms="f8",
    drink_every_ms="f8",
    residual_kg="f8",  # in one cell, as are the next three
    ample_kg="f8",  # above the residual
    ceiling_kg="f8",
    growth_kg_per_day="f8",
    bite_kg="f8",  # in one step of the schedule
    pull_per_step="f8",
    grown_kg="f8",  # so far, in all
)

STAGE = struct(
    fence="i4",  # among the shapes, as is the next
    area="i4",
    pasture=PASTURE,
    core_cm="i4",
    has_water="?",
    water_route="i4",
    fragments="i4",
    fragment_ms="f8",
    first_mark="i4",
    end_mark="i4",
)

CHANGE = struct(
    time_ms="i8",
    move="i4",
    stage="i4",
    route="i4",  # to the new ground
    is_closing="?",
)

MOVE = struct(
    start_ms="i8",
    closing_ms="i8",
    arrived="i8",
    last_arrival_ms="i8",
    arrival_ms="i8",  # after the start, summed over the cows
    left_behind="i8",
    cues="i8",
    true_breaches="i8",
)

GRAZER = struct(
    held="i8",  # the change whose fence the tag holds
    judged="i8",  # the change by whose area a breach is judged
    fragments_sent="i8",
    fragments_held="i8",  # a bit for each
    downlinks="i8",
    downlink_ms=("i8", MAX_FENCE_DOWNLINKS),  # the times of the latest, as a ring
    has_arrived="?",
    is_on_errand="?",
    move_ms="i8",  # when the cow sets off for the new ground
    thirsty_ms="i8",
    drank_ms="i8",
    longest_thirst_ms="i8",
    dry_ms="i8",  # under a fence with no water
    eaten_kg="f8",
    thirst_stream=STREAM,
    notice_stream=STREAM,
)

CELL = struct(eaten_kg="f8", steps="i8")  # steps of the schedule that cows spent in it
MARK = struct(x_m="f4", y_m="f4", stretch="i4")  # a point on a virtual line
STRETCH = struct(cues="i8", true_breaches="i8")


class Tables(NamedTuple):
    """A farm's arrays. Runs share the first five, and each has its own of the rest."""

    stages: Records
    changes: Records
    marks: Records
    nodes_m: NDArray[np.float32]
    """The point in each cell that a route passes through."""
    routes: NDArray[np.float32]
    """For each route and cell, the cost of the way from there to the goal."""
    growth: NDArray[np.float64]
    """The share of its best rate at which grass grows on each day, which repeats."""
    forage_kg: NDArray[np.float64]
    """The grass in each cell, or NaN beyond wire."""
    cells: Records
    moves: Records
    stretches: Records
    grazers: Records


NO_TABLES = Tables(
    stages=np.zeros(0, STAGE),
    changes=np.zeros(0, CHANGE),
    marks=np.zeros(0, MARK),
    nodes_m=np.zeros((0, 2), np.float32),
    routes=np.zeros((0, 0), np.float32),
    growth=np.zeros(0),
    forage_kg=np.zeros(0),
    cells=np.zeros(0, CELL),
    moves=np.zeros(0, MOVE),
    stretches=np.zeros(0, STRETCH),
    grazers=np.zeros(0, GRAZER),
)
