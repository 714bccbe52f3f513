"""Say in words why a cow's score is high."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from herdtag.social.health.features import FEATURES
from herdtag.social.health.inputs import COLUMNS, Rows, signal_columns
from herdtag.social.health.signals import SIGNALS

# Each signal's text when it is low and when it is high. It is shown after the cow's name.
_REASON_TEXTS = {
    "speed": ("slowness: covers less ground", "restlessness: covers more ground"),
    "walking": ("reluctance to walk: walks less", "much walking: walks more"),
    "distance": ("keeping close: nearer the middle", "straying: further out"),
    "strength": ("social withdrawal: weaker ties", "seeking company: stronger ties"),
    "rumination": ("low rumination: ruminates less", "high rumination: ruminates more"),
    "temperature": ("low temperature: cooler", "fever: warmer"),
    "activity": ("lethargy: less active", "agitation: more active"),
    "pace": ("slow pace: slower when moving", "quick pace: faster when moving"),
    "speedGap": ("lagging: keeps up with companions less", "roaming: outpaces companions more"),
    "activityGap": (
        "out of step: a lower share of the group's activity",
        "out of step: a higher share of the group's activity",
    ),
    "rhythm": ("lost rhythm: keeps to the herd's hours less", "keeps to the herd's hours more"),
}
UNUSUAL_Z = 2.0
_MIN_IMPORTANCE = 0.5  # in log-odds
_MAX_REASONS = 4
_CLINICAL = {"strength": -1, "rumination": -1, "temperature": 1}  # and the way that is bad


def describe_z(signal: str, z: float, against: str) -> str:
    """Describe one signal that is low or high."""
    return f"{_REASON_TEXTS[signal][int(z > 0)]} than {against} (z = {z:+.1f})"


def explain_score(score: Callable[[Rows], NDArray[np.float32]], row: Rows) -> list[str]:
    """Describe the unusual signals that raise a cow's score, the most important first.

    A signal's importance is how far the score falls when it is ablated. Clinical signs are named
    even when others explain the score, since they can be checked in the paddock.
    """
    ablations = np.repeat(row[None], len(SIGNALS) + 1, axis=0)
    for ablation, signal in zip(ablations[1:], SIGNALS, strict=True):
        ablation[signal_columns(signal)] *= 0  # what is not known stays so
    scores = score(ablations)
    importance = dict(zip(SIGNALS, (scores[0] - scores[1:]).tolist(), strict=True))
    described = {s: _describe_signal(s, row) for s in sorted(SIGNALS, key=lambda s: -importance[s])}
    found = {signal: each for signal, each in described.items() if each}
    important = [
        s for s, (z, _) in found.items() if abs(z) >= UNUSUAL_Z and importance[s] >= _MIN_IMPORTANCE
    ]
    named = important[:_MAX_REASONS] or list(found)[:1]
    named += [
        s for s, (z, _) in found.items() if s not in named and z * _CLINICAL.get(s, 0) >= UNUSUAL_Z
    ]
    return [found[signal][1] for signal in named]


def _describe_signal(signal: str, row: Rows) -> tuple[float, str] | None:
    """Return a signal's z-score and its text. Prefer the cow's own baseline: cows differ."""
    level_z, change_z = (
        _larger_z(row, name) for name in FEATURES[SIGNALS.index(signal) :: len(SIGNALS)]
    )
    if np.isnan(level_z):
        return None
    is_change = abs(change_z) >= min(UNUSUAL_Z, abs(level_z))
    z, against = (change_z, "the cow's own baseline") if is_change else (level_z, "the herd")
    return z, describe_z(signal, z, against)


def _larger_z(row: Rows, feature: str) -> float:
    return float(
        max((row[COLUMNS.index(name)] for name in (feature, f"lasting {feature}")), key=abs)
    )
