"""The plots of health alerts, and the report of a sweep of the health task."""

import itertools
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.plots import style
from herdtag.plots.hover import describe_marks, setting_facts
from herdtag.plots.key_labels import label_choice
from herdtag.plots.labels import (
    format_caption,
    format_interval_note,
    format_number,
    format_value,
    spaced_indices,
)
from herdtag.plots.report import Drawings, Report, draw_slices
from herdtag.plots.slices import select_positions
from herdtag.social.health.collars import COLLAR_STATES
from herdtag.social.health.monitor import ALERT, WATCH
from herdtag.social.health.scoring import CAVEAT, HealthScores
from herdtag.social.health.task import ALERT_DEADLINE_MIN, CONDITIONS
from herdtag.study.plan import SAMPLE
from herdtag.study.summary import aggregate_seeds, choice_at, summarise, swept_dims, swept_keys
from herdtag.tag.config import DAY_S
from herdtag.words import counted

_COLOURS = {"scored": "#d9d9d9", "watch": style.PALETTE[4], "alert": "#b2182b"}
_COLLAR_COLOURS = {"still": "#404040", "transport": style.PALETTE[0], "settling": "#c6dbef"}
_MAX_COWS = 60
_MAX_NAME_LENGTH = 24

_FALSE_ALERTS = "false_alerts_per_cow_day"
TITLES = {
    "alerted_12h_fraction": "alerted in 12 h",
    "alerted_fraction": "alerted by the end",
    **{f"{name}_median_min": f"{name} (median min)" for name in CONDITIONS},
    "named_fraction": "named rightly",
    _FALSE_ALERTS: "false alerts /cow-day",
    "false_watches_per_cow_day": "false watches /cow-day",
}
TABLE_OUTCOMES = (
    "alerted_12h_fraction",
    *(f"{name}_median_min" for name in CONDITIONS),
    _FALSE_ALERTS,
)

_MAX_LINES = 7


@style.styled
def plot_alerts(scores: HealthScores, ax: Axes | None = None) -> Figure:
    """Draw each cow's level over time. In a large herd, only those longest at a raised level.

    Parameters
    ----------
    scores
        The result of `score_health`.
    ax
        Axes to draw on. By default, those of a new figure.

    Returns
    -------
    Figure
        The figure that holds the plot.
    """
    is_scored = scores.ticks["score"].notnull().values
    levels = np.where(is_scored, scores.ticks["level"].values, -1)
    ids = scores.ticks["animal"].values
    worst = np.argsort(-levels.clip(0).sum(axis=0), kind="stable")[:_MAX_COWS]
    shown = sorted(worst, key=lambda at: _natural_sort_key(str(ids[at])))
    figure, (axes,) = style.panels(ax, (8.5, 1.9 + 0.15 * len(shown)))
    days, tick_days = dates.date2num(scores.ticks["time"].values), scores.tick_s / DAY_S  # type: ignore[no-untyped-call]
    layers = [
        (name, colour, levels >= min_level)
        for (name, colour), min_level in zip(_COLOURS.items(), (0, WATCH, ALERT), strict=True)
    ]
    for state in ("settling", "still", "transport"):
        if (is_in_state := scores.ticks["collar"].values == COLLAR_STATES.index(state)).any():
            layers.append((state, _COLLAR_COLOURS[state], is_in_state))
    for (row, animal), (_, colour, is_drawn) in itertools.product(enumerate(shown), layers):
        spans = _spans(days[is_drawn[:, animal]], tick_days)
        # The edge keeps a short spell in a long record in sight.
        axes.broken_barh(spans, (row - 0.35, 0.7), color=colour, linewidth=0.4)
    names = [str(name) for name in ids[shown]]
    labels = [
        name if len(name) <= _MAX_NAME_LENGTH else f"…{name[-_MAX_NAME_LENGTH:]}" for name in names
    ]
    axes.set_yticks(range(len(shown)), labels, fontsize=7.5)
    axes.set(ylim=(len(shown) - 0.5, -0.5), xlabel="Time (UTC)")
    axes.set_title(
        f"{counted(scores.count(), 'alert')} in {scores.scored_cow_days:,.1f} scored cow-days"
    )
    axes.grid(False, axis="y")
    axes.margins(x=0.01)
    style.use_calendar_ticks(axes.xaxis)
    keys = [Patch(color=colour, label=name) for name, colour, _ in layers]
    style.add_legend(axes, handles=keys)
    notes = [f"From {', '.join(scores.sources)}. White is not scored."]
    if len(shown) < len(ids):
        notes.append(f"Shown: the {len(shown)} of {len(ids):,} cows longest at a raised level.")
    style.add_caption(figure, ax, " ".join([*notes, CAVEAT]))
    return figure


