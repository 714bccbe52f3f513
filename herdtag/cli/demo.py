"""`herdtag demo`"""

import contextlib
import os
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from herdtag.cli.apps import FAILED, INTERRUPTED
from herdtag.cli.common import (
    AsJson,
    ConfigDir,
    Overrides,
    print_json,
)


def demo(
    overrides: Overrides = None,
    server_url: Annotated[
        str, typer.Option("--server", help="Where herdtag-server listens.", metavar="URL")
    ] = "http://127.0.0.1:8000",
    cows: Annotated[
        str | None, typer.Option(help="Herd size.", show_default="10", metavar="N")
    ] = None,
    speed: Annotated[
        float | None,
        typer.Option(
            help="Simulated seconds a real second. 0 is as fast as possible.",
            show_default="30, or 150 with herd=social",
        ),
    ] = None,
    head_start_s: Annotated[
        float | None,
        typer.Option(
            "--head-start",
            help="Simulated seconds to run first, as fast as possible.",
            show_default="0, or 16200 with herd=social",
        ),
    ] = None,
    response: Annotated[
        str | None,
        typer.Option(
            help="How cows respond to cues: a fit's file, a preset of yours, none, or the invented "
            "naive, trained, learning or recovery.",
            show_default="trained",
        ),
    ] = None,
    lat: Annotated[float, typer.Option(help="Latitude of the pasture's centre.")] = 38.45,
    lon: Annotated[float, typer.Option(help="Longitude of the pasture's centre.")] = -96.55,
    pull: Annotated[
        str | None,
        typer.Option(help="Attraction outside the fence, 0 to 1.", show_default="0.3", metavar="P"),
    ] = None,
    heartbeat_s: Annotated[
        float | None,
        typer.Option(
            "--heartbeat", help="Simulated seconds between routine reports.", show_default="300"
        ),
    ] = None,
    seed: Annotated[
        str | None,
        typer.Option(
            help="Random seed: one seed always gives one herd.", show_default="1", metavar="N"
        ),
    ] = None,
    duration_s: Annotated[
        float | None,
        typer.Option("--duration", help="Simulated seconds to run.", show_default="until Ctrl-C"),
    ] = None,
    drop_fraction: Annotated[
        float | None,
        typer.Option(
            "--drop",
            help="Share of uplinks and of downlinks lost, as radio.loss_fraction.",
            show_default="0",
            metavar="SHARE",
        ),
    ] = None,
    trial: Annotated[
        bool, typer.Option("--trial", help="Log each burst, and make a quarter of episodes shams.")
    ] = False,
    wait_s: Annotated[
        float, typer.Option("--wait", help="Real seconds to wait for a server to start.")
    ] = 5,
    config_dir: ConfigDir = None,
    as_json: AsJson = False,
) -> None:
    """Graze a simulated herd whose virtual tags report to a server, and obey its downlinks.

    Its clock starts from the server's and runs ahead, for its own tags alone. `site` and `start`
    choose only the weather and the daylight.

    Example: herdtag demo --cows 20 --speed 60 --drop 0.3 controller.warning_m=15
    """
    from herdtag.console import print_notice
    from herdtag.demo.client import Client, ServerLostError
    from herdtag.demo.options import parse_options
    from herdtag.demo.pasture import PASTURE_NAME
    from herdtag.demo.runner import Demo, run_paced, stop_on_signals

    flags = {"response": response, "cows": cows, "pull": pull, "seed": seed}
    typed = [f"{key}={value}" for key, value in flags.items() if value is not None]
    options = parse_options(
        [*typed, *(overrides or ())],
        config_dir,
        lat=lat,
        lon=lon,
        heartbeat_s=heartbeat_s,
        trial=trial,
        drop_fraction=drop_fraction,
        speed=speed,
        head_start_s=head_start_s,
        duration_s=duration_s,
    )
    run, is_lost = None, False
    with contextlib.closing(Client(server_url, os.environ.get("HERDTAG_TOKEN"))) as client:
        client.connect(wait_s)
        try:
            run = Demo(client, options)
            with stop_on_signals(client.stop):
                print_notice(
                    f"{PASTURE_NAME}, about {lat:.10g}, {lon:.10g}: {run.pasture.outcome}."
                )
                print_notice(
                    f"The simulated herd's clock starts at {run.start:%Y-%m-%d %H:%M:%S} UTC. "
                    f"Watch it at {client.url}/ and stop with Ctrl-C."
                )
                if options.weather:
                    print_notice(
                        f"The weather is that of {options.weather.name} from midnight on "
                        f"{options.scenario.start_date}, whatever the date and hour on that clock."
                    )
                if options.is_social:
                    print_notice(
                        f"Make a cow sick, and watch for its alert ring, at {client.url}/social"
                    )
                run_paced(run, lambda: print_notice(_format_progress(run.totals())))
        except ServerLostError as error:
            is_lost = True
            print_notice(f"Error: {error} What the tags still held is not sent.", "red")

    if run and as_json:
        print_json(run.totals())
    elif run:
        print(_format_report(run.totals()))
    if is_lost:
        raise typer.Exit(FAILED)
    if client.stop.is_set() and options.duration_s is not None:
        raise typer.Exit(INTERRUPTED)


def _format_clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _format_progress(totals: Mapping[str, Any]) -> str:
    counts = "fenced {fenced}/{tags}, uplinks {uplinks:,}, bursts {cues:,}, breaches {breaches:,}"
    counts += ", shams {shams:,}" * bool(totals["shams"])
    counts += ", flat {flat:,}" * bool(totals["flat"])
    return f"{_format_clock(totals['simulated_s'])}  {counts.format_map(totals)}"


def _format_report(totals: Mapping[str, Any]) -> str:
    lines = {
        "tags with a fence": "{fenced:,} of {tags:,}" + "  ({flat:,} flat)" * bool(totals["flat"]),
        "uplinks": "{uplinks:,}  ({uplinks_lost:,} lost)",
        "downlinks": "{downlinks:,}  ({downlinks_lost:,} lost)",
        "cue bursts": "{cues:,}" + "  (and {shams:,} shams)" * bool(totals["shams"]),
        "cues -> turned": "{turned:,}",
    }
    if trial := totals["trial"]:  # by the burst, as on the dashboard
        lines["cues -> turned"] = "{trial[turns]:,} of {trial[cues]:,} scored"
        if trial["shams"]:
            lines["shams -> turned"] = "{trial[sham_turns]:,} of {trial[shams]:,} scored"
    lines["breach events"] = "{breaches:,}"
    if totals["restarts"]:
        lines["restarts"] = "{restarts:,}"
    rows = (f"  {name:<19} {text.format_map(totals)}" for name, text in lines.items())
    return "\n".join([f"Simulated {_format_clock(totals['simulated_s'])}", *rows])
