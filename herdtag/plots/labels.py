"""Words and numbers for axes, legends and tables."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from herdtag.errors import InputError, did_you_mean
from herdtag.study.fronts import POINT, limits_of
from herdtag.study.plan import SAMPLE
from herdtag.study.request import SEED
from herdtag.study.summary import (
    PARETO,
    compared_presets,
    group_rows,
    keys_along,
    summarise,
    swept_keys,
)
from herdtag.words import counted

BREACHES = "true_breaches_per_cow_day"
BATTERY = "battery_days"
CELL_OUTCOMES = (
    BREACHES,
    BATTERY,
    "worst_battery_days",
    "cues_per_cow_day",
    "usable_fraction",
    "outside_fraction",
)

_MAX_PATH_LENGTH = 32
_UNITS = {"_m_per_s": "m/s", "_m": "m", "_s": "s", "_mah": "mAh", "_ma": "mA", "_ua": "µA"}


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


def outcome_label(outcome: xr.DataArray) -> str:
    """Return an axis label such as "Battery life (days)"."""
    name, units = outcome.attrs["long_name"], outcome.attrs["units"]
    if units == "1":
        return str(name)
    return f"{name} {units}" if units.startswith("per ") else f"{name} ({units})"


def format_caption(dataset: xr.Dataset) -> str:
    """Return the sweep's caption, and what `dataset.sel` has since picked from it."""
    picked = {str(key): value.item() for key, value in dataset.coords.items() if value.ndim == 0}
    shown = ", ".join(f"{key}={format_value(value)}" for key, value in picked.items())
    return f"{dataset.attrs['caption']}{f' Shown: only {shown}.' if picked else ''}"


def format_interval_note(dataset: xr.Dataset) -> str:
    """Say what the intervals cover."""
    seeds = dataset.sizes.get(SEED, 1)
    draws = [f" and {dataset.sizes[key]} draws from the fit" for key in swept_keys(dataset, "draw")]
    return f"95% intervals over {counted(seeds, 'seed')}{''.join(draws)}"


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
        return "never" if math.isinf(value) else f"{value:.10g}"
    text = str(value)
    if "/" not in text or len(text) <= _MAX_PATH_LENGTH:
        return text
    ending = text[-_MAX_PATH_LENGTH:]
    return f"…{ending[ending.index('/') :] if ending.count('/') > 1 else ending}"


def format_with_unit(key: str, value: object) -> str:
    """Return a setting's value with the unit that ends its key."""
    unit = next((unit for suffix, unit in _UNITS.items() if key.endswith(suffix)), "")
    text = format_value(value)
    return f"{text} {unit}" if unit and text != "never" else text


def format_choice(choice: Mapping[str, object]) -> str:
    """Describe the values of some keys. A response preset speaks for itself."""
    return ", ".join(
        format_value(value) if key == "response" else f"{key}={format_value(value)}"
        for key, value in choice.items()
    )


def format_number(value: float, digits: int = 3) -> str:
    """Round to a few significant digits, with no exponent."""
    if not math.isfinite(value) or value == 0:
        return "0" if value == 0 else "–"
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])  # after rounding: 0.0999 is 0.10
    return f"{value:,.{max(digits - 1 - exponent, 0)}f}"


def spaced_indices(count: int, limit: int) -> list[int]:
    """Return at most `limit` of `count` indices, with the first and the last.

    >>> evenly_spread(10, 4)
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
    lines = []
    for _, rows in group_rows(
        table[table[PARETO]], listed_worlds(dataset) + compared_presets(dataset)
    ):
        front = rows.sort_values(BATTERY, kind="stable").to_dict("records")
        front = [front[at] for at in spaced_indices(len(front), max_per_world or len(front))]
        lines += [
            {key: format_value(row[key]) for key in keys} | format_outcome_cells(row)
            for row in front
        ]
    return pd.DataFrame(lines)


def format_outcome_cells(row: Mapping[Any, Any]) -> dict[str, str]:
    """Return one setting's main outcomes as text, by their columns' titles."""
    worst = row.get("worst_battery_days")
    return {
        "true breaches /cow-day (95%)": format_breaches(row),
        "battery days": format_number(row[BATTERY]),
        **({} if worst is None else {"worst cow days": format_number(worst)}),
        "cues /cow-day": f"{row['cues_per_cow_day']:.1f}",
        "usable pasture": f"{row['usable_fraction']:.0%}",
        "time outside": f"{row['outside_fraction']:.2%}",
    }


def format_breaches(row: Mapping[Any, Any]) -> str:
    """Return one setting's rate of true breaches, and its interval."""
    lower, upper = (row[f"{BREACHES}_{end}"] for end in ("low", "high"))
    lower = 0.0 if lower < row[BREACHES] / 1000 else lower  # few seeds can give 0.0000001
    low, high = (format_number(round(end, 7), 2) for end in (lower, upper))
    return f"{format_number(row[BREACHES], 2)} ({low}–{high})" if row[BREACHES] else f"0 (< {high})"
