"""Fit the herd model to real tracks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from herdtag.console import progress_bar
from herdtag.errors import InputError, warn
from herdtag.readers.times import ZONE_IGNORED, find_zone
from herdtag.readers.tracks import read_tracks
from herdtag.sim.clock import HOUR_MS
from herdtag.trial.herd import selection
from herdtag.trial.herd.estimates import SIMULATIONS, estimate
from herdtag.trial.herd.fit import ALL_FITTED, HerdFit, daily_km
from herdtag.trial.herd.logbook import FINEST_INTERVAL_S, Logbook
from herdtag.trial.herd.parameters import error_of, herd_of

_MIN_STEPS = 200
_MAX_MISFIT = 10.0  # real cows differ from day to day, which alone gives about 5
_MAX_MISS = 0.25  # in the median daily distance or step
_FAR_DAY = 5.0  # times the median day's distance


def calibrate_herd(
    source: str | Path | Sequence[str | Path] | pd.DataFrame,
    *,
    start: selection.Day | None = None,
    end: selection.Day | None = None,
    hold_out: str | Iterable[str] = (),
    utc_offset_h: float | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    progress: bool = False,
) -> HerdFit:
    """Fit speeds, time budget and daily rhythm, allowing for the fix interval and GPS error.

    Args:
        source: Tracks, as `read_tracks` takes them, with `columns`, `timezone` and `day_first`.
        start, end: The first and last local day to use, such as "2024-05-31".
        hold_out: Animals to compare with but not to fit: each an id, or a part of one.
        utc_offset_h: How far local time is ahead of UTC. By default it is solar time, or for
            tracks in metres, the time in `timezone`.
        progress: Whether to show a progress bar.
    """
    if utc_offset_h is not None and not -14 <= utc_offset_h <= 14:
        raise InputError(f"--utc-offset-h must be from -14 to 14, not {utc_offset_h:g}.")
    tracks = read_tracks(source, columns=columns, timezone=timezone, day_first=day_first)
    fixes, notices = tracks.fixes, list(tracks.notices)
    if utc_offset_h is None:
        utc_offset_h = selection.local_offset_h(fixes, find_zone(timezone))
        if tracks.origin is None:  # the zone gave the local hour, even if it moved no time
            notices = [notice for notice in notices if ZONE_IGNORED not in notice]
    if utc_offset_h is None:
        notices.append("Took UTC for local time. If it is not, give --utc-offset-h.")
        utc_offset_h = 0.0

    utc_ms = fixes["time"].dt.as_unit("ms").astype("int64")
    fixes = fixes[["animal", "x_m", "y_m"]].assign(local_ms=utc_ms + round(utc_offset_h * HOUR_MS))
    logbook = Logbook.of(selection.in_period(fixes, start, end))
    names = [hold_out] if isinstance(hold_out, str) else map(str, hold_out)
    held_out = frozenset(selection.named(names, list(logbook.fixes["animal"].unique())))
    fitted = logbook.only(~logbook.fixes["animal"].isin(held_out))
    if (steps := len(fitted.starts())) < _MIN_STEPS:
        raise InputError(
            f"{_name_of(source)}: only {steps} steps to fit, and {_MIN_STEPS} are needed. A step "
            f"joins fixes from {FINEST_INTERVAL_S} s to 12 h apart. Give more animals or days."
        )

    with progress_bar("Simulations", SIMULATIONS, shown=progress) as advance:
        estimates, misfit = estimate(fitted, advance)
    values = dict(zip(estimates.index, estimates["estimate"], strict=True))
    fit = HerdFit(
        herd_of(values), error_of(values), estimates, misfit, logbook, held_out, utc_offset_h
    )
    fit.warnings.extend([*notices, *_doubts(fit)])
    for warning in fit.warnings:
        warn(warning)
    return fit


def _doubts(fit: HerdFit) -> Iterator[str]:
    days_km = daily_km(fit.steps)
    if (days_km > _FAR_DAY * days_km.median()).any():
        animal, day = days_km.index[int(days_km.argmax())]
        yield (
            f"{animal} went {days_km.max():,.0f} km on {selection.date_of(day)}, against a usual "
            f"{days_km.median():.1f}. If that was transport, leave it out with --start or --end."
        )
    ratio = fit.comparison.xs("model", axis=1, level=1) / fit.comparison.xs("data", axis=1, level=1)
    misses = (ratio.loc[[ALL_FITTED], ["daily_km", "step_50_m"]] - 1).abs()
    if fit.misfit > _MAX_MISFIT or (misses > _MAX_MISS).to_numpy().any():
        yield (
            "The model does not match these tracks well: see the plot. Its cows are all alike, "
            "and have no pen, handlers or transport. Choose a steadier period or fewer animals."
        )
    if (fit.steps["hour"] // 6).nunique() < 4:
        yield (
            "The tracks miss a quarter of the day or more, so the time budget and rhythm of those "
            "hours are guesses. Give tracks that cover day and night."
        )
    herd = fit.herd
    middle_h = (herd.day_start_h + (herd.day_end_h - herd.day_start_h) % 24 / 2) % 24
    if herd.night_activity < 0.5 and not 8 <= middle_h <= 16:
        yield (
            f"The animals are most active from {herd.day_start_h:.0f}:00 to {herd.day_end_h:.0f}:00"
            ". If that is not so, check the files' clock (--timezone) and --utc-offset-h."
        )


def _name_of(source: str | Path | Sequence[str | Path] | pd.DataFrame) -> str:
    if isinstance(source, pd.DataFrame):
        return "The DataFrame"
    return str(source) if isinstance(source, str | Path) else ", ".join(map(str, source))
