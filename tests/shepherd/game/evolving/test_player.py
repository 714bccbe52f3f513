"""The evolved player: its file, its senses and its play. Compiling it is left to the proofs."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from herdtag.cli import app
from herdtag.errors import InputError
from herdtag.jit import _bytes_digest
from herdtag.shepherd.game.course_file import BUILT_IN, load_course
from herdtag.shepherd.game.evolving.network_file import SHIPPED, load_network
from herdtag.shepherd.game.evolving.player import (
    SENSES,
    CourseGrids,
    EvolvedPlayer,
    _roll_out,
    compute_features,
    compute_shared_features,
    run_network,
)
from herdtag.shepherd.game.evolving.settings import Evolution
from herdtag.shepherd.game.players import new_player, play_out
from herdtag.shepherd.game.state import Game
from herdtag.shepherd.game.survey import CELL_M, survey
from herdtag.shepherd.learning.archives import Archive, read_archive, write_archive

FORMATS = Path(__file__).parents[3] / "formats"
SAMPLE = FORMATS / "game-network-v1.npz"
YARD = FORMATS / "course-v1.yaml"
SWITCHBACK = Path(__file__).parents[1] / "switchback.yaml"


def features_of(game, sheep):
    grids, features = CourseGrids.from_course(game.course), np.empty(len(SENSES), np.float32)
    frame = compute_features(
        sheep, compute_shared_features(game.bodies, grids), game.bodies, grids, features
    )
    return features, frame


def test_the_first_network_format():
    network, made = load_network(SAMPLE)
    assert [weights.shape for weights, _ in network.layers] == [(15, 2), (2, 3)]
    assert (made["seed"], made["generations"], made["settings"]["course"]) == (1, 2, "yard")


def test_the_shipped_network_was_made_by_the_defaults():
    made = load_network()[1]
    assert (made["settings"], made["seed"]) == (dataclasses.asdict(Evolution()), 1)
    assert made["courses"] == [load_course(name).as_mapping() for name in BUILT_IN]
    assert SHIPPED.stat().st_size < 10_000


@pytest.mark.parametrize(
    ("arrays", "about", "message"),
    [
        ({}, {"senses": SENSES[::-1]}, "other senses"),
        ({"biases_0": np.zeros(3)}, {}, "biases_0 array is missing, misshapen"),
        ({"biases_1": np.full(3, np.nan)}, {}, "not finite"),
        ({"biases_1": np.full(3, 1e30)}, {}, "no weight over"),
        ({"weights_2": np.eye(3), "biases_2": np.zeros(3)}, {}, "one hidden layer"),
    ],
)
def test_an_unusable_network_is_refused(arrays, about, message, tmp_path):
    sound = read_archive(SAMPLE, "game network")
    changed = Archive({**sound.arrays, **arrays}, sound.about | about)
    with pytest.raises(InputError, match=rf"mine\.npz: .*{message}"):
        load_network(write_archive(tmp_path / "mine.npz", "game network", changed))


@pytest.mark.parametrize(
    ("rival", "message"),
    [
        ("evolvd", "Did you mean evolved"),
        ("absent.npz", "absent.npz: there is no such file"),
        (YARD, "this is not a game network file"),
        (FORMATS / "game-evolution-v1.npz", "this is a game evolution checkpoint file"),
    ],
)
def test_a_wrong_rival(rival, message):
    ended = CliRunner().invoke(app, ["shepherd", "play", "--rate", "1", "--rival", str(rival)])
    assert (ended.exit_code, ended.stdout) == (2, "")
    assert message in ended.stderr


def test_an_edit_to_the_sheep_or_the_senses_misses_the_cache():
    digest = _bytes_digest(("shepherd/game", "shepherd/game/evolving"))
    assert digest in _roll_out.py_func.__qualname__


@pytest.mark.parametrize("name", BUILT_IN)
def test_no_fence_lies_before_a_waypoint(name):
    course = load_course(name)
    grids = survey(course)
    east, north = np.nonzero(np.isfinite(grids.remaining_m))
    runs_m = np.linspace(CELL_M * (east + 1j * north), grids.waypoint_m[east, north], 20)
    assert course.clearance_m(runs_m).min() > 0.15  # the samples are under 0.3 m apart


@pytest.mark.proof
@pytest.mark.parametrize("name", [*BUILT_IN, SWITCHBACK], ids=[*BUILT_IN, "switchback"])
def test_the_compiled_run_is_the_game_and_pens_the_flock(name):
    course = load_course(name)
    game, player = Game(course, 30, 1000), new_player("evolved", course)
    compiled = game.fork()
    while not game.is_over:
        game.step(player(game))
    for steps in (40, 400, 10**6):
        run_network(compiled, load_network()[0], steps)
    assert compiled.steps == game.steps
    assert np.array_equal(compiled.bodies, game.bodies)
    assert game.is_penned.all()


@pytest.mark.proof
def test_the_compiled_run_stops_when_time_is_up():
    course = dataclasses.replace(load_course(YARD), limit_s=3.02)
    run_network(game := Game(course, 5, 0), load_network()[0], 10**6)
    assert game.time_s == play_out("evolved", course, 5, 0).time_s == 3.05


@pytest.mark.proof
def test_the_command_is_the_numpy_networks_weighted_answer():
    network, game = load_network()[0], Game(load_course("maze"), 30, 3)
    run_network(game, network, 600)
    features, frames = zip(*(features_of(game, sheep) for sheep in range(1, 31)), strict=True)
    outputs = network(np.array(features)).astype(float)
    velocities = (outputs[:, :2] * np.array(frames)).sum(axis=1)
    expected = np.average(velocities, weights=np.exp(4 * outputs[:, 2]))
    assert EvolvedPlayer(network, game.course)(game) == pytest.approx(expected, abs=1e-3)


@pytest.mark.proof
def test_a_hidden_sheep_is_sensed_by_the_way_round_the_fence():
    game = Game(load_course("gap"), 1, 0)
    for dog_m, sheep_m in ((28 + 30j, 32 + 30j), (32 + 30j, 28 + 30j)):
        game.bodies.places_m[:] = dog_m, sheep_m
        features, frame = features_of(game, 1)
        assert features[SENSES.index("is_hidden")] == 1
        assert frame.ahead.imag < -0.9  # the gap is to the south


@pytest.mark.proof
def test_it_leaves_the_flock_to_fetch_stragglers_from_dead_ends():
    game = Game(load_course("maze"), 20, 0)
    game.sheep_m[:2] = 59 + 1j, 13 + 19j
    run_network(game, load_network()[0], 10**6)
    assert game.is_penned.all()


@pytest.mark.proof
def test_a_sheep_with_no_route_leaves_the_command_finite():
    course = load_course(YARD)
    coop = (5 + 1j, 8 + 1j, 8 + 4j, 5 + 4j, 5 + 1j)
    game = Game(dataclasses.replace(course, fences_m=(*course.fences_m, coop)), 3, 0)
    game.sheep_m[0] = 6.5 + 2.5j
    assert np.isfinite(new_player("evolved", game.course)(game))


@pytest.mark.proof
def test_a_file_is_rated_and_recorded_by_its_name():
    line = ["shepherd", "play", str(YARD), "--rate", "2", "--json", "--rival", str(SHIPPED)]
    assert json.loads(CliRunner().invoke(app, line).stdout)["yard"]["success"] == 1
    assert play_out(str(SAMPLE), load_course(YARD), 1, 0).player == SAMPLE.name
