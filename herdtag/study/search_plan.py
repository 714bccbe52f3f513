"""Decide what a search varies, what it guards against, and on which seeds."""

import dataclasses
import hashlib
import math
import shlex
from collections.abc import Iterable
from typing import NamedTuple

from herdtag.errors import InputError, Option
from herdtag.study import plan as plans
from herdtag.study.fronts import POINT, Limit
from herdtag.study.journal import Identity
from herdtag.study.overrides import Span, sample_unit_cube, values_at
from herdtag.study.plan import Dimensions
from herdtag.study.request import DESIGN, SAMPLES, SEED, Choice, DefaultSpace, Request

DEFAULT_BUDGET = 300
DEFAULT_FRESH_SEEDS = 32
POPULATION = 20
MAX_POINTS = 24  # of each front, to score again

DEFAULT_SEEDS = list(range(8))
_DIGITS = 2  # a few hundred steps a key: finer than the runs can tell, and short to read
_PROBES = 256  # tries at finding a setting that breaks no joint limit


class Front(NamedTuple):
    """One search: the levers that it holds at a listed value, and those that it varies."""

    choice: Choice
    spans: dict[str, Span]
    allowed: tuple[float, ...] = ()
    """A point of the unit cube that breaks no joint limit."""

    def at(self, unit_point: Iterable[float]) -> Choice:
        """Return the levers at one point of the unit cube."""
        return self.choice | values_at(self.spans, unit_point, _DIGITS)


@dataclasses.dataclass(frozen=True)
class Search:
    """A checked request to optimise."""

    request: Request
    fronts: list[Front]
    worlds: Dimensions
    """Each setting is run in all of these, and judged by its worst."""
    limits: list[Limit]
    ceiling: float | None
    """The most of the first goal that the user will accept. The search ends by working under it."""
    budget: int
    """How many settings each front tries."""
    seeds: list[int]
    fresh_seeds: list[int]
    optimizer_seed: int
    identity: Identity

    @property
    def world_count(self) -> int:
        """How many worlds each setting is run in."""
        return math.prod(map(len, self.worlds.values()))


def plan_search(
    request: Request,
    default_space: DefaultSpace,
    where: Iterable[str] = (),
    ceiling: float | None = None,
    budget: int = DEFAULT_BUDGET,
    fresh_seeds: int = DEFAULT_FRESH_SEEDS,
    optimizer_seed: int = 0,
    variant: str = "",
) -> Search:
    """Check a search, and read the files that it needs.

    `variant` names a search that has other goals than its task's usual ones.
    """
    request.refuse_options(
        (SAMPLES, DESIGN), Option("budget"), " sets the size of a search. Drop it."
    )
    for name, value, minimum in (
        ("budget", budget, POPULATION),
        ("fresh_seeds", fresh_seeds, 2),
        ("optimizer_seed", optimizer_seed, 0),
    ):
        if value < minimum:
            raise InputError(Option(name, value), f" is not valid: give {minimum} or more.")
    task = request.task
    outcomes = [name for name, outcome in task.outcomes.items() if not outcome.along]
    limits = [Limit.parse(text, outcomes) for text in where]

    levers, worlds = _levers_and_worlds(request)
    seeds = request.seeds or DEFAULT_SEEDS
    max_runs = budget * len(seeds) + MAX_POINTS * fresh_seeds
    plans.check_size(max_runs, *map(len, (levers | worlds).values()))
    fresh = list(range(max(seeds) + 1, max(seeds) + 1 + fresh_seeds))
    request.parse(SEED, str(fresh[-1]))

    fronts = [_plan_front(request, c, worlds, default_space) for c in plans.combinations(levers)]
    probe = plans.plan_grid(
        request, {POINT: [front.at(front.allowed) for front in fronts], **worlds}, seeds
    )
    # Both texts are stored, so the names in these reprs and the flags' spelling must not change.
    decided = repr((probe.digest, fronts, limits, ceiling, budget, fresh, optimizer_seed))
    flags = [f"--budget={budget}", f"--fresh-seeds={fresh_seeds}"]
    flags += [f"--optimizer-seed={optimizer_seed}", *(f"--where={limit}" for limit in limits)]
    flags += [f"--max-breaches={ceiling}"] if ceiling else []
    flags += [f"--{variant}"] if variant else []
    identity = Identity(
        hashlib.sha256((decided + variant).encode()).hexdigest()[:16],
        task.model_version,
        shlex.join(request.overrides + flags),
    )
    return Search(
        request, fronts, worlds, limits, ceiling, budget, seeds, fresh, optimizer_seed, identity
    )


def _levers_and_worlds(request: Request) -> tuple[Dimensions, Dimensions]:
    for key in request.spans:
        if not request.is_lever(key):
            raise InputError(
                f"{key} describes the world, which a search cannot choose. To guard against the "
                f"worst of some values, list them: {key}=A,B."
            )
    levers: Dimensions = {}
    worlds: Dimensions = {}
    for dim, rows in plans.listed_dimensions(request).items():
        if len(kinds := set(map(request.is_lever, rows[0]))) > 1:
            raise InputError(
                f"pair={','.join(rows[0])} ties a lever to the world. Make a search for each pair."
            )
        (levers if kinds.pop() else worlds)[dim] = rows
    return levers, worlds


def _plan_front(
    request: Request, choice: Choice, worlds: Dimensions, default_space: DefaultSpace
) -> Front:
    world = next(iter(plans.combinations(worlds)))
    spans = request.spans or request.parse_unset_spans(
        default_space(request.settings(world | choice))
    )
    if not spans:
        raise InputError(
            "No key is left to search. Give one an interval: 'KEY=interval(LOW,HIGH)'."
        )
    for unit_point in sample_unit_cube("sobol", _PROBES, len(spans)):
        front = Front(choice, spans, tuple(unit_point.tolist()))
        if not (error := plans.find_limit_error(request, front.at(unit_point), worlds)):
            return front
    raise InputError(error)
