"""The engine on one core, beside plain Python and Mesa, with the season and the land off and on."""

from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks.grazing import simulate
from benchmarks.plain import run_plain
from benchmarks.timing import best_times_s
from benchmarks.with_mesa import run_mesa
from herdtag.sim import Fence, Grazing, Land, PowerModel, RadioModel, Response, Scenario, Site, run
from herdtag.sim.loading import SetupLoader
from herdtag.sim.response import COMPARED

_COWS = 100
_SEASON: dict[str, Any] = {
    "site": Site(weather="sand_point"),
    "power": PowerModel(panel_cm2=4),
    "radio": RadioModel(region="EU868", loss_fraction=0.1),
}
_LAND: dict[str, Any] = {"land": Land(wire="perimeter"), "grazing": Grazing(strip_m=80)}
_WORLDS = {"season": _SEASON, "land": _LAND, "both": _SEASON | _LAND}


def engine() -> None:
    """One core against plain Python and Mesa. Target: 150 times plain Python."""
    fence, loader = Fence.default(), SetupLoader()
    for name in COMPARED:
        scenario = Scenario(cows=_COWS, response=Response.preset(name))
        setups = [loader.load(replace(scenario, **keys)) for keys in _WORLDS.values()]
        times_s = best_times_s(
            partial(run, _COWS, 1, name),
            partial(run_plain, scenario, fence),
            partial(run_mesa, scenario, fence),
            *(partial(simulate, setup) for setup in setups),
        )
        compiled, plain, mesa, *others = (1e3 * time_s / _COWS for time_s in times_s)
        worlds = ", ".join(f"{world} {ms:.2f}" for world, ms in zip(_WORLDS, others, strict=True))
        print(
            f"  {name:8} ms a cow-day: compiled {compiled:.2f}, "
            f"plain {plain:.0f} ({plain / compiled:.0f}x), "
            f"Mesa {mesa:.0f} ({mesa / compiled:.0f}x); compiled with {worlds}",
            flush=True,
        )
