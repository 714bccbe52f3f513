"""The parameters of a social fit, and the fixes that real collars would record of such a herd."""

import functools
import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, Records, hot_kernel, inlined, new_record, struct
from herdtag.sim import Fence, HerdModel, movement, social_herd, streams, truth
from herdtag.sim.clock import DAY_MS
from herdtag.social.calibration.collars import Collars, Positions
from herdtag.tag.geometry import Geometry
from herdtag.trial.herd import model as lone
from herdtag.trial.herd.model import LOGIT_TRANSFORM, LoggerError, Parameter

_HERD = HerdModel()
NEVER_H = 1000  # stands for never, which has no logarithm
_STILL = HerdModel(graze_chance=0, walk_chance=0, rest_s=86_400)  # its fixes are the error alone

_SOCIAL = {
    "clique_size": Parameter(6),  # as in herd=social
    "spacing_m": Parameter(_HERD.spacing_m, prior_sigma=1.5),
    "clique_spacing_m": Parameter(_HERD.clique_spacing_m, prior_sigma=2.0),
    "regroup_h": Parameter(NEVER_H, prior_sigma=3.0),
    "aloof_fraction": Parameter(_HERD.aloof_fraction, LOGIT_TRANSFORM),
    "synchrony": Parameter(_HERD.synchrony, LOGIT_TRANSFORM),
}
# These stand as fitted for lone cows. Left free, the walking speed would rise to no real cow's, to
# make up for the zigzags of a cow in a clique.
_FITTED_ALONE = ("walk_speed_m_per_s", *(f"error_{name}" for name in LoggerError._fields))
PARAMETERS = _SOCIAL | {
    name: parameter for name, parameter in lone.PARAMETERS.items() if name not in _FITTED_ALONE
}

_SETTLING_MS = DAY_MS  # for the herd to spread out from where it was placed

# The parts of the engine's records that a herd with no tags uses.
_COW = struct(body=movement.BODY, truth=truth.TRUTH, tally=struct(responses="i8"))
_WORLD = struct(gait=movement.GAIT, pasture=movement.PASTURE, social=social_herd.SOCIAL_STATE)


def build_social_herd(values: Mapping[str, float]) -> HerdModel:
    """Return the herd that these parameters describe."""
    regroup_h = values["regroup_h"] if values["regroup_h"] < NEVER_H - 1e-6 else math.inf
    return lone.build_herd_model({**values, "regroup_h": regroup_h})


def simulate_fixes(herd: HerdModel, error: LoggerError, collars: Collars, seed: int) -> Positions:
    """Return a fix for each of these collars' own, of as many cows on a round range as large."""
    count, radius_m = len(collars.animals), math.sqrt(collars.area_m2 / math.pi)
    fence = _build_square(radius_m)
    world = new_record(
        _WORLD,
        gait=movement.new_gait(herd, 0.0, fence),
        pasture=movement.new_pasture(fence),
        social=social_herd.new_social_state(herd, count),
    )
    cows, mates = np.zeros(count, _COW), social_herd.new_clique_members(herd, count, seed)
    cliques = np.zeros(social_herd.count_cliques(herd, count), social_herd.CLIQUE)
    true_m, clock_ms = np.empty(len(collars.clock_ms), np.complex128), collars.clock_ms
    fixes = clock_ms + _SETTLING_MS, collars.bounds[:-1].copy(), collars.bounds[1:], true_m
    _simulate_herd(cows, mates, cliques, world, fence.geometry, radius_m, seed, *fixes)
    return true_m + lone.simulate_fixes(_STILL, error, collars.series.clock_ms, seed)


@functools.lru_cache(maxsize=4)
def _build_square(radius_m: float) -> Fence:
    """Return the ground on which the herd is placed."""
    half_m = min(max(radius_m, 10.0), 10_000.0)
    return Fence([(-half_m, -half_m), (half_m, -half_m), (half_m, half_m), (-half_m, half_m)])


@hot_kernel
def _simulate_herd(
    cows: Records,
    mates: Records,
    cliques: Records,
    world: Record,
    fence: Geometry,
    radius_m: float,
    seed: int,
    clock_ms: NDArray[np.int64],
    next_fix: NDArray[np.intp],
    stop_fix: NDArray[np.intp],
    true_m: Positions,
) -> None:
    for animal in range(len(cows)):
        body = cows[animal].body
        streams.seed_stream(body.placement_stream, seed, animal, streams.PLACEMENT)
        streams.seed_stream(body.heading_stream, seed, animal, streams.HEADING)
    social_herd.init_cliques(cows, mates, cliques, world, fence, seed)
    remaining = len(clock_ms)
    while remaining:
        now_ms = world.social.tick_ms
        for animal in range(len(cows)):
            body = cows[animal].body
            while next_fix[animal] < stop_fix[animal] and clock_ms[next_fix[animal]] <= now_ms:
                fix = next_fix[animal]
                _walk_until(body, world.gait, clock_ms[fix])
                x_m, y_m = movement.position_m(body, clock_ms[fix])
                true_m[fix], next_fix[animal], remaining = complex(x_m, y_m), fix + 1, remaining - 1
            _walk_until(body, world.gait, now_ms)
        social_herd.update_herd(cows, mates, cliques, world)
        for number in range(len(cliques)):
            _turn_at_edge(cliques[number].body, radius_m)


@inlined
def _walk_until(body: Record, gait: Record, until_ms: int) -> None:
    while body.leg_end_ms <= until_ms:
        movement.take_step(body, gait)


@inlined
def _turn_at_edge(body: Record, radius_m: float) -> None:
    """Turn back a clique that is beyond the range and heading further out."""
    east, north = movement.unit_vector(body.heading)
    if body.x_m**2 + body.y_m**2 > radius_m**2 and east * body.x_m + north * body.y_m > 0:
        body.heading += movement.FULL_TURN // 2  # wraps
