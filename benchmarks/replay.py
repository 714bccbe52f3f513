"""Replay against thinned tracks whose truth is known, and on the Bannock cows."""

import functools
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import shapely
from shapely.geometry.base import BaseGeometry

import herdtag
from herdtag.files import write_atomically
from herdtag.readers.boundaries.frames import frame_to_lonlat
from herdtag.readers.tracks import Tracks
from herdtag.sim import FenceController, SimResult
from herdtag.sim.loading import Setup, SetupLoader
from herdtag.sim.movement import GRAZE, REST, WALK
from herdtag.sim.running import finish
from herdtag.sim.scripted import LEG, run_along
from herdtag.tag.config import DAY_S
from herdtag.tasks.fence import read_scenario
from herdtag.trial.herd import estimation
from herdtag.trial.replay import selection
from herdtag.trial.replay.result import Replay

SEED = 731_000  # used for no tuning
BANNOCK = Path(__file__).parents[2] / "shared/data/tracks/bannock"
PERIOD: dict[str, Any] = {"start": "2017-12-20", "end": "2018-01-16"}  # on the range

_CONTROLLERS = ("standard", "predictive")
_BOTH = f"controller={','.join(_CONTROLLERS)}"
_INTERVALS_MIN = (2, 5, 15, 30, 60, 120)
_LIMIT_MIN = selection.MAX_INTERVAL_MIN
_SQUARE = "POLYGON ((-500 -500, 500 -500, 500 500, -500 500, -500 -500))"
# Drawn to the middle and never fetched, so that they cross the fence now and then, and on foot.
_TRUE_HERD = (
    "cows=60 days=5 herd=range response=none "
    "pull=1 herd.pull_x_m=0 herd.pull_y_m=0 herd.return_after_s=never"
)
_HELD = {"Simulated, `trained`": "response=trained", "Simulated, in wire": "land.wire=perimeter"}
_HELD_INTERVAL_MIN = 15
_LOGGER_SIGMA_M, _LOGGER_TAIL, _WILD_SHARE, _WILD_M = 4.0, 0.3, 0.001, 300.0
_FOUND_WITHIN_S = 900.0
_WALK_M_PER_S = 0.3  # between the range herd's grazing and walking speeds
_PASTURES = {"small": ("101", "108"), "large": ("102", "103", "104", "106")}


def replay() -> None:
    """Replay of thinned simulated tracks against their truth, and battery life on Bannock."""
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore", category=herdtag.HerdtagWarning),
    ):
        fence = write_square(Path(folder))
        both = check_thinning(fence, SEED)
        hard = check_held_cows(fence, SEED)
        if BANNOCK.exists():
            pastures = [load_pasture(Path(folder), name) for name in _PASTURES]
            results = [herdtag.replay(tracks, [at, _BOTH], **PERIOD) for tracks, at in pastures]
            hard += check_bannock_thinning(*pastures[-1], results[-1])
            for (_, at), result in zip(pastures, results, strict=True):
                both += compare_with_range(at, result)
        else:
            print("Without ../shared/data, the Bannock rows are left out.\n")
    _print_table(["Cows", "Path", "Cues", "True breaches", "mAh"], hard)
    batteries = [f"`{name}`, days" for name in _CONTROLLERS]
    _print_table(["Fence", "Cows", *batteries, "Fixes", "Cues", "True breaches"], both)


def write_square(folder: Path) -> list[str]:
    """Write the simulated cows' fence, and return the overrides that name it."""
    path = write_atomically(folder / "square.wkt", _SQUARE)
    return [f"fence.file={path}", "fence.crs=local"]


def simulate_truth(overrides: Sequence[str], seed: int) -> tuple[Setup, SimResult]:
    """Run range cows that no cue turns, unless the overrides say otherwise."""
    world = {word.partition("=")[0]: word for word in (*_TRUE_HERD.split(), *overrides)}
    setup = _load(list(world.values()), seed)
    return setup, finish(setup.new_herd(setup.scenario, ("tracks", "events")))


def check_thinning(fence: list[str], seed: int) -> list[list[str]]:
    """Print each way of filling gaps as a ratio to the truth. Return rows for both controllers."""
    runs = [simulate_truth([*fence, f"controller={name}"], seed) for name in _CONTROLLERS]
    setup, truth = runs[0]
    true = _pool([truth])
    print("\nTruth, a cow-day: {:.1f} cues, {:.2f} true breaches and {:.1f} mAh\n".format(*true))
    both = [
        [
            "100 ha",
            "Simulated, true paths",
            *_format_cells([_read_outcomes(run) for _, run in runs]),
        ]
    ]
    rows = []
    for minutes in _INTERVALS_MIN:
        fixes, is_limit = log_fixes(truth, 60 * minutes, seed), minutes == _LIMIT_MIN
        result = _replay_log(fixes, [*fence, _BOTH] if is_limit else fence, seed)
        tracks = [track for _, track in fixes.groupby("animal")]
        lines = [run_along(setup, _join_straight(each), seed + n) for n, each in enumerate(tracks)]
        ratios = zip(_read_rates(result) / true, _pool(lines) / true, strict=True)
        cells = [f"{replayed:.2f} / {straight:.2f}" for replayed, straight in ratios]
        raw = np.mean([_count_raw_cues(setup, each) for each in tracks]) / truth.days / true[0]
        found = _share_found(truth.events, result.events[result.events["setting"] == 0])
        rows.append([f"{minutes} min", *cells, f"{raw:.2f}", f"{found:.0%}"])
        if is_limit:
            cells = _format_cells(result.summary.to_dict("records"))
            both.append(["100 ha", f"The same, replayed from {minutes}-minute fixes", *cells])
    header = ["Fixes every", "Cues", "True breaches", "mAh", "Cues from raw fixes", "On time"]
    _print_table(header, rows)
    return both


