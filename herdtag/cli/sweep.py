"""`herdtag sweep`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from herdtag.cli import common

if TYPE_CHECKING:
    import xarray as xr

    from herdtag.study.plan import Plan

_ROWS_PER_FRONT = 8


def sweep(
    overrides: common.Overrides = None,
    out: common.Out = None,
    jobs: common.Jobs = None,
    config_dir: common.ConfigDir = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only count the runs, and estimate their time.")
    ] = False,
    multirun: Annotated[
        bool, typer.Option("-m", "--multirun", help="Accepted, and changes nothing.")
    ] = False,
    as_json: common.AsJson = False,
) -> None:
    """Run every combination of settings, and plot breaches against battery life.

    To resume a sweep that was stopped, give the same command with the same --out.

    Example: herdtag sweep response=naive,trained controller.warning_m=5,10,20 'seed=range(0,8)'
    """
    with common.plain_errors():
        from herdtag.plots.report import PLOT_NAME, REPORT_NAME
        from herdtag.study.plan import plan_sweep
        from herdtag.study.results import FILE_NAME
        from herdtag.study.runner import count_workers
        from herdtag.tasks.sweeping import SUMMARY_NAME, TASKS, carry_out

        plan = plan_sweep(overrides or (), TASKS, config_dir)
        if dry_run:
            _estimate(plan, count_workers(jobs), as_json)
            return

        with common.resumable(out, jobs) as (folder, workers):
            dataset, reused, failed = carry_out(plan, folder, workers)

        names = {
            "results": FILE_NAME,
            "summary": SUMMARY_NAME,
            "report": REPORT_NAME,
            "plot": PLOT_NAME,
        }
        paths = {kind: folder / name for kind, name in names.items()}
        if as_json:
            common.print_json({"runs": plan.runs, "reused": reused, "failed": failed, **paths})
        else:
            _print_summary(
                dataset, f"{plan.runs:,} runs: {reused:,} reused, {failed:,} failed", paths
            )
    if failed:
        raise typer.Exit(common.FAILED)


def _estimate(plan: "Plan", workers: int, as_json: bool) -> None:
    from herdtag.study.runner import estimate_s

    seconds = estimate_s(plan, workers)
    if as_json:
        common.print_json({"runs": plan.runs, "estimated_s": seconds, "jobs": workers})
        return
    unit, unit_s = ("h", 3600) if seconds > 7200 else ("min", 60) if seconds > 120 else ("s", 1)
    print(
        f"{plan.runs:,} runs ({len(plan.points):,} settings x {len(plan.seeds):,} seeds): about "
        f"{max(seconds / unit_s, 1):,.0f} {unit} with --jobs {workers}, and then the plots."
    )


def _print_summary(dataset: "xr.Dataset", counts: str, paths: dict[str, Path]) -> None:
    from herdtag.plots.labels import tradeoff_table

    table = tradeoff_table(dataset, _ROWS_PER_FRONT)
    print(f"\nBest trade-offs. {dataset.attrs['caption']}\n")
    header = [_on_two_lines(str(title)) for title in table.columns]
    common.print_table(header, table.to_numpy().tolist())
    print(f"\n{counts}")
    for kind, path in paths.items():
        print(f"{kind.capitalize() + ':':<9}{path}")


def _on_two_lines(title: str) -> str:
    for separator, replacement in ((" /", "\n/"), (".", ".\n"), (" ", "\n")):
        if separator in title:
            return replacement.join(title.rsplit(separator, 1))
    return title
