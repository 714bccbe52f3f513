"""When a result is easy to misread, and what to say about it."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from herdtag.sim.herd_model import HerdModel
from herdtag.sim.land.farm import Farm
from herdtag.sim.response import BEST, SOUND, Response
from herdtag.sim.scenario import Scenario
from herdtag.tag.radio import RadioModel, count_busiest_day
from herdtag.words import counted

MIN_COWS_AT_FENCE = 10
MIN_SEEDS_FOR_DRAWS = 8
MAX_FALL_TO_COME = 0.01  # or rise, in p(n), over a cow's next thousand bursts


def about_scenario(scenario: Scenario) -> Iterator[str]:
    """Say which settings do not do what they seem to."""
    herd = scenario.herd
    if math.isinf(herd.return_after_s):
        yield (
            "Escaped cows are never brought back, so a fence that loses every cow shows few "
            "breaches and a long battery. Judge it by outside_fraction."
        )
    if scenario.lacks_site:
        yield (
            "A panel's charge depends on the site, and none is given, so this is Greensboro's "
            "weather, at 36° N. Give site=sand_point, site.weather=FILE or site.latitude=DEGREES."
        )
    has_hours = (herd.day_start_h, herd.day_end_h) != (HerdModel.day_start_h, HerdModel.day_end_h)
    if has_hours and scenario.site.is_given:
        yield (
            "herd.day_start_h and herd.day_end_h, whether yours or a herd preset's, are not used: "
            "with a site, the herd's day runs from sunrise to sunset."
        )
    has_point = (scenario.pull, herd.pull_x_m, herd.pull_y_m) != (Scenario.pull, None, None)
    if has_point and scenario.has_grass:
        yield "pull and its point are not used where grass draws the cows. Set land.forage_pull."


def about_farm(farm: Farm, radio: RadioModel) -> Iterator[str]:
    """Say what the plan left out or assumed, and whether its fences can reach the tags in time."""
    yield from farm.notices
    fragments = [len(stage.message.downlinks(0, radio.region)) for stage in farm.stages]
    sent = farm.timeline[1:]
    most = count_busiest_day(
        [each.time_s for each in sent], [fragments[each.stage] for each in sent]
    )
    if most > radio.fence_downlinks_per_day:
        yield (
            f"The plan's fences take up to {most} downlinks in a day, and "
            f"radio.fence_downlinks_per_day allows {radio.fence_downlinks_per_day}, so they reach "
            "the tags late. Move less often, or set grazing.back_fence=false."
        )


def about_grazing(runs: Sequence[tuple[Scenario, Mapping[str, float]]]) -> Iterator[str]:
    """Say how the land or the plan failed the herd, given each setting with its outcomes."""
    counts = Counter(text for run in runs if run[0].has_farm for text in _grazing_faults(*run))
    for text, count in counts.items():
        yield text.format(f" in {count:,} of {len(runs):,} settings" if len(runs) > 1 else "")


def _grazing_faults(scenario: Scenario, outcomes: Mapping[str, float]) -> Iterator[str]:
    if outcomes["intake_kg_per_cow_day"] < 3 / 4 * scenario.land.intake_kg_per_day:
        yield (
            "Cows ate under three quarters of land.intake_kg_per_day{}, for want of grass. Give "
            "more ground, or fewer cows."
        )
    if outcomes["longest_thirst_h"] > 24:
        yield (
            "A cow went over a day without a drink{}. Put water inside every fence, well clear of "
            "its warning zone."
        )
    if outcomes["unfinished_moves"] > 0:
        yield (
            "Some moves ended before every cow had arrived{}, so move_time_h is too short. Judge "
            "them by cows_left_behind."
        )
    if outcomes["cues_per_cow_day"] > 2 / 3 * scenario.controller.bursts_per_day:
        yield (
            "Tags used over two thirds of controller.bursts_per_day{}, and a tag at its cap holds "
            "no cow. Simulated cows never learn where a line is, so a real herd may do better."
        )


def ran_flat(percentage: str, where: str = "") -> str:
    """Say that tags had no charge for some of the run."""
    return (
        f"Tags were flat, and held no cows, {'up to ' * bool(where)}{percentage} of the time"
        f"{where}. To compare working tags, give power.replace_after_s=0."
    )


def not_settled(change: float, is_falling: bool, where: str = "") -> str:
    """Say that the herd had not finished habituating, or learning."""
    state, later = ("is still falling", "be worse") if is_falling else ("has not settled", "differ")
    return (
        f"p(n) {state} at the end of the run{where}, with up to {change:.2f} to go, so later days "
        f"would {later}. Run for more days, or set response.bursts_heard."
    )


def too_few_at_fence(cows: float, where: str = "") -> str:
    """Say that the fence was hardly tested."""
    return (
        f"Only {counted(cows, 'cow')} met the fence{where}: too few to "
        "compare settings. Use more cows, days or seeds, or a stronger pull."
    )


def no_room(where: str = "") -> str:
    """Say that a cow has nowhere to graze in peace."""
    return (
        f"The warning zone covers the whole paddock{where}, so a cow may be cued anywhere. "
        "Give a smaller controller.warning_m, or a larger paddock or strip."
    )


def about_response(response: Response) -> Iterator[str]:
    """Say where a fitted curve was measured with more than sound, or was hardly measured."""
    if response.stimulus != SOUND:
        yield (
            f'Response {response.label} was fitted to "{response.stimulus}". Those cows had learnt '
            "that a pulse follows the tone, so it flatters a tag that only makes sound."
        )
    if response.undetermined:
        yield (
            f"The trial behind response {response.label} could not fix {response.undetermined}, "
            "so that much of its curve is a guess."
        )


def about_draws(response: Response, seeds: int) -> Iterator[str]:
    """Say where a study's intervals make less than full use of a fit's draws."""
    if seeds == 1 and response.draws and response.draw == BEST:
        yield f"One seed takes the best curve of {response.label}, without its uncertainty."
    if response.draw is not None or not response.draws:
        return
    if unused := len(response.draws) - len(response.usable_draws):
        yield (
            f"{unused} of the {len(response.draws)} draws of {response.label} are left out: they "
            f"are tables of points, which would undo your {response.held}."
        )
    if seeds < MIN_SEEDS_FOR_DRAWS:
        yield (
            f"With {counted(seeds, 'seed')}, few draws of {response.label} are tried, so the "
            "intervals are wide. Give 16 seeds or more, or for the best curve response.draw=best."
        )
