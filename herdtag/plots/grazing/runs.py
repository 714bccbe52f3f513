"""What the plots of runs on land share."""

from collections.abc import Sequence

from herdtag.errors import InputError
from herdtag.plots.labels import format_share
from herdtag.plots.run_captions import format_run_caption
from herdtag.sim import SimResult
from herdtag.sim.land.result import LandResult


def list_results(results: SimResult | Sequence[SimResult]) -> list[SimResult]:
    """Return one result or several as a list."""
    listed = list(results) if isinstance(results, Sequence) else [results]
    if not listed or not all(isinstance(result, SimResult) for result in listed):
        raise InputError("Give one or more results of herdtag.sim.run.")
    return listed


def land_of(result: SimResult) -> LandResult:
    """Return what a run did on its land, and refuse a run that had none."""
    if result.land is None:
        raise InputError("This run had no land. Run it with land or a grazing plan.")
    return result.land


def caption_runs(results: Sequence[SimResult]) -> str:
    """Say what was simulated, and if tags ran flat, which would explain much of any map."""
    text = format_run_caption(results)
    if flat := max(result.outcomes["flat_fraction"] for result in results):
        text += f" Tags were flat for up to {format_share(flat, 0)} of the time."
    return text
