"""The caption of single runs, whose settings do not record the presets that made them."""

import functools
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

from herdtag.preset_files import built_in_preset
from herdtag.settings import Settings
from herdtag.sim.caption import caption
from herdtag.study.preset_names import default_presets, format_presets

if TYPE_CHECKING:
    from herdtag.sim import SimResult

# The caption has sentences of its own for the response, the site and the land.
_GROUPS = ("controller", "gps", "accelerometer", "herd", "power", "radio")


def format_run_caption(results: "Sequence[SimResult]") -> str:
    """Say what was simulated, and which built-in presets its settings agree with."""
    presets = {}
    for group in _GROUPS:
        names = dict.fromkeys(_name(getattr(each.scenario, group)) for each in results)
        if list(names) != [default_presets()[group]]:
            presets[group] = names
    return caption([(each.scenario, each.fence) for each in results]) + format_presets(presets)


def _name(settings: Settings) -> str:
    """Return the fullest preset that these settings hold, marked if they hold more."""
    presets = _read_presets(settings.group)
    held = [
        name
        for name, values in presets.items()
        if all(getattr(settings, key) == value for key, value in values.items())
    ]
    name = max(held, key=lambda each: len(presets[each]))
    is_same = settings == type(settings).from_mapping(presets[name])
    return name if is_same else f"{name} (changed)"


@functools.cache
def _read_presets(group: str) -> dict[str, dict[str, Any]]:
    names = sorted(
        each.stem for each in Path(str(resources.files("herdtag.conf")), group).glob("*.yaml")
    )
    return {
        name: {k: v for k, v in built_in_preset(group, name).items() if k != "format_version"}
        for name in names
    }
