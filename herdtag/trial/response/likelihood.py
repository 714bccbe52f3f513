"""The likelihood of a cue log given the curve, from counts by animal and kind of burst.

A cow's log-odds of responding are the curve's plus her own offset, which is normal across cows.
A turn is seen with chance p·p_detect + (1 − p)·p_chance, where p is 0 for a sham.

Unresponsive cows hear the most bursts, so a cow's offset is correlated with how many she heard.
Were it not, the model would pull those cows toward the mean and bend the curve down to make up.

A cow that seldom responds also lingers at the fence, where GPS error fakes more turns. So her
p_chance is linked to her p. Without either term, cows that differ still fake some habituation.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

Floats: TypeAlias = NDArray[np.float64]

_MAX_UNBINNED_N = 16  # beyond this, bursts whose n differ by under 6% share a bin
_BIN_RATIO = 1.06
_EPISODE_POSITIONS = 3  # first, second and later bursts of an episode
_MIN_SHAMS_PER_TERM = 50  # for each term of the model of chance turns
_EARLY_BURSTS = 20

# Indices of the parameter vector. From CHANCE on come `Counts.chance_terms`, and last the link.
P_INITIAL, P_ASYMPTOTE, LOG_TAU, ANIMAL_SD, CORRELATION, CHANCE = range(6)

_EPSILON = 1e-6
MAX_ANIMAL_SD = 6.0
_MIN_TAU_BURSTS = 1.0
_MAX_TAU_FACTOR = 10  # a curve this much slower than the log is long is a straight line
_LINK_PRIOR_SD = 1.0  # a prior: where p varies little, the data say little of the link
_GRID_HALF_WIDTH_SD = 5.0
_MAX_GRID_SPACING_SD = 0.3
_MAX_CORRELATION = 0.98  # beyond this, offsets would fall between the nodes


@dataclass(frozen=True)
class Counts:
    """Scored bursts. A bin is a narrow range of n at one position in the episode."""

    animals: list[str]
    exposure: Floats
    """How many bursts each animal heard, as a standard score of the logarithm."""
    n: Floats
    """The mean n of each bin."""
    turned: Floats
    """Real bursts after which a turn was seen, by animal and bin."""
    unturned: Floats
    sham_turned: Floats
    sham_unturned: Floats
    chance_terms: Floats
    """By bin, what the log-odds of a chance turn depend on. The first column is all ones."""
    simulated: bool
    """Whether any row says that it is, or every animal's name does."""


def count_bursts(bursts: pd.DataFrame) -> Counts:
    """Count a log's bursts. Those with no outcome have already added to n, and are left out."""
    position = np.zeros(len(bursts), np.int64)
    if "episode" in bursts:
        order = bursts.groupby(["animal", "episode"], dropna=False).cumcount()
        position = order.to_numpy().clip(max=_EPISODE_POSITIONS - 1)
    scored = bursts["turned"].notna().to_numpy()
    n, position = bursts["n"].to_numpy(float)[scored], position[scored]
    sham, turned = bursts["sham"].to_numpy()[scored], bursts["turned"].to_numpy()[scored] == 1
    animal, animals = pd.factorize(bursts["animal"][scored])

    steps = np.log(np.maximum(n / _MAX_UNBINNED_N, 1)) // np.log(_BIN_RATIO)
    keys, bin_ = np.unique(
        (np.minimum(n, _MAX_UNBINNED_N) + steps) * _EPISODE_POSITIONS + position,
        return_inverse=True,
    )

    def by_animal(which: NDArray[np.bool_]) -> Floats:
        cells = np.bincount((animal * len(keys) + bin_)[which], minlength=len(animals) * len(keys))
        return cells.reshape(len(animals), len(keys)).astype(float)

    bin_n = np.bincount(bin_, n) / np.bincount(bin_)
    return Counts(
        animals=list(animals),
        exposure=_z_scores(np.log1p(pd.Series(n).groupby(animal).max().to_numpy())),
        n=bin_n,
        turned=by_animal(~sham & turned),
        unturned=by_animal(~sham & ~turned),
        sham_turned=by_animal(sham & turned),
        sham_unturned=by_animal(sham & ~turned),
        chance_terms=_chance_terms(bin_n, keys % _EPISODE_POSITIONS, np.bincount(bin_, sham)),
        simulated=("simulated" in bursts and bool(bursts["simulated"].any()))
        or all(str(name).startswith("simulated") for name in animals),
    )


