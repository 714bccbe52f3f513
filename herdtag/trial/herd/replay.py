"""What a logger would have recorded of a simulated cow: the engine's movement, plus GPS error."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, hot_kernel, new_record
from herdtag.sim import Fence, HerdModel, movement, streams
from herdtag.sim.clock import NEVER_MS

_any_fence = functools.cache(Fence.default)  # with no pull, it has no effect


class LoggerError(NamedTuple):
    """AR(1) error on each axis, times a log-normal factor for each fix, which makes the tail."""

    sigma_m: float
    tau_s: float
    tail: float  # standard deviation of the factor's logarithm


def replay(
    herd: HerdModel, error: LoggerError, clock_ms: NDArray[np.int64], seed: int
) -> NDArray[np.complex128]:
    """Return fixes (east + i·north) at these times, of a cow with no fence and no attraction."""
    fixes_m = np.empty(len(clock_ms), np.complex128)
    gait = movement.new_gait(herd, 0.0, _any_fence())
    sigma_m, tau_s, tail = map(float, error)
    _log(new_record(movement.BODY), gait, sigma_m, tau_s, tail, clock_ms, seed, fixes_m)
    return fixes_m


@hot_kernel
def _log(
    body: Record,
    gait: Record,
    sigma_m: float,
    tau_s: float,
    tail: float,
    clock_ms: NDArray[np.int64],
    seed: int,
    fixes_m: NDArray[np.complex128],
) -> None:
    gps_stream = body.placement_stream  # spare, as she is never put down
    streams.seed_stream(gps_stream, seed, 0, streams.GPS)
    streams.seed_stream(body.mode_stream, seed, 0, streams.MODE)
    streams.seed_stream(body.heading_stream, seed, 0, streams.HEADING)
    movement.choose_first_mode(body, gait)
    drift, last_ms = 0j, -NEVER_MS
    for number in range(len(clock_ms)):
        now_ms = clock_ms[number]
        while body.leg_end_ms <= now_ms:
            movement.take_step(body, gait)
        decay, last_ms = math.exp((last_ms - now_ms) / (1000 * tau_s)), now_ms
        east, north = streams.normal_pair(gps_stream)
        drift = decay * drift + math.sqrt(1 - decay * decay) * complex(east, north)
        x_m, y_m = movement.position_m(body, now_ms)
        scale_m = sigma_m * math.exp(tail * streams.normal(gps_stream))
        fixes_m[number] = complex(x_m, y_m) + scale_m * drift
