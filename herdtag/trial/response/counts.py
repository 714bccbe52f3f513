"""A cue log reduced to counts, by animal and by kind of burst."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]

_EXACT_BURSTS = 16  # beyond this, bursts whose n differ by under 6% share a bin
_BIN_RATIO = 1.06
_PLACES = 3  # first, second and later bursts of an episode
_SHAMS_A_TERM = 50  # a term of the chance model needs this many shams behind it
_EARLY_BURSTS = 20


@dataclass(frozen=True)
class Counts:
    """Scored bursts. A bin is a narrow range of n at one place in the episode."""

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
    place = np.zeros(len(bursts), np.int64)
    if "episode" in bursts:
        order = bursts.groupby(["animal", "episode"], dropna=False).cumcount()
        place = order.to_numpy().clip(max=_PLACES - 1)
    scored = bursts["turned"].notna().to_numpy()
    n, place = bursts["n"].to_numpy(float)[scored], place[scored]
    sham, turned = bursts["sham"].to_numpy()[scored], bursts["turned"].to_numpy()[scored] == 1
    animal, animals = pd.factorize(bursts["animal"][scored])

    steps = np.log(np.maximum(n / _EXACT_BURSTS, 1)) // np.log(_BIN_RATIO)
    keys, bin_ = np.unique(
        (np.minimum(n, _EXACT_BURSTS) + steps) * _PLACES + place, return_inverse=True
    )

    def by_animal(which: NDArray[np.bool_]) -> Floats:
        cells = np.bincount((animal * len(keys) + bin_)[which], minlength=len(animals) * len(keys))
        return cells.reshape(len(animals), len(keys)).astype(float)

    bin_n = np.bincount(bin_, n) / np.bincount(bin_)
    return Counts(
        animals=list(animals),
        exposure=_standard_scores(np.log1p(pd.Series(n).groupby(animal).max().to_numpy())),
        n=bin_n,
        turned=by_animal(~sham & turned),
        unturned=by_animal(~sham & ~turned),
        sham_turned=by_animal(sham & turned),
        sham_unturned=by_animal(sham & ~turned),
        chance_terms=_chance_terms(bin_n, keys % _PLACES, np.bincount(bin_, sham)),
        simulated=("simulated" in bursts and bool(bursts["simulated"].any()))
        or all(str(name).startswith("simulated") for name in animals),
    )


def _standard_scores(values: Floats) -> Floats:
    if np.ptp(values) == 0:
        return np.zeros(len(values))
    return np.asarray(((values - values.mean()) / values.std()).clip(-3.5, 3.5))


def _chance_terms(n: Floats, place: NDArray[Any], shams: NDArray[Any]) -> Floats:
    """Chance turns are rarer late in an episode, and early in a trial: more of those cows are
    walking. Sham episodes run longer than real ones, so a single rate would bias the curve."""
    terms = [np.ones(len(n))]

    def add(term: Floats, among: NDArray[np.bool_]) -> None:
        if min(shams[among].sum(), shams[~among].sum()) >= _SHAMS_A_TERM:
            terms.append(term - np.average(term, weights=shams))

    for later in range(1, _PLACES):
        add((place >= later).astype(float), place == later)
    add(1 / (1 + n / _EARLY_BURSTS), n < 2 * _EARLY_BURSTS)
    return np.column_stack(terms)
