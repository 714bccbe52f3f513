"""`herdtag fence`: the group of commands for boundary files."""

from herdtag.cli.apps import new_app
from herdtag.cli.fence import show

app = new_app("Work with boundary files.\n\nExample: herdtag fence show farm.kml --name North")
app.command()(show.show)
