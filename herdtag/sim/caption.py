"""The sentence under every plot, which says what was simulated."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from herdtag.sim.land.settings import PERIMETER
from herdtag.sim.response import BEST, INVENTED, PRESETS
from herdtag.sim.scenario import Scenario
from herdtag.sim.weather import DEFAULT_SITE
from herdtag.tag.fence import Fence


def caption(setups: Sequence[tuple[Scenario, Fence, *tuple[object, ...]]]) -> str:
    """Say what was simulated, where, and for how long."""
    scenarios = [setup[0] for setup in setups]
    cows = _either(str(scenario.cows) for scenario in scenarios)
    days = _either(f"{scenario.days:g}" for scenario in scenarios)
    paddocks = _either(
        f"{fence.name} ({round(fence.area_m2 / 1e4, 1):,g} ha)" for _, fence, *_ in setups
    )
    returns = _either(_delay(scenario.herd.return_after_s) for scenario in scenarios)
    text = (
        f"Simulated: {cows} {'cow' if cows == '1' else 'cows'} for {days} "
        f"{'day' if days == '1' else 'days'} in {paddocks}; escaped cows brought back {returns}."
    )
    if weather := weather_text(scenarios):
        text += f" Weather: {weather}."
    text += _land_text(scenarios)
    changes = _either(_delay(scenario.power.replace_after_s) for scenario in scenarios)
    text += (
        " Flat cells are never changed."
        if changes == "never"
        else f" Flat cells are changed {changes}."
    )
    # A fit is named after its log, which may have a preset's name.
    unfitted = {each.response.label for each in scenarios if not each.response.draws}
    presets = {name for name in unfitted if name.partition(" (")[0] in PRESETS}
    labels = {name.partition(" (")[0] for name in presets}
    names = dict.fromkeys(scenario.response.label for scenario in scenarios)
    if len(names) == 1 and not presets & set(INVENTED):
        text += f" Response: {_either(names)}."
    elif own := [name for name in names if name not in presets]:
        text += f" Own response: {_either(own)}."
    if all(each.response.draw == BEST for each in scenarios) and any(
        each.response.draws for each in scenarios
    ):
        text += " The fit's best curve is used, without its uncertainty."
    if invented := [name for name in INVENTED if name in labels]:
        text += (
            f" Invented response {'curves' if invented[1:] else 'curve'}: {', '.join(invented)}."
        )
    return text


def weather_text(scenarios: Sequence[Scenario]) -> str:
    """Say whose weather these runs met, and from when, if they met any."""
    if not (sited := [scenario for scenario in scenarios if scenario.weather_site]):
        return ""
    starts = _either(str(each.start_date) for each in sited)
    return f"{_either(map(_site_text, sited))}, from {starts}"


def _land_text(scenarios: Sequence[Scenario]) -> str:
    if not (farmed := [each for each in scenarios if each.has_farm]):
        return ""
    lands, plans = [each.land for each in farmed], [each.grazing for each in farmed]
    widths_m = [plan.strip_m for plan in plans]
    intervals_h = [plan.move_every_h for plan in plans if plan.strip_m]
    parts = {
        "wire": [_wire_text(land.wire) for land in lands if land.wire],
        "exclusions from": [Path(land.exclude).name for land in lands if land.exclude],
        "water from": [Path(land.water).name for land in lands if land.water],
        "plan from": [Path(plan.file).name for plan in plans if plan.file],
        "strips": [f"{width_m:.4g} m" for width_m in sorted(filter(None, widths_m))],
        "moved every": [f"{hours:.4g} h" for hours in sorted(intervals_h)],
        "back fence": ["on" if plan.back_fence else "off" for plan in plans if plan.is_given],
    }
    listed = "; ".join(f"{name} {_either(texts)}" for name, texts in parts.items() if texts)
    text = f" Land: {listed}." if listed else ""
    if any(each.has_grass for each in farmed):
        text += " Foraging is assumed, and has met no grazing data."
    return text


def _wire_text(wire: str) -> str:
    return "all round" if wire == PERIMETER else f"from {Path(wire).name}"


def _site_text(scenario: Scenario) -> str:
    site = scenario.site
    if site.latitude is not None:
        return f"made up for latitude {site.latitude:g}"
    return (
        Path(site.weather).name if site.weather else f"{DEFAULT_SITE.weather} (no site was given)"
    )


def _either(texts: Iterable[str]) -> str:
    *others, last = dict.fromkeys(texts)
    if len(others) > 5:
        return f"{others[0]} … {last}"
    return f"{', '.join(others)} or {last}" if others else last


def _delay(seconds: float) -> str:
    if math.isinf(seconds):
        return "never"
    if seconds == 0:
        return "at once"
    if seconds >= 172_800:
        return f"after {seconds / 86_400:.3g} days"
    unit, unit_s = ("h", 3600) if seconds >= 3600 else ("min", 60) if seconds >= 60 else ("s", 1)
    return f"after {seconds / unit_s:.3g} {unit}"
