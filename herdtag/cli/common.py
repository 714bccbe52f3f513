"""The options and output that all commands share."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from herdtag.words import counted

if TYPE_CHECKING:
    import pandas as pd

    from herdtag.study.plan import Plan


Overrides = Annotated[
    list[str] | None,
    typer.Argument(
        help="Settings. `herdtag keys` lists them.", metavar="KEY=VALUE", show_default=False
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
Out = Annotated[
    Path | None,
    typer.Option(
        help="Folder for the results.", show_default="outputs/<date>/<time>", metavar="DIR"
    ),
]
Jobs = Annotated[
    int | None,
    typer.Option(help="How many runs to make at once.", show_default="every core", metavar="N"),
]
Scheduler = Annotated[
    str | None,
    typer.Option(help="Run on this Dask scheduler's workers, not here.", metavar="ADDRESS"),
]
Pair = Annotated[
    list[str] | None,
    typer.Option(help="Keys whose lists vary together and are not crossed.", metavar="KEY,KEY"),
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Only count the runs, and estimate their time here.")
]
ConfigDir = Annotated[
    Path | None,
    typer.Option(
        *("--config-dir", "--config-path", "-cd", "-cp"),
        help="Folder of your own presets, such as response/mine.yaml.",
        metavar="DIR",
    ),
]


def print_json(result: Any) -> None:
    """Print a command's result for a program."""
    print(json.dumps(result, indent=2, default=str, allow_nan=False))


def as_records(table: "pd.DataFrame") -> Any:
    """Return a table's rows for JSON, which has null for NaN."""
    return json.loads(table.to_json(orient="records", double_precision=15))


def print_estimate(plan: "Plan", jobs: int | None, as_json: bool) -> None:
    """Print how many runs a plan has, and how long they would take."""
    from herdtag.study.runner import count_workers, estimate_s

    workers = count_workers(jobs)
    seconds = estimate_s(plan, workers)
    if as_json:
        print_json({"runs": plan.runs, "estimated_s": seconds, "jobs": workers})
        return
    unit, unit_s = ("h", 3600) if seconds > 7200 else ("min", 60) if seconds > 120 else ("s", 1)
    print(
        f"{counted(plan.runs, 'run')} ({counted(len(plan.points), 'setting')} x "
        f"{counted(len(plan.seeds), 'seed')}): about "
        f"{max(seconds / unit_s, 1):,.0f} {unit} with --jobs {workers}, and then the plots."
    )


def print_footer(counts: Mapping[str, int], paths: Mapping[str, Path]) -> None:
    """Print how many runs a study had, and where its files are."""
    if counts:
        runs = counted(counts["runs"], "run")
        print(f"\n{runs}: {counts['reused']:,} reused, {counts['failed']:,} failed")
    width = max(map(len, ["results", *paths])) + 2
    for kind, path in paths.items():
        print(f"{kind[0].upper() + kind[1:] + ':':<{width}}{path}", flush=True)


def wrap_title(title: str) -> str:
    """Break a column's title where it reads best."""
    for separator, replacement in ((" /", "\n/"), (".", ".\n"), (" ", "\n")):
        if separator in title:
            return replacement.join(title.rsplit(separator, 1))
    return title


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], justify: Any = "right"
) -> None:
    """Print a table whose cells are never cut short, however narrow the terminal."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title in header:
        table.add_column(title, justify=justify, no_wrap=True)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(table)
