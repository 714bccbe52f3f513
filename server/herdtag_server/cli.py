"""The `herdtag-server` command."""

import contextlib
import gc
import json
import os
import socket
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from herdtag.cli.apps import new_app
from herdtag.cli.common import AsJson, print_json
from herdtag.cli.social import graph_settings
from herdtag.errors import InputError, warn
from herdtag.words import counted

if TYPE_CHECKING:
    from herdtag_server.settings import Settings
    from herdtag_server.store.database import Database
    from herdtag_server.store.new_plans import NewPlan

app = new_app()


@app.command()
def serve(
    overrides: Annotated[
        list[str] | None,
        typer.Argument(
            help="A grazing plan to store and follow, in the keys of `herdtag grazing show`.",
            metavar="[KEY=VALUE]...",
            show_default=False,
        ),
    ] = None,
    host: Annotated[
        str, typer.Option(help="Address to listen on. Any but loopback needs HERDTAG_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="Port to listen on. 0 takes any free port.")
    ] = 8000,
    path: Annotated[Path, typer.Option("--db", help="The SQLite file, made if absent.")] = Path(
        "herdtag.db"
    ),
    region: Annotated[
        str, typer.Option(help="LoRaWAN region, which sets the size of downlinks.")
    ] = "US915",
    downlinks_per_day: Annotated[
        int, typer.Option(help="The most downlinks that a tag is sent in a day.")
    ] = 10,
    controller: Annotated[
        list[str] | None,
        typer.Option(
            help="What the tags run, if not the defaults: a preset, a YAML file or "
            "controller.KEY=VALUE.",
            show_default=False,
        ),
    ] = None,
    tiles: Annotated[
        str | None,
        typer.Option(help="A base map: https://…/{z}/{x}/{y}.png", metavar="URL"),
    ] = None,
    radius: Annotated[
        float,
        typer.Option(help="Social graph: cows within this distance are together.", metavar="M"),
    ] = 15,
    tick_s: Annotated[
        float, typer.Option(help="Social graph: seconds between updates of the ties.", metavar="S")
    ] = 300,
    half_life_h: Annotated[
        float, typer.Option(help="Social graph: the half-life of a tie, in hours.", metavar="H")
    ] = 4,
    plan_tag: Annotated[
        list[str] | None,
        typer.Option(
            help="Grazing plan: a tag to move. Repeat it for each.",
            show_default="every real tag",
            metavar="ID",
        ),
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(
            help="Grazing plan: the zone of its times, such as America/Boise.",
            show_default="this computer's",
            metavar="ZONE",
        ),
    ] = None,
    import_tts: Annotated[
        Path | None,
        typer.Option(help="Only store a TTS storage export, and exit.", metavar="FILE"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Store what tags send, queue their fences, and show the herd on a live map.

    Example: herdtag-server --db trial.db
    """
    from herdtag_server.settings import Settings, read_secrets

    chosen = read_secrets(os.environ)
    chosen["social"] = graph_settings(radius, tick_s, half_life_h)
    if controller:
        from herdtag.cli.firmware.provisioning import load_controller_config

        chosen["controller"] = load_controller_config(controller)
    settings = Settings(region=region, downlinks_per_day=downlinks_per_day, tiles=tiles, **chosen)
    if (plan_tag or timezone) and not overrides:
        raise InputError("--plan-tag and --timezone describe a grazing plan. Give its keys too.")
    if import_tts and overrides:
        raise InputError("--import-tts only imports, and exits. Load the plan in another run.")
    plan = None
    if overrides:
        from herdtag_server.grazing import read_plan

        plan = read_plan(overrides, settings.controller, plan_tag or (), timezone)
    if import_tts:
        _import(import_tts, path, settings, as_json)
    else:
        _serve(host, port, path, settings, plan, as_json)


def _import(export: Path, path: Path, settings: "Settings", as_json: bool) -> None:
    from herdtag.readers.files import naming, read_bytes
    from herdtag_server.networks.tts_storage import MAX_EXPORT_BYTES, read_export, store_export
    from herdtag_server.store.database import Database

    with naming(export):
        found = read_export(read_bytes(export, MAX_EXPORT_BYTES))
    with contextlib.closing(Database(path, settings)) as db:
        counts = store_export(db, found).model_dump()
    if as_json:
        print_json(counts)
    else:
        print(", ".join(f"{kind.replace('_', ' ')}: {n:,}" for kind, n in counts.items()))


def _serve(
    host: str, port: int, path: Path, settings: "Settings", plan: "NewPlan | None", as_json: bool
) -> None:
    import uvicorn

    from herdtag.console import print_notice
    from herdtag_server.api.security import is_loopback
    from herdtag_server.app import create_app
    from herdtag_server.settings import HOW_TO_MAKE_TOKEN
    from herdtag_server.store.database import Database

    if not settings.token and not is_loopback(host):
        raise InputError(
            f"--host {host} would let anyone who can reach it move fences. Keep to 127.0.0.1, or "
            f"set HERDTAG_TOKEN. {HOW_TO_MAKE_TOKEN}"
        )
    with _listen(host, port) as listener, contextlib.closing(Database(path, settings)) as db:
        server = create_app(db)
        _set_up_plan(db, plan)
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        print_notice(f"Serving {path} at {url} (Ctrl-C stops it)")
        if as_json:
            print(json.dumps({"url": url, "db": str(path)}), flush=True)
        config = uvicorn.Config(
            server, log_level="warning", access_log=False, timeout_graceful_shutdown=5
        )
        gc.freeze()  # or each full collection would walk every imported library, and stall uplinks
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _set_up_plan(db: "Database", new: "NewPlan | None") -> None:
    """Store a plan, if one is given, and say what the stored one will do."""
    from herdtag.console import print_notice
    from herdtag_server.store.clock import to_ms
    from herdtag_server.store.new_plans import store_plan
    from herdtag_server.store.plans import format_time, get_plan

    if new:
        store_plan(db, new, source="command line")
    if (plan := get_plan(db)) is None or (plan.state == "finished" and not new):
        return
    if plan.state == "cancelled":
        print_notice(f"The grazing plan is stopped. {plan.cancelled} Resume it on the map.")
    elif plan.state == "finished" or not plan.coming:
        print_notice("The grazing plan has no more changes to make.")
    else:
        times = (plan.coming[0].time, plan.end)
        first, last = (format_time(to_ms(time), plan.timezone) for time in times)
        left = counted(plan.changes_left, "change")
        print_notice(f"The grazing plan {plan.name} has {left} left, from {first} until {last}.")
        for caution in (*plan.notices, *plan.cautions):
            warn(caution)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host}:{port}: {cause}. Choose another --host or --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def main() -> None:
    """Run the command line."""
    app(prog_name="herdtag-server")
