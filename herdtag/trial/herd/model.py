"""The parameters that a fit to tracks varies, and the fixes that a logger would then record."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from herdtag.jit import Record, hot_kernel, new_record
from herdtag.sim import Fence, GpsModel, HerdModel, movement, streams
from herdtag.sim.clock import NEVER_MS

_default_fence = functools.cache(Fence.default)  # with no pull, it has no effect

_MAX_COORDINATE = 20.0  # so that nothing overflows
_HERD, _SETTINGS = HerdModel(), HerdModel.keys()
_GRAZING_S, _WALKING_S = _HERD.graze_chance * _HERD.graze_s, _HERD.walk_chance * _HERD.walk_s
_RESTING_S = (1 - _HERD.graze_chance - _HERD.walk_chance) * _HERD.rest_s
_MOVING_S = _GRAZING_S + _WALKING_S


class Transform(NamedTuple):
    """Maps a parameter to and from an unbounded scale, on which 1 is a large change."""

    forward: Callable[[float], float]
    inverse: Callable[[float], float]


_LOG = Transform(math.log, math.exp)
LOGIT_TRANSFORM = Transform(logit, expit)
HOUR_TRANSFORM = Transform(lambda hour: hour / 2, lambda scaled: 2 * scaled % 24)


class Parameter(NamedTuple):
    """One unknown: its assumed value, and its prior's σ on the transformed scale."""

    assumed: float
    transform: Transform = _LOG
    prior_sigma: float = 1.0


# Tracks show shares of time far better than the chances and bout lengths that make them up.
PARAMETERS = {
    "graze_speed_m_per_s": Parameter(_HERD.graze_speed_m_per_s),
    "walk_speed_m_per_s": Parameter(_HERD.walk_speed_m_per_s, prior_sigma=0.7),
    "moving_share": Parameter(
        _MOVING_S / (_MOVING_S + _RESTING_S), LOGIT_TRANSFORM
    ),  # before the rhythm
    "walking_share": Parameter(_WALKING_S / _MOVING_S, LOGIT_TRANSFORM),  # of the time on the move
    "graze_s": Parameter(_HERD.graze_s),
    "walk_s": Parameter(_HERD.walk_s),
    "rest_s": Parameter(_HERD.rest_s),
    "heading_memory_s": Parameter(_HERD.heading_memory_s),
    "day_start_h": Parameter(_HERD.day_start_h, HOUR_TRANSFORM),
    "day_end_h": Parameter(_HERD.day_end_h, HOUR_TRANSFORM),
    "night_activity": Parameter(_HERD.night_activity, prior_sigma=2.0),
    "midday_activity": Parameter(_HERD.midday_activity),
    "error_sigma_m": Parameter(GpsModel().sigma_m),
    "error_tau_s": Parameter(GpsModel().tau_s),
    "error_tail": Parameter(0.4, prior_sigma=0.7),
}


class LoggerError(NamedTuple):
    """AR(1) error on each axis, times a log-normal factor for each fix, which makes the tail."""

    sigma_m: float
    tau_s: float
    tail: float  # standard deviation of the factor's logarithm


def simulate_fixes(
    herd: HerdModel, error: LoggerError, clock_ms: NDArray[np.int64], seed: int
) -> NDArray[np.complex128]:
    """Return a logger's fixes (east + i·north) at these times, of a cow with no fence or pull."""
    fixes_m = np.empty(len(clock_ms), np.complex128)
    gait = movement.new_gait(herd, 0.0, _default_fence())
    sigma_m, tau_s, tail = map(float, error)
    _simulate_fixes(new_record(movement.BODY), gait, sigma_m, tau_s, tail, clock_ms, seed, fixes_m)
    return fixes_m


def inverse_transform(
    scaled: Iterable[float], parameters: Mapping[str, Parameter] = PARAMETERS
) -> dict[str, float]:
    """Return the parameters at a point on their scales, within the simulator's limits."""
    values = {}
    for (name, parameter), coordinate in zip(parameters.items(), scaled, strict=True):
        value = float(
            parameter.transform.inverse(min(max(coordinate, -_MAX_COORDINATE), _MAX_COORDINATE))
        )
        if key := _SETTINGS.get(name):
            value = min(max(value, key.metadata["low"]), key.metadata["high"])
        values[name] = float(value)
    return values


def build_herd_model(values: Mapping[str, float]) -> HerdModel:
    """Return the herd that these parameters describe."""
    moving, walking = values["moving_share"], values["walking_share"]
    grazes = moving * (1 - walking) / values["graze_s"]
    walks = moving * walking / values["walk_s"]
    bouts = grazes + walks + (1 - moving) / values["rest_s"]
    settings: dict[str, Any] = {name: values[name] for name in values if name in _SETTINGS}
    # Rounded down, so that they read well in a file and never add up to more than 1.
    graze, walk = (math.floor(1e5 * rate / bouts + 1e-6) / 1e5 for rate in (grazes, walks))
    return HerdModel(graze_chance=graze, walk_chance=walk, **settings)


def build_logger_error(values: Mapping[str, float]) -> LoggerError:
    """Return the GPS error that these parameters describe."""
    return LoggerError(*(values[f"error_{name}"] for name in LoggerError._fields))


@hot_kernel
def _simulate_fixes(
    body: Record,
    gait: Record,
    sigma_m: float,
    tau_s: float,
    tail: float,
    clock_ms: NDArray[np.int64],
    seed: int,
    fixes_m: NDArray[np.complex128],
) -> None:
    gps_stream = body.placement_stream  # spare, as this cow is never placed in a paddock
    streams.seed_stream(gps_stream, seed, 0, streams.GPS)
    streams.seed_stream(body.mode_stream, seed, 0, streams.MODE)
    streams.seed_stream(body.heading_stream, seed, 0, streams.HEADING)
    movement.init_body(body, gait)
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
