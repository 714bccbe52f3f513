"""A farm and its grazing plan, read and checked: every fence that the tags will be sent."""

import datetime
import functools
import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from herdtag.errors import InfeasibleError, InputError
from herdtag.sim.land import rotation
from herdtag.sim.land.features import Features, Origin, as_key, join, read_features, word_as_keys
from herdtag.sim.land.fences import NOMINAL_ORIGIN
from herdtag.sim.land.grid import Grid, lay_grid
from herdtag.sim.land.rotation import Move
from herdtag.sim.land.stages import Change, Stage, plan_stages
from herdtag.tag.config import DAY_S
from herdtag.tag.fence import Fence
from herdtag.words import counted

if TYPE_CHECKING:
    from herdtag.sim.scenario import Scenario


@dataclass(frozen=True, eq=False)
class Farm:
    """The land, and the moves that a plan makes on it. Times count from the start's midnight."""

    fence: Fence
    """The outline of the plan's ground."""
    features: Features
    start: datetime.date
    moves: tuple[Move, ...]
    closing_times_s: tuple[float, ...]
    """When each move should be over, and its back fence is sent."""
    stages: tuple[Stage, ...]
    timeline: tuple[Change, ...]
    grid: Grid
    raster_kg_per_ha: NDArray[np.float64] | None
    """The grass in each cell by `land.forage_file`, or NaN where that is silent."""
    notices: tuple[str, ...]

    @property
    def name(self) -> str:
        """The paddock's name, or the boundary file's."""
        return self.fence.name

    @property
    def origin(self) -> Origin:
        """The latitude and longitude of (0, 0), or None if the files are in plain metres."""
        return self.features.origin

    @functools.cached_property
    def digest(self) -> str:
        """A hash of all that the files gave, since they may be moved or edited."""
        shapes = [self.features.wire, self.features.water, self.features.exclusions]
        shapes += [s for each in self.stages for s in (each.area, each.new_ground, each.fence)]
        raster = b"" if self.raster_kg_per_ha is None else self.raster_kg_per_ha.tobytes()
        times = repr((self.timeline, self.closing_times_s, self.grid)).encode()
        return hashlib.sha256(b"".join([*shapely.to_wkb(shapes), raster, times])).hexdigest()[:16]

    def to_degrees(self, shape: BaseGeometry) -> BaseGeometry:
        """Return a shape in longitude and latitude."""
        from herdtag.readers.boundaries.frames import frame_to_lonlat

        origin = self.origin or NOMINAL_ORIGIN
        return shapely.transform(shape, lambda points_m: frame_to_lonlat(points_m, origin))

    def stage_shares(self, until_s: float) -> NDArray[np.float64]:
        """Return the share of the time so far for which each stage was the plan's fence."""
        times_s = np.minimum([*(change.time_s for change in self.timeline), math.inf], until_s)
        stages = [change.stage for change in self.timeline]
        return np.asarray(np.bincount(stages, np.diff(times_s)) / until_s)


