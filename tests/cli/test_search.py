"""Samples, sensitivity, optimize and compare, on the real simulator."""

from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import herdtag
from herdtag import plots
from herdtag.plots import style
from herdtag.study import search_plan, sensitivity
from tests.cli.test_commands import as_json, herdtag_

mpl.use("Agg")

WARNING, NEAR = "controller.warning_m", "controller.near_interval_s"
BREACHES = "true_breaches_per_cow_day"
SAMPLES = Path(__file__).parents[1] / "formats"


@pytest.fixture(autouse=True)
def folder_with_a_preset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lazy.yaml").write_text("max_speed_m_per_s: 0.4\n")
    yield
    plt.close("all")


@pytest.mark.proof
def test_a_sampled_and_paired_sweep():
    sweep = (
        f"sweep cows=2 'pull=interval(0,1)' controller=standard,lazy.yaml {WARNING}=5,20 "
        f"seed=1,2 --samples 3 --pair controller,{WARNING} --out a"
    )
    assert "lazy.yaml" in herdtag_(sweep).stdout
    assert as_json(sweep)["reused"] == 12
    dataset = herdtag.load("a")
    assert dataset[BREACHES].dims == ("sample", "pair", "seed")
    assert (dataset["pull"].role, dataset["controller"].role) == ("uncertainty", "lever")

    row = pd.read_csv("a/summary.csv").iloc[3]
    keys = f"pull={row['pull']} controller={row['controller']} {WARNING}={row[WARNING]}"
    alone = herdtag.sweep(f"cows=2 seed=1,2 {keys}")
    assert (row["sample"], row["pair"], row["controller"]) == (1, 1, "lazy.yaml")
    assert row["battery_days"] == pytest.approx(alone["battery_days"].mean().item())

    marks = plots.plot_scatter(dataset, "pull", "battery_days").axes[0].lines[0]
    np.testing.assert_allclose(marks.get_xdata(), dataset["pull"])
    np.testing.assert_allclose(marks.get_ydata(), dataset["battery_days"].sel(pair=0).mean("seed"))
    assert 'alt="breaches by pull"' in Path("a/report.html").read_text()


def test_each_controller_gets_a_front_in_the_main_plot():
    dataset = herdtag.sweep(f"cows=4 controller=standard,lazy.yaml {NEAR}=2,45 seed=1,2")
    fronts = herdtag.summarise(dataset).query("pareto").groupby("controller", sort=False)
    lines = plots.plot_breach_vs_battery(dataset).axes[0].lines
    assert [list(line.get_xdata()) for line in lines] == [
        sorted(rows["battery_days"]) for _, rows in fronts
    ]
    assert [line.get_color() for line in lines] == list(style.PALETTE[:2])


@pytest.mark.proof
def test_sensitivity_then_resume_then_plot():
    study = (
        f"sensitivity cows=1 days=0.2 '{WARNING}=interval(3,30)' 'pull=interval(0,1)' --samples 8 "
        "--outcome usable_fraction --out a"
    )
    assert "seed noise" in herdtag_(study).stdout
    again = as_json(study)
    shares = again["indices"]["usable_fraction"]
    assert (again["runs"], again["reused"]) == (64, 64)
    assert shares["keys"]["pull"]["total"]["high"] == shares["noise"]["high"] == 0
    assert shares["keys"][WARNING]["total"]["estimate"] > 0.5
    assert as_json("plot a --out a")["plots"] == ["a/sensitivity.png"]


@pytest.mark.proof
def test_optimize_writes_controllers_that_repeat_its_scores():
    world = "cows=4 days=0.5 response=trained"
    search = (
        f"optimize {world} controller=standard,predictive '{WARNING}=interval(3,30)' {NEAR}=4 "
        "seed=0 --where 'usable_fraction>0.8' --max-breaches 9 --budget 20 --fresh-seeds 3"
        " --out a"
    )
    assert herdtag_(search).stdout.count("The longest battery with under 9 true breaches") == 2
    found = as_json(search)
    assert found["reused"] == found["runs"]
    assert [row["controller"] for row in found["answers"]] == ["standard", "predictive"]
    for row in found["answers"]:
        assert row["file"] == f"a/controllers/best-{row['controller']}.yaml"
        again = herdtag.sweep(f"{world} controller={row['file']} seed=1,2,3")
        assert again["battery_days"].mean().item() == pytest.approx(row["battery_days"])
        assert row["usable_fraction"] > 0.8
    assert "other settings" in herdtag_(search.replace("0.8", "0.7"), code=2).stderr


