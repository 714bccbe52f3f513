"""Charge through a run, for the typical and the worst tag, over the breaches of each day."""

import datetime
import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.plots import style
from herdtag.plots.columns import count_columns
from herdtag.plots.hover import describe_marks, setting_facts
from herdtag.plots.key_labels import label_choice
from herdtag.plots.labels import (
    CELL,
    FLAT,
    PANEL,
    StoredSettings,
    check_breaches,
    format_caption,
    format_number,
    format_share,
)
from herdtag.plots.paper import PAPER
from herdtag.plots.run_captions import format_run_caption
from herdtag.plots.run_counts import count_runs
from herdtag.plots.slices import select_positions
from herdtag.study.summary import aggregate_seeds, choice_at, swept_dims, swept_keys
from herdtag.tag.energy import format_parts

if TYPE_CHECKING:
    from herdtag.sim import SimResult

PLOT_NAME = "charge.png"

_SERIES = ("charge_by_day", "worst_charge_by_day", "true_breaches_by_day")
_TYPICAL: Any = {"color": style.PALETTE[0], "linewidth": 1.4, "zorder": 3}
_WORST: Any = {"color": style.PALETTE[1], "linewidth": 0.8, "zorder": 2.5}
_BREACH_COLOUR = "#8C8C8C"
_FLAT_INK = "#B03A2E"
_CHARGE_LIMITS = (-0.62, 1.05)  # the room below zero is for the breaches
_BREACH_SHARE = 0.29  # of a panel's height
_MAX_PANELS = 16
_MAX_COLUMNS = 4
_ROOMY_PANEL_IN = 3
_MIN_DAYS = 3
_NOTE = "Charge is each day's lowest, as a share of the cell. Cold makes some of it unusable."


class _Panel(NamedTuple):
    """One setting's days."""

    choice: dict[str, object]
    title: str
    start: datetime.date | None
    flat_fraction: float
    typical: NDArray[np.float64]
    worst: NDArray[np.float64]
    breaches: NDArray[np.float64]


@style.styled
def plot_charge(
    dataset: "xr.Dataset | SimResult | Sequence[SimResult]", ax: Axes | None = None
) -> Figure:
    """Draw the typical and the worst tag's charge on each day, over that day's true breaches.

    Each setting has a panel, up to 16. Use `dataset.sel` to choose among more.

    Parameters
    ----------
    dataset
        What `herdtag.sweep` returned for the fence task, or a selection from it. One or more
        results of `herdtag.sim.run` will also do.
    ax
        Axes to draw the first setting in. By default, a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn in.
    """
    limit = _MAX_PANELS if ax is None else 1
    if isinstance(dataset, xr.Dataset):
        panels, columns, caption = _panels_of_sweep(dataset, limit)
    else:
        results = list(dataset) if isinstance(dataset, Sequence) else [dataset]
        panels, columns, caption = _panels_of_runs(results[:limit])
    if width_in := PAPER.get().width_in:  # only the ends of a row have labels
        columns = count_columns(columns, len(panels), width_in)
    figure, grid = _make_grid(ax, len(panels), columns)
    is_narrow = PAPER.get().is_narrow(columns, _ROOMY_PANEL_IN)
    top = float(np.nanmax([0, *np.concatenate([panel.breaches for panel in panels])])) or 1.0
    for number, (axes, panel) in enumerate(zip(grid, panels, strict=True)):
        is_last = number % columns == columns - 1 or number == len(panels) - 1
        _draw_charge(axes, panel, is_labelled=number % columns == 0, is_narrow=is_narrow)
        _draw_breaches(axes, panel, top, is_labelled=is_last)
    handles = [
        Line2D([], [], label="Typical tag", **_TYPICAL),
        Line2D([], [], label="Worst tag", **_WORST),
        Patch(color=_BREACH_COLOUR, label="True breaches"),
    ]
    if ax is None:
        figure.legend(handles=handles, loc="outside upper right", ncols=3)
    else:
        ax.legend(handles=handles)
    style.add_caption(figure, ax, f"{caption} {_NOTE}")
    return figure


def should_plot_charge(days: int, flat_fraction: float, panel_mah_per_day: float) -> bool:
    """Return whether charge does more than fall evenly, for long enough to be worth a plot."""
    return days >= _MIN_DAYS and (flat_fraction > 0 or panel_mah_per_day > 0)


def _panels_of_sweep(dataset: xr.Dataset, limit: int) -> tuple[list[_Panel], int, str]:
    """Return the panels, how many go in a row, and the caption."""
    check_breaches(dataset)
    if _SERIES[0] not in dataset:
        raise InputError("These results are from before charge was simulated. Run the sweep again.")
    # Worlds change down the page, and the longest dimension that fits goes across it.
    worlds = {dataset[key].dims[0] for key in swept_keys(dataset, "uncertainty")}
    dims = sorted(swept_dims(dataset), key=lambda dim: dim not in worlds)
    fitting = [dim for dim in reversed(dims) if 1 < dataset.sizes[dim] <= _MAX_COLUMNS]
    across = max(fitting, key=dataset.sizes.__getitem__, default=None)
    dims.sort(key=lambda dim: dim == across)
    places, notes = select_positions(dataset, dims, limit)
    columns = dataset.sizes[across] if across and not notes else min(len(places), _MAX_COLUMNS)

    settings = StoredSettings(dataset)
    flat, *series = (aggregate_seeds(dataset, name)["estimate"] for name in (FLAT, *_SERIES))
    panels = []
    for place in places:
        choice = choice_at(dataset, place)
        others = label_choice({key: choice[key] for key in choice if key not in (CELL, PANEL)})
        lines = [*textwrap.wrap(others, 40)]
        title = "\n".join([*lines, format_parts(*settings.parts(choice))])
        days = (each.isel(place).values for each in series)
        panels.append(_Panel(choice, title, settings.start(choice), flat.isel(place).item(), *days))
    if (counts := count_runs(dataset)).most_seeds > 1:
        notes.append(
            f"The typical tag and the breaches are means of {counts.format_seeds()}, and the worst "
            "tag is the lowest of any on each day."
        )
    return panels, columns, " ".join([format_caption(dataset), *notes])


