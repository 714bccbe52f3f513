"""`herdtag grazing`: the group of commands for grazing plans."""

from herdtag.cli.apps import new_app
from herdtag.cli.grazing import show

app = new_app("Work with grazing plans.\n\nExample: herdtag grazing show grazing=strips")
app.command()(show.show)
