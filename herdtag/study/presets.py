"""Compose config groups with Hydra: the presets that ship, and a user's own."""

import contextlib
import json
import warnings
from collections.abc import Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import hydra
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from herdtag.errors import InputError, Option, did_you_mean
from herdtag.files import read_text
from herdtag.preset_files import SUFFIXES, VERSION_KEY, omitted_intervals, read_preset
from herdtag.settings import ByKind
from herdtag.study.response_v1 import hold_edits

EXPERIMENT = "experiment"
HYDRA_PREFIXES = ("hydra.", "hydra/")
_MODULE = "herdtag.conf"
_OWN_FILE = "_own_file"  # Hydra's name for an experiment that is given by its path


class Composed(NamedTuple):
    """The config that one choice of presets gives."""

    values: dict[str, Any]
    choices: dict[str, str]
    """The preset of each group."""
    sweeps: dict[str, str]
    """The overrides that a saved sweep holds."""
    user_files: list[Path]
    """The user's files that went into it."""
    hydra: dict[str, Any]
    """Hydra's own settings."""


class Presets:
    """The config groups. `config_dir` has a folder for each group that it adds to.

    `experiment` may be the path of a config file, which brings the presets that lie beside it.
    """

    def __init__(self, config_dir: str | Path | None = None, experiment: str | None = None) -> None:
        self._built_in = Path(str(resources.files(_MODULE)))
        self.files = _preset_files(self._built_in)
        self._folders: list[Path] = []
        self._own_file: str | None = None
        if experiment and experiment.lower().endswith(SUFFIXES):
            self._add_own_file(experiment)
        folder = Path(config_dir).expanduser() if config_dir is not None else None
        if folder and folder.resolve() not in self._folders:
            self._add_folder(folder)

    def compose(self, choices: Mapping[str, str]) -> Composed:
        """Compose the config for these presets, and the default ones of the other groups.

        A choice is a preset's name, or the path of a YAML file.
        """
        paths = {
            group: Path(name)
            for group, name in choices.items()
            if name.lower().endswith(SUFFIXES) and group != EXPERIMENT
        }
        named = {group: name for group, name in choices.items() if group not in paths}
        values = self._compose_named(named)
        hydra_node = values.pop("hydra")
        runtime_choices = hydra_node["runtime"]["choices"]
        chosen = {g.removesuffix("@_global_"): n for g, n in runtime_choices.items()}
        if chosen.get(EXPERIMENT) == _OWN_FILE:
            chosen[EXPERIMENT] = self._own_file
        for group, path in paths.items():
            preset = read_preset(path, group)
            is_nested = list(preset) == [group] and isinstance(preset[group], dict)
            values[group], chosen[group] = preset[group] if is_nested else preset, path.stem
        used = {group: self.files[group].get(chosen.get(group, "")) for group in self.files} | paths
        for group in self.files:
            if isinstance(values.get(group), dict):
                values[group].pop(VERSION_KEY, None)
        if (response_file := used.get("response")) and isinstance(values.get("response"), dict):
            hold_edits(response_file, values["response"])
        user_files = [p for p in used.values() if p and not p.is_relative_to(self._built_in)]
        if (file := used.get("controller")) and isinstance(values.get("controller"), dict):
            # Hydra reads only what a file states.
            values["controller"] = omitted_intervals(read_text(file)) | values["controller"]
        sweeps = hydra_node["sweeper"].get("params") or {}
        return Composed(values, chosen, sweeps, user_files, hydra_node)

    def _compose_named(self, choices: Mapping[str, str]) -> Any:
        folders = ",".join(_quoted(f"file://{folder}") for folder in self._folders)
        overrides, own_config = [f"hydra.searchpath=[{folders}]"], {}
        for group, name in choices.items():
            if name not in self.files[group]:
                hint = _file_hint(group, name) or did_you_mean(name, self.files[group])
                raise InputError(f"There is no {group}={name}. {hint}")
            preset = read_preset(self.files[group][name], group)  # Hydra's errors name no file
            is_own = (group, name) == (EXPERIMENT, self._own_file)
            if is_own:
                own_config = self._as_experiment(preset)
            package = "@_global_" * (group == EXPERIMENT)
            overrides.append(f"{group}{package}={_OWN_FILE if is_own else _quoted(name)}")
        try:
            with _private_hydra(own_config):
                config = hydra.compose("config", overrides, return_hydra_config=True)
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
            files = ", ".join(str(self.files[group][name]) for group, name in choices.items())
            cause = " ".join(str(error).split("Config search path")[0].split())
            raise InputError(f"Cannot compose {files}: {cause}") from error
        return OmegaConf.to_container(config)

    def _add_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(Option("config_dir", folder), " is not a folder.")
        for path in folder.glob("*/*.yml"):
            raise InputError(f"Hydra reads only .yaml files. Rename {path}.")
        added = {
            group: files for group, files in _preset_files(folder).items() if group in self.files
        }
        if not added:
            raise InputError(
                Option("config_dir", folder),
                " holds no presets. Put each in its group's folder, as in "
                f"response/mine.yaml. The groups are {', '.join(self.files)}.",
            )
        for group, files in added.items():
            for name in files.keys() & self.files[group].keys():
                raise InputError(f"{files[name]} has the name of a built-in preset. Rename it.")
            self.files[group].update(files)
        self._folders.append(folder.resolve())

    def _add_own_file(self, name: str) -> None:
        path = Path(name).expanduser()
        folder = path.parent.resolve()
        self._own_file, self.files[EXPERIMENT][name] = name, path
        if folder == self._built_in.resolve():
            return
        if _preset_files(folder).keys() & self.files.keys():
            self._add_folder(folder)
        else:
            self._folders.append(folder)  # for other files that its `defaults` name

    def _as_experiment(self, config: dict[str, Any]) -> dict[str, Any]:
        """Rewrite a primary config's `defaults` to lay it over herdtag's own."""
        includes, choices = [], []
        entries = config.get("defaults") or []
        for entry in entries if isinstance(entries, list) else [entries]:
            if not isinstance(entry, dict):
                if (name := str(entry).strip("/")) not in ("_self_", "config", "config.yaml"):
                    includes.append(f"/{name}@_global_")
                continue
            for key, name in entry.items():
                if (group := str(key).split()[-1].strip("/")).partition("@")[0] != EXPERIMENT:
                    choices.append({f"override /{group}": name})
                elif name is not None:
                    includes.append(f"/{EXPERIMENT}/{name}@_global_")
        return config | {"defaults": [*includes, "_self_", *choices]}


