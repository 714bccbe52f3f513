"""`herdtag grazing show`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from herdtag.cli import common, figures
from herdtag.plots.formats import FigureFiles

if TYPE_CHECKING:
    import pandas as pd

    from herdtag.sim import Grazing

_MAX_ROWS = 60
_MAX_DRY_NAMES = 20


def show(
    overrides: common.Overrides = None,
    move: Annotated[
        int | None,
        typer.Option(
            help="The move whose fences on the tag are drawn.", show_default="2", metavar="N"
        ),
    ] = None,
    out: figures.FigureOut = None,
    formats: figures.Formats = None,
    width: figures.Width = None,
    caption: figures.Caption = True,
    config_dir: common.ConfigDir = None,
    as_json: common.AsJson = False,
) -> None:
    """Check a grazing plan, list its moves and draw it.

    It takes the keys of `herdtag sim`. With no days, it shows every row of grazing.file, or one
    rotation of the strips. A plan that leaves the herd without water is drawn, and then refused.

    Example: herdtag grazing show fence.file=farm.kml land.wire=wire.kml grazing.file=plan.csv
    """
    from herdtag.cli.grazing.loading import load_plan

    plots = FigureFiles(out, formats, width, caption)
    scenario, farm = load_plan(overrides or (), config_dir)

    from herdtag.errors import InputError, warn
    from herdtag.files import unused_path, write_csv
    from herdtag.plots.grazing.plan import plot_plan
    from herdtag.plots.grazing.plan_table import tabulate_plan
    from herdtag.sim.caveats import about_farm
    from herdtag.sim.land.result import tabulate_stretches

    plots.draw("plan.png", lambda: plot_plan(farm, move=move))
    moves, folder = tabulate_plan(farm, scenario.radio.region).reset_index(), plots.folder
    stretches = tabulate_stretches(farm).reset_index()
    paths = {
        "plot": plots.write_plots()[0],
        "plan": write_csv(
            unused_path(folder / "plan_moves.csv"),
            moves.round(dict.fromkeys(("area_ha", "fenced_ha"), 4)),
        ),
        "stretches": write_csv(unused_path(folder / "stretches.csv"), stretches.round(2)),
    }
    notices = list(about_farm(farm, scenario.radio))
    dry = list(moves["name"][moves["has_water"].eq(False)].unique())
    is_refused = bool(dry) and not scenario.grazing.allow_no_water
    if dry and not is_refused:
        notices.append(_say_dry(dry))
    if not as_json:
        _print_moves(farm.name, moves)
        common.print_footer({}, paths)
    elif not is_refused:
        rows = common.as_records(moves.assign(time=moves["time"].dt.strftime("%Y-%m-%dT%H:%M:%S")))
        summary = {"name": farm.name, "start": farm.start, "moves": rows, "notices": notices}
        common.print_json(summary | paths)
    for notice in notices:
        warn(notice)
    if is_refused:
        raise InputError(_refuse_dry(dry, moves["name"][0], scenario.grazing, paths["plot"]))


def _print_moves(name: str, moves: "pd.DataFrame") -> None:
    print(f"{name}: the herd begins with move 1\n")
    columns = {
        "move": moves["move"].map(str),
        "time": moves["time"].dt.strftime("%Y-%m-%d %H:%M"),
        "name": moves["name"],
        "ha": moves["area_ha"].map("{:,.2f}".format),
        "fenced ha": moves["fenced_ha"].map("{:,.2f}".format),
        "corners": moves["corners"].map(str),
        "downlinks": moves["downlinks"].map(str),
        "water": moves["has_water"].map({True: "yes", False: "NO", None: "not given"}),
    }
    if (moves["fenced_ha"] < 1.05 * moves["area_ha"]).all():  # as with a back fence
        del columns["fenced ha"]
    common.print_table(list(columns), list(zip(*columns.values(), strict=True))[:_MAX_ROWS])
    print(f"\nThe file has {len(moves) - _MAX_ROWS:,} more.\n" if len(moves) > _MAX_ROWS else "")


def _say_dry(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_DRY_NAMES} more" * (len(names) > _MAX_DRY_NAMES)
    return f"The herd would have no water in {', '.join(names[:_MAX_DRY_NAMES])}{more}."


def _refuse_dry(names: list[str], first: str, grazing: "Grazing", plot: Path) -> str:
    leave_open = ", set grazing.back_fence=false" * (grazing.back_fence and first not in names)
    return (
        f"{_say_dry(names)} {plot} shows where. Add troughs to land.water, clear of the warning "
        f"zone{leave_open}, or insist with grazing.allow_no_water=true."
    )
