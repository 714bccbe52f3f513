"""Whole tracks through the tracker: the last graph, its history, and a test against chance."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from herdtag.errors import InputError, warn
from herdtag.files import output_folder, unused_path, write_atomically, write_csv
from herdtag.social import export
from herdtag.social.chance import ChanceTest, compare_with_chance
from herdtag.social.feeding import add_tracks, fix_interval_s
from herdtag.social.graph import Graph
from herdtag.social.history import FILE_NAME, Recorder
from herdtag.social.settings import GraphSettings
from herdtag.social.sources import Moment, Source, describe_spans, gather
from herdtag.social.spacing import Spacing, measure_spacing
from herdtag.social.tracker import Tracker
from herdtag.study.results import save
from herdtag.words import counted

if TYPE_CHECKING:
    import networkx as nx

PERMUTATIONS = 999
_MOST_PERMUTATIONS = 9_999

_MOST_COW_TICKS = 20_000_000  # about 3 GB
_FEWEST_TICKS_A_HALF_LIFE = 5


@dataclass(frozen=True, eq=False)
class Analysis:
    """A herd's social structure."""

    settings: GraphSettings
    graph: Graph = field(repr=False)
    """At the last tick."""
    history: xr.Dataset = field(repr=False)
    """The metrics by `time` and `animal`."""
    chance: ChanceTest | None
    spacing: Spacing
    is_simulated: bool
    warnings: tuple[str, ...]
    notices: tuple[str, ...] = field(repr=False)
    """What the reader had to say."""

    @property
    def time(self) -> pd.Timestamp:
        """The time of the last tick."""
        return pd.Timestamp(round(1e3 * self.graph.time_s), unit="ms", tz="UTC")

    def to_networkx(self) -> "nx.Graph[str]":
        """Return the last graph, with each cow's metrics and each tie's `weight` and `backbone`."""
        network = export.to_networkx(self.graph)
        network.graph.update(time=self.time.isoformat(), **self.history.attrs)
        del network.graph["content"], network.graph["format_version"]  # those of the netCDF file
        return network

    def save(self, out: str | Path | None = None) -> dict[str, Path]:
        """Write the history, the GraphML and the tables to a folder, and return their paths."""
        graphml = export.to_graphml(self.to_networkx())
        tables = {"animals": self.graph.animals(), "ties": self.graph.ties()}
        if self.chance:
            tables["chance"] = self.chance.pairs
        folder = output_folder(out)
        paths = {
            "history": save(self.history, unused_path(folder / FILE_NAME)),
            "graphml": write_atomically(unused_path(folder / "social.graphml"), graphml),
        }
        for name, table in tables.items():
            paths[name] = write_csv(unused_path(folder / f"{name}.csv"), table)
        return paths


def analyse(
    source: Source,
    radius_m: float = GraphSettings.radius_m,
    tick_s: float = GraphSettings.tick_s,
    half_life_s: float = GraphSettings.half_life_s,
    *,
    start: Moment = None,
    end: Moment = None,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
) -> Analysis:
    """Follow a herd's social graph through its tracks.

    Args:
        source: Files, a DataFrame, what `read_tracks` gave, or a run made with `record=True`.
            A run gives its true paths, and its `fixes` what the tags saw.
        radius_m: Two cows within this are together.
        tick_s: How often the herd is looked at.
        half_life_s: How fast a tie is forgotten, in time for which both were observed.
        start: The first time to use, in ISO 8601.
        end: The first time not to use.
        permutations: For the test against chance. 0 skips it.
        seed: Of the permutations.

    Raises:
        InputError: For bad input, one animal alone, or animals never observed at once.
    """
    settings = GraphSettings(radius_m=radius_m, tick_s=tick_s, half_life_s=half_life_s)
    if not 0 <= permutations <= _MOST_PERMUTATIONS:
        raise InputError(
            f"--permutations must be from 0 to {_MOST_PERMUTATIONS:,}, not {permutations:,}."
        )
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}.")
    herd = gather(source, start, end)
    interval_s = fix_interval_s(herd.fixes)
    tracker = Tracker(settings, interval_s)
    add_tracks(tracker, herd.fixes)
    graph, recorder, positions_m = _play(tracker)
    together = np.isfinite(positions_m[..., 0]).sum(axis=1) > 1
    if not together.any():
        cure = describe_spans(herd.fixes) or "Give a longer --tick-s. "
        raise InputError(
            f"No two animals were ever observed at the same tick. {cure}"
            "Check the loggers' clocks and time zones."
        )

    times_s = np.array(recorder.times_s)
    chance = None
    if permutations:
        chance = compare_with_chance(
            graph.ids, times_s, positions_m, settings.tick_s, settings.radius_m, permutations, seed
        )
    history = recorder.dataset(graph.ids, settings, herd.is_simulated)
    spacing = measure_spacing(positions_m, settings.radius_m)
    warnings = (
        *_doubt_radius(spacing, settings),
        *_doubt_half_life(interval_s, settings),
        *_doubt_coverage(history["observed"].to_numpy(), times_s, graph.ids, settings),
    )
    for warning in warnings:
        warn(warning)
    return Analysis(
        settings, graph, history, chance, spacing, herd.is_simulated, warnings, herd.notices
    )


