"""`herdtag shepherd play`"""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from herdtag.cli.apps import FAILED
from herdtag.cli.common import AsJson, Out, print_json, print_table
from herdtag.errors import InputError, warn
from herdtag.extras import need_extra

_FIRST_RATED_SEED = 1000  # no player was tuned or evolved on seeds from here to a million


def play(
    course: Annotated[
        str | None,
        typer.Argument(
            help="gap, spiral, maze, or your own YAML file.",
            show_default="gap; with --rate, all three",
        ),
    ] = None,
    sheep: Annotated[
        int | None,
        typer.Option(min=20, max=50, help="The flock's size.", show_default="set by the seed"),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0,
            help="The start's seed. With --rate, the first seed.",
            show_default=f"any; with --rate, {_FIRST_RATED_SEED}",
        ),
    ] = None,
    rival: Annotated[
        str,
        typer.Option(help="The player to race, watch or rate: algorithm, evolved or an .npz file."),
    ] = "algorithm",
    watch: Annotated[bool, typer.Option("--watch", help="Only watch the rival.")] = False,
    replay: Annotated[Path | None, typer.Option(help="Show a saved game.", metavar="FILE")] = None,
    rate: Annotated[
        int | None,
        typer.Option(min=1, help="Score the rival on N starts, with no window.", metavar="N"),
    ] = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Be the dog: pen a flock by mouse or keys, then see how a rival did. Games are saved.

    Example: herdtag shepherd play maze --sheep 30
    """
    if replay is not None:
        _refuse_with("--replay", COURSE=course, sheep=sheep, seed=seed, rate=rate, out=out)
        _refuse_with("--replay", watch=watch or None)
        _replay(replay, as_json)
    elif rate is not None:
        _refuse_with("--rate", watch=watch or None, out=out)
        first = _FIRST_RATED_SEED if seed is None else seed
        _rate(rival, course, range(first, first + rate), sheep, as_json)
    else:
        seed = random.randrange(10_000) if seed is None else seed
        _play(rival, course or "gap", sheep, seed, watch, out, as_json)


def _refuse_with(mode: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            typed = name if name.isupper() else f"--{name}"
            raise InputError(f"{typed} does not go with {mode}. Leave one of them out.")


def _play(
    rival: str,
    name: str,
    sheep: int | None,
    seed: int,
    watch: bool,
    out: Path | None,
    as_json: bool,
) -> None:
    need_extra("play", "The game")
    from herdtag.files import output_folder
    from herdtag.shepherd.game import players
    from herdtag.shepherd.game.course_file import load_course
    from herdtag.shepherd.game.recording import Match, save_match
    from herdtag.shepherd.game.window import loop

    course = load_course(name)
    players.new_player(rival, course)  # refuses a wrong name before the window opens
    folder = output_folder(out) if out else None
    games: list[dict[str, Any]] = []

    def save(match: Match) -> str:
        nonlocal folder
        try:
            folder = folder or output_folder(None)
            path = save_match(match, folder)
        except (OSError, InputError) as error:  # the result can still be shown
            cause = error.message if isinstance(error, InputError) else str(error)
            warn("The game was not saved: ", cause)
            games.append({**match.summary(), "file": None})
            return "Not saved: the terminal says why"
        games.append({**match.summary(), "file": path})
        return f"Saved as {path}"

    if watch:
        run = players.play_out(rival, course, sheep or players.flock_for(seed), seed)
        match = Match(course, seed, (run,))
        loop.replay(match, lambda: save(match))
    else:
        loop.play(course, sheep, seed, rival, save)
    _print_games(games, as_json)
    if any(game["file"] is None for game in games):
        raise typer.Exit(FAILED)


def _replay(path: Path, as_json: bool) -> None:
    need_extra("play", "The game")
    from herdtag.shepherd.game.recording import load_match
    from herdtag.shepherd.game.window import loop

    match = load_match(path)
    loop.replay(match, lambda: f"Replay of {path}")
    _print_games([{**match.summary(), "file": path}], as_json)


def _print_games(games: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json({"games": games})
        return
    for game in games:
        print("{course}, {sheep} sheep, seed {seed}".format_map(game))
        width = max(len(run["player"]) for run in game["runs"])
        for run in game["runs"]:
            score = "{penned:>3} penned{time_s:7.1f} s{path_m:7,.0f} m".format_map(run)
            print(f"  {run['player']:<{width}} {score}")
        print(f"  {game['file'] or 'not saved'}")


def _rate(rival: str, name: str | None, seeds: range, sheep: int | None, as_json: bool) -> None:
    from herdtag.console import progress_bar
    from herdtag.shepherd.game import players
    from herdtag.shepherd.game.course_file import BUILT_IN, load_course

    courses = [load_course(each) for each in ([name] if name else BUILT_IN)]
    with progress_bar("Games", len(courses) * len(seeds)) as advance:

        def iter_seeds() -> Iterator[int]:
            for seed in seeds:
                yield seed
                advance(1)

        ratings = {each.name: players.rate(rival, each, iter_seeds(), sheep) for each in courses}
    if as_json:
        print_json({course: rating._asdict() for course, rating in ratings.items()})
        return
    rows = (
        (
            course,
            str(rating.games),
            f"{rating.success:.0%}",
            f"{rating.low:.0%} to {rating.high:.0%}",
            f"{rating.penned_fraction:.1%}",
            "-" if rating.median_time_s is None else f"{rating.median_time_s:.0f} s",
        )
        for course, rating in ratings.items()
    )
    print_table(
        ("Course", "Games", "Whole flock", "95% interval", "Sheep penned", "Median time"), rows
    )
