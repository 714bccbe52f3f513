import json
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from typer.testing import CliRunner

from herdtag.cli import app
from herdtag.plots import plot_sociogram
from herdtag.social import Tracker

pytestmark = pytest.mark.proof

mpl.use("Agg")

PAIR = """animal,time,x,y
=a,2024-02-01 10:00,500,500
=a,2024-02-01 10:05,500,500
$<b\x07>$,2024-02-01 10:00,505,500
$<b\x07>$,2024-02-01 10:05,555,500
"""
HEADER = "animal,time,x,y\n"


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pair.csv").write_text(PAIR)
    Path("one.csv").write_text(HEADER + "c,2024-01-01 10:00,500,500\n")
    Path("later.csv").write_text(HEADER + "d,2024-01-02 10:00,500,500\n")
    return lambda line: CliRunner().invoke(app, f"{line} --out o")


def test_social_json_and_files(invoke):
    facts = json.loads(invoke("social pair.csv --json").stdout)
    weight = pytest.approx(1 / (1 + 2 ** (1 / 48)))
    assert facts["ties"] == [{"a": "$<b\x07>$", "b": "=a", "weight": weight, "backbone": True}]
    assert {"id", "strength", "degree", "clustering", "community"} <= set(facts["animals"][0])
    assert facts["density"] == 1
    assert list(nx.read_graphml(facts["files"]["graphml"])) == [r"$<b\x07>$", "=a"]
    assert pd.read_csv(facts["files"]["ties"])["b"][0] == "'=a"
    assert Path(facts["files"]["sociogram"]).read_bytes().startswith(b"\x89PNG")


def test_one_tick_with_no_ties(invoke):
    assert "backbone ties 0" in invoke("social pair.csv --start 2024-02-01T10:04").stdout


def test_a_cow_alone_is_shown_in_no_community(invoke):
    Path("apart.csv").write_text(PAIR + "far,2024-02-01 10:00,900,900\n")
    rows = map(str.split, invoke("social apart.csv").stdout.splitlines())
    shown = {row[0]: row[-1] for row in rows if row}
    assert (shown["far"], shown["=a"].isdigit()) == ("–", True)


def test_contacts(invoke):
    facts = json.loads(invoke("contacts pair.csv --radius 5 --tolerance-s 0 --json").stdout)
    assert (facts["simultaneous"], facts["close"], facts["pairs"][0]["share"]) == (2, 1, 0.5)
    assert "2 time groups" in invoke("contacts pair.csv --tolerance-s 300 --fixed-bins").stdout
    ended = invoke("contacts one.csv later.csv --json")
    assert json.loads(ended.stdout)["pairs"] == []
    assert "'c' end at 2024-01-01" in ended.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("social one.csv", "Only one animal"),
        ("contacts one.csv", "Only one animal"),
        ("social one.csv later.csv", "'d' start at 2024-01-02"),
        ("social pair.csv --start 2025-01-01", "run from 2024-02-01"),
        ("social pair.csv --end 01/02/2024", "not a time"),
        ("social pair.csv --half-life-h 0", "--half-life-h must"),
        ("social pair.csv --radius nan", "--radius must"),
        ("social pair.csv --permutations -1", "--permutations must"),
        ("contacts pair.csv --radius -1", "--radius must"),
        ("contacts pair.csv --tolerance-s inf", "--tolerance-s must"),
    ],
)
def test_bad_input_writes_nothing(invoke, line, cause):
    ended = invoke(line)
    assert (ended.exit_code, ended.stdout) == (2, "")
    assert cause in ended.stderr
    assert not Path("o").exists()


@pytest.mark.parametrize("cows", [30, 300])
def test_the_sociogram_shows_strength_and_community_with_no_cow_hidden(cows):
    tracker = Tracker()
    tracker.number(map(str, range(cows)))
    graph = tracker.step(0, np.random.default_rng(0).uniform(0, 14 * cows**0.5, (cows, 2)))
    figure, ax = plt.subplots()
    assert plot_sociogram(graph, ax) is figure
    ties, nodes = ax.collections
    assert len(ties.get_segments()) == graph.backbone.sum()
    assert np.corrcoef(nodes.get_sizes(), graph.strength)[0, 1] > 0.99
    colours = zip(graph.community, map(tuple, nodes.get_facecolors()), strict=True)
    assert len(set(colours)) == len(set(graph.community))
    assert pdist(nodes.get_offsets()).min() > 0.62
    plt.close(figure)
