"""`herdtag sweep`"""

import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from herdtag.cli import common
from herdtag.cli.apps import FAILED

if TYPE_CHECKING:
    import xarray as xr

    from herdtag.plots.report import Report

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
    out: common.Out = None,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
    config_dir: common.ConfigDir = None,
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

    To resume a sweep that was stopped, give the same command with the same --out.

    Example: herdtag sweep response=naive,trained controller.warning_m=5,10,20 'seed=range(0,8)'
    """
    from herdtag.study.execution import RunOptions
    from herdtag.study.plan import plan_sweep
    from herdtag.study.request import as_overrides
    from herdtag.tasks.registry import TASKS
    from herdtag.workflows.sweep import run_sweep

    typed = as_overrides(overrides or (), samples=samples, design=design, pair=pair)
    if dry_run:
        common.print_estimate(plan_sweep(typed, TASKS, config_dir), jobs, as_json)
        return

    options = RunOptions(out, jobs, scheduler, always_save=True)
    dataset, counts, paths = run_sweep(typed, config_dir, options)
    if as_json:
        common.print_json(counts | paths)
    else:
        _print_summary(dataset, TASKS[dataset.attrs["task"]].report())
        common.print_footer(counts, paths)
    if counts["failed"]:
        raise typer.Exit(FAILED)


def _print_summary(dataset: "xr.Dataset", report: "Report") -> None:
    table = report.tabulate(dataset, _ROWS_PER_FRONT)
    print(f"\n{table.title}. {dataset.attrs['caption']}\n")
    header = [common.wrap_title(str(title)) for title in table.cells.columns]
    common.print_table(header, table.cells.to_numpy().tolist())
    if table.findings:
        for paragraph in (*table.findings, table.note):
            print(f"\n{textwrap.fill(paragraph, _TEXT_WIDTH, break_on_hyphens=False)}")
