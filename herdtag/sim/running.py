"""Run a herd from start to finish."""

import datetime
import math
import os
from collections.abc import Callable, Collection

from numpy.typing import ArrayLike

from herdtag.sim.accelerometer import AccelerometerModel
from herdtag.sim.batch import Batch
from herdtag.sim.gps import GpsModel
from herdtag.sim.herd import Herd
from herdtag.sim.herd_model import HerdModel
from herdtag.sim.land.settings import Grazing, Land
from herdtag.sim.log import TABLE_BITS
from herdtag.sim.response import Curve, Response, as_curve
from herdtag.sim.result import SimResult
from herdtag.sim.scenario import Paddock, Scenario
from herdtag.sim.site import Site
from herdtag.tag.config import DAY_S, Config, as_config
from herdtag.tag.energy import PowerModel
from herdtag.tag.fence import Fence, as_fence
from herdtag.tag.interface import Controller
from herdtag.tag.radio import RadioModel

_SLICE_COW_DAYS = 500  # compiled code cannot be interrupted, so Ctrl-C waits for a slice


def run(
    cows: int = Scenario.cows,
    days: float = Scenario.days,
    response: str | Curve = "naive",
    fence: Fence | ArrayLike | os.PathLike[str] | None = None,
    config: Config | str | None = None,
    gps: GpsModel | None = None,
    pull: float = Scenario.pull,
    seed: int = Scenario.seed,
    *,
    herd: HerdModel | None = None,
    accelerometer: AccelerometerModel | None = None,
    power: PowerModel | None = None,
    radio: RadioModel | None = None,
    site: Site | str | None = None,
    start: str | datetime.date | None = None,
    land: Land | None = None,
    grazing: Grazing | None = None,
    controller: Controller | None = None,
    record: bool | str | Collection[str] = False,
) -> SimResult:
    """Simulate a herd of tagged cows.

    Parameters
    ----------
    cows, days
        The size of the herd, and the length of the run.
    response
        A preset's name, a `Response`, or any function from the number of bursts heard to the
        chance of turning.
    fence
        A `Fence`, its corners in metres, or a boundary file. The default is a notched 400 m square.
    config
        The tag's settings: a `Config`, or a preset's name.
    pull
        The strength of the attraction outside the fence, from 0 to 1.
    seed
        The same seed gives the same cows.
    gps, herd, accelerometer, power, radio
        The models of those names, where they differ from the defaults.
    site
        A `Site`, the name of a typical year such as "sand_point", or a weather file.
    start
        The date at whose midnight the run begins: by default a plan's first, or 2027-04-01.
    land, grazing
        Wire, exclusions, water and grass, and a plan that moves the fence.
    controller
        A controller's function of your own.
    record
        True to keep the result's `tracks`, `events`, `fixes`, `motions` and `uplinks`, or the
        names of those to keep.

    Returns
    -------
    SimResult
        Counts, rates, battery life and the recorded tables.

    Examples
    --------
    >>> run(5, 0.5, "trained", config=Config(warning_m=15)).totals["true_breaches"]
    0
    """
    curve = as_curve(response)
    file = os.fspath(fence) if isinstance(fence, str | os.PathLike) else None
    scenario = Scenario(
        cows=cows,
        days=days,
        pull=pull,
        seed=seed,
        start=None if start is None else str(start).partition(" ")[0],
        fence=Paddock(file=file),
        land=land or Scenario.land,
        grazing=grazing or Scenario.grazing,
        site=site if isinstance(site, Site) else Site(weather=site),
        controller=as_config(config),
        gps=gps or Scenario.gps,
        response=curve if isinstance(curve, Response) else _label_for(curve),
        herd=herd or Scenario.herd,
        accelerometer=accelerometer or Scenario.accelerometer,
        power=power or Scenario.power,
        radio=radio or Scenario.radio,
    )
    fence = None if isinstance(fence, str | os.PathLike) else as_fence(fence)
    if isinstance(record, bool):
        record = tuple(TABLE_BITS) if record else ()
    tables = {record} if isinstance(record, str) else set(record)
    return finish(Herd(scenario, fence=fence, curve=curve, controller=controller, record=tables))


def finish(herd: Herd, on_slice: Callable[[int], None] | None = None) -> SimResult:
    """Run a new herd to its end, and return the result."""
    run_to_end(herd, on_slice)
    return SimResult(herd)


def run_to_end(herd: Herd | Batch, on_slice: Callable[[int], None] | None = None) -> None:
    """Advance a new herd or batch to its scenario's end, calling `on_slice(1)` after each slice."""
    slices = count_slices(herd.scenario)
    for number in range(1, slices + 1):
        herd.advance(herd.scenario.days * DAY_S * (number / slices))
        if on_slice:
            on_slice(1)


def count_slices(scenario: Scenario) -> int:
    """Return how many slices `run_to_end` takes."""
    return math.ceil(scenario.cows * scenario.days / _SLICE_COW_DAYS)


def _label_for(curve: Curve) -> Response:
    name = getattr(curve, "__name__", "")
    return Response(label=name) if name.isidentifier() else Response()
