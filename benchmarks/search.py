"""Whether the optimiser finds a better front than random search does."""

import numpy as np
import xarray as xr
from pymoo.indicators.hv import HV

from herdtag.study.journal import open_journal
from herdtag.study.request import Request
from herdtag.study.search import Archive, explore
from herdtag.study.search_plan import plan_search
from herdtag.study.trying import Trier
from herdtag.tasks.spaces import default_space
from herdtag.tasks.sweeping import TASKS

_OVERRIDES = ["response=trained", "seed=range(0,4)"]
_BUDGET = 200
_FRESH_SEEDS = 16
_OPTIMIZER_SEEDS = 5
# The box in which fronts are measured, on log scales as they are plotted.
_BREACHES = (0.01, 3.0)
_BATTERY_DAYS = (60.0, 3.0)


def search() -> None:
    """Hypervolume of NSGA-II's front and of random search's, on fresh seeds, for the same runs."""
    volumes = np.array([_both(seed) for seed in range(_OPTIMIZER_SEEDS)])
    for name, column in zip(("NSGA-II", "random"), volumes.T, strict=True):
        print(f"  {name}: {column.mean():.3f} ({' '.join(f'{each:.3f}' for each in column)})")
    wins = np.count_nonzero(volumes[:, 0] > volumes[:, 1])
    print(f"  NSGA-II wins {wins} of {_OPTIMIZER_SEEDS}, with {_BUDGET} settings each")


def _both(seed: int) -> list[float]:
    plan = plan_search(
        Request(_OVERRIDES, TASKS), default_space, (), None, _BUDGET, _FRESH_SEEDS, seed
    )
    (front,) = plan.fronts
    with open_journal(None, plan.identity) as journal:
        trier = Trier(plan, journal, workers=1)
        at_random, generator = Archive(trier, front, _ignore), np.random.default_rng(seed)
        while len(at_random.choices) < _BUDGET:
            at_random.score(generator.random((_BUDGET, len(front.spans))))
        fronts = [archive.best() for archive in (explore(trier, front, _ignore), at_random)]
        return [_hypervolume(trier.run(best, plan.fresh_seeds, _ignore)) for best in fronts]


def _hypervolume(dataset: xr.Dataset) -> float:
    """Return the share of the box that the front beats."""
    means = dataset.mean("seed")
    points = np.column_stack([means["true_breaches_per_cow_day"], means["battery_days"]])
    best, worst = np.array([_BREACHES, _BATTERY_DAYS]).T
    costs = np.log(np.maximum(points, 1e-9) / best) / np.log(worst / best)
    return float(HV(ref_point=np.ones(2))(costs.clip(0, 1)))


def _ignore(runs: int) -> None:
    """Show no progress."""
