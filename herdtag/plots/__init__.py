"""Draw results. Each `plot_` function takes an optional `ax`, and returns the figure."""

import lazy_loader

# Some plots live with their features, above this package, so these paths start from the top.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    "herdtag",
    submod_attrs={
        "plots.fits": ["plot_fit"],
        "plots.fronts": ["plot_fronts"],
        "plots.gps": ["plot_gps_autocorrelation", "plot_gps_fit"],
        "plots.herd": ["plot_herd_fit"],
        "plots.maps": ["plot_fence", "plot_tracks"],
        "plots.real_tracks": ["plot_real_tracks"],
        "plots.scatter": ["plot_scatter"],
        "plots.sensitivity": ["plot_sensitivity"],
        "plots.slices": ["plot_by_day", "plot_curve", "plot_heatmap"],
        "plots.tradeoff": ["plot_breach_vs_battery"],
        "plots.trial_plans": ["plot_trial_plan"],
        "shepherd.plots.animation": ["animate_drive"],
        "shepherd.plots.lidar": ["plot_lidar_errors"],
        "shepherd.plots.report": ["plot_penning"],
        "shepherd.plots.science": ["plot_flock_fit", "plot_strombom"],
        "shepherd.plots.training": ["plot_evolution", "plot_learning"],
        "social.health.plots": ["plot_alerts", "plot_detection"],
        "social.plots": ["plot_social_history", "plot_sociogram"],
    },
)
