"""Analyse whole tracks: the last graph, its history, the spacing, and a test against chance."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from scipy.spatial import cKDTree
from scipy.spatial.distance import pdist

from herdtag.errors import InputError, Message, Option, warn
from herdtag.files import output_folder, unused_path, write_atomically, write_csv
from herdtag.social import export
from herdtag.social.export import HISTORY_FILE_NAME, HistoryRecorder
from herdtag.social.fixes import (
    Source,
    TimeBound,
    add_tracks,
    describe_disjoint_logs,
    load_fixes,
    median_fix_interval_s,
)
from herdtag.social.graph import Graph, GraphSettings
from herdtag.social.permutation import PermutationTest, run_permutation_test
from herdtag.social.tracker import Tracker
from herdtag.study.results import save
from herdtag.words import counted

if TYPE_CHECKING:
    import networkx as nx

_MAX_SAMPLED_TICKS = 2_000
_MAX_SAMPLED_DISTANCES = 4_000_000
_MAX_SAMPLED_ANIMALS = 1_000
_CROWDED_SHARE, _SPARSE_SHARE = 0.5, 0.1
_RADIUS_FACTOR = 1.5  # times the median nearest neighbour
_ROUND_RADII_M = np.outer(10.0 ** np.arange(-1, 5), [1, 1.5, 2, 3, 4, 5, 6, 8]).ravel().round(2)

_DEFAULT_PERMUTATIONS = 999
_MAX_PERMUTATIONS = 9_999

_MAX_COW_TICKS = 20_000_000  # about 3 GB
_MIN_TICKS_PER_HALF_LIFE = 5


class Spacing(NamedTuple):
    """How far apart the herd keeps, measured on evenly spread ticks."""

    nearest_m: float
    """The median distance to the nearest other animal observed."""
    share_within: float
    """The share of pair observations within the radius."""
    suggested_radius_m: float | None
    """None unless the radius plainly does not suit."""


@dataclass(frozen=True, eq=False)
class Analysis:
    """A herd's social structure, as `analyse` found it.

    Attributes
    ----------
    settings
        The radius, tick and half-life that were used.
    graph
        The graph at the last tick.
    history
        The metrics by `time` (UTC) and `animal`.
    chance
        The permutation test. None if it was skipped, or there were too few ticks.
    spacing
        How far apart the animals keep, and a better radius if this one does not suit.
    is_simulated
        Whether the tracks came from a simulated run.
    warnings
        Reasons not to take the result at face value.
    notices
        What the reader reported about the files.
    """

    settings: GraphSettings
    graph: Graph = field(repr=False)
    history: xr.Dataset = field(repr=False)
    chance: PermutationTest | None
    spacing: Spacing
    is_simulated: bool
    warnings: tuple[str, ...]
    notices: tuple[str, ...] = field(repr=False)

    @property
    def time(self) -> pd.Timestamp:
        """The time of the last tick."""
        return pd.Timestamp(round(1e3 * self.graph.time_s), unit="ms", tz="UTC")

    def to_networkx(self) -> "nx.Graph[str]":
        """Convert the last graph for networkx.

        Returns
        -------
        networkx.Graph
            Each cow with her metrics, and each tie with its `weight` and `backbone`.
        """
        network = export.to_networkx(self.graph)
        network.graph.update(time=self.time.isoformat(), **self.history.attrs)
        del network.graph["content"], network.graph["format_version"]  # those of the netCDF file
        return network

    def save(self, out: str | Path | None = None) -> dict[str, Path]:
        """Write the history, the GraphML and the tables, and replace no file.

        Parameters
        ----------
        out
            The folder. By default, a new `outputs/<date>/<time>`.

        Returns
        -------
        dict
            The paths of `history`, `graphml`, `animals`, `ties` and, if it was tested, `chance`.
        """
        graphml = export.to_graphml(self.to_networkx())
        tables = {"animals": self.graph.animals(), "ties": self.graph.ties()}
        if self.chance:
            tables["chance"] = self.chance.pairs
        folder = output_folder(out)
        paths = {
            "history": save(self.history, unused_path(folder / HISTORY_FILE_NAME)),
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
    start: TimeBound = None,
    end: TimeBound = None,
    permutations: int = _DEFAULT_PERMUTATIONS,
    seed: int = 0,
) -> Analysis:
    """Follow a herd's social graph through its tracks, and test it against chance.

    Parameters
    ----------
    source
        Tracks: files or folders, a DataFrame, the result of `read_tracks`, or a simulated run made
        with `record=True`. A run gives its true paths, and its `fixes` what the tags saw.
    radius_m
        Two cows within this distance count as together.
    tick_s
        The time between samples of the herd's positions.
    half_life_s
        The half-life of a tie's weight, counted only while both cows are observed.
    start, end
        Use fixes from `start` until just before `end`, in ISO 8601. UTC unless an offset is given.
    permutations
        How many to draw for the test against chance. 0 skips the test.
    seed
        The random seed of the permutations.

    Returns
    -------
    Analysis
        The last graph, its history and the test.

    Raises
    ------
    InputError
        For bad input, one animal alone, or animals never observed at once.
    """
    settings = GraphSettings(radius_m=radius_m, tick_s=tick_s, half_life_s=half_life_s)
    if not 0 <= permutations <= _MAX_PERMUTATIONS:
        raise InputError(
            Option("permutations"),
            f" must be from 0 to {_MAX_PERMUTATIONS:,}, not {permutations:,}.",
        )
    if seed < 0:
        raise InputError(Option("seed"), f" must be 0 or more, not {seed}.")
    herd = load_fixes(source, start, end)
    interval_s = median_fix_interval_s(herd.fixes)
    tracker = Tracker(settings, interval_s)
    add_tracks(tracker, herd.fixes)
    graph, recorder, positions_m = _run_tracker(tracker)
    has_pair = np.isfinite(positions_m[..., 0]).sum(axis=1) > 1
    if not has_pair.any():
        spans = describe_disjoint_logs(herd.fixes)
        raise InputError(
            f"No two animals were ever observed at the same tick. {spans}"
            "Check the loggers' clocks and time zones.",
            cure=() if spans else ("If they are right, give a longer ", Option("tick_s"), "."),
        )

    times_s = np.array(recorder.times_s)
    chance = None
    if permutations:
        chance = run_permutation_test(
            graph.ids, times_s, positions_m, settings.tick_s, settings.radius_m, permutations, seed
        )
    history = recorder.dataset(graph.ids, settings, herd.is_simulated)
    spacing = measure_spacing(positions_m, settings.radius_m)
    warnings = (
        *_radius_warnings(spacing, settings),
        *_half_life_warnings(interval_s, settings),
        *_coverage_warnings(history["observed"].to_numpy(), times_s, graph.ids, settings),
    )
    for warning in warnings:
        warn(warning)
    return Analysis(
        settings, graph, history, chance, spacing, herd.is_simulated, warnings, herd.notices
    )


def measure_spacing(positions_m: NDArray[np.float64], radius_m: float) -> Spacing:
    """Measure the spacing of positions by tick, animal and axis. Some tick must hold two cows."""
    is_seen = np.isfinite(positions_m[..., 0])
    ticks = np.flatnonzero(is_seen.sum(axis=1) > 1)
    pairs = min(positions_m.shape[1], _MAX_SAMPLED_ANIMALS) ** 2 // 2
    count = min(len(ticks), _MAX_SAMPLED_TICKS, _MAX_SAMPLED_DISTANCES // pairs)
    rng = np.random.default_rng(0)
    nearest, distances = [], []
    for tick in ticks[np.linspace(0, len(ticks) - 1, count).astype(int)]:
        seen_m = positions_m[tick, is_seen[tick]]
        nearest.append(np.asarray(cKDTree(seen_m).query(seen_m, [2])[0]).ravel())
        distances.append(pdist(rng.permutation(seen_m)[:_MAX_SAMPLED_ANIMALS]))
    nearest_m, distances_m = float(np.median(np.concatenate(nearest))), np.concatenate(distances)
    share = float(np.mean(distances_m <= radius_m))

    # Most animals should have someone within it, and most pairs should not be.
    suggested_m = min(_RADIUS_FACTOR * nearest_m, float(np.quantile(distances_m, 0.25)))
    suggested_m = float(_ROUND_RADII_M[np.argmin(np.abs(_ROUND_RADII_M - suggested_m))])
    is_wide = share > _CROWDED_SHARE and suggested_m < radius_m
    is_narrow = share < _SPARSE_SHARE and min(nearest_m, suggested_m) > radius_m
    return Spacing(nearest_m, share, suggested_m if is_wide or is_narrow else None)


def _run_tracker(tracker: Tracker) -> tuple[Graph, HistoryRecorder, NDArray[np.float64]]:
    """Return the last graph, every tick's metrics, and positions by tick, animal and axis."""
    recorder, positions_m = HistoryRecorder(), []
    for graph in tracker.ticks_until():
        recorder.add(graph)
        positions_m.append(graph.positions_m)
        if len(positions_m) * len(graph.ids) > _MAX_COW_TICKS:
            raise InputError(
                f"{len(graph.ids):,} animals at over {len(positions_m):,} ticks are too many to "
                "hold.",
                cure=(
                    "Give a longer ",
                    Option("tick_s"),
                    ", or take a part with ",
                    Option("start"),
                    " and ",
                    Option("end"),
                    ".",
                ),
            )
    return graph, recorder, np.array(positions_m)


