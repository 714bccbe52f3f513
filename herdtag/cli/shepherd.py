"""`herdtag shepherd`: a robot dog that pens a flock."""

from herdtag.cli import (
    shepherd_collect,
    shepherd_eval,
    shepherd_lidar,
    shepherd_play,
    shepherd_science,
    shepherd_train,
    shepherd_watch,
    shepherd_webots,
)
from herdtag.cli.apps import new_app

app = new_app("A robot dog that pens a flock by LiDAR.\n\nExample: herdtag shepherd watch")
app.command("eval")(shepherd_eval.evaluate)
app.command()(shepherd_watch.watch)
app.command()(shepherd_collect.collect)
app.command()(shepherd_train.train)
app.command()(shepherd_lidar.lidar)
app.command()(shepherd_webots.webots)
app.command()(shepherd_play.play)
app.command()(shepherd_science.strombom)
app.command()(shepherd_science.calibrate)
