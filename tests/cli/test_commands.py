import json
import math
import re
import shlex
from pathlib import Path

import matplotlib as mpl
import pytest
from typer.testing import CliRunner

import herdtag
from herdtag.cli import app
from herdtag.sim import Scenario, run

mpl.use("Agg")

TRIANGLE = "x,y\n0,0\n300,0\n0,400\n"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def herdtag_(line, code=0):
    ended = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert ended.exit_code == code, ended.stderr
    return ended


def as_json(line):
    return json.loads(herdtag_(f"{line} --json").stdout)


def test_the_report():
    lines = herdtag_("sim --response trained --cows 5 --days 0.5").stdout.splitlines()
    patterns = [
        r"5 cows x 0\.5 days, response model = trained",
        r"  time outside fence      \d+\.\d\d%",
        r"  breach events           \d+  \(\d+\.\d\d/cow/day\)",
        r"  cue bursts              \d+  \(\d+\.\d/cow/day\)",
        r"  cues -> turned          \d+   cue episodes given up: \d+",
        r"  cues while not closing  \d+  \(false cues\)",
        r"  GPS fixes               \d+/cow/day   uplinks \d+/cow/day",
        r"  est\. battery \(no solar\) \d+ days",
        r"  true breaches           \d+  \(\d+\.\d\d/cow/day\)",
        r"  energy +[\d.]+ mAh/day  \(GPS .*, radio .*, sounder .*, sleep .*, losses .*\)",
        r"  cell and panel          150 mAh with no panel, \d\.\d g",
    ]
    for pattern, line in zip(patterns, lines, strict=True):
        assert re.fullmatch(pattern, line)
    assert list(Path().iterdir()) == []


def test_sim_runs_all_three_responses_as_python_does():
    outcomes = as_json("sim --cows 3 --seed 4 pull=0.3")
    assert list(outcomes) == ["none", "naive", "trained"]
    for name, printed in outcomes.items():
        expected = run(3, 1, name, pull=0.3, seed=4).outcomes
        assert printed == {key: None if math.isnan(v) else v for key, v in expected.items()}
    assert as_json("sim --response all --cows 3 --seed 4 pull=0.3") == outcomes
    assert list(as_json("sim cows=1 response=none")) == ["none"]


def test_sim_draws_and_does_not_overwrite():
    for _ in range(2):
        herdtag_("sim --response naive --cows 2 --days 0.1 --out maps")
    assert {path.name for path in Path("maps").iterdir()} == {"tracks.png", "tracks-2.png"}


@pytest.mark.proof
def test_sweep_then_resume_then_plot():
    sweep = "sweep -m cows=2 controller.warning_m=5,10 gps.sigma_m=1,3 seed=1,2 --out a"
    assert {"runs": 8, "reused": 0, "failed": 0, "results": "a/results.nc"}.items() <= as_json(
        sweep
    ).items()
    again = herdtag_(sweep)
    assert "8 runs: 8 reused" in again.stdout
    assert "Best trade-offs" in again.stdout
    assert "Warning: p(n) is still falling" in again.stderr
    drawn = {Path(path).name for path in as_json("plot a/results.nc --out a")["plots"]}
    assert {"breach_vs_battery.png", "heatmap_breaches.png", "breaches_by_day.png"} < drawn
    assert "breaches_by_gps.sigma_m.png" in drawn


def test_results_go_under_outputs_by_default():
    results = as_json("sweep cows=1 days=0.1")["results"]
    assert re.fullmatch(r"outputs/\d{4}-\d\d-\d\d/\d\d-\d\d-\d\d/results\.nc", results)


def test_a_dry_run_counts_and_writes_nothing():
    estimate = as_json("sweep experiment=quickstart --dry-run")
    assert estimate["runs"] == 576
    assert estimate["estimated_s"] > 0
    assert list(Path().iterdir()) == []


def test_fence_show():
    Path("field.csv").write_text(TRIANGLE)
    facts = as_json("fence show field.csv")
    assert [facts[key] for key in ("name", "area_m2", "vertices", "holes")] == [
        "field",
        60_000,
        3,
        0,
    ]
    assert Path(facts["plot"]).read_bytes().startswith(b"\x89PNG")
    assert "1,200 m of fence" in herdtag_("fence show field.csv").stdout


