"""Turn overrides into a grid of checked settings, before anything runs."""

import dataclasses
import functools
import hashlib
import itertools
import json
import math
import shlex
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from herdtag.errors import InputError, did_you_mean, warn
from herdtag.settings import Key, Settings, unknown_key
from herdtag.study.overrides import MAX_RUNS, Values, parse_values, split_override
from herdtag.study.presets import EXPERIMENT, Composed, Presets, resolved
from herdtag.study.task import Task

SEED = "seed"
TASK = "task"
LABEL = "label"  # a group with this key is told the name of its preset
CHANGED = " (changed)"


@dataclasses.dataclass(frozen=True)
class Plan:
    """A grid of runs. Run number `n` is point `n // len(seeds)` with seed `n % len(seeds)`."""

    task_name: str
    task: Task
    overrides: list[str]
    axes: dict[str, list[Any]]
    """The values of each swept key but the seed, in the order typed."""
    seeds: list[int]
    points: list[Settings]
    """The settings at each point of the axes, the last axis varying fastest."""
    setups: list[Any]

    @property
    def runs(self) -> int:
        """How many runs there are."""
        return len(self.points) * len(self.seeds)

    def arguments(self, run: int) -> tuple[Any, int]:
        """Return a run's setup and seed."""
        point, seed = divmod(run, len(self.seeds))
        return self.setups[point], self.seeds[seed]

    @functools.cached_property
    def digest(self) -> str:
        """A hash of all that decides the dataset, the model aside."""
        digest = hashlib.sha256(repr((self.task_name, self.axes, self.seeds)).encode())
        for setup in self.setups:
            digest.update(self.task.identify(setup).encode())
        return digest.hexdigest()[:16]

    def config_json(self) -> str:
        """Return every setting: a swept key as its values, a swept group as its presets."""
        config = _as_mapping(self.points[0])
        stride = len(self.points)
        presets = {}
        for key, values in self.axes.items():
            stride //= len(values)
            if isinstance(config.get(key), dict):
                points = (self.points[number * stride] for number in range(len(values)))
                config[key] = {v: _as_mapping(p)[key] for v, p in zip(values, points, strict=True)}
                presets[key] = list(config[key].values())
        for key, values in self.axes.items():
            group, _, name = key.rpartition(".")
            if key not in presets:
                for holder in presets.get(group, [config[group] if group else config]):
                    holder[name] = [_for_json(value) for value in values]
        return json.dumps({TASK: self.task_name, **config, SEED: self.seeds})


def plan_sweep(
    overrides: str | Iterable[str],
    tasks: Mapping[str, Callable[[], Task]],
    config_dir: str | Path | None = None,
    defaults: Iterable[str] = (),
) -> Plan:
    """Check every point of a sweep, and read the files that it needs.

    `defaults` are overrides for the keys that are not given, unless a saved sweep is.
    """
    overrides = shlex.split(overrides) if isinstance(overrides, str) else list(overrides)
    if EXPERIMENT not in (given_keys := {split_override(text)[0] for text in overrides}):
        overrides += [text for text in defaults if split_override(text)[0] not in given_keys]
    presets = Presets(config_dir)
    compose = functools.cache(lambda choices: presets.compose(dict(choices)))
    typed, base_choices = _with_experiment(overrides, compose)

    task_name = typed.pop(TASK, None) or compose(base_choices).values.get(TASK) or next(iter(tasks))
    if task_name not in tasks:
        raise InputError(f"There is no task={task_name}. {did_you_mean(str(task_name), tasks)}")
    task = tasks[task_name]()
    keys = task.settings.flat_keys()
    given = _parse_all(typed, keys, presets)
    runs = math.prod(len(values.items) for values in given.values())
    if runs > MAX_RUNS:
        raise InputError(f"This sweep has {runs:,} runs, and the limit is {MAX_RUNS:,}. Split it.")

    seeds = given.pop(SEED, None)
    groups = [key for key in given if key in presets.files]
    cleared = [key for key, text in typed.items() if text is None]
    points = []
    changed: set[str] = set()
    for combination in itertools.product(*(values.items for values in given.values())):
        chosen = dict(zip(given, combination, strict=True))
        composed = compose(base_choices + tuple((group, chosen.pop(group)) for group in groups))
        changed |= _changed_presets(composed, chosen)
        points.append(_settings(task.settings, composed, chosen, cleared))

    axes = {key: values.items for key, values in given.items() if values.swept}
    for group in sorted(changed & axes.keys()):
        warn(
            f"The {group}.* overrides change the swept presets, which keep their names in {group}."
        )
    seed_list = seeds.items if seeds else [getattr(points[0], SEED)]
    setups = [task.prepare(point) for point in points]
    return Plan(task_name, task, overrides, axes, seed_list, points, setups)


