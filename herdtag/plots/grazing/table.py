"""A sweep's table of grazing plans: what each costs in cues and battery, and the grass it uses."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from herdtag.plots.labels import (
    BATTERY,
    BREACHES,
    BREACHES_TITLE,
    CUES,
    FLAT,
    GRASS_USED,
    INTAKE,
    StoredSettings,
    Table,
    format_breaches,
    format_choice,
    format_grazing_cells,
    format_life,
    format_number,
    format_share,
    format_value,
    listed_worlds,
    spaced_indices,
)
from herdtag.study.plan import SAMPLE
from herdtag.study.summary import PARETO, group_rows, pareto_mask, summarise, swept_keys

_MAX_SETTINGS_IN_FULL = 40
_MAX_FINDINGS = 6
_NOTE = (
    "Grass used is the share eaten of what the herd was offered above the residual. A move's time "
    "runs until its last cow arrives, and cows are left behind if they have not arrived "
    "when the back fence is due. The foraging model has met no real grazing data."
)

_Row = Mapping[Any, Any]


def is_about_grazing(dataset: xr.Dataset) -> bool:
    """Return whether any run of a sweep followed a grazing plan."""
    if GRASS_USED not in dataset or dataset[GRASS_USED].isnull().all():
        return False
    settings = StoredSettings(dataset)
    plans = settings.values("grazing.file") + settings.values("grazing.strip_m")
    return any(plan not in (None, "null") for plan in plans)


def grazing_table(dataset: xr.Dataset, max_per_world: int) -> Table | None:
    """Return each setting's plan and how it fared, or nothing for a sweep with no plan.

    Of many settings, each world keeps `max_per_world` of those on either of two fronts: breaches
    against battery, and cues against grass used.
    """
    if not is_about_grazing(dataset):
        return None
    table, worlds = summarise(dataset), listed_worlds(dataset)
    others = [key for key in swept_keys(dataset) if key not in worlds]
    keys = [*worlds, *[SAMPLE] * (SAMPLE in table), *others]
    is_thinned, has_flat = len(table) > _MAX_SETTINGS_IN_FULL, bool((table[FLAT] > 0).any())
    has_dry = bool((table["hours_without_water"] > 0).any())
    lines, findings = [], []
    for world, rows in group_rows(table.dropna(subset=[BREACHES, BATTERY]), worlds):
        if not (grazed := rows.dropna(subset=[GRASS_USED])).empty:
            findings.append(_state_finding(grazed, world, others))
        for row in (_thin(rows, max_per_world) if is_thinned else rows).to_dict("records"):
            cells = {key: format_value(row[key]) for key in keys} | {
                BREACHES_TITLE: format_breaches(row),
                "cues /cow-day": f"{row[CUES]:.1f}",
                "battery days": format_life(row),
                **({"time flat": format_share(row[FLAT])} if has_flat else {}),
                **format_grazing_cells(row),
            }
            dry = {"no water h": format_number(row["hours_without_water"], 2)}
            lines.append(cells | (dry if has_dry else {}))
    if (unlisted := len(findings) - _MAX_FINDINGS) > 0:
        findings[_MAX_FINDINGS:] = [f"For {unlisted:,} more, see the table."]
    shown = (
        f" Shown: {len(lines):,} of {len(table):,} settings, which no other beats on breaches and "
        "battery, or on cues and grass used. summary.csv has all."
    )
    return Table("Grazing plans", _NOTE + shown * is_thinned, pd.DataFrame(lines), findings)


def _thin(rows: pd.DataFrame, limit: int) -> pd.DataFrame:
    costs = np.column_stack([rows[CUES], -rows[GRASS_USED].fillna(0)])
    fronts = rows[rows[PARETO] | pareto_mask(costs)].sort_values(GRASS_USED, kind="stable")
    return fronts.iloc[spaced_indices(len(fronts), limit)]


def _state_finding(rows: pd.DataFrame, world: _Row, keys: list[str]) -> str:
    """Name the two ends of a world's trade-off."""
    records = rows.to_dict("records")
    calmest = min(records, key=lambda row: row[CUES])
    barest = max(records, key=lambda row: row[GRASS_USED])
    calm, bare = (format_choice({key: row[key] for key in keys}) for row in (calmest, barest))
    if len(records) == 1:
        text = f"{calm or 'the plan'} uses {_describe(calmest)}."
    elif calmest is barest:
        text = f"{calm} has both the fewest cues and the most grass used: {_describe(calmest)}."
    else:
        text = (
            f"the fewest cues are with {calm}, which uses {_describe(calmest)}. "
            f"The most is used with {bare}: {_describe(barest)}."
        )
    return f"{format_choice(world)}: {text}" if world else re.sub("^the ", "The ", text)


def _describe(row: _Row) -> str:
    life = "never runs flat" if math.isinf(row[BATTERY]) else f"lasts {format_life(row)} days"
    return (
        f"{row[GRASS_USED]:.1%} of the grass, at {row[CUES]:.1f} cues, "
        f"{format_number(row[BREACHES], 2)} true breaches and {row[INTAKE]:.1f} kg eaten a "
        f"cow-day, on a battery that {life}"
    )
