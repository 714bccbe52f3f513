"""Evolve a network: an evolution strategy with one parent and mirrored mutations.

In each generation the parent plays a game on each course. Pairs of opposite mutants then play on
from moments of those games, and the child takes a share of each winner's mutation. So most
mutations are tried where the parent spends its time, which is where it is stuck.
"""

import dataclasses
import math
from concurrent.futures import Executor, ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from herdtag.console import progress_bar
from herdtag.errors import InputError, Option
from herdtag.files import output_folder
from herdtag.jit import hot_kernel
from herdtag.readers.files import naming
from herdtag.shepherd.game.course import Course
from herdtag.shepherd.game.course_file import BUILT_IN, load_course
from herdtag.shepherd.game.evolving.network_file import save_network
from herdtag.shepherd.game.evolving.player import (
    DECISION_STEPS,
    OUTPUTS,
    SENSES,
    CourseGrids,
    longest_route_m,
    route_length_m,
    run_network,
)
from herdtag.shepherd.game.evolving.settings import Evolution
from herdtag.shepherd.game.motion import STEP_S
from herdtag.shepherd.game.players import FLOCKS, flock_for
from herdtag.shepherd.game.state import Bodies, Game
from herdtag.shepherd.game.survey import CELL_M, survey
from herdtag.shepherd.learning.archives import Archive, read_archive, write_archive
from herdtag.shepherd.learning.network import Network

CHECKPOINT, NETWORK = "evolution-checkpoint.npz", "evolved.npz"

_Genes: TypeAlias = NDArray[np.float64]
"""A network's weights and biases, in one row."""

_HISTORY = ("sheep", "success", "penned_fraction", "progress_fraction", "time_fraction")

_KIND = "game evolution checkpoint"
_MOMENTUM = 0.8

_SNAPSHOT_STEPS = 20 * DECISION_STEPS
_STRAY_M = 15.0  # from the dog, so that a duel leaves time to fetch the stray
_STRAY_ROOM_M = 1.0
_LAST_SHEEP_WEIGHT = 0.7  # with less, it pays to pen a few sheep and leave the rest
_SAVED_M_PER_S = 1.0  # what a second to spare is worth: about a driven flock's pace

_GAME_SEEDS = (10**6, 10**9)  # those below are left for rating

_CHECKPOINT_GENERATIONS = 10
_FULL_FLOCK_PROGRESS = 0.75


@dataclasses.dataclass(frozen=True, eq=False)
class _EvolutionState:
    """The parent's genes, their momentum (`drift`), and a row of `_HISTORY` a generation.

    The fields' names are those of the checkpoint's arrays.
    """

    genes: _Genes
    drift: _Genes
    history: NDArray[np.float64]

    @classmethod
    def random_start(cls, hidden: int, rng: np.random.Generator) -> Self:
        """Start with a random hidden layer and zero outputs: a dog that stands still."""
        first = rng.normal(0, len(SENSES) ** -0.5, (len(SENSES) + 1) * hidden)
        genes = np.append(first, np.zeros((hidden + 1) * len(OUTPUTS)))
        return cls(genes, np.zeros_like(genes), np.empty((0, len(_HISTORY))))

    def advance_generation(
        self, gradient: _Genes, step: float, scores: NDArray[np.float64]
    ) -> "_EvolutionState":
        """Return the next generation. A `gradient` of variance 1 moves a gene by about `step`."""
        drift = _MOMENTUM * self.drift + math.sqrt(1 - _MOMENTUM**2) * gradient
        return _EvolutionState(self.genes + step * drift, drift, np.vstack([self.history, scores]))

    def save(self, path: Path, recipe: dict[str, Any]) -> Path:
        """Write a checkpoint of the evolution that `recipe` describes."""
        return write_archive(path, _KIND, Archive(dataclasses.asdict(self), {"recipe": recipe}))

    def restore(self, path: Path, recipe: dict[str, Any]) -> "_EvolutionState":
        """Return the state in a checkpoint, which must have this `recipe` and this many genes."""
        with naming(path):
            archive = read_archive(path, _KIND)
            if archive.about.get("recipe") != recipe:
                raise InputError(
                    "it comes from other settings, courses or seed. Give those, or another ",
                    Option("folder"),
                    ".",
                )
            genes, drift = (archive.numbers(name, len(self.genes)) for name in ("genes", "drift"))
            return _EvolutionState(genes, drift, archive.numbers("history", None, len(_HISTORY)))


