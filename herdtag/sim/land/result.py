"""What a run did on its land: by move, by stretch of fence, and by cell."""

import functools
import math
from typing import TYPE_CHECKING

import numpy as np
import shapely
from numpy.typing import NDArray

from herdtag.jit import Record
from herdtag.sim.clock import DAY_MS, HOUR_MS
from herdtag.sim.land.farm import Farm
from herdtag.sim.land.records import Tables
from herdtag.sim.land.stretches import list_stretches
from herdtag.sim.schedule import STEP_MS

if TYPE_CHECKING:
    import pandas as pd


class LandResult:
    """The `land` of a result. Its maps have a row for each of the grid's, from the south.

    Attributes
    ----------
    farm
        The land and the plan, with the `grid`.
    forage_kg_per_ha
        A map of the grass that is left. It is NaN beyond wire, and where there is no grass.
    eaten_kg_per_ha, cow_days_per_ha
        Maps of grazing pressure: what was eaten, and the time that cows spent there.
    outcomes, series
        The figures that a sweep stores for each run, and its lists by move and by stretch.
    """

    def __init__(self, farm: Farm, tables: Tables, land: Record, now_ms: int) -> None:
        self.farm = farm
        self._moves = tables.moves[tables.moves["start_ms"] < now_ms]
        self._stretches = tables.stretches.copy()
        self._cows, self._now_ms = len(tables.grazers), now_ms
        self._stays_ms = np.diff([*self._moves["start_ms"], now_ms])
        has_grass, has_water = land["has_grass"], land["has_water"]
        self.forage_kg_per_ha = self._as_map(tables.forage_kg * (1 if has_grass else np.nan))
        self.eaten_kg_per_ha = self._as_map(tables.cells["eaten_kg"])
        self.cow_days_per_ha = self._as_map(tables.cells["steps"] * (STEP_MS / DAY_MS))

        grazers, cow_days = tables.grazers, self._cows * now_ms / DAY_MS
        is_given = _given_cells(farm, len(self._moves))
        eaten_kg = tables.cells["eaten_kg"][is_given].sum()
        left_kg = np.nansum(np.maximum(tables.forage_kg[is_given] - land["residual_kg"], 0))
        thirst_ms = np.maximum(grazers["longest_thirst_ms"], now_ms - grazers["drank_ms"]).max()
        times_h, left_behind = self._move_times_h(), self._left_behind()
        intake_kg = grazers["eaten_kg"].sum() / cow_days
        figures = {
            "forage_used_fraction": eaten_kg / (eaten_kg + left_kg or 1) if has_grass else math.nan,
            "intake_kg_per_cow_day": intake_kg if has_grass else math.nan,
            "move_time_h": _mean_of_known(times_h),
            "unfinished_moves": np.sum(
                np.isfinite(times_h) & (self._moves["arrived"] < self._cows)
            ),
            "cows_left_behind": _mean_of_known(left_behind),
            "fence_downlinks_per_cow_day": grazers["downlinks"].sum() / cow_days,
            "hours_without_water": grazers["dry_ms"].mean() / HOUR_MS,
            "longest_thirst_h": thirst_ms / HOUR_MS if has_water else math.nan,
        }
        self.outcomes = {name: float(value) for name, value in figures.items()}
        stay_cow_days = self._cows * self._stays_ms / DAY_MS
        series = {
            "cues_by_move": self._moves["cues"] / stay_cow_days,
            "true_breaches_by_move": self._moves["true_breaches"] / stay_cow_days,
            "cow_days_by_move": stay_cow_days,
            "move_time_h_by_move": times_h,
            "cows_left_behind_by_move": left_behind,
            "cues_by_stretch": self._stretches["cues"],
            "true_breaches_by_stretch": self._stretches["true_breaches"],
        }
        self.series = {name: list(map(float, values)) for name, values in series.items()}

    @functools.cached_property
    def moves(self) -> "pd.DataFrame":
        """Each move and the stay that followed, numbered from 1, which is where the herd began."""
        import pandas as pd

        moves = self._moves
        with np.errstate(invalid="ignore"):
            mean_time_h = moves["arrival_ms"] / moves["arrived"] / HOUR_MS
        columns = {
            "name": [move.name for move in self.farm.moves[: len(moves)]],
            "time": pd.Timestamp(self.farm.start) + pd.to_timedelta(moves["start_ms"], "ms"),
            "stay_h": self._stays_ms / HOUR_MS,
            "move_time_h": self.series["move_time_h_by_move"],
            "mean_arrival_h": mean_time_h,
            "cows_left_behind": self.series["cows_left_behind_by_move"],
            "cues": moves["cues"],
            "true_breaches": moves["true_breaches"],
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, len(moves) + 1, name="move"))

    @functools.cached_property
    def stretches(self) -> "pd.DataFrame":
        """Each stretch of virtual fence, with the cues and true breaches nearest to it."""
        counts = {name: self._stretches[name] for name in ("cues", "true_breaches")}
        return tabulate_stretches(self.farm).assign(**counts)

    def describe(self) -> dict[str, str]:
        """Return the lines that a result's report has about the land, by their labels."""
        figure, lines = self.outcomes, {}
        if not math.isnan(used := figure["forage_used_fraction"]):
            intake = f"{figure['intake_kg_per_cow_day']:.1f} kg/cow/day"
            lines["grass used"] = f"{used:.0%} of what was offered  ({intake})"
        if not math.isnan(time_h := figure["move_time_h"]):
            taking = f"taking {time_h:.1f} h each until the last cow arrived"
            if unfinished := figure["unfinished_moves"]:
                taking = f"of which {unfinished:.0f} ended before every cow had arrived"
            lines["moves"] = f"{len(self._moves) - 1}, {taking}"
        if not math.isnan(left_behind := figure["cows_left_behind"]):
            lines["cows left behind"] = f"{left_behind:.1f} a move"
        if not math.isnan(thirst_h := figure["longest_thirst_h"]):
            dry = f"{figure['hours_without_water']:.1f} h/cow"
            lines["fenced off from water"] = f"{dry}  (longest thirst {thirst_h:.0f} h)"
        return lines

    def _as_map(self, per_cell: NDArray[np.float64]) -> NDArray[np.float64]:
        grid = self.farm.grid
        return (per_cell / grid.cell_ha).reshape(grid.rows, grid.columns)

    def _move_times_h(self) -> NDArray[np.float64]:
        """A move that some cow never finished took the whole stay, unless the run cut it short."""
        moves = self._moves
        is_done = moves["arrived"] == self._cows
        times_ms = np.where(is_done, moves["last_arrival_ms"] - moves["start_ms"], self._stays_ms)
        is_known = (is_done | (moves["closing_ms"] <= self._now_ms)) & (moves["start_ms"] > 0)
        return np.where(is_known, times_ms / HOUR_MS, np.nan)

    def _left_behind(self) -> NDArray[np.float64]:
        is_known = (self._moves["closing_ms"] <= self._now_ms) & (self._moves["start_ms"] > 0)
        return np.where(is_known, self._moves["left_behind"], np.nan)


def tabulate_stretches(farm: Farm) -> "pd.DataFrame":
    """Return each stretch's kind, middle and length, numbered from 1 as in a sweep's dataset."""
    import pandas as pd

    stretches = list_stretches(farm)
    lines = np.array([stretch.line for stretch in stretches], object)
    middles = shapely.line_interpolate_point(lines, 0.5, normalized=True)
    x_m, y_m = shapely.get_coordinates(middles).T
    columns = {"x_m": x_m, "y_m": y_m, "length_m": shapely.length(lines)}
    index = pd.RangeIndex(1, len(lines) + 1, name="stretch")
    return pd.DataFrame({"kind": [stretch.kind for stretch in stretches], **columns}, index)


@functools.lru_cache(maxsize=8)
def _given_cells(farm: Farm, moves: int) -> NDArray[np.bool_]:
    """Return which cells are on the ground that the first moves gave the herd."""
    grounds = shapely.union_all(list({move.ground for move in farm.moves[:moves]}))
    return np.asarray(shapely.intersects_xy(grounds, *farm.grid.centres_m().T))


def _mean_of_known(values: NDArray[np.float64]) -> float:
    return float(np.nanmean(values)) if np.isfinite(values).any() else math.nan