@pytest.mark.proof
@pytest.mark.realdata
def test_a_real_paddock(real_data):
    pastures = real_data / "boundaries/cper_pastures_2017_clip.shp"
    shown = herdtag_(f"fence show {pastures} --name 19N --json")
    facts = json.loads(shown.stdout)
    assert (facts["holes"], facts["area_m2"]) == (9, pytest.approx(1_264_607, rel=0.002))
    assert "5 sliver" in shown.stderr

    paddock = f"fence.file={pastures} fence.name=19N"
    herdtag_(f"sweep {paddock} response=none,naive,trained days=7 seed=0,1 --out a")
    none, naive, trained = herdtag.load("a")["true_breaches_per_cow_day"].mean("seed").values
    assert none > 1.5 * naive > 15 * trained


def test_keys_lists_defaults_and_sources():
    keys = as_json("keys")
    assert keys["power.battery_mah"] == {
        "default": 150,
        "meaning": "Usable charge of the cell at 20 °C",
        "source": "assumed",
    }
    assert keys["response"] == {"presets": ["learning", "naive", "none", "recovery", "trained"]}
    assert "controller" not in herdtag_("keys power").stdout.replace("microcontroller", "")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sim --cows 0", "cows=0"),
        ("sim --days nan", "days=nan"),
        ("sim --response niave", "Did you mean naive"),
        ("sim pull=0.1,0.2", "herdtag sweep"),
        ("sim --cows 5000 --plot", "fewer cows"),
        ("sweep contoller.warning_m=5 --out a", "Did you mean controller.warning_m"),
        ("sweep --jobs 0", "--jobs"),
        ("sweep --config-dir nowhere", "nowhere"),
        ("plot '[bold]gone.nc'", "[bold]gone.nc"),
        ("fence show gone.kml", "gone.kml"),
        ("fence show gone.csv --column x", "ROLE=NAME"),
        ("keys powr", "Did you mean power"),
    ],
)
def test_bad_input_exits_2_and_leaves_nothing(line, message):
    ended = herdtag_(line, code=2)
    assert message in ended.stderr
    assert (ended.stdout, list(Path().iterdir())) == ("", [])


@pytest.mark.parametrize("command", ["", "sim", "sweep", "plot", "keys", "fence", "fence show"])
def test_help_has_an_example(command):
    assert "Example: herdtag" in herdtag_(f"{command} --help").stdout


def test_help_shows_no_python_type():
    assert "list[" not in herdtag_("sweep --help").stdout


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("sweep --cows 5", "write cows=VALUE"),
        ("sim --cows 5 --controller.warning_m=5", "write controller.warning_m=VALUE"),
        ("firmware config fitted.yaml", "Did you mean response.p_initial?"),
    ],
)
def test_a_setting_in_the_wrong_place_is_told_where_to_go(line, cure):
    Path("fitted.yaml").write_text("p_initial: 0.5")
    assert cure in herdtag_(line, code=2).stderr


def test_help_cuts_no_summary_short():
    listed = herdtag_("--help").stdout.partition("Commands:")[2]
    assert "only seed noise, by Sobol indices." in " ".join(listed.split())


def test_help_states_the_true_defaults():
    shown = re.findall(r"default: \((.*?)\)", " ".join(herdtag_("sim --help").stdout.split()))
    assert shown[1:5] == [str(getattr(Scenario, key)) for key in ("cows", "days", "pull", "seed")]


@pytest.mark.proof
def test_sweeps_grow_merge_compare_and_stop_at_a_precision():
    def counts(command):
        printed = as_json(command)
        return printed["runs"], printed["reused"]

    assert counts("sweep cows=2 seed=1,2 --out a") == (2, 0)
    assert counts("sweep cows=2 seed=1,2,3 --out a") == (3, 2)
    assert counts("sweep cows=2 seed=1,2 controller.warning_m=5 --out b") == (2, 0)
    assert as_json("compare a b")["b"] == {"controller.warning_m": 5}
    assert counts("merge a b --out c") == (5, 5)
    precise = "sweep cows=2 controller.warning_m=5,10 --precision 90% --floor 0.5 --out c"
    assert counts(precise) == (16, 5)
