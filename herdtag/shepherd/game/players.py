"""The players that can be watched, rated or played against, and how well they do."""

import statistics
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from herdtag.errors import InputError, did_you_mean
from herdtag.shepherd.game.algorithm import Algorithm
from herdtag.shepherd.game.course import Course
from herdtag.shepherd.game.evolving.network_file import load_network
from herdtag.shepherd.game.evolving.player import EvolvedPlayer
from herdtag.shepherd.game.recording import Recorder, Run
from herdtag.shepherd.game.state import Game, Player

FLOCKS = range(20, 51)

PLAYERS: dict[str, Callable[[Course], Player]] = {
    "algorithm": Algorithm,
    "evolved": lambda course: EvolvedPlayer(load_network()[0], course),
}


class Rating(NamedTuple):
    """A player's results over many starts.

    Attributes
    ----------
    games
        The number played.
    success, low, high
        The share of games with the whole flock penned, and its exact 95% interval.
    penned_fraction
        The mean share of the flock that was penned.
    median_time_s
        The median time of the games won, or None if there were none.
    failed_seeds
        The seeds of the games lost.
    """

    games: int
    success: float
    low: float
    high: float
    penned_fraction: float
    median_time_s: float | None
    failed_seeds: list[int]


def new_player(name: str, course: Course) -> Player:
    """Make a player for one game.

    Parameters
    ----------
    name
        A key of `PLAYERS`, or the path of an evolved network's `.npz` file.
    course
        Where it will play.

    Returns
    -------
    Player
        A function from the game to the dog's command.
    """
    if name in PLAYERS:
        return PLAYERS[name](course)
    if not Path(name).suffix and not Path(name).is_file():
        choices = f"Choose {', '.join(PLAYERS)} or the .npz file of an evolved network."
        raise InputError(f"Unknown player {name!r}. {did_you_mean(name, PLAYERS, choices)}")
    return EvolvedPlayer(load_network(name)[0], course)


def flock_for(seed: int) -> int:
    """Choose a flock's size from a seed.

    Parameters
    ----------
    seed
        Any 31 seeds in a row give every size once.

    Returns
    -------
    int
        From 20 to 50.
    """
    return FLOCKS[seed * 13 % len(FLOCKS)]


def play_out(name: str, course: Course, sheep: int, seed: int) -> Run:
    """Play one game to its end, and record it.

    Parameters
    ----------
    name
        The player, as for `new_player`.
    course, sheep, seed
        As for `Game`.

    Returns
    -------
    Run
        The positions through the game, and the score.
    """
    game, player = Game(course, sheep, seed), new_player(name, course)
    recorder = Recorder(game)
    while not game.is_over:
        recorder.step(player(game))
    return recorder.run("".join(filter(str.isprintable, Path(name).name)))


def rate(name: str, course: Course, seeds: Iterable[int], sheep: int | None = None) -> Rating:
    """Play one game for each seed, with no window.

    Parameters
    ----------
    name
        The player, as for `new_player`.
    course
        Where to play.
    seeds
        One or more starts.
    sheep
        The flock's size. By default `flock_for(seed)`.

    Returns
    -------
    Rating
        The results over all the games.
    """
    games = {}
    for seed in seeds:
        game = games[seed] = Game(course, sheep or flock_for(seed), seed)
        player = new_player(name, course)
        while not game.is_over:
            game.step(player(game))
    failed = [seed for seed, game in games.items() if not game.is_penned.all()]
    times_s = [game.time_s for game in games.values() if game.is_penned.all()]
    return Rating(
        len(games),
        len(times_s) / len(games),
        *_binomial_interval(len(times_s), len(games)),
        statistics.fmean(game.is_penned.mean() for game in games.values()),
        statistics.median(times_s) if times_s else None,
        failed,
    )


def _binomial_interval(wins: int, games: int) -> tuple[float, float]:
    from scipy.stats import binomtest  # slow to import, and the window has no use for it

    low, high = binomtest(wins, games).proportion_ci()
    return float(low), float(high)
