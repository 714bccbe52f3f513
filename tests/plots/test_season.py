"""Tags that run flat or never do, in a saved sweep of two sites, three panels and two cells."""

import datetime
import re
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import herdtag
from herdtag import plots
from herdtag.errors import InputError
from herdtag.plots.labels import CELL, PANEL, tradeoff_table
from herdtag.plots.never import FLAT_COLOUR
from herdtag.plots.parts import parts_table
from herdtag.plots.report import FENCE_REPORT
from herdtag.sim import run
from tests.plots.test_plots import figure_text

mpl.use("Agg")

SAMPLES = Path(__file__).parents[1] / "formats"


@pytest.fixture(scope="module")
def season():
    return herdtag.load(SAMPLES / "results-v3.nc")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def count_discs(axes):
    is_pink = lambda marks: list(map(to_hex, marks.get_facecolor())) == [FLAT_COLOUR.lower()]  # noqa: E731
    return sum(len(marks.get_offsets()) for marks in filter(is_pink, axes.collections))


def never_tick(axis):
    assert axis.get_ticklabels()[-1].get_text() == "never"
    return axis.get_ticklocs()[-1]


def test_results_of_format_3_still_open(season):
    stored = pd.read_csv(SAMPLES / "summary-v3.csv", dtype=str).replace("never", "inf")
    table = herdtag.summarise(season)
    numbers = table.select_dtypes("number").columns.intersection(stored.columns)
    np.testing.assert_allclose(table[numbers], stored[numbers].astype(float))
    assert table["pareto"].astype(str).tolist() == stored["pareto"].tolist()


@pytest.mark.proof
@pytest.mark.parametrize("version", [1, 2])
def test_older_formats_are_drawn_without_charge(version):
    dataset = herdtag.load(SAMPLES / f"results-v{version}.nc")
    pictures = FENCE_REPORT.draw_all(dataset)
    assert "charge.png" not in pictures
    assert "Best trade-offs" in FENCE_REPORT.html(dataset, pictures)
    with pytest.raises(InputError, match="Run the sweep again"):
        plots.plot_charge(dataset)


def test_each_setting_has_a_panel_of_its_charge_over_its_breaches(season):
    figure = plots.plot_charge(season)
    panels, feet = figure.axes[:12], figure.axes[12:]
    one = season.sel({"site": "sand_point", PANEL: 8, CELL: 150})
    assert panels[7].get_title("left") == "Site: sand_point\n150 mAh with 8 cm² of panel"
    typical, worst = panels[7].lines
    np.testing.assert_allclose(typical.get_ydata(), one["charge_by_day"].mean("seed"))
    np.testing.assert_allclose(worst.get_ydata(), one["worst_charge_by_day"].min("seed"))
    breaches = feet[7].patches[0].get_data().values
    np.testing.assert_allclose(breaches, one["true_breaches_by_day"].mean("seed"))
    assert mpl.dates.num2date(typical.get_xdata()[0]).date() == datetime.date(2027, 11, 1)
    flat = (season["flat_fraction"].max("seed") > 0).sum()
    assert sum(axes.get_title("right").startswith("flat") for axes in panels) == flat


def test_charge_takes_an_ax_a_selection_or_a_run(season):
    figure, ax = plt.subplots()
    assert plots.plot_charge(season, ax) is figure
    assert "Shown: 1 of 12" in figure_text(figure)
    picked = season.sel({"site": "greensboro", PANEL: 8, CELL: 400, "seed": 1})
    assert "400 mAh with 8 cm²" in figure_text(plots.plot_charge(picked))
    result = run(2, 3, "trained")
    assert plots.plot_charge(result).axes[0].lines[0].get_ydata().tolist() == result.charge_by_day


def test_the_trade_off_has_a_column_for_never_and_marks_what_ran_flat(season):
    axes = plots.plot_breach_vs_battery(season).axes[0]
    assert never_tick(axes.xaxis) in axes.lines[0].get_xdata()
    assert count_discs(axes) == (season["flat_fraction"].max("seed") > 0).sum() > 0
    assert "ran flat" in figure_text(axes.figure)
    only_never = season.sel({"site": "greensboro", PANEL: [8, 12], CELL: 400})
    assert len(plots.plot_breach_vs_battery(only_never).axes[0].get_xticks()) == 1
    assert herdtag.summarise(only_never)["pareto"].tolist() == [True, False]


def test_a_search_has_a_column_for_never():
    front = herdtag.load(SAMPLES / "front-v2.nc")
    assert count_discs(plots.plot_fronts(front).axes[0]) == 0
    front["battery_days"][1] = np.inf
    front["flat_fraction"] = front["outside_fraction"].copy(data=[[0.1, 0], [0, 0]])
    axes = plots.plot_fronts(front).axes[0]
    assert never_tick(axes.xaxis) in axes.lines[0].get_xdata()
    assert count_discs(axes) == 1


