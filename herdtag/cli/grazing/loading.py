"""Read the plan that some overrides describe, to show it and not to run it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from herdtag.errors import InputError
from herdtag.sim.land import rotation
from herdtag.sim.land.farm import Farm
from herdtag.sim.land.stages import MAX_DIFFERENT_MOVES
from herdtag.sim.scenario import MAX_DAYS, Scenario
from herdtag.study.overrides import split_override
from herdtag.tag.config import DAY_S
from herdtag.tasks.fence import read_scenario

_FIRST_MOVE_DAYS = 0.001


def load_plan(overrides: Sequence[str], config_dir: Path | None) -> tuple[Scenario, Farm]:
    """Return the settings and their farm, dry or not. With no `days`, that has the whole plan."""
    scenario = read_scenario(overrides, config_dir)
    lenient = replace(scenario, grazing=replace(scenario.grazing, allow_no_water=True))
    has_days = scenario.days != Scenario.days or "days" in dict(map(split_override, overrides))
    if scenario.grazing.strip_m is None or has_days:
        return scenario, _load(lenient, whole_plan=not has_days)

    first = _load(replace(lenient, days=_FIRST_MOVE_DAYS), whole_plan=False)
    grazing = scenario.grazing
    days = min((grazing.move_at_h + MAX_DIFFERENT_MOVES * grazing.move_every_h) / 24, MAX_DAYS)
    moves = rotation.move_through_strips(first.features, first.name, grazing, days, [])
    again = next((move for move in moves[1:] if move.name == moves[0].name), None)
    farm = _load(replace(lenient, days=again.time_s / DAY_S if again else days), whole_plan=False)
    if again is None and len(moves) > 1:
        cut = f"These are the first {len(farm.moves)} strips, which is all that one run can reach."
        farm = replace(farm, notices=(*farm.notices, cut))
    return scenario, farm


def _load(scenario: Scenario, whole_plan: bool) -> Farm:
    if (farm := scenario.load_farm(whole_plan=whole_plan)) is None:
        raise InputError("There is no plan to show. Give grazing=strips, or grazing.file=FILE.")
    return farm
