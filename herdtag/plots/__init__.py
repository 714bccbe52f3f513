"""Draw results. Each function takes an optional `ax`, and returns the figure."""

from herdtag.plots.fits import plot_fit
from herdtag.plots.gps import plot_gps_autocorrelation, plot_gps_fit
from herdtag.plots.herd import plot_herd_fit
from herdtag.plots.maps import plot_fence, plot_tracks
from herdtag.plots.real_tracks import plot_real_tracks
from herdtag.plots.slices import plot_by_day, plot_curve, plot_heatmap
from herdtag.plots.tradeoff import plot_breach_vs_battery
from herdtag.plots.trial_plans import plot_trial_plan

__all__ = [
    "plot_breach_vs_battery",
    "plot_by_day",
    "plot_curve",
    "plot_fence",
    "plot_fit",
    "plot_gps_autocorrelation",
    "plot_gps_fit",
    "plot_heatmap",
    "plot_herd_fit",
    "plot_real_tracks",
    "plot_tracks",
    "plot_trial_plan",
]
