"""The docs' examples run as written, and their links, paths, names and flags exist."""

import pkgutil
import re
import shlex
from pathlib import Path

import matplotlib as mpl
import pytest
import typer
from typer.testing import CliRunner

import herdtag
from herdtag.cli import app
from tests.server.running import server_process

mpl.use("Agg")

ROOT = Path(__file__).parents[1]
MANUAL = sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))
PAGES = ["README.md", "CHANGELOG.md", "examples/README.md", *MANUAL]
SOURCE_FOLDERS = r"(?:\.ci|benchmarks|conf|docs|examples|firmware|herdtag|notebooks|server|tests)"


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
            "replay": "seed=1",
            "shepherd eval": "--seeds 2",
            "shepherd play": "--rate 1",
        }
        for program, *words in commands("README.md"):
            if program == "make":
                assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text()
            elif [program, *words] != ["herdtag-server"]:
                more = smaller.get(words[0]) or smaller.get(" ".join(words[:2]), "")
                more = "seed=1,2 --budget 24 --fresh-seeds 4" if "--lightest" in words else more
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


def prose(path):
    return re.sub(r"```.*?```", "", path.read_text(), flags=re.DOTALL)


def links(page):
    """Return the file and the anchor of each link that stays inside the project."""
    source = ROOT / page
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(source))
    return [((source.parent / path if path else source).resolve(), at) for path, at in found]


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), (target, anchor)


def test_the_readme_leads_to_every_page():
    linked = {target for target, _ in links("README.md")}
    assert {(ROOT / page).resolve() for page in ["CHANGELOG.md", *MANUAL]} <= linked


def test_every_picture_is_shown():
    linked = {target for page in PAGES for target, _ in links(page)}
    assert {path.resolve() for path in ROOT.glob("docs/images/*")} <= linked


@pytest.mark.parametrize("page", PAGES)
def test_source_paths_exist(page):
    # A leading space or quote, so that neither a URL nor my-conf/ matches.
    paths = re.findall(rf"""[ `"@]({SOURCE_FOLDERS}/[\w./-]*)""", (ROOT / page).read_text())
    gymnasium_id = "herdtag/Shepherd-v0"
    assert [path for path in paths if path != gymnasium_id and not (ROOT / path).exists()] == []


def test_dotted_python_names_exist():
    text = "".join(prose(ROOT / page) for page in PAGES)
    for name in set(re.findall(r"`(herdtag(?:\.\w+)+)", text)) - {"herdtag.json"}:
        if not name.startswith("herdtag.shepherd.physics"):  # it needs an extra
            pkgutil.resolve_name(name)


@pytest.mark.parametrize("page", [page for page in PAGES if "```sh" in (ROOT / page).read_text()])
def test_commands_and_flags_exist(page):
    for program, *words in commands(page):
        if program == "herdtag":
            command = typer.main.get_command(app)
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            flags = {flag for each in command.params for flag in each.opts + each.secondary_opts}
            assert {word for word in words if word.startswith("--")} <= flags


@pytest.mark.parametrize("page", ["README.md", "docs/guide/python.md"])
def test_python_examples(page, capsys):
    for block in blocks(page, "python"):
        exec(block, {})
    assert "cue bursts" in capsys.readouterr().out


@pytest.mark.proof
def test_the_social_guides_python():
    for block in blocks("docs/guide/social-and-health.md", "python"):
        exec(block, {})


def test_the_saved_sweep():
    for block in blocks("docs/guide/sweeps.md", "yaml"):
        path = Path(block.split()[1])
        path.parent.mkdir(parents=True)
        path.write_text(block)
    line = "sweep --config-dir my-conf experiment=zones --dry-run"
    assert CliRunner().invoke(app, line).stdout.startswith("96 runs")
