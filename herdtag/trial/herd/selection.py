"""Choose what a herd is fitted to: the local clock, the period and the animals."""

import datetime
from collections.abc import Collection, Iterable

import pandas as pd

from herdtag.errors import InputError
from herdtag.sim.clock import DAY_MS

Day = str | datetime.date
_EPOCH = datetime.date(1970, 1, 1)


def local_offset_h(fixes: pd.DataFrame, zone: datetime.tzinfo | None) -> float | None:
    """Return how far local time is ahead of UTC: by the sun, or else by the zone, if known."""
    if "longitude" in fixes:
        longitude = float(fixes["longitude"].quantile(0.5, interpolation="lower"))
        return round(((longitude + 180) % 360 - 180) / 15, 2)
    if zone is None:
        return None
    return float(fixes["time"].median().tz_convert(zone).utcoffset() / pd.Timedelta(hours=1))


def in_period(fixes: pd.DataFrame, start: Day | None, end: Day | None) -> pd.DataFrame:
    """Return the fixes from one local day to another, both included."""
    day = fixes["local_ms"] // DAY_MS
    first = day.min() if start is None else _day_number(start, "--start")
    last = day.max() if end is None else _day_number(end, "--end")
    if not (kept := day.between(first, last)).any():
        ends = [f"on or after {date_of(first)}"] * (start is not None)
        ends += [f"on or before {date_of(last)}"] * (end is not None)
        raise InputError(
            f"No fix lies {' and '.join(ends)}. The tracks run from "
            f"{date_of(day.min())} to {date_of(day.max())}: choose --start and --end within that."
        )
    return fixes[kept]


def named(names: Iterable[str], animals: Collection[str]) -> set[str]:
    """Return the animals to hold out. A name is an id, or a part of just one."""
    found = set()
    for name in names:
        matches = [name] if name in animals else [animal for animal in animals if name in animal]
        if len(matches) != 1:
            raise InputError(
                f"--hold-out {name} matches {len(matches) or 'no'} animals in the period. "
                f"Give one of: {', '.join(matches or animals)}."
            )
        found.update(matches)
    if len(found) == len(animals):
        raise InputError("--hold-out names every animal. Leave at least one to fit.")
    return found


def date_of(day_number: int) -> datetime.date:
    """Return the date of a day counted from 1970."""
    return _EPOCH + datetime.timedelta(int(day_number))


def _day_number(day: Day, option: str) -> int:
    try:
        date = day if isinstance(day, datetime.date) else datetime.date.fromisoformat(str(day))
    except ValueError:
        raise InputError(f"{option} {day} is not a date. Write it as 2024-05-31.") from None
    return date.toordinal() - _EPOCH.toordinal()
