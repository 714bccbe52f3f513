"""`herdtag calibrate`: the group of commands that fit a model to real data."""

import typer

from herdtag.cli import calibrate_gps, calibrate_herd

app = typer.Typer(
    no_args_is_help=True,
    help="Fit a model to real data.\n\nExample: herdtag calibrate gps stationary-log.csv",
)
app.command()(calibrate_gps.gps)
app.command()(calibrate_herd.herd)
