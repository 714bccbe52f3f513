"""A cue log as arrays, and its bursts counted in bins so that a long log fits quickly."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from herdtag.errors import InputError
from herdtag.trial.response.covariates import design_matrix, mean_by_animal
from herdtag.trial.response.optimizer import Floats, Ints

_EVEN_BINS = 16  # beyond these, each bin's n is 6% more than the last's
_BIN_RATIO = 1.06
_FRACTIONAL_STEP = 0.25  # between the even bins, where bursts wear off
_EPISODE_POSITIONS = 3  # first, second and later bursts of an episode
_MIN_SHAMS_PER_TERM = 50  # for each term of the model of chance turns
_EARLY_BURSTS = 20
_STAGES_OF_TRIAL = (10, 40, 150)  # in bursts heard
_MAX_RECENT_SCALES = 3
_MAX_GAP_IN_EPISODE_H = 30 / 3600  # for a log that does not number its episodes
_MAX_BINS = 3000  # beyond this, near values of a numeric covariate are merged
_FORGOTTEN = 40.0  # time constants, after which nothing is left of a burst
_EPOCH = pd.Timestamp(0, tz="UTC")


class Recovery(NamedTuple):
    """How bursts wear off: steadily, or by a share each night at `night_h` UTC."""

    recovery_h: float = np.inf
    overnight_recovery: float = 0.0
    night_h: float = 0.0


@dataclass(frozen=True)
class Counts:
    """Scored bursts. A bin is one value of n, place in the episode and set of covariates."""

    n: Floats
    """By bin, the bursts heard before; or with recovery, those that have not worn off."""
    lifetime_n: Floats
    """By bin, the mean of all the bursts heard before."""
    outcomes: sparse.csr_array
    """By animal, the bins four times over: real and turned, real and not, and the same of shams."""
    chance_terms: Floats
    """By bin, what the log-odds of a chance turn depend on. The first column is all ones."""
    recent_terms: Floats
    """With recovery, more of those terms, which let chance turns change with `n` too."""
    covariates: Floats
    bin_of_burst: Ints
    """Each scored burst's nearest bin."""


