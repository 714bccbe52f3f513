"""Find leaps in a log's times, from a receiver's week rollover or a spreadsheet's swapped dates."""

from typing import Any

import pandas as pd

from herdtag.errors import InputError
from herdtag.words import counted

_ROLLOVER = pd.Timedelta(weeks=1_024)  # GPS counts weeks in ten bits
_MAX_ROLLOVER_GAP = pd.Timedelta(days=30)
_LEAP = pd.Timedelta(days=27)  # with day and month swapped, the next day is a month away


def mend_week_rollover(times: "pd.Series[Any]", notices: list[str]) -> "pd.Series[Any]":
    """Move times by 1,024 weeks, where that joins them to the rest."""
    first, last = times.min(), times.max()
    if not last - first > _ROLLOVER / 2:
        return times
    is_future = times > pd.Timestamp.now(last.tz) + _ROLLOVER / 10
    is_odd = is_future if is_future.any() else times < last - _ROLLOVER / 2
    moved, rest = times[is_odd] + (-_ROLLOVER if is_future.any() else _ROLLOVER), times[~is_odd]
    moved = moved[moved.between(rest.min() - _ROLLOVER / 10, rest.max() + _ROLLOVER / 10)]
    if not max(moved.min() - rest.max(), rest.min() - moved.max()) < _MAX_ROLLOVER_GAP:
        return times
    notices.append(
        f"Moved {counted(len(moved), 'time')} by 1,024 weeks, such as "
        f"{times[moved.index[0]]:%Y-%m-%d} to {moved.iloc[0]:%Y-%m-%d}: the receiver's GPS week "
        "number rolled over."
    )
    return moved.reindex(times.index).fillna(times)


def check_leaps(clock: "pd.Series[Any]", animals: "pd.Series[str]", notices: list[str]) -> None:
    """Report leaps of months between an animal's rows, and refuse those of half-swapped dates."""
    if not clock.max() - clock.min() >= _LEAP:
        return
    clock = clock.dropna()
    steps = clock.groupby(animals).diff()
    backward, forward = (steps < pd.Timedelta(0)).mean(), (steps > pd.Timedelta(0)).mean()
    if len(clock) > 20 and min(backward, forward) > 0.25:  # the rows are in no order
        clock = clock.sort_values()
        steps = clock.groupby(animals).diff()
    if (leaps := steps[steps.abs() >= _LEAP]).empty:
        return
    row, is_early = leaps.index[0], clock.dt.day <= 12
    leap = f"from {clock[row] - leaps[row]:%Y-%m-%d} to {clock[row]:%Y-%m-%d}"
    parts = {"year": clock.dt.year, "month": clock.dt.day, "day": clock.dt.month}
    swapped = pd.to_datetime(pd.DataFrame(parts)[is_early]).reindex(clock.index).fillna(clock)
    days = swapped.groupby(animals).diff()[leaps.index].abs() / pd.Timedelta(days=1)
    if (is_swap := (days < 3).mean() > 0.5) and not is_early.all():
        raise InputError(
            f"row {row}: the dates leap {leap}, as a spreadsheet has swapped day and month up to "
            "the 12th of each month. Use the original file, or import its dates as text."
        )
    hint = "With day and month swapped, they would not." if is_swap else "Check them."
    notices.append(
        f"The dates leap by a month or more {counted(len(leaps), 'time')}, first {leap} in "
        f"row {row}. {hint}"
    )
