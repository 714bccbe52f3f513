"""What a fit to tracks varies, and on what scales."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from scipy.special import expit, logit

from herdtag.sim import GpsModel, HerdModel
from herdtag.trial.herd.replay import LoggerError


class Scale(NamedTuple):
    """A scale without limits, on which 1 is a large change."""

    of_value: Callable[[float], float]
    to_value: Callable[[float], float]


RATIO = Scale(math.log, math.exp)
SHARE = Scale(logit, expit)
HOUR = Scale(lambda hour: hour / 2, lambda scaled: 2 * scaled % 24)


class Parameter(NamedTuple):
    """One unknown. `doubt` is how far off the assumed value may be: one σ on its scale."""

    assumed: float
    scale: Scale = RATIO
    doubt: float = 1.0


_FURTHEST = 20.0  # on any scale, so that nothing overflows
_HERD, _SETTINGS = HerdModel(), HerdModel.keys()
_GRAZING_S, _WALKING_S = _HERD.graze_chance * _HERD.graze_s, _HERD.walk_chance * _HERD.walk_s
_RESTING_S = (1 - _HERD.graze_chance - _HERD.walk_chance) * _HERD.rest_s
_MOVING_S = _GRAZING_S + _WALKING_S

# Tracks show shares of time far better than the chances and bout lengths that make them up.
PARAMETERS = {
    "graze_speed_m_per_s": Parameter(_HERD.graze_speed_m_per_s),
    "walk_speed_m_per_s": Parameter(_HERD.walk_speed_m_per_s, doubt=0.7),
    "moving_share": Parameter(_MOVING_S / (_MOVING_S + _RESTING_S), SHARE),  # before the rhythm
    "walking_share": Parameter(_WALKING_S / _MOVING_S, SHARE),  # of her time on the move
    "graze_s": Parameter(_HERD.graze_s),
    "walk_s": Parameter(_HERD.walk_s),
    "rest_s": Parameter(_HERD.rest_s),
    "heading_memory_s": Parameter(_HERD.heading_memory_s),
    "day_start_h": Parameter(_HERD.day_start_h, HOUR),
    "day_end_h": Parameter(_HERD.day_end_h, HOUR),
    "night_activity": Parameter(_HERD.night_activity, doubt=2.0),
    "midday_activity": Parameter(_HERD.midday_activity),
    "error_sigma_m": Parameter(GpsModel().sigma_m),
    "error_tau_s": Parameter(GpsModel().tau_s),
    "error_tail": Parameter(0.4, doubt=0.7),
}


def values_at(scaled: Iterable[float]) -> dict[str, float]:
    """Return the parameters at a point on their scales, within the simulator's limits."""
    values = {}
    for (name, parameter), place in zip(PARAMETERS.items(), scaled, strict=True):
        value = float(parameter.scale.to_value(min(max(place, -_FURTHEST), _FURTHEST)))
        if key := _SETTINGS.get(name):
            value = min(max(value, key.metadata["low"]), key.metadata["high"])
        values[name] = float(value)
    return values


def herd_of(values: Mapping[str, float]) -> HerdModel:
    """Return the herd that these parameters describe."""
    moving, walking = values["moving_share"], values["walking_share"]
    grazes = moving * (1 - walking) / values["graze_s"]
    walks = moving * walking / values["walk_s"]
    bouts = grazes + walks + (1 - moving) / values["rest_s"]
    settings: dict[str, Any] = {name: values[name] for name in values if name in _SETTINGS}
    # Rounded down, so that they read well in a file and never add up to more than 1.
    graze, walk = (math.floor(1e5 * rate / bouts + 1e-6) / 1e5 for rate in (grazes, walks))
    return HerdModel(graze_chance=graze, walk_chance=walk, **settings)


def error_of(values: Mapping[str, float]) -> LoggerError:
    """Return the GPS error that these parameters describe."""
    return LoggerError(*(values[f"error_{name}"] for name in LoggerError._fields))
