"""`herdtag calibrate`: the group of commands that fit a model to real data."""

from herdtag.cli import calibrate_gps, calibrate_herd
from herdtag.cli.apps import new_app

app = new_app("Fit a model to real data.\n\nExample: herdtag calibrate gps stationary-log.csv")
app.command()(calibrate_gps.gps)
app.command()(calibrate_herd.herd)
