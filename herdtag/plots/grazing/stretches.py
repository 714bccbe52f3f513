"""A sweep's cues and true breaches at each stretch of virtual fence."""

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib import ticker
from matplotlib.figure import Figure

from herdtag.plots import style
from herdtag.plots.key_labels import label_choice
from herdtag.plots.labels import format_caption
from herdtag.plots.slices import split_into_series

_OUTCOMES = {"cues_by_stretch": "Cue bursts", "true_breaches_by_stretch": "True breaches"}
_MAX_LINES = 7
_NOTE = "Counts are means of whole runs. `herdtag grazing show` says where each stretch lies."


@style.styled
def plot_stretches(dataset: xr.Dataset) -> Figure:
    """Draw the counts against the stretches' numbers, since a dataset holds no map."""
    figure, panels = plt.subplots(2, figsize=(6.2, 4.6), sharex=True, layout="constrained")
    for axes, (outcome, title) in zip(panels, _OUTCOMES.items(), strict=True):
        series, held = split_into_series(dataset, outcome, ["stretch"], _MAX_LINES)
        colours = style.series_colours([choice for choice, _ in series])
        for (choice, summary), colour in zip(series, colours, strict=True):
            if np.isfinite(counts := summary["estimate"].values).any():
                edges = np.arange(len(counts) + 1) + 0.5
                axes.stairs(counts, edges, color=colour, label=label_choice(choice))
        axes.set(ylabel=title, ylim=(0, None))
    panels[-1].set_xlabel("Stretch of fence")
    panels[-1].xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
    if panels[0].get_legend_handles_labels()[0]:
        style.add_legend(panels[0])
    style.add_caption(figure, None, " ".join(filter(None, [format_caption(dataset), held, _NOTE])))
    return figure