def check_held_cows(fence: list[str], seed: int) -> list[list[str]]:
    """Return rows for cows that something held at the line, of which a replay knows nothing."""
    rows, setup = [], _load(fence, seed)
    for label, override in _HELD.items():
        _, truth = simulate_truth([*fence, override], seed)
        result = _replay_log(log_fixes(truth, 60 * _HELD_INTERVAL_MIN, seed), fence, seed)
        # The run's own tags will not do, as they give no cues along wire.
        paths = [path for _, path in truth.tracks.groupby("animal")]
        true = [run_along(setup, _join_corners(path), seed + n) for n, path in enumerate(paths)]
        rows.append([label, "True", *_format_rates(_pool(true))])
        rows.append(["", f"{_HELD_INTERVAL_MIN}-minute fixes", *_format_rates(_read_rates(result))])
    return rows


def load_pasture(folder: Path, name: str) -> tuple[Tracks, str]:
    """Return a Bannock pasture's tracks, and the override that names a fence drawn round them."""
    files = [path for number in _PASTURES[name] for path in BANNOCK.glob(f"*_{number}_*")]
    tracks = herdtag.read_tracks(files, timezone="UTC")
    return tracks, f"fence.file={write_atomically(folder / f'{name}.wkt', _draw_fence(tracks).wkt)}"


def check_bannock_thinning(tracks: Tracks, fence: str, whole: Replay) -> list[list[str]]:
    """Return rows for real cows, which the model did not make, with all fixes and a quarter."""
    fixes = tracks.fixes[tracks.fixes.groupby("animal").cumcount() % 4 == 0]
    thinned = herdtag.replay(replace(tracks, fixes=fixes), fence, **PERIOD)
    label = f"Bannock, {whole.fence.area_m2 / 1e4:.0f} ha"
    return [
        [label, "Every fix", *_format_rates(_read_rates(whole))],
        ["", "Every fourth fix", *_format_rates(_read_rates(thinned))],
    ]


def compare_with_range(fence: str, result: Replay) -> list[list[str]]:
    """Return rows for a pasture's replayed cows, and for simulated ones in the same fence."""
    label, herds = f"{result.fence.area_m2 / 1e4:.0f} ha", result.summary.to_dict("records")
    cows = f"{result.runs['animal'].nunique()} Bannock cows, {herds[0]['cow_days']:.0f} cow-days"
    rows = [[label, cows, *_format_cells(herds)]]
    for response in ("none", "trained"):
        world = [fence, "herd=range", f"response={response}", "cows=100", "days=28"]
        setups = [_load([*world, f"controller={name}"], SEED) for name in _CONTROLLERS]
        outcomes = [_read_outcomes(finish(each.new_herd(each.scenario))) for each in setups]
        rows.append([label, f"`herd=range response={response}`", *_format_cells(outcomes)])
    return rows


def _draw_fence(tracks: Tracks) -> BaseGeometry:
    """Return the ground within every animal's convex hull, which no one stray fix can stretch."""
    days = tracks.fixes["time"].dt.strftime("%Y-%m-%d")
    fixes = tracks.fixes[(days > PERIOD["start"]) & (days <= PERIOD["end"])]
    hulls = [
        shapely.MultiPoint(track[["x_m", "y_m"]].to_numpy()).convex_hull
        for _, track in fixes.groupby("animal")
    ]
    assert tracks.origin is not None
    to_lonlat = functools.partial(frame_to_lonlat, origin=tracks.origin)
    return shapely.transform(shapely.intersection_all(hulls), to_lonlat)


def log_fixes(truth: SimResult, interval_s: float, seed: int) -> pd.DataFrame:
    """Return what loggers with errors, and a few wild fixes, would record of a run's cows."""
    rng, times_s = np.random.default_rng(seed), np.arange(0, truth.days * DAY_S + 1, interval_s)
    tables = []
    for animal, path in truth.tracks.groupby("animal"):
        scale_m = _LOGGER_SIGMA_M * rng.lognormal(0, _LOGGER_TAIL, len(times_s))
        scale_m[rng.random(len(times_s)) < _WILD_SHARE] = _WILD_M
        position_m = {
            axis: np.interp(times_s, path["time_s"], path[axis]) + rng.normal(0, scale_m)
            for axis in ("x_m", "y_m")
        }
        time = pd.Timestamp("2025-06-01", tz="UTC") + pd.to_timedelta(times_s, unit="s")
        tables.append(pd.DataFrame({"animal": str(animal), "time": time, **position_m}))
    return pd.concat(tables, ignore_index=True)


