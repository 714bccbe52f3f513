"""Overrides to one herd, for the commands that do not sweep, such as `herdtag sim`."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from herdtag.console import progress_bar
from herdtag.errors import InputError
from herdtag.sim import Herd, SimResult
from herdtag.sim.response import PRESETS
from herdtag.sim.running import count_slices, finish
from herdtag.study.overrides import split_override
from herdtag.study.plan import Plan, plan_sweep
from herdtag.study.request import SEED
from herdtag.study.task import Task
from herdtag.tasks.fence import FenceTask


def single_plan(
    overrides: str | Iterable[str],
    config_dir: str | Path | None,
    defaults: Iterable[str],
    may_vary: str = "",
    tasks: Mapping[str, Callable[[], Task]] | None = None,
) -> Plan:
    """Plan for a command that does not sweep, and by default runs the fence task."""
    plan = plan_sweep(overrides, tasks or {"fence": FenceTask}, config_dir, defaults)
    for key in plan.spans:
        raise InputError(f"{key} is an interval. Give one value, or use `herdtag sweep`.")
    for key, values in {**plan.axes, SEED: plan.seeds}.items():
        if len(values) > 1 and key != may_vary:
            raise InputError(f"{key} has several values. Give one, or use `herdtag sweep`.")
    return plan


def compare_responses(
    overrides: Iterable[str], config_dir: str | Path | None = None, *, record: bool = False
) -> dict[str, SimResult]:
    """Run once for each response named, or for all three. `record` keeps tracks and events."""
    overrides = [text for text in overrides if split_override(text) != ("response", "all")]
    # A curve given by its numbers would be the same under all three names.
    has_curve = any(split_override(text)[0].startswith("response.p_") for text in overrides)
    every = [] if has_curve else [f"response={','.join(PRESETS)}"]
    plan = single_plan(overrides, config_dir, defaults=every, may_vary="response")
    tables = ("tracks", "events") if record else ()
    herds = [
        Herd(scenario.with_seed(plan.seeds[0]), fence=fence, record=tables)
        for scenario, fence in plan.setups
    ]
    slices = sum(count_slices(herd.scenario) for herd in herds)
    with progress_bar("Simulating", slices, shown=slices > 2 * len(herds)) as advance:
        results = [finish(herd, advance) for herd in herds]
    names = [result.scenario.response.label for result in results]
    if len(set(names)) < len(names):
        names = plan.axes["response"]
    return dict(zip(names, results, strict=True))