class FittedValues(NamedTuple):
    """What the model expects of the real bursts, by animal and bin, given each one's whole log."""

    p_seen: Floats
    p_chance: Floats
    slope: Floats
    """The change in `p_seen` for each unit of the cow's log-odds."""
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
        spacing = min(_MAX_GRID_SPACING_SD, 1.3 * narrowest / (1.3 * animal_sd + 0.1))
        self._nodes = np.linspace(
            -_GRID_HALF_WIDTH_SD,
            _GRID_HALF_WIDTH_SD,
            2 * min(int(_GRID_HALF_WIDTH_SD / spacing), 600) + 1,
        )

        max_tau = _MAX_TAU_FACTOR * max(counts.n.max(), 1)
        chance_terms = counts.chance_terms.shape[1] + 1 if p_chance is None else 0
        # Where all heard as many bursts, a correlation would only trade against animal_sd.
        max_correlation = _MAX_CORRELATION if counts.exposure.any() else 0
        self.bounds = np.array(
            [
                (_EPSILON, 1 - _EPSILON),
                (_EPSILON, 1 - _EPSILON),
                (np.log(_MIN_TAU_BURSTS), np.log(max_tau)),
                (0, MAX_ANIMAL_SD if len(counts.animals) > 1 else 0),
                (-max_correlation, max_correlation),
                *[(-12, 12)] * chance_terms,
            ]
        )

    def cost(self, parameters: Floats) -> tuple[float, Floats]:
        """Return the negative log-likelihood, and its gradient."""
        p_initial, p_asymptote, log_tau = parameters[:ANIMAL_SD]
        n_over_tau = self.counts.n / np.exp(log_tau)
        decay = np.exp(-n_over_tau)
        median, responds, chance, seen = self._probabilities(parameters)
        log_prior, d_correlation = self._prior(parameters[CORRELATION])
        log_likelihood, posterior = self._posterior(seen, chance, log_prior)
        turned, unturned, sham_turned, sham_unturned = np.split(self._outcomes.T @ posterior, 4)

        # Each `d_x` is the log-likelihood's derivative with respect to x.
        d_seen = turned / seen - unturned / (1 - seen)
        d_chance_odds = d_seen * (1 - responds) * chance * (1 - chance)
        d_chance_odds += sham_turned * (1 - chance) - sham_unturned * chance
        link = parameters[-1] if self.p_chance is None else 0.0
        d_responds = d_seen * (self.p_detect - chance) + link * d_chance_odds
        d_odds = d_responds * responds * (1 - responds)
        d_median = d_odds.sum(axis=1) / (median * (1 - median))
        d_median -= link * d_chance_odds.sum() * self._sham_shares
        gradient = [
            d_median @ decay,
            d_median @ (1 - decay),
            d_median @ (decay * n_over_tau) * (p_initial - p_asymptote),
            d_odds.sum(axis=0) @ self._nodes,
            ((posterior - np.exp(log_prior)) * d_correlation).sum(),
        ]
        if self.p_chance is None:
            gradient.extend(d_chance_odds.sum(axis=1) @ self.counts.chance_terms)
            above_mean = responds - median @ self._sham_shares
            gradient.append((d_chance_odds * above_mean).sum() - link / _LINK_PRIOR_SD**2)
            log_likelihood -= (link / _LINK_PRIOR_SD) ** 2 / 2
        return -log_likelihood, -np.array(gradient)

    def expected(self, parameters: Floats) -> FittedValues:
        """Return fitted values, for residuals."""
        _, responds, chance, seen = self._probabilities(parameters)
        posterior = self._posterior(seen, chance, self._prior(parameters[CORRELATION])[0])[1]
        slope = (self.p_detect - chance) * responds * (1 - responds)
        offsets = posterior @ self._nodes * parameters[ANIMAL_SD]
        return FittedValues(posterior @ seen.T, posterior @ chance.T, posterior @ slope.T, offsets)

    def _probabilities(self, parameters: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Return the curve by bin; and by bin and offset, the chances of a response, of a turn
        without one, and of a seen turn."""
        median = curve_at(parameters, self.counts.n)
        odds = np.outer(median / (1 - median), np.exp(parameters[ANIMAL_SD] * self._nodes))
        responds = odds / (1 + odds)
        if self.p_chance is None:
            base_log_odds = self.counts.chance_terms @ parameters[CHANCE:-1]
            above_mean = responds - median @ self._sham_shares
            chance = special.expit(base_log_odds[:, None] + parameters[-1] * above_mean)
        else:
            chance = np.full(responds.shape, self.p_chance)
        chance = chance.clip(_EPSILON, 1 - _EPSILON)
        seen = np.minimum(chance + (self.p_detect - chance) * responds, 1 - 1e-12)
        return median, responds, chance, seen

    def _prior(self, correlation: float) -> tuple[Floats, Floats]:
        """Return each animal's log-weight on each offset, and its derivative but for a constant."""
        exposure, variance = self.counts.exposure[:, None], 1 - correlation**2
        score = (self._nodes - correlation * exposure) / variance
        log_weights = -variance * score**2 / 2
        log_weights -= np.log(np.exp(log_weights).sum(axis=1, keepdims=True))
        return log_weights, score * (exposure - correlation * score)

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


def _z_scores(values: Floats) -> Floats:
    if np.ptp(values) == 0:
        return np.zeros(len(values))
    return np.asarray(((values - values.mean()) / values.std()).clip(-3.5, 3.5))


def _chance_terms(n: Floats, position: NDArray[Any], shams: NDArray[Any]) -> Floats:
    """Chance turns are rarer late in an episode, and early in a trial: more of those cows are
    walking. Sham episodes run longer than real ones, so a single rate would bias the curve."""
    terms = [np.ones(len(n))]

    def add(term: Floats, among: NDArray[np.bool_]) -> None:
        if min(shams[among].sum(), shams[~among].sum()) >= _MIN_SHAMS_PER_TERM:
            terms.append(term - np.average(term, weights=shams))

    for later in range(1, _EPISODE_POSITIONS):
        add((position >= later).astype(float), position == later)
    add(1 / (1 + n / _EARLY_BURSTS), n < 2 * _EARLY_BURSTS)
    return np.column_stack(terms)