def resolved(values: dict[str, Any]) -> dict[str, Any]:
    """Fill in interpolations such as `${controller.warning_m}`."""
    if "${" not in json.dumps(values, default=str):
        return values
    plain = json.dumps(_with_kinds_defaults(values), default=str)
    try:
        filled = OmegaConf.to_container(OmegaConf.create(json.loads(plain)), resolve=True)
    except OmegaConfBaseException as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"Cannot fill in {error.full_key}: {cause}.") from error
    return dict(_keep_float_identity(values, filled))


def _with_kinds_defaults(values: dict[str, Any]) -> dict[str, Any]:
    """Return the numbers that the settings will hold, for interpolations to read."""
    filled = dict(values)
    for name, value in values.items():
        if isinstance(value, dict):
            filled[name] = _with_kinds_defaults(value)
        elif isinstance(value, ByKind):
            filled[name] = value.for_kind(values["kind"])
    return filled


def _keep_float_identity(value: Any, filled: Any) -> Any:
    """Keep each plain number as the object it was: settings know an unset default by identity."""
    if isinstance(value, dict):
        return {name: _keep_float_identity(value.get(name), each) for name, each in filled.items()}
    return value if isinstance(value, float) else filled


def _file_hint(group: str, name: str) -> str:
    """Say what to give instead, if `name` seems to be a file or a folder and no preset."""
    if (inside := Path(name, f"{group}.yaml")).is_file():
        return f"Did you mean {group}={inside}?"
    if name.lower().endswith(".py"):
        return f"For a controller of your own, write controller.kind={name}."
    if "." not in name:
        return ""
    if group == "response":
        return f"For a trial's log, first run: herdtag fit {name}. A preset ends in .yaml."
    return f"For a boundary file, write fence.file={name}. A preset ends in .yaml."


def _preset_files(root: Path) -> dict[str, dict[str, Path]]:
    groups: dict[str, dict[str, Path]] = {}
    for path in sorted(root.glob("*/*.yaml")):
        groups.setdefault(path.parent.name, {})[path.stem] = path
    return groups


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "\\'") + "'"


@contextlib.contextmanager
def _private_hydra(own_config: dict[str, Any]) -> Iterator[None]:
    """Hydra is a singleton, and the caller may be a Hydra application."""
    shared = GlobalHydra.instance()
    callers = shared.hydra
    shared.clear()
    store = ConfigStore.instance()
    callers_configs, store.repo = store.repo, store.repo | {EXPERIMENT: {}}
    try:
        store.store(_OWN_FILE, own_config, EXPERIMENT)
        with warnings.catch_warnings(), hydra.initialize_config_module(_MODULE, version_base="1.3"):
            warnings.simplefilter("ignore", UserWarning)
            yield
    finally:
        GlobalHydra.instance().hydra, store.repo = callers, callers_configs
