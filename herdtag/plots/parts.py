"""A sweep's table of cells and panels: which to order for each site, and what that rests on."""

import datetime
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from herdtag.plots.labels import (
    BATTERY,
    BREACHES,
    BREACHES_TITLE,
    CELL,
    FLAT,
    LOWEST_CHARGE,
    PANEL,
    WORST_BATTERY,
    StoredSettings,
    Table,
    format_breaches,
    format_choice,
    format_life,
    format_number,
    format_share,
    format_value,
    listed_worlds,
    spaced_indices,
)
from herdtag.settings import ASSUMED
from herdtag.study.plan import SAMPLE
from herdtag.study.results import FAILED
from herdtag.study.summary import MASS, PARETO, group_rows, summarise, swept_dims, swept_keys
from herdtag.tag.energy import RESERVE_FRACTION, YEAR_DAYS, PowerModel, Usage, format_parts

_HARVEST = "panel_mah_per_day"
_DRAWS = [f"{part}_mah_per_day" for part in PowerModel().breakdown_mah(Usage())]
_MAX_SETTINGS_IN_FULL = 40
_MAX_FINDINGS = 12
_SIZING_KEYS = (
    "panel_exposure",
    "panel_efficiency",
    "charger_efficiency",
    "panel_g_per_cm2",
    "regulator_efficiency",
    "cold_loss_per_c",
    "self_discharge_per_month",
)
_NOTE = (
    "First flat is when the typical tag first runs flat, on the median seed of those on which it "
    'does; "or never" means that on some it never does. The worst tag and the lowest charge are '
    "those of any cow on any seed. All three are projected past the end of the run, through the "
    "same weather. Mass is that of cell and panel. Draw is a working tag's, with losses. Harvest "
    "is the mean over the run, so a tag can harvest more than it draws and still run flat in "
    "winter."
)

_Row = Mapping[Any, Any]


def is_about_parts(dataset: xr.Dataset) -> bool:
    """Return whether a sweep varies the cell or the panel, or tries one tag in some weather."""
    if MASS not in dataset:  # formats 1 and 2
        return False
    levers = swept_keys(dataset, "lever")
    if {"power", CELL, PANEL} & set(levers):
        return True
    has_site = any(key.partition(".")[0] == "site" for key in swept_keys(dataset))
    has_weather = has_site or bool((dataset[_HARVEST] > 0).any())
    return has_weather and all(key.startswith("power.") for key in levers)


def parts_table(dataset: xr.Dataset, max_per_world: int) -> Table | None:
    """Return each setting's parts and how they fared, or nothing for a sweep of other things.

    Of many settings, each world keeps its answer, and `max_per_world` of those that are on its
    front or outdo all lighter ones.
    """
    if not is_about_parts(dataset):
        return None
    settings, table = StoredSettings(dataset), summarise(dataset)
    table[BATTERY] = _median_first_flat_days(dataset)
    worlds = listed_worlds(dataset)
    others = [key for key in swept_keys(dataset) if key not in (*worlds, CELL, PANEL)]
    keys = [*worlds, *[SAMPLE] * (SAMPLE in table), *others]
    is_thinned = len(table) > _MAX_SETTINGS_IN_FULL
    lines, findings = [], []
    for world, rows in group_rows(table.dropna(subset=[BREACHES, BATTERY]), worlds):
        if rows.empty:
            continue
        rows = rows.sort_values([MASS, BREACHES], kind="stable")
        whole = rows if rows[FAILED].all() else rows[rows[FAILED] == 0]
        best = whole[WORST_BATTERY].idxmax()  # the first of equals, and so the lightest
        if is_thinned:
            front = rows.index[rows[PARETO] | _dominates_lighter(rows)]
            kept = front[spaced_indices(len(front), max_per_world)]
            rows = rows[rows.index.isin([*kept, best])]
        records = rows.to_dict("index")
        lines += [_format_row(settings, row, keys) for row in records.values()]
        finding = _state_finding(settings, records[best], world, others)
        findings.append(finding + _state_margin(settings, whole, others))
    if (unlisted := len(findings) - _MAX_FINDINGS) > 0:
        findings[_MAX_FINDINGS:] = [f"For {unlisted:,} more, see the table."]
    shown = f" Shown: {len(lines):,} of {len(table):,} settings. summary.csv has all."
    figures = _power_figures(settings)
    notes = [
        _NOTE + shown * is_thinned,
        state_synthetic_weather(dataset),
        _state_assumptions(figures),
    ]
    return Table(
        "Cells and panels",
        " ".join(filter(None, notes)),
        pd.DataFrame(lines),
        findings,
        figures,
    )


def state_synthetic_weather(dataset: xr.Dataset) -> str:
    """Say so if parts were sized in weather that was made up from a latitude."""
    if all(each in (None, "null") for each in StoredSettings(dataset).values("site.latitude")):
        return ""
    return (
        "The weather is made up from the latitude, and a real site's cloud and frost may need much "
        "larger parts. Before you order, give site.weather=FILE."
    )


