"""Which keys an outcome depends on."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from herdtag.errors import InputError
from herdtag.plots import style
from herdtag.plots.key_labels import key_name
from herdtag.plots.labels import check_outcome
from herdtag.study.preset_names import complete_caption
from herdtag.study.sensitivity import outcome_note

_BARS = {
    "first_order": ("Alone (first order)", style.PALETTE[0], -0.19),
    "total": ("With its interactions (total)", style.PALETTE[5], 0.19),
}
_LABEL_CHARACTERS = 30
_NOISE_COLOUR = "#999999"


@style.styled
def plot_sensitivity(
    indices: xr.Dataset, outcomes: str | Sequence[str] = (), ax: Axes | None = None
) -> Figure:
    """Draw each key's share of the variance, and that of seed noise, in a panel for each outcome.

    Parameters
    ----------
    indices
        What `herdtag.sensitivity` returned.
    outcomes
        The outcomes to draw. By default, those that the study was asked for.
    ax
        Axes to draw the first outcome in. By default, a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn in.
    """
    if "first_order" not in indices:
        raise InputError("These are not Sobol indices. Give what `herdtag.sensitivity` returned.")
    names = [outcomes] if isinstance(outcomes, str) else list(outcomes)
    names = (names or indices.attrs["shown"].split(","))[: 1 if ax else None]
    for name in names:
        check_outcome(name, indices["outcome"].values.tolist())
    indices = indices.sortby(-indices["total"].sel(outcome=names).max("outcome").fillna(0))
    count = indices.sizes["key"]
    figure, panels = style.panels(
        ax, (3.4 + 2 / len(names), 1.9 + 0.45 * count), len(names), sharey=True
    )
    remarks = []
    for axes, name in zip(panels, names, strict=True):
        shares = indices.sel(outcome=name)
        for part, (_, colour, offset) in _BARS.items():
            _draw_bars(axes, np.arange(count) + offset, shares, part, colour)
        _draw_bars(axes, np.array([count]), shares, "noise", _NOISE_COLOUR)
        title, note = shares["long_name"].item(), outcome_note(shares)
        if shares["noise"].isnull():
            why = note or "The same in every run"
            axes.text(0.5, 0.5, why, ha="center", transform=axes.transAxes)
        elif note:
            remarks.append(f" {title}. {note}")
            title += ", ranked"
        axes.set(title=title, xlabel="Share of the variance between runs")
        axes.set(xlim=(0, 1), ylim=(count + 0.6, -0.6))
        axes.set_yticks(
            range(count + 1), [*map(_label_factor, indices["key"].values), "Seed noise"]
        )
        axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
        axes.grid(False, axis="y")
    handles = [Patch(color=colour, label=label) for label, colour, _ in _BARS.values()]
    if ax is None:
        figure.legend(handles=handles, loc="outside upper right", ncols=2)
    else:
        ax.legend(handles=handles)
    attrs = indices.attrs
    notes = f"Sobol indices from {attrs['runs']:,} runs, with 95% bootstrap intervals."
    notes += f" The keys' shares hold no noise.{''.join(remarks)}"
    style.add_caption(figure, ax, f"{complete_caption(attrs)} {notes}")
    return figure


def _label_factor(factor: str) -> str:
    return textwrap.fill(" + ".join(map(key_name, factor.split(" + "))), _LABEL_CHARACTERS)


def _draw_bars(axes: Axes, places: Any, shares: xr.Dataset, part: str, colour: str) -> None:
    axes.barh(places, shares[part].values, height=0.36, color=colour)
    low, high = (shares[f"{part}_{end}"].values for end in ("low", "high"))
    axes.hlines(places, low, high, colors=style.INK, linewidth=0.9)
