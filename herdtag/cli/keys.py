"""`herdtag keys`"""

import math
from typing import Annotated, Any

import typer

from herdtag.cli.common import AsJson, ConfigDir, plain_errors, print_json, print_table


def keys(
    containing: Annotated[str, typer.Argument(help="List only keys with this in them.")] = "",
    config_dir: ConfigDir = None,
    as_json: AsJson = False,
) -> None:
    """List each setting with its default, meaning and source, and each group's presets.

    Example: herdtag keys power
    """
    with plain_errors():
        from herdtag.settings import unknown_key
        from herdtag.sim import Scenario
        from herdtag.study.presets import Presets

        presets = Presets(config_dir).files
        described: dict[str, dict[str, Any]] = {}
        for name, key in Scenario.flat_keys().items():
            if name in presets:
                described[name] = {"presets": list(presets[name])}
            else:
                source = key.metadata["source"] if key.kind in (int, float) else ""
                meaning = key.metadata["meaning"]
                default = "never" if key.default == math.inf else key.default
                described[name] = {"default": default, "meaning": meaning, "source": source}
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
                "" if facts["default"] is None else str(facts["default"]),
                facts["meaning"],
                facts["source"],
            )
            for name, facts in shown.items()
        ]
        print_table(("key", "default", "meaning", "source"), rows, justify="left")
