"""Logistic regressions that find a cow doing less than usual, or more, over hours."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.social.health.baselines import DAILY_FEATURES
from herdtag.social.health.herd_statistics import Values, compute_quantile
from herdtag.social.health.hours import AMOUNTS
from herdtag.social.health.reasons import UNUSUAL_Z, describe_z

DIRECTIONS = ("less", "more")
LESS, MORE = range(2)


class Sign(NamedTuple):
    """A change in one of `AMOUNTS`, and the condition that it suggests."""

    amount: str
    direction: int
    signal: str
    condition: str
    can_alert: bool = True


SIGNS = (
    Sign("movement", LESS, "speed", "lame"),
    # Healthy range cows often walk far, and wild fixes look the same.
    Sign("movement", MORE, "speed", "oestrus", can_alert=False),
    Sign("activity", LESS, "activity", "ill"),
    Sign("activity", MORE, "activity", "oestrus"),
    Sign("rumination", LESS, "rumination", "ill"),
)
IS_MOVEMENT = np.array([sign.amount == "movement" for sign in SIGNS])
_AMOUNTS = [AMOUNTS.index(sign.amount) for sign in SIGNS]
_DIRECTIONS = [sign.direction for sign in SIGNS]

_SPREAD_SHARE = 0.9  # of the hours
_MIN_CHANGE_Z = 1.5
_SENSOR_MARGIN = 0.75  # the thresholds are set for one sign, and a cow with sensors has up to four

_MEANS = [n for n, name in enumerate(DAILY_FEATURES) if name.startswith("mean")]
_RHYTHMS = [n for n, name in enumerate(DAILY_FEATURES) if name.startswith("rhythm")]
_REQUIRED = DAILY_FEATURES.index("mean 12 h")


@dataclass(frozen=True, eq=False)
class DailyModel:
    """Scores the daily features. It learns from movement, and treats sensors' amounts alike.

    Attributes
    ----------
    weights
        A row for each of `DIRECTIONS`: a weight for each of `DAILY_FEATURES`, and then the bias.
    thresholds
        A row for each direction: the scores for watch and for alert.
    spreads
        For each direction, what `measure_spread` gave for the herd that it learnt from.
    training
        A record of the tracks that it learnt from.
    """

    weights: Values
    thresholds: Values
    spreads: Values
    training: dict[str, Any] = field(default_factory=dict)

    def score(self, z: Values, spread: Values | float = 0) -> Values:
        """Return the log-odds of each direction from features along the last axis, or NaN.

        In a herd whose features rise and fall together, their sum has a wide `spread`, and counts
        for less.
        """
        scale = np.fmax(spread / self.spreads, 1)
        return np.asarray(self._weigh(z) / scale + self.weights[:, -1])

    def measure_spread(self, past_z: Values) -> Values:
        """Return how high the median cow's evidence for each direction has been at times."""
        return compute_quantile(compute_quantile(self._weigh(past_z), _SPREAD_SHARE))

    def _weigh(self, z: Values) -> Values:
        evidence = encode_daily(z) @ self.weights[:, :-1].T
        return np.where(can_score_daily(z)[..., None], evidence, np.nan)

    def grade_signs(self, z: Values, past_z: Values) -> Values:
        """Return each cow's score for each of `SIGNS`, scaled so that watch is 0 and alert is 1."""
        scores = self.score(z, self.measure_spread(past_z))
        watch, alert = self.thresholds.T
        grades = (scores - watch) / (alert - watch)
        # A cow that only keeps other hours than its herd is doing neither less nor more.
        changes = np.stack([np.fmax.reduce(sign * z[..., _MEANS], axis=-1) for sign in (-1, 1)], -1)
        grades = np.where(changes >= _MIN_CHANGE_Z, grades, np.minimum(grades, 0))
        grades = grades[:, _AMOUNTS, _DIRECTIONS]
        has_sensor = ~np.isnan(grades[:, ~IS_MOVEMENT]).all(axis=1, keepdims=True)
        return np.asarray(grades - _SENSOR_MARGIN * has_sensor)

    def is_unseen(self, ids: Sequence[str], times_s: Values) -> NDArray[np.bool_]:
        """Return, by time and cow, whether both are new to the model. Another herd is all new."""
        is_seen = np.isin(ids, self.training.get("animals", ()))
        end_s = self._end_s() if is_seen.any() else -math.inf
        return ~is_seen & (times_s > end_s)[:, None]

    def _end_s(self) -> float:
        end = self.training.get("end")
        return -math.inf if end is None else datetime.fromisoformat(end).timestamp()

    def is_valid(self) -> bool:
        """Return whether the arrays have their shapes, and make sense."""
        return bool(
            self.weights.shape == (len(DIRECTIONS), len(DAILY_FEATURES) + 1)
            and self.thresholds.shape == (len(DIRECTIONS), 2)
            and self.spreads.shape == (len(DIRECTIONS),)
            and (self.spreads > 0).all()
            and np.isfinite(self.weights.sum() + self.thresholds.sum())
            and self._end_s() < math.inf  # raises if it is no time
            and (np.diff(self.thresholds) > 0).all()
        )


def can_score_daily(z: Values) -> NDArray[np.bool_]:
    """Return whether there are enough recent hours, and a baseline."""
    return ~np.isnan(z[..., _REQUIRED])


def encode_daily(z: Values) -> Values:
    """Compress z-scores, so that no single one can dominate, with 0 for those not known."""
    return np.arcsinh(np.nan_to_num(z) / 3)


def explain_sign(sign: Sign, cow_z: Values) -> list[str]:
    """Describe a cow's change, over the hours in which it is plainest."""
    z = np.nan_to_num(cow_z[AMOUNTS.index(sign.amount)])
    plainest = (max if sign.direction == MORE else min)(_MEANS, key=lambda n: z[n])
    hours = DAILY_FEATURES[plainest].removeprefix("mean ")
    reasons = [describe_z(sign.signal, z[plainest], f"the cow's own baseline over {hours}")]
    if (rhythm_z := z[_RHYTHMS].min()) <= -UNUSUAL_Z:
        reasons.append(describe_z("rhythm", rhythm_z, "usual"))
    return reasons
