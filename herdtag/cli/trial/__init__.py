"""`herdtag trial`: the group of commands that simulate a trial."""

from herdtag.cli.apps import new_app
from herdtag.cli.trial import plan, simulate

app = new_app("Rehearse a trial before putting tags on animals.\n\nExample: herdtag trial plan")
app.command()(simulate.simulate)
app.command()(plan.plan)
