"""The options, input and output that the `herdtag firmware` commands share."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from herdtag.cli.common import print_json
from herdtag.errors import InputError, warn

if TYPE_CHECKING:
    from herdtag.tag.config import Config
    from herdtag.tag.wire import FenceMessage, SettingsMessage

_FAIR_USE_DOWNLINKS = 10

Controller = Annotated[
    list[str] | None,
    typer.Argument(
        help="A controller's YAML file or preset, then any controller.KEY=VALUE.",
        metavar="[CONTROLLER] [OVERRIDES]...",
        show_default="standard",
    ),
]
RegionName = Annotated[
    str, typer.Option("--region", help="LoRaWAN region: US915, EU868, AU915 or AS923.")
]
Revision = Annotated[
    int | None,
    typer.Option(
        help="The message's number, which must rise with each message to a tag.",
        show_default="the Unix time",
        metavar="N",
    ),
]


def load_controller_config(words: Sequence[str], config_dir: str | Path | None = None) -> "Config":
    """Return the settings for a YAML file or a preset's name, and `controller.*` overrides."""
    from herdtag.study.overrides import split_override
    from herdtag.tag.config import Config

    is_override = [
        ("=" in word or word.startswith("~")) and not Path(word).is_file() for word in words
    ]
    overrides = [
        word if override else f"controller={word}"
        for word, override in zip(words, is_override, strict=True)
    ]
    for key, _ in map(split_override, overrides):
        if key in Config.keys():  # noqa: SIM118 (it is no mapping)
            raise InputError(f"{key} needs its group. Write {Config.group}.{key}.")
        if key.partition(".")[0] != Config.group:
            raise InputError(f"{key} does not go on a tag. Only controller.* keys do.")

    from herdtag.tasks.fence import plan_one_herd  # slow to import

    config: Config = plan_one_herd(overrides, config_dir, defaults=()).setups[0].scenario.controller
    return config


def write_new_file(out: Path | None, name: str, text: str) -> Path:
    """Write to `out`, or to `name` within it, and refuse to replace a file."""
    from herdtag.files import (
        folder_and_name,
        output_folder,
        unused_input_path,
        write_atomically,
    )

    folder, name = folder_and_name(out, name)
    return write_atomically(unused_input_path(output_folder(folder) / name), text)


def resolve_revision(revision: int | None) -> int:
    """Return the revision given, or by default the Unix time."""
    return int(time.time()) if revision is None else revision


def print_downlinks(
    message: "FenceMessage | SettingsMessage",
    revision: int | None,
    region: str,
    facts: dict[str, Any],
    summary: str,
    as_json: bool,
) -> None:
    """Print a message's payloads, after `summary` as text or with `facts` as JSON."""
    revision = resolve_revision(revision)
    payloads = [payload.hex() for payload in message.downlinks(revision, region)]
    if len(payloads) > _FAIR_USE_DOWNLINKS:
        warn(
            f"This takes {len(payloads)} downlinks, and the public network allows a tag "
            f"{_FAIR_USE_DOWNLINKS} a day."
        )
    if as_json:
        print_json({**facts, "port": message.port, "revision": revision, "downlinks": payloads})
    else:
        print(f"{summary}\nQueue on port {message.port}, in any order (revision {revision}):")
        print("\n".join(payloads))
