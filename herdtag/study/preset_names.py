"""The sentence of a caption that names the presets which are not the default."""

import functools
import shlex
from collections.abc import Iterable, Mapping
from importlib import resources
from pathlib import Path

import yaml

from herdtag.preset_files import SUFFIXES
from herdtag.study.presets import EXPERIMENT

_HEADING = " Presets: "


@functools.cache
def default_presets() -> dict[str, str]:
    """Return each group's preset where nothing chooses one."""
    config = yaml.safe_load((resources.files("herdtag.conf") / "config.yaml").read_text("utf-8"))
    entries = (each for each in config["defaults"] if isinstance(each, dict))
    return {group: name for each in entries for group, name in each.items() if name}


def format_presets(presets: Mapping[str, Iterable[str]]) -> str:
    """Return a sentence to add to a caption, or nothing for no presets.

    >>> format_presets({"gps": ["default", "/home/me/open/gps.yaml"], "herd": ["range"]})
    ' Presets: gps=default,open/gps.yaml herd=range.'
    """
    typed = (f"{group}={','.join(map(_shorten, names))}" for group, names in presets.items())
    return f"{_HEADING}{' '.join(typed)}." if presets else ""


def complete_caption(attrs: Mapping[str, str]) -> str:
    """Return a dataset's caption. Older files' name no presets, so add those that were typed."""
    caption, defaults = attrs["caption"], default_presets()
    if _HEADING in caption:
        return caption
    typed = (word.lstrip("+").partition("=") for word in shlex.split(attrs.get("overrides", "")))
    presets = {
        group: names.split(",")
        for group, _, names in typed
        # The response has always had a sentence of its own.
        if group in (EXPERIMENT, *defaults) and group != "response"
        if names and names != defaults.get(group)
    }
    return caption + format_presets(presets)


def _shorten(name: str) -> str:
    """Keep a file's folder, since every fit of a group has the same name."""
    return "/".join(Path(name).parts[-2:]) if name.lower().endswith(SUFFIXES) else name
