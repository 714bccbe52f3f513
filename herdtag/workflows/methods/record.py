"""What a dataset records of its study, beside what its overrides mean today."""

import itertools
import json
import shlex
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from herdtag.errors import InputError
from herdtag.settings import Settings
from herdtag.study.overrides import split_override
from herdtag.study.presets import Presets
from herdtag.study.request import SEED, TASK, Request
from herdtag.study.results import STUDY
from herdtag.tasks.registry import TASKS

TRIAL = "trial"


class Parameter(NamedTuple):
    """One stored setting."""

    key: str
    preset: str | None
    """The preset that it belongs to, if its group was swept."""
    value: Any
    """A list, if it varied or is one."""

    @property
    def group(self) -> str:
        """Its group, or nothing for a key such as `cows`."""
        return self.key.rpartition(".")[0]


class StudyRecord:
    """A study's stored attributes, parsed."""

    def __init__(self, dataset: xr.Dataset, config_dir: str | Path | None) -> None:
        attrs = dataset.attrs
        if "config" not in attrs or attrs.get(TASK) not in (*TASKS, TRIAL):
            raise InputError("These results are not from a sweep, a search or a sensitivity study.")
        self.dataset, self.config_dir = dataset, config_dir
        self.config: dict[str, Any] = json.loads(attrs["config"])
        self.warnings: list[str] = json.loads(attrs.get("warnings", "[]"))
        # A sensitivity study's runs.nc does not name its study.
        usual = "sensitivity" if "seed_shift" in dataset.coords else "sweep"
        self.kind: str = TRIAL if attrs[TASK] == TRIAL else attrs.get(STUDY, usual)
        self.is_sizing = "sizing" in attrs
        words = shlex.split(attrs["overrides"])
        self.overrides = [word for word in words if not word.startswith("--")]
        self.typed = dict(map(split_override, self.overrides))
        self.flags = [word for word in words if word.startswith("--")]
        self.task_name = "fence" if self.kind == TRIAL else attrs[TASK]
        self.task = TASKS[self.task_name]()
        self.keys = self.task.settings.flat_keys()
        self.preset_files = Presets(config_dir).files
        self.parameters = list(self._list_parameters())

        self.request: Request | None = None
        self.obstacle = ""
        """Why the overrides cannot be read here, if they cannot."""
        self._settings: dict[tuple[str, str | None], Settings] = {}
        try:
            with warnings.catch_warnings(action="ignore"):
                self.request = Request(self.overrides, TASKS, config_dir)
                self.preset_files = self.request.preset_files
                self._compose(self.request)
        except InputError as error:
            self.request, self.obstacle = None, error.message

    def values(self, key: str) -> list[Any]:
        """Return the distinct values that a key took."""
        found = (each.value for each in self.parameters if each.key == key)
        lists = (value if isinstance(value, list) else [value] for value in found)
        return list(dict.fromkeys(itertools.chain(*lists)))

    def value_today(self, parameter: Parameter) -> Any:
        """Return what the overrides now make of a parameter, as it would be stored."""
        name = (parameter.group, parameter.preset) if parameter.preset else ("", None)
        value: Any = self._settings[name]
        for part in parameter.key.split("."):
            value = getattr(value, part)
        return as_stored(value)

    def preset_of(self, parameter: Parameter) -> str | None:
        """Return the preset or file of a parameter's group, if that is known."""
        if parameter.preset or parameter.group not in self.preset_files:
            return parameter.preset
        if self.request:
            return str(self.request.value(parameter.group, {}))
        return self.typed.get(parameter.group)

    def _list_parameters(self) -> Iterator[Parameter]:
        for name, value in self.config.items():
            if not isinstance(value, Mapping):
                if name not in (TASK, SEED):
                    yield Parameter(name, None, value)
                continue
            is_swept = all(isinstance(each, Mapping) for each in value.values())
            for preset, values in (value if is_swept else {None: value}).items():
                yield from (
                    Parameter(f"{name}.{key}", preset, each) for key, each in values.items()
                )

    def _compose(self, request: Request) -> None:
        """Build the settings at the first point, and there with each preset of a swept group."""
        first = {key: values[0] for key, values in request.lists.items()}
        first |= {key: values[0] for key in request.spans if (values := self.values(key))}
        self._settings["", None] = request.settings(first)
        for group, preset in {(each.group, each.preset) for each in self.parameters if each.preset}:
            self._settings[group, preset] = request.settings(first | {group: preset})


def as_stored(value: Any) -> Any:
    """Return a setting's value as a dataset's `config` holds it."""
    if isinstance(value, tuple | list):
        return list(map(as_stored, value))
    return "never" if value == float("inf") else value
