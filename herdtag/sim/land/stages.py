"""The fences that a plan's moves need, and when each is sent."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from herdtag.errors import InfeasibleError, InputError
from herdtag.sim.land import rotation
from herdtag.sim.land.features import TOLERANCE_M, Features, word_as_keys
from herdtag.sim.land.fences import fit_fence
from herdtag.sim.land.rotation import Move
from herdtag.tag.config import PREDICTIVE

if TYPE_CHECKING:
    from herdtag.sim.scenario import Scenario
    from herdtag.tag.wire import FenceMessage

MAX_DIFFERENT_MOVES = 250

CORE_MARGIN_M = 5.0  # for GPS error

_MARGIN_RANGE_M = (128, 2048)
_BOLD_M = 3.0  # how far into the warning zone a cow gets before it is turned. Assumed
_NEAR_WIRE_M, _NEAR_WIRE_LENGTH_M = 10.0, 60.0


@dataclass(frozen=True, eq=False)
class Stage:
    """One of a plan's fences. Its shapes are in the farm's metres."""

    name: str
    area: shapely.Polygon
    """Where cows may be."""
    new_ground: shapely.Polygon
    """The part of the area that the move gave."""
    fence: shapely.Polygon
    """What a tag holds, which reaches beyond any wire."""
    lines: BaseGeometry
    """The area's virtual edges."""
    message: "FenceMessage"
    drinking_places: BaseGeometry
    """Where in the area a cow can drink without being cued away."""
    has_water: bool
    """Whether there is such a place, or the farm has no water to look for."""

    @functools.cached_property
    def core_margin_m(self) -> float:
        """How far inside a cow must be reported before its tag is sent this as a back fence."""
        return min(CORE_MARGIN_M, shapely.maximum_inscribed_circle(self.area, 0.1).length / 2)

    @property
    def core(self) -> BaseGeometry:
        """The area, less that margin."""
        return self.area.buffer(-self.core_margin_m)

    def usable_fraction(self, warning_m: float) -> float:
        """Return the share of the area that lies outside the warning zone."""
        return _usable_fraction(self.area, self.fence, warning_m)


class Change(NamedTuple):
    """A fence is sent. A move opens new ground with one, and closes the old with another."""

    time_s: float
    move: int
    stage: int
    is_closing: bool


def margin_m(scenario: "Scenario") -> float:
    """Return how far beyond wire a fence must lie for a tag beside it to sleep its longest."""
    if scenario.land.beyond_wire_m is not None:
        return scenario.land.beyond_wire_m
    tag = scenario.controller
    speed = tag.walk_speed_m_per_s if tag.kind == PREDICTIVE else tag.max_speed_m_per_s
    needed_m = np.clip(tag.warning_m + speed * tag.idle_interval_s, *_MARGIN_RANGE_M)
    return float(2 ** math.ceil(math.log2(needed_m)))  # so that a sweep's tags share their fences


def plan_stages(
    features: Features,
    moves: Sequence[Move],
    closing_s: Sequence[float],
    scenario: "Scenario",
    notices: list[str],
) -> tuple[tuple[Stage, ...], tuple[Change, ...]]:
    """Return a plan's different fences, and the times at which they are sent."""
    if len(set(itertools.pairwise(move.name for move in moves))) > MAX_DIFFERENT_MOVES:
        raise InfeasibleError(
            f"The plan makes over {MAX_DIFFERENT_MOVES} different moves, which is the limit. "
            "Give fewer days, or wider strips."
        )
    rotation.check_gates(features, moves)
    areas = rotation.list_areas(features, moves, scenario.grazing.back_fence)
    needs_water = scenario.land.water is not None and not scenario.grazing.allow_no_water
    if needs_water:  # before the fences too, since they are slow to draw
        is_dry = {area: features.drinking_places(area).is_empty for area in set(areas)}
        _refuse_dry(moves, [is_dry[area] for area in areas], "no water", scenario)
    stages: list[Stage] = []

    @functools.cache
    def add_stage(name: str, area: shapely.Polygon, ground: shapely.Polygon) -> int:
        try:
            tag = fit_fence(area, features.wire, margin_m(scenario), features.origin)
        except InputError as error:
            raise InputError(f"{name}: {word_as_keys(error.message)}") from None
        zone = tag.lines.buffer(scenario.controller.warning_m - _BOLD_M)
        places = features.drinking_places(area) - zone
        has_water = features.water.is_empty or not places.is_empty
        shapes = (tag.area, ground, tag.polygon, tag.lines)
        stages.append(Stage(name, *shapes, tag.message, places, has_water))
        return len(stages) - 1

    @functools.cache
    def add_opening(
        name: str, old: shapely.Polygon, new: shapely.Polygon, ground: shapely.Polygon
    ) -> int | None:
        if (old - new).area < 0.01 * old.area:
            return None
        for area in rotation.list_openings(features, old, new):
            try:
                stage = add_stage(name, area, ground)
            except InputError:  # too many corners for a tag
                continue
            if area.area > 1.05 * (old | new).area:
                notices.append(f"The move from {name} opens the ground between them too.")
            return stage
        notices.append(f"No one fence can hold the move from {name}, so the herd walks unfenced.")
        return None

    timeline = [Change(0, 0, add_stage(moves[0].name, areas[0], moves[0].ground), False)]
    for number, (time_s, name, ground) in enumerate(moves[1:], 1):
        opening, way = None, f"{moves[number - 1].name} to {name}"
        if closing_s[number] > time_s:
            opening = add_opening(way, areas[number - 1], areas[number], ground)
        stage = add_stage(name, areas[number], ground)
        timeline.append(Change(time_s, number, stage if opening is None else opening, False))
        if opening is not None:
            timeline.append(Change(closing_s[number], number, stage, True))
    if needs_water:
        lasting = {change.move: stages[change.stage] for change in timeline}
        is_cued = [not stage.has_water for stage in lasting.values()]
        _refuse_dry(moves, is_cued, "water only inside the warning zone", scenario)
    notices += _find_lines_near_wire(features, stages)
    return tuple(stages), tuple(timeline)


def _refuse_dry(
    moves: Sequence[Move], is_dry: Sequence[bool], what: str, scenario: "Scenario"
) -> None:
    if not (dry := list(dict.fromkeys(move.name for move in itertools.compress(moves, is_dry)))):
        return
    more = f" and {len(dry) - 3} more" if len(dry) > 3 else ""
    could_stay_open = scenario.grazing.back_fence and not is_dry[0]
    leave_open = ", set grazing.back_fence=false" if could_stay_open else ""
    raise InfeasibleError(
        f"The herd would have {what} in {', '.join(dry[:3])}{more}. Add troughs to "
        f"land.water{leave_open}, or insist with grazing.allow_no_water=true."
    )


def _find_lines_near_wire(features: Features, stages: Sequence[Stage]) -> list[str]:
    """Notice a boundary that was probably meant to be wired, but was drawn too far from it."""
    near = features.land.boundary.buffer(0.5) & features.wire.buffer(_NEAR_WIRE_M)
    length_m = max((stage.lines & near).length for stage in stages)
    if length_m < _NEAR_WIRE_LENGTH_M:
        return []
    return [
        f"Tags cue along {length_m:,.0f} m of boundary that is near wire, but over "
        f"{TOLERANCE_M:g} m from it. If that is the same fence, draw the two lines together."
    ]


@functools.lru_cache(maxsize=1024)
def _usable_fraction(area: shapely.Polygon, fence: shapely.Polygon, warning_m: float) -> float:
    return float((area & fence.buffer(-warning_m)).area / area.area)
