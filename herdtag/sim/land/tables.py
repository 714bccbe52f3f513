"""Lay a farm out in the arrays that the engine takes."""

import functools
import mmap
import threading
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from herdtag.jit import Record, Records, new_record
from herdtag.sim import movement
from herdtag.sim.clock import DAY_MS, HOUR_MS
from herdtag.sim.land import records
from herdtag.sim.land.farm import Farm
from herdtag.sim.land.forage import AMPLE_KG_PER_HA, growth_shares
from herdtag.sim.land.records import NO_TABLES, WIRE, Tables
from herdtag.sim.land.settings import FORAGE_KG_PER_HA
from herdtag.sim.land.stages import Stage
from herdtag.sim.land.stretches import list_stretches
from herdtag.sim.schedule import STEP_MS
from herdtag.tag.fence import Fence
from herdtag.tag.geometry import EDGE, GEOMETRY, make_edges
from herdtag.tag.spatial_index import index_edges

if TYPE_CHECKING:
    from herdtag.sim.scenario import Scenario

_INDEX_SHARE = 1 / 16  # of a geometry's room, which is ample for a tag's few corners
_MARK_EVERY_M, _MAX_MARKS = 5.0, 400
_BUILDING = threading.Lock()  # a sweep's threads ask for the same farm at once


class _Shared(NamedTuple):
    shapes: Records
    tables: Tables
    is_within_wire: NDArray[np.bool_]


def new_tables(farm: Farm, scenario: "Scenario", days: Records) -> tuple[Records, Tables]:
    """Return a farm's geometries, and its arrays for one run."""
    with _BUILDING:
        shapes, shared, is_within_wire = _build_shared(farm)
    stages = shared.stages.copy()
    for record, stage in zip(stages, farm.stages, strict=True):
        sizes = _fragment_bytes(stage, scenario.radio.region)
        record["fragments"] = len(sizes)
        record["fragment_ms"] = 1000 * sum(map(scenario.radio.downlink_s, sizes)) / len(sizes)
    moves = np.zeros(len(farm.moves), records.MOVE)
    moves["start_ms"] = [1000 * move.time_s for move in farm.moves]
    moves["closing_ms"] = np.multiply(1000, farm.closing_times_s)

    usual = scenario.land.forage_kg_per_ha
    kg_per_ha = np.full(len(is_within_wire), FORAGE_KG_PER_HA if usual is None else usual)
    if (raster := farm.raster_kg_per_ha) is not None:
        kg_per_ha = np.nan_to_num(raster, nan=np.nanmedian(raster) if usual is None else usual)
    return shapes, shared._replace(
        stages=stages,
        growth=growth_shares(days if scenario.site.is_given else None, farm.start),
        forage_kg=np.where(is_within_wire, kg_per_ha * farm.grid.cell_ha, np.nan),
        cells=np.zeros(len(kg_per_ha), records.CELL),
        moves=moves,
        stretches=np.zeros(len(list_stretches(farm)), records.STRETCH),
        grazers=np.zeros(scenario.cows, records.GRAZER),
    )


def new_land(farm: Farm, scenario: "Scenario") -> Record:
    """Return the settings of the land as a record for compiled code."""
    land, cell_ha = scenario.land, farm.grid.cell_ha
    grazing_ms = DAY_MS * scenario.herd.time_shares()[movement.GRAZE]
    return new_record(
        records.LAND,
        is_on=True,
        has_wire=not farm.features.wire.is_empty,
        has_water=not farm.features.water.is_empty,
        has_grass=scenario.has_grass,
        grid=tuple(farm.grid),
        downlinks_per_day=scenario.radio.fence_downlinks_per_day,
        notice_ms=HOUR_MS * scenario.grazing.notice_h,
        drink_every_ms=HOUR_MS * land.drink_every_h,
        residual_kg=cell_ha * land.residual_kg_per_ha,
        ample_kg=cell_ha * AMPLE_KG_PER_HA,
        ceiling_kg=cell_ha * land.ceiling_kg_per_ha,
        growth_kg_per_day=cell_ha * land.growth_kg_per_ha_day,
        bite_kg=land.intake_kg_per_day * STEP_MS / max(grazing_ms, STEP_MS),
        pull_per_step=movement.pull_per_step(scenario.herd, land.forage_pull),
    )


