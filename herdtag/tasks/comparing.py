"""One herd under several response models: what `herdtag sim` runs."""

from collections.abc import Iterable
from pathlib import Path

from herdtag.console import progress_bar
from herdtag.errors import InputError
from herdtag.sim import Herd, SimResult
from herdtag.sim.response import PRESETS
from herdtag.sim.running import count_slices, finish
from herdtag.study.overrides import split_override
from herdtag.study.plan import plan_sweep
from herdtag.tasks.fence import FenceTask


def compare_responses(
    overrides: Iterable[str], config_dir: str | Path | None = None, *, record: bool = False
) -> dict[str, SimResult]:
    """Run once for each response named, or for all three. `record` keeps tracks and events."""
    overrides = [text for text in overrides if split_override(text) != ("response", "all")]
    plan = plan_sweep(overrides, {"fence": FenceTask}, config_dir)
    keys = [split_override(text)[0] for text in overrides]
    if "response" not in keys and "experiment" not in keys:
        plan = plan_sweep(
            [*overrides, f"response={','.join(PRESETS)}"], {"fence": FenceTask}, config_dir
        )
    swept = [key for key in plan.axes if key != "response"] + ["seed"] * (len(plan.seeds) > 1)
    if swept:
        raise InputError(f"{swept[0]} has several values. Give one, or use `herdtag sweep`.")

    tables = ("tracks", "events") if record else ()
    herds = [
        Herd(scenario.with_seed(plan.seeds[0]), fence=fence, record=tables)
        for scenario, fence in plan.setups
    ]
    slices = sum(count_slices(herd.scenario) for herd in herds)
    with progress_bar("Simulating", slices, shown=slices > 2 * len(herds)) as advance:
        results = [finish(herd, advance) for herd in herds]
    names = plan.axes.get("response", [results[0].scenario.response.label])
    return dict(zip(names, results, strict=True))
