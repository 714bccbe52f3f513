"""Read overrides into what a study is asked to vary, and build the settings at any point."""

import difflib
import functools
import shlex
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from herdtag.errors import InputError, Part, did_you_mean
from herdtag.preset_files import read_preset
from herdtag.settings import ByKind, Key, Settings, unknown_key
from herdtag.study.overrides import Span, Values, parse_values, split_override
from herdtag.study.preset_names import default_presets
from herdtag.study.presets import EXPERIMENT, HYDRA_PREFIXES, Composed, Presets, resolved
from herdtag.study.task import Task

SEED = "seed"
TASK = "task"
LABEL = "label"  # a group with this key is told the name of its preset
HELD = "held"  # and one with this key, which of its keys are overridden
_CHANGED = " (changed)"
_TYPO_SIMILARITY = 0.85
# These shape a study, and are overrides so that a saved sweep can hold them.
SAMPLES, DESIGN, PAIR, PRECISION, FLOOR = OPTIONS = (
    "samples",
    "design",
    "pair",
    "precision",
    "floor",
)

Choice: TypeAlias = dict[str, Any]
"""One value for each of some keys."""

DefaultSpace: TypeAlias = Callable[[Any], Mapping[str, str]]
"""Given settings, the keys worth tuning in them and an interval for each, as typed."""


