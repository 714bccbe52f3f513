"""Figures for a paper. Poppler, which shares nothing with Matplotlib, reads the PDFs."""

import base64
import io
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest
from fontTools.ttLib import TTFont
from matplotlib.text import Annotation, Text
from PIL import Image

import herdtag
from herdtag import plots
from herdtag.errors import HerdtagWarning, InputError
from herdtag.plots.key_labels import key_label
from herdtag.plots.labels import format_caption
from herdtag.plots.report import FENCE_REPORT
from herdtag.sim import Scenario, run
from herdtag.study.plan import plan_sweep
from herdtag.tasks.registry import TASKS
from tests.cli.test_commands import herdtag_
from tests.plots.test_plots import figure_text

mpl.use("Agg")

ROOT = Path(__file__).parents[2]
FORMATS = ROOT / "tests" / "formats"
GRID = FORMATS / "results-v1.nc"
WARNING = "controller.warning_m"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def poppler(program, *arguments):
    if shutil.which(program) is None:
        pytest.skip(f"{program} is not on the PATH")
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=True).stdout


def listed():
    return sorted(str(path) for path in Path().rglob("*"))


@pytest.mark.proof
def test_a_named_pdf_is_one_file_of_a_columns_width_in_truetype():
    herdtag_(f"plot {GRID} --out fig.pdf --width single --no-caption")
    assert listed() == ["fig.pdf"]
    assert b"/Type3" not in Path("fig.pdf").read_bytes()
    fonts = poppler("pdffonts", "fig.pdf").splitlines()[2:]
    assert fonts
    assert all(re.search(r"TrueType +\S+ +yes", line) for line in fonts)
    width_pt = float(re.search(r"Page size: +([\d.]+)", poppler("pdfinfo", "fig.pdf"))[1])
    assert width_pt / 72 * 25.4 == pytest.approx(90, abs=0.01)
    text = poppler("pdftotext", "fig.pdf", "-")
    assert "Battery life (days)" in text
    assert "Simulated" not in text


@pytest.mark.proof
def test_each_format_has_the_width_and_the_svg_holds_the_glyphs_of_its_text():
    paths = herdtag.save_plots(
        GRID, "f", formats=["svg", "png"], width="3in", only=f"battery_by_{WARNING}"
    )
    assert [path.name for path in paths] == [f"battery_by_{WARNING}.{e}" for e in ("svg", "png")]
    svg = ElementTree.fromstring(paths[0].read_text("utf-8"))
    assert svg.get("width") == "216pt"
    texts = ["".join(each.itertext()) for each in svg.iterfind(".//{*}text")]
    assert "Warning zone width (m)" in texts
    (woff,) = re.findall(r"base64,([^)]+)", svg.find(".//{*}style").text)
    glyphs = TTFont(io.BytesIO(base64.b64decode(woff))).getBestCmap()
    assert set(map(ord, "".join(texts))) <= glyphs.keys()
    with Image.open(paths[1]) as png:
        assert png.width == 1800


@pytest.mark.proof
def test_the_same_figure_is_reused_and_another_replaces_nothing():
    first = herdtag.save_plots(GRID, "fig.pdf", formats="svg,png")
    assert herdtag.save_plots(GRID, "fig.pdf", formats="svg,png") == first
    kept = first[0].read_bytes()
    with pytest.warns(HerdtagWarning, match="fig.pdf holds another figure"):
        herdtag.save_plots(GRID, "fig.pdf", caption=False)
    assert listed() == ["fig-2.pdf", "fig.pdf", "fig.png", "fig.svg"]
    assert first[0].read_bytes() == kept


@pytest.mark.parametrize(
    ("line", "error"),
    [
        (f"plot {GRID} --format pdf,docx", "--format pdf,docx is not valid"),
        (f"plot {GRID} --width 90", "with its unit"),
        (f"plot {GRID} --out a/fig.eps", "must end in .pdf, .svg or .png"),
        (f"plot {GRID} --only breaches_by_dya", "Did you mean breaches_by_day"),
        (f"plot {GRID} --only breaches_by_day,breach_vs_battery --out a.pdf", "holds one plot"),
        (f"plot {GRID} --out a.html --format pdf", "is a report"),
        (f"plot {FORMATS}/front-v2.nc --out a.html", "only a sweep has a report"),
        ("sweep cows=1 --out fig.pdf", "need a folder. Give one, as --out fig."),
        ("fit gone.csv --out response.yaml", "must end in .pdf"),
    ],
)
def test_bad_options_write_nothing(line, error):
    assert error in herdtag_(line, code=2).stderr
    assert listed() == []


