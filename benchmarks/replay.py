"""Replay against thinned tracks whose truth is known, and on the Bannock cows."""

import functools
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import shapely

import herdtag
from herdtag.readers.boundaries.frames import frame_to_lonlat
from herdtag.sim import FenceController, SimResult
from herdtag.sim.loading import Setup, SetupLoader
from herdtag.sim.movement import GRAZE, REST, WALK
from herdtag.sim.running import finish
from herdtag.sim.scripted import LEG, run_along
from herdtag.tag.config import DAY_S
from herdtag.tasks.fence import read_scenario
from herdtag.trial.herd import estimation
from herdtag.trial.replay import selection

SEED = 300_000  # the bridge was tuned, and the limit chosen, on other seeds
BANNOCK = Path(__file__).parents[2] / "shared/data/tracks/bannock"

_CONTROLLERS = ("standard", "predictive")
_BOTH = f"controller={','.join(_CONTROLLERS)}"
_INTERVALS_MIN = (2, 5, 15, 30, 60, 120)
_COWS, _DAYS = 60, 5
_SQUARE = "POLYGON ((-500 -500, 500 -500, 500 500, -500 500, -500 -500))"
# Drawn to the middle and never fetched, so that they cross the fence now and then, and on foot.
_TRUE_HERD = "response=none pull=1 herd.pull_x_m=0 herd.pull_y_m=0 herd.return_after_s=never"
_LOGGER_SIGMA_M, _LOGGER_TAIL, _WILD_SHARE, _WILD_M = 4.0, 0.3, 0.001, 300.0
_FOUND_WITHIN_S = 900.0
_PASTURES = {"small": ("101", "108"), "large": ("102", "103", "104", "106")}
_PERIOD = {"start": "2017-12-20", "end": "2018-01-16"}


def replay() -> None:
    """Replay of thinned simulated tracks against their truth, and battery life on Bannock."""
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore", category=herdtag.HerdtagWarning),
    ):
        check_thinning(Path(folder), SEED, "range")
        if BANNOCK.exists():
            compare_bannock(Path(folder))


def check_thinning(folder: Path, seed: int, herd: str) -> None:
    """Print each way of filling gaps, as a ratio to what the tags did on the true paths."""
    (path := folder / "square.wkt").write_text(_SQUARE)
    fence = [f"fence.file={path}", "fence.crs=local"]
    world = [*fence, *_TRUE_HERD.split(), f"herd={herd}", f"cows={_COWS}", f"days={_DAYS}"]
    setups = [_load([*world, f"seed={seed}", f"controller={name}"]) for name in _CONTROLLERS]
    truths = [finish(each.new_herd(each.scenario, ("tracks", "events"))) for each in setups]
    true = _pool([[each] for each in truths])
    print(
        "\n  Truth: {:.1f} cues and {:.2f} true breaches a cow-day; "
        "{:.1f} and {:.1f} mAh a day\n".format(*true)
    )
    rows = []
    for minutes in _INTERVALS_MIN:
        fixes = log_fixes(truths[0], 60 * minutes, seed)
        with (  # past the limit too, and with a quicker fit
            mock.patch.multiple(selection, MAX_INTERVAL_MIN=np.inf, MAX_GAP_MIN=np.inf),
            mock.patch.multiple(estimation, _MAX_DAYS=20, _MAX_FIXES=4000),
        ):
            result = herdtag.replay(fixes, [*fence, _BOTH, f"seed={seed}"], utc_offset_h=0)
        rates = result.summary.iloc[0][["cues_per_cow_day", "true_breaches_per_cow_day"]]
        bridged = np.array([*rates, *result.summary["mah_per_day"]]) / true
        tracks = [track for _, track in fixes.groupby("animal")]
        lines = [
            [run_along(each, _join_straight(track), seed + n) for n, track in enumerate(tracks)]
            for each in setups
        ]
        raw = np.mean([_count_raw_cues(setups[0], track) for track in tracks]) / _DAYS / true[0]
        found = _share_found(truths[0].events, result.events[result.events["setting"] == 0])
        rows.append(
            [
                f"{minutes} min",
                *(f"{a:.2f} / {b:.2f}" for a, b in zip(bridged, _pool(lines) / true, strict=True)),
                f"{raw:.2f}",
                f"{found:.0%}",
            ]
        )
    charges = [f"mAh, `{name}`" for name in _CONTROLLERS]
    header = ["Fixes every", "Cues", "True breaches", *charges, "Cues from raw fixes", "On time"]
    _print_table(header, rows)