@style.styled
def plot_detection(dataset: xr.Dataset, ax: Axes | None = None) -> Figure:
    """Draw the share of each condition's cases alerted by each hour, and the false alerts.

    Parameters
    ----------
    dataset
        A sweep with `task=health`.
    ax
        Axes on which to draw all conditions' cases together. By default, a new figure has a panel
        for each condition.

    Returns
    -------
    Figure
        The figure that holds the plot.

    Raises
    ------
    InputError
        If the sweep is of another task.
    """
    if _FALSE_ALERTS not in dataset:
        raise InputError("These results hold no alerts. Sweep with task=health.")
    dims = swept_dims(dataset)
    places, thinned = select_positions(dataset, dims, _MAX_LINES)
    choices = [choice_at(dataset, place) for place in places]
    colours = style.series_colours(choices)
    figure, panels = style.panels(ax, (2.7, 3.3), len(CONDITIONS) + 1)
    groups = [(name,) for name in CONDITIONS] if ax is None else [CONDITIONS]
    for axes, names in zip(panels, groups, strict=False):
        delays_min = dataset[[f"{name}_delay_min" for name in names]].to_dataarray()
        for place, choice, colour in zip(places, choices, colours, strict=True):
            _draw_alerted(
                axes, delays_min.isel(place), color=colour, label=label_choice(choice, "\n")
            )
        axes.set(title=", ".join(names), xlabel="Hours since it began", ylim=(-0.02, 1.02))
        axes.set(xlim=(0, 2 * ALERT_DEADLINE_MIN / 60), xticks=range(0, 25, 4))
        axes.axvline(ALERT_DEADLINE_MIN / 60, color=style.MUTED, linewidth=0.8, zorder=1)
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    panels[0].set_ylabel("Cases alerted")
    notes = [format_caption(dataset), "Missed cases keep a curve under 100%."]
    if ax is None:
        rates = aggregate_seeds(dataset, _FALSE_ALERTS)
        for number, (place, colour) in enumerate(zip(places, colours, strict=True)):
            rate = rates.isel(place)
            panels[-1].vlines(number, rate["low"], rate["high"], colors=colour, linewidth=1)
            panels[-1].plot(number, rate["estimate"], "o", color=colour, ms=4, clip_on=False)
        _describe_settings(panels[-1], dataset, places)
        panels[-1].set(title="False alerts a healthy cow-day", xticks=[], ylim=(0, None))
        panels[-1].set_xlim(-0.5, len(places) - 0.5)
        notes.append(f"Bars are {format_interval_note(dataset)}.")
    if dims:
        lines = panels[0].get_legend_handles_labels()
        style.add_legend(panels[-1], *lines)
    style.add_caption(figure, ax, " ".join(notes + thinned))
    return figure


def _describe_settings(axes: Axes, dataset: xr.Dataset, places: list[dict[str, int]]) -> None:
    summaries = {name: aggregate_seeds(dataset, name) for name in TABLE_OUTCOMES}

    def facts(at: int) -> dict[str, str]:
        row = {
            name + end: summary[part].isel(places[at]).item()
            for name, summary in summaries.items()
            for part, end in (("estimate", ""), ("low", "_low"), ("high", "_high"))
        }
        outcomes = {TITLES[name]: format_estimate(row, name) for name in summaries}
        return setting_facts(choice_at(dataset, places[at])) | outcomes

    rates = [summaries[_FALSE_ALERTS]["estimate"].isel(place).item() for place in places]
    describe_marks(axes, range(len(places)), rates, facts)


def format_estimate(row: Mapping[Any, Any], name: str) -> str:
    """Return one of a summary's outcomes, and its interval."""
    if math.isnan(row[name]):
        return "–"
    estimate, low, high = (format_outcome(name, row[name + end]) for end in ("", "_low", "_high"))
    if name.endswith("_per_cow_day") and not row[name]:
        return f"0 (< {high})"
    return f"{estimate} ({low.removesuffix('%')}–{high})"


def format_outcome(name: str, value: float) -> str:
    """Return a value as suits its outcome."""
    if name.endswith("_fraction"):
        return f"{100 * value:.1f}".removesuffix(".0") + "%"
    if name.endswith("_min"):
        return "never" if math.isinf(value) else f"{value:,.0f}"
    return format_number(round(value, 5), 2)


def _natural_sort_key(name: str) -> str:
    """Return a key that sorts cow-2 before cow-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _spans(days: NDArray[np.float64], tick_days: float) -> list[tuple[float, float]]:
    """Join ticks that follow one another into (start, length)."""
    runs = np.split(days, 1 + np.flatnonzero(np.diff(days) > 1.5 * tick_days))
    return [(run[0], run[-1] - run[0] + tick_days) for run in runs if len(run)]


def _detection_table(dataset: xr.Dataset, most_per_key: int) -> pd.DataFrame:
    """Return a row of text for each setting, or for so many a swept key, evenly spread."""
    table = summarise(dataset)
    keys = [SAMPLE] * (SAMPLE in table) + swept_keys(dataset)
    rows = table.iloc[spaced_indices(len(table), most_per_key * max(len(keys), 1))].to_dict(
        "records"
    )
    return pd.DataFrame(
        {key: format_value(row[key]) for key in keys}
        | {"cases": f"{row['cases']:,.0f}"}
        | {TITLES[name]: format_estimate(row, name) for name in TABLE_OUTCOMES}
        for row in rows
    )


def _draw_alerted(axes: Axes, delays_min: xr.DataArray, **line: Any) -> None:
    hours = np.sort(delays_min.values[delays_min.notnull().values]) / 60
    edges_h = np.concatenate([[0], hours[hours < 24], [24]])
    shares = np.searchsorted(hours, edges_h, "right") / (len(hours) or math.nan)
    axes.step(edges_h, shares, where="post", linewidth=1.4, **line)


def _draw_other_plots(dataset: xr.Dataset) -> Drawings:
    names = {"alerted_12h_fraction": "alerted", "capped_delay_min": "delay"}
    shown = names if dataset["cases"].sum() else {}
    return draw_slices(dataset, shown | {_FALSE_ALERTS: "false_alerts"})


HEALTH_REPORT = Report(
    title="Illness alerts in simulated herds",
    plot_name="detection.png",
    plot=plot_detection,
    draw_others=_draw_other_plots,
    table_title="Alerts, with 95% intervals",
    table_note=(
        "Cases are pooled over seeds, and a missed one is infinitely late. False alerts are for "
        "each day of a healthy cow. A long table is thinned: summary.csv has every setting."
    ),
    table=_detection_table,
)