def _load(overrides: list[str], seed: int) -> Setup:
    scenario = read_scenario([*overrides, "power.replace_after_s=0"])
    return SetupLoader().load(replace(scenario, seed=seed))


def _read_outcomes(run: SimResult) -> dict[str, float]:
    """Count battery life as a replay does, in cow-days for each cell, not by the median tag."""
    days = run.scenario.power.battery_mah / sum(run.energy_mah_per_day.values())
    return run.outcomes | {"battery_days": days}


def _replay_log(fixes: pd.DataFrame, overrides: list[str], seed: int) -> Replay:
    with (  # past the limit too, and with a quicker fit
        mock.patch.multiple(selection, MAX_INTERVAL_MIN=np.inf, MAX_GAP_MIN=np.inf),
        mock.patch.multiple(estimation, _MAX_DAYS=20, _MAX_FIXES=4000),
    ):
        return herdtag.replay(fixes, [*overrides, f"seed={seed}"], utc_offset_h=0)


def _pool(runs: Sequence[SimResult]) -> Any:
    """Return the mean cues, true breaches and mAh a cow-day."""
    rates = [[run.per_cow_day[name] for name in ("cues", "true_breaches")] for run in runs]
    mah = [sum(run.energy_mah_per_day.values()) for run in runs]
    return np.column_stack([rates, mah]).mean(axis=0)


def _read_rates(result: Replay) -> Any:
    """Return the same for a replay's first setting."""
    names = ["cues_per_cow_day", "true_breaches_per_cow_day", "mah_per_day"]
    return result.summary[names].to_numpy()[0]


def _format_rates(rates: Any) -> list[str]:
    return [f"{rates[0]:.1f}", f"{rates[1]:.2f}", f"{rates[2]:.1f}"]


def _seconds(table: pd.DataFrame) -> Any:
    return (table["time"] - table["time"].min().floor("D")).dt.total_seconds().to_numpy()


def _join_straight(track: pd.DataFrame) -> Any:
    """Go evenly from fix to fix, at rest if GPS error explains the step."""
    return _join_corners(track.assign(time_s=_seconds(track)), rest_m=4 * _LOGGER_SIGMA_M)


def _join_corners(path: pd.DataFrame, rest_m: float = 0.0) -> Any:
    path = path.drop_duplicates("time_s", keep="last")
    legs, times_ms = np.zeros(len(path) - 1, LEG), (1000 * path["time_s"].to_numpy()).round()
    legs["end_ms"], legs["is_carried"][0] = times_ms[1:], True
    for axis, velocity in (("x_m", "east_m_per_ms"), ("y_m", "north_m_per_ms")):
        legs[axis], legs[velocity] = path[axis][:-1], np.diff(path[axis]) / np.diff(times_ms)
    step_m = np.hypot(np.diff(path["x_m"]), np.diff(path["y_m"]))
    is_walk = step_m > _WALK_M_PER_S * np.diff(times_ms) / 1000
    legs["mode"] = np.select([step_m <= rest_m, is_walk], [REST, WALK], GRAZE)
    return legs


def _count_raw_cues(setup: Setup, track: pd.DataFrame) -> int:
    """Give a tag the logger's fixes and no others. Those far from the fence cannot matter."""
    tag = FenceController(setup.fence, setup.scenario.controller)
    is_near = pd.Series(np.abs(setup.fence.distance_m(track["x_m"], track["y_m"])) < 50)
    is_near = is_near.rolling(7, min_periods=1, center=True).max() > 0
    rows = np.column_stack([_seconds(track), track["x_m"], track["y_m"]])[is_near]
    return sum(tag.on_fix(time_s, x_m, y_m, 3.0).cue for time_s, x_m, y_m in rows.tolist())


def _share_found(true: pd.DataFrame, replayed: pd.DataFrame) -> float:
    """Return the share of true breaches near which the replay has one for that animal."""
    replayed = replayed.assign(time_s=_seconds(replayed), animal=replayed["animal"].astype(int))
    true, replayed = (each[each["event"] == "true_breach"] for each in (true, replayed))
    pairs = true.reset_index().merge(replayed, on="animal")
    is_near = (pairs["time_s_x"] - pairs["time_s_y"]).abs() <= _FOUND_WITHIN_S
    return float(pairs["index"][is_near].nunique() / len(true))


def _format_cells(by_controller: Sequence[Mapping[Any, float]]) -> list[str]:
    lives = [f"{row['battery_days']:.1f}" for row in by_controller]
    formats = {"fixes": ",.0f", "cues": ".1f", "true_breaches": ".2f"}
    return lives + [
        " / ".join(format(row[f"{name}_per_cow_day"], spec) for row in by_controller)
        for name, spec in formats.items()
    ]


def _print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    print(lines[0], "|---" * len(header) + "|", *lines[1:], "", sep="\n", flush=True)