def compare_bannock(folder: Path) -> None:
    """Print the replayed cows of each pasture, and simulated ones in the same fence."""
    rows = []
    for pasture, numbers in _PASTURES.items():
        files = [path for number in numbers for path in BANNOCK.glob(f"*_{number}_*")]
        tracks = herdtag.read_tracks(files, timezone="UTC")
        (path := folder / f"{pasture}.wkt").write_text(derive_fence(tracks).wkt)
        fence = f"fence.file={path}"
        result = herdtag.replay(tracks, [fence, _BOTH], **_PERIOD)  # type: ignore[arg-type]
        label = f"{result.fence.area_m2 / 1e4:.0f} ha"
        cows = f"{len(files)} replayed, {result.summary['cow_days'][0]:.0f} cow-days"
        rows.append([label, cows, *_format_cells(result.summary.to_dict("records"))])
        for response in ("none", "trained"):
            world = [fence, "herd=range", f"response={response}", "cows=100", "days=28"]
            setups = [_load([*world, f"seed={SEED}", f"controller={n}"]) for n in _CONTROLLERS]
            outcomes = [finish(each.new_herd(each.scenario)).outcomes for each in setups]
            rows.append([label, f"`herd=range response={response}`", *_format_cells(outcomes)])
    batteries = [f"`{name}`, days" for name in _CONTROLLERS]
    _print_table(["Fence", "Cows", *batteries, "Fixes", "Cues", "True breaches"], rows)


def derive_fence(tracks: Any) -> shapely.Polygon:
    """Return the ground within every animal's convex hull, which no one stray fix can stretch."""
    days = tracks.fixes["time"].dt.strftime("%Y-%m-%d")
    fixes = tracks.fixes[(days > _PERIOD["start"]) & (days <= _PERIOD["end"])]
    hulls = [
        shapely.MultiPoint(track[["x_m", "y_m"]].to_numpy()).convex_hull
        for _, track in fixes.groupby("animal")
    ]
    to_lonlat = functools.partial(frame_to_lonlat, origin=tracks.origin)
    return shapely.transform(shapely.Polygon(shapely.intersection_all(hulls)), to_lonlat)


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


def _load(overrides: list[str]) -> Setup:
    return SetupLoader().load(read_scenario([*overrides, "power.replace_after_s=0"]))


def _pool(by_controller: Sequence[Sequence[SimResult]]) -> Any:
    """Return the first controller's cues and true breaches, and each one's mAh a day."""
    rates = [
        np.mean([each.per_cow_day[name] for each in by_controller[0]])
        for name in ("cues", "true_breaches")
    ]
    mah = [np.mean([sum(r.energy_mah_per_day.values()) for r in runs]) for runs in by_controller]
    return np.array([*rates, *mah])


def _seconds(table: pd.DataFrame) -> Any:
    return (table["time"] - table["time"].min().floor("D")).dt.total_seconds().to_numpy()


def _join_straight(track: pd.DataFrame) -> Any:
    """Go evenly from fix to fix, at rest if GPS error explains the step."""
    legs, times_ms = np.zeros(len(track) - 1, LEG), 1000 * _seconds(track)
    legs["end_ms"], legs["is_carried"][0] = times_ms[1:], True
    for axis, velocity in (("x_m", "east_m_per_ms"), ("y_m", "north_m_per_ms")):
        legs[axis], legs[velocity] = track[axis][:-1], np.diff(track[axis]) / np.diff(times_ms)
    step_m = np.hypot(np.diff(track["x_m"]), np.diff(track["y_m"]))
    is_walk = step_m > 0.3 * np.diff(times_ms) / 1000
    legs["mode"] = np.select([step_m < 4 * _LOGGER_SIGMA_M, is_walk], [REST, WALK], GRAZE)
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
    lives = [
        "{battery_days:.1f} ({battery_days_min:.1f}–{battery_days_max:.1f})".format(**row)
        if "battery_days_min" in row
        else f"{row['battery_days']:.1f}"
        for row in by_controller
    ]
    formats = {"fixes": ",.0f", "cues": ".1f", "true_breaches": ".2f"}
    return lives + [
        " / ".join(format(row[f"{name}_per_cow_day"], spec) for row in by_controller)
        for name, spec in formats.items()
    ]


def _print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    print(lines[0], "|---" * len(header) + "|", *lines[1:], "", sep="\n", flush=True)
