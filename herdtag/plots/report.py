"""What a task shows of a sweep: its pictures, its table, and one HTML page that holds them.

The fence task's report is here. Other tasks keep theirs with their own plots.
"""

import base64
import json
from collections.abc import Callable, Mapping
from functools import partial
from importlib import resources
from typing import NamedTuple, TypeAlias

import jinja2
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from herdtag.plots import season
from herdtag.plots.grazing import tradeoff as grazing
from herdtag.plots.grazing.moves import plot_moves
from herdtag.plots.grazing.stretches import plot_stretches
from herdtag.plots.grazing.table import grazing_table, is_about_grazing
from herdtag.plots.hover import Picture
from herdtag.plots.labels import BATTERY, BREACHES, CUES, FLAT, GRASS_USED, Table, tradeoff_table
from herdtag.plots.parts import parts_table
from herdtag.plots.run_counts import count_runs
from herdtag.plots.slices import plot_by_day, plot_curve, plot_heatmap
from herdtag.plots.tradeoff import plot_breach_vs_battery
from herdtag.study.plan import SAMPLE
from herdtag.study.preset_names import complete_caption
from herdtag.study.summary import keys_along, lever_presets, swept_keys

REPORT_NAME = "report.html"

_MAX_ROWS = 30

Drawings: TypeAlias = dict[str, Callable[[], Figure]]
"""What draws each plot, by the name of its PNG."""


class Report(NamedTuple):
    """All that `herdtag sweep` and `herdtag plot` need to present one task's results."""

    title: str
    plot_name: str
    plot: Callable[[xr.Dataset], Figure]
    draw_others: Callable[[xr.Dataset], Drawings]
    """Returns the other plots that suit the swept keys."""
    table_title: str
    table_note: str
    table: Callable[[xr.Dataset, int], pd.DataFrame]
    """Returns cells of text, given how many rows to keep of each group that is longer."""
    special_table: Callable[[xr.Dataset, int], Table | None] | None = None
    """Returns a table to show instead, for the sweeps that have one."""
    also_saved: tuple[str, ...] = ()
    """The other PNGs that a sweep writes as files, if they are drawn."""

    def tabulate(self, dataset: xr.Dataset, max_rows: int) -> Table:
        """Return the table that suits the swept keys."""
        special = self.special_table(dataset, max_rows) if self.special_table else None
        return special or Table(self.table_title, self.table_note, self.table(dataset, max_rows))

    def list_plots(self, dataset: xr.Dataset) -> Drawings:
        """Return each plot that suits the swept keys, the main one first."""
        return {self.plot_name: partial(self.plot, dataset), **self.draw_others(dataset)}

    def draw_all(self, dataset: xr.Dataset) -> dict[str, Picture]:
        """Return those plots as PNGs, by file name."""
        return {name: Picture.of(draw()) for name, draw in self.list_plots(dataset).items()}

    def html(self, dataset: xr.Dataset, pictures: Mapping[str, Picture]) -> str:
        """Return a page that needs no other file."""
        source = (resources.files("herdtag.plots") / "report.html").read_text("utf-8")
        jinja = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
        attrs = dataset.attrs
        return jinja.from_string(source).render(
            report=self,
            attrs=attrs,
            caption=complete_caption(attrs),
            counts=count_runs(dataset),
            spots={name: picture.spots for name, picture in pictures.items()},
            warnings=json.loads(attrs["warnings"]),
            errors=json.loads(attrs["errors"]),
            versions=json.loads(attrs["versions"]),
            config=json.dumps(json.loads(attrs["config"]), indent=2, ensure_ascii=False),
            table=self.tabulate(dataset, _MAX_ROWS),
            pictures={name: base64.b64encode(png).decode() for name, png in pictures.items()},
        )


def draw_slices(dataset: xr.Dataset, short_names: Mapping[str, str]) -> Drawings:
    """Return a heat map and a curve along each swept key, for each of these outcomes."""
    pictures: Drawings = {}
    keys = swept_keys(dataset, "lever") + swept_keys(dataset, "uncertainty")
    keys = [key for key in keys if key != "response" and dataset[key].size > 1]
    # A controller is a panel of the heat map, if there are two other keys for its sides.
    keys.sort(key=lever_presets(dataset).__contains__)
    if len(grid := [key for key in keys if key in dataset.dims]) >= 2:
        for outcome, name in short_names.items():
            pictures[f"heatmap_{name}.png"] = partial(
                plot_heatmap, dataset, grid[1], grid[0], outcome
            )
    for key in keys:
        for outcome, name in short_names.items():
            pictures[f"{name}_by_{key}.png"] = partial(plot_curve, dataset, key, outcome)
    return pictures


def _draw_fence_extras(dataset: xr.Dataset) -> Drawings:
    pictures: Drawings = {}
    short_names = {BREACHES: "breaches", BATTERY: "battery"}
    if is_about_grazing(dataset):
        pictures[grazing.PLOT_NAME] = partial(grazing.plot_grazing_tradeoff, dataset)
        short_names |= {CUES: "cues", GRASS_USED: "grass_used"}
    if FLAT in dataset:  # from format 3
        flat, harvest = (dataset[name].max().item() for name in (FLAT, "panel_mah_per_day"))
        if season.should_plot_charge(dataset.sizes["day"], flat, harvest):
            pictures[season.PLOT_NAME] = partial(season.plot_charge, dataset)
    pictures |= draw_slices(dataset, short_names)
    pictures["breaches_by_day.png"] = partial(plot_by_day, dataset)
    if "move" in dataset.dims:  # some run had land
        pictures["cues_by_day.png"] = partial(plot_by_day, dataset, outcome="cues_by_day")
        if dataset.sizes["move"] > 1:
            pictures["moves.png"] = partial(plot_moves, dataset)
        # Samples are averaged, and each of their plans has its own stretches.
        is_one_plan = not any(key.startswith("grazing.") for key in keys_along(dataset, SAMPLE))
        if is_one_plan and dataset["cues_by_stretch"].notnull().any():
            pictures["stretches.png"] = partial(plot_stretches, dataset)
    return pictures


def _special_fence_table(dataset: xr.Dataset, max_rows: int) -> Table | None:
    return parts_table(dataset, max_rows) or grazing_table(dataset, max_rows)


FENCE_REPORT = Report(
    title="Breach rate against battery life",
    plot_name="breach_vs_battery.png",
    plot=plot_breach_vs_battery,
    draw_others=_draw_fence_extras,
    table_title="Best trade-offs",
    table_note=(
        "No other setting has both fewer true breaches and a longer battery than one of these. "
        "A true breach is a cow really going more than 5 m outside, whatever the tag declared. "
        "The worst cow is the one whose tag runs flat first, over all seeds. Of settings that "
        "never run flat, the lighter counts as the better."
    ),
    table=tradeoff_table,
    special_table=_special_fence_table,
    also_saved=(grazing.PLOT_NAME, season.PLOT_NAME),
)
