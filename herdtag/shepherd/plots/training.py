"""How a learnt dog improves as it is trained."""

import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from herdtag.errors import InputError
from herdtag.plots.style import MUTED, PALETTE, add_caption, panels, styled

_SHARES = {
    "progress_fraction": "Way to the pen covered",
    "success": "Whole flock penned",
    "time_fraction": "Time allowed used",
}
_WINDOWS = 50  # a generation has only a game a course, so the lines are running means


@styled
def plot_evolution(history: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Draw the parent's scores and the flock's size, by generation.

    Parameters
    ----------
    history
        What `evolve` returned.
    ax
        The axes to draw on. By default a new figure's.

    Returns
    -------
    Figure
        The figure.
    """
    if history.empty or not {"generation", "sheep", *_SHARES} <= set(history):
        raise InputError("This is not the history of an evolution. Give what `evolve` returned.")
    figure, (panel,) = panels(ax, (6.4, 4.0))
    window = max(len(history) // _WINDOWS, 1)
    means = history.set_index("generation")[["sheep", *_SHARES]]
    means = means.rolling(window, min_periods=1).mean()
    marker = "o" if len(means) == 1 else ""
    for (column, label), colour in zip(_SHARES.items(), PALETTE, strict=False):
        panel.plot(means[column], color=colour, marker=marker, label=label)
    panel.set(xlabel="Generation", ylabel="Mean over the parent's games", ylim=(-0.03, 1.03))
    panel.set_title("The game's network, evolving", pad=36)  # above the legend
    panel.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    panel.yaxis.set_major_formatter(ticker.PercentFormatter(1))

    flocks = panel.twinx()
    flocks.plot(means["sheep"], ":", color=MUTED, marker=marker, label="Sheep (right axis)")
    flocks.set(ylabel="Sheep in a flock", ylim=(-1.5, 51.5))  # its ticks meet the grid's lines
    flocks.grid(False)
    lines = [*panel.lines, *flocks.lines]
    flocks.legend(handles=lines, loc="lower center", bbox_to_anchor=(0.5, 0.98), ncols=2)
    smoothing = f", averaged over the last {window} generations" if window > 1 else ""
    add_caption(
        figure, ax, f"Simulated, with invented sheep. A new game on each course{smoothing}."
    )
    return figure


_MEASURES = {
    "time_s": "Mean time to pen the flock (s)",
    "success": "Drives that pen the flock",
    "error": "Mean distance from the teacher's velocity (top speeds)",
    "kl": "KL divergence from the clone",
}
_TRAINERS = {"bc": "Cloning", "dagger": "DAgger", "rl": "PPO"}


@styled
def plot_learning(curves: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Draw the learning curves against the time spent training.

    Parameters
    ----------
    curves
        The `learning` table that `train_shepherd` returned.
    ax
        If given, only the time to pen the flock is drawn, on these axes.

    Returns
    -------
    Figure
        The figure.
    """
    measures = [name for name in _MEASURES if name in curves]
    figure, axes = panels(ax, (3.3, 3.3), len(measures))
    before_s = 0.0
    for trainer, rows in curves.groupby("trainer", sort=False):
        minutes, before_s = (before_s + rows["spent_s"]) / 60, before_s + rows["spent_s"].max()
        colour, label = PALETTE[list(_TRAINERS).index(str(trainer))], _TRAINERS[str(trainer)]
        for panel, name in zip(axes, measures, strict=False):
            panel.plot(minutes, rows[name], ".-", color=colour, label=label)
    teacher = curves.iloc[0]
    for panel, name in zip(axes, measures, strict=False):
        panel.set(xlabel="Minutes of training", xlim=(0, max(before_s, 1) / 60 * 1.03))
        panel.set_title(_MEASURES[name], fontsize=9)
        if f"teacher_{name}" in curves:
            label = f"Teacher: {teacher['teacher']}"
            panel.axhline(teacher[f"teacher_{name}"], ls="--", lw=1, color=MUTED, label=label)
        panel.set_ylim(bottom=0)
        if name == "success":
            panel.set_ylim(top=1.03)
            panel.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes[0].legend(loc="lower right")
    add_caption(
        figure,
        ax,
        "Simulated. Time and success are of the same validation drives at each point, which are "
        "not trained on. A failure counts as the time limit.",
    )
    return figure
