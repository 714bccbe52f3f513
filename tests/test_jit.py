import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import herdtag
from herdtag import jit

CALLER = """
from herdtag.jit import kernel
from herdtag.tag.callee import answer

@kernel
def ask():
    return answer()
"""
CALLEE = """
from herdtag.jit import inlined

@inlined
def answer():
    return {}
"""


@pytest.fixture
def package(tmp_path):
    """A herdtag that holds only jit.py and one kernel."""
    package = tmp_path / "herdtag"
    for folder in (package, package / "tag", package / "sim", package / "sim/land"):
        folder.mkdir()
        (folder / "__init__.py").touch()
    shutil.copy(jit.__file__, package)
    (package / "tag/caller.py").write_text(CALLER)
    (package / "tag/callee.py").write_text(CALLEE.format(1))
    return package


def run_python(package, *arguments, **variables):
    """Run Python with this copy of herdtag, and no cache folder but those in `variables`."""
    chosen = ("NUMBA_", "XDG_", "MPLCONFIGDIR")
    env = {name: value for name, value in os.environ.items() if not name.startswith(chosen)}
    env |= {"PYTHONPATH": str(package.parent), **variables}
    command = [sys.executable, "-B", *arguments]
    ended = subprocess.run(command, cwd=package.parent, env=env, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout.strip(), ended.stderr


def run_kernel(package, **variables):
    script = "from herdtag.tag.caller import ask; print(ask())"
    return run_python(package, "-c", script, **variables)


def block_caches(package):
    """Put a file where each cache folder would go, and return a home that cannot be made.

    Permissions would not stop root.
    """
    for folder in {path.parent for path in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    return str(package / "__pycache__/home")


@pytest.mark.proof
def test_compiles_once_and_again_when_a_callee_in_another_file_changes(package):
    def ask(answer):
        (package / "tag/callee.py").write_text(CALLEE.format(answer))
        printed, notice = run_kernel(package)
        return printed, "Compiling. This happens only the first time" in notice

    assert [ask(1), ask(1), ask(2)] == [("1", True), ("1", False), ("2", True)]


def test_a_kernel_runs_with_no_writable_cache_and_leaves_none_in_tmp(package, tmp_path):
    printed, notice = run_kernel(package, HOME=block_caches(package), TMPDIR=str(tmp_path))
    assert printed == "1"
    assert "every run" in notice
    assert "NUMBA_CACHE_DIR" in notice
    assert not list(tmp_path.rglob("*.nb[ic]"))


@pytest.mark.proof
def test_the_cache_folder_that_the_notice_advises_is_used(package, tmp_path):
    variables = {"HOME": block_caches(package), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert "first time" in run_kernel(package, **variables)[1]
    assert run_kernel(package, **variables) == ("1", "")


@pytest.mark.proof
def test_a_command_runs_and_draws_from_a_read_only_install_with_no_home(tmp_path):
    package = tmp_path / "herdtag"
    ignored = shutil.ignore_patterns("__pycache__", "conf")
    shutil.copytree(Path(herdtag.__file__).parent, package, ignore=ignored)
    shutil.copytree(Path(__file__).parents[1] / "conf", package / "conf", ignore=ignored)
    command = ["-m", "herdtag", "sim", "--cows", "1", "--days", "0.1", "--plot", "--out", "out"]
    _, notices = run_python(package, *command, HOME=block_caches(package))
    assert notices.count("Compiling. This happens on every run") == 1
    assert list((tmp_path / "out").glob("*.png"))


@pytest.mark.parametrize("left_behind", ["", "moved/__pycache__"])
def test_the_digest_refuses_a_folder_that_has_moved(package, monkeypatch, left_behind):
    (package / left_behind).mkdir(parents=True, exist_ok=True)
    monkeypatch.setattr(jit, "_PACKAGE", package)
    with pytest.raises(ValueError, match="moved holds no Python source"):
        jit.source_digest.__wrapped__(("tag", "moved"))


def test_every_folder_that_a_kernel_may_call_is_there():
    for folders in jit._CALLEE_FOLDERS.values():
        assert jit.source_digest(folders)