def _panels_of_runs(results: "list[SimResult]") -> tuple[list[_Panel], int, str]:
    panels = [
        _Panel(
            {},
            f"{result.scenario.response.label}\n"
            f"{format_parts(result.scenario.power.battery_mah, result.scenario.power.panel_cm2)}",
            result.scenario.start_date,
            result.outcomes[FLAT],
            *(np.array(getattr(result, name)) for name in _SERIES),
        )
        for result in results
    ]
    return panels, min(len(panels), _MAX_COLUMNS), format_run_caption(results)


def _make_grid(ax: Axes | None, count: int, columns: int) -> tuple[Figure, list[Axes]]:
    if ax is not None or count == 1:
        return style.panels(ax, (7.6, 4.6))
    rows = math.ceil(count / columns)
    size_in = (max(3.4 * columns + 0.8, 0 if PAPER.get().width_in else 8.6), 2.25 * rows + 1.2)
    figure = plt.figure(figsize=size_in, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def _day_edges(panel: _Panel) -> NDArray[np.float64]:
    """Return the midnights that bound the days, on Matplotlib's calendar if the start is known."""
    calendar: Any = dates  # which has no types
    first = calendar.date2num(panel.start) if panel.start else 0
    return np.asarray(first + np.arange(len(panel.typical) + 1), float)


def _draw_charge(axes: Axes, panel: _Panel, is_labelled: bool, is_narrow: bool) -> None:
    edges = _day_edges(panel)
    dots: Any = {"marker": "o", "ms": 3} if len(edges) <= 15 else {}
    axes.plot(edges[1:] - 0.5, panel.typical, **_TYPICAL, **dots)
    axes.plot(edges[1:] - 0.5, panel.worst, **_WORST, **dots)
    describe_marks(axes, edges[1:] - 0.5, panel.typical, lambda day: _list_facts(panel, day))
    axes.set(xlim=edges[[0, -1]], ylim=_CHARGE_LIMITS)
    axes.set_yticks([0, 0.5, 1], ["0", "50%", "100%"])
    axes.spines["left"].set_bounds(0, 1)
    axes.tick_params(labelsize=7 if is_narrow else 8, labelleft=is_labelled)
    if is_labelled:
        axes.set_ylabel("Charge", y=0.67)
    axes.set_title(panel.title, loc="left", fontsize=6.5 if is_narrow else 8.5)
    if panel.flat_fraction > 0:
        flat = f"flat {format_share(panel.flat_fraction, 0)}"
        ink: Any = {"color": _FLAT_INK, "fontweight": "bold"}
        if is_narrow:  # the title fills its line
            axes.text(1, 0.8, flat, transform=axes.transAxes, ha="right", fontsize=6.5, **ink)
        else:
            axes.set_title(flat, loc="right", fontsize=8.5, **ink)
    if panel.start:
        _use_dates(axes, len(panel.typical), ticks=2 if is_narrow else 5)
    else:
        axes.set_xlabel("Day")


def _list_facts(panel: _Panel, day: int) -> dict[str, str]:
    return setting_facts(panel.choice) | {
        "day": str(panel.start + datetime.timedelta(day) if panel.start else day + 1),
        "typical tag's charge": format_share(panel.typical[day]),
        "worst tag's charge": format_share(panel.worst[day]),
        "true breaches /cow-day": format_number(panel.breaches[day]),
    }


def _use_dates(axes: Axes, days: int, ticks: int) -> None:
    """Tick whole days or months, few enough for a small panel."""
    calendar: Any = dates
    if days > 90:
        step = next(
            months for months in (1, 3, 6, 12, 24) if days <= 32 * ticks * months or months == 24
        )
        months = calendar.MonthLocator(range(1, 13, step))
        locator, pattern = months if step <= 12 else calendar.YearLocator(2), "%b\n%Y"
    else:
        first, last = axes.get_xlim()
        locator, pattern = (
            ticker.FixedLocator(range(int(first), int(last), -(-days // ticks))),
            "%d %b",
        )
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(calendar.DateFormatter(pattern))


def _draw_breaches(axes: Axes, panel: _Panel, top: float, is_labelled: bool) -> None:
    """Fill the foot of a panel, on a scale of its own at the right."""
    foot: Any = axes.twinx()
    foot.stairs(np.nan_to_num(panel.breaches), _day_edges(panel), fill=True, color=_BREACH_COLOUR)
    tick = float(f"{top:.2g}")
    foot.set_ylim(0, top / _BREACH_SHARE)
    foot.set_yticks([0, tick], ["0", f"{tick:g}"])
    foot.spines["left"].set_visible(False)
    foot.spines["right"].set(visible=is_labelled, bounds=(0, tick))
    foot.tick_params(labelsize=8, right=is_labelled, labelright=is_labelled)
    foot.grid(False)
    if is_labelled:
        foot.set_ylabel("Breaches\n/cow-day", y=_BREACH_SHARE / 2, fontsize=8)
