"""The chance of a cue log, given the curve.

A cow's log-odds of responding are the curve's plus her own offset, which is normal across cows.
A turn is seen with chance p·p_detect + (1 − p)·p_chance, where p is 0 for a sham.

Unresponsive cows hear the most bursts, so the offset is correlated with how many she heard. Were
it not, the model would pull those cows toward the mean and bend the curve down to make up.

A cow that seldom responds also lingers at the fence, where GPS error fakes more turns. So her
p_chance is linked to her p. Without either term, cows that differ still fake some habituation.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from herdtag.trial.response.counts import Counts, Floats

# Places in the parameter vector. From CHANCE on come `Counts.chance_terms`, and last the link.
P_INITIAL, P_ASYMPTOTE, LOG_TAU, ANIMAL_SD, CORRELATION, CHANCE = range(6)

TINY = 1e-6
MOST_ANIMAL_SD = 6.0
_LEAST_TAU_BURSTS = 1.0
_TAU_BEYOND_LOG = 10  # a curve this much slower than the log is long is a straight line
_LINK_SD = 1.0  # a prior: where p varies little, the data say little of the link
_REACH_SD = 5.0
_WIDEST_SPACING_SD = 0.3
_MOST_CORRELATION = 0.98  # beyond this, offsets would fall between the nodes


class Expected(NamedTuple):
    """What the model expects of the real bursts, by animal and bin, given each one's whole log."""

    p_seen: Floats
    p_chance: Floats
    slope: Floats
    """The change in `p_seen` for each unit of her log-odds."""
    offsets: Floats
    """Each animal's log-odds above the curve."""


