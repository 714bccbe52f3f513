"""One game in progress, and what it asks of a player."""

import cmath
import copy
import math
from collections.abc import Callable
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.shepherd.game import motion
from herdtag.shepherd.game.course import Course, Points
from herdtag.shepherd.game.survey import MAX_SHEEP, STAND_JITTER_M, survey


class Bodies(NamedTuple):
    """All that `motion.move` changes. In each array, the dog and then each sheep."""

    places_m: Points
    velocities_m_per_s: Points
    whims: Points
    """The state of each sheep's random wandering."""
    is_penned: NDArray[np.bool_]


class Game:
    """One game in progress. Positions and velocities are complex: east + 1j * north.

    Parameters
    ----------
    course
        Where it is played.
    sheep
        The flock's size, from 1 to 50.
    seed
        Fixes the start and the sheep's random wandering.
    """

    def __init__(self, course: Course, sheep: int, seed: int) -> None:
        if not 1 <= sheep <= MAX_SHEEP:
            raise InputError(f"A game takes 1 to {MAX_SHEEP} sheep, not {sheep}.")
        self.course = course
        self.steps = 0
        self._last_step = math.ceil(round(course.limit_s / motion.STEP_S, 6))
        self._rng = np.random.default_rng(seed)
        stands_m = self._rng.choice(survey(course).stands_m, sheep, replace=False)
        jitter_m = self._rng.uniform(-STAND_JITTER_M, STAND_JITTER_M, 2 * sheep).view(complex)
        places_m = np.append(course.dog_m, stands_m + jitter_m)
        self._targets_m_per_s = np.zeros_like(places_m)
        whims = self.draw_noise(1)[0]
        self.bodies = Bodies(places_m, np.zeros_like(places_m), whims, np.zeros(1 + sheep, bool))

    @property
    def dog_m(self) -> complex:
        """Where the dog is."""
        return complex(self.bodies.places_m[0])

    @property
    def sheep_m(self) -> Points:
        """Where each sheep is. Like the next two, a view that each step changes."""
        return self.bodies.places_m[1:]

    @property
    def sheep_m_per_s(self) -> Points:
        """Each sheep's velocity."""
        return self.bodies.velocities_m_per_s[1:]

    @property
    def is_penned(self) -> NDArray[np.bool_]:
        """Which sheep are in the pen."""
        return self.bodies.is_penned[1:]

    @property
    def time_s(self) -> float:
        """The time played."""
        return round(self.steps * motion.STEP_S, 6)

    @property
    def steps_left(self) -> int:
        """How many more steps the time allows."""
        return self._last_step - self.steps

    @property
    def is_over(self) -> bool:
        """Whether the flock is penned or the time is up."""
        is_penned = self.is_penned
        return int(np.count_nonzero(is_penned)) == len(is_penned) or self.steps_left <= 0

    def step(self, command: complex) -> None:
        """Simulate 0.05 s.

        Parameters
        ----------
        command
            The dog's target velocity, as a share of its top speed. A longer one is cut to 1.
        """
        if not cmath.isfinite(command):
            raise ValueError(f"A player's command must be finite, not {command}.")
        motion.move(
            *self.bodies,
            self.course.stretches_m,
            (self.course.pen_m.low_m, self.course.pen_m.high_m),
            complex(command),
            self.draw_noise(1)[0],
            self._targets_m_per_s,
        )
        self.steps += 1

    def draw_noise(self, steps: int) -> Points:
        """Draw the random numbers of the next steps. Any batching gives the same numbers.

        Parameters
        ----------
        steps
            How many steps to draw for.

        Returns
        -------
        Points
            A row for each step, with a complex normal number for each body.
        """
        return self._rng.standard_normal((steps, 2 * len(self._targets_m_per_s))).view(
            np.complex128
        )

    def fork(self) -> Self:
        """Copy the game.

        Returns
        -------
        Self
            A game that goes on from this moment, with the same random numbers.
        """
        return copy.deepcopy(self, {id(self.course): self.course})


Player: TypeAlias = Callable[[Game], complex]
"""Looks at the game before each step, and returns the dog's command. Make one for each game."""


def run_to(game: Game, place_m: complex) -> complex:
    """Steer the dog straight to a position, slowing to stop there.

    Parameters
    ----------
    game
        The game in progress.
    place_m
        The position, as east + 1j * north.

    Returns
    -------
    complex
        The command for `Game.step`.
    """
    offset_m = place_m - game.dog_m
    return offset_m / max(abs(offset_m), 1.2)