def test_optimize_leaves_fixed_keys_alone_and_says_when_nothing_will_do():
    search = f"optimize cows=1 days=0.1 {WARNING}=7 seed=0 --budget 20 --fresh-seeds 2 --out a"
    assert "No setting found is surely under 0.1" in herdtag_(f"{search} --max-breaches 0.1").stdout
    tried = pd.read_csv("a/tried.csv")
    assert (len(tried), NEAR in tried, WARNING in tried) == (20, True, False)


def test_optimize_says_never_of_a_battery_and_marks_tags_that_ran_flat():
    search = (
        "optimize cows=2 days=1 response=trained 'power.battery_mah=interval(1,3)' seed=0 "
        "power.solar_mah_per_day=0,500 --max-breaches 99 --budget 20 --fresh-seeds 2 --out a"
    )
    printed = herdtag_(search).stdout
    assert "breaches a cow-day never runs flat: point" in printed
    assert "nan" not in printed
    flat, charged = as_json(search)["answers"]
    assert (charged["battery_days"], charged["flat_fraction"]) == ("never", 0)
    assert flat["flat_fraction"] == pytest.approx(1 - flat["battery_days"], abs=0.1)
    assert "A battery that never runs flat" in Path(charged["file"]).read_text()
    assert f"no cows, {flat['flat_fraction']:.1%} of the time" in Path(flat["file"]).read_text()


@pytest.mark.proof
def test_compare_is_the_same_from_overrides_and_from_a_saved_sweep():
    shared = "cows=3 response=none,trained seed=1,2,3"
    dataset = herdtag.sweep(f"{shared} {WARNING}=5,10,20")
    saved = herdtag.compare(dataset, f"{WARNING}=10", f"{WARNING}=20")
    for line in (f"{WARNING}=10,20 --out a", f"--b {WARNING}=20"):
        result = as_json(f"compare {shared} {line}")
        assert (result["a"], result["b"]) == ({WARNING: 10}, {WARNING: 20})
        pd.testing.assert_frame_equal(pd.DataFrame(result["differences"]), saved)
    assert herdtag_("compare a").stdout.count("b - a (95%)") == 2

    days = dataset["battery_days"].sel(response="trained")
    expected = stats.ttest_rel(days.sel({WARNING: 20}), days.sel({WARNING: 10}))
    row = saved.set_index(["response", "outcome"]).loc["trained", "battery_days"]
    assert (row["difference_low"], row["difference_high"]) == pytest.approx(
        expected.confidence_interval()
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sweep --scheduler nowhere", "tcp://HOST:PORT"),
        ("sensitivity --outcome battery", "Did you mean battery_days"),
        ("optimize --where cues_per_cow_day", "OUTCOME<NUMBER"),
        ("optimize --where 'cues_per_day<3'", "Did you mean cues_per_cow_day"),
        ("optimize --where 'battery_days>never'", "Write --where 'battery_days>=never'"),
        ("optimize --lightest power.battery_mah=1,2 power.panel_cm2=4", "nothing is left to size"),
        ("optimize --lightest days=1,3", "days has several values"),
        ("optimize 'pull=interval(0,1)'", "describes the world"),
        ("optimize --budget 5", "20 or more"),
        ("optimize --max-breaches 0", "above 0"),
        ("optimize fence.file=gone.kml", "gone.kml"),
        (f"optimize '{NEAR}=interval(70,90)'", "longer than"),
        (f"optimize cows=1,2 {NEAR}=1,2 --pair cows,{NEAR}", "ties a lever to the world"),
        (f"compare {NEAR}=1,2,3", "gives 3 settings"),
        (f"compare {NEAR}=1,2 seed=1", "two values"),
        (f"compare --b {NEAR}=2", "same setting"),
        (f"compare --b {NEAR}=2,3", "one value"),
        ("compare gone", "does not exist"),
        (f"compare {SAMPLES}/results-v2.nc --a sample=0 --b sample=9", "Choose from: 0, 1, 2"),
        (f"compare {SAMPLES}/results-v2.nc --a sample=0", "Give it to both"),
        (f"compare {SAMPLES}/sensitivity-v2.nc", "shares no seeds"),
    ],
)
def test_bad_input_exits_2_and_leaves_nothing(line, message):
    ended = herdtag_(line, code=2)
    assert message in ended.stderr
    assert (ended.stdout, list(Path().iterdir())) == ("", [Path("lazy.yaml")])