class Likelihood:
    """The likelihood of some counts. With `p_chance` given, that is not a parameter.

    `animal_sd` is about how much cows differ, and only sets how finely their offsets are summed.
    """

    def __init__(
        self, counts: Counts, p_chance: float | None, p_detect: float, animal_sd: float = 0.0
    ) -> None:
        self.counts, self.p_chance, self.p_detect = counts, p_chance, p_detect
        self._outcomes = np.hstack(
            [counts.turned, counts.unturned, counts.sham_turned, counts.sham_unturned]
        )

        shams = (counts.sham_turned + counts.sham_unturned).sum(axis=0)
        self._sham_shares = shams / max(shams.sum(), 1)

        # A thousand bursts pin a cow's offset far more narrowly than Gauss-Hermite nodes lie, and
        # chance turns make it too skewed for Laplace's method. An even grid copes with both.
        narrowest = 2 / np.sqrt(max(self._outcomes.sum(axis=1).max(), 1))
        spacing = min(_WIDEST_SPACING_SD, 1.3 * narrowest / (1.3 * animal_sd + 0.1))
        self._nodes = np.linspace(-_REACH_SD, _REACH_SD, 2 * min(int(_REACH_SD / spacing), 600) + 1)

        most_tau = _TAU_BEYOND_LOG * max(counts.n.max(), 1)
        chance_terms = counts.chance_terms.shape[1] + 1 if p_chance is None else 0
        # Where all heard as many bursts, a correlation would only trade against animal_sd.
        most_correlation = _MOST_CORRELATION if counts.exposure.any() else 0
        self.bounds = np.array(
            [
                (TINY, 1 - TINY),
                (TINY, 1 - TINY),
                (np.log(_LEAST_TAU_BURSTS), np.log(most_tau)),
                (0, MOST_ANIMAL_SD if len(counts.animals) > 1 else 0),
                (-most_correlation, most_correlation),
                *[(-12, 12)] * chance_terms,
            ]
        )

    def cost(self, parameters: Floats) -> tuple[float, Floats]:
        """Return minus the log-likelihood, and its gradient."""
        p_initial, p_asymptote, log_tau = parameters[:ANIMAL_SD]
        age = self.counts.n / np.exp(log_tau)
        fading = np.exp(-age)
        typical, responds, chance, seen = self._by_offset(parameters)
        log_prior, by_correlation = self._prior(parameters[CORRELATION])
        log_likelihood, posterior = self._posterior(seen, chance, log_prior)
        turned, unturned, sham_turned, sham_unturned = np.split(self._outcomes.T @ posterior, 4)

        # Each `by_x` is the log-likelihood's derivative by x.
        by_seen = turned / seen - unturned / (1 - seen)
        by_chance_odds = by_seen * (1 - responds) * chance * (1 - chance)
        by_chance_odds += sham_turned * (1 - chance) - sham_unturned * chance
        link = parameters[-1] if self.p_chance is None else 0.0
        by_responds = by_seen * (self.p_detect - chance) + link * by_chance_odds
        by_odds = by_responds * responds * (1 - responds)
        by_typical = by_odds.sum(axis=1) / (typical * (1 - typical))
        by_typical -= link * by_chance_odds.sum() * self._sham_shares
        gradient = [
            by_typical @ fading,
            by_typical @ (1 - fading),
            by_typical @ (fading * age) * (p_initial - p_asymptote),
            by_odds.sum(axis=0) @ self._nodes,
            ((posterior - np.exp(log_prior)) * by_correlation).sum(),
        ]
        if self.p_chance is None:
            gradient.extend(by_chance_odds.sum(axis=1) @ self.counts.chance_terms)
            above_usual = responds - typical @ self._sham_shares
            gradient.append((by_chance_odds * above_usual).sum() - link / _LINK_SD**2)
            log_likelihood -= (link / _LINK_SD) ** 2 / 2
        return -log_likelihood, -np.array(gradient)

    def expected(self, parameters: Floats) -> Expected:
        """Return fitted values, for residuals."""
        _, responds, chance, seen = self._by_offset(parameters)
        posterior = self._posterior(seen, chance, self._prior(parameters[CORRELATION])[0])[1]
        slope = (self.p_detect - chance) * responds * (1 - responds)
        offsets = posterior @ self._nodes * parameters[ANIMAL_SD]
        return Expected(posterior @ seen.T, posterior @ chance.T, posterior @ slope.T, offsets)

    def _by_offset(self, parameters: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Return the curve by bin; and by bin and offset, the chances of a response, of a turn
        without one, and of a seen turn."""
        typical = curve_at(parameters, self.counts.n)
        odds = np.outer(typical / (1 - typical), np.exp(parameters[ANIMAL_SD] * self._nodes))
        responds = odds / (1 + odds)
        if self.p_chance is None:
            usual = self.counts.chance_terms @ parameters[CHANCE:-1]
            above_usual = responds - typical @ self._sham_shares
            chance = special.expit(usual[:, None] + parameters[-1] * above_usual)
        else:
            chance = np.full(responds.shape, self.p_chance)
        chance = chance.clip(TINY, 1 - TINY)
        seen = np.minimum(chance + (self.p_detect - chance) * responds, 1 - 1e-12)
        return typical, responds, chance, seen

    def _prior(self, correlation: float) -> tuple[Floats, Floats]:
        """Return each animal's log-weight on each offset, and its derivative but for a constant."""
        exposure, variance = self.counts.exposure[:, None], 1 - correlation**2
        pull = (self._nodes - correlation * exposure) / variance
        log_weights = -variance * pull**2 / 2
        log_weights -= np.log(np.exp(log_weights).sum(axis=1, keepdims=True))
        return log_weights, pull * (exposure - correlation * pull)

    def _posterior(self, seen: Floats, chance: Floats, log_prior: Floats) -> tuple[float, Floats]:
        """Return the log-likelihood, and each animal's weight on each offset."""
        logs = np.log(np.vstack([seen, 1 - seen, chance, 1 - chance]))
        joint = self._outcomes @ logs + log_prior
        peak = joint.max(axis=1, keepdims=True)
        weights = np.exp(np.maximum(joint - peak, -100))  # subnormal numbers are slow
        total = weights.sum(axis=1, keepdims=True)
        return float((peak + np.log(total)).sum()), weights / total


def curve_at(parameters: Floats, n: Floats) -> Floats:
    """Return the median cow's p(n)."""
    p_initial, p_asymptote, log_tau = parameters[:ANIMAL_SD]
    return np.asarray(p_asymptote + (p_initial - p_asymptote) * np.exp(-n / np.exp(log_tau)))
