"""`herdtag trial plan`"""

import json
import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

from herdtag.cli import common
from herdtag.cli.apps import FAILED

if TYPE_CHECKING:
    import pandas as pd


def plan(
    overrides: common.Overrides = None,
    width: Annotated[
        float,
        typer.Option(help="Widest 95% interval that would do, for p_initial and p_asymptote."),
    ] = 0.2,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="SHAPE",
            help="Also need the power to tell the true shape from this one, such as exponential.",
        ),
    ] = None,
    out: common.Out = None,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
    config_dir: common.ConfigDir = None,
    as_json: common.AsJson = False,
) -> None:
    """Find how many cows, days and shams a trial needs, by simulating and fitting many.

    Example: herdtag trial plan cows=20,40 days=4 controller.sham_fraction=0.1,0.3
    """
    from herdtag.plots.labels import replace_inf_with_never
    from herdtag.study.execution import open_workspace
    from herdtag.study.results import FILE_NAME
    from herdtag.study.summary import swept_keys
    from herdtag.tasks import trial_planning

    trial_planning.check_width(width)
    planned = trial_planning.plan_designs(overrides or (), config_dir, against)
    with open_workspace(planned.task, out, jobs, scheduler, always_save=True) as (folder, workers):
        assert folder is not None
        dataset = trial_planning.run_designs(planned, folder, workers)
    table = trial_planning.designs(dataset, width)
    keys = swept_keys(dataset)
    herd_size = _describe_herd_size(table, keys)
    paths = {"results": folder / FILE_NAME, "plot": folder / trial_planning.PLOT_NAME}
    if as_json:
        rows = common.as_records(replace_inf_with_never(table))
        warnings = json.loads(dataset.attrs["warnings"])
        common.print_json({"designs": rows, "herd_size": herd_size, "warnings": warnings, **paths})
    else:
        print(f"\n{dataset.attrs['caption']}\n")
        _print_designs(table, keys)
        _print_verdict(table, keys, width, against, herd_size)
        common.print_footer({}, {"plot": paths["plot"]})
    if table["failed"].any():
        raise typer.Exit(FAILED)


def _describe_herd_size(table: "pd.DataFrame", keys: list[str]) -> dict[str, Any] | None:
    """Return the extrapolated design with the fewest cow-days, if none that was tried is enough."""
    from herdtag.plots.labels import replace_inf_with_never

    if not table["smallest_extrapolated"].any():
        return None
    [best] = common.as_records(replace_inf_with_never(table[table["smallest_extrapolated"]]))
    return {
        "cows": int(best["extrapolated_cows"]),
        "design": {key: best[key] for key in keys if key != "cows"},
        "extrapolated": True,
        "advice": best["advice"],
    }


def _print_designs(table: "pd.DataFrame", keys: list[str]) -> None:
    from herdtag.plots.labels import NEVER, format_value

    formats = {
        "power": ("power", ".0%"),
        **({"shape_power": ("shape\npower", ".0%")} if "shape_power" in table else {}),
        "p_initial_width": ("p_initial\nwidth", ".2f"),
        "p_asymptote_width": ("p_asymptote\nwidth", ".3f"),
        "escapes": ("escapes", ",.0f"),
        "extra_escapes": ("due to\nshams", "+,.0f"),
        "battery_days": ("battery\ndays", ".1f"),
    }

    def format_cell(row: dict[Any, Any], name: str) -> str:
        is_never = name == "battery_days" and row[name] == math.inf
        return NEVER if is_never else format(row[name], formats[name][1])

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
            for row in table.to_dict("records")
        ),
    )


def _print_verdict(
    table: "pd.DataFrame",
    keys: list[str],
    width: float,
    against: str | None,
    herd_size: dict[str, Any] | None,
) -> None:
    from herdtag.plots.labels import format_choice

    aims = f" (to detect habituation, and to rule out the {against} shape)" if against else ""
    goal = f"80% power{aims} and intervals no wider than {width:g}"
    if smallest := table[table["smallest"]].to_dict("records"):
        design = format_choice({key: smallest[0][key] for key in keys}) or "this one"
        print(f"\nThe smallest design with {goal}: {design}.")
        return
    print(f"\nNo design here gives {goal}.")
    for row in table[table["advice"] != ""].to_dict("records"):
        design = format_choice({key: row[key] for key in keys if key != "cows"})
        print(f"  {design}: {row['advice']}" if design else f"  {row['advice']}")
    if herd_size:
        choice = {"cows": herd_size["cows"], **herd_size["design"]}
        overrides = " ".join(f"{key}={value}".removesuffix(".0") for key, value in choice.items())
        print(
            f"To check the estimate with the fewest cow-days, plan again with {overrides} and your "
            "other settings, in a new folder."
        )
