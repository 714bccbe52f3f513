"""What is shown of a sweep of the shepherd task."""

import json
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from herdtag.errors import InputError
from herdtag.plots import style
from herdtag.plots.hover import describe_marks, format_estimate, setting_facts
from herdtag.plots.key_labels import label_choice
from herdtag.plots.labels import format_caption, format_interval_note, format_value, spaced_indices
from herdtag.plots.report import Drawings, Report, draw_slices
from herdtag.plots.slices import select_positions
from herdtag.shepherd.task import MEASURES, SHEEP, TIME_NOTE, format_measure
from herdtag.study.plan import SAMPLE
from herdtag.study.summary import aggregate_seeds, choice_at, summarise, swept_dims, swept_keys

_MAX_LINES = 7
_LEGEND_LINE_IN, _MARGINS_IN = 0.16, 0.8
_MIN_ROWS = 30  # three policies at ten sizes


@style.styled
def plot_penning(dataset: xr.Dataset, ax: Axes | None = None) -> Figure:
    """Draw success, sheep penned and time against flock size.

    Parameters
    ----------
    dataset
        The result of a sweep with `task=shepherd`.
    ax
        If given, only success is drawn, on these axes.

    Returns
    -------
    Figure
        The figure.
    """
    if "penned" not in dataset:
        raise InputError("These results hold no drives. Sweep with task=shepherd.")
    by_size = SHEEP in dataset.dims
    dataset = dataset.sortby(SHEEP) if by_size else dataset
    sizes = dataset[SHEEP].values if by_size else np.zeros(1)
    dims = [dim for dim in swept_dims(dataset) if dim != SHEEP]
    places, thinned = select_positions(dataset, dims, _MAX_LINES)
    choices = [choice_at(dataset, place) for place in places]
    colours = style.series_colours(choices)
    shifts = 0.09 * (np.arange(len(places)) - (len(places) - 1) / 2)  # so that bars do not overlap
    labels = [label_choice(choice, "\n") for choice in choices]
    legend_in = sum(_LEGEND_LINE_IN * (label.count("\n") + 1.5) for label in labels)
    figure, panels = style.panels(ax, (3.4, max(3.3, legend_in + _MARGINS_IN)), len(MEASURES))
    for axes, name in zip(panels, MEASURES, strict=False):
        summary = aggregate_seeds(dataset, name)
        summary["high"] = np.minimum(summary["high"], _get_upper_bound(dataset, name))
        series = zip(places, choices, labels, colours, shifts, strict=True)
        for place, choice, label, colour, shift in series:
            estimate, low, high = (np.ravel(each) for each in summary.isel(place).values())
            axes.vlines(sizes + shift, low, high, colors=colour, linewidth=0.9)
            axes.plot(sizes + shift, estimate, "o-", color=colour, ms=3.5, label=label)
            facts = _list_facts(choice, sizes.tolist() * by_size, name, estimate, low, high)
            describe_marks(axes, sizes + shift, estimate, facts)
        axes.set(title=MEASURES[name].capitalize(), ylim=(0, 1.03 if name == "success" else None))
        if by_size:
            axes.set(xlabel="Sheep in the flock", xticks=sizes)
        else:
            axes.set(xticks=[], xlim=(shifts[0] - 0.09, shifts[-1] + 0.09))
    panels[0].yaxis.set_major_formatter(ticker.PercentFormatter(1, symbol=""))
    if dims:
        style.add_legend(panels[-1])
    notes = [format_caption(dataset), TIME_NOTE, f"Bars are {format_interval_note(dataset)}."]
    style.add_caption(figure, ax, " ".join(notes + thinned))
    return figure


def _penning_table(dataset: xr.Dataset, max_per_key: int) -> pd.DataFrame:
    """Return a row of text for each setting, or for so many a swept key, evenly spread."""
    table = summarise(dataset)
    for name in MEASURES:
        bound = _get_upper_bound(dataset, name).broadcast_like(
            aggregate_seeds(dataset, name)["high"]
        )
        bound = bound.transpose(*swept_dims(dataset))
        table[f"{name}_high"] = np.minimum(table[f"{name}_high"], bound.values.ravel())
    keys = [SAMPLE] * (SAMPLE in table) + swept_keys(dataset)
    shown = spaced_indices(len(table), max(max_per_key * len(keys), _MIN_ROWS))
    return pd.DataFrame(
        {key: format_value(row[key]) for key in keys}
        | {title: format_measure(row, name) for name, title in MEASURES.items()}
        for row in table.iloc[shown].to_dict("records")
    )


def _get_upper_bound(dataset: xr.Dataset, name: str) -> xr.DataArray:
    """Return what an outcome cannot exceed, though Student's interval can."""
    if name == "success":
        return xr.DataArray(1.0)
    key = SHEEP if name == "penned" else "time_limit_s"
    if key in dataset.coords:
        return dataset[key].reset_coords(drop=True)
    return xr.DataArray(np.max(json.loads(dataset.attrs["config"])[key]))


def _list_facts(
    choice: Mapping[str, object], sizes: Sequence[float], name: str, *estimates: np.ndarray
) -> Callable[[int], dict[str, str]]:
    return lambda at: (
        setting_facts({**choice, **({SHEEP: sizes[at]} if sizes else {})})
        | {MEASURES[name]: format_estimate(*(each[at] for each in estimates))}
    )


def _draw_others(dataset: xr.Dataset) -> Drawings:
    if set(swept_keys(dataset)) <= {SHEEP, "policy"}:  # the main plot has shown it all
        return {}
    return draw_slices(dataset, {"success": "success", "time_s": "time"})


SHEPHERD_REPORT = Report(
    title="A robot dog with simulated sheep",
    plot_name="penning.png",
    plot=plot_penning,
    draw_others=_draw_others,
    table_title="Drives, with 95% intervals",
    table_note=f"{TIME_NOTE} A long table is thinned: summary.csv has every setting.",
    table=_penning_table,
)
