"""Words and numbers for axes, legends and tables."""

import datetime
import json
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from herdtag.errors import InputError, did_you_mean
from herdtag.plots.run_counts import count_runs
from herdtag.sim.scenario import DEFAULT_START
from herdtag.study.fronts import POINT, limits_of
from herdtag.study.plan import SAMPLE
from herdtag.study.preset_names import complete_caption
from herdtag.study.request import SEED
from herdtag.study.summary import (
    PARETO,
    compared_presets,
    group_rows,
    keys_along,
    summarise,
    swept_keys,
)

BREACHES = "true_breaches_per_cow_day"
BATTERY = "battery_days"
WORST_BATTERY = "worst_battery_days"
CUES = "cues_per_cow_day"
GRASS_USED = "forage_used_fraction"
INTAKE = "intake_kg_per_cow_day"
FLAT = "flat_fraction"
LOWEST_CHARGE = "lowest_charge_fraction"
CELL, PANEL = "power.battery_mah", "power.panel_cm2"
NEVER = "never"
BREACHES_TITLE = "true breaches /cow-day (95%)"
CELL_OUTCOMES = (
    BREACHES,
    BATTERY,
    WORST_BATTERY,
    CUES,
    "usable_fraction",
    "outside_fraction",
)
GRAZING_OUTCOMES = {GRASS_USED: False, INTAKE: False, "move_time_h": True, "cows_left_behind": True}
"""Those that tables show of a run on land, and whether less of each is better."""

_MAX_PATH_LENGTH = 32
_UNITS = {
    "_m_per_s": "m/s",
    "_rad_per_s": "rad/s",
    "_deg_per_s": "degrees/s",
    "_kg_per_ha_day": "kg/ha a day",
    "_kg_per_ha": "kg/ha",
    "_kg_per_day": "kg a day",
    "_mah_per_day": "mAh a day",
    "_g_per_mah": "g/mAh",
    "_g_per_cm2": "g/cm²",
    "_per_c": "per °C",
    "_per_deg": "",
    "_c": "°C",
    "_v": "V",
    "_deg": "degrees",
    "latitude": "degrees",
    "longitude": "degrees",
    "_khz": "kHz",
    "_bytes": "bytes",
    "_bursts": "bursts",
    "days": "days",
    "_m": "m",
    "_s": "s",
    "_h": "h",
    "_mah": "mAh",
    "_ma": "mA",
    "_ua": "µA",
    "_cm2": "cm²",
}


class Table(NamedTuple):
    """A sweep's table, and the words that go with it."""

    title: str
    note: str
    cells: pd.DataFrame
    findings: Sequence[str] = ()
    """Answers in plain words. A table that has them leads its report."""
    sources: pd.DataFrame | None = None
    """The figures that the findings rest on."""


class StoredSettings:
    """The settings that a dataset was run with, whether they were swept or not."""

    def __init__(self, dataset: xr.Dataset) -> None:
        self._config = json.loads(dataset.attrs["config"])
        self._coords = {str(key): each.values for key, each in dataset.coords.items()}

    def values(self, key: str, choice: Mapping[Any, Any] | None = None) -> list[Any]:
        """Return the values that a key takes, given those of some swept keys."""
        if choice and key in choice:
            return [choice[key]]
        if key in self._coords:
            return list(dict.fromkeys(self._coords[key].ravel().tolist()))
        group, _, name = key.rpartition(".")
        holders = [self._config.get(group, {}) if group else self._config]
        if group in self._coords:  # a swept group is stored as its presets
            holders = [holders[0].get(preset, {}) for preset in self.values(group, choice)]
        found = [holder[name] for holder in holders if name in holder]
        lists = (each if isinstance(each, list) else [each] for each in found)
        return list(dict.fromkeys(value for each in lists for value in each))

    def value(self, key: str, choice: Mapping[Any, Any]) -> Any:
        """Return a key's value at one setting, or None if the dataset does not say."""
        values = self.values(key, choice)
        return values[0] if len(values) == 1 else None

    def parts(self, choice: Mapping[Any, Any]) -> tuple[float | None, float | None]:
        """Return one setting's cell in mAh and panel in cm², as far as they are known."""
        return self.value(CELL, choice), self.value(PANEL, choice)

    def start(self, choice: Mapping[Any, Any]) -> datetime.date | None:
        """Return the date on which one setting's runs began, if it is known."""
        start = self.value("start", choice)
        if self.values("start", choice) in ([None], ["null"]):  # a grazing plan may have set it
            return DEFAULT_START if self.values("grazing.file", choice) == [None] else None
        return datetime.date.fromisoformat(start) if start else None


