"""Record games, and save and load them as JSON.

A recording holds positions, not commands, so a replay needs no sheep model.
"""

import dataclasses
import json
import math
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError, check_format_version
from herdtag.files import unused_path, write_atomically
from herdtag.shepherd.game.course import Course, Points
from herdtag.shepherd.game.state import Game

HUMAN = "you"

_FRAME_STEPS = 4

FORMAT = "herdtag-game"
FORMAT_VERSION = 1

_MAX_TIME_S = 86_400


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    """One player's game, in frames."""

    player: str
    times_s: NDArray[np.float64]
    places_m: Points
    """A row a frame: the dog, then each sheep."""
    penned_at_s: NDArray[np.float64]
    """For each sheep. Infinite for one that was never penned."""

    @property
    def time_s(self) -> float:
        """The time played."""
        return float(self.times_s[-1])

    @property
    def sheep(self) -> int:
        """The flock's size."""
        return len(self.penned_at_s)

    @property
    def penned(self) -> int:
        """How many were penned by the end."""
        return int(np.isfinite(self.penned_at_s).sum())

    @property
    def path_m(self) -> float:
        """How far the dog ran."""
        return float(abs(np.diff(self.places_m[:, 0])).sum())

    def places_at(self, time_s: float) -> Points:
        """Interpolate the positions between frames.

        Parameters
        ----------
        time_s
            The time from the start, which is clamped to the game's length.

        Returns
        -------
        Points
            The dog's position, and then each sheep's.
        """
        frame, share = divmod(np.interp(time_s, self.times_s, np.arange(len(self.times_s))), 1)
        around = self.places_m[int(frame) : int(frame) + 2]
        return np.asarray(around[0] + share * (around[-1] - around[0]))

    def summary(self) -> dict[str, Any]:
        """Summarise the game.

        Returns
        -------
        dict[str, Any]
            `player`, `penned`, `time_s` and `path_m`.
        """
        return {
            "player": self.player,
            "penned": self.penned,
            "time_s": self.time_s,
            "path_m": round(self.path_m, 1),
        }


@dataclasses.dataclass(frozen=True, eq=False)
class Match:
    """One or two runs from the same start."""

    course: Course
    seed: int
    runs: tuple[Run, ...]

    def summary(self) -> dict[str, Any]:
        """Return the start and the scores."""
        return {
            "course": self.course.name,
            "seed": self.seed,
            "sheep": self.runs[0].sheep,
            "runs": [run.summary() for run in self.runs],
        }


class Recorder:
    """Steps a game and keeps its frames."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self._frames = {0.0: self.places_m()}
        self._penned_at_s = np.full(len(game.sheep_m), np.inf)

    def places_m(self) -> Points:
        """Return where the dog and then each sheep is now."""
        return np.append(self.game.dog_m, self.game.sheep_m)

    def step(self, command: complex) -> None:
        """Play one step."""
        self.game.step(command)
        self._penned_at_s[self.game.is_penned & np.isinf(self._penned_at_s)] = self.game.time_s
        if self.game.steps % _FRAME_STEPS == 0:
            self._frames[self.game.time_s] = self.places_m()

    def run(self, player: str) -> Run:
        """Return the game so far, to the centimetre as it will be saved."""
        frames = {**self._frames, self.game.time_s: self.places_m()}
        places_m = np.array(list(frames.values())).round(2)
        return Run(player, np.array(list(frames)), places_m, self._penned_at_s.copy())


def save_match(match: Match, folder: Path) -> Path:
    """Write `game.json`, or the first of `game-2.json` and so on that is free."""
    content = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "herdtag_version": metadata.version("herdtag"),
        "course": match.course.as_mapping(),
        "seed": match.seed,
        "runs": [_encode_run(run) for run in match.runs],
    }
    text = json.dumps(content, separators=(",", ":"), allow_nan=False)
    return write_atomically(unused_path(folder / "game.json"), text + "\n")


def load_match(path: str | Path) -> Match:
    """Read a saved game."""
    try:
        content = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a saved game, or is cut short: {error}.") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path} is not a saved game. Give a game.json that `play` wrote.")
    check_format_version(path, content.get("format_version"), FORMAT_VERSION)
    try:
        course = Course.from_mapping(content["course"])
        runs = tuple(_decode_run(run, course) for run in content["runs"])
        if not 1 <= len(runs) <= 2 or runs[0].sheep != runs[-1].sheep:
            raise ValueError("it must hold one or two runs with the same flock")
        return Match(course, int(content["seed"]), runs)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path} is damaged: {cause}. Use another copy.") from error


def _encode_run(run: Run) -> dict[str, Any]:
    return {
        "player": run.player,
        "times_s": run.times_s.tolist(),
        "penned_at_s": [time_s if time_s < math.inf else None for time_s in run.penned_at_s],
        "east_cm": np.rint(100 * run.places_m.real).astype(int).tolist(),
        "north_cm": np.rint(100 * run.places_m.imag).astype(int).tolist(),
    }


def _decode_run(fields: dict[str, Any], course: Course) -> Run:
    times_s, east_cm, north_cm = (
        np.array(fields[key], float) for key in ("times_s", "east_cm", "north_cm")
    )
    penned_at_s = np.array([math.inf if at is None else float(at) for at in fields["penned_at_s"]])
    if not east_cm.shape == north_cm.shape == (*times_s.shape, 1 + len(penned_at_s)):
        raise ValueError("a run needs a place for the dog and each sheep at each time")
    is_rising = times_s.ndim == 1 and times_s[0] == 0 and (np.diff(times_s) > 0).all()
    if not (is_rising and times_s[-1] < _MAX_TIME_S):
        raise ValueError("times_s must rise from 0")
    places_m = east_cm / 100 + 1j * (north_cm / 100)
    if not (abs(places_m) <= abs(course.size_m)).all():
        raise ValueError("a place is outside the field")
    if not (isinstance(fields["player"], str) and fields["player"].isprintable()):
        raise ValueError("a player's name must be one line of text")
    return Run(fields["player"], times_s, places_m, penned_at_s)