def _play(tracker: Tracker) -> tuple[Graph, Recorder, NDArray[np.float64]]:
    """Return the last graph, every tick's metrics, and positions by tick, animal and axis."""
    recorder, positions_m = Recorder(), []
    for graph in tracker.ticks_until():
        recorder.add(graph)
        positions_m.append(graph.positions_m)
        if len(positions_m) * len(graph.ids) > _MOST_COW_TICKS:
            raise InputError(
                f"{len(graph.ids):,} animals at over {len(positions_m):,} ticks are too many to "
                "hold. Give a longer --tick-s, or take a part with --start and --end."
            )
    return graph, recorder, np.array(positions_m)


def _doubt_radius(spacing: Spacing, settings: GraphSettings) -> list[str]:
    if (better_m := spacing.suggested_radius_m) is None:
        return []
    return [
        f"A radius of {settings.radius_m:g} m is too "
        f"{'wide' if better_m < settings.radius_m else 'narrow'} for these animals: "
        f"{spacing.share_within:.1%} of pair observations are within it, and the median nearest "
        f"neighbour is {spacing.nearest_m:,.1f} m away. Try --radius {better_m:g}."
    ]


def _doubt_half_life(interval_s: float, settings: GraphSettings) -> list[str]:
    if interval_s <= 2 * settings.tolerance_s(interval_s):
        if settings.half_life_s >= _FEWEST_TICKS_A_HALF_LIFE * settings.tick_s:
            return []
        return [
            f"The half-life is under {_FEWEST_TICKS_A_HALF_LIFE} ticks, so each weight rests on "
            "very few observations. Give a longer --half-life-h."
        ]
    return [
        f"Fixes come every {interval_s / 60:,.0f} min, so most ticks are empty. The half-life "
        "counts only the ticks observed, so ties fade much more slowly by the clock."
    ]


def _doubt_coverage(
    is_observed: NDArray[np.bool_],
    times_s: NDArray[np.float64],
    ids: tuple[str, ...],
    settings: GraphSettings,
) -> list[str]:
    names, found = np.array(ids, object), []
    has_company = (is_observed & (is_observed.sum(axis=1) > 1)[:, None]).any(axis=0)
    if len(alone := names[~has_company]):
        found.append(
            f"Never observed at the same tick as another: {counted(len(alone), 'animal')}, such as "
            f"{alone[0]!r}. A strength of 0 then means no data, not no company."
        )
    is_recent = is_observed[times_s >= times_s[-1] - settings.half_life_s].any(axis=0)
    if len(gone := names[has_company & ~is_recent]):
        found.append(
            f"Last observed over a half-life before the last tick: {counted(len(gone), 'animal')}, "
            f"such as {gone[0]!r}. Those ties stand as they were. Stop earlier with --end."
        )
    return found
