"""When a herd's tags first run flat: as seen in the run, or else projected past its end."""

import math

import numpy as np
from numpy.typing import NDArray

from herdtag.sim.battery import project_flat_ms
from herdtag.sim.clock import DAY_MS, NEVER_MS
from herdtag.sim.herd import Herd
from herdtag.sim.schedule import STEP_MS


def first_flat_days(
    herd: Herd, draw_ma: NDArray[np.float64], mean_ma: float
) -> tuple[float, float]:
    """Return the days until half the tags have run flat, and until the first has.

    `draw_ma` is what each tag's work has drawn while it was on, and `mean_ma` the herd's mean. The
    typical tag goes on at the mean, since a few days say little of one cow's year. The worst goes
    on at its own draw. Both meet the run's own weather, and may never run flat: that is infinity.
    """
    battery = herd.cows["battery"]
    flat_ms, charge_mah = battery["first_flat_ms"], battery["charge_mah"]

    def days_for(animal: int, ma: float) -> float:
        if flat_ms[animal] < NEVER_MS:
            return float(flat_ms[animal] / DAY_MS)
        updated_ms = herd.now_ms // STEP_MS * STEP_MS
        power = herd.world["power"]
        return project_flat_ms(power, herd.days, updated_ms, charge_mah[animal], ma) / DAY_MS

    order = np.lexsort((charge_mah, flat_ms))
    typical = days_for(order[(len(order) - 1) // 2], mean_ma)
    worst = int(order[0] if flat_ms[order[0]] < NEVER_MS else draw_ma.argmax())
    return typical, min(typical, days_for(worst, draw_ma[worst]))


def days_text(days: float) -> str:
    """Say how long a battery lasts."""
    return "never runs flat" if math.isinf(days) else f"{days:.{1 if days < 2 else 0}f} days"
