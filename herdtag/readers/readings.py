"""Read tags' health summaries, as the server exports them in health.csv."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import pandas as pd

from herdtag.errors import InputError, Message, Option
from herdtag.readers.tables import Layout, Source, Table, open_table
from herdtag.readers.tables.animals import ANIMAL_SPELLINGS, merge_spellings, read_animals_and_times
from herdtag.readers.tables.cells import MISSING, parse_numbers, scale_of
from herdtag.readers.tables.roles import drop_rows
from herdtag.readers.tables.time_columns import (
    PART_SPELLINGS,
    TIME_SPELLINGS,
    WHOLE_SPELLINGS,
    lacks_time,
)
from herdtag.readers.tables.times import NAME_ANIMALS, TimeReader
from herdtag.words import counted

_SPELLINGS = {
    "period_min": ("periodmin", "period", "periodminutes"),
    "rumination_min": ("ruminationmin", "rumination", "ruminationminutes"),
    "temperature_c": (
        *("meantemperaturec", "meantemperature", "temperaturec", "temperature", "tempc", "temp"),
    ),
    "activity_mg": ("activitymg", "activity"),
    "activity_index": ("activityindex", "activitylevel", "activityscore", "motionindex"),
}
# Wide enough for an ear in frost or in the sun, and too narrow for Fahrenheit.
_LIMITS = {
    "period_min": (0, 65_535),
    "rumination_min": (0, 65_535),
    "temperature_c": (-40, 60),
    "activity_mg": (0, 65_535),
}
_SENSORS = ("rumination_min", "temperature_c", "activity_mg")
_MAX_ERROR_CODES = 5
_MIN_NUMBERS_SHARE = 0.9  # or what cannot be read may be all of the negative values
_OUTLIER_RANGES = 8  # a cow in heat can be several times as active as any other
_RESTING_MG, _MEAN_MG = 15.0, 50.0  # of a simulated ear
_MINUTES = {"s|secs?|seconds?": 1 / 60, "h|hrs?|hours?": 60}


def _lacks(roles: Collection[str]) -> list[str]:
    needs_period = "rumination_min" in roles and "period_min" not in roles
    return lacks_time(roles) + ["period_min"] * needs_period


_LAYOUT = Layout(
    spellings={**ANIMAL_SPELLINGS, **TIME_SPELLINGS, **_SPELLINGS},
    needs=[(sensor,) for sensor in (*_SENSORS, "activity_index")],
    numbers=set(WHOLE_SPELLINGS),
    labels={*ANIMAL_SPELLINGS, *PART_SPELLINGS},
    check=_lacks,
)


@dataclass(frozen=True, eq=False)
class Readings:
    """Clean health summaries, and an account of the rows that were left out.

    Attributes
    ----------
    rows
        A row for each summary: `animal`, `time` (UTC), `rumination` (a fraction of the period),
        `temperature_c` and `activity_mg` (in thousandths of g, or an index scaled to match).
    dropped
        The number of rows left out for each reason.
    notices
        Sentences on whatever was left out or assumed.
    """

    rows: pd.DataFrame = field(repr=False)
    dropped: dict[str, int]
    notices: tuple[str, ...]


def read_readings(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
) -> Readings:
    """Read and clean tags' health summaries.

    Parameters
    ----------
    source
        A file, such as the server's health.csv, or a DataFrame.
    columns
        Headers by role, such as {"temperature_c": "Wärme"}, for any that are not recognised.
    timezone
        The zone of times that state no offset, such as "America/Boise" or "-07:00". Default: UTC.
    day_first
        Whether 01/02/2024 is in February. Needed only where no other date in the column shows it.

    Returns
    -------
    Readings
        The summaries, with NaN for a sensor that the source lacks.

    Raises
    ------
    InputError
        For any bad input, with the file, the row, the cause and the cure.
    """
    times = TimeReader(timezone, day_first)
    dropped: Counter[str] = Counter()
    with open_table(source, _LAYOUT, columns) as table:
        notices = list(table.notices)
        ids, instants = read_animals_and_times(table, source, times, notices)
        rows = pd.DataFrame({role: _parse_values(table, role, notices) for role in _LIMITS})
        found = set(table.headers)
        if (scaled_mg := _read_index(table, notices)) is not None:
            rows["activity_mg"], found = scaled_mg, found | {"activity_mg"}
        rows = pd.DataFrame(
            {
                "animal": merge_spellings(ids, instants, notices).astype(str),
                "time": instants,
                "rumination": rows["rumination_min"] / rows["period_min"].replace(0, math.nan),
                "temperature_c": rows["temperature_c"],
                "activity_mg": rows["activity_mg"],
            }
        )
        if rows["rumination"].mean() > 1:
            raise InputError(
                f"{table.headers['rumination_min']} is on average more than "
                f"{table.headers['period_min']}. Give both in minutes."
            )
        faults = {
            "no time": rows["time"].isna(),
            "no animal": rows["animal"] == "",
            "no reading": rows.drop(columns=["animal", "time"]).isna().all(axis="columns"),
            "duplicate": rows.duplicated(),
        }
        rows = drop_rows(rows, faults, dropped)
        if rows.empty:
            raise InputError("no row holds an animal, a time and a reading. Check the columns.")
    if shared := rows.duplicated(["animal", "time"]).sum():
        notices.append(
            Message(
                f"Kept {counted(shared, 'row')} unlike another of the same animal and time.",
                cure=("If they are different animals', give ", NAME_ANIMALS, "."),
            )
        )
    if missing := [sensor for sensor in _SENSORS if sensor not in found]:
        notices.append(f"Found no column for {' or '.join(missing)}.")
    notices += [f"Left out {counted(count, 'row')}: {reason}." for reason, count in dropped.items()]
    return Readings(rows.reset_index(drop=True), dict(dropped), tuple(notices))


def _read_index(table: Table, notices: list[str]) -> "pd.Series[float] | None":
    """A vendor's index has no unit, and may be negative. Give it the range of an ear's mg."""
    role, is_chosen = "activity_index", "activity_index" in table.chosen
    if role not in table.headers or ("activity_mg" in table.headers and not is_chosen):
        return None
    cells = table.cells[role]
    index, is_given = parse_numbers(cells, table.separator), ~cells.isin(MISSING)
    if index.count() <= _MIN_NUMBERS_SHARE * is_given.sum():
        if is_given.any() and (is_chosen or not table.find(*_SENSORS)):
            first = cells.index[is_given & index.isna()][0]
            raise InputError(f"{table.quote(role, first)}. Give activity as plain numbers.")
        return None
    notices.append(f"Took {table.headers[role]} for an index of activity.")
    # An error code such as -9999 would set the scale for the whole file.
    low, high = map(float, index.quantile([0.05, 0.95]))
    reach = _OUTLIER_RANGES * (high - low) or math.inf
    index = index.where(index.between(low - reach / 4, high + reach) & (index.abs() < math.inf))
    if len(bad := cells.index[is_given & index.isna()]):
        first_fault = f"first in {table.quote(role, bad[0])}"
        notices.append(f"Left out {counted(len(bad), 'value')} unlike the rest, {first_fault}.")
    above_rest = (index - float(index.quantile(0.01))).clip(lower=0)
    return _RESTING_MG + (_MEAN_MG - _RESTING_MG) * above_rest / (above_rest.mean() or 1)


def _parse_values(table: Table, role: str, notices: list[str]) -> "pd.Series[float]":
    if role not in table.headers:
        return pd.Series(math.nan, table.cells.index)
    cells, (low, high) = table.cells[role], _LIMITS[role]
    numbers = parse_numbers(cells, table.separator)
    if role.endswith("_min") and not re.search(r"/|per\b|per_", table.headers[role]):
        numbers *= scale_of(table.headers[role], _MINUTES)
    elif role == "activity_mg":
        numbers *= scale_of(table.headers[role], {"g": 1_000})
    is_given, is_valid = ~cells.isin(MISSING), numbers.between(low, high)
    if len(bad := cells.index[is_given & ~is_valid]):
        fault = f"{table.quote(role, bad[0])}, which is no number from {low:,} to {high:,}"
        # Leaving out the low half of an index would hide a quiet cow.
        if role == "activity_mg" and numbers[numbers < 0].nunique() > _MAX_ERROR_CODES:
            index = Option("columns", {"activity_index": table.headers[role]})
            raise InputError(f"{fault}.", cure=("If it is a vendor's index, give ", index, "."))
        if len(bad) > is_given.sum() / 2:
            raise InputError(f"{fault}. Write plain numbers, in the unit of {role}.")
        notices.append(f"Left out {counted(len(bad), 'value')}, first in {fault}.")
    return numbers.where(is_valid)
