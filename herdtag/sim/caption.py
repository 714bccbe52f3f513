"""The sentence under every plot, which says what was simulated."""

import math
from collections.abc import Iterable, Sequence

from herdtag.sim.response import INVENTED, PRESETS
from herdtag.sim.scenario import Scenario
from herdtag.tag.fence import Fence


def caption(setups: Sequence[tuple[Scenario, Fence]]) -> str:
    """Say what was simulated, where, and for how long."""
    scenarios = [scenario for scenario, _ in setups]
    cows = _either(str(scenario.cows) for scenario in scenarios)
    days = _either(f"{scenario.days:g}" for scenario in scenarios)
    paddocks = _either(
        f"{fence.name} ({round(fence.area_m2 / 1e4, 1):,g} ha)" for _, fence in setups
    )
    returns = _either(_delay(scenario.herd.return_after_s) for scenario in scenarios)
    text = (
        f"Simulated: {cows} {'cow' if cows == '1' else 'cows'} for {days} "
        f"{'day' if days == '1' else 'days'} in {paddocks}; escaped cows brought back {returns}."
    )
    labels = {scenario.response.label.partition(" (")[0] for scenario in scenarios}
    names = dict.fromkeys(scenario.response.label for scenario in scenarios)
    if len(names) == 1 and not names.keys() & set(INVENTED):
        text += f" Response: {_either(names)}."
    elif own := [name for name in names if name.partition(" (")[0] not in PRESETS]:
        text += f" Own response: {_either(own)}."
    if invented := [name for name in INVENTED if name in labels]:
        text += (
            f" Invented response {'curves' if invented[1:] else 'curve'}: {', '.join(invented)}."
        )
    return text


def _either(texts: Iterable[str]) -> str:
    *others, last = dict.fromkeys(texts)
    if len(others) > 5:
        return f"{others[0]} … {last}"
    return f"{', '.join(others)} or {last}" if others else last


def _delay(seconds: float) -> str:
    if math.isinf(seconds):
        return "never"
    unit, unit_s = ("h", 3600) if seconds >= 3600 else ("min", 60) if seconds >= 60 else ("s", 1)
    return f"after {seconds / unit_s:.3g} {unit}"
