"""`herdtag firmware settings`"""

from typing import Annotated

import typer

from herdtag.cli.common import AsJson, ConfigDir
from herdtag.cli.firmware.provisioning import (
    Controller,
    RegionName,
    Revision,
    load_controller_config,
    print_downlinks,
    resolve_revision,
)


def settings(
    controller: Controller = None,
    built_with: Annotated[
        str | None,
        typer.Option(help="The tag's built-in YAML or preset, to send only what differs."),
    ] = None,
    region: RegionName = "US915",
    revision: Revision = None,
    config_dir: ConfigDir = None,
    as_json: AsJson = False,
) -> None:
    """Print the downlinks that change a tag's settings.

    Example: herdtag firmware settings controller.warning_m=15 --built-with standard
    """
    from herdtag.tag.wire import SettingsMessage

    before = load_controller_config([built_with], config_dir) if built_with else None
    message = SettingsMessage.between(before, load_controller_config(controller or (), config_dir))
    summary = "\n".join(f"{name} = {value}" for name, value in message.changes.items())
    revision = resolve_revision(revision)
    summary = (
        f"{summary or 'No change.'}\nA tag that has taken this reports FLAG_SETTINGS_ODD as "
        f"{revision % 2}. If it does so already, give --revision {(revision + 1) % 2**32}."
    )
    facts = {"changes": message.changes}
    print_downlinks(message, revision, region, facts, summary, as_json)
