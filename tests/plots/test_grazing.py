"""Plots and tables of grazing plans, on the example farm."""

import io
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
import shapely
from matplotlib.collections import LineCollection
from PIL import Image

import herdtag
from herdtag import plots
from herdtag.errors import InputError
from herdtag.plots.report import FENCE_REPORT
from herdtag.sim import Grazing, Herd, Land, run
from tests.plots.test_plots import close_figures, figure_text  # noqa: F401

FARM = Path(__file__).parents[2] / "examples" / "farm"
LAND = Land(
    wire=f"{FARM}/wire.geojson", exclude=f"{FARM}/creek.geojson", water=f"{FARM}/troughs.geojson"
)
WIDTH, RATE, USED = "grazing.strip_m", "grazing.move_every_h", "forage_used_fraction"
SMALL = "cows=2 days=1 seed=1,2"

pytestmark = pytest.mark.filterwarnings("ignore::herdtag.errors.HerdtagWarning")


@pytest.fixture(scope="module")
def result():
    plan = Grazing(file=f"{FARM}/plan.csv")
    return run(3, 4, "naive", FARM / "farm.geojson", land=LAND, grazing=plan, record=True)


@pytest.fixture(scope="module")
def dataset():
    plans = f"grazing=strips {WIDTH}=200,100 {RATE}=8,12"
    return herdtag.sweep(f"{plans} response=naive,trained {SMALL}")


def lines_of(axes, label):
    """Return what is drawn under a label, as one shape."""
    (points,) = (line.get_xydata() for line in axes.lines if line.get_label() == label)
    parts = np.split(points, np.flatnonzero(np.isnan(points[:, 0])))
    return shapely.MultiLineString([part[~np.isnan(part[:, 0])] for part in parts])


def test_a_plan_has_each_date_in_its_paddock_and_the_tags_own_fence(result):
    farm = result.land.farm
    plan, held = plots.plot_plan(farm).axes
    places = {text.get_text(): shapely.Point(text.get_position()) for text in plan.texts}
    assert list(places) == ["Home\n1 May", "Spring\n4 May"]
    assert all(map(shapely.contains, (move.ground for move in farm.moves), places.values()))
    assert lines_of(held, "tag's fence").equals(farm.stages[-1].fence.boundary)
    (gates,) = (line.get_xydata() for line in plan.lines if line.get_label() == "gate")
    assert shapely.distance(shapely.points(gates), farm.features.wire) == pytest.approx(
        [2, 2], 0.01
    )


def test_tracks_show_wire_as_wire_with_no_warning_zone_along_it(result):
    (axes,) = plots.plot_tracks(result).axes
    wire, virtual = lines_of(axes, "wire"), lines_of(axes, "virtual fence")
    assert wire.equals(result.land.farm.features.wire)
    assert virtual.length > 500
    assert (virtual & wire.buffer(0.5)).length < 20
    wired = run(1, 0.01, land=Land(wire="perimeter"), record=True)
    assert "warning zone" not in figure_text(plots.plot_tracks(wired))


def test_pressure_maps_hold_the_runs_grass_and_cues(result):
    land = result.land
    grass, cues, breaches, *_ = plots.plot_grazing_pressure(result).axes
    np.testing.assert_allclose(grass.images[0].get_array().filled(0), land.eaten_kg_per_ha)
    assert grass.images[0].origin == "lower"
    assert cues.get_title() == f"Cue bursts: {result.totals['cues']:,}"
    assert breaches.get_title() == f"True breaches: {result.totals['true_breaches']:,}"
    (stretches,) = (each for each in cues.collections if isinstance(each, LineCollection))
    worst = land.stretches.loc[land.stretches["cues"].idxmax()]
    on_top = shapely.LineString(stretches.get_segments()[-1])
    assert on_top.distance(shapely.Point(worst["x_m"], worst["y_m"])) < 0.01

    _, axes = plt.subplots()
    plots.plot_grazing_pressure(result, axes, measure="cow_days_per_ha")
    assert axes.images[0].get_array().sum() * land.farm.grid.cell_ha == pytest.approx(12)


def test_moves_of_a_run_and_of_a_sweep(result, dataset):
    cues, *_, left = plots.plot_moves(result).axes
    assert list(cues.lines[0].get_ydata()) == result.land.series["cues_by_move"]
    assert [label.get_text() for label in left.get_xticklabels()] == ["1. Home", "2. Spring"]

    figure = plots.plot_moves(dataset)
    held = dataset.sel({WIDTH: 200, RATE: 8}).mean("seed")
    drawn = [line.get_ydata() for line in figure.axes[2].lines]
    np.testing.assert_allclose(drawn, held["move_time_h_by_move"])
    assert f"Held at {WIDTH}=200, {RATE}=8" in figure_text(figure)


