"""How a herd's cells last: as seen in the run, or else projected past its end."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.sim.batch import Batch
from herdtag.sim.battery import project_charges
from herdtag.sim.clock import DAY_MS, NEVER_MS
from herdtag.sim.schedule import STEP_MS

_Array = NDArray[np.float64]


class Lifetime(NamedTuple):
    """For each run, when tags first run flat, with infinity for never, and how near they come."""

    typical_days: _Array
    """Until half the tags have."""
    worst_days: _Array
    """Until the first has."""
    lowest_projected_fraction: _Array
    """The lowest usable charge of either after the run, as a share of the capacity."""


def project_lifetime(batch: Batch, draw_ma: _Array, mean_ma: _Array) -> Lifetime:
    """Follow the typical tag and the worst through the run's own weather, past its end.

    `draw_ma` is what each tag's work has drawn while it was on, and `mean_ma` the herd's mean. The
    typical tag goes on at the mean, since a few days say little of one cow's year. The worst goes
    on at its own draw.
    """
    battery, power = batch.cows["battery"], batch.worlds[0]["power"]
    flat_ms, charge_mah = battery["first_flat_ms"], battery["charge_mah"]
    runs, updated_ms = np.arange(len(battery)), batch.now_ms // STEP_MS * STEP_MS

    def project(animals: NDArray[np.intp], ma: _Array) -> tuple[_Array, _Array]:
        times_ms, lowest_mah = flat_ms[runs, animals].astype(float), np.zeros(len(runs))
        charges_mah = charge_mah[runs, animals]
        project_charges(power, batch.days, updated_ms, charges_mah, ma, times_ms, lowest_mah)
        return times_ms, lowest_mah

    order = np.lexsort((charge_mah, flat_ms))
    worst = np.where(flat_ms.min(axis=1) < NEVER_MS, order[:, 0], draw_ma.argmax(axis=1))
    typical_ms, typical_mah = project(order[:, (order.shape[1] - 1) // 2], mean_ma)
    worst_ms, worst_mah = project(worst, draw_ma[runs, worst])
    return Lifetime(
        typical_ms / DAY_MS,
        np.minimum(typical_ms, worst_ms) / DAY_MS,
        np.minimum(typical_mah, worst_mah) / power["capacity_mah"],
    )


def days_text(days: float) -> str:
    """Say how long a battery lasts."""
    return "never runs flat" if math.isinf(days) else f"{days:.{1 if days < 2 else 0}f} days"
