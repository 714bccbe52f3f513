"""`herdtag merge`"""

from pathlib import Path
from typing import Annotated

import typer

from herdtag.cli import common
from herdtag.cli.sweep import print_sweep


def merge(
    sweeps: Annotated[
        list[Path],
        typer.Argument(
            help="Two or more sweeps, each a folder or results.nc.",
            metavar="RESULTS",
            show_default=False,
        ),
    ],
    out: common.Out = None,
    config_dir: common.ConfigDir = None,
    as_json: common.AsJson = False,
) -> None:
    """Join saved sweeps along what differs: seeds, values, or a key that each fixed.

    Nothing is run, and the sweeps stay as they are. They must be of one model version, and their
    input files must be where they were.

    Example: herdtag merge monday tuesday --out both
    """
    from herdtag.workflows.merge import run_merge

    print_sweep(run_merge(sweeps, out, config_dir, always_save=True), as_json)
