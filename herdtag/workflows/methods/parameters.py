"""A study's parameters, each with what it rests on."""

import functools
import itertools
import re
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from herdtag.errors import InputError
from herdtag.files import read_text
from herdtag.plots.labels import NEVER, unit_of
from herdtag.preset_files import SUFFIXES, read_preset
from herdtag.settings import ASSUMED, ByKind
from herdtag.study.presets import EXPERIMENT
from herdtag.workflows.methods.command import is_varied
from herdtag.workflows.methods.record import Parameter, StudyRecord, as_stored

VARIED, CHOSEN, FITTED, CITED = "varied", "chosen", "fitted", "cited"
INVENTED, UNKNOWN = "invented", "unknown"
COLUMNS = ["key", "meaning", "value", "unit", "basis", "source"]

_THIS_STUDY = "this study"
_MAX_LISTED = 12
_BOOKKEEPING = ("label", "held", "as_fitted", "source")
_DESIGN = ("cows", "days", "sheep", "policy", "simulator", "controller.kind", "radio.region")
_NOT_FITTED = re.compile(r"^.*\b(?:assumed, not measured|so assumed):(.*)$", re.I | re.M)


class _PresetFile(NamedTuple):
    """What a preset sets, and what the comment at its head says of that."""

    values: dict[str, Any]
    heading: str
    is_built_in: bool

    def basis(self, name: str) -> str:
        """Return what one of its values rests on."""
        if self.heading.startswith("Invented"):
            return INVENTED
        if any(name in re.findall(r"\w+", line) for line in _NOT_FITTED.findall(self.heading)):
            return ASSUMED
        if re.search(r"^Fitted\b|\bData:", self.heading, re.M) or "as_fitted" in self.values:
            return FITTED
        if "(TMY" in self.heading:
            return CITED
        is_assumed = self.is_built_in and re.search("assumed", self.heading, re.I)
        return ASSUMED if is_assumed else CHOSEN


_Reader: TypeAlias = Callable[[str, str], _PresetFile | None]


def tabulate_parameters(study: StudyRecord) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return a row for each parameter that the study used, and the headings of its presets."""
    read = functools.cache(functools.partial(_read_preset_file, study))
    rows: dict[tuple[str, ...], list[str | None]] = {}
    headings = {}
    for parameter in (each for each in study.parameters if _is_used(study, each)):
        key = study.keys.get(parameter.key)
        basis, source = _find_source(study, parameter, read)
        group, _, name = source.partition("=")
        if name and (file := read(group, name)) and file.heading:
            headings[source] = " ".join(file.heading.split())
        meaning = key.metadata.get("meaning", "") if key else ""
        value = _format_value(study, parameter)
        row = (
            parameter.key,
            meaning,
            value,
            unit_of(parameter.key) * (value != NEVER),
            basis,
            source,
        )
        rows.setdefault(row, []).append(parameter.preset)

    lines = []
    for (key_name, meaning, value, *rest), presets in rows.items():
        is_shared = len(presets) == sum(each.key == key_name for each in study.parameters)
        only = "" if is_shared else f" ({', '.join(map(str, presets))})"
        lines.append([key_name, meaning, value + only, *rest])
    order = list(dict.fromkeys(each.key for each in study.parameters))
    lines.sort(key=lambda line: order.index(line[0]))
    return pd.DataFrame(lines, columns=COLUMNS), headings


def _find_source(study: StudyRecord, parameter: Parameter, read: _Reader) -> tuple[str, str]:
    """Return a parameter's basis and source. A file counts only while it holds the stored value."""
    group, _, name = parameter.key.rpartition(".")
    if is_varied(study, parameter):
        return VARIED, _THIS_STUDY
    is_held = name in ",".join(study.values(f"{group}.held")).split(",")  # edited since its fit
    given = [*study.typed, *(study.request.order if study.request else ())]
    if is_held or parameter.key in given:
        return CHOSEN, _THIS_STUDY
    if preset := study.preset_of(parameter):
        if (file := read(group, preset)) is None:
            return UNKNOWN, f"{group}={preset}"
        if name in file.values and _is_same(file.values[name], parameter.value):
            return file.basis(name), f"{group}={preset}"
    if _is_default(study, parameter):
        if (source := study.keys[parameter.key].metadata["source"]) != ASSUMED:
            return CITED, source
        return CHOSEN if parameter.key in _DESIGN else ASSUMED, "default"
    # After the default, since a saved sweep may spell out every key.
    if (experiment := study.typed.get(EXPERIMENT)) and (file := read(EXPERIMENT, experiment)):
        values = file.values.get(group, {}) if group else file.values
        if name in values and _is_same(values[name], parameter.value):
            is_design = parameter.key in _DESIGN or not file.is_built_in
            return CHOSEN if is_design else ASSUMED, f"{EXPERIMENT}={experiment}"
    is_known = study.request is not None and parameter.key in study.keys
    if name in ("days", "draw") or (is_known and study.value_today(parameter) == parameter.value):
        return CHOSEN, _THIS_STUDY  # it follows from other settings
    return UNKNOWN, "a default or preset of the time"


