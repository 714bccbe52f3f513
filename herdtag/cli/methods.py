"""`herdtag methods`"""

from pathlib import Path
from typing import Annotated

import typer

from herdtag.cli import common


def methods(
    results: Annotated[Path, typer.Argument(help="A study's results.nc, or its folder.")],
    out: Annotated[
        Path | None,
        typer.Option(
            help="Folder for methods.md and parameters.csv, or one .md or .csv file.",
            metavar="PATH",
        ),
    ] = None,
    config_dir: common.ConfigDir = None,
    as_json: common.AsJson = False,
) -> None:
    """Write a study's methods paragraph, its parameters' sources and the command that repeats it.

    It prints Markdown. If the study had a --config-dir, give it here too.

    Example: herdtag methods my-sweep --out paper
    """
    from herdtag.console import print_notice
    from herdtag.workflows import methods as workflow

    written = workflow.methods(results, config_dir=config_dir)
    paths = written.save(out) if out else []
    if as_json:
        table = common.as_records(written.parameters)
        common.print_json(vars(written) | {"parameters": table, "files": paths})
        return
    print(written, end="", flush=True)
    for path in paths:
        print_notice(f"Saved: {path}")
