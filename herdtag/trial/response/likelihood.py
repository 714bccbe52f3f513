"""The likelihood of a cue log given a curve of any shape, from counts by animal and bin.

A cow's log-odds of responding are the curve's, plus the effects of any covariates, plus an offset
that is normal across cows. A turn is seen with chance p·p_detect + (1 − p)·p_chance, where p is 0
for a sham.

Unresponsive cows hear the most bursts, so a cow's offset is correlated with its exposure. Were it
not, the model would pull those cows toward the mean and bend the curve down to make up. The mean
exposure is known only from these cows, so it is a parameter too, and widens the intervals.

A cow that seldom responds also lingers at the fence, where GPS error fakes more turns. So its
p_chance is linked to its p. Without either term, cows that differ still fake some habituation.
"""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline

from herdtag.trial.response.counts import Bursts, Counts
from herdtag.trial.response.optimizer import Floats
from herdtag.trial.response.shapes import EPSILON, Shape

ANIMAL_SD, CORRELATION = 0, 1  # the other parameters follow, at the slices of `Likelihood`

MAX_ANIMAL_SD = 6.0
MAX_LOG_ODDS = 12.0
_LINK_PRIOR_SD = 1.0  # a prior: where p varies little, the data say little of the link
_GRID_HALF_WIDTH_SD = 5.0
_MAX_GRID_SPACING_SD = 0.3
_MIN_KNOTS = 33
_MAX_KNOT_SPACING_LOG_ODDS = 0.6
_MAX_CORRELATION = 0.98  # beyond this, offsets would fall between the nodes
_MIN_DENSE_SHARE = 0.05  # of counts that are not 0, above which a dense product is quicker


class Model(NamedTuple):
    """The bursts, and what every shape's fit assumes of them."""

    bursts: Bursts
    p_chance: float | None
    """None to fit it from the shams."""
    p_detect: float
    animal_sd: float = 0.5
    """About how much cows differ. It only sets how finely their offsets are summed."""
    uses_exposure: bool = True


class FittedValues(NamedTuple):
    """What the model expects of each burst if it were real, given that animal's whole log."""

    p_seen: Floats
    p_chance: Floats
    slope: Floats
    """The change in `p_seen` for each unit of the cow's log-odds."""
    offsets: Floats
    """By animal, its log-odds above the curve, beyond those of its covariates."""


