"""How each move of a plan went: in one run, or over a sweep's seeds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.plots import style
from herdtag.plots.grazing.plan_labels import shorten
from herdtag.plots.grazing.runs import caption_runs, land_of, list_results
from herdtag.plots.hover import describe_marks, format_estimate, setting_facts
from herdtag.plots.key_labels import label_choice
from herdtag.plots.labels import format_caption, format_interval_note
from herdtag.plots.slices import RAN_FLAT, split_into_series
from herdtag.sim import SimResult

_OUTCOMES = {
    "cues_by_move": "Cue bursts\nper cow-day",
    "true_breaches_by_move": "True breaches\nper cow-day",
    "move_time_h_by_move": "Until the last cow\narrives (h)",
    "cows_left_behind_by_move": "Cows left\nbehind",
}
_MAX_LINES = 7
_MAX_NAMED_MOVES = 12
_NOTE = "Move 1 is where the herd begins. Cues and breaches are those until the next move."


class _Line(NamedTuple):
    """One run or setting: for each outcome, rows of estimates, lower bounds and upper bounds."""

    choice: dict[str, object]
    ran_flat: bool
    values: dict[str, NDArray[np.float64]]


@style.styled
def plot_moves(
    results: xr.Dataset | SimResult | Sequence[SimResult], ax: Axes | None = None
) -> Figure:
    """Draw each move's cues, true breaches, duration and cows left behind.

    A sweep has a line for each response model. Other levers are held at the middle of their values,
    and the caption says so. Use `dataset.sel` to hold them elsewhere.

    Parameters
    ----------
    results
        One or more results of `herdtag.sim.run` with a grazing plan, or what `herdtag.sweep`
        returned for one.
    ax
        Axes to draw only the cues in. By default, a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn in.
    """
    names: list[str] = []
    if isinstance(results, xr.Dataset):
        lines, caption = _lines_of_sweep(results)
    else:
        lines, caption, names = _lines_of_runs(list_results(results))
    if ax is None:
        figure, grid = plt.subplots(4, figsize=(7.8, 7.6), sharex=True, layout="constrained")
        panels = list(grid)
    else:
        figure, panels = style.panels(ax, (0, 0))
    colours = style.series_colours([line.choice for line in lines])
    for axes, (outcome, title) in zip(panels, _OUTCOMES.items(), strict=False):
        for line, colour in zip(lines, colours, strict=True):
            _draw_line(axes, line, outcome, colour)
        axes.set(ylabel=title, ylim=(0, max(1.04 * axes.get_ylim()[1], 0.1)))
    _label_moves(panels[-1], names)
    if panels[0].get_legend_handles_labels()[0]:
        style.add_legend(panels[0])
    style.add_caption(figure, ax, f"{caption} {_NOTE}")
    return figure


def _lines_of_runs(results: list[SimResult]) -> tuple[list[_Line], str, list[str]]:
    """Return the lines, the caption, and the moves' names if all runs made the same."""
    lines = [
        _Line(
            {"response": result.scenario.response.label},
            result.outcomes["flat_fraction"] > 0,
            {name: np.tile(land_of(result).series[name], (3, 1)) for name in _OUTCOMES},
        )
        for result in results
    ]
    plans = {tuple(land_of(result).moves["name"]) for result in results}
    return lines, caption_runs(results), list(plans.pop()) if len(plans) == 1 else []


def _lines_of_sweep(dataset: xr.Dataset) -> tuple[list[_Line], str]:
    if "move" not in dataset.dims:
        raise InputError("These results have no moves. Sweep with grazing=strips or grazing.file.")
    lines: dict[int, _Line] = {}
    for outcome in _OUTCOMES:
        series, held = split_into_series(dataset, outcome, ["move"], _MAX_LINES)
        for number, (choice, summary) in enumerate(series):
            line = lines.setdefault(number, _Line(choice, bool(summary[RAN_FLAT].any()), {}))
            line.values[outcome] = np.array([summary[part] for part in ("estimate", "low", "high")])
    drawn = [line for line in lines.values() if np.isfinite(line.values["cues_by_move"]).any()]
    notes = [format_caption(dataset), f"{format_interval_note(dataset)}.", held]
    return drawn, " ".join(filter(None, notes))


def _draw_line(axes: Axes, line: _Line, outcome: str, colour: Any) -> None:
    estimate, low, high = line.values[outcome]
    moves = np.arange(1, len(estimate) + 1)
    label = label_choice(line.choice) + " (ran flat)" * line.ran_flat
    size_pt = 4 if len(moves) < 40 else 1.5
    axes.plot(moves, estimate, marker="o", ms=size_pt, color=colour, label=label, clip_on=False)
    axes.fill_between(moves, low, high, color=colour, alpha=0.18, linewidth=0)

    def facts(at: int) -> dict[str, str]:
        value = {_OUTCOMES[outcome]: format_estimate(*line.values[outcome][:, at])}
        return setting_facts(line.choice | {"move": at + 1}) | value

    describe_marks(axes, moves, estimate, facts)


def _label_moves(axes: Axes, names: list[str]) -> None:
    axes.set_xlabel("Move")
    if 0 < len(names) <= _MAX_NAMED_MOVES:
        labels = [f"{number}. {shorten(name)}" for number, name in enumerate(names, 1)]
        axes.set_xticks(range(1, len(names) + 1), labels, rotation=30, ha="right")
    else:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