def _with_experiment(
    overrides: list[str], compose: Callable[[Any], Composed]
) -> tuple[dict[str, str | None], tuple[tuple[str, str], ...]]:
    """Return each key's unparsed value, a saved sweep's included, and that sweep as a choice."""
    typed: dict[str, str | None] = {}
    for key, text in map(split_override, overrides):
        if key in typed:
            raise InputError(f"{key} is given twice. To sweep it, write {key}=A,B.")
        typed[key] = text
    name = typed.pop(EXPERIMENT, None)
    if name is None:
        return typed, ()
    choices = ((EXPERIMENT, name),)
    saved = dict(split_override(f"{key}={text}") for key, text in compose(choices).sweeps.items())
    return saved | typed, choices


def _parse_all(
    typed: Mapping[str, str | None], keys: Mapping[str, Key], presets: Presets
) -> dict[str, Values]:
    given = {}
    for name, text in typed.items():
        if name not in keys:
            raise unknown_key(name, [*keys, EXPERIMENT, TASK])
        if text is None:
            continue
        key, choices = keys[name], list(presets.files.get(name, ()))
        items, swept = parse_values(
            name, text, as_text=key.kind is str or bool(choices), presets=choices
        )
        if choices:
            items = [str(item) for item in items]
        else:
            is_deferred = not swept and "${" in text and name != SEED
            items = items if is_deferred else [key.checked(name, item) for item in items]
        if len(set(items)) < len(items):
            raise InputError(f"{name}={text} gives the same value twice. Drop the repeat.")
        given[name] = Values(items, swept)
    return given


def _settings(
    kind: type[Settings], composed: Composed, chosen: Mapping[str, Any], cleared: Iterable[str]
) -> Settings:
    """Lay the presets over the defaults, and the overrides over both."""
    values = {
        name: dict(vars(key.default)) if isinstance(key.default, Settings) else key.default
        for name, key in kind.keys().items()
    }
    for name, value in composed.values.items():
        if isinstance(value, dict) and isinstance(values.get(name), dict):
            if LABEL in values[name]:
                values[name][LABEL] = composed.choices[name]
            values[name].update(value)
        elif name != TASK:
            _assign(values, str(name), value)
    for key in cleared:
        _assign(values, key, kind.flat_keys()[key].default)
    for key, value in chosen.items():
        _assign(values, key, value)
    for group in _changed_presets(composed, chosen):
        if LABEL in values[group] and f"{group}.{LABEL}" not in chosen:
            values[group][LABEL] += CHANGED
    try:
        return kind.from_mapping(resolved(values))
    except InputError as error:
        if not composed.own_files:
            raise
        raise InputError(f"{', '.join(map(str, composed.own_files))}: {error}") from error


def _changed_presets(composed: Composed, keys: Iterable[str]) -> set[str]:
    """Return the groups in which these keys replace a value that the preset sets."""
    parts = (key.partition(".") for key in keys)
    presets = {group: own for group, own in composed.values.items() if isinstance(own, dict)}
    return {group for group, _, name in parts if name in presets.get(group, ())}


def _assign(values: dict[str, Any], key: str, value: Any) -> None:
    group, _, name = key.partition(".")
    if name and isinstance(values.get(group), dict):
        values[group][name] = value
    else:
        values[key] = value


def _as_mapping(settings: Settings) -> dict[str, Any]:
    return dataclasses.asdict(
        settings, dict_factory=lambda items: {name: _for_json(value) for name, value in items}
    )


def _for_json(value: Any) -> Any:
    return "never" if value == math.inf else value
