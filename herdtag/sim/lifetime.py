"""How a herd's cells last: as seen in the run, or else projected past its end."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.sim.battery import project_charge
from herdtag.sim.clock import DAY_MS, NEVER_MS
from herdtag.sim.herd import Herd
from herdtag.sim.schedule import STEP_MS


class Lifetime(NamedTuple):
    """When tags first run flat, with infinity for never, and how near they come to it."""

    typical_days: float
    """Until half the tags have."""
    worst_days: float
    """Until the first has."""
    lowest_projected_fraction: float
    """The lowest usable charge of either after the run, as a share of the capacity."""


def project_lifetime(herd: Herd, draw_ma: NDArray[np.float64], mean_ma: float) -> Lifetime:
    """Follow the typical tag and the worst through the run's own weather, past its end.

    `draw_ma` is what each tag's work has drawn while it was on, and `mean_ma` the herd's mean. The
    typical tag goes on at the mean, since a few days say little of one cow's year. The worst goes
    on at its own draw.
    """
    battery, power = herd.cows["battery"], herd.world["power"]
    flat_ms, charge_mah = battery["first_flat_ms"], battery["charge_mah"]

    def project(animal: int, ma: float) -> tuple[float, float]:
        if flat_ms[animal] < NEVER_MS:
            return float(flat_ms[animal]), 0.0
        updated_ms = herd.now_ms // STEP_MS * STEP_MS
        return project_charge(power, herd.days, updated_ms, charge_mah[animal], ma)

    order = np.lexsort((charge_mah, flat_ms))
    worst = int(order[0] if flat_ms[order[0]] < NEVER_MS else draw_ma.argmax())
    typical_ms, typical_mah = project(order[(len(order) - 1) // 2], mean_ma)
    worst_ms, worst_mah = project(worst, draw_ma[worst])
    return Lifetime(
        typical_ms / DAY_MS,
        min(typical_ms, worst_ms) / DAY_MS,
        min(typical_mah, worst_mah) / float(power["capacity_mah"]),
    )


def days_text(days: float) -> str:
    """Say how long a battery lasts."""
    return "never runs flat" if math.isinf(days) else f"{days:.{1 if days < 2 else 0}f} days"
