"""Plan a study's points and check their settings, before anything runs."""

import dataclasses
import functools
import hashlib
import itertools
import json
import math
import operator
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from herdtag.errors import InfeasibleError, InputError, did_you_mean, warn
from herdtag.settings import Settings
from herdtag.study.overrides import DESIGNS, MAX_RUNS, Span, sample_unit_cube, values_at
from herdtag.study.request import (
    DESIGN,
    FLOOR,
    LABEL,
    PAIR,
    PRECISION,
    SAMPLES,
    SEED,
    TASK,
    Choice,
    Request,
)
from herdtag.study.task import Task

SAMPLE = "sample"
DEFAULT_SAMPLES = 64

# What changes no run, but changes when a key is given the value that it had: its preset's label,
# and a default of 10 that becomes 10.0.
_COSMETIC = re.compile(rf"""\b{LABEL}=(?:'[^'\\]*'|"[^"\\]*")|(?<=\d)\.0(?=[,)])""")

Dimensions: TypeAlias = dict[str, list[Choice]]
"""What is chosen at each place along each dimension. One key alone gives its name to its own."""


@dataclasses.dataclass(frozen=True)
class Plan:
    """A grid of runs. Run number `n` is point `n // len(seeds)` with seed `n % len(seeds)`."""

    task_name: str
    task: Task
    overrides: list[str]
    axes: dict[str, list[Any]]
    """Each dimension but the seed, in the order typed: a key's values, or else 0, 1, 2..."""
    shared: dict[str, dict[str, list[Any]]]
    """The values of the keys that share a dimension, by dimension."""
    seeds: list[int]
    points: list[Settings]
    """The settings at each point of the axes, the last axis varying fastest."""
    setups: list[Any]
    spans: Mapping[str, Span] = dataclasses.field(default_factory=dict)
    seed_shifts: Sequence[int] = ()
    """What each point adds to the seeds, if they do not all meet the same ones."""
    warnings: Sequence[str] = ()
    presets: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    """The presets that are not the default, by group."""

    @property
    def runs(self) -> int:
        """How many runs there are."""
        return len(self.points) * len(self.seeds)

    def locate(self, run: int) -> tuple[int, int]:
        """Return a run's point and seed."""
        point, place = divmod(run, len(self.seeds))
        return point, self.seeds[place] + (self.seed_shifts[point] if self.seed_shifts else 0)

    @functools.cached_property
    def digest(self) -> str:
        """A hash of all that decides the dataset, the model aside."""
        digest = hashlib.sha256(repr((self.task_name, self.axes, self.seeds)).encode())
        if self.shared:
            digest.update(repr((self.shared, self.seed_shifts)).encode())
        for setup in self.setups:
            digest.update(self.task.identify(setup).encode())
        return digest.hexdigest()[:16]

    @functools.cached_property
    def setting_digests(self) -> list[str]:
        """A hash of each point, which is the same in any plan that has that setting."""
        texts = (_COSMETIC.sub("", self.task.identify(setup)) for setup in self.setups)
        return [_hash(self.task_name + text).hex() for text in texts]

    def run_id(self, run: int) -> int:
        """Return a number by which any plan knows this run."""
        point, seed = self.locate(run)
        return compute_run_id(self.setting_digests[point], seed)

    def config_json(self) -> str:
        """Return every setting: a key that varies as its values, a swept group as its presets."""
        config = _as_mapping(self.points[0])
        stride = len(self.points)
        presets, swept = {}, {}
        for dim, places in self.axes.items():
            stride //= len(places)
            for key, values in self.shared.get(dim, {dim: places}).items():
                if isinstance(config.get(key), dict):
                    first = {value: self.points[values.index(value) * stride] for value in values}
                    config[key] = {name: _as_mapping(point)[key] for name, point in first.items()}
                    presets[key] = list(config[key].values())
                else:
                    swept[key] = values
        for key, values in (self._dependent_values({*presets, *swept}) | swept).items():
            group, _, name = key.rpartition(".")
            for holder in presets.get(group, [config[group] if group else config]):
                holder[name] = [_for_json(value) for value in values]
        return json.dumps({TASK: self.task_name, **config, SEED: self.seeds})

    def _dependent_values(self, swept: Collection[str]) -> dict[str, list[Any]]:
        """Return the values of the keys that vary because others do, as through `${...}`."""
        distinct = {
            name: list(dict.fromkeys(map(operator.attrgetter(name), self.points)))
            for name, key in self.points[0].flat_keys().items()
            if name.partition(".")[0] not in swept and not issubclass(key.kind, Settings)
        }
        return {name: values for name, values in distinct.items() if len(values) > 1}


