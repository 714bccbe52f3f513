"""What each size of trial would show."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from herdtag.plots import style
from herdtag.plots.key_labels import key_label, label_choice
from herdtag.plots.labels import format_caption, format_value, outcome_label
from herdtag.study.summary import group_rows, summarise, swept_keys
from herdtag.trial.response import TARGET_POWER
from herdtag.words import counted

_PANELS = ("p_initial_width", "p_asymptote_width", "power", "shape_power")
_DASHES = ("-", "--", ":", "-.")


@style.styled
def plot_trial_plan(dataset: xr.Dataset, ax: Axes | None = None, outcome: str = "power") -> Figure:
    """Draw interval widths and the power to detect habituation against the size of the trial.

    Parameters
    ----------
    dataset
        The result of `plan_trial`.
    ax
        Axes on which to draw only `outcome`. By default, a new figure has a panel for each width
        and each power.
    outcome
        What to draw on `ax`, such as `power` or `p_initial_width`.

    Returns
    -------
    Figure
        The figure that holds the plot.
    """
    outcomes = [name for name in _PANELS if name in dataset] if ax is None else [outcome]
    figure, panels = style.panels(ax, (3.7, 3.7), len(outcomes))
    table, keys = summarise(dataset), swept_keys(dataset)
    x_key = "cows" if "cows" in keys else next(iter(keys), "")
    others = sorted((key for key in keys if key != x_key), key=lambda key: key != "days")
    families = group_rows(table, others[:1])
    colours = style.series_colours([choice for choice, _ in families])
    for axes, name in zip(panels, outcomes, strict=True):
        for (family, rows), colour in zip(families, colours, strict=True):
            for number, (choice, line) in enumerate(group_rows(rows, others[1:])):
                line = line.sort_values(x_key) if x_key else line
                label = label_choice(family | choice)
                dashes = _DASHES[number % len(_DASHES)]
                x = line[x_key] if x_key else [0]
                axes.plot(x, line[name], marker="o", ms=4, ls=dashes, c=colour, label=label)
        if not x_key:
            axes.set_xticks([])
        elif dataset[x_key].dtype.kind in "if" and np.isfinite(dataset[x_key]).all():
            axes.set_xticks(dataset[x_key].values, map(format_value, dataset[x_key].values))
        axes.set(xlabel=x_key and key_label(x_key), title=outcome_label(dataset[name]))
        axes.set_ylim(0, 1.03 if name.endswith("power") else None)
        if name.endswith("power"):
            axes.axhline(TARGET_POWER, color=style.MUTED, linewidth=0.8, zorder=1)
    if others:
        style.add_legend(panels[-1], handlelength=3.5)
    trials = dataset.sizes.get("seed", 1)
    style.add_caption(
        figure,
        ax,
        f"{format_caption(dataset)} Each point is the mean of {counted(trials, 'trial')}.",
    )
    return figure