@functools.lru_cache(maxsize=4)
def _build_shared(farm: Farm) -> _Shared:
    from herdtag.sim.land.routes import Router  # SciPy is slow to import

    # A geometry has room for megabytes. In mapped memory, only the pages that it fills exist.
    room = mmap.mmap(-1, (1 + 2 * len(farm.stages)) * GEOMETRY.itemsize)
    shapes = np.frombuffer(room, GEOMETRY)
    if not farm.features.wire.is_empty:
        index_edges(shapes[WIRE], _edges(farm.features.wire), 1.0)
    router = Router(farm.grid, farm.features, shapes[WIRE])
    routes: list[NDArray[np.float32]] = []
    stages, marks = np.zeros(len(farm.stages), records.STAGE), _place_marks(farm)
    stages["fence"] = 1 + 2 * np.arange(len(stages))
    stages["area"] = stages["fence"] + 1
    stages["end_mark"] = np.cumsum(list(map(len, marks)))
    stages["first_mark"][1:] = stages["end_mark"][:-1]
    for record, stage in zip(stages, farm.stages, strict=True):
        fence = shapes[record["fence"]]
        index_edges(fence, _edges(stage.fence.boundary), _INDEX_SHARE)
        index_edges(shapes[record["area"]], _edges(stage.area.boundary), _INDEX_SHARE)
        record["pasture"] = movement.new_pasture(Fence.from_polygon(stage.area, name=stage.name))
        record["core_cm"] = 100 * stage.core_margin_m
        record["has_water"], record["water_route"] = stage.has_water, len(routes)
        if not farm.features.water.is_empty:
            routes.append(router.to_water(stage, fence))

    changes = np.zeros(len(farm.timeline), records.CHANGE)
    route_by_stage: dict[int, int] = {}
    for number, (time_s, move, stage_number, is_closing) in enumerate(farm.timeline):
        if move and not is_closing:  # a cow that is left behind keeps to the route it had
            if stage_number not in route_by_stage:
                route_by_stage[stage_number] = len(routes)
                fence = shapes[stages["fence"][stage_number]]
                routes.append(router.to_ground(farm.stages[stage_number].new_ground, fence))
            route = route_by_stage[stage_number]
        changes[number] = (1000 * time_s, move, stage_number, route if move else 0, is_closing)

    country = farm.features.within_wire(farm.moves[0].ground).buffer(farm.grid.cell_m)
    tables = NO_TABLES._replace(
        stages=stages,
        changes=changes,
        marks=np.concatenate(marks, dtype=records.MARK),
        nodes_m=router.nodes_m,
        routes=np.array(routes, np.float32, ndmin=2),
    )
    return _Shared(
        shapes, tables, np.asarray(shapely.contains_xy(country, *farm.grid.centres_m().T))
    )


@functools.lru_cache(maxsize=1024)
def _fragment_bytes(stage: Stage, region: str) -> list[int]:
    return list(map(len, stage.message.downlinks(0, region)))


def _edges(lines: BaseGeometry) -> Records:
    edges = []
    for line in shapely.get_parts(lines):
        corners_cm = np.rint(100 * shapely.get_coordinates(line)).astype(np.int64)
        corners_cm = corners_cm[np.append(True, np.diff(corners_cm, axis=0).any(axis=1))]
        if (corners_cm[0] != corners_cm[-1]).any():
            edges.append(make_edges(corners_cm)[:-1])
        elif len(corners_cm) > 1:
            edges.append(make_edges(corners_cm[:-1]))
    return np.concatenate(edges, dtype=EDGE)


def _place_marks(farm: Farm) -> list[Records]:
    """Return points along each stage's virtual lines, with the stretch that each is on."""
    tree = shapely.STRtree([stretch.line for stretch in list_stretches(farm)])
    found = []
    for stage in farm.stages:
        length_m = stage.lines.length if len(tree) else 0
        step_m = max(_MARK_EVERY_M, length_m / _MAX_MARKS)
        along_m = np.arange(min(step_m, length_m) / 2, length_m, step_m)
        marks = np.zeros(len(along_m), records.MARK)
        if len(marks):
            points = shapely.line_interpolate_point([stage.lines], along_m)
            marks["x_m"], marks["y_m"] = shapely.get_coordinates(points).T
            marks["stretch"] = tree.nearest(points)
        found.append(marks)
    return found