def compute_run_id(setting_digest: str, seed: int) -> int:
    """Return a hash of a setting and a seed, which fits SQLite's 63 bits."""
    return int.from_bytes(_hash(f"{setting_digest} {seed}")) >> 1


def plan_sweep(
    overrides: str | Iterable[str],
    tasks: Mapping[str, Callable[[], Task]],
    config_dir: str | Path | None = None,
    defaults: Iterable[str] = (),
) -> Plan:
    """Check every point of a sweep, and read the files that it needs.

    `defaults` are overrides for the keys that are not given, unless a saved sweep is.
    """
    return plan_request(Request(overrides, tasks, config_dir, defaults))


def plan_single(
    overrides: str | Iterable[str],
    tasks: Mapping[str, Callable[[], Task]],
    config_dir: str | Path | None = None,
    defaults: Iterable[str] = (),
    may_vary: str = "",
) -> Plan:
    """Like `plan_sweep`, for a command that does not sweep: only the key `may_vary` has a list."""
    plan = plan_sweep(overrides, tasks, config_dir, defaults)
    for key in plan.spans:
        raise InputError(f"{key} is an interval. Give one value, or use `herdtag sweep`.")
    for key, values in {**plan.axes, SEED: plan.seeds}.items():
        if len(values) > 1 and key != may_vary:
            raise InputError(f"{key} has several values. Give one, or use `herdtag sweep`.")
    return plan


def plan_request(request: Request, more: Dimensions | None = None) -> Plan:
    """Plan every combination of a request's lists, pairs and samples, and of `more` dimensions."""
    dims = listed_dimensions(request)
    warnings: list[str] = []
    if request.spans:
        dims[SAMPLE], warnings = _samples(request, dims)
    else:
        request.refuse_options(
            (SAMPLES, DESIGN), "give a key an interval, as 'pull=interval(0,1)'."
        )
    as_typed = sorted(dims, key=lambda dim: min(map(request.order.index, dims[dim][0])))
    plan = plan_grid(request, {dim: dims[dim] for dim in as_typed} | (more or {}), request.seeds)

    changed = set().union(*map(request.changed_presets, combinations(dims)))
    for group in sorted(changed & request.lists.keys()):
        warn(
            f"The {group}.* overrides change the swept presets, which keep their names in {group}."
        )
    return dataclasses.replace(plan, spans=request.spans, warnings=warnings)


def plan_grid(request: Request, dims: Dimensions, seeds: list[int] | None) -> Plan:
    """Plan every combination of these dimensions."""
    check_size(*map(len, dims.values()), len(seeds or [0]))
    choices = list(combinations(dims))
    points = [request.settings(choice) for choice in choices]
    axes, shared = {}, {}
    for dim, rows in dims.items():
        if dim in rows[0]:
            axes[dim] = [row[dim] for row in rows]
            continue
        axes[dim] = list(range(len(rows)))
        others = {key: value for key, value in choices[0].items() if key not in rows[0]}
        shared[dim] = {
            key: [row[key] if key in row else request.value(key, others | row) for row in rows]
            for key in dict.fromkeys(itertools.chain(*rows))
        }
    seeds = seeds or [getattr(points[0], SEED)]
    setups = [request.task.prepare(point) for point in points]
    plan = Plan(
        request.task_name, request.task, request.overrides, axes, shared, seeds, points, setups
    )
    return dataclasses.replace(plan, presets=request.name_presets(choices))