class _Duel(NamedTuple):
    """An antithetic pair of mutants, and the game state from which both play."""

    start: Game
    mutants: tuple[Network, Network]
    seconds: float

    def margin_m(self) -> float:
        """Play both, and return how much nearer the pen the first left the flock."""
        first_m, second_m = (self._compute_cost_m(mutant) for mutant in self.mutants)
        return second_m - first_m

    def _compute_cost_m(self, network: Network) -> float:
        game = self.start.fork()
        run_network(game, network, round(self.seconds / STEP_S))
        return _compute_cost_to_go_m(game) + _SAVED_M_PER_S * game.time_s


def evolve(settings: Evolution, folder: Path, seed: int = 1, jobs: int = 1) -> pd.DataFrame:
    """Evolve a player for the game, and write it as `evolved.npz`.

    Parameters
    ----------
    settings
        The `evolve.*` keys.
    folder
        The output folder. If it holds a checkpoint, the evolution resumes.
    seed
        Fixes the result.
    jobs
        Threads to use. It changes no result.

    Returns
    -------
    pandas.DataFrame
        A row for each generation, with the means over the parent's games, one on each course:
        `sheep`, `success`, `penned_fraction`, `progress_fraction` and `time_fraction`.
    """
    courses = [load_course(name) for name in ([settings.course] if settings.course else BUILT_IN)]
    recipe = _build_recipe(settings, courses, seed)
    checkpoint = output_folder(folder) / CHECKPOINT
    state = _EvolutionState.random_start(settings.hidden, np.random.default_rng([seed, 0]))
    if checkpoint.exists():
        state = state.restore(checkpoint, recipe)
    elif (folder / NETWORK).exists():
        raise InputError(
            f"{folder / NETWORK} would be replaced. Choose another ", Option("folder"), "."
        )
    done, last = len(state.history), settings.generations
    with ThreadPoolExecutor(jobs) as pool, progress_bar("Generations", last, done) as advance:
        for generation in range(done + 1, last + 1):
            rng = np.random.default_rng([seed, generation])
            state = _run_generation(state, settings, courses, rng, pool)
            if generation % _CHECKPOINT_GENERATIONS == 0 or generation == last:
                state.save(checkpoint, recipe)
            advance(1)
    made = {**recipe, "generations": last, "herdtag_version": metadata.version("herdtag")}
    save_network(_unpack_network(state.genes), made, folder / NETWORK)
    history = pd.DataFrame(state.history, columns=_HISTORY)
    history.insert(0, "generation", history.index + 1)
    return history


def _unpack_network(genes: _Genes) -> Network:
    """Unpack a vector of genes into a network."""
    values = genes.astype(np.float32)
    hidden = (len(genes) - len(OUTPUTS)) // (len(SENSES) + 1 + len(OUTPUTS))
    first = values[: (len(SENSES) + 1) * hidden].reshape(-1, hidden)
    second = values[first.size :].reshape(-1, len(OUTPUTS))
    return Network(((first[:-1], first[-1]), (second[:-1], second[-1])))


def _take_snapshots(game: Game, network: Network) -> list[Game]:
    """Play a game to its end, and return a copy of its state from every few seconds."""
    snapshots = []
    while not game.is_over:
        snapshots.append(game.fork())
        run_network(game, network, _SNAPSHOT_STEPS)
    return snapshots


def _add_stray(game: Game, rng: np.random.Generator) -> Game:
    """Return a fork in which a loose sheep stands somewhere else, on either side of any fence."""
    grids, game = survey(game.course), game.fork()
    is_roomy = np.isfinite(grids.remaining_m) & (grids.clearance_m >= _STRAY_ROOM_M)
    east, north = np.nonzero(is_roomy)
    places_m = CELL_M * (east + 1j * north)
    apart_m = abs(places_m - game.dog_m)
    place_m = rng.choice(places_m[apart_m <= max(_STRAY_M, apart_m.min())])
    if abs(game.bodies.places_m - place_m).min() >= _STRAY_ROOM_M:
        game.sheep_m[rng.choice(np.flatnonzero(~game.is_penned))] = place_m
    return game


