"""What the land and a grazing plan cost, against the default run."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.timing import best_times_s
from herdtag.sim import Grazing, Land, PowerModel, Response, Scenario, SimResult
from herdtag.sim.loading import Setup, SetupLoader
from herdtag.sim.running import finish
from herdtag.sim.scenario import Paddock

_FARM = Path(__file__).parents[1] / "examples" / "farm"
_COWS, _DAYS = 40, 16
_CASES: dict[str, dict[str, Any]] = {
    "everything, on the example farm": {
        "fence": Paddock(file=str(_FARM / "farm.geojson")),
        "land": Land(
            wire=str(_FARM / "wire.geojson"),
            exclude=str(_FARM / "creek.geojson"),
            water=str(_FARM / "troughs.geojson"),
            forage_file=str(_FARM / "forage.asc"),
        ),
        "grazing": Grazing(file=str(_FARM / "plan.csv")),
    },
    **{
        f"wired strips of {strip_m} m": {
            "land": Land(wire="perimeter"),
            "grazing": Grazing(strip_m=strip_m),
        }
        for strip_m in (200, 80, 40, 20)
    },
}


def simulate(setup: Setup) -> SimResult:
    """Make a run whose files have been read."""
    return finish(setup.new_herd(setup.scenario))


def grazing() -> None:
    """A cow-day on a farm against the default's. Target: at most twice the cost."""
    for response in ("naive", "trained"):
        # Cells are changed at once, since a flat tag costs almost nothing to simulate.
        usual = Scenario(
            cows=_COWS,
            days=_DAYS,
            response=Response.preset(response),
            power=PowerModel(replace_after_s=0),
        )
        plain = SetupLoader().load(usual)
        plain_fixes = simulate(plain).totals["fixes"]
        for name, keys in _CASES.items():
            started_s = time.perf_counter()
            setup = SetupLoader().load(replace(usual, **keys))
            setup.new_herd(setup.scenario)
            once_s = time.perf_counter() - started_s
            plain_s, farm_s = best_times_s(partial(simulate, plain), partial(simulate, setup))
            fixes = simulate(setup).totals["fixes"] / plain_fixes
            print(
                f"  {response:8} {name:32} {1e3 * farm_s / (_COWS * _DAYS):.2f} ms a cow-day "
                f"({farm_s / plain_s:.2f}x), with {fixes:.2f}x the fixes; {once_s:.1f} s to set up",
                flush=True,
            )
