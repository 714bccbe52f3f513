"""Draw results. Each `plot_` function takes an optional `ax`, and returns the figure."""

import importlib

# Each module is imported on first use. Some plots live with their features, above this package,
# which lazy_loader cannot export from. __init__.pyi lists the same names for type checkers.
_EXPORTS = {
    "herdtag.plots.export": ["save_figure"],
    "herdtag.plots.fits": ["plot_fit", "plot_shapes"],
    "herdtag.plots.gps": ["plot_gps_autocorrelation", "plot_gps_fit"],
    "herdtag.plots.grazing.animation": ["animate_rotation"],
    "herdtag.plots.grazing.moves": ["plot_moves"],
    "herdtag.plots.grazing.plan": ["plot_plan"],
    "herdtag.plots.grazing.pressure": ["plot_grazing_pressure"],
    "herdtag.plots.grazing.tradeoff": ["plot_grazing_tradeoff"],
    "herdtag.plots.herd": ["plot_herd_fit"],
    "herdtag.plots.maps": ["plot_fence", "plot_tracks"],
    "herdtag.plots.paper": ["paper_style"],
    "herdtag.plots.real_tracks": ["plot_real_tracks"],
    "herdtag.plots.replay": ["plot_replay"],
    "herdtag.plots.season": ["plot_charge"],
    "herdtag.plots.sensitivity": ["plot_sensitivity"],
    "herdtag.plots.sizing": ["plot_sizing"],
    "herdtag.plots.slices": ["plot_by_day", "plot_curve", "plot_heatmap", "plot_scatter"],
    "herdtag.plots.tradeoff": ["plot_breach_vs_battery", "plot_fronts"],
    "herdtag.plots.trial_plans": ["plot_trial_plan"],
    "herdtag.shepherd.plots.animation": ["animate_drive"],
    "herdtag.shepherd.plots.lidar": ["plot_lidar_errors"],
    "herdtag.shepherd.plots.report": ["plot_penning"],
    "herdtag.shepherd.plots.science": ["plot_flock_fit", "plot_strombom"],
    "herdtag.shepherd.plots.training": ["plot_evolution", "plot_learning"],
    "herdtag.social.calibration.plots": ["plot_social_fit"],
    "herdtag.social.health.plots": ["plot_alerts", "plot_detection"],
    "herdtag.social.plots": ["plot_social_history", "plot_sociogram"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
