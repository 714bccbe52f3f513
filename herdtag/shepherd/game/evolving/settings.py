"""The settings of an evolution. The defaults, with seed 1, make the shipped network."""

import dataclasses
from typing import ClassVar

from herdtag.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class Evolution(Settings):
    """How the game's network is evolved.

    The parameters are the `evolve.*` keys, which `herdtag keys --task training` describes.
    """

    group: ClassVar[str] = "evolve"

    course: str | None = setting(
        None, "The one course to evolve on, or its file. By default, all three built-in courses"
    )
    generations: int = setting(1000, "Generations of evolution", 1, 100_000)
    hidden: int = setting(16, "Units in the network's hidden layer", 1, 256)
    first_sheep: int = setting(5, "The largest flock in the first generation", 1, 50)
    last_sheep: int = setting(50, "The largest flock in the last quarter of the generations", 1, 50)
    duels: int = setting(48, "Duels in a generation, each between two opposite mutants", 1, 10_000)
    duel_s: float = setting(10.0, "How long each mutant plays in a duel", 1, 1800)
    mutation: float = setting(0.13, "Standard deviation of a weight's mutation", 1e-4, 10)
    inheritance: float = setting(
        0.014, "Typical change in a network weight in one generation", 1e-5, 10
    )
    strays: float = setting(
        0.25, "Share of duels that start with one sheep moved away from the flock", 0, 1
    )
