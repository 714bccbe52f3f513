"""What commands print and write of grazing plans."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from tests.cli.test_commands import as_json, empty_folder, herdtag_  # noqa: F401
from tests.test_docs import ROOT, commands

LAND = "fence.file=farm/farm.geojson land.wire=farm/wire.geojson land.water=farm/troughs.geojson"
LONG = f"{LAND} fence.name=Long grazing=strips grazing.strip_m=40"
PADDOCKS = ["Home", "Spring", "Creek", "Middle", "Long", "Home"]


@pytest.fixture(autouse=True)
def example_farm(empty_folder):  # noqa: F811
    Path("farm").symlink_to(ROOT / "examples" / "farm")


@pytest.mark.proof
def test_show_takes_a_whole_rotation_of_the_default_strips():
    assert len(as_json("grazing show grazing=strips --out .")["moves"]) > 3


def test_show_gives_the_whole_plan_and_keeps_names_as_text():
    name = r"=$\bad$ [red]"
    Path("map.geojson").write_text(
        Path("farm/farm.geojson").read_text().replace("Spring", name.replace("\\", "\\\\"))
    )
    Path("plan.csv").write_text(Path("farm/plan.csv").read_text().replace("Spring", name))
    line = f"grazing show {LAND.replace('farm/farm', 'map')} grazing.file=plan.csv --out ."
    shown = as_json(f"{line} radio.fence_downlinks_per_day=2")
    assert [move["name"] for move in shown["moves"]] == ["Home", name, *PADDOCKS[2:]]
    long = shown["moves"][4]
    assert (long["time"], long["has_water"]) == ("2027-05-13T00:00:00", True)
    assert long["area_ha"] == pytest.approx(320 * 120 / 1e4, 0.002)
    assert "reach the tags late" in shown["notices"][0]
    assert pd.read_csv(shown["plan"])["name"][1] == f"'{name}"
    virtual_m = 301 + 340 + 320 + 2 * 4  # three divisions and two gates
    assert pd.read_csv(shown["stretches"])["length_m"].sum() == pytest.approx(virtual_m, 0.02)


def test_show_draws_one_rotation_of_a_dry_plan_and_then_refuses_it():
    ended = herdtag_(f"grazing show {LONG.replace('farm/troughs.geojson', dry_end())} --out a", 2)
    rows = re.findall(r"(Strip \d) .* (yes|NO)", ended.stdout)
    assert rows == [(f"Strip {n}", "yes" if n < 3 else "NO") for n in range(1, 9)]
    assert "no water in Strip 3, Strip 4, Strip 5, Strip 6, Strip 7, Strip 8." in ended.stderr
    assert Path("a/plan.png").exists()


def dry_end():
    """Write the troughs without all but the first two of Long's."""
    lines = Path("farm/troughs.geojson").read_text().splitlines()
    kept = "\n".join(line for line in lines if not re.search(r"Long [3-8]", line))
    Path("two.geojson").write_text(kept.replace(",\n]}", "]}"))
    return "two.geojson"


@pytest.mark.proof
def test_show_takes_days_and_a_dry_plan_that_the_user_insists_on():
    line = f"grazing show {LONG.replace('farm/troughs.geojson', dry_end())} --out a"
    shown = as_json(f"{line} days=3 grazing.allow_no_water=true")
    assert [move["has_water"] for move in shown["moves"]] == [True, True, False]
    assert shown["notices"] == ["The herd would have no water in Strip 3."]
    again = as_json(f"{line} days=1")
    assert (len(again["moves"]), again["plot"]) == (1, "a/plan-2.png")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("grazing show", "no plan to show"),
        ("grazing show grazing=strips grazing.strip_m=20,40", "several values"),
        ("grazing show grazing=strips days=2 --move 3", "--move 3 is not in the plan"),
        ("sim --animate", "needs land or a grazing plan"),
    ],
)
def test_bad_input_writes_nothing(line, message):
    assert message in herdtag_(line, 2).stderr
    assert [path.name for path in Path().iterdir()] == ["farm"]


@pytest.mark.proof
def test_show_compiles_nothing(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "cache")
    words = ["grazing", "show", *shlex.split(LAND), "grazing.file=farm/plan.csv"]
    program = [sys.executable, "-c", "from herdtag.cli import main; main()", *words]
    ended = subprocess.run(program, capture_output=True, text=True, check=True)
    assert re.findall(r":00 +(\w+)", ended.stdout) == PADDOCKS
    assert not list(Path().rglob("*.nbc"))


@pytest.mark.proof
def test_a_long_run_has_all_but_tracks():
    line = "sim grazing=strips grazing.strip_m=200 cows=40 days=60 response=trained --out a"
    outcomes = as_json(line)["trained"]
    names = {"pressure.png", "moves.png", "moves.csv", "stretches.csv", "charge.png"}
    assert {path.name for path in Path("a").iterdir()} == names
    for table in ("moves", "stretches"):
        cues = pd.read_csv(f"a/{table}.csv")["cues"].sum()
        assert cues == pytest.approx(2400 * outcomes["cues_per_cow_day"])


@pytest.mark.proof
def test_a_search_of_widths_gives_the_grass_used():
    line = "optimize grazing=strips 'grazing.strip_m=interval(80,200)' cows=2 days=1 seed=1"
    line += " --budget 20 --fresh-seeds 2 --out a"
    first = as_json(line)["front"][0]
    cells = rf"{first['forage_used_fraction']:.1%} +{first['intake_kg_per_cow_day']:.1f}"
    assert re.search(cells, herdtag_(line).stdout)


@pytest.mark.proof
def test_the_guides_commands():
    Path("examples").symlink_to(ROOT / "examples")
    *_, sweep = (herdtag_(shlex.join(words[1:])) for words in commands("docs/guide/grazing.md"))
    assert Image.open("run/rotation.gif").n_frames > 100
    assert "Grazing: strips/grazing.png" in sweep.stdout
    page = Path("strips/report.html").read_text("utf-8")
    views = {"grazing", "cues by day", "moves", "stretches"}
    assert views <= set(re.findall(r'<img alt="(.*?)"', page))
    herdtag_("plot strips --out again")
    assert Path("again/grazing.png").read_bytes() == Path("strips/grazing.png").read_bytes()