def test_help_has_an_example_and_the_true_defaults():
    defaults = {
        "optimize": [search_plan.DEFAULT_BUDGET, search_plan.DEFAULT_FRESH_SEEDS],
        "sensitivity": [f"({sensitivity.DEFAULT_SAMPLES})"],
        "compare": [],
    }
    for command, values in defaults.items():
        words = " ".join(herdtag_(f"{command} --help").stdout.split())
        assert all(text in words for text in ["Example: herdtag", *(f": {v}]" for v in values)])


def test_results_of_format_2_still_open():
    for name, read in {"results": herdtag.summarise, "front": herdtag.front_table}.items():
        stored = pd.read_csv(SAMPLES / f"{name.replace('results', 'summary')}-v2.csv")
        table = read(herdtag.load(SAMPLES / f"{name}-v2.nc"))
        pd.testing.assert_frame_equal(table[stored.columns], stored)
    bars = plots.plot_sensitivity(herdtag.load(SAMPLES / "sensitivity-v2.nc")).axes[1].patches
    stored = pd.read_csv(SAMPLES / "sensitivity-v2.csv").query("outcome == 'battery_days'")
    assert bars[-1].get_width() == pytest.approx(stored["noise"].iloc[0])


@pytest.mark.parametrize(
    ("command", "options", "in_python", "as_flags"),
    [
        ("sweep", {"jobs": 0}, "jobs=0 is not", "--jobs 0 is not"),
        ("sweep", {"scheduler": "x"}, "scheduler='x' is not", "--scheduler x is not"),
        ("sweep", {"config_dir": "x"}, "config_dir='x' is not", "--config-dir x is not"),
        ("sweep", {"out": "lazy.yaml"}, "another with `out`.", "another with --out."),
        ("sweep", {"out": "taken"}, "choose another `out`.", "choose another --out."),
        ("optimize", {"fresh_seeds": 1}, "fresh_seeds=1 is not", "--fresh-seeds 1 is not"),
        ("optimize", {"optimizer_seed": -1}, "optimizer_seed=-1", "--optimizer-seed -1"),
        ("optimize", {"max_breaches": -1.0}, "max_breaches=-1.0 is", "--max-breaches -1 is"),
        ("optimize", {"where": "x<1"}, "where='x<1': there", "--where 'x<1': there"),
        ("compare", {}, "a='KEY=VALUE' and b=", "--a KEY=VALUE and --b KEY=VALUE."),
        ("compare", {"b": "cows=20"}, "`a` and `b` are the same", "--a and --b are the same"),
    ],
)
def test_each_front_end_names_options_in_its_own_way(command, options, in_python, as_flags):
    Path("taken").mkdir()
    Path("taken/summary.csv").touch()
    with pytest.raises(herdtag.InputError) as refusal:
        getattr(herdtag, command)(**options)
    assert in_python in str(refusal.value)
    assert "--" not in str(refusal.value)
    flags = (f"--{name.replace('_', '-')}={value}" for name, value in options.items())
    assert as_flags in herdtag_(" ".join([command, *flags]), code=2).stderr


def test_an_interrupted_sweep_says_how_to_resume_in_each_front_end(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("herdtag.study.growth.make_runs", interrupt)
    with pytest.raises(KeyboardInterrupt) as stopped:
        herdtag.sweep(out="a")
    assert stopped.value.__notes__[0].endswith("run it again with out='a'")
    assert "run it again with --out outputs/" in herdtag_("sweep", code=130).stderr


def test_the_options_that_resume_a_search_are_in_each_front_ends_words(tmp_path):
    search = "optimize cows=1 days=0.01 seed=1 'controller.warning_m=interval(5,9)'"
    options = "--budget 20 --fresh-seeds 2 --optimizer-seed 0 --where 'mass_g<9' --max-breaches 0.5"
    herdtag_(f"{search} {options} --out {tmp_path / 'a'}")
    refusal = herdtag_(f"{search} --out {tmp_path / 'a'}", code=2).stderr
    assert options in " ".join(refusal.split())
    with pytest.raises(herdtag.InputError) as caught:
        herdtag.optimize("cows=1", out=tmp_path / "a")
    keywords = "budget=20 fresh_seeds=2 optimizer_seed=0 where='mass_g<9' max_breaches=0.5"
    assert f"({search.removeprefix('optimize ')} {keywords})" in str(caught.value)
