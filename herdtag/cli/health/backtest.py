"""`herdtag health backtest`"""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from herdtag.cli import common, reading
from herdtag.cli.health.score import Model
from herdtag.words import counted

if TYPE_CHECKING:
    from herdtag.social.health.backtest import Backtest


def backtest(
    files: reading.TrackFiles,
    cases: Annotated[int, typer.Option(help="Cases of each kind to inject.", metavar="N")] = 100,
    seed: Annotated[int, typer.Option(help="Chooses their cows and times.", metavar="S")] = 0,
    model: Model = None,
    start: reading.Start = None,
    end: reading.End = None,
    columns: reading.Columns = None,
    timezone: reading.Timezone = None,
    day_first: reading.DayFirst = None,
    max_speed_m_per_s: reading.MaxSpeed = None,
    out: common.Out = None,
    jobs: common.Jobs = None,
    as_json: common.AsJson = False,
) -> None:
    """Measure a model on a healthy herd's tracks: its alerts, and the injected cases it finds.

    In a case, one cow follows its own recorded track at a lower pace for a day.

    Example: herdtag health backtest collars/ --start 2024-05-01
    """
    from herdtag.files import output_folder, unused_path, write_csv
    from herdtag.social.health.backtest import backtest_health

    tracks = reading.read_track_files(files, columns, timezone, day_first, max_speed_m_per_s)
    result = backtest_health(
        tracks, start=start, end=end, cases=cases, seed=seed, model=model, jobs=jobs
    )
    path = write_csv(unused_path(output_folder(out) / "cases.csv"), result.cases)
    if as_json:
        kinds = result.summary().astype(object).replace(math.inf, "never").to_dict("index")
        names = ("animals", "cow_days", "alerts", "alerts_per_cow_day")
        found = {name: getattr(result, name) for name in names}
        common.print_json(found | {"cases": kinds, "table": path})
    else:
        _print_summary(result)
        common.print_footer({}, {"table": path})


def _print_summary(result: "Backtest") -> None:
    rate = result.alerts_per_cow_day
    print(
        f"\n{counted(result.alerts, 'alert')} in {result.cow_days:,.0f} cow-days of "
        f"{counted(len(result.animals), 'cow')} that the model was not trained on: "
        f"{rate['estimate']:.2g} a cow-day ({rate['low']:.2g}–{rate['high']:.2g})\n"
    )
    rows = (
        [
            str(kind),
            f"{row['cases']:,.0f}",
            f"{row['alerted_fraction']:.0%} ({100 * row['low']:.0f}–{row['high']:.0%})",
            "over 24" if math.isinf(row["median_h"]) else f"{row['median_h']:.1f}",
        ]
        for kind, row in result.summary().iterrows()
    )
    common.print_table(["injected", "cases", "alerted in 24 h", "median (h)"], rows, justify="left")
    print("\nBrackets are 95% intervals.")
