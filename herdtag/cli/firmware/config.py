"""`herdtag firmware config`"""

from pathlib import Path
from typing import Annotated

import typer

from herdtag.cli.common import AsJson, ConfigDir, print_json
from herdtag.cli.firmware.provisioning import Controller, load_controller_config, write_new_file


def config(
    controller: Controller = None,
    out: Annotated[
        Path | None,
        typer.Option(help="A .h file, or a folder.", show_default="outputs/<date>/<time>"),
    ] = None,
    config_dir: ConfigDir = None,
    as_json: AsJson = False,
) -> None:
    """Write a controller's settings as a C header, for the firmware to be built with.

    Example: herdtag firmware config search/controllers/point-4.yaml --out ht_config.h
    """
    from herdtag.tag.wire.settings_message import format_c_header, to_tag_settings

    chosen = load_controller_config(controller or (), config_dir)
    path = write_new_file(out, "ht_config.h", format_c_header(chosen))
    if as_json:
        print_json({"header": path, "settings": to_tag_settings(chosen)})
    else:
        print(path)
