"""Map what tags would have done on recorded cows."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from herdtag.errors import InputError
from herdtag.plots import style
from herdtag.plots.labels import format_choice, format_number, spaced_indices
from herdtag.plots.maps import draw_events, draw_fence
from herdtag.trial.replay.result import Replay

_MAX_PANELS = 4
_MAX_DRAWN_FIXES = 200_000


@style.styled
def plot_replay(result: Replay, ax: Axes | None = None) -> Figure:
    """Draw the recorded tracks and the first seed's cues and breaches, with a panel a setting.

    Parameters
    ----------
    result
        What `herdtag.replay` returns. Of more than four settings, four are drawn.
    ax
        Axes to draw a single setting in. By default, a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn in.
    """
    if ax is not None and len(result.settings) != 1:
        raise InputError("One ax holds one setting. Replay a single setting, or give no ax.")
    shown = spaced_indices(len(result.settings), _MAX_PANELS)
    panel_in = (3.9 + 1.6 / len(shown), 5.4)
    figure, panels = style.panels(ax, panel_in, len(shown), sharex=True, sharey=True)
    fixes = result.fixes[:: len(result.fixes) // _MAX_DRAWN_FIXES + 1]
    breaks = np.flatnonzero(np.diff(fixes["run"])) + 1
    path_m = np.insert(fixes[["x_m", "y_m"]].to_numpy(), breaks, np.nan, axis=0)
    for axes, number in zip(panels, shown, strict=True):
        row, config = result.summary.iloc[number], result.scenarios[number].controller
        draw_fence(axes, result.fence, config.warning_m)
        alpha = float(np.clip(2 / np.sqrt(row["cow_days"]), 0.3, 0.6))
        axes.plot(*path_m.T, color="#555555", linewidth=0.4, alpha=alpha, label="recorded track")
        draw_events(axes, result.events[result.events["setting"] == number])
        axes.locator_params(axis="x", nbins=5)  # more labels would overlap on a range
        days = row["battery_days"]
        life = f"{format_number(days)} days" if days < np.inf else "never runs flat"
        axes.set_title(
            "\n".join(format_choice({key: each}) for key, each in result.settings[number].items())
            + f"\n{format_number(row['cues_per_cow_day'])} cues a cow-day\n"
            f"battery: {life}"
        )
    for axes in panels[1:]:
        axes.set_ylabel("")
    style.add_legend(panels[-1])
    part = f" {len(shown)} of {len(result.settings)} settings are drawn."
    style.add_caption(
        figure,
        ax,
        f"{result.caption()} Marks are the first seed's. Recorded cows cannot respond, and cows "
        f"that did would make fewer breaches.{part * (len(shown) < len(result.settings))}",
    )
    return figure