def test_curves_and_heat_maps_say_never(season):
    big = season.sel({"site": "greensboro", CELL: 400})
    axes = plots.plot_curve(big, PANEL, "battery_days").axes[0]
    bare = big["battery_days"].sel({PANEL: 0}).mean().item()
    np.testing.assert_allclose(axes.lines[0].get_ydata(), [bare, *[never_tick(axes.yaxis)] * 2])
    never_tick(plots.plot_scatter(big, PANEL, "battery_days").axes[0].yaxis)
    cells = plots.plot_heatmap(season, CELL, PANEL, "battery_days").axes[0].texts
    assert [re.sub(r"\d+", "N", cell.get_text()) for cell in cells] == [
        *("N", "N"),
        *("N\nor never", "never") * 2,
    ]


def test_the_table_lists_every_setting_and_answers_for_each_site(season):
    table = parts_table(season, 3)
    rows = table.cells.set_index(["site", "cell mAh", "panel cm²"])
    assert len(rows) == 12
    assert set(rows.loc["greensboro", "400", "8"].filter(regex="first|worst")) == {"never"}
    assert rows.loc["greensboro", "150", "8"]["first flat days"].endswith(" or never")
    one, row = (
        season.sel({"site": "sand_point", PANEL: 8, CELL: 150}).mean("seed"),
        rows.loc["sand_point", "150", "8"],
    )
    draws = [name for name in one if name.endswith("_mah_per_day") and "panel" not in name]
    assert float(row["draw mAh/day"]) == pytest.approx(one[draws].to_array().sum().item(), abs=0.05)
    assert re.match(r"site=greensboro.*never ran flat is 400 mAh with 8 cm²", table.findings[0])
    assert table.findings[1].startswith("site=sand_point: every swept cell and panel ran flat")
    assert "power.panel_exposure=0.25" in table.note


def test_the_first_flat_day_is_a_real_seeds():
    dataset = herdtag.sweep("power.panel_cm2=0,1,2 cows=1 days=0.01 seed=1,2,3,4")
    days = [[620, 250, 630, 260], [np.inf, 630, 250, np.nan], [np.inf, np.nan, np.inf, np.inf]]
    dataset["battery_days"][:] = days
    cells = parts_table(dataset, 8).cells
    assert cells["first flat days"].tolist() == ["260", "250 or never", "never"]
    assert cells["first flat date"].tolist() == ["2027-12-17", "2027-12-07", "never"]


@pytest.mark.parametrize(
    ("site", "is_made_up"),
    [("site.latitude=36", True), ("site.latitude=0,36", True), ("site=miami,greensboro", False)],
)
def test_the_note_says_when_the_weather_is_made_up(site, is_made_up):
    dataset = herdtag.sweep(f"{site} power.panel_cm2=4,8 cows=1 days=0.01")
    assert ("weather is made up" in parts_table(dataset, 8).note) == is_made_up


def test_a_short_run_is_told_of_a_thin_margin_in_winter():
    tag = "controller=predictive response=trained site=sand_point site.resample_days=0 pull=0"
    parts = "power.panel_cm2=16 power.battery_mah=range(600,2000,200)"
    dataset = herdtag.sweep(f"{tag} {parts} cows=1 days=1")
    lowest = dataset["lowest_charge_fraction"].squeeze().to_series()
    thin, ample = (lowest[lowest >= share].index[0] for share in (1e-4, 0.2))
    assert dataset["worst_charge_by_day"].min() > 0.7
    (finding,) = parts_table(dataset, 8).findings
    assert re.search(f"is {thin:g} mAh.*kept 20% is {ample:g} mAh.*days=365", finding)


def test_a_failed_run_or_a_thin_margin_is_not_passed_over(season):
    year = season.copy(deep=True)
    year.attrs["config"] = year.attrs["config"].replace('"days": 30', '"days": 365')
    lightest = {"site": "greensboro", PANEL: 8, CELL: 400, "seed": 1}
    year["lowest_charge_fraction"].loc[lightest] = 0.03
    assert re.search("was 3%.*thin margin.*400 mAh with 12", parts_table(year, 8).findings[0])
    year["failed"].loc[lightest] = True
    assert "never ran flat is 400 mAh with 12" in parts_table(year, 8).findings[0]


def test_parts_and_dates_follow_swept_presets_and_starts():
    dataset = herdtag.sweep("power=default,solar start=2027-04-01,2027-12-01 cows=1 days=0.1")
    cells = parts_table(dataset, 8).cells
    assert cells["panel cm²"].tolist() == ["0", "4"] * 2
    assert [date[:7] for date in cells["first flat date"][::2]] == ["2027-04", "2027-12"]


def test_a_sweep_of_the_controller_keeps_its_table_and_adds_the_time_flat():
    overrides = "controller.warning_m=5,20 cows=1 seed=1,2 power.battery_mah="
    flat, lasting = (herdtag.sweep(overrides + mah) for mah in ("5", "150"))
    assert parts_table(flat, 8) is None
    assert [*tradeoff_table(lasting), "time flat"] == [*tradeoff_table(flat)]
