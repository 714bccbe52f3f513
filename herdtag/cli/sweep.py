"""`herdtag sweep`"""

import dataclasses
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from herdtag.cli import common
from herdtag.cli.apps import FAILED
from herdtag.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

    from herdtag.plots.report import Report
    from herdtag.study.execution import Completed
    from herdtag.study.plan import Plan

_ROWS_PER_FRONT = 8
_TEXT_WIDTH = 100


def sweep(
    overrides: common.Overrides = None,
    samples: Annotated[
        int | None,
        typer.Option(help="Samples of the keys with an interval.", show_default="64", metavar="N"),
    ] = None,
    design: Annotated[
        str | None,
        typer.Option(
            help="How samples are spread: lhs (a Latin hypercube) or sobol.",
            show_default="lhs",
            metavar="NAME",
        ),
    ] = None,
    pair: common.Pair = None,
    precision: Annotated[
        str | None,
        typer.Option(
            help="Give each setting seeds until its breach rate is known this well, as 10%.",
            metavar="SHARE",
        ),
    ] = None,
    floor: Annotated[
        float | None,
        typer.Option(
            help="With --precision, breaches a cow-day under which a rate needs no more seeds.",
            show_default="0.01",
            metavar="RATE",
        ),
    ] = None,
    out: common.Out = None,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
    config_dir: common.ConfigDir = None,
    config_name: Annotated[
        str | None,
        typer.Option(
            "--config-name",
            "-cn",
            help="A YAML file of your own settings, here or in --config-dir.",
            metavar="FILE",
        ),
    ] = None,
    cfg: Annotated[
        str | None,
        typer.Option("--cfg", "-c", help="Only print the composed settings.", metavar="job"),
    ] = None,
    dry_run: common.DryRun = False,
    multirun: Annotated[
        bool, typer.Option("-m", "--multirun", help="Hydra's flag for a sweep. It has no effect.")
    ] = False,
    as_json: common.AsJson = False,
) -> None:
    """Run every combination of settings, and plot breaches against battery life.

    Keys given 'interval(LOW,HIGH)' or 'tag(log,interval(LOW,HIGH))' are sampled together.

    A sweep of cells, panels or sites also names the lightest parts that never ran flat. One with
    a grazing plan sets cues and battery against the grass used.

    With task=health, it measures illness alerts instead, and with task=shepherd, a robot dog.

    To resume a sweep that was stopped, give the same command with the same --out. With more seeds
    or values, it runs only what is new.

    Example: herdtag sweep response=naive,trained controller.warning_m=5,10,20 'seed=range(0,8)'
    """
    from herdtag.study.config_file import format_config
    from herdtag.study.execution import RunOptions
    from herdtag.study.hydra_settings import take_hydra_settings
    from herdtag.study.precision import plan_with_precision
    from herdtag.study.request import Request, as_overrides
    from herdtag.tasks.registry import TASKS
    from herdtag.workflows.sweep import run_sweep

    if cfg not in (None, "job"):
        raise InputError(f"--cfg {cfg} is not supported: give --cfg job.")
    typed = as_overrides(
        overrides or (), samples=samples, design=design, pair=pair, precision=precision, floor=floor
    )
    if config_name is not None:
        typed.append(f"experiment={_find_config(config_name, config_dir, typed)}")
    options = RunOptions(out, jobs, scheduler, always_save=True)
    if dry_run or cfg:
        typed, options = take_hydra_settings(typed, config_dir, options)
        plan, target = plan_with_precision(request := Request(typed, TASKS, config_dir))
        if cfg:
            print(format_config(request, plan), end="")
        elif target:
            _print_first_round(plan, options.jobs, as_json)
        else:
            common.print_estimate(plan, options.jobs, as_json)
        return

    completed = run_sweep(typed, config_dir, options)
    print_sweep(completed, as_json)
    if completed.counts["failed"]:
        raise typer.Exit(FAILED)


def print_sweep(completed: "Completed", as_json: bool) -> None:
    """Print a sweep's table, its counts and its files."""
    from herdtag.tasks.registry import TASKS

    dataset, counts, paths = completed
    if as_json:
        common.print_json(counts | paths)
    else:
        _print_summary(dataset, TASKS[dataset.attrs["task"]].report())
        common.print_footer(counts, paths)


def _print_first_round(plan: "Plan", jobs: int | None, as_json: bool) -> None:
    from herdtag.study.precision import FIRST_SEEDS

    common.print_estimate(dataclasses.replace(plan, seeds=plan.seeds[:FIRST_SEEDS]), jobs, as_json)
    if not as_json:
        print(
            f"That is the first round. Settings that need more may take {len(plan.seeds):,} seeds."
        )


def _find_config(name: str, config_dir: Path | None, overrides: list[str]) -> Path:
    """Look for a file as Hydra does, with or without its suffix, and then in this folder."""
    from herdtag.preset_files import SUFFIXES

    if any(text.lstrip("+").startswith("experiment=") for text in overrides):
        raise InputError(
            "--config-name and experiment= are both given. Name the experiment in the file's "
            "`defaults` instead."
        )
    file = name if name.lower().endswith(SUFFIXES) else f"{name}.yaml"
    paths = [folder / file for folder in (config_dir, Path()) if folder]
    if found := next((path for path in paths if path.expanduser().is_file()), None):
        return found
    raise InputError(f"--config-name {name}: there is no {' or '.join(map(str, paths))}.")


def _print_summary(dataset: "xr.Dataset", report: "Report") -> None:
    table = report.tabulate(dataset, _ROWS_PER_FRONT)
    print(f"\n{table.title}. {dataset.attrs['caption']}\n")
    header = [common.wrap_title(str(title)) for title in table.cells.columns]
    common.print_table(header, table.cells.to_numpy().tolist())
    if table.findings:
        for paragraph in (*table.findings, table.note):
            print(f"\n{textwrap.fill(paragraph, _TEXT_WIDTH, break_on_hyphens=False)}")
