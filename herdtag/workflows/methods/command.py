"""The command that repeats a study, and what it needs."""

import json
import shlex
from collections import defaultdict
from typing import Any

from herdtag.plots.labels import PANEL
from herdtag.plots.run_counts import count_runs
from herdtag.preset_files import SUFFIXES
from herdtag.study.overrides import split_override
from herdtag.study.presets import EXPERIMENT
from herdtag.workflows import sensitivity, sizing
from herdtag.workflows.methods.record import TRIAL, Parameter, StudyRecord

_FILE_KEYS = (
    *("fence.file", "grazing.file", "land.wire", "land.exclude", "land.water", "land.forage_file"),
    *("site.weather", "controller.kind", "health.model", "policy"),
)
# A study sets these itself.
_DERIVED = ("label", "held", "as_fitted", "draw", "source")


def find_command(study: StudyRecord) -> tuple[str, list[str]]:
    """Return the command, and notes for whoever runs it."""
    changed = _find_changed(study)
    pins = {key: _format_override(values[0]) for key, values in changed.items() if _can_pin(values)}
    typed = [text for text in study.overrides if split_override(text)[0] not in pins]
    words = ["herdtag", *(["trial", "plan"] if study.kind == TRIAL else [study.kind]), *typed]
    words += [f"{key}={text}" for key, text in pins.items()] + _list_flags(study)

    attrs, notes = study.dataset.attrs, []
    if study.obstacle:
        notes.append(
            f"The command cannot run from here: {study.obstacle} It needs the study's own presets: "
            "describe the study from the folder in which it ran, with any folder of presets."
        )
    if files := _list_files(study):
        notes.append(f"It reads these files, which must be as they were: {', '.join(files)}.")
    if study.kind == "sweep" and "precision" not in attrs:
        counts = count_runs(study.dataset)
        if counts.runs + counts.failed < counts.settings * len(study.config["seed"]):
            notes.append("It runs every seed at every setting, which is more than is held here.")
    if pins:
        notes.append(f"A default or preset has changed since, so it states {', '.join(pins)}.")
    if loose := [key for key in changed if key not in pins]:
        notes.append(f"Presets have changed since, and it cannot restore {', '.join(loose)}.")
    if study.kind != TRIAL and attrs["model_version"] != study.task.model_version:
        version = json.loads(attrs["versions"])["herdtag"]
        notes.append(
            f"These results are from model {attrs['model_version']} of herdtag {version}, and this "
            f"is model {study.task.model_version}. Only the same model is sure to give the same "
            "numbers."
        )
    return shlex.join(words), notes


def _list_flags(study: StudyRecord) -> list[str]:
    flags = list(study.flags)
    if study.is_sizing:  # it adds these limits itself, and stores them with the user's
        for limit in sizing.NEVER_FLAT:
            del flags[-1 - flags[::-1].index(f"--where={limit}")]
    elif study.kind == "optimize" and study.request and PANEL in study.request.spans:
        flags.append("--no-lightest")
    shown = study.dataset.attrs.get("shown", "").split(",")
    if shown not in ([""], list(sensitivity.DEFAULT_OUTCOMES)):
        flags += [f"--outcome={name}" for name in shown]
    return flags + [f"--config-dir={study.config_dir}"] * (study.config_dir is not None)


def _find_changed(study: StudyRecord) -> dict[str, list[Any]]:
    """Return the stored values, in each preset, of the fixed keys that would now be different."""
    if study.request is None:
        return {}
    # These follow other keys, which a search may have chosen.
    following = {key for key, text in study.typed.items() if "${" in (text or "")}
    by_key: dict[str, list[Parameter]] = defaultdict(list)
    for each in study.parameters:
        is_derived = each.key.rpartition(".")[2] in _DERIVED or (
            study.is_sizing and each.key == "days"
        )
        if (
            each.key in study.keys.keys() - following
            and not is_derived
            and not is_varied(study, each)
        ):
            by_key[each.key].append(each)
    return {
        key: [each.value for each in stored]
        for key, stored in by_key.items()
        if any(each.value != study.value_today(each) for each in stored)
    }


def is_varied(study: StudyRecord, parameter: Parameter) -> bool:
    """Return whether a stored list holds a key's values, and is not itself one value."""
    if not isinstance(parameter.value, list):
        return False
    key = study.keys.get(parameter.key)
    is_list_key = key is not None and issubclass(key.kind, tuple)
    return not is_list_key or parameter.key in study.dataset.coords


def _can_pin(values: list[Any]) -> bool:
    is_table = isinstance(values[0], list) and any(isinstance(row, list) for row in values[0])
    return not is_table and all(value == values[0] for value in values)


def _format_override(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_format_override, value))}]"
    is_word = isinstance(value, str) and value.isalnum()
    return value if is_word else json.dumps(value, ensure_ascii=False)


def _list_files(study: StudyRecord) -> list[str]:
    named = (value for key in _FILE_KEYS for value in study.values(key))
    presets = [study.typed.get(EXPERIMENT), *map(study.preset_of, study.parameters)]
    return list(
        dict.fromkeys(
            [value for value in named if isinstance(value, str) and "." in value]
            + [name for name in presets if name and name.lower().endswith(SUFFIXES)]
        )
    )