def test_the_tradeoff_joins_the_widths_at_each_rate(dataset):
    figure = plots.plot_grazing_tradeoff(dataset)
    means = dataset.mean("seed").sortby(WIDTH).sel(response="trained")
    outcomes = ("cues_per_cow_day", "battery_days", "true_breaches_per_cow_day")
    for axes, outcome in zip(figure.axes[3:], outcomes, strict=True):
        for line, rate in zip(axes.lines, (8, 12), strict=True):
            expected = means.sel({RATE: rate})
            np.testing.assert_allclose(line.get_data(), [expected[USED], expected[outcome]])
    assert figure.axes[3].get_title("left") == "trained"
    assert all(
        text in figure_text(figure) for text in ("100 m", "each strip: 12 h", "no grazing data")
    )


def test_the_table_lists_every_plan_and_names_the_extremes(dataset):
    table = FENCE_REPORT.tabulate(dataset, 8)
    means = dataset.mean("seed").transpose("response", WIDTH, RATE, ...)
    assert list(table.cells["grass used"]) == [f"{share:.1%}" for share in means[USED].values.flat]
    assert {"cues /cow-day", "battery days", "move h", "cows left behind"} <= set(table.cells)
    trained = means.sel(response="trained")
    assert f"{trained[USED].max().item():.1%} of the grass" in table.findings[1]
    assert f"{trained['cues_per_cow_day'].min().item():.1f} cues" in table.findings[1]


@pytest.mark.proof
def test_a_setting_with_no_plan_has_dashes_and_is_left_off_the_plots():
    mixed = herdtag.sweep(f"grazing=none,strips response=trained {SMALL}")
    unplanned, strips = FENCE_REPORT.tabulate(mixed, 8).cells["grass used"]
    assert (unplanned, strips[-1]) == ("–", "%")
    _, axes = plt.subplots()
    assert "no grass are left out" in figure_text(plots.plot_grazing_tradeoff(mixed, axes))
    assert [len(line.get_xdata()) for line in axes.lines] == [1]


@pytest.mark.proof
def test_many_samples_are_all_drawn_and_the_table_keeps_its_ends():
    sampled = herdtag.sweep(f"grazing=strips {WIDTH}=interval(80,200) samples=41 {SMALL}")
    marks = plots.plot_grazing_tradeoff(sampled).axes[0].collections[-1].get_offsets()
    np.testing.assert_allclose(sorted(marks[:, 0]), sorted(sampled[USED].mean("seed").values))
    table = FENCE_REPORT.tabulate(sampled, 4)
    assert len(table.cells) <= 4
    assert table.cells["grass used"].iloc[-1] == f"{marks[:, 0].max():.1%}"
    assert "stretches.png" not in FENCE_REPORT.draw_all(sampled)


def test_an_animation_follows_the_herd_to_its_end(result):
    herd = Herd(result.scenario)
    gif = Image.open(io.BytesIO(plots.animate_rotation(herd, frames=3, width_px=500)))
    assert (gif.n_frames, gif.width, herd.now_ms) == (3, 500, 4 * 86_400_000)

    def fence_height_px(frame):
        gif.seek(frame)
        pixels = np.asarray(gif.convert("RGB"), int)[60:]  # below the legend
        return np.nonzero(abs(pixels - (165, 48, 126)).max(axis=2) < 25)[0].mean()

    assert fence_height_px(2) < fence_height_px(0) - 20  # north, to Spring and its creek


@pytest.mark.proof
def test_a_result_is_animated_only_if_it_can_be_run_again(result):
    assert plots.animate_rotation(result, frames=2).startswith(b"GIF")
    own = run(2, 1, lambda bursts: 1.0, grazing=Grazing(strip_m=100))
    with pytest.raises(InputError, match="cannot be run again"):
        plots.animate_rotation(own, frames=2)


def test_bad_input_is_refused(result):
    plain, old = run(1, 0.01), herdtag.load(FARM.parents[1] / "tests/formats/results-v3.nc")
    for message, draw in (
        ("had no land", lambda: plots.plot_grazing_pressure(plain)),
        ("had no land", lambda: plots.animate_rotation(plain)),
        ("no farm", lambda: plots.plot_plan(plain.scenario.load_farm())),
        ("no moves", lambda: plots.plot_moves(old)),
        ("no grass", lambda: plots.plot_grazing_tradeoff(old)),
        ("give 1 to 2", lambda: plots.plot_plan(result.land.farm, move=3)),
        ("cow_days_per_ha", lambda: plots.plot_grazing_pressure(result, measure="grass")),
        ("give 2 to 600", lambda: plots.animate_rotation(result, frames=601)),
        ("too many", lambda: plots.animate_rotation(result, frames=600, width_px=2048)),
    ):
        with pytest.raises(InputError, match=message):
            draw()