def check_outcome(name: str, outcomes: Collection[str]) -> None:
    """Refuse a mistyped outcome."""
    if name not in outcomes:
        raise InputError(f"There is no outcome {name}. {did_you_mean(name, outcomes)}")


def check_breaches(dataset: xr.Dataset) -> None:
    """Refuse the results of another task, or of a sensitivity study."""
    if BREACHES not in dataset:
        raise InputError("These results hold no breaches. Give a sweep with task=fence.")


def check_names(dataset: xr.Dataset, keys: Collection[str], outcome: str) -> None:
    """Refuse a key that was not swept, or a mistyped outcome."""
    for key in keys:
        if key not in swept_keys(dataset):
            raise InputError(f"{key} was not swept. {did_you_mean(key, swept_keys(dataset))}")
    check_outcome(outcome, [str(n) for n in dataset.data_vars if "along" not in dataset[n].attrs])


def listed_worlds(dataset: xr.Dataset) -> list[str]:
    """Return the keys of the world that take few enough values to tell apart: all but samples."""
    sampled = keys_along(dataset, SAMPLE)
    return [key for key in swept_keys(dataset, "uncertainty") if key not in sampled]


def outcome_label(outcome: xr.DataArray | xr.Dataset) -> str:
    """Return an axis label such as "Battery life (days)"."""
    name, units = outcome.attrs["long_name"], outcome.attrs["units"]
    if units == "1":
        return str(name)
    return f"{name} {units}" if units.startswith("per ") else f"{name} ({units})"


def format_caption(dataset: xr.Dataset) -> str:
    """Return the sweep's caption, and what `dataset.sel` has since picked from it."""
    picked = {str(key): value.item() for key, value in dataset.coords.items() if value.ndim == 0}
    shown = ", ".join(f"{key}={format_value(value)}" for key, value in picked.items())
    return f"{complete_caption(dataset.attrs)}{f' Shown: only {shown}.' if picked else ''}"


def format_interval_note(dataset: xr.Dataset) -> str:
    """Say what the intervals cover."""
    seeds = count_runs(dataset).format_seeds()
    draws = [f" and {dataset.sizes[key]} draws from the fit" for key in swept_keys(dataset, "draw")]
    return f"95% intervals over {seeds}{''.join(draws)}"


def format_search_caption(dataset: xr.Dataset) -> str:
    """Say how a search's points were found and scored."""
    notes = [
        format_caption(dataset),
        f"The best of {dataset.attrs['tried']:,} settings, scored again on "
        f"{dataset.sizes[SEED]} fresh seeds, with 95% intervals.",
    ]
    worlds = [
        f"{key}={','.join(map(format_value, dataset[key].values.tolist()))}"
        for key in swept_keys(dataset, "uncertainty")
        if dataset[key].dims != (POINT,)
    ]
    if worlds:
        notes.append(f"Each figure is the worst over {' and '.join(worlds)}.")
    if limits := limits_of(dataset):
        notes.append(f"Limits: {', '.join(map(str, limits))}.")
    return " ".join(notes)


def format_value(value: object) -> str:
    """Return a setting's value as a user would type it."""
    if isinstance(value, float):
        return NEVER if math.isinf(value) else f"{value:.10g}"
    text = str(value)
    if "/" not in text or len(text) <= _MAX_PATH_LENGTH:
        return text
    ending = text[-_MAX_PATH_LENGTH:]
    return f"…{ending[ending.index('/') :] if ending.count('/') > 1 else ending}"


def unit_of(key: str) -> str:
    """Return the unit that ends a key, if one does."""
    return next((unit for suffix, unit in _UNITS.items() if key.endswith(suffix)), "")


def format_with_unit(key: str, value: object) -> str:
    """Return a setting's value with the unit that ends its key."""
    unit, text = unit_of(key), format_value(value)
    return f"{text} {unit}" if unit and text != NEVER else text


def format_choice(choice: Mapping[str, object]) -> str:
    """Describe the values of some keys. A response preset speaks for itself."""
    return ", ".join(
        format_value(value) if key == "response" else f"{key}={format_value(value)}"
        for key, value in choice.items()
    )


def format_number(value: float, digits: int = 3) -> str:
    """Round to a few significant digits, with no exponent. Infinity is "never"."""
    if value == math.inf:
        return NEVER
    if not math.isfinite(value) or value == 0:
        return "0" if value == 0 else "–"
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])  # after rounding: 0.0999 is 0.10
    return f"{value:,.{max(digits - 1 - exponent, 0)}f}"


