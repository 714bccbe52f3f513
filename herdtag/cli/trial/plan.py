"""`herdtag trial plan`"""

import json
import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

from herdtag.cli import common
from herdtag.cli.apps import FAILED
from herdtag.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def plan(
    overrides: common.Overrides = None,
    width: Annotated[
        float,
        typer.Option(help="Widest 95% interval that would do, for p_initial and p_asymptote."),
    ] = 0.2,
    out: common.Out = None,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
    config_dir: common.ConfigDir = None,
    as_json: common.AsJson = False,
) -> None:
    """Find how many cows, days and shams a trial needs, by simulating and fitting many.

    Example: herdtag trial plan cows=20,40 days=4 controller.sham_fraction=0.1,0.3
    """
    if not 0 < width <= 1:
        raise InputError(f"--width {width} is not valid: give a number above 0, up to 1.")

    from herdtag.plots.labels import replace_inf_with_never
    from herdtag.study.execution import open_workspace
    from herdtag.study.results import FILE_NAME
    from herdtag.study.summary import swept_keys
    from herdtag.tasks import trial_planning

    planned = trial_planning.plan_designs(overrides or (), config_dir)
    with open_workspace(planned.task, out, jobs, scheduler, always_save=True) as (folder, workers):
        assert folder is not None
        dataset = trial_planning.run_designs(planned, folder, workers)
    table = trial_planning.designs(dataset, width)
    paths = {"results": folder / FILE_NAME, "plot": folder / trial_planning.PLOT_NAME}
    if as_json:
        rows = common.as_records(replace_inf_with_never(table))
        warnings = json.loads(dataset.attrs["warnings"])
        common.print_json({"designs": rows, "warnings": warnings, **paths})
    else:
        print(f"\n{dataset.attrs['caption']}\n")
        _print_designs(table, swept_keys(dataset), width)
        common.print_footer({}, {"plot": paths["plot"]})
    if table["failed"].any():
        raise typer.Exit(FAILED)


def _print_designs(table: "pd.DataFrame", keys: list[str], width: float) -> None:
    from herdtag.plots.labels import NEVER, format_choice, format_value

    formats = {
        "power": ("power", ".0%"),
        "p_initial_width": ("p_initial\nwidth", ".2f"),
        "p_asymptote_width": ("p_asymptote\nwidth", ".3f"),
        "escapes": ("escapes", ",.0f"),
        "extra_escapes": ("due to\nshams", "+,.0f"),
        "battery_days": ("battery\ndays", ".1f"),
    }

    def format_cell(row: dict[Any, Any], name: str) -> str:
        is_never = name == "battery_days" and row[name] == math.inf
        return NEVER if is_never else format(row[name], formats[name][1])

    rows = table.to_dict("records")
    common.print_table(
        [
            *(key.replace(".", ".\n") for key in keys),
            *(title for title, _ in formats.values()),
            "enough",
        ],
        (
            [
                *(format_value(row[key]) for key in keys),
                *(format_cell(row, name) for name in formats),
                "yes" if row["enough"] else "",
            ]
            for row in rows
        ),
    )
    goal = f"80% power and intervals no wider than {width:g}"
    smallest = next((row for row in rows if row["smallest"]), None)
    if smallest is None:
        print(f"\nNo design here gives {goal}. Try more cows, or more shams.")
    else:
        design = format_choice({key: smallest[key] for key in keys}) or "this one"
        print(f"\nThe smallest design with {goal}: {design}.")
