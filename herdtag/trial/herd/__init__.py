"""Fit the herd model to real tracks."""

import datetime
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from herdtag.console import progress_bar
from herdtag.errors import InputError, Message, Option, warn
from herdtag.readers.tables.times import ZONE_IGNORED, find_zone
from herdtag.readers.tracks import Tracks, read_tracks
from herdtag.sim import HerdModel
from herdtag.sim.clock import DAY_MS, HOUR_MS
from herdtag.trial.herd.estimation import SIMULATIONS, estimate_parameters
from herdtag.trial.herd.fit import ALL_FITTED, HerdFit, compute_daily_km
from herdtag.trial.herd.model import build_herd_model, build_logger_error
from herdtag.trial.herd.series import EPOCH, MIN_INTERVAL_S, FixSeries, date_of

MIN_STEPS = 200
_MAX_MISFIT = 10.0  # real cows differ from day to day, which alone gives about 5
_MAX_RELATIVE_ERROR = 0.25  # in the median daily distance or step
_TRANSPORT_FACTOR = 5.0  # times the median day's distance

Day = str | datetime.date


def calibrate_herd(
    source: str | Path | Sequence[str | Path] | pd.DataFrame,
    *,
    start: Day | None = None,
    end: Day | None = None,
    hold_out: str | Iterable[str] = (),
    utc_offset_h: float | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    progress: bool = False,
) -> HerdFit:
    """Fit speeds, time budget and daily rhythm, allowing for the fix interval and GPS error.

    Parameters
    ----------
    source
        Tracks, as `read_tracks` takes them.
    start, end
        The first and last local day to use, such as "2024-05-31".
    hold_out
        Animals to compare with but not to fit: each an id, or a part of one.
    utc_offset_h
        How far local time is ahead of UTC. By default it is solar time, or for tracks in metres,
        the time in `timezone`.
    columns
        Headers by role, such as {"latitude": "Breite"}.
    timezone
        The time zone of times that state no offset, such as "America/Boise". By default UTC.
    day_first
        Whether 01/02/2024 is in February, where no other date in the file settles it.
    progress
        Whether to show a progress bar.

    Returns
    -------
    HerdFit
        The fitted `herd`, its estimates, and its comparison with the tracks.

    Raises
    ------
    InputError
        For bad input, or fewer than 200 steps between fixes.
    """
    tracks = read_tracks(source, columns=columns, timezone=timezone, day_first=day_first)
    fixes, utc_offset_h, notices = localise_fixes(tracks, start, end, utc_offset_h, timezone)
    series = FixSeries.from_fixes(fixes)
    names = [hold_out] if isinstance(hold_out, str) else map(str, hold_out)
    held_out = frozenset(_match_animals(names, list(series.fixes["animal"].unique())))
    if (steps := len(_without(series, held_out).starts())) < MIN_STEPS:
        raise InputError(
            f"{_source_name(source)}: only {steps} steps to fit, and {MIN_STEPS} are needed. "
            f"A step joins fixes from {MIN_INTERVAL_S} s to 12 h apart. "
            "Give more animals or days."
        )
    fit = fit_series(series, held_out, utc_offset_h, progress=progress)
    fit.warnings.extend([*notices, *_fit_warnings(fit)])
    for warning in fit.warnings:
        warn(warning)
    return fit


def localise_fixes(
    tracks: Tracks,
    start: Day | None,
    end: Day | None,
    utc_offset_h: float | None,
    timezone: str | None,
) -> tuple[pd.DataFrame, float, list[str]]:
    """Return a period's fixes with their `local_ms`, the offset from UTC, and all the notices."""
    if utc_offset_h is not None and not -14 <= utc_offset_h <= 14:
        raise InputError(Option("utc_offset_h"), f" must be from -14 to 14, not {utc_offset_h:g}.")
    fixes, notices = tracks.fixes, list(tracks.notices)
    if utc_offset_h is None:
        utc_offset_h = _local_offset_h(fixes, find_zone(timezone))
        if tracks.origin is None:  # the zone gave the local hour, even if it moved no time
            notices = [notice for notice in notices if ZONE_IGNORED not in notice]
    if utc_offset_h is None:
        notices.append(
            Message(
                "Took UTC for local time.",
                cure=("If it is not, give ", Option("utc_offset_h"), "."),
            )
        )
        utc_offset_h = 0.0

    utc_ms = fixes["time"].dt.as_unit("ms").astype("int64")
    fixes = fixes[["animal", "x_m", "y_m"]].assign(local_ms=utc_ms + round(utc_offset_h * HOUR_MS))
    return _select_period(fixes, start, end), utc_offset_h, notices


def fit_series(
    series: FixSeries, held_out: frozenset[str], utc_offset_h: float, *, progress: bool
) -> HerdFit:
    """Fit the model to the animals that are not held out, which have `MIN_STEPS` between them."""
    with progress_bar("Simulations", SIMULATIONS, shown=progress) as advance:
        estimates, misfit = estimate_parameters(_without(series, held_out), advance)
    values = dict(zip(estimates.index, estimates["estimate"], strict=True))
    herd, error = build_herd_model(values), build_logger_error(values)
    return HerdFit(herd, error, estimates, misfit, series, held_out, utc_offset_h)


