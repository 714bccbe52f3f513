"""Read a grazing plan from the simulator's keys. Importing this loads the simulator."""

import dataclasses
import datetime
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from shapely.geometry.polygon import orient

from herdtag.errors import InputError, Option
from herdtag.readers.grazing_plans import read_grazing_plan
from herdtag.readers.tables.times import find_zone
from herdtag.sim import Scenario
from herdtag.sim.land.stages import Stage
from herdtag.study.overrides import split_override
from herdtag.tag.config import Config
from herdtag.tasks.fence import read_scenario
from herdtag_server.store.cautions import MIN_QUIET_SHARE
from herdtag_server.store.new_plans import NewPlan, PlannedChange
from herdtag_server.store.shapes import to_geojson
from herdtag_server.store.tags import name_some

_DAY = datetime.timedelta(days=1)


def read_plan(
    overrides: Sequence[str], controller: Config, tag_ids: Sequence[str], timezone: str | None
) -> NewPlan:
    """Return every change of a plan, for tags that run `controller`."""
    zone = find_zone(timezone)
    keys = {split_override(text)[0] for text in overrides}
    if any(key.partition(".")[0] == Config.group for key in keys):
        raise InputError(
            "A plan sends tags no settings. Say what they run with ", Option("controller"), "."
        )
    scenario = dataclasses.replace(read_scenario(overrides), controller=controller)
    has_table = scenario.grazing.file is not None
    farm = scenario.load_farm(whole_plan=True)
    if farm is None:
        raise InputError("These keys give no plan. Add grazing.file=FILE, or grazing=strips.")
    if farm.origin is None:
        raise InputError(
            "The server must know where the land lies. Give a fence.file in degrees, or the code "
            "of its CRS, as in fence.crs=EPSG:32613."
        )
    if not has_table and not (scenario.start and "days" in keys):  # the defaults suit only a sweep
        raise InputError("Say when the plan runs, as in start=2027-04-01 days=21.")

    midnight = datetime.datetime.combine(farm.start, datetime.time())
    times = [midnight + datetime.timedelta(seconds=change.time_s) for change in farm.timeline]
    first, end = _find_span(scenario, midnight)
    times[0] = min([max(first, midnight), *times[1:2]])
    # A time that daylight saving skips is an hour later, and must not pass the next one.
    *times_ms, end_ms = itertools.accumulate(
        (round(1000 * time.replace(tzinfo=zone).timestamp()) for time in (*times, end)), max
    )
    shapes: list[dict[str, Any]] = [
        {
            "geometry": to_geojson(farm.to_degrees(orient(stage.fence))),
            "message": stage.message.encode(),
            "area_m2": stage.area.area,
            "has_water": stage.has_water,
            "core": to_geojson(farm.to_degrees(stage.core)),
        }
        for stage in farm.stages
    ]
    changes = [
        PlannedChange(time_ms, farm.moves[move].name, is_closing, **shapes[stage])
        for time_ms, (_, move, stage, is_closing) in zip(times_ms, farm.timeline, strict=True)
    ]
    cautions = _check_room(farm.stages, controller.warning_m)
    zone_name = str(zone) if zone else None
    return NewPlan(farm.name, changes, end_ms, tag_ids, farm.notices, cautions, zone_name)


def _check_room(stages: Sequence[Stage], warning_m: float) -> list[str]:
    names = (each.name for each in stages if each.usable_fraction(warning_m) < MIN_QUIET_SHARE)
    if not (cramped := list(dict.fromkeys(names))):
        return []
    return [
        f"Over {1 - MIN_QUIET_SHARE:.0%} of the ground is within the {warning_m:g} m warning zone "
        f"in {name_some(cramped, 3)}, so cows would be cued almost wherever they went. Make the "
        "strips or paddocks wider."
    ]


def _find_span(
    scenario: Scenario, midnight: datetime.datetime
) -> tuple[datetime.datetime, datetime.datetime]:
    """Return the local times of the first move and of the end.

    A simulated herd is simply there at midnight, but a real one has to make the first move too.
    """
    move_at = datetime.timedelta(hours=scenario.grazing.move_at_h)
    if scenario.grazing.file is None:
        return midnight + move_at, midnight + scenario.days * _DAY
    stays = read_grazing_plan(Path(scenario.grazing.file).expanduser()).stays
    first, last = stays[0].start + move_at * (not stays[0].has_time), stays[-1]
    if last.end:
        return first, last.end + _DAY * (last.end.time() == datetime.time())  # a date lasts all day
    lengths = (later.start - stay.start for stay, later in itertools.pairwise(stays))
    return first, last.start + max([scenario.days * _DAY, *lengths])
