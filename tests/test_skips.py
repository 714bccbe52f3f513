"""The rules of the top conftest.py, by which `.ci/run` runs every test once."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SETTINGS = """
[pytest]
addopts = -ra -p xdist --doctest-modules --import-mode=importlib
markers = realdata
"""
TESTS = """
import pathlib, pytest

def test_quick(): pass

def test_needs_a_program():
    if not pathlib.Path("installed").exists():
        pytest.skip("the program is not installed")

@pytest.mark.realdata
def test_reads_public_data():
    pytest.skip("the data is absent")
"""
IMPORTS = """
'''
>>> 1 + 1
2
'''
import pathlib
if not pathlib.Path("installed").exists():
    raise ModuleNotFoundError("No module named '{}'")
def fit(): pass
"""


@pytest.fixture
def run_pytest(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    (tmp_path / "pytest.ini").write_text(SETTINGS)
    (tmp_path / "herdtag_toy").mkdir()
    (tmp_path / "herdtag_toy/__init__.py").touch()
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # they take seconds to import

    def run(*flags):
        command = [sys.executable, "-m", "pytest", *flags]
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return ended.returncode, ended.stdout

    return run


def test_what_skips_at_first_must_pass_later(run_pytest, tmp_path):
    (tmp_path / "test_some.py").write_text(TESTS)
    (tmp_path / "herdtag_toy/cloning.py").write_text(IMPORTS.format("torch"))
    (tmp_path / "herdtag_toy/trainer.py").write_text("from herdtag_toy.cloning import fit")
    code, said = run_pytest("-n1", "--save-passed=passed")
    assert code == 0, said
    assert "trainer.py:1: needs the learn extra" in said
    assert (tmp_path / "passed").read_text() == "test_some.py::test_quick\n"

    rest = ("-n1", "--deselect-passed=passed", "--forbid-skips")
    code, said = run_pytest(*rest)
    assert code == 1
    assert {line for line in said.splitlines() if line.startswith("May not skip")} == {
        "May not skip: herdtag_toy/cloning.py",
        "May not skip: herdtag_toy/trainer.py",
        "May not skip: test_some.py::test_needs_a_program",
    }

    (tmp_path / "installed").touch()
    code, said = run_pytest(*rest)
    assert code == 0, said
    assert "2 passed, 1 skipped" in said


def test_a_missing_module_of_no_extra_is_an_error(run_pytest, tmp_path):
    (tmp_path / "reader.py").write_text(IMPORTS.format("shapely"))
    code, said = run_pytest()
    assert code != 0
    assert "ERROR reader.py" in said