def matches_poorly(fit: HerdFit) -> bool:
    """Return whether the fitted tracks differ from the model by more than real cows usually do."""
    ratio = fit.comparison.xs("model", axis=1, level=1) / fit.comparison.xs("data", axis=1, level=1)
    relative_errors = (ratio.loc[[ALL_FITTED], ["daily_km", "step_50_m"]] - 1).abs()
    is_far_out = (relative_errors > _MAX_RELATIVE_ERROR).to_numpy().any()
    return bool(fit.misfit > _MAX_MISFIT or is_far_out)


def _without(series: FixSeries, animals: frozenset[str]) -> FixSeries:
    return series.subset(~series.fixes["animal"].isin(animals))


def _fit_warnings(fit: HerdFit) -> Iterator[str]:
    days_km = compute_daily_km(fit.steps)
    if (days_km > _TRANSPORT_FACTOR * days_km.median()).any():
        animal, day = days_km.index[int(days_km.argmax())]
        yield Message(
            f"{animal} went {days_km.max():,.0f} km on {date_of(day)}, against a usual "
            f"{days_km.median():.1f}.",
            cure=(
                "If that was transport, leave it out with ",
                Option("start"),
                " or ",
                Option("end"),
                ".",
            ),
        )
    if matches_poorly(fit):
        yield (
            "The model does not match these tracks well: see the plot. Its cows are all alike, "
            "and have no pen, handlers or transport. Choose a steadier period or fewer animals."
        )
    if (fit.steps["hour"] // 6).nunique() < 4:
        yield (
            "The tracks miss a quarter of the day or more, so the time budget and rhythm of those "
            "hours are guesses. Give tracks that cover day and night."
        )
    yield from check_active_hours(fit.herd)


def check_active_hours(herd: HerdModel) -> Iterator[str]:
    """Yield a warning if the fitted day suggests a wrong clock."""
    middle_h = (herd.day_start_h + (herd.day_end_h - herd.day_start_h) % 24 / 2) % 24
    if herd.night_activity < 0.5 and not 8 <= middle_h <= 16:
        yield Message(
            f"The animals are most active from {herd.day_start_h:.0f}:00 to {herd.day_end_h:.0f}:00"
            ".",
            cure=(
                "If that is not so, check the files' clock (",
                Option("timezone"),
                ") and ",
                Option("utc_offset_h"),
                ".",
            ),
        )


def _source_name(source: str | Path | Sequence[str | Path] | pd.DataFrame) -> str:
    if isinstance(source, pd.DataFrame):
        return "The DataFrame"
    return str(source) if isinstance(source, str | Path) else ", ".join(map(str, source))


def _local_offset_h(fixes: pd.DataFrame, zone: datetime.tzinfo | None) -> float | None:
    """Return how far local time is ahead of UTC: by the sun, or else by the zone, if known."""
    if "longitude" in fixes:
        longitude = float(fixes["longitude"].quantile(0.5, interpolation="lower"))
        return round(((longitude + 180) % 360 - 180) / 15, 2)
    if zone is None:
        return None
    return float(fixes["time"].median().tz_convert(zone).utcoffset() / pd.Timedelta(hours=1))


def _select_period(fixes: pd.DataFrame, start: Day | None, end: Day | None) -> pd.DataFrame:
    """Return the fixes from one local day to another, both included."""
    day = fixes["local_ms"] // DAY_MS
    first = day.min() if start is None else _day_number(start, "start")
    last = day.max() if end is None else _day_number(end, "end")
    if not (kept := day.between(first, last)).any():
        ends = [f"on or after {date_of(first)}"] * (start is not None)
        ends += [f"on or before {date_of(last)}"] * (end is not None)
        raise InputError(
            f"No fix lies {' and '.join(ends)}. The tracks run from "
            f"{date_of(day.min())} to {date_of(day.max())}.",
            cure=("Choose ", Option("start"), " and ", Option("end"), " within that."),
        )
    return fixes[kept]


def _match_animals(names: Iterable[str], animals: Collection[str]) -> set[str]:
    """Return the animals to hold out. A name is an id, or a part of just one."""
    found = set()
    for name in names:
        matches = [name] if name in animals else [animal for animal in animals if name in animal]
        if len(matches) != 1:
            raise InputError(
                Option("hold_out", name),
                f" matches {len(matches) or 'no'} animals in the period. "
                f"Give one of: {', '.join(matches or animals)}.",
            )
        found.update(matches)
    if len(found) == len(animals):
        raise InputError(Option("hold_out"), " names every animal. Leave at least one to fit.")
    return found


def _day_number(day: Day, option: str) -> int:
    try:
        date = day if isinstance(day, datetime.date) else datetime.date.fromisoformat(str(day))
    except ValueError:
        raise InputError(Option(option, day), " is not a date. Write it as 2024-05-31.") from None
    return date.toordinal() - EPOCH.toordinal()