class Likelihood:
    """The likelihood of the bursts, for one shape."""

    def __init__(self, model: Model, shape: Shape, counts: Counts | None = None) -> None:
        self.model, self.shape, bursts = model, shape, model.bursts
        self.counts = counts = counts or bursts.count(shape.recovery)
        outcomes = counts.outcomes
        is_dense = outcomes.nnz > _MIN_DENSE_SHARE * np.prod(outcomes.shape)
        self._outcomes = outcomes.toarray() if is_dense else outcomes
        shams = outcomes.sum(axis=0).reshape(4, -1)[2:].sum(axis=0)
        self._sham_shares = shams / max(shams.sum(), 1)

        # A thousand bursts pin a cow's offset far more narrowly than Gauss-Hermite nodes lie, and
        # chance turns make it too skewed for Laplace's method. An even grid copes with both.
        narrowest = 2 / np.sqrt(np.bincount(bursts.animal).max())
        spacing = min(_MAX_GRID_SPACING_SD, 1.3 * narrowest / (1.3 * model.animal_sd + 0.1))
        half = min(int(_GRID_HALF_WIDTH_SD / spacing), 600)
        self._nodes = _offsets(2 * half + 1)

        # Where all heard as many bursts, a correlation would only trade against animal_sd.
        has_exposure = model.uses_exposure and bursts.exposure.any()
        either_way = np.array([-1, 1])
        chance_terms = counts.chance_terms.shape[1] + 1 if model.p_chance is None else 0
        blocks: list[Any] = [
            [
                (0, MAX_ANIMAL_SD * (len(bursts.animals) > 1)),
                either_way * _MAX_CORRELATION * has_exposure,
            ],
            [either_way * 6 * has_exposure] * bursts.animal_basis.shape[1],
            [either_way * MAX_LOG_ODDS] * len(bursts.terms),
            [either_way * MAX_LOG_ODDS] * chance_terms,  # the link is last
            [either_way * MAX_LOG_ODDS] * (counts.recent_terms.shape[1] if chance_terms else 0),
            shape.bounds,
        ]
        self.bounds: Floats = np.array([*itertools.chain(*blocks)], float)
        ends = itertools.pairwise(itertools.accumulate(map(len, blocks)))
        slices = itertools.starmap(slice, ends)
        self.mean_exposure, self.effects, self.chance, self.recent, self.curve = slices

    def cost(self, parameters: Floats) -> tuple[float, Floats]:
        """Return the negative log-likelihood with any penalty, and its gradient."""
        curve, d_curve = self.shape.evaluate(parameters[self.curve], self.counts.n)
        knots, to_nodes = self._find_knots(parameters)
        median, responds, chance, seen = self._probabilities(parameters, curve, knots)
        log_prior, score, exposure = self._prior(parameters)
        log_likelihood, posterior = self._posterior(seen, chance, to_nodes, log_prior)
        by_offset = self._outcomes.T @ (posterior @ to_nodes)
        turned, unturned, sham_turned, sham_unturned = by_offset.reshape(4, len(curve), -1)

        # Each `d_x` is the log-likelihood's derivative with respect to x.
        gradient = np.zeros(len(parameters))
        d_seen = turned / seen - unturned / (1 - seen)
        d_responds = d_seen * (self.model.p_detect - chance)
        d_median = np.zeros(len(curve))
        if self.model.p_chance is None:
            link = parameters[self.chance][-1]
            d_chance_odds = d_seen * (1 - responds) * chance * (1 - chance)
            d_chance_odds += sham_turned - (sham_turned + sham_unturned) * chance
            d_responds += link * d_chance_odds
            by_bin = d_chance_odds.sum(axis=1)
            d_median -= link * by_bin.sum() * self._sham_shares
            d_link = np.vdot(d_chance_odds, responds) - by_bin.sum() * (median @ self._sham_shares)
            d_link -= link / _LINK_PRIOR_SD**2
            gradient[self.chance] = *(by_bin @ self.counts.chance_terms), d_link
            gradient[self.recent] = by_bin @ self.counts.recent_terms
            log_likelihood -= (link / _LINK_PRIOR_SD) ** 2 / 2
        d_odds = d_responds * responds * (1 - responds)
        d_median_odds = d_odds.sum(axis=1) + d_median * median * (1 - median)
        gradient[self.curve] = d_curve @ (d_median_odds / (curve * (1 - curve)))
        gradient[self.effects] = d_median_odds @ self.counts.covariates
        gradient[ANIMAL_SD] = d_odds.sum(axis=0) @ knots

        correlation, mean_exposure = parameters[CORRELATION], parameters[self.mean_exposure]
        d_prior = (posterior - np.exp(log_prior)) * score
        gradient[CORRELATION] = np.vdot(d_prior, exposure - correlation * score)
        d_exposure = correlation * d_prior.sum(axis=1)
        gradient[self.mean_exposure] = -d_exposure @ self.model.bursts.animal_basis - mean_exposure
        log_likelihood -= float(mean_exposure @ mean_exposure) / 2
        if self.shape.penalty is not None:
            pull = self.shape.penalty @ parameters[self.curve]
            log_likelihood -= float(pull @ parameters[self.curve]) / 2
            gradient[self.curve] -= pull
        return -log_likelihood, -gradient

    def expected(self, parameters: Floats) -> FittedValues:
        """Return fitted values, for residuals."""
        curve = self.shape.evaluate(parameters[self.curve], self.counts.n)[0]
        knots, to_nodes = self._find_knots(parameters)
        _, responds, chance, seen = self._probabilities(parameters, curve, knots)
        posterior = self._posterior(seen, chance, to_nodes, self._prior(parameters)[0])[1]
        slope = (self.model.p_detect - chance) * responds * (1 - responds)
        cell = self.model.bursts.animal, self.counts.bin_of_burst
        by_knot = posterior @ to_nodes
        p_seen, p_chance, slope = ((by_knot @ each.T)[cell] for each in (seen, chance, slope))
        offsets = posterior @ self._nodes * parameters[ANIMAL_SD]
        return FittedValues(p_seen, p_chance, slope, offsets)

    def _find_knots(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return offsets to evaluate, and the matrix that interpolates from them to the nodes.

        A cow's log-likelihood is smooth in its offset however narrow its peak, so few will do.
        """
        steepness = np.abs(parameters[self.chance][-1:] / 2).max(initial=1)  # from the link
        span = 2 * _GRID_HALF_WIDTH_SD * parameters[ANIMAL_SD] * steepness
        count = _MIN_KNOTS
        while span / (count - 1) > _MAX_KNOT_SPACING_LOG_ODDS:
            count = 2 * count - 1
        return _spline_basis(min(count, len(self._nodes)), len(self._nodes))

    def _probabilities(
        self, parameters: Floats, curve: Floats, knots: Floats
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """Return the median cow's p by bin; and by bin and knot, the chances of a response, of a
        turn without one, and of a seen turn."""
        shift = self.counts.covariates @ parameters[self.effects]
        median_odds = curve / (1 - curve) * np.exp(shift.clip(-200, 200))
        median = median_odds / (1 + median_odds)
        odds = np.outer(median_odds, np.exp(parameters[ANIMAL_SD] * knots))
        responds = odds / (1 + odds)
        if self.model.p_chance is None:
            *weights, link = parameters[self.chance]
            base_log_odds = self.counts.chance_terms @ weights - link * median @ self._sham_shares
            base_log_odds += (self.counts.recent_terms @ parameters[self.recent]).clip(-200, 200)
            chance = 1 / (1 + np.exp(-base_log_odds[:, None] - link * responds))
        else:
            chance = np.full(responds.shape, self.model.p_chance)
        chance = chance.clip(EPSILON, 1 - EPSILON)
        seen = np.minimum(chance + (self.model.p_detect - chance) * responds, 1 - 1e-12)
        return median, responds, chance, seen

    def _prior(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each animal's log-weight on each offset, and for the gradient, how that changes
        with the mean offset, and the animal's exposure."""
        bursts, correlation = self.model.bursts, parameters[CORRELATION]
        exposure = (bursts.exposure - bursts.animal_basis @ parameters[self.mean_exposure])[:, None]
        variance = 1 - correlation**2
        score = (self._nodes - correlation * exposure) / variance
        log_weights = -variance * score**2 / 2
        log_weights -= log_weights.max(axis=1, keepdims=True)
        log_weights -= np.log(np.exp(log_weights).sum(axis=1, keepdims=True))
        return log_weights, score, exposure

    def _posterior(
        self, seen: Floats, chance: Floats, to_nodes: Floats, log_prior: Floats
    ) -> tuple[float, Floats]:
        """Return the log-likelihood, and each animal's weight on each offset."""
        logs = np.log(np.vstack([seen, 1 - seen, chance, 1 - chance]))
        joint = self._outcomes @ logs @ to_nodes.T + log_prior
        peak = joint.max(axis=1, keepdims=True)
        weights = np.exp(np.maximum(joint - peak, -100))  # subnormal numbers are slow
        total = weights.sum(axis=1, keepdims=True)
        return float((peak + np.log(total)).sum()), weights / total


def _offsets(count: int) -> Floats:
    return np.linspace(-_GRID_HALF_WIDTH_SD, _GRID_HALF_WIDTH_SD, count)


@functools.lru_cache(16)
def _spline_basis(knots: int, nodes: int) -> tuple[Floats, Floats]:
    basis = make_interp_spline(_offsets(knots), np.eye(knots), k=5)(_offsets(nodes))
    return _offsets(knots), basis * (np.abs(basis) > 1e-30)  # subnormal numbers are slow
