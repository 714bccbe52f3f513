"""`herdtag social`"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from herdtag.cli import figures
from herdtag.cli.apps import with_flags
from herdtag.cli.common import (
    AsJson,
    as_records,
    print_footer,
    print_json,
    print_table,
)
from herdtag.cli.reading import (
    Columns,
    DayFirst,
    End,
    MaxSpeed,
    Start,
    Timezone,
    TrackFiles,
    read_track_files,
)
from herdtag.errors import InputError
from herdtag.plots.formats import FigureFiles
from herdtag.words import counted

if TYPE_CHECKING:
    from herdtag.social import Analysis, GraphSettings
    from herdtag.social.permutation import PermutationTest

_LISTED_ANIMALS = 30
_SIGNIFICANT = 0.05


def social(
    files: TrackFiles,
    radius_m: Annotated[
        float,
        typer.Option(
            "--radius", help="Distance within which two animals are together.", metavar="M"
        ),
    ] = 15,
    tick_s: Annotated[
        float, typer.Option(help="Time between samples of the herd's positions.", metavar="S")
    ] = 300,
    half_life_h: Annotated[
        float,
        typer.Option(help="Half-life of a tie, while both animals are observed.", metavar="H"),
    ] = 4,
    permutations: Annotated[
        int, typer.Option(help="Permutations for the test against chance; 0 skips it.", metavar="N")
    ] = 999,
    seed: Annotated[int, typer.Option(help="Random seed of the permutations.", metavar="N")] = 0,
    start: Start = None,
    end: End = None,
    columns: Columns = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    max_speed_m_per_s: MaxSpeed = None,
    out: figures.FigureOut = None,
    formats: figures.Formats = None,
    width: figures.Width = None,
    caption: figures.Caption = True,
    as_json: AsJson = False,
) -> None:
    """Find who keeps company with whom in GPS tracks, and whether that exceeds chance.

    Example: herdtag social collars/ --radius 30 --half-life-h 24
    """
    plots = FigureFiles(out, formats, width, caption)
    settings = graph_settings(radius_m, tick_s, half_life_h)

    from herdtag.social import analyse

    result = analyse(
        read_track_files(files, columns, timezone, day_first, max_speed_m_per_s),
        settings.radius_m,
        settings.tick_s,
        settings.half_life_s,
        start=start,
        end=end,
        permutations=permutations,
        seed=seed,
    )

    from herdtag.plots import plot_social_history, plot_sociogram

    plots.draw("sociogram.png", lambda: plot_sociogram(result))
    plots.draw("strength.png", lambda: plot_social_history(result.history))
    paths = result.save(plots.folder)
    paths["sociogram"], paths["strength"] = plots.write_plots()
    if as_json:
        print_json(_to_json(result) | {"files": paths})
    else:
        _print_summary(result)
        print()
        print_footer({}, paths)


def graph_settings(radius_m: float, tick_s: float, half_life_h: float) -> "GraphSettings":
    """Return the settings, or refuse one under the name and in the unit that the user typed."""
    from herdtag.social import GraphSettings

    for flag, value, key, unit in (
        ("--radius", radius_m, "radius_m", 1),
        ("--tick-s", tick_s, "tick_s", 1),
        ("--half-life-h", half_life_h, "half_life_s", 3600),
    ):
        low, high = (GraphSettings.keys()[key].metadata[end] / unit for end in ("low", "high"))
        if not low <= value <= high:
            raise InputError(f"{flag} must be from {low:.2g} to {high:,.0f}, not {value:g}.")
    return GraphSettings(radius_m=radius_m, tick_s=tick_s, half_life_s=3600 * half_life_h)


def _to_json(result: "Analysis") -> dict[str, Any]:
    fields = ("share", "chance_share", "p", "permutations", "animals", "by_whole_days")
    return {
        "time": result.time.isoformat(),
        "ticks": result.history.sizes["time"],
        **{name: getattr(result.settings, name) for name in type(result.settings).keys()},  # noqa: SIM118
        "density": result.graph.density,
        "communities": result.graph.communities,
        "chance": result.chance and {name: getattr(result.chance, name) for name in fields},
        **result.spacing._asdict(),
        "warnings": [with_flags(warning) for warning in result.warnings],
        "animals": as_records(result.graph.animals()),
        "ties": as_records(result.graph.ties()),
    }


def _print_summary(result: "Analysis") -> None:
    graph = result.graph
    print(
        f"{len(graph.ids):,} animals at {result.time:%Y-%m-%d %H:%M} UTC, the last of "
        f"{counted(result.history.sizes['time'], 'tick')}\n"
        f"backbone ties {graph.backbone.sum():,}, density {graph.density:.2f}, "
        f"communities {graph.communities:,}, mean strength {graph.strength.mean():.2f}\n"
        f"Ties fade by half in {result.settings.half_life_s / 3600:g} h. For a longer view, raise "
        "--half-life-h.\n"
    )
    animals = graph.animals().sort_values("strength", ascending=False, kind="stable")
    formats = {"strength": ".2f", "degree": ",", "clustering": ".2f", "community": "s"}
    is_alone = ~animals["community"].duplicated(keep=False)
    animals["community"] = animals["community"].astype(str).mask(is_alone, "–")
    rows = (
        [row["id"], *(format(row[name], spec) for name, spec in formats.items())]
        for row in animals.head(_LISTED_ANIMALS).to_dict("records")
    )
    print_table(["animal", *formats], rows)
    if len(animals) > _LISTED_ANIMALS:
        print(f"and {len(animals) - _LISTED_ANIMALS:,} more, which the table of animals lists")
    print()
    if result.chance:
        _print_chance(result.chance, result)
    else:
        print("Not tested against chance, which takes --permutations and two ticks or more.")


def _print_chance(chance: "PermutationTest", result: "Analysis") -> None:
    verdict = "Ties exceed chance" if chance.p <= _SIGNIFICANT else "No sign of ties beyond chance"
    print(
        f"{verdict} (p = {chance.p:.3g}): pairs were within {result.settings.radius_m:g} m "
        f"{chance.share:.1%} of the time,\nagainst {chance.chance_share:.1%} with each track "
        f"shifted in time{' by whole days' if chance.by_whole_days else ''}."
    )
    if not chance.by_whole_days:
        print("There are too few days to shift by whole ones, so a shared daily round counts too.")
    if chance.animals < len(result.graph.ids):
        print(f"The test took {chance.animals:,} of the animals at random.")