def format_share(share: float, decimals: int = 1) -> str:
    """Return a percentage that is none or all only if the share is.

    >>> format_share(0), format_share(0.0001), format_share(0.18), format_share(0.999, 0)
    ('0%', '<0.1%', '18.0%', '>99%')
    """
    step = 10.0 ** -(decimals + 2)
    if 0 < share < step:
        return f"<{step:.{decimals}%}"
    if 1 - step < share < 1:
        return f">{1 - step:.{decimals}%}"
    return f"{share:.{decimals if share else 0}%}"


def format_life(row: Mapping[Any, Any]) -> str:
    """Return one setting's battery life in days, and say if on some seeds it never ran flat."""
    is_mixed = math.isfinite(row[BATTERY]) and row.get(f"{BATTERY}_high") == math.inf
    return format_number(row[BATTERY]) + f" or {NEVER}" * is_mixed


def replace_inf_with_never(table: pd.DataFrame) -> pd.DataFrame:
    """Return a summary or a comparison for CSV or JSON, with "never" for each infinite life."""
    names = [name for name in table if BATTERY in str(name)]
    names += ["a", "b"] if "a_never" in table else []
    endless = {name: table[name] == math.inf for name in names}
    words = {n: table[n].astype(object).mask(at, NEVER) for n, at in endless.items() if at.any()}
    return table.assign(**{str(name): column for name, column in words.items()})


def spaced_indices(count: int, limit: int) -> list[int]:
    """Return at most `limit` of `count` indices, with the first and the last.

    >>> spaced_indices(10, 4)
    [0, 3, 6, 9]
    """
    return [round(place) for place in np.linspace(0, count - 1, min(count, limit))]


def tradeoff_table(dataset: xr.Dataset, max_per_world: int | None = None) -> pd.DataFrame:
    """Return the best trade-offs as text, with what the plot's two axes hide.

    `max_per_world` thins a long front evenly, keeping both of its ends.
    """
    table = summarise(dataset)
    keys = [*swept_keys(dataset, "uncertainty"), *swept_keys(dataset, "lever")]
    keys = [SAMPLE] * (SAMPLE in table) + keys
    has_flat = FLAT in table and (table[FLAT] > 0).any()
    lines = []
    for _, rows in group_rows(
        table[table[PARETO]], listed_worlds(dataset) + compared_presets(dataset)
    ):
        front = rows.sort_values(BATTERY, kind="stable").to_dict("records")
        front = [front[at] for at in spaced_indices(len(front), max_per_world or len(front))]
        lines += [
            {key: format_value(row[key]) for key in keys}
            | format_outcome_cells(row)
            | ({"time flat": format_share(row[FLAT])} if has_flat else {})
            for row in front
        ]
    return pd.DataFrame(lines)


def format_outcome_cells(row: Mapping[Any, Any]) -> dict[str, str]:
    """Return one setting's main outcomes as text, by their columns' titles."""
    worst = row.get(WORST_BATTERY)
    return {
        BREACHES_TITLE: format_breaches(row),
        "battery days": format_life(row),
        **({} if worst is None else {"worst cow days": format_number(worst)}),
        "cues /cow-day": f"{row[CUES]:.1f}",
        "usable pasture": f"{row['usable_fraction']:.0%}",
        "time outside": f"{row['outside_fraction']:.2%}",
    }


def format_grazing_cells(row: Mapping[Any, Any]) -> dict[str, str]:
    """Return what one setting did on its land as text, with dashes if it had no grass or moves."""

    def cell(name: str, pattern: str) -> str:
        return "–" if math.isnan(row[name]) else format(row[name], pattern)

    return {
        "grass used": cell(GRASS_USED, ".1%"),
        "eaten kg /cow-day": cell(INTAKE, ".1f"),
        "move h": cell("move_time_h", ".1f"),
        "cows left behind": cell("cows_left_behind", ".1f"),
    }


def format_breaches(row: Mapping[Any, Any]) -> str:
    """Return one setting's rate of true breaches, and its interval."""
    lower, upper = (row[f"{BREACHES}_{end}"] for end in ("low", "high"))
    lower = 0.0 if lower < row[BREACHES] / 1000 else lower  # few seeds can give 0.0000001
    low, high = (format_number(round(end, 7), 2) for end in (lower, upper))
    return f"{format_number(row[BREACHES], 2)} ({low}–{high})" if row[BREACHES] else f"0 (< {high})"