def _radius_warnings(spacing: Spacing, settings: GraphSettings) -> list[str]:
    if (suggested_m := spacing.suggested_radius_m) is None:
        return []
    return [
        Message(
            f"A radius of {settings.radius_m:g} m is too "
            f"{'wide' if suggested_m < settings.radius_m else 'narrow'} for these animals: "
            f"{spacing.share_within:.1%} of pair observations are within it, and the median "
            f"nearest neighbour is {spacing.nearest_m:,.1f} m away.",
            cure=("Try ", Option("radius_m", suggested_m), "."),
        )
    ]


def _half_life_warnings(interval_s: float, settings: GraphSettings) -> list[str]:
    if interval_s <= 2 * settings.tolerance_s(interval_s):
        if settings.half_life_s >= _MIN_TICKS_PER_HALF_LIFE * settings.tick_s:
            return []
        return [
            f"The half-life is under {_MIN_TICKS_PER_HALF_LIFE} ticks, so each weight rests on "
            "very few observations. Give a longer half-life."
        ]
    return [
        f"Fixes come every {interval_s / 60:,.0f} min, so most ticks are empty. The half-life "
        "counts only the ticks observed, so ties fade much more slowly by the clock."
    ]


def _coverage_warnings(
    is_observed: NDArray[np.bool_],
    times_s: NDArray[np.float64],
    ids: tuple[str, ...],
    settings: GraphSettings,
) -> list[str]:
    names, warnings = np.array(ids, object), []
    has_company = (is_observed & (is_observed.sum(axis=1) > 1)[:, None]).any(axis=0)
    if len(alone := names[~has_company]):
        warnings.append(
            f"Never observed at the same tick as another: {counted(len(alone), 'animal')}, such as "
            f"{alone[0]!r}. A strength of 0 then means no data, not no company."
        )
    is_recent = is_observed[times_s >= times_s[-1] - settings.half_life_s].any(axis=0)
    if len(lost := names[has_company & ~is_recent]):
        warnings.append(
            Message(
                "Last observed over a half-life before the last tick: "
                f"{counted(len(lost), 'animal')}, such as {lost[0]!r}. "
                "Those ties stand as they were.",
                cure=("Stop earlier with ", Option("end"), "."),
            )
        )
    return warnings
