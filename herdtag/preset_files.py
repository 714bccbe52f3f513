"""The YAML file of one group's settings, as a user types it or a fit writes it."""

import re
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from herdtag.errors import InputError, check_format_version, did_you_mean
from herdtag.files import read_text, write_atomically

FORMAT_VERSION = 1
FORMAT_VERSIONS = {"controller": 2, "response": 2}  # the groups whose files have a later one
VERSION_KEY = "format_version"
SUFFIXES = (".yaml", ".yml")

_SEARCH_V1 = re.compile(r"# Point \d+ of: herdtag optimize.*\nformat_version: 1\s", re.DOTALL)
_OCTAL = re.compile(r"^\s*[\w.]+:\s+(0[0-7]+)\s*(#.*)?$", re.MULTILINE)


def read_preset(path: Path, group: str = "") -> dict[str, Any]:
    """Return the settings in a group's file. One typed by hand need not state its version."""
    return parse_preset(read_text(path), path, group)


def parse_preset(text: str, path: object, group: str = "") -> dict[str, Any]:
    """Return the settings in a file's text, with `${…}` left as it is. `path` names it."""
    try:
        # OmegaConf's loader, as Hydra uses: it refuses a repeated key, and reads 1e3 as a number.
        values: Any = OmegaConf.to_container(OmegaConf.create(text))
    except (yaml.YAMLError, OmegaConfBaseException, ValueError, AssertionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(values, dict) or not text.strip():
        raise InputError(f"{path} must hold lines of the form `key: value`.")
    if octal := _OCTAL.search(text):
        raise InputError(f"{path}: YAML reads {octal[1]} as an octal number. Drop the leading 0.")
    newest = FORMAT_VERSIONS.get(group, FORMAT_VERSION)
    check_format_version(path, values.pop(VERSION_KEY, newest), newest)
    return omitted_intervals(text) | values


def omitted_intervals(text: str) -> dict[str, float]:
    """Return the intervals that a search's controller file of version 1 means, if it states none.

    That version left out these values, whatever the controller's kind.
    """
    return {"near_interval_s": 2.0, "idle_interval_s": 60.0} if _SEARCH_V1.match(text) else {}


def built_in_preset(group: str, name: str) -> dict[str, Any]:
    """Return the settings that `GROUP=NAME` selects."""
    folder = resources.files("herdtag.conf") / group
    files = {file.name.removesuffix(".yaml"): file for file in folder.iterdir()}
    if name not in files:
        raise InputError(f"Unknown {group} {name!r}. {did_you_mean(name, sorted(files))}")
    return read_preset(Path(str(files[name])), group)


def write_preset(
    path: Path, values: Mapping[str, Any], comment: str, version: int = FORMAT_VERSION
) -> Path:
    """Write settings that `GROUP=PATH` takes, under a comment that says where they came from."""
    lines = ["".join(filter(str.isprintable, line)) for line in comment.splitlines()]
    heading = "".join(f"# {line}".rstrip() + "\n" for line in lines)
    return write_atomically(path, heading + dump_yaml({VERSION_KEY: version, **values}))


def dump_yaml(values: Mapping[str, Any]) -> str:
    """Return settings as YAML, in their order."""
    return yaml.dump(dict(values), Dumper=_Dumper, sort_keys=False, allow_unicode=True)


class _Dumper(yaml.SafeDumper):
    """Writes a list of numbers on one line."""


def _represent_sequence(dumper: yaml.SafeDumper, items: Any) -> yaml.Node:
    is_flat = not any(isinstance(item, list | tuple | dict) for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=is_flat)


_Dumper.add_representer(list, _represent_sequence)
_Dumper.add_representer(tuple, _represent_sequence)
_Dumper.add_multi_representer(tuple, _represent_sequence)
