"""How often the permutation test finds ties, where there are none and where there are."""

from dataclasses import replace

import numpy as np

from benchmarks.social import SOCIAL
from herdtag.sim import Herd, HerdModel, PowerModel, Response, Scenario
from herdtag.social import GraphSettings
from herdtag.social.permutation import run_permutation_test
from herdtag.words import counted

_COWS = 12


def p_value(model: HerdModel, days: int, seed: int) -> float:
    """Test a simulated herd, seen every 5 minutes with 3 m of noise and a tenth missing."""
    tick_s, rng = GraphSettings.tick_s, np.random.default_rng(seed)
    trained = Response.preset("trained")
    herd = Herd(
        Scenario(
            cows=_COWS,
            days=days,
            herd=model,
            response=trained,
            power=PowerModel(replace_after_s=0),
            seed=seed,
        )
    )
    times_s = np.arange(tick_s, 86_400 * days + 1, tick_s)
    positions_m = rng.normal(0, 3, (len(times_s), _COWS, 2))
    for tick, time_s in enumerate(times_s):
        herd.advance(time_s)
        positions_m[tick] += herd.positions_m()
    positions_m[rng.random((len(times_s), _COWS)) < 0.1] = np.nan
    ids = tuple(map(str, range(_COWS)))
    test = run_permutation_test(
        ids, times_s, positions_m, tick_s, GraphSettings.radius_m, 199, seed
    )
    assert test
    return test.p


def chance() -> None:
    """Herds with p of 0.05 or less. Target: 5% of those whose cows ignore one another."""
    cases = {
        "default": (HerdModel(), 200),
        "daily rhythm only": (replace(SOCIAL, clique_size=0), 200),
        "social": (SOCIAL, 40),
    }
    for name, (model, herds) in cases.items():
        for days in (1, 4):
            found = sum(p_value(model, days, 1000 + seed) <= 0.05 for seed in range(herds))
            print(f"  {name}, {counted(days, 'day')}: {found} of {herds}", flush=True)
