"""Write out a sweep's composed settings, as a config file that runs the same sweep."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from herdtag.preset_files import SUFFIXES, dump_yaml
from herdtag.settings import Settings
from herdtag.study.plan import Plan
from herdtag.study.request import OPTIONS, SEED, TASK, Request


def format_config(request: Request, plan: Plan) -> str:
    """Return YAML that gives each fixed key its value, and has the rest as the sweeper's params."""
    first, *others = (dict(_flatten(point)) for point in plan.points)
    varying = {key for point in others for key in point if point[key] != first[key]}
    varying |= {*request.lists, *request.spans, *[SEED] * (len(plan.seeds) > 1)}
    first[SEED] = plan.seeds[0]
    composed = request.composed({key: items[0] for key, items in request.lists.items()})

    groups = dict.fromkeys(key.partition(".")[0] for key in first if "." in key)
    defaults = [
        {group: composed.choices[group]}
        for group in groups
        if group in composed.choices.keys() - varying
        and not str(request.fixed.get(group)).lower().endswith(SUFFIXES)
    ]
    config: dict[str, Any] = {"defaults": [*defaults, "_self_"], TASK: plan.task_name}
    for key, value in first.items():
        group, _, name = key.rpartition(".")
        if group in varying and key not in (*request.fixed, *request.saved_keys):
            continue  # each preset has its own
        if key in varying:
            value = (composed.values.get(group, {}) if group else composed.values).get(name)
            if "${" not in str(value):
                continue  # unless it follows a swept key, the params have it
        (config.setdefault(group, {}) if group else config)[name] = value

    swept = {*varying, *OPTIONS}
    if params := {key: text for key, text in request.typed.items() if key in swept and text}:
        config["hydra"] = {"sweeper": {"params": params}}
    return dump_yaml(config)


def _flatten(settings: Settings, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for field in dataclasses.fields(settings):
        if isinstance(value := getattr(settings, field.name), Settings):
            yield from _flatten(value, f"{field.name}.")
        else:
            yield prefix + field.name, value
