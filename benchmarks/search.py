"""Whether the optimiser finds a better front than random search does."""

import numpy as np
from pymoo.indicators.hv import HV

from herdtag.plots.labels import BATTERY, BREACHES
from herdtag.study.fronts import HOLDS, score_points
from herdtag.study.journal import open_journal
from herdtag.study.request import Request
from herdtag.study.search import Archive, CandidateEvaluator, search_front
from herdtag.study.search_plan import Search, plan_search
from herdtag.tasks.registry import TASKS
from herdtag.workflows.optimize import default_space

_OVERRIDES = ["response=trained", "power.replace_after_s=0", "seed=range(0,4)"]
_LIMITS = {"no limits": [], "welfare limits": ["cues_per_cow_day<20", "usable_fraction>0.85"]}
_BUDGET = 200
_FRESH_SEEDS = 16
_OPTIMIZER_SEEDS = 6
# The box in which fronts are measured, on log scales as they are plotted.
_BEST_CORNER = {BREACHES: 0.01, BATTERY: 60.0}
_WORST_CORNER = {BREACHES: 3.0, BATTERY: 3.0}


def search() -> None:
    """Hypervolume of the optimiser's front and of random search's, for the same runs."""
    for title, limits in _LIMITS.items():
        volumes = np.array(
            [_compare_hypervolumes(_plan(limits, seed)) for seed in range(_OPTIMIZER_SEEDS)]
        )
        wins = np.count_nonzero(volumes[:, 0] > volumes[:, 1])
        print(f"  {title}, {_BUDGET} settings: the optimiser wins {wins} of {_OPTIMIZER_SEEDS}")
        for name, column in zip(("optimiser", "random"), volumes.T, strict=True):
            print(f"    {name}: {column.mean():.3f} ({' '.join(f'{v:.3f}' for v in column)})")


def _plan(limits: list[str], seed: int) -> Search:
    request = Request(_OVERRIDES, TASKS)
    return plan_search(request, default_space, limits, None, _BUDGET, _FRESH_SEEDS, seed)


def _compare_hypervolumes(plan: Search) -> list[float]:
    (front,) = plan.fronts
    generator = np.random.default_rng(plan.optimizer_seed)
    with open_journal(None, plan.identity) as journal:
        evaluator = CandidateEvaluator(plan, journal, workers=1)
        at_random = Archive(evaluator, front, _ignore)
        while len(at_random.choices) < plan.budget:
            at_random.score(generator.random((plan.budget, len(front.spans))))
        return [
            _hypervolume(evaluator, each)
            for each in (search_front(evaluator, front, _ignore), at_random)
        ]


def _hypervolume(evaluator: CandidateEvaluator, archive: Archive) -> float:
    """Return the share of the box beaten by the points that hold their limits on fresh seeds."""
    fresh = evaluator.evaluate(archive.best(), evaluator.search.fresh_seeds)
    table = score_points(fresh, evaluator.search.limits)
    points = table.loc[table[HOLDS], list(_BEST_CORNER)].to_numpy()
    best, worst = (np.array([*corner.values()]) for corner in (_BEST_CORNER, _WORST_CORNER))
    costs = np.log(np.maximum(points, 1e-9) / best) / np.log(worst / best)
    return float(HV(ref_point=np.ones(2))(costs.clip(0, 1)))


def _ignore(runs: int) -> None:
    """Show no progress."""