def listed_dimensions(request: Request) -> Dimensions:
    """Return a dimension for each key with a list, and one for each set that is paired."""
    # A sweep takes these out before it plans.
    request.refuse_options((PRECISION, FLOOR), "only a sweep chooses its own seeds.")
    lists, dims = dict(request.lists), {}
    for number, text in enumerate(filter(None, request.options.get(PAIR, "").split(";")), 1):
        keys = [key.strip() for key in text.split(",")]
        if len(set(keys)) < max(len(keys), 2):
            raise InputError(f"pair={text} must name two or more different keys, as KEY,KEY.")
        for key in (key for key in keys if key not in lists):
            hint = did_you_mean(key, lists, f"Give it a list, as {key}=A,B, and pair it once.")
            raise InputError(f"pair={text}: {key} has no list of values to pair. {hint}")
        columns = {key: lists.pop(key) for key in keys}
        if len(set(map(len, columns.values()))) > 1:
            counts = " and ".join(f"{key} has {len(values)}" for key, values in columns.items())
            raise InputError(f"Paired keys need as many values each, but {counts}.")
        rows = list(zip(*columns.values(), strict=True))
        if len(set(rows)) < len(rows):
            raise InputError(f"pair={text} gives the same setting twice. Drop the repeat.")
        dims[PAIR if number == 1 else f"{PAIR}_{number}"] = [
            dict(zip(keys, row, strict=True)) for row in rows
        ]
    for key, values in lists.items():
        if len(set(values)) < len(values):
            raise InputError(f"{key} is given the same value twice. Drop the repeat.")
        dims[key] = [{key: value} for value in values]
    return dims


def combinations(dims: Dimensions) -> Iterable[Choice]:
    """Yield what is chosen at each point, the last dimension varying fastest."""
    for rows in itertools.product(*dims.values()):
        yield {key: value for row in rows for key, value in row.items()}


def find_limit_error(request: Request, choice: Choice, dims: Dimensions) -> str:
    """Return why a choice cannot be run at some point of these dimensions, or else nothing."""
    try:
        points = [request.settings(others | choice) for others in combinations(dims)]
    except InputError as error:
        return error.message
    try:
        for point in points:
            request.task.prepare(point)
    except InfeasibleError as error:
        return error.message
    return ""


def check_size(*counts: int) -> None:
    """Refuse a study that has too many runs: the product of these counts."""
    if (runs := math.prod(counts)) > MAX_RUNS:
        raise InputError(f"This sweep has {runs:,} runs, and the limit is {MAX_RUNS:,}. Split it.")


def _samples(request: Request, dims: Dimensions) -> tuple[list[Choice], list[str]]:
    """Return the samples that can be run, and a warning if that is not all of them."""
    count = request.count_samples(DEFAULT_SAMPLES)
    check_size(count, *map(len, dims.values()), len(request.seeds or [0]))
    unit_points = sample_unit_cube(
        request.options.get(DESIGN, DESIGNS[0]), count, len(request.spans)
    )
    drawn = [values_at(request.spans, row) for row in unit_points]
    # Moving such a sample to the limit would pile samples up there.
    errors = [find_limit_error(request, sample, dims) for sample in drawn]
    kept = [sample for sample, error in zip(drawn, errors, strict=True) if not error]
    if not kept:
        raise InputError(errors[0])
    if len(kept) == count:
        return kept, []
    return kept, [
        f"{count - len(kept):,} of {count:,} samples break a joint limit and are left out. The "
        "rest fill what is allowed evenly, but no longer each key's own interval. The first: "
        f"{next(filter(None, errors))}"
    ]


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:8]


def _as_mapping(settings: Settings) -> dict[str, Any]:
    return dataclasses.asdict(
        settings, dict_factory=lambda items: {name: _for_json(value) for name, value in items}
    )


def _for_json(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_for_json, value))
    return "never" if value == math.inf else value