class Request:
    """Checked overrides.

    `defaults` are overrides for the keys that are not given, unless a saved sweep is.
    """

    def __init__(
        self,
        overrides: str | Iterable[str],
        tasks: Mapping[str, Callable[[], Task]],
        config_dir: str | Path | None = None,
        defaults: Iterable[str] = (),
    ) -> None:
        self.overrides = as_overrides(overrides)
        if EXPERIMENT not in (texts := dict(map(split_override, self.overrides))):
            self.overrides += [text for text in defaults if split_override(text)[0] not in texts]
        self._presets = Presets(config_dir, texts.get(EXPERIMENT))
        self._compose = functools.cache(lambda choices: self._presets.compose(dict(choices)))
        typed, self._experiment = _with_experiment(self.overrides, self._compose)

        self.typed = dict(typed)
        """Each key's unparsed value, a saved sweep's included."""

        name = typed.pop(TASK, None)
        if not name and self._experiment:  # composing is slow, and only a saved sweep names a task
            name = self._compose(self._experiment).values.get(TASK)
        name = name or next(iter(tasks))
        if name not in tasks:
            raise InputError(f"There is no task={name}. {did_you_mean(str(name), tasks)}")
        self.task_name, self.task = name, tasks[name]()
        self._task_presets = self._default_presets()
        self.options = {key: text for key in OPTIONS if (text := typed.pop(key, None))}
        self._keys = self.task.settings.flat_keys()
        for key in typed:
            if key not in self._keys:
                raise self._unknown_key(key, tasks)
            inner = {name for name in self._keys if name.startswith(f"{key}.")}
            if inner and inner <= self.saved_keys:
                raise InputError(
                    f"{texts[EXPERIMENT]} sets every key of {key}, so {key}={typed[key]} would "
                    f"change nothing. Delete its `{key}:` section."
                )

        self._cleared = [key for key, text in typed.items() if text is None]
        given = {key: self.parse(key, text) for key, text in typed.items() if text is not None}
        seeds = given.pop(SEED, None)
        if isinstance(seeds, Span):
            raise InputError("seed cannot be an interval. List the seeds: 'seed=range(0,16)'.")
        self.seeds: list[int] | None = seeds.items if seeds else None
        self.order = list(given)
        self.spans = {key: each for key, each in given.items() if isinstance(each, Span)}
        values = {key: each for key, each in given.items() if isinstance(each, Values)}
        self.lists = {key: items for key, (items, swept) in values.items() if swept}
        self.fixed = {key: items[0] for key, (items, swept) in values.items() if not swept}

    def parse(self, name: str, text: str) -> Values | Span:
        """Read and check what one override gives its key."""
        if name not in self._keys:
            raise unknown_key(name, self._keys)
        key, choices = self._keys[name], list(self._presets.files.get(name, ()))
        parsed = parse_values(name, text, as_text=key.kind is str or bool(choices), presets=choices)
        if isinstance(parsed, Span):
            return parsed.checked(name, key)
        items, swept = parsed
        if choices:
            items = [str(item) for item in items]
        else:
            is_deferred = not swept and "${" in text and name != SEED
            items = items if is_deferred else [key.checked(name, item) for item in items]
        if name == SEED and len(set(items)) < len(items):  # other keys may repeat in pairs
            raise InputError(f"{name}={text} gives the same value twice. Drop the repeat.")
        return Values(items, swept)

    def settings(self, choice: Choice) -> Settings:
        """Return the settings where the keys that vary have these values."""
        composed, chosen = self.composed(choice), self._value_overrides(choice)
        return _settings(
            self.task.settings, self._keys, composed, chosen, self._cleared, self.saved_keys
        )

    def value(self, key: str, choice: Choice) -> Any:
        """Return a key's value there, or a group's preset, whether or not anything sets it."""
        if key in self._presets.files:
            return (self.fixed | choice).get(key) or self.composed(choice).choices[key]
        return functools.reduce(getattr, key.split("."), self.settings(choice))

    def changed_presets(self, choice: Choice) -> set[str]:
        """Return the groups whose preset has a value replaced there."""
        return _changed_presets(self.composed(choice), self._value_overrides(choice), self._keys)

    @property
    def preset_files(self) -> dict[str, dict[str, Path]]:
        """The file of each preset that it can choose, by group and name."""
        return self._presets.files

    def name_presets(self, choices: Iterable[Choice]) -> dict[str, list[str]]:
        """Return the saved sweep, and each group's presets unless all choices have the default."""
        groups = [group for group in self._presets.files if group in self._keys]
        distinct = {tuple((g, each[g]) for g in groups if g in each) for each in choices}
        named = {group: [name] for group, name in self._experiment}
        for group in groups:
            used = {self.value(group, dict(each)) for each in distinct}
            if used != {default_presets().get(group)}:
                typed = [name for name in self.lists.get(group, ()) if name in used]
                named[group] = list(dict.fromkeys([*typed, *sorted(used)]))
        return named

    def is_lever(self, key: str) -> bool:
        """Return whether a designer controls this key."""
        return key.partition(".")[0] in self.task.levers

    def parse_unset_spans(self, space: Mapping[str, str]) -> dict[str, Span]:
        """Parse the intervals of those keys that neither an override nor a saved sweep sets."""
        taken = {*self.order, *self.saved_keys}
        parsed = {key: self.parse(key, text) for key, text in space.items() if key not in taken}
        return {key: span for key, span in parsed.items() if isinstance(span, Span)}

    def count_samples(self, default: int) -> int:
        """Return how many samples were asked for."""
        text = self.options.get(SAMPLES, str(default))
        if not text.isdecimal() or int(text) < 1:
            raise InputError(f"samples={text} is not valid: give one whole number, 1 or more.")
        return int(text)

    def refuse_options(self, names: Iterable[str], *reason: Part) -> None:
        """Refuse options that would do nothing."""
        for name in filter(self.options.__contains__, names):
            raise InputError(f"{name}={self.options[name]} does not apply: ", *reason)

    @functools.cached_property
    def saved_keys(self) -> set[str]:
        """The keys to which a saved sweep gives one value."""
        keys = set()
        for group, name in self._experiment:
            for key, value in read_preset(self._presets.files[group][name]).items():
                keys |= {f"{key}.{inner}" for inner in value} if isinstance(value, dict) else {key}
        return keys

    def _unknown_key(self, key: str, tasks: Mapping[str, Callable[[], Task]]) -> InputError:
        """Return an error that offers the nearest key, or the task that has this one."""
        if key.startswith(HYDRA_PREFIXES):
            return InputError(f"{key}: Hydra's own settings do not apply here.")
        known = [*self._keys, EXPERIMENT, TASK, *OPTIONS]
        # Other tasks are slow to import, so a plain typo is answered without them.
        if not difflib.get_close_matches(key, known, n=1, cutoff=_TYPO_SIMILARITY):
            for other in tasks:
                if key in tasks[other]().settings.flat_keys():
                    return InputError(
                        f"{key} is no key of task={self.task_name}. Give task={other}."
                    )
        return unknown_key(key, known, f"herdtag keys --task {self.task_name}")

    def composed(self, choice: Choice) -> Composed:
        """Return what the presets give there, before any key is overridden."""
        chosen = (self.fixed | choice).items()
        presets = self._task_presets | {g: name for g, name in chosen if g in self._presets.files}
        composed = self._compose(self._experiment + tuple(presets.items()))
        values = {
            key: each
            for key, each in composed.values.items()
            if not self._is_other_tasks_group(key)
        }
        return composed._replace(values=values)

    def _is_other_tasks_group(self, key: str) -> bool:
        """Whether this is another task's group. If a saved sweep sets it, it is refused later."""
        if key in self._keys or key not in self._presets.files:
            return False
        return not self._experiment or (
            self._compose(self._experiment).values[key] == self._compose(()).values.get(key)
        )

    def _default_presets(self) -> dict[str, str]:
        """Return the task's own, but for the groups that a saved sweep chooses in Hydra's way."""
        taken = set()
        for group, name in self._experiment:
            for entry in read_preset(self._presets.files[group][name]).get("defaults") or ():
                if isinstance(entry, dict):  # as {"override /herd": "subtle"}
                    taken |= {str(key).split()[-1].strip("/") for key in entry}
        return {group: name for group, name in self.task.presets.items() if group not in taken}

    def _value_overrides(self, choice: Choice) -> Choice:
        chosen = (self.fixed | choice).items()
        return {key: value for key, value in chosen if key not in self._presets.files}