@pytest.mark.proof
@pytest.mark.parametrize(
    "command",
    [
        "fence show {}/paddock.geojson",
        "tracks {}/collars.csv",
        "fit {}/trial.csv",
        "sim --cows 2 --days 0.2",
        "grazing show grazing=strips days=3",
        "social {}/collars.csv --permutations 0",
        "health score {}/collars.csv",
    ],
)
def test_other_commands_draw_to_a_named_file(command):
    herdtag_(f"{command.format(ROOT / 'examples')} --out paper/fig.pdf --width 1.5 --no-caption")
    assert re.search(r"Page size: +396\.8", poppler("pdfinfo", "paper/fig.pdf"))


@pytest.mark.proof
@pytest.mark.parametrize("width", ["single", "1.5", "double"])
@pytest.mark.parametrize("name", ["results-v1", "results-v2", "results-v3"])
def test_no_text_is_tiny_or_leaves_the_column(name, width):
    for plot, draw in FENCE_REPORT.list_plots(herdtag.load(FORMATS / f"{name}.nc")).items():
        with plots.paper_style(width):
            figure = draw()
        figure.draw_without_rendering()
        box = figure.get_tightbbox()
        assert (box.min > -0.02).all(), plot
        assert (box.max < figure.get_size_inches() + 0.02).all(), plot
        assert min(text.get_fontsize() for text in figure.findobj(Text)) >= 6, plot
        plt.close(figure)


@pytest.mark.proof
def test_a_style_ends_with_its_block_and_leaves_the_callers_axes_their_size():
    dataset, before = herdtag.load(GRID), dict(mpl.rcParams)
    figure, ax = plt.subplots(figsize=(5, 4))
    with plots.paper_style("single", caption=False):
        plots.plot_curve(dataset, WARNING, ax=ax)
    assert tuple(figure.get_size_inches()) == (5, 4)
    assert "Simulated" not in figure_text(figure)
    assert "Simulated" in figure_text(plots.plot_curve(dataset, WARNING))
    assert dict(mpl.rcParams) == before
    with pytest.raises(InputError, match="must end in"):
        plots.save_figure(figure, "figure")


def test_every_key_has_a_label_in_words():
    for key in Scenario.flat_keys().keys() - {"response.table_n"}:  # a list, and never an axis
        assert not re.search(r"[a-z]_[a-z]|^[a-z]", key_label(key)), key_label(key)
    assert key_label("lidar.range_m") == "Greatest range of the LiDAR (m)"


@pytest.mark.parametrize(
    ("overrides", "named"),
    [
        ("response=naive gps=default", ""),
        ("herd=range gps=collar_open", "gps=collar_open herd=range"),
        ("gps=slow_wake,default", "gps=slow_wake,default"),
        (
            "experiment=field herd=default",
            "experiment=field gps=collar_open accelerometer=measured",
        ),
    ],
)
def test_a_plan_names_the_presets_that_are_not_the_default(overrides, named):
    presets = plan_sweep(overrides, TASKS).presets
    assert {f"{group}={','.join(presets[group])}" for group in presets} == set(named.split())


@pytest.mark.proof
def test_tables_reports_and_plots_name_presets():
    Path("mine.yaml").write_text("sigma_m: 3\n")
    printed = herdtag_("sweep experiment=field gps=mine.yaml cows=1 days=0.1 --out a").stdout
    drawn = figure_text(plots.plot_by_day(herdtag.load("a")))
    for text in (printed, drawn, Path("a/report.html").read_text("utf-8").partition("<figure")[0]):
        for preset in shlex.split(
            "experiment=field gps=mine.yaml herd=range accelerometer=measured"
        ):
            assert preset in text
    herdtag_("sim --cows 1 --days 0.1 herd=range gps.sigma_m=5 --out run.svg")
    words = " ".join(" ".join(ElementTree.parse("run.svg").getroot().itertext()).split())
    assert "Presets: gps=default (changed) herd=range." in words
    assert "Presets" not in figure_text(plots.plot_tracks(run(1, 0.1, "naive", record=True)))


def test_a_released_files_caption_gains_the_presets_that_were_typed():
    assert "controller=predictive" in format_caption(herdtag.load(FORMATS / "results-v3.nc"))
    assert "Presets" not in format_caption(herdtag.load(GRID))


@pytest.mark.proof
@pytest.mark.parametrize("width", [None, "single"])
@pytest.mark.parametrize("name", ["results-v1", "results-v2", "results-v3"])
def test_a_caption_promises_only_the_labels_that_are_drawn(name, width):
    dataset = herdtag.load(FORMATS / f"{name}.nc")
    with plots.paper_style(width):
        figure = plots.plot_breach_vs_battery(dataset)
    labels, points = len(figure.findobj(Annotation)), herdtag.summarise(dataset)["pareto"].sum()
    assert ("Labels give" in figure_text(figure)) == (labels > 0)
    assert ("where there is room" in figure_text(figure)) == (0 < labels < points)
