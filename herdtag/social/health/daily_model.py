"""Logistic regressions that find a cow doing less than usual, or more, over hours."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from herdtag.social.health.baselines import DAILY_FEATURES
from herdtag.social.health.herd_statistics import Values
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
_AMOUNTS = [AMOUNTS.index(sign.amount) for sign in SIGNS]
_DIRECTIONS = [sign.direction for sign in SIGNS]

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
    training
        A record of the tracks that it learnt from.
    """

    weights: Values
    thresholds: Values
    training: dict[str, Any] = field(default_factory=dict)

    def score(self, z: Values) -> Values:
        """Return the log-odds of each direction from features along the last axis, or NaN."""
        scores = encode_daily(z) @ self.weights[:, :-1].T + self.weights[:, -1]
        return np.where(can_score_daily(z)[..., None], scores, np.nan)

    def grade_signs(self, z: Values) -> Values:
        """Return each cow's score for each of `SIGNS`, scaled so that watch is 0 and alert is 1."""
        watch, alert = self.thresholds.T
        return np.asarray((self.score(z) - watch) / (alert - watch))[:, _AMOUNTS, _DIRECTIONS]

    def is_valid(self) -> bool:
        """Return whether the arrays have their shapes, and make sense."""
        return bool(
            self.weights.shape == (len(DIRECTIONS), len(DAILY_FEATURES) + 1)
            and self.thresholds.shape == (len(DIRECTIONS), 2)
            and np.isfinite(self.weights.sum() + self.thresholds.sum())
            and (np.diff(self.thresholds) > 0).all()
        )


def can_score_daily(z: Values) -> Any:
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
