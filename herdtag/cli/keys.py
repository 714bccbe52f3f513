"""`herdtag keys`"""

import math
from typing import Annotated, Any

import typer

from herdtag.cli.common import AsJson, ConfigDir, print_json, print_table


def keys(
    containing: Annotated[
        str, typer.Argument(help="List only the keys that contain this text.")
    ] = "",
    task: Annotated[
        str | None, typer.Option(help="List only this task's keys, with its own defaults.")
    ] = None,
    config_dir: ConfigDir = None,
    as_json: AsJson = False,
) -> None:
    """List each setting with its default, meaning and source, and each group's presets.

    Example: herdtag keys power
    """
    from herdtag.errors import InputError, did_you_mean
    from herdtag.settings import ByKind, Settings, unknown_key
    from herdtag.shepherd.learning.config import TRAINING, TrainingKeys
    from herdtag.study.presets import Presets
    from herdtag.tasks.registry import TASKS

    presets = Presets(config_dir).files
    described: dict[str, dict[str, Any]] = {}
    known: dict[str, Any] = {**TASKS, TRAINING: TrainingKeys}
    if task is not None and task not in known:
        raise InputError(f"There is no --task {task}. {did_you_mean(task, known)}")
    tasks = [known[name]() for name in ([task] if task else known)]
    for name, key in (each for one in tasks for each in one.settings.flat_keys().items()):
        if name in described:
            continue
        if name in presets:
            described[name] = {"presets": list(presets[name])}
        elif not issubclass(key.kind, Settings):
            source = key.metadata["source"] if key.kind in (int, float) else ""
            meaning = key.metadata["meaning"]
            default = "never" if key.default == math.inf else key.default
            described[name] = {"default": default, "meaning": meaning, "source": source}
            if isinstance(default, ByKind):
                by_kind = {kind: default.for_kind(kind) for kind in default.exceptions}
                described[name]["default_by_kind"] = by_kind
    described["task"] = {"presets": list(TASKS)}
    described["experiment"] = {"presets": list(presets["experiment"])}
    shown = {name: facts for name, facts in described.items() if containing in name}
    if not shown:
        raise unknown_key(containing, described)

    if as_json:
        print_json(shown)
        return
    rows = [
        (name, "", f"Presets: {', '.join(facts['presets'])}", "")
        if "presets" in facts
        else (
            name,
            _format_default(facts),
            facts["meaning"],
            facts["source"],
        )
        for name, facts in shown.items()
    ]
    print_table(("key", "default", "meaning", "source"), rows, justify="left")


def _format_default(facts: dict[str, Any]) -> str:
    others = (f", {kind}: {value}" for kind, value in facts.get("default_by_kind", {}).items())
    return "" if facts["default"] is None else f"{facts['default']}{''.join(others)}"
