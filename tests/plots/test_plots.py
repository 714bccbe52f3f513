import ast
import re
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.collections import PathCollection
from matplotlib.text import Text

import herdtag
from herdtag import plots
from herdtag.errors import InputError
from herdtag.plots.labels import format_breaches, format_number, tradeoff_table
from herdtag.plots.report import FENCE_REPORT
from herdtag.sim import run

mpl.use("Agg")

WARNING, NEAR = "controller.warning_m", "controller.near_interval_s"
BREACHES = "true_breaches_per_cow_day"


@pytest.fixture(scope="module")
def dataset():
    return herdtag.sweep(
        f"cows=5 days=2 response=naive,trained {WARNING}=20,5 {NEAR}=2,45 seed=1,2,3"
    )


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def figure_text(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


def test_every_setting_is_drawn_and_zero_is_an_upper_bound(dataset):
    figure = plots.plot_breach_vs_battery(dataset)
    marks = [c for c in figure.axes[0].collections if isinstance(c, PathCollection)]
    drawn = np.unique(np.vstack([mark.get_offsets() for mark in marks]), axis=0)
    means = dataset.mean("seed")
    assert (means[BREACHES] == 0).any()
    heights = means[BREACHES].where(means[BREACHES] > 0, -np.log(0.05) / 30)
    expected = np.column_stack([means["battery_days"].values.ravel(), heights.values.ravel()])
    np.testing.assert_allclose(drawn, np.unique(expected, axis=0))
    assert "upper bound" in figure_text(figure)


def test_each_response_has_its_own_front(dataset):
    lines = plots.plot_breach_vs_battery(dataset).axes[0].lines
    fronts = herdtag.summarise(dataset).query("pareto").groupby("response")["battery_days"]
    assert [list(line.get_xdata()) for line in lines] == [sorted(days) for _, days in fronts]


@pytest.mark.parametrize(
    ("plot", "keys"),
    [
        (plots.plot_breach_vs_battery, ()),
        (plots.plot_by_day, ()),
        (plots.plot_curve, (NEAR,)),
        (plots.plot_heatmap, (NEAR, WARNING)),
    ],
)
def test_plots_take_an_ax_and_state_duration_and_return_time(dataset, plot, keys):
    figure, ax = plt.subplots()
    assert plot(dataset, *keys, ax=ax) is figure
    for drawn in (figure, plot(dataset, *keys), plot(dataset.sel(response="naive", seed=1), *keys)):
        assert re.search("Simulated.* 2 days.* after 1 h", figure_text(drawn))


def test_curves_and_heat_maps_show_the_means(dataset):
    means = dataset[BREACHES].mean("seed").sel(response="naive").sortby(WARNING)
    curve = plots.plot_curve(dataset, WARNING)
    np.testing.assert_allclose(curve.axes[0].lines[0].get_ydata(), means.sel({NEAR: 2}))
    assert f"Held at {NEAR}=2" in figure_text(curve)
    image = plots.plot_heatmap(dataset, WARNING, NEAR).axes[0].images[0]
    np.testing.assert_allclose(image.get_array(), means.transpose(NEAR, WARNING))


def test_a_key_that_was_not_swept(dataset):
    with pytest.raises(InputError, match=f"Did you mean {WARNING}"):
        plots.plot_curve(dataset, "controller.warning")


def test_the_table_shows_what_the_axes_hide(dataset):
    table = tradeoff_table(dataset)
    assert {"cues /cow-day", "usable pasture", "worst cow days"} <= set(table)
    assert "0 (< 0.10)" in table["true breaches /cow-day (95%)"].tolist()
    assert [format_number(value) for value in (0.0012345, 12.345, 12345.6)] == [
        "0.00123",
        "12.3",
        "12,346",
    ]


@pytest.mark.proof
@pytest.mark.parametrize(
    "overrides",
    [
        "cows=1 days=0.01",
        "cows=1 power=default,solar herd.return_after_s=60,never gps=glob(*) response=none,naive",
    ],
)
def test_odd_sweeps_draw_even_when_every_run_failed(overrides):
    dataset = herdtag.sweep(overrides)
    failed = dataset.where(False).assign(failed=~dataset["failed"])
    for each in (dataset, failed):
        assert all(png.startswith(b"\x89PNG") for png in FENCE_REPORT.draw_all(each).values())


def test_the_report_is_self_contained_and_keeps_text_as_text(tmp_path):
    paddock = tmp_path / "p.csv"
    name = r"<script>$\bad$</script>"
    paddock.write_text(f"paddock,x,y\n{name},0,0\n{name},300,0\n{name},0,300\n")
    dataset = herdtag.sweep([f"fence.file={paddock}", "cows=2", "seed=1,2"])
    page = FENCE_REPORT.html(dataset, FENCE_REPORT.draw_all(dataset))
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}


def test_tracks_show_every_cue_and_no_line_where_a_cow_was_carried():
    result = run(3, 1, "none", record=True)
    axes = plots.plot_tracks(result).axes[0]
    marks = {mark.get_label(): len(mark.get_offsets()) for mark in axes.collections}
    assert (marks["cue"], marks["true breach"]) == (
        result.totals["cues"],
        result.totals["true_breaches"],
    )
    assert result.totals["brought_back"] > 0
    assert np.nanmax(np.hypot(*np.diff(axes.lines[0].get_xydata(), axis=0).T)) <= 7.001


def test_a_lower_bound_that_is_as_good_as_zero_is_written_so():
    row = {BREACHES: 0.75, f"{BREACHES}_low": 1e-7, f"{BREACHES}_high": 14.0}
    assert format_breaches(row) == "0.75 (0–14)"
    assert format_breaches(row | {f"{BREACHES}_low": 0.002}) == "0.75 (0.0020–14)"


def test_wide_intervals_do_not_flatten_the_marks_of_a_sample():
    sampled = herdtag.sweep([f"{WARNING}=interval(3,30)", "samples=6", "cows=2", "seed=1,2"])
    figure = plots.plot_scatter(sampled, WARNING)
    highest = float(sampled[BREACHES].mean("seed").max())
    assert figure.axes[0].get_ylim()[1] == pytest.approx(3 * highest)
    plt.close(figure)


@pytest.mark.parametrize(
    ("show", "cure"),
    [
        (plots.plot_breach_vs_battery, "task=fence"),
        (plots.plot_by_day, "task=fence"),
        (plots.plot_fronts, "herdtag.optimize"),
        (herdtag.front_table, "herdtag.optimize"),
    ],
)
def test_results_of_another_kind_are_refused_with_the_cure(dataset, show, cure):
    with pytest.raises(InputError, match=cure):
        show(dataset[["fixes_per_cow_day"]])


def test_the_stub_and_the_package_export_the_same_names_from_the_same_modules():
    stub = ast.parse(Path(plots.__file__).with_suffix(".pyi").read_text())
    declared = {name.asname: line.module for line in stub.body for name in line.names}
    assert declared == {name: getattr(plots, name).__module__ for name in plots.__all__}
    assert dir(plots) == sorted(declared)
    assert not hasattr(herdtag, "plot_curve")


def test_an_unknown_name_is_an_attribute_error_of_this_package():
    with pytest.raises(AttributeError, match=r"'herdtag\.plots' has no attribute 'nonsense'"):
        _ = plots.nonsense
