"""Drive pymoo's NSGA-II over the unit cube."""

from collections.abc import Generator

import numpy as np
from numpy.typing import NDArray
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.config import Config
from pymoo.core.evaluator import Evaluator
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.pm import PM
from pymoo.problems.static import StaticProblem

Config.warnings["not_compiled"] = False  # it would print on standard output

_Array = NDArray[np.float64]


def evolve(
    first: _Array, population: int, seed: int
) -> Generator[_Array, tuple[_Array, _Array], None]:
    """Yield each generation, and be sent its two costs and how far it misses its limits."""
    problem = Problem(n_var=first.shape[1], n_obj=2, n_ieq_constr=1, xl=0.0, xu=1.0)
    # pymoo's own steps suit tens of thousands of evaluations. We have hundreds, so they are wider.
    algorithm = NSGA2(
        population, sampling=first, crossover=SBX(eta=3, prob=0.9), mutation=PM(eta=5)
    )
    algorithm.setup(problem, termination=NoTermination(), seed=seed)
    while (generation := algorithm.ask()) is not None:
        costs, misses = yield generation.get("X")
        Evaluator().eval(StaticProblem(problem, F=costs, G=misses[:, None]), generation)
        algorithm.tell(infills=generation)
