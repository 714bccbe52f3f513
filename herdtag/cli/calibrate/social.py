"""`herdtag calibrate social`"""

import math
from typing import TYPE_CHECKING, Any

from herdtag.cli import figures
from herdtag.cli.apps import with_flags
from herdtag.cli.calibrate.estimates import null_missing, print_estimates
from herdtag.cli.common import AsJson, print_footer, print_json, print_table
from herdtag.cli.reading import (
    Columns,
    Credit,
    DayFirst,
    FirstDay,
    LastDay,
    Timezone,
    TrackFiles,
    UtcOffset,
)
from herdtag.plots.formats import FigureFiles

if TYPE_CHECKING:
    from herdtag.social.calibration.fit import SocialFit


def social(
    files: TrackFiles,
    start: FirstDay = None,
    end: LastDay = None,
    utc_offset_h: UtcOffset = None,
    credit: Credit = "",
    columns: Columns = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    out: figures.FigureOut = None,
    formats: figures.Formats = None,
    width: figures.Width = None,
    caption: figures.Caption = True,
    as_json: AsJson = False,
) -> None:
    """Fit a social herd's spacing, ties and rhythm to tracks, and write a file for herd=PATH.

    The first half of the days is fitted, and the second is held out for comparison.

    Example: herdtag calibrate social collars/ --start 2024-05-01 --end 2024-05-28 --out my-herd
    """
    from herdtag.files import unused_input_path
    from herdtag.readers.columns import parse_columns
    from herdtag.social.calibration import calibrate_social
    from herdtag.social.calibration.plots import plot_social_fit

    plots = FigureFiles(out, formats, width, caption)
    fit = calibrate_social(
        files,
        start=start,
        end=end,
        utc_offset_h=utc_offset_h,
        columns=parse_columns(columns or ()),
        timezone=timezone,
        day_first=day_first,
        progress=True,
    )
    preset = fit.save(unused_input_path(plots.folder / "social_herd.yaml"), credit)
    plots.draw(f"{preset.stem}.png", lambda: plot_social_fit(fit))
    (plot,) = plots.write_plots()
    if as_json:
        print_json({**_to_json(fit), "preset": preset, "plot": plot})
        return
    print(fit.source_text(), end="\n\n")
    print_estimates(fit.estimates)
    _print_comparison(fit)
    print_footer({}, {"preset": preset, "plot": plot})
    print(f"Use it: herdtag sim herd={preset}")


def _to_json(fit: "SocialFit") -> dict[str, Any]:
    return {
        "parameters": null_missing(fit.estimates).to_dict("index"),
        "comparison": null_missing(fit.comparison).to_dict("index"),
        "animals": fit.fitted.animals,
        "fitted_days": fit.fitted.period,
        "held_out_days": fit.held_out.period,
        "utc_offset_h": fit.utc_offset_h,
        "misfit": fit.misfit,
        "warnings": [with_flags(warning) for warning in fit.warnings],
    }


def _print_comparison(fit: "SocialFit") -> None:
    from herdtag.social.calibration.fit import SEEDS
    from herdtag.social.calibration.statistics import MEASURES, NEAR_M

    print("\nThe held-out days, and simulated herds as the same collars would record them:\n")
    rows = []
    for name, *values in fit.comparison.itertuples():
        before, real, model, low, high, assumed = map(_format_measure, values)
        seeds = f"{low} to {high}" if model else ""
        rows.append([MEASURES[name], real, model, seeds, assumed, before])
    print_table(
        ["", "real", "model", f"{len(SEEDS)} seeds", "herd=social", "real, fitted days"], rows
    )
    print(f"\nA tie is the share of a pair's observations within {NEAR_M:g} m.\n")


def _format_measure(value: float) -> str:
    return "" if math.isnan(value) else f"{value:#.2g}" if value < 9.95 else f"{value:.0f}"
