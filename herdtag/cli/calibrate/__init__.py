"""`herdtag calibrate`: the group of commands that fit a model to real data."""

from herdtag.cli.apps import new_app
from herdtag.cli.calibrate import gps, herd, social

app = new_app("Fit a model to real data.\n\nExample: herdtag calibrate gps stationary-log.csv")
app.command()(gps.gps)
app.command()(herd.herd)
app.command()(social.social)
