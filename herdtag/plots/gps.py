"""A fitted GPS model against its data."""

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from herdtag.errors import InputError
from herdtag.plots.style import MUTED, PALETTE, add_caption, panels, styled, use_plain_log_ticks
from herdtag.trial.gps.fit import MATCHED_SHARES, GpsFit, model_autocorrelation, quantile_m

_PANEL_IN = (5.0, 3.9)
_MARKERS = "os^Dv"


@styled
def plot_gps_fit(fit: GpsFit, ax: Axes | None = None) -> Figure:
    """Draw the distribution of the GPS error, in the data and in the model.

    Parameters
    ----------
    fit
        The result of `calibrate_gps`.
    ax
        Axes to draw on. By default, a new figure also shows the autocorrelation, if it is known.

    Returns
    -------
    Figure
        The figure that holds the plot.
    """
    figure, axes = panels(ax, _PANEL_IN, 2 if fit.logs else 1)
    _draw_distribution(fit, axes[0])
    text = "Rings mark the data's median and 95th percentile, to which the model is fitted."
    if axes[1:]:
        _draw_autocorrelation(fit, axes[1])
        text += " Errors in a log are from its median position, and are made Gaussian to correlate."
    if "tau_s" in fit.assumed:
        text += f" The correlation time, {fit.model.tau_s:g} s, is assumed."
    add_caption(figure, ax, text)
    return figure


@styled
def plot_gps_autocorrelation(fit: GpsFit, ax: Axes | None = None) -> Figure:
    """Draw how long a GPS error lasts, in each log and in the model.

    Parameters
    ----------
    fit
        The result of `calibrate_gps`.
    ax
        Axes to draw on. By default, those of a new figure.

    Returns
    -------
    Figure
        The figure that holds the plot.

    Raises
    ------
    InputError
        If the errors had no times.
    """
    if not fit.logs:
        raise InputError("These errors have no times, so no autocorrelation. Fit a stationary log.")
    figure, (axes,) = panels(ax, _PANEL_IN)
    _draw_autocorrelation(fit, axes)
    return figure


def _draw_distribution(fit: GpsFit, ax: Axes) -> None:
    """Draw the share beyond each distance on log axes, where the tail can be seen."""
    for regime, colour in zip(fit.regimes, PALETTE, strict=False):
        error_m = regime.error_m
        beyond = np.geomspace(0.97, 1 / len(error_m), 400)
        data_m = np.quantile(error_m, 1 - beyond)
        label = f"Data, {regime.name} ({len(error_m):,})"
        ax.plot(data_m[data_m > 0], beyond[data_m > 0], color=colour, lw=3, alpha=0.4, label=label)
        model_m = quantile_m(1 - beyond, *fit.model.spread(slept=regime.slept))
        ax.plot(model_m, beyond, "--", color=colour, lw=1.2, label=f"Model, {regime.name}")
        matched = np.array(MATCHED_SHARES)
        ax.plot(np.quantile(error_m, matched), 1 - matched, "o", color=colour, mfc="none")
    ax.set(xscale="log", yscale="log", title="Size of the error")
    ax.set(xlabel="Error (m)", ylabel="Fixes with a larger error")
    use_plain_log_ticks(ax.xaxis)
    ax.yaxis.set_major_formatter(ticker.FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    ax.yaxis.set_minor_formatter(ticker.NullFormatter())
    ax.legend(loc="lower left")


def _draw_autocorrelation(fit: GpsFit, ax: Axes) -> None:
    intervals_s = list(dict.fromkeys(f"{log.interval_s:.3g}" for log in fit.logs))
    for regime, colour in zip(fit.regimes, PALETTE, strict=False):
        logs = [log for log in fit.logs if log in regime.samples]
        for log in logs:
            interval_s = f"{log.interval_s:.3g}"
            marker = _MARKERS[intervals_s.index(interval_s) % len(_MARKERS)]
            label = f"Data, every {interval_s} s"
            ax.plot(*log.autocorrelation, marker, color=colour, ms=3, alpha=0.5, label=label)
        if logs:
            longest_s = max(log.autocorrelation.lag_s.max(initial=log.interval_s) for log in logs)
            lag_s = np.geomspace(logs[0].interval_s, longest_s, 200)
            model = model_autocorrelation(lag_s, fit.model, slept=regime.slept)
            ax.plot(lag_s, model, "--", color=colour, lw=1.2, label=f"Model, {regime.name}")
    ax.axhline(0, color=MUTED, lw=0.6, zorder=1)
    ax.set(xscale="log", title="How long an error lasts")
    ax.set(xlabel="Time between two fixes (s)", ylabel="Autocorrelation")
    use_plain_log_ticks(ax.xaxis)
    handles, labels = ax.get_legend_handles_labels()
    once_each = dict(zip(labels, handles, strict=True))
    ax.legend(once_each.values(), once_each.keys())