def _compute_cost_to_go_m(game: Game) -> float:
    """Return a blend of two routes to the pen: the last sheep's, and the average sheep's."""
    return _blend_routes_m(game.bodies, CourseGrids.from_course(game.course))


@hot_kernel
def _blend_routes_m(bodies: Bodies, grids: CourseGrids) -> float:
    flock = len(bodies.places_m) - 1
    total_m = 0.0
    for sheep in range(1, 1 + flock):
        total_m += route_length_m(sheep, bodies, grids)
    return (
        _LAST_SHEEP_WEIGHT * longest_route_m(bodies, grids)
        + (1 - _LAST_SHEEP_WEIGHT) * total_m / flock
    )


def _build_recipe(settings: Evolution, courses: list[Course], seed: int) -> dict[str, Any]:
    """Return all that decides the result. A course is given whole, and not by its path."""
    named = dataclasses.replace(settings, course=settings.course and courses[0].name)
    return {
        "settings": dataclasses.asdict(named),
        "seed": int(seed),
        "courses": [course.as_mapping() for course in courses],
    }


def _run_generation(
    state: _EvolutionState,
    settings: Evolution,
    courses: list[Course],
    rng: np.random.Generator,
    pool: Executor,
) -> _EvolutionState:
    """Play one generation. Threads only play: every random choice is made here, in order."""
    progress = len(state.history) / settings.generations
    games = [_new_game(course, settings, progress, rng) for course in courses]
    played = list(pool.map(_take_snapshots, games, [_unpack_network(state.genes)] * len(games)))
    mutations = rng.standard_normal((settings.duels, len(state.genes)))
    duels = []
    for number, change in enumerate(settings.mutation * mutations):
        snapshots = played[number % len(played)]
        start = snapshots[rng.integers(len(snapshots))]
        if rng.random() < settings.strays:
            start = _add_stray(start, rng)
        mutants = _unpack_network(state.genes + change), _unpack_network(state.genes - change)
        duels.append(_Duel(start, mutants, settings.duel_s))
    margins_m = np.fromiter(pool.map(_Duel.margin_m, duels), float)
    # Steps shrink to nothing, so that the last parent owes little to luck.
    step = settings.inheritance * (1 - progress)
    scores = [
        _score_game(snapshots[0], game) for snapshots, game in zip(played, games, strict=True)
    ]
    return state.advance_generation(
        _estimate_gradient(mutations, margins_m), step, np.mean(scores, axis=0)
    )


def _new_game(
    course: Course, settings: Evolution, progress: float, rng: np.random.Generator
) -> Game:
    """Start a game. Flocks grow with `progress`: small ones are quick, and expose strays."""
    growth = (settings.last_sheep / settings.first_sheep) ** min(progress / _FULL_FLOCK_PROGRESS, 1)
    seed = int(rng.integers(*_GAME_SEEDS))
    sheep = round(settings.first_sheep * growth * flock_for(seed) / max(FLOCKS))
    return Game(course, max(sheep, 1), seed)


def _estimate_gradient(mutations: _Genes, margins_m: NDArray[np.float64]) -> _Genes:
    """Estimate the gradient. Pairs are weighted by their margin's rank, to resist outliers."""
    shares = np.sign(margins_m) * (1 + abs(margins_m).argsort(kind="stable").argsort())
    # Not BLAS, whose sums vary by machine.
    gradient: _Genes = (shares[:, None] * mutations).sum(axis=0)
    return gradient / max(math.sqrt((shares**2).sum()), 1)


def _score_game(start: Game, end: Game) -> tuple[float, ...]:
    """Return a game's scores in the order of `_HISTORY`."""
    return (
        len(end.is_penned),
        float(end.is_penned.all()),
        float(end.is_penned.mean()),
        1 - _compute_cost_to_go_m(end) / _compute_cost_to_go_m(start),
        end.time_s / end.course.limit_s,
    )
