"""Run the engine's own tag on a cow whose path is given, and which no cue or person turns back."""

import dataclasses
import math
from collections.abc import Collection
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, Records, inlined, struct, typed_kernel
from herdtag.sim import engine, movement, truth
from herdtag.sim.clock import DAY_MS, NEVER_MS
from herdtag.sim.herd import Herd
from herdtag.sim.herd_model import HerdModel
from herdtag.sim.land.records import Tables
from herdtag.sim.loading import Setup
from herdtag.sim.response import Response
from herdtag.sim.result import SimResult
from herdtag.tag.geometry import Geometry, signed_distance_cm, to_cm
from herdtag.tag.interface import Controller

LEG = struct(
    end_ms="i8",  # each leg begins as the last one ends, and the first at 0
    x_m="f8",  # at its start
    y_m="f8",
    east_m_per_ms="f8",
    north_m_per_ms="f8",
    mode="u1",
    is_carried="?",  # the cow did not walk to its start, so crossed no fence on the way
)

_advance_herds = inlined(engine.advance_herds.__wrapped__)  # type: ignore[attr-defined]


def run_along(setup: Setup, legs: Records, seed: int, record: Collection[str] = ()) -> SimResult:
    """Return what one tag does on a cow that follows these `LEG`s to their end.

    The result's `by_cow` adds `charge_left_mah`.
    """
    end_ms = int(legs["end_ms"][-1])
    scenario = dataclasses.replace(
        setup.scenario,
        cows=1,
        days=end_ms / DAY_MS,
        seed=seed,
        response=Response(p_initial=0, p_asymptote=0, label="none"),
        herd=HerdModel(return_after_s=math.inf),
    )
    herd = _ScriptedHerd(scenario, fence=setup.fence, weather=setup.weather, record=record)
    herd.legs, herd.next_leg = legs.copy(), np.zeros(1, np.int64)
    herd.legs["end_ms"][-1] = NEVER_MS  # so that no leg begins as the run ends
    herd.advance(end_ms / 1000)
    result = SimResult(herd)
    result.by_cow["charge_left_mah"] = herd.cows["battery"]["charge_mah"].copy()
    return result


class _ScriptedHerd(Herd):
    """A herd of one, which takes its legs from an array."""

    legs: Records
    next_leg: NDArray[np.int64]

    def _run_engine(self, *arguments: Any) -> bool:
        return _follow_legs(self.legs, self.next_leg, *arguments)


@typed_kernel(numba.from_dtype(LEG)[::1], numba.int64[::1], *engine.ADVANCE_TYPES)
def _follow_legs(
    legs: Records,
    next_leg: NDArray[np.int64],
    cows: Records,
    mates: Records,
    cliques: Records,
    worlds: Records,
    days: Records,
    daily: Records,
    shapes: Records,
    tables: Tables,
    controller: Controller,
    p_by_bursts: NDArray[np.float64],
    p_by_fraction: NDArray[np.float64],
    rows: Records,
    until_ms: int,
) -> bool:
    """Like `engine.advance_herds`, which is stopped just before it would draw a leg of its own."""
    cow = cows[0, 0]
    while True:
        stop_ms = min(until_ms, cow.body.leg_end_ms - 1)
        has_arrived: bool = _advance_herds(
            cows,
            mates,
            cliques,
            worlds,
            days,
            daily,
            shapes,
            tables,
            controller,
            p_by_bursts,
            p_by_fraction,
            rows,
            stop_ms,
        )
        if not has_arrived or stop_ms == until_ms:
            return has_arrived
        _begin_leg(cow, worlds[0], shapes[cow.area], legs[next_leg[0]])
        next_leg[0] += 1


@inlined
def _begin_leg(cow: Record, world: Record, area: Geometry, leg: Record) -> None:
    body, now_ms = cow.body, cow.body.leg_end_ms
    movement.end_leg(body, now_ms)
    body.x_m, body.y_m, body.mode, body.leg_end_ms = leg.x_m, leg.y_m, leg.mode, leg.end_ms
    body.east_m_per_ms, body.north_m_per_ms = leg.east_m_per_ms, leg.north_m_per_ms
    body.speed_m_per_ms = math.hypot(leg.east_m_per_ms, leg.north_m_per_ms)
    truth.schedule_check(cow.truth, body)
    if leg.is_carried:
        is_outside = signed_distance_cm(area, to_cm(leg.x_m), to_cm(leg.y_m)) < 0
        truth.change_fence(cow.truth, is_outside, now_ms)
    engine.set_true_motion(cow, world, movement.MOTION_BY_MODE[leg.mode], now_ms)
