"""Every picture of a sweep, and the one-file HTML report that holds them."""

import base64
import json
from collections.abc import Mapping
from importlib import resources

import jinja2
import xarray as xr

from herdtag.plots.labels import BATTERY, BREACHES, tradeoff_table
from herdtag.plots.slices import plot_by_day, plot_curve, plot_heatmap
from herdtag.plots.style import to_png
from herdtag.plots.tradeoff import plot_breach_vs_battery
from herdtag.study.plan import SEED
from herdtag.study.summary import lever_presets, swept_keys

PLOT_NAME = "breach_vs_battery.png"
REPORT_NAME = "report.html"

_SHORT_NAMES = {BREACHES: "breaches", BATTERY: "battery"}


def draw_all(dataset: xr.Dataset) -> dict[str, bytes]:
    """Return each PNG that suits the swept keys, by file name, the main plot first."""
    pictures = {PLOT_NAME: to_png(plot_breach_vs_battery(dataset))}
    keys = swept_keys(dataset, "lever") + swept_keys(dataset, "uncertainty")
    keys = [key for key in keys if key != "response" and dataset[key].size > 1]
    # A controller is a panel of the heat map, if there are two other keys for its sides.
    keys.sort(key=lever_presets(dataset).__contains__)
    if len(grid := [key for key in keys if key in dataset.dims]) >= 2:
        for outcome, name in _SHORT_NAMES.items():
            pictures[f"heatmap_{name}.png"] = to_png(
                plot_heatmap(dataset, grid[1], grid[0], outcome)
            )
    for key in keys:
        for outcome, name in _SHORT_NAMES.items():
            pictures[f"{name}_by_{key}.png"] = to_png(plot_curve(dataset, key, outcome))
    pictures["breaches_by_day.png"] = to_png(plot_by_day(dataset))
    return pictures


def report_html(dataset: xr.Dataset, pictures: Mapping[str, bytes]) -> str:
    """Return a page that needs no other file."""
    source = (resources.files("herdtag.plots") / "report.html").read_text("utf-8")
    template = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined).from_string(
        source
    )
    attrs = dataset.attrs
    return template.render(
        attrs=attrs,
        runs=dataset["failed"].size,
        seeds=dataset.sizes.get(SEED, 1),
        warnings=json.loads(attrs["warnings"]),
        errors=json.loads(attrs["errors"]),
        versions=json.loads(attrs["versions"]),
        config=json.dumps(json.loads(attrs["config"]), indent=2, ensure_ascii=False),
        table=tradeoff_table(dataset, most_per_world=30),
        pictures={name: base64.b64encode(png).decode() for name, png in pictures.items()},
    )
