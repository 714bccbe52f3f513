"""Evolution learns, repeats itself and resumes."""

import dataclasses
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

from herdtag.errors import InputError
from herdtag.plots import plot_evolution
from herdtag.plots.style import to_png
from herdtag.shepherd.game.course_file import load_course
from herdtag.shepherd.game.evolving import trainer
from herdtag.shepherd.game.evolving.network_file import load_network
from herdtag.shepherd.game.evolving.settings import Evolution
from herdtag.shepherd.game.evolving.trainer import CHECKPOINT, NETWORK, evolve
from herdtag.shepherd.game.players import rate

mpl.use("Agg")

FORMATS = Path(__file__).parents[3] / "formats"
YARD = str(FORMATS / "course-v1.yaml")
SAMPLED = Evolution(course=YARD, generations=2, hidden=2, duels=4, last_sheep=5)


def weights(path):
    return np.concatenate([part.ravel() for part in load_network(path)[0].arrays().values()])


@pytest.fixture
def finished(tmp_path):
    shutil.copy(FORMATS / "game-evolution-v1.npz", tmp_path / CHECKPOINT)
    return tmp_path


def test_the_first_checkpoint_format(finished):
    history = evolve(SAMPLED, finished)
    assert list(history["generation"]) == [1, 2]
    assert np.array_equal(weights(finished / NETWORK), weights(FORMATS / "game-network-v1.npz"))
    assert str(FORMATS) not in str(load_network(finished / NETWORK)[1])


def test_another_evolutions_checkpoint_is_refused(finished):
    with pytest.raises(InputError, match=r"other settings, courses or seed.* another `folder`"):
        evolve(SAMPLED, finished, seed=2)
    assert not (finished / NETWORK).exists()


def test_a_checkpoint_cut_short_is_refused(finished):
    (finished / CHECKPOINT).write_bytes((finished / CHECKPOINT).read_bytes()[:-50])
    with pytest.raises(InputError, match=f"{CHECKPOINT}: .*damaged"):
        evolve(SAMPLED, finished)


def test_the_plot_shows_the_history(finished):
    history = evolve(SAMPLED, finished)
    figure = plot_evolution(history)
    lines = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    assert list(lines["Way to the pen covered"].get_ydata()) == list(history["progress_fraction"])
    assert list(lines["Sheep (right axis)"].get_ydata()) == list(history["sheep"])
    mpl.pyplot.close(figure)
    with pytest.raises(InputError, match="not the history of an evolution"):
        plot_evolution(history.drop(columns="success"))


@pytest.mark.proof
def test_it_learns(tmp_path):
    history = evolve(Evolution(generations=80, last_sheep=5), tmp_path)
    assert history["success"][0] == 0
    assert history["success"][-10:].mean() > 0.8
    assert rate(str(tmp_path / NETWORK), load_course("maze"), range(5), sheep=4).success >= 0.8
    assert to_png(plot_evolution(history)).startswith(b"\x89PNG")


@pytest.mark.proof
def test_neither_jobs_nor_a_stop_changes_the_result(tmp_path, monkeypatch):
    settings = dataclasses.replace(SAMPLED, generations=14, duels=8)
    whole = evolve(settings, tmp_path / "whole", jobs=1)
    breed, bred = trainer._run_generation, []

    def stopped_once(lineage, *others):
        bred.append(len(lineage.history) + 1)
        if len(bred) == 12:
            raise KeyboardInterrupt
        return breed(lineage, *others)

    monkeypatch.setattr(trainer, "_run_generation", stopped_once)
    with pytest.raises(KeyboardInterrupt):
        evolve(settings, tmp_path / "parts", jobs=3)
    assert not (tmp_path / "parts" / NETWORK).exists()
    parts = evolve(settings, tmp_path / "parts", jobs=2)
    assert bred[12:] == [11, 12, 13, 14]
    pd.testing.assert_frame_equal(parts, whole, check_exact=True)
    evolve(settings, tmp_path / "other", seed=2)
    first, again, other = (weights(tmp_path / run / NETWORK) for run in ("whole", "parts", "other"))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.proof
@pytest.mark.parametrize(("module", "unwanted"), [("settings", "numba"), ("trainer", "torch")])
def test_what_is_not_imported(module, unwanted):
    script = f"import sys, herdtag.shepherd.game.evolving.{module}; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert unwanted not in imported
