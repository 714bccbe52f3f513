import json
from pathlib import Path

import matplotlib as mpl
import networkx as nx
import pandas as pd
import pytest
from typer.testing import CliRunner

from herdtag.cli import app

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
    result = json.loads(invoke("social pair.csv --json").stdout)
    weight = pytest.approx(1 / (1 + 2 ** (1 / 48)))
    assert result["ties"] == [{"a": "$<b\x07>$", "b": "=a", "weight": weight, "backbone": True}]
    assert {"id", "strength", "degree", "clustering", "community"} <= set(result["animals"][0])
    assert result["density"] == 1
    assert list(nx.read_graphml(result["files"]["graphml"])) == [r"$<b\x07>$", "=a"]
    assert pd.read_csv(result["files"]["ties"])["b"][0] == "'=a"
    assert Path(result["files"]["sociogram"]).read_bytes().startswith(b"\x89PNG")


def test_one_tick_with_no_ties(invoke):
    assert "backbone ties 0" in invoke("social pair.csv --start 2024-02-01T10:04").stdout


def test_a_cow_alone_is_shown_in_no_community(invoke):
    Path("apart.csv").write_text(PAIR + "far,2024-02-01 10:00,900,900\n")
    rows = map(str.split, invoke("social apart.csv").stdout.splitlines())
    shown = {row[0]: row[-1] for row in rows if row}
    assert (shown["far"], shown["=a"].isdigit()) == ("–", True)


def test_contacts(invoke):
    result = json.loads(invoke("contacts pair.csv --radius 5 --tolerance-s 0 --json").stdout)
    assert (result["simultaneous"], result["close"], result["pairs"][0]["share"]) == (2, 1, 0.5)
    assert "2 time groups" in invoke("contacts pair.csv --tolerance-s 300 --fixed-bins").stdout
    outcome = invoke("contacts one.csv later.csv --json")
    assert json.loads(outcome.stdout)["pairs"] == []
    assert "'c' end at 2024-01-01" in outcome.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("social one.csv", "Only one animal"),
        ("contacts one.csv", "Only one animal"),
        ("social one.csv later.csv", "'d' start at 2024-01-02"),
        ("social pair.csv --start 2025-01-01", "run from 2024-02-01"),
        ("social pair.csv --end 01/02/2024", "not a time"),
        ("social one.csv", "--column animal=NAME"),
        ("social pair.csv --start 2025-01-01", "between --start and --end"),
        ("social pair.csv --seed -1", "--seed must"),
        ("contacts pair.csv --fixed-bins", "--fixed-bins needs the bins' width"),
        ("social pair.csv --half-life-h 0", "--half-life-h must"),
        ("social pair.csv --radius nan", "--radius must"),
        ("social pair.csv --permutations -1", "--permutations must"),
        ("contacts pair.csv --radius -1", "--radius must"),
        ("contacts pair.csv --tolerance-s inf", "--tolerance-s must"),
    ],
)
def test_bad_input_writes_nothing(invoke, line, cause):
    outcome = invoke(line)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert cause in outcome.stderr
    assert not Path("o").exists()


def test_warnings_name_flags_on_screen_and_in_json(invoke):
    outcome = invoke("social pair.csv --radius 1 --json")
    assert "Try --radius " in json.loads(outcome.stdout)["warnings"][0]
    assert "Try --radius " in outcome.stderr
