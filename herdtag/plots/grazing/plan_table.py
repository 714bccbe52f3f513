"""A grazing plan's table of moves."""

import datetime

import pandas as pd

from herdtag.sim.land.farm import Farm
from herdtag.sim.land.stages import Stage
from herdtag.tag.radio import RadioModel


def tabulate_plan(farm: Farm, region: str = RadioModel.region) -> pd.DataFrame:
    """Return a row for each move, numbered from 1, which is where the herd begins.

    `fenced_ha`, `corners` and `has_water` are those of the fence once the move is over. `downlinks`
    also counts the fence that opens the way. `has_water` is None on a farm with no water marked.
    """
    rows = []
    for move, stages in zip(farm.moves, stages_by_move(farm), strict=True):
        rows.append(
            {
                "time": time_at(farm, move.time_s),
                "name": move.name,
                "area_ha": move.ground.area / 1e4,
                "fenced_ha": stages[-1].area.area / 1e4,
                "corners": stages[-1].message.corners,
                "downlinks": sum(len(stage.message.downlinks(0, region)) for stage in stages),
                "has_water": None if farm.features.water.is_empty else stages[-1].has_water,
            }
        )
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="move"))


def time_at(farm: Farm, time_s: float) -> datetime.datetime:
    """Return the farm's local time, this long into the plan."""
    return datetime.datetime.combine(farm.start, datetime.time()) + datetime.timedelta(0, time_s)


def stages_by_move(farm: Farm) -> list[list[Stage]]:
    """Return each move's fences: the one that opens the way, if any, and then its own."""
    stages: list[list[Stage]] = [[] for _ in farm.moves]
    for change in farm.timeline:
        stages[change.move].append(farm.stages[change.stage])
    return stages