class Bursts:
    """The bursts of a log that have an outcome. The others have already added to n."""

    def __init__(self, log: pd.DataFrame, covariates: pd.DataFrame | None = None) -> None:
        log = log.assign(order=pd.factorize(log["animal"])[0]).sort_values("order", kind="stable")
        self._is_scored = log["turned"].notna().to_numpy()
        self._all_n = log["n"].to_numpy(float)
        self._all_hours = ((log["time"] - _EPOCH) / pd.Timedelta(hours=1)).to_numpy(float)
        self._is_first = np.diff(log["order"], prepend=-1) != 0
        position = self._find_positions(log)
        self._shams_before = (position * log["sham"].to_numpy(bool))[self._is_scored]

        scored = log[self._is_scored]
        self.animal, names = pd.factorize(scored["animal"])
        self.animals: list[str] = list(names)
        self.n: Floats = self._all_n[self._is_scored]
        self.sham: NDArray[np.bool_] = scored["sham"].to_numpy(bool)
        self.turned: NDArray[np.bool_] = scored["turned"].to_numpy() == 1
        self.span_h = float(np.ptp(self._all_hours))
        self.simulated = ("simulated" in log and bool(log["simulated"].any())) or all(
            str(name).startswith("simulated") for name in self.animals
        )
        self._position = position[self._is_scored].clip(max=_EPISODE_POSITIONS - 1)
        self._chance_terms = self._find_chance_terms()

        chosen = scored[[]] if covariates is None else covariates.loc[scored.index]
        self.terms, covariate_values = design_matrix(chosen, self.animal)
        self._covariates = self._coarsen(covariate_values)
        self.animal_covariates = mean_by_animal(self._covariates, self.animal)
        self.animal_basis = self._find_animal_basis()
        """Orthonormal columns that span a constant and the covariates that tell animals apart."""
        self.exposure = self._find_exposure()
        """How many more bursts each animal heard than its like, as a standard score of the log."""

    def unrecovered(self, recovery: Recovery) -> Floats:
        """Return, at each burst, how many of the real bursts before it have not worn off.

        A sham gets the count that it would have had in a real episode, so that the two compare.
        """
        # Bursts that the log lacks go with its row before, or with the day before it began.
        hours = self._all_hours
        previous_h = np.where(self._is_first, hours - 24, np.roll(hours, 1))
        added = np.where(self._is_first, self._all_n, np.diff(self._all_n, prepend=0).clip(0))
        nights = (hours - recovery.night_h) // 24 - (previous_h - recovery.night_h) // 24
        per_night = -np.log(max(1 - recovery.overnight_recovery, np.exp(-_FORGOTTEN)))
        fade = ((hours - previous_h) / recovery.recovery_h + nights * per_night).clip(0, _FORGOTTEN)

        # m = (m + added)·exp(−fade) for each row in turn, summed at once in logarithms.
        faded = np.cumsum(fade + _FORGOTTEN * self._is_first)
        with np.errstate(divide="ignore"):
            total = np.logaddexp.accumulate(np.log(added) + faded - fade)
        return np.asarray(np.exp(total - faded)[self._is_scored].round(6) + self._shams_before)

    def count(self, recovery: Recovery | None = None) -> Counts:
        """Count the bursts. One between two bins is shared, which interpolates its likelihood."""
        n, step, kind = self.n, 1.0, self._position
        if recovery:
            n, step = self.unrecovered(recovery), _FRACTIONAL_STEP
            kind = kind + _EPISODE_POSITIONS * np.digitize(self.n, _STAGES_OF_TRIAL)
        grid = _grid(n.max(), step)
        place = np.interp(n, grid, np.arange(len(grid)))
        nearest = np.rint(place).astype(np.intp)
        shared = np.flatnonzero(place != nearest)
        burst = np.concatenate([np.arange(len(n)), shared])
        point = np.concatenate([nearest, (nearest + np.sign(place - nearest))[shared].astype(int)])
        weight = 1 - np.abs(place[burst] - point)

        bin_ = _split(kind[burst] * len(grid) + point, self._covariates[burst])
        totals = np.bincount(bin_, weight)
        bins = len(totals)
        averaging = sparse.csr_array((weight / totals[bin_], (bin_, burst)))
        column = (2 * self.sham + ~self.turned)[burst] * bins + bin_
        bin_n = np.bincount(bin_, weight * grid[point]) / totals
        recent_terms = np.empty((bins, 0))
        if recovery:
            shams = np.bincount(bin_, weight * self.sham[burst]).astype(float)
            recent_terms = _recent_terms(bin_n, averaging @ self._position > 0, shams)
        return Counts(
            n=bin_n,
            lifetime_n=averaging @ self.n,
            outcomes=sparse.csr_array(
                (weight, (self.animal[burst], column)), (len(self.animals), 4 * bins)
            ),
            chance_terms=averaging @ self._chance_terms,
            recent_terms=recent_terms,
            covariates=averaging @ self._covariates,
            bin_of_burst=bin_[: len(n)],
        )

    def _coarsen(self, covariates: Floats) -> Floats:
        """Round the covariates to the means of classes, as finely as leaves a fit quick.

        Every part of the model must see the same values, or their effects shrink.
        """
        key = np.digitize(self.n, _grid(self.n.max(), 1)) * _EPISODE_POSITIONS + self._position
        rounded = covariates.copy()
        for classes in (32, 16, 8, 4):
            if _split(key, rounded).max() < _MAX_BINS:
                break
            for index, column in enumerate(covariates.T):
                values, codes = np.unique(column, return_inverse=True)
                codes = codes * min(classes, len(values)) // len(values)
                rounded[:, index] = (np.bincount(codes, column) / np.bincount(codes))[codes]
        return rounded

    def _find_positions(self, log: pd.DataFrame) -> Ints:
        """Return each burst's place in its episode, from 0."""
        is_late = np.diff(self._all_hours, prepend=-np.inf) > _MAX_GAP_IN_EPISODE_H
        guessed = (is_late | (log["sham"] != log["sham"].shift())).cumsum()
        episodes = [log["order"].to_numpy(), np.asarray(log.get("episode", guessed))]
        return np.asarray(log.groupby(episodes, dropna=False).cumcount())

    def _find_animal_basis(self) -> Floats:
        between = self.animal_covariates[self.animal].var(axis=0)
        columns = self.animal_covariates[:, between > self._covariates.var(axis=0) / 2]
        if columns.size and columns.shape[1] + 2 > len(self.animals):
            raise InputError(
                f"{len(self.animals)} animals are too few to tell the covariates' effects from "
                "the animals' own. Give fewer covariates."
            )
        return np.linalg.qr(np.column_stack([np.ones(len(self.animals)), columns]))[0]

    def _find_exposure(self) -> Floats:
        # A breed that responds less hears more, and that is part of the breed's effect.
        heard = np.log1p(pd.Series(self.n).groupby(self.animal).max().to_numpy())
        excess = heard - self.animal_basis @ (self.animal_basis.T @ heard)
        if excess.std() < 1e-9:
            return np.zeros(len(excess))
        return np.asarray((excess / excess.std()).clip(-3.5, 3.5))

    def _find_chance_terms(self) -> Floats:
        """Chance turns are rarer late in an episode, and early in a trial: more of those cows are
        walking. Sham episodes run longer than real ones, so a single rate would bias the curve."""
        terms = [np.ones(len(self.n))]

        def add(term: Floats, among: NDArray[np.bool_]) -> None:
            if min(self.sham[among].sum(), self.sham[~among].sum()) >= _MIN_SHAMS_PER_TERM:
                terms.append(term - term[self.sham].mean())

        for later in range(1, _EPISODE_POSITIONS):
            add((self._position >= later).astype(float), self._position == later)
        add(1 / (1 + self.n / _EARLY_BURSTS), self.n < 2 * _EARLY_BURSTS)
        return np.column_stack(terms)


