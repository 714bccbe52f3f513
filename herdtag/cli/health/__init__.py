"""`herdtag health`: the group of commands on illness alerts."""

from herdtag.cli.apps import new_app
from herdtag.cli.health import backtest, evaluate, score, train

app = new_app(
    "Find cows that may be ill, lame or in oestrus.\n\nExample: herdtag health score collars/"
)
app.command()(score.score)
app.command()(backtest.backtest)
app.command("eval")(evaluate.evaluate)
app.command()(train.train)
