"""What only a real process can show: signals, a full disk and start-up."""

import json
import resource
import signal
import subprocess
import sys

import pytest
import xarray as xr

import herdtag

OVERRIDES = ["controller.warning_m=5,10", "seed=range(0,200)"]
COMMAND = [sys.executable, "-m", "herdtag", "sweep", *OVERRIDES, "--json", "--out", "out"]
NOT_NEEDED_TO_CHECK_INPUT = {
    *("matplotlib", "jinja2", "h5py", "h5netcdf", "scipy.stats", "scipy.special", "sklearn"),
    *("SALib", "pymoo", "torch", "distributed", "herdtag.shepherd.task", "herdtag.social.health"),
}


@pytest.fixture(scope="module")
def uninterrupted():
    return herdtag.sweep(OVERRIDES)


def assert_resumes(folder, uninterrupted):
    assert not (folder / "out/results.nc").exists()
    ended = subprocess.run(COMMAND, cwd=folder, capture_output=True, text=True, check=True)
    assert "Compiling" not in ended.stderr
    assert 0 < json.loads(ended.stdout)["reused"] < 400
    xr.testing.assert_identical(herdtag.load(folder / "out"), uninterrupted)


@pytest.mark.proof
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_resume_after_a_signal(tmp_path, uninterrupted, stop):
    def restore_sigint():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it ignored

    process = subprocess.Popen(
        [*COMMAND, "--jobs", "1"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=restore_sigint,
    )
    for _ in range(4):  # tenths of the sweep
        assert process.stderr.readline().startswith("Runs")
    process.send_signal(stop)
    stderr = process.communicate()[1]
    if stop == signal.SIGINT:
        assert process.returncode == 130
        assert "--out out" in stderr
        assert "Traceback" not in stderr
    assert_resumes(tmp_path, uninterrupted)


@pytest.mark.proof
def test_resume_after_a_full_disk(tmp_path, uninterrupted):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (250_000, 250_000))

    ended = subprocess.run(
        COMMAND, cwd=tmp_path, capture_output=True, text=True, preexec_fn=limit_file_size
    )
    assert (ended.returncode, ended.stdout) == (1, "")
    assert "runs.sqlite" in ended.stderr
    assert "Traceback" not in ended.stderr
    assert_resumes(tmp_path, uninterrupted)


def imported_by(line, folder, exit_code):
    command = [sys.executable, "-X", "importtime", "-m", "herdtag", *line.split()]
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert ended.returncode == exit_code, ended.stderr[-1000:]
    imported = {each.rpartition("|")[2].strip() for each in ended.stderr.splitlines()}
    assert "typer" in imported
    return imported


def test_help_imports_nothing_heavy(tmp_path):
    imported = imported_by("sweep --help", tmp_path, 0)
    assert not imported & {"numpy", "numba", "hydra", "matplotlib", "xarray"}


@pytest.mark.parametrize(
    "line",
    [
        "sweep cows=-3",
        "sweep controller.warnig_m=3",
        "optimize --budget 5",
        "sensitivity --samples 100",
        "compare cows=1,2,3",
        "plot gone.nc",
    ],
)
def test_a_refusal_imports_nothing_that_draws_saves_or_searches(tmp_path, line):
    assert not imported_by(line, tmp_path, 2) & NOT_NEEDED_TO_CHECK_INPUT


def test_sim_imports_nothing_that_draws_saves_or_searches(tmp_path):
    assert not imported_by("sim cows=1 days=0.01", tmp_path, 0) & NOT_NEEDED_TO_CHECK_INPUT