def _is_default(study: StudyRecord, parameter: Parameter) -> bool:
    if (key := study.keys.get(parameter.key)) is None:
        return False
    group, _, name = parameter.key.rpartition(".")
    defaults = [getattr(getattr(study.task.settings, group), name) if group else key.default]
    if isinstance(key.default, ByKind):
        defaults += [key.default.for_kind(kind) for kind in study.values(f"{group}.kind")]
    return parameter.value in as_stored(defaults)


def _is_same(written: Any, stored: Any) -> bool:
    return stored in (as_stored(written), [written], str(written))


def _read_preset_file(study: StudyRecord, group: str, name: str) -> _PresetFile | None:
    is_path = name.lower().endswith(SUFFIXES)
    path = Path(name) if is_path else study.preset_files.get(group, {}).get(name)
    if path is None:
        return None
    try:
        values, lines = read_preset(path, group), read_text(path).splitlines()
    except InputError:
        return None
    if list(values) == [group] and isinstance(values[group], dict):
        values = values[group]
    comments = itertools.takewhile(lambda line: line.startswith("#"), lines)
    is_built_in = path.is_relative_to(str(resources.files("herdtag.conf")))
    return _PresetFile(values, "\n".join(line.lstrip("# ") for line in comments), is_built_in)


def _is_used(study: StudyRecord, parameter: Parameter) -> bool:
    """Return whether a parameter has a value, and belongs to a feature that some run had."""
    group, _, name = parameter.key.rpartition(".")
    if parameter.value in (None, "", []) or name in _BOOKKEEPING:
        return False
    if is_varied(study, parameter):
        return True

    def is_on(*keys: str) -> bool:
        return any(value for key in keys for value in study.values(key))

    kinds = set(study.values("controller.kind") or ["standard"])
    has_own = bool(kinds - {"standard", "predictive"})
    key = study.keys.get(parameter.key)
    for_kind = key.metadata.get("meaning", "").partition(": ")[0] if key else ""
    has_plan = is_on("grazing.file", "grazing.strip_m")
    if for_kind in ("standard", "predictive"):
        return has_own or for_kind in kinds
    if group == "controller" and len(name) == 1:
        return has_own
    if group == "accelerometer":
        return kinds != {"standard"} or is_on("controller.accelerometer")
    if group == "grazing":
        return has_plan
    if group == "land":
        files = ("land.wire", "land.exclude", "land.water", "land.forage_file")
        return has_plan or is_on("land.forage_kg_per_ha", *files)
    if group == "site":
        return is_on("site.weather", "site.latitude", "power.panel_cm2")
    if group == "herd" and study.task_name == "fence":
        # The keys from `clique_size` on describe a social herd.
        herd_keys = [each for each in study.keys if each.startswith("herd.")]
        social = herd_keys[herd_keys.index("herd.clique_size") + 1 :]
        return parameter.key not in social or is_on("herd.clique_size")
    return True


def _format_value(study: StudyRecord, parameter: Parameter) -> str:
    if parameter.key == "response.draws":
        return f"{len(parameter.value):,} curves"
    if not is_varied(study, parameter):
        return _format_one(parameter.value)
    return format_range(study, parameter.key, parameter.value)


def format_range(study: StudyRecord, key: str, values: list[Any]) -> str:
    """Return a varied key's interval as it was given, or its values, or else their ends."""
    if study.request and (span := study.request.spans.get(key)):
        return f"{span.low:g} to {span.high:g}{' (log scale)' * span.is_log}"
    distinct = list({repr(value): value for value in values}.values())
    if len(distinct) > _MAX_LISTED and all(isinstance(each, int | float) for each in distinct):
        return f"{min(distinct):g} to {max(distinct):g}"
    return ", ".join(map(_format_one, distinct))


def _format_one(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_format_one, value))}]"
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "unset"}[value]
    return f"{value:.10g}" if isinstance(value, float) else str(value)