def _median_first_flat_days(dataset: xr.Dataset) -> NDArray[np.float64]:
    """Return each setting's lower median, over the runs in which the typical tag runs flat.

    A mean of two winters would fall in summer.
    """
    dims = swept_dims(dataset)
    days = dataset[BATTERY].transpose(*dims, ...).values
    days = np.sort(days.reshape(math.prod(days.shape[: len(dims)]), -1))  # never, then NaN, last
    middle = np.maximum(np.isfinite(days).sum(axis=1) - 1, 0) // 2
    return np.asarray(days[np.arange(len(days)), middle])


def _dominates_lighter(by_mass: pd.DataFrame) -> "pd.Series[bool]":
    """Mark the settings that last longer than all lighter ones, or as long with more to spare."""
    merit = 2 * by_mass[WORST_BATTERY].rank(method="dense") + by_mass[LOWEST_CHARGE]
    return merit > merit.cummax().shift(fill_value=0)


def _format_row(settings: StoredSettings, row: _Row, keys: list[str]) -> dict[str, str]:
    def part(key: str) -> str:
        return "?" if (value := settings.value(key, row)) is None else format_value(value)

    harvest_mah = row[_HARVEST] + (settings.value("power.solar_mah_per_day", row) or 0)
    return {
        **{key: format_value(row[key]) for key in keys},
        "cell mAh": part(CELL),
        "panel cm²": part(PANEL),
        "mass g": f"{row[MASS]:.1f}",
        "first flat days": format_life(row),
        "first flat date": _format_date(settings, row, row[BATTERY]),
        "worst tag days": format_number(row[WORST_BATTERY]),
        "time flat": format_share(row[FLAT]),
        "lowest charge": format_share(row[LOWEST_CHARGE], 0),
        "draw mAh/day": f"{sum(row[name] for name in _DRAWS):.1f}",
        "harvest mAh/day": f"{harvest_mah:.1f}",
        BREACHES_TITLE: format_breaches(row),
    }


def _format_date(settings: StoredSettings, row: _Row, days: float) -> str:
    if math.isinf(days):
        return format_number(days)
    if (start := settings.start(row)) is None or days >= (datetime.date.max - start).days:
        return "?"
    return (start + datetime.timedelta(days=days)).isoformat()


def _state_finding(settings: StoredSettings, row: _Row, world: _Row, others: list[str]) -> str:
    """Say which is a world's lightest setting that never ran flat, or else which lasted longest."""
    parts = _describe(settings, row, others)
    if math.isinf(row[WORST_BATTERY]):
        text = (
            f"the lightest swept cell and panel that never ran flat is {parts}. Its lowest charge "
            f"was {format_share(row[LOWEST_CHARGE], 0)}, with {format_breaches(row)} true "
            "breaches a cow-day."
        )
    else:
        when = _format_date(settings, row, row[WORST_BATTERY])
        text = (
            "every swept cell and panel ran flat, in the run or projected past it. The longest "
            f"lasting is {parts}, whose worst tag is flat after "
            f"{format_number(row[WORST_BATTERY])} days ({when})."
        )
    return f"{format_choice(world)}: {text}" if world else text[0].upper() + text[1:]


def _state_margin(settings: StoredSettings, by_mass: pd.DataFrame, others: list[str]) -> str:
    """Warn if the lightest setting that never ran flat nearly did, or was not run for a year."""
    lasting = by_mass[by_mass[WORST_BATTERY] == math.inf].to_dict("records")
    if not lasting:
        return ""
    is_short = (settings.value("days", lasting[0]) or 0) < YEAR_DAYS
    confirm = f" The rest of the year is projected: confirm it with days={YEAR_DAYS}." * is_short
    ample = next((row for row in lasting if row[LOWEST_CHARGE] >= RESERVE_FRACTION), None)
    if ample is lasting[0]:
        return confirm
    kept = f"kept {RESERVE_FRACTION:.0%}"
    if ample is None:
        return f" That is a thin margin, and none {kept}.{confirm}"
    parts = _describe(settings, ample, others)
    return f" That is a thin margin: the lightest that {kept} is {parts}.{confirm}"


def _describe(settings: StoredSettings, row: _Row, others: list[str]) -> str:
    choice = format_choice({key: row[key] for key in others})
    parts = format_parts(*settings.parts(row))
    return f"{parts} ({row[MASS]:.1f} g{f'; {choice}' if choice else ''})"


def _power_figures(settings: StoredSettings) -> pd.DataFrame:
    """Return the `power` keys with their values, meanings and sources."""
    lines = []
    for name, key in PowerModel.keys().items():
        values = list(map(format_value, settings.values(PowerModel.full_name(name))))
        is_default = values == [format_value(key.default)]
        lines.append(
            {
                "key": PowerModel.full_name(name),
                "value": ", ".join(values) if len(values) <= 6 else f"{len(values):,} values",
                "meaning": key.metadata["meaning"],
                "source": key.metadata["source"] if is_default else "set for this sweep",
            }
        )
    return pd.DataFrame(lines)


def _state_assumptions(figures: pd.DataFrame) -> str:
    assumed = figures[figures["source"] == ASSUMED].set_index("key")["value"]
    keys = [key for key in map(PowerModel.full_name, _SIZING_KEYS) if key in assumed]
    listed = ", ".join(f"{key}={assumed[key]}" for key in keys)
    return f"Assumed, and to be checked against your parts: {listed}." if keys else ""