def _split(key: Ints, covariates: Floats) -> Ints:
    """Number each combination of a key and covariates, from 0."""
    bin_ = pd.factorize(key)[0]
    for column in covariates.T:
        codes, values = pd.factorize(column)
        bin_ = pd.factorize(bin_ * len(values) + codes)[0]
    return bin_


def _recent_terms(n: Floats, is_later: NDArray[np.bool_], shams: Floats) -> Floats:
    """Return decays in n like those that a curve could have, for first bursts and for later ones.

    They are made uncorrelated over the shams, with a mean of 0 and a spread of 1.
    """
    terms = [np.empty((len(n), 0))]
    for among in (~is_later, is_later):
        weights = shams * among
        if scales := min(int(weights.sum() / _MIN_SHAMS_PER_TERM), _MAX_RECENT_SCALES):
            typical_n = max(np.average(n, weights=weights), 1)
            decays = np.exp(-n[:, None] / (typical_n * np.array([1 / 2, 2, 1 / 8])[:scales]))
            decays -= np.average(decays, axis=0, weights=weights)
            variances, axes = np.linalg.eigh(decays.T * weights @ decays / weights.sum())
            varies = variances > 1e-6
            terms.append(among[:, None] * decays @ (axes[:, varies] / np.sqrt(variances[varies])))
    return np.hstack(terms)


def _grid(last_n: float, step: float) -> Floats:
    """Return the bins' values of n, from 0 to `last_n`."""
    growing = (_EVEN_BINS * step * _BIN_RATIO**power for power in itertools.count())
    points = itertools.chain(np.arange(_EVEN_BINS) * step, growing)
    return np.array([*itertools.takewhile(lambda n: n < last_n, points), last_n])
