"""`herdtag firmware`"""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from herdtag.cli.apps import new_app
from herdtag.cli.common import AsJson, ConfigDir, Out, print_json
from herdtag.cli.reading import Columns, Crs, Index, Name
from herdtag.errors import InputError, warn

app = new_app("Prepare what goes on a tag.\n\nExample: herdtag firmware config predictive")

_FAIR_USE_DOWNLINKS = 10

Controller = Annotated[
    list[str] | None,
    typer.Argument(
        help="A controller's YAML file or preset, then any controller.KEY=VALUE.",
        metavar="[CONTROLLER] [OVERRIDES]...",
        show_default="standard",
    ),
]
RegionName = Annotated[str, typer.Option("--region", help="US915, EU868, AU915 or AS923.")]
Revision = Annotated[
    int | None,
    typer.Option(help="Must rise with each message.", show_default="the Unix time", metavar="N"),
]


@app.command()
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
    from herdtag.cli.firmware.provisioning import controller_from
    from herdtag.tag.wire.header import c_header
    from herdtag.tag.wire.settings_message import tag_settings

    chosen = controller_from(controller or (), config_dir)
    path = _write_new(out, "ht_config.h", c_header(chosen))
    if as_json:
        print_json({"header": path, "settings": tag_settings(chosen)})
    else:
        print(path)


@app.command()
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
    from herdtag.cli.firmware.provisioning import controller_from
    from herdtag.tag.wire import SettingsMessage

    before = controller_from([built_with], config_dir) if built_with else None
    message = SettingsMessage.between(before, controller_from(controller or (), config_dir))
    summary = "\n".join(f"{name} = {value}" for name, value in message.changes.items())
    revision = _or_now(revision)
    summary = (
        f"{summary or 'No change.'}\nA tag that has taken this reports FLAG_SETTINGS_ODD as "
        f"{revision % 2}. If it does so already, give --revision {(revision + 1) % 2**32}."
    )
    facts = {"changes": message.changes}
    _print_downlinks(message, revision, region, facts, summary, as_json)


@app.command()
def fence(
    file: Annotated[
        Path | None, typer.Argument(help="A boundary file.", show_default=False)
    ] = None,
    name: Name = None,
    index: Index = None,
    crs: Crs = None,
    column: Columns = None,
    fence_id: Annotated[int, typer.Option("--id", help="What tags report it as: 1 to 255.")] = 1,
    clear: Annotated[bool, typer.Option("--clear", help="Take the fence away.")] = False,
    max_corners: Annotated[int, typer.Option(help="Fewer need fewer downlinks.")] = 64,
    max_error: Annotated[float, typer.Option(help="Most metres to move the line in.")] = 10.0,
    region: RegionName = "US915",
    revision: Revision = None,
    as_json: AsJson = False,
) -> None:
    """Fit a paddock to a tag, moving its line inward only, and print the downlinks that send it.

    Example: herdtag firmware fence farm.kml --name North --id 7 --region EU868
    """
    from herdtag.cli.firmware.provisioning import fence_for_tag
    from herdtag.readers.boundaries import read_boundary
    from herdtag.readers.columns import parse_columns
    from herdtag.tag.wire import FenceMessage

    if clear == (file is not None):
        raise InputError("Give a boundary file, or --clear to take the fence away.")
    if file is None:
        _print_downlinks(FenceMessage(), revision, region, {}, "Clears the fence.", as_json)
        return
    boundary = read_boundary(file, name, index, crs=crs, columns=parse_columns(column or ()))
    fitted = fence_for_tag(boundary, fence_id, max_corners=max_corners, max_error_m=max_error)
    message = fitted.message
    facts = {"name": boundary.name, "corners": message.corners, **fitted._asdict()}
    del facts["message"]
    summary = (
        f"{boundary.name}: {message.corners} corners, from {fitted.paddock_corners:,}. "
        f"The line moves in by at most {fitted.error_m:.2f} m, which loses "
        f"{fitted.area_lost_m2:,.0f} m² ({fitted.area_lost_fraction:.2%}).\n"
        f"A tag that has taken this reports FLAG_FENCE_ACK and fence_id {fence_id}. If it does "
        "so already, give another --id."
    )
    _print_downlinks(message, revision, region, facts, summary, as_json)


@app.command()
def codec(out: Out = None, as_json: AsJson = False) -> None:
    """Write the JavaScript payload codec, to paste into The Things Stack or ChirpStack.

    Example: herdtag firmware codec --out codec.js
    """
    from importlib import resources

    source = (resources.files("herdtag.tag.wire") / "codec.js").read_text("utf-8")
    path = _write_new(out, "codec.js", source)
    if as_json:
        print_json({"codec": path})
    else:
        print(path)


def _write_new(out: Path | None, name: str, text: str) -> Path:
    from herdtag.files import (
        folder_and_name,
        output_folder,
        unused_input_path,
        write_atomically,
    )

    folder, name = folder_and_name(out, name)
    return write_atomically(unused_input_path(output_folder(folder) / name), text)


def _or_now(revision: int | None) -> int:
    return int(time.time()) if revision is None else revision


def _print_downlinks(
    message: Any,
    revision: int | None,
    region: str,
    facts: dict[str, Any],
    summary: str,
    as_json: bool,
) -> None:
    revision = _or_now(revision)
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
