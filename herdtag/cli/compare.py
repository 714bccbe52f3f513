"""`herdtag compare`"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from herdtag.cli import common
from herdtag.cli.apps import FAILED

if TYPE_CHECKING:
    import pandas as pd


def compare(
    source: Annotated[
        list[str] | None,
        typer.Argument(
            help="One or two sweeps, each a folder or results.nc, or KEY=VALUE settings to run.",
            metavar="RESULTS | OVERRIDES",
            show_default=False,
        ),
    ] = None,
    a: Annotated[
        list[str] | None,
        typer.Option(
            "--a", help="The baseline setting. Repeat it for more keys.", metavar="KEY=VALUE"
        ),
    ] = None,
    b: Annotated[
        list[str] | None,
        typer.Option("--b", help="The setting to judge against the baseline.", metavar="KEY=VALUE"),
    ] = None,
    out: common.Out = None,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
    config_dir: common.ConfigDir = None,
    as_json: common.AsJson = False,
) -> None:
    """Compare two settings on the same seeds: differences and ratios, with 95% intervals.

    Every other swept key gives a block for each value. With only two settings, omit --a and --b.

    Two saved sweeps are compared at each setting that both have. --a picks from the first, and --b
    from the second.

    Example: herdtag compare response=naive,trained controller.warning_m=10,20
    """
    from herdtag.study.execution import RunOptions
    from herdtag.workflows.compare import compare_saved, is_saved, run_comparison

    counts: dict[str, int] = {}
    if source and is_saved(source[0]):
        table = compare_saved(source, a or [], b or [])
        paths = {"table": _save(table, out)} if out else {}
    else:
        options = RunOptions(out, jobs, scheduler, always_save=True)
        table, (_, counts, paths) = run_comparison(
            source or [], a or [], b or [], config_dir, options
        )

    if as_json:
        _print_json(table, counts | paths)
    else:
        _print_blocks(table)
        common.print_footer(counts, paths)
    if counts.get("failed"):
        raise typer.Exit(FAILED)


def _save(table: "pd.DataFrame", out: Path) -> Path:
    from herdtag.files import output_folder, unused_path, write_csv
    from herdtag.plots.labels import replace_inf_with_never
    from herdtag.workflows.sweep import COMPARISON_NAME

    path = unused_path(output_folder(out) / COMPARISON_NAME)
    return write_csv(path, replace_inf_with_never(table))


def _print_json(table: "pd.DataFrame", more: dict[str, Any]) -> None:
    from herdtag.plots.labels import replace_inf_with_never

    sides = {
        side: {key: "never" if v == math.inf else v for key, v in table.attrs[side].items()}
        for side in "ab"
    }
    rows = common.as_records(replace_inf_with_never(table))
    common.print_json({**sides, "seeds": table.attrs["seeds"], "differences": rows, **more})


def _print_blocks(table: "pd.DataFrame") -> None:
    from herdtag.plots.labels import format_choice, format_number
    from herdtag.study.summary import group_rows

    print(f"\n{table.attrs['caption']}\n")
    for side in "ab":
        print(f"{side}: {format_choice(table.attrs[side]) or 'no key differs'}")
    worlds = list(table.columns[: list(table.columns).index("outcome")])
    for world, rows in group_rows(table, worlds):
        print()
        common.print_table(
            [format_choice(world), "a", "b", "b - a (95%)", "b / a (95%)", ""],
            (
                [
                    row["outcome"],
                    *(format_number(row[side]) for side in "ab"),
                    *_format_changes(row),
                    "*" if row["difference_low"] > 0 or row["difference_high"] < 0 else "",
                ]
                for row in rows.to_dict("records")
            ),
        )
    fewest = f"{table['seeds'].min()} to " if "seeds" in table else ""
    print(
        f"\n* b differs from a: the interval over {fewest}{table.attrs['seeds']} shared seeds "
        "excludes 0."
    )
    if "a_never" in table:
        print(
            "A battery that never runs flat has no difference or ratio. Where that is so in only "
            "some runs, a and b are the means of the others."
        )


def _format_changes(row: dict[Any, Any]) -> list[str]:
    from herdtag.plots.labels import format_share

    never = {side: share for side in "ab" if (share := row.get(f"{side}_never"))}
    if not never:
        return [_interval_text(row, name) for name in ("difference", "ratio")]
    if set(never.values()) == {1}:
        return ["neither runs flat" if len(never) == 2 else f"{''.join(never)} never runs flat", ""]
    shares = (f"{format_share(share, 0)} of {side}" for side, share in never.items())
    return [f"never in {', '.join(shares)}", ""]


def _interval_text(row: dict[Any, Any], name: str) -> str:
    from herdtag.plots.labels import format_number

    estimate, low, high = (
        format_number(round(row[name + end], 9)) for end in ("", "_low", "_high")
    )
    return estimate if low == high else f"{estimate} ({low} to {high})"
