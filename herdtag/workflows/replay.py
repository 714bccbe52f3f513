"""A whole replay: from tracks and overrides to what each tag would have done."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, cast

import pandas as pd

from herdtag.errors import InputError, warn
from herdtag.readers.tracks import Tracks, read_tracks
from herdtag.readers.tracks.cleaning import IN_VEHICLE, MAX_SPEED_M_PER_S
from herdtag.sim import HerdModel, PowerModel, Scenario, caveats
from herdtag.sim.clock import DAY_MS
from herdtag.sim.loading import SetupLoader
from herdtag.sim.scenario import Paddock
from herdtag.study.overrides import split_override
from herdtag.study.plan import check_size, combinations, listed_dimensions
from herdtag.study.request import DESIGN, SAMPLES, Request, as_overrides
from herdtag.study.runner import count_workers
from herdtag.tasks.fence import FenceTask
from herdtag.trial.herd import MIN_STEPS, Day, fit_series, localise_fixes, matches_poorly
from herdtag.trial.herd.model import PARAMETERS
from herdtag.trial.herd.series import date_of
from herdtag.trial.replay.bridge import estimate_error
from herdtag.trial.replay.frames import place_tracks
from herdtag.trial.replay.result import Replay
from herdtag.trial.replay.running import replay_series
from herdtag.trial.replay.selection import select_runs
from herdtag.words import counted

_SEEDS = range(1, 9)
_MOVEMENT_KEYS = {"graze_chance", "walk_chance", *PARAMETERS}
_REPLACE_KEY = "power.replace_after_s"
_WHY_UNUSED = {
    "cows": "the animals are those of the tracks",
    "days": "the tracks set the length",
    "start": "the tracks set the dates",
    "pull": "recorded cows go where they went",
    "response": "recorded cows cannot respond",
    "land": "recorded cows go where they went, and the fence is that of fence.file",
    "grazing": "a replay has one fence, which stays put",
    "herd": "the herd model only fills the gaps in one cow's track",
}


class _Choices(NamedTuple):
    """What the overrides ask for."""

    settings: list[dict[str, Any]]
    scenarios: list[Scenario]
    seeds: list[int]
    herd: HerdModel | None


def replay(
    source: str | Path | Sequence[str | Path] | pd.DataFrame | Tracks,
    overrides: str | Iterable[str] = (),
    *,
    start: Day | None = None,
    end: Day | None = None,
    utc_offset_h: float | None = None,
    crs: str | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    max_speed_m_per_s: float = MAX_SPEED_M_PER_S,
    jobs: int | None = None,
    config_dir: str | Path | None = None,
    progress: bool = False,
) -> Replay:
    """Say what tags would have done on recorded cows, which cannot respond to them.

    Parameters
    ----------
    source
        Tracks, or anything that `read_tracks` takes.
    overrides
        Settings as on the command line: "fence.file=farm.kml controller=standard,predictive".
        `fence.file` is needed. The gaps are filled on seeds 1 to 8, by a movement model fitted to
        the tracks, unless `seed` or `herd` says otherwise. Flat cells are changed at once, unless
        `power.replace_after_s` does.
    start, end
        The first and last local day to use, such as "2024-05-31".
    utc_offset_h
        How far local time is ahead of UTC. By default it is solar time, or for tracks in metres,
        the time in `timezone`.
    crs
        The coordinate system of tracks in projected metres, such as "EPSG:32613".
    columns, timezone, day_first, max_speed_m_per_s
        How to read the tracks, as for `read_tracks`.
    jobs
        How many animals to replay at once. By default, one for each core.
    config_dir
        A folder of your own presets, such as `controller/mine.yaml`.
    progress
        Whether to show progress bars.

    Returns
    -------
    Replay
        The `summary` of each setting, the same `by_animal`, and the `runs` and `events` behind it.

    Raises
    ------
    InputError
        For bad input, a key that means nothing in a replay, or tracks that are too sparse or never
        enter the fence.
    """
    settings, scenarios, seeds, herd = _read_choices(as_overrides(overrides), config_dir)
    workers, paddock = count_workers(jobs), scenarios[0].fence
    fence = paddock.load()
    if not isinstance(source, Tracks):
        reading: Any = {"columns": columns, "timezone": timezone, "day_first": day_first}
        source = read_tracks(source, **reading, max_speed_m_per_s=max_speed_m_per_s)
    tracks = place_tracks(source, paddock, fence, crs)
    fixes, utc_offset_h, notices = localise_fixes(tracks, start, end, utc_offset_h, timezone)
    series, left_out_days, more_notices = select_runs(fixes, fence)
    notices = [each for each in notices if IN_VEHICLE not in each] + more_notices  # not kept here
    if tracks.dropped:
        reasons = "; ".join(f"{reason}: {rows:,}" for reason, rows in tracks.dropped.items())
        notices.append(f"Dropped {counted(sum(tracks.dropped.values()), 'row')} ({reasons}).")
    for notice in notices:  # before the long wait
        warn(notice)

    loader, first_day = SetupLoader(), str(date_of(series.fixes["local_ms"].min() // DAY_MS))
    setups = [
        loader.load(replace(each, fence=Paddock(), start=first_day))._replace(fence=fence)
        for each in scenarios
    ]
    if herd is not None:
        fit, error = None, estimate_error(series, herd)
    elif (steps := len(series.starts())) < MIN_STEPS:
        raise InputError(
            f"The tracks have only {steps} steps between fixes, and {MIN_STEPS} are needed to fit "
            "the movement that fills the gaps. Give more animals or days, or a model: herd=range."
        )
    else:
        fit = fit_series(series, frozenset(), utc_offset_h, progress=progress)
        herd, error = fit.herd, fit.error

    runs, events = replay_series(
        series, herd, error, setups, seeds, workers=workers, progress=progress
    )
    events, fixes = (_with_utc_time(table, utc_offset_h) for table in (events, series.fixes))
    result = Replay(
        runs, events, settings, scenarios, fence, fixes, left_out_days, herd, error, fit, notices
    )
    for warning in dict.fromkeys(_review(result)):
        result.warnings.append(warning)
        warn(warning)
    return result


def _read_choices(overrides: list[str], config_dir: str | Path | None) -> _Choices:
    typed = [split_override(text)[0] for text in overrides]
    request = Request(overrides, {"fence": FenceTask}, config_dir)
    request.refuse_options((SAMPLES, DESIGN), "a replay takes lists of values.")
    for key in typed:
        group, _, name = key.partition(".")
        if group in _WHY_UNUSED and not (group == "herd" and name in {"", *_MOVEMENT_KEYS}):
            raise InputError(f"{key} does not apply to a replay: {_WHY_UNUSED[group]}. Drop it.")
        if group in ("herd", "fence") and len(request.lists.get(key, ())) > 1:
            raise InputError(f"{key} has several values, and a replay takes one. Run it for each.")
    for key in request.spans:
        raise InputError(f"{key} is an interval, and a replay takes a list, as {key}=A,B.")

    # An experiment may sweep what its simulated cows do, which recorded ones ignore.
    dims = {
        dim: rows
        for dim, rows in listed_dimensions(request).items()
        if dim in typed or dim.partition(".")[0] not in (*_WHY_UNUSED, "fence")
    }
    seeds = request.seeds or list(_SEEDS)
    check_size(*map(len, dims.values()), len(seeds))
    settings = list(combinations(dims))
    scenarios = [cast(Scenario, request.settings(choice)) for choice in settings]
    first = scenarios[0]
    if first.fence.file is None:
        raise InputError("A replay needs the paddock that the animals were in. Give fence.file.")
    if first.has_farm:
        raise InputError(f"A replay cannot use land or grazing: {_WHY_UNUSED['grazing']}.")
    herd = first.herd if any(key.partition(".")[0] == "herd" for key in typed) else None
    if herd and herd.clique_size:
        raise InputError(f"A social herd does not apply to a replay: {_WHY_UNUSED['herd']}.")
    is_set = _REPLACE_KEY in request.order
    return _Choices(settings, [_keep_tag(each, is_set) for each in scenarios], seeds, herd)


def _keep_tag(scenario: Scenario, sets_replacement: bool) -> Scenario:
    """Drop what is about simulated cows. A tag left flat would show no cues and no fixes."""
    power = scenario.power
    if not sets_replacement and power.replace_after_s == PowerModel.replace_after_s:
        power = replace(power, replace_after_s=0)
    return replace(scenario, power=power, herd=HerdModel(), pull=Scenario.pull, days=1)


def _with_utc_time(table: pd.DataFrame, utc_offset_h: float) -> pd.DataFrame:
    time = pd.to_datetime(table["local_ms"], unit="ms", utc=True) - pd.Timedelta(hours=utc_offset_h)
    return table.drop(columns="local_ms").assign(time=time.dt.round("s"))


def _review(result: Replay) -> Iterator[str]:
    for scenario in result.scenarios:
        yield from caveats.about_scenario(scenario)
    if result.fit and matches_poorly(result.fit):
        yield (
            "The fitted movement does not match these tracks well, so cues and breaches are less "
            "sure than the seeds suggest. `herdtag calibrate herd` shows how they differ."
        )
    summary = result.summary
    if (flat := summary["flat_fraction"].max()) > 0:
        yield f"Tags were flat, and took no fixes, for up to {flat:.1%} of the time."
    if (outside := summary["outside_fraction"].max()) > 0.5:
        yield (
            f"The animals were outside {result.fence.name} for {outside:.0%} of the time, when a "
            "tag gives no cues. Check the paddock and the dates."
        )
