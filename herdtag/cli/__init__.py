"""The `herdtag` command. Each module is one thin command, and imports its libraries when run.

The command lines are supported, and the Python names are internal.
"""

import gc
import io
import os
import sys
from typing import Annotated

import typer

from herdtag import __version__
from herdtag.cli import (
    calibrate,
    compare,
    contacts,
    demo,
    fence,
    firmware,
    fit,
    grazing,
    health,
    keys,
    merge,
    methods,
    optimize,
    plot,
    replay,
    sensitivity,
    shepherd,
    sim,
    social,
    sweep,
    tracks,
    trial,
)
from herdtag.cli.apps import new_app

_ALLOCATIONS_PER_COLLECTION = 50_000

app = new_app(
    "Simulate and tune a sound-only virtual-fencing ear tag for cattle.\n\n"
    "Example: herdtag sweep experiment=quickstart"
)
app.command()(sim.sim)
app.command()(sweep.sweep)
app.command()(sensitivity.sensitivity)
app.command()(optimize.optimize)
app.command()(compare.compare)
app.command()(merge.merge)
app.command()(plot.plot)
app.command()(methods.methods)
app.command()(fit.fit)
app.command()(keys.keys)
app.command()(tracks.tracks)
app.command()(replay.replay)
app.command()(social.social)
app.command()(contacts.contacts)
app.command()(demo.demo)
app.add_typer(fence.app, name="fence")
app.add_typer(grazing.app, name="grazing")
app.add_typer(firmware.app, name="firmware")
app.add_typer(health.app, name="health")
app.add_typer(trial.app, name="trial")
app.add_typer(calibrate.app, name="calibrate")
app.add_typer(shepherd.app, name="shepherd")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"herdtag {__version__}")
        raise typer.Exit


@app.callback()
def herdtag(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """Take the options that come before a command."""


def main() -> None:
    """Run the command line."""
    os.environ["MPLBACKEND"] = "Agg"  # commands only write files
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a paddock's name may not fit the terminal
    # Imports make about a million objects that live until exit. By default the collector scans
    # them again and again as they load, and once more at exit, which is a third of a short command.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    try:
        app(prog_name="herdtag")
    finally:
        gc.freeze()
