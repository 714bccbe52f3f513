"""Draw results. Each function takes an optional `ax`, and returns the figure."""

from herdtag.plots.maps import plot_fence, plot_tracks
from herdtag.plots.real_tracks import plot_real_tracks
from herdtag.plots.slices import plot_by_day, plot_curve, plot_heatmap
from herdtag.plots.tradeoff import plot_breach_vs_battery

__all__ = [
    "plot_breach_vs_battery",
    "plot_by_day",
    "plot_curve",
    "plot_fence",
    "plot_heatmap",
    "plot_real_tracks",
    "plot_tracks",
]
