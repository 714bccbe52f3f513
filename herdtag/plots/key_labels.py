"""A setting's name in words, with its unit."""

import functools
import pkgutil
import re
from collections.abc import Mapping

from herdtag.plots.labels import format_value, format_with_unit, unit_of

# By name, as two of them live with their features, and load only for their own keys.
_SETTINGS = (
    "herdtag.sim.scenario:Scenario",
    "herdtag.shepherd.settings:Drive",
    "herdtag.social.health.episodes:HealthScenario",
)
# For groups, and for the keys whose meanings would make a poor label. The rest use their meanings.
_NAMES = {
    "accelerometer": "Accelerometer model",
    "controller": "Controller",
    "controller.kind": "Controller",
    "controller.warning_m": "Warning zone width",
    "controller.near_interval_s": "Fix interval near the fence",
    "controller.idle_interval_s": "Longest fix interval",
    "controller.sham_fraction": "Share of sham episodes",
    "cows": "Cows in the herd",
    "day": "Day of the run",
    "fence.name": "Paddock",
    "gps": "GPS model",
    "gps.sigma_m": "GPS error on each axis",
    "grazing": "Grazing plan",
    "grazing.strip_m": "Strip width",
    "health.missing_fraction": "Share of reports lost",
    "land.forage_pull": "Pull toward tall grass",
    "herd": "Herd model",
    "policy": "Dog's policy",
    "power": "Power supply",
    "power.battery_mah": "Cell capacity",
    "power.panel_cm2": "Panel area",
    "pull": "Pull toward the outside",
    "radio": "Radio region",
    "radio.fence_downlinks_per_day": "Fence downlinks a day",
    "radio.loss_fraction": "Share of radio frames lost",
    "power.replace_after_s": "Time until a flat cell is changed",
    "response": "Response model",
    "sheep": "Sheep in the flock",
    "start": "Start date",
}


@functools.cache
def key_name(key: str) -> str:
    """Return what a key is, in words.

    >>> key_name("controller.doubt_s"), key_name("site")
    ("How long the accelerometer's report may stay wrong", 'Site')
    """
    name = _NAMES.get(key) or _shorten(_find_meaning(key)) or re.sub("[._]", " ", key)
    return name[0].upper() + name[1:]


def key_label(key: str) -> str:
    """Return an axis label.

    >>> key_label("herd.walk_speed_m_per_s"), key_label("days")
    ('Speed of a walking cow (m/s)', 'Length of the run (days)')
    """
    return f"{key_name(key)} ({unit})" if (unit := unit_of(key)) else key_name(key)


def label_choice(choice: Mapping[str, object], separator: str = "; ") -> str:
    """Describe some keys' values for a legend or a title. A response preset speaks for itself."""
    return separator.join(
        format_value(value) if key == "response" else f"{key_name(key)}: {_rounded(key, value)}"
        for key, value in choice.items()
    )


def _rounded(key: str, value: object) -> str:
    return format_with_unit(key, float(f"{value:.5g}") if isinstance(value, float) else value)


def _find_meaning(key: str) -> str:
    for path in _SETTINGS:
        if found := pkgutil.resolve_name(path).flat_keys().get(key):
            return str(found.metadata.get("meaning", ""))
    return ""


def _shorten(meaning: str) -> str:
    """Drop the case that a meaning applies to, and what follows its first phrase."""
    meaning = re.sub("^(standard|predictive|With a latitude): ", "", meaning)
    return re.split(r" \(default|[.:] ", meaning)[0]