def load_farm(scenario: "Scenario", fence: Fence | None, whole_plan: bool) -> Farm:
    """Read a scenario's land and plan, and refuse a plan that could not be followed."""
    notices: list[str] = []
    grazing, start = scenario.grazing, scenario.start_date
    if grazing.file is not None:
        fence, features, start, moves = _read_plan(scenario, fence, whole_plan, notices)
    else:
        fence = fence or scenario.fence.load()
        features = read_features(
            scenario.land, scenario.fence, fence.polygon, fence.origin, notices
        )
        if grazing.strip_m is None:
            piece = rotation.choose_piece(features, fence.name, fence.polygon, notices)
            moves = [Move(0, fence.name, piece)]
        else:
            days = scenario.days
            moves = rotation.move_through_strips(features, fence.name, grazing, days, notices)
    gaps_s = np.diff([*(move.time_s for move in moves), math.inf])
    if not (whole_plan and grazing.file):
        moves = [move for move in moves if move.time_s < scenario.days * DAY_S]
    if len(moves) < len(gaps_s) and grazing.file:
        last_day = int(gaps_s[:-1].sum() // DAY_S) + 1
        notices.append(
            f"With days={scenario.days:g}, the run makes {len(moves) - 1} of the plan's "
            f"{counted(len(gaps_s) - 1, 'move')}. The last is on day {last_day}."
        )
    waits_s = np.minimum(3600 * grazing.close_after_h, gaps_s[: len(moves)] / 2)
    waits_s -= waits_s % rotation.STEP_S
    closing_s = tuple(float(move.time_s + wait) for move, wait in zip(moves, waits_s, strict=True))

    grid = lay_grid(shapely.GeometryCollection([fence.polygon, features.wire]))
    if grazing.strip_m and grazing.strip_m < grid.cell_m:
        raise InfeasibleError(
            f"grazing.strip_m={grazing.strip_m:g} is narrower than the {grid.cell_m:g} m cells in "
            "which this land's grass is simulated. Widen the strips, or choose a smaller paddock."
        )
    stages, timeline = plan_stages(features, moves, closing_s, scenario, notices)
    raster = _read_raster(scenario, features.origin, grid, moves, notices)
    return Farm(
        fence=fence,
        features=features,
        start=start,
        moves=tuple(moves),
        closing_times_s=closing_s,
        stages=stages,
        timeline=timeline,
        grid=grid,
        raster_kg_per_ha=raster,
        notices=tuple(dict.fromkeys(notices)),
    )


def _read_plan(
    scenario: "Scenario", fence: Fence | None, whole_plan: bool, notices: list[str]
) -> tuple[Fence, Features, datetime.date, list[Move]]:
    from herdtag.readers.grazing_plans import read_grazing_plan

    paddock = scenario.fence
    if paddock.file is None or paddock.name is not None or paddock.index is not None:
        raise InputError(
            "grazing.file names paddocks of a boundary file. Give that as fence.file, without "
            "fence.name or fence.index."
        )
    with as_key("grazing.file"):
        stays, found = read_grazing_plan(Path(scenario.grazing.file or "").expanduser())
        names = list(dict.fromkeys(stay.paddock for stay in stays))
        paddocks, others, origin, more = paddock.read_farm(names, fence.origin if fence else None)
    notices += map(word_as_keys, (*found, *more))
    land = join([*paddocks.values(), *others])
    features = read_features(scenario.land, paddock, land, origin, notices)
    start = scenario.start_date if scenario.start else stays[0].start.date()
    moves = rotation.move_through_paddocks(
        features, stays, paddocks, scenario.grazing, start, notices
    )
    if (end := stays[-1].end) and start > end.date():
        raise InputError(
            f"start={start} is after grazing.file ends. Give {end.date()} or earlier, or none."
        )
    if end and not whole_plan and scenario.days > (end.date() - start).days + 1:
        notices.append(f"The plan ends on {end.date()}, and the herd stays in {moves[-1].name}.")
    outline = join(list(paddocks.values()))
    outline = outline if isinstance(outline, shapely.Polygon) else outline.convex_hull
    assert isinstance(outline, shapely.Polygon)
    return Fence.from_polygon(outline, name=Path(paddock.file).stem), features, start, moves


def _read_raster(
    scenario: "Scenario", origin: Origin, grid: Grid, moves: Sequence[Move], notices: list[str]
) -> NDArray[np.float64] | None:
    if (file := scenario.land.forage_file) is None:
        return None
    from herdtag.readers.rasters import sample_raster

    x_m, y_m = grid.centres_m().T
    with as_key("land.forage_file"):
        values = sample_raster(Path(file).expanduser(), origin, x_m, y_m, crs=scenario.fence.crs)
    grounds = shapely.union_all(list({move.name: move.ground for move in moves}.values()))
    on_plan = values[shapely.contains_xy(grounds, x_m, y_m)]
    if not (known := on_plan[np.isfinite(on_plan)]).size:
        raise InputError(f"land.forage_file={file} has no value on the land. Check where it lies.")
    if known.min() < 0 or not 100 <= known.max() <= 30_000:
        raise InputError(
            f"land.forage_file={file} runs from {known.min():g} to {known.max():g} on the land, "
            "which is not kg of dry matter a hectare. Convert it, and mark its no-data value."
        )
    if missing := on_plan.size - known.size:
        cells = f"{missing:,} of the plan's {on_plan.size:,} cells"
        notices.append(f"{Path(file).name} has no value for {cells}.")
    return np.where((values >= 0) & (values <= 30_000), values, np.nan)
