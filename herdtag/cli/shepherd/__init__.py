"""`herdtag shepherd`: a robot dog that pens a flock."""

from herdtag.cli.apps import new_app
from herdtag.cli.shepherd import collect, evaluate, lidar, play, science, train, watch, webots

app = new_app("A robot dog that pens a flock by LiDAR.\n\nExample: herdtag shepherd watch")
app.command("eval")(evaluate.evaluate)
app.command()(watch.watch)
app.command()(collect.collect)
app.command()(train.train)
app.command()(lidar.lidar)
app.command()(webots.webots)
app.command()(play.play)
app.command()(science.strombom)
app.command()(science.calibrate)