def as_overrides(overrides: str | Iterable[str], **options: object) -> list[str]:
    """Return overrides as a list, with one more for each option that is given."""
    listed = shlex.split(overrides) if isinstance(overrides, str) else list(overrides)
    texts = {
        name: ";".join(value) if isinstance(value, list | tuple) else str(value)
        for name, value in options.items()
        if value is not None
    }
    return listed + [f"{name}={text}" for name, text in texts.items() if text]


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


def _settings(
    kind: type[Settings],
    keys: Mapping[str, Key],
    composed: Composed,
    chosen: Mapping[str, Any],
    cleared: Iterable[str],
    saved: Collection[str],
) -> Settings:
    """Lay the presets over the defaults, and the overrides over both."""
    values = {
        name: _group_defaults(key.default) if isinstance(key.default, Settings) else key.default
        for name, key in kind.keys().items()
    }
    for name, value in composed.values.items():
        if isinstance(value, dict) and isinstance(values.get(name), dict):
            if LABEL in values[name]:
                values[name][LABEL] = composed.choices[name]
            values[name].update(value)
        elif name != TASK:
            _assign(values, str(name), value)
    for key in saved:  # a printed config states its kind's defaults, which stay only that kind's
        group, _, name = key.partition(".")
        if key in keys and isinstance(default := keys[key].default, ByKind):
            is_printed = f"{group}.kind" in saved
            if is_printed and values[group][name] == default.for_kind(values[group]["kind"]):
                values[group][name] = default
    for key in cleared:
        _assign(values, key, keys[key].default)
    for key, value in chosen.items():
        _assign(values, key, value)
    for group, _, name in (key.partition(".") for key in (*saved, *cleared, *chosen)):
        if isinstance(own := values.get(group), dict) and isinstance(own.get(HELD), str):
            own[HELD] += f",{name}"
    for group in _changed_presets(composed, chosen, keys):
        if LABEL in values[group] and f"{group}.{LABEL}" not in chosen:
            values[group][LABEL] += _CHANGED
    try:
        return kind.from_mapping(resolved(values))
    except InputError as error:
        if not composed.user_files:
            raise
        files = ", ".join(map(str, composed.user_files))
        raise InputError(f"{files}: ", error.message) from error


def _group_defaults(group: Settings) -> dict[str, Any]:
    """Return a group's values, with those that follow its kind left open for another kind."""
    values = dict(vars(group))
    for name, key in group.keys().items():
        if isinstance(key.default, ByKind) and values[name] == key.default.for_kind(values["kind"]):
            values[name] = key.default
    return values


def _changed_presets(composed: Composed, given: Iterable[str], keys: Mapping[str, Key]) -> set[str]:
    """Return the groups in which given keys replace a value that the preset, or its kind, sets."""
    changed = set()
    for key in given:
        group, _, name = key.partition(".")
        if isinstance(preset := composed.values.get(group), dict):
            default = keys[key].default
            is_kinds = isinstance(default, ByKind) and str(preset.get("kind")) in default.exceptions
            if name in preset or is_kinds:
                changed.add(group)
    return changed


def _assign(values: dict[str, Any], key: str, value: Any) -> None:
    group, _, name = key.partition(".")
    if name and isinstance(values.get(group), dict):
        values[group][name] = value
    else:
        values[key] = value
