"""Turn covariates into the columns of a linear model of the log-odds of responding."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from herdtag.errors import InputError
from herdtag.trial.response.optimizer import Floats, Ints

MAX_LEVELS = 12


class Term(NamedTuple):
    """A numeric covariate, or one level of a categorical one against its reference level."""

    covariate: str
    level: str | None
    reference: str | None
    scale: float
    """The covariate's own units in one unit of its column."""

    def __str__(self) -> str:
        if self.level is None:
            return f"{self.covariate}, per unit"
        return f"{self.covariate} {self.level}, against {self.reference}"


def design_matrix(covariates: pd.DataFrame, animal: Ints) -> tuple[list[Term], Floats]:
    """Return the terms, and their values by burst. They are 0 for the trial's average animal."""
    terms, columns = [], []
    for name, values in covariates.items():
        levels = sorted(values.unique())
        if len(levels) < 2:
            raise InputError(
                f"The covariate {name} is {levels[0]} for every burst with an outcome, so it can "
                "have no effect. Leave it out."
            )
        if values.dtype.kind in "iuf":
            terms.append(Term(str(name), None, None, float(values.std())))
            columns.append(values.to_numpy(float) / terms[-1].scale)
            continue
        if len(levels) > MAX_LEVELS:
            raise InputError(
                f"The covariate {name} has {len(levels):,} levels, such as {levels[0]!r}, and a "
                f"fit takes {MAX_LEVELS}. Join some, or write it as a number."
            )
        terms += [Term(str(name), str(level), str(levels[0]), 1.0) for level in levels[1:]]
        columns += [(values == level).to_numpy(float) for level in levels[1:]]

    matrix = np.array(columns).reshape(len(terms), len(animal)).T
    _refuse_collinear(terms, matrix - matrix.mean(axis=0))
    return terms, matrix - mean_by_animal(matrix, animal).mean(axis=0)


def mean_by_animal(matrix: Floats, animal: Ints) -> Floats:
    """Return each animal's mean of each column."""
    return pd.DataFrame(matrix).groupby(animal).mean().to_numpy()


def _refuse_collinear(terms: list[Term], centred: Floats) -> None:
    for count, term in enumerate(terms, 1):
        if np.linalg.matrix_rank(centred[:, :count], rtol=1e-8) < count:
            others = dict.fromkeys(t.covariate for t in terms[:count])
            raise InputError(
                f"The effects of {' and '.join(others)} cannot be told apart, because in this log "
                f"the others settle {term.covariate}. Leave one out."
            )
