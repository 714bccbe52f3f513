"""The examples in the README and the docs run as written."""

import re
import shlex
from pathlib import Path

import matplotlib as mpl
import pytest
from typer.testing import CliRunner

import herdtag
from herdtag.cli import app
from tests.server.running import server_process

mpl.use("Agg")

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert found
    return found


@pytest.fixture(autouse=True)
def scratch_checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


@pytest.mark.proof
def test_the_readmes_commands(tmp_path):
    with server_process(tmp_path / "herd.db") as (_, url):
        smaller = {
            "optimize": "cows=5 seed=1,2 --budget 24 --fresh-seeds 4 --max-breaches 1",
            "demo": f"--server {url} --cows 4 --speed 3000 --duration 900",
            "shepherd eval": "--seeds 2",
            "shepherd play": "--rate 1",
        }
        for program, *words in commands("README.md"):
            if program == "make":
                assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text()
            elif [program, *words] != ["herdtag-server"]:
                more = smaller.get(words[0]) or smaller.get(" ".join(words[:2]), "")
                ended = CliRunner().invoke(app, words + more.split())
                assert (program, ended.exit_code) == ("herdtag", 0), (words, ended.output)


@pytest.mark.proof
def test_the_examples_cows_are_drawn_in_counting_order():
    (axes,) = herdtag.plots.plot_alerts(herdtag.score_health("examples/collars.csv")).axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    assert names == [f"simulated-{number}" for number in range(1, 13)]


def test_the_examples_hold_what_their_readme_says():
    found = herdtag.fit("examples/trial.csv")
    assert found.p_initial.low < 0.35 < found.p_initial.high
    assert len(herdtag.read_tracks("examples/collars.csv").by_animal()) == 12


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}

    pages = sorted(ROOT.glob("docs/*.md"))
    for page in (ROOT / "README.md", *pages):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)
    assert all(f"(docs/{page.name})" in (ROOT / "README.md").read_text() for page in pages)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_examples(page, capsys):
    for block in blocks(page, "python"):
        exec(block, {})
    assert "cue bursts" in capsys.readouterr().out


def test_the_saved_sweep():
    for block in blocks("docs/sweeps.md", "yaml"):
        path = Path(block.split()[1])
        path.parent.mkdir(parents=True)
        path.write_text(block)
    line = "sweep --config-dir my-conf experiment=zones --dry-run"
    assert CliRunner().invoke(app, line).stdout.startswith("96 runs")
