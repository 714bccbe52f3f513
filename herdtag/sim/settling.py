"""Where a herd has got to on its response curve, and how far it has still to go."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.sim.clock import DAY_MS
from herdtag.sim.herd import LOOKAHEAD_BURSTS, Herd
from herdtag.sim.recovery import HEARD_BEFORE_MS, kept_share, look_up
from herdtag.sim.response import Response

# The shares of the way ahead at which to look for a peak or a trough.
_WAY = np.unique(np.geomspace(1, LOOKAHEAD_BURSTS, 48).round()) / LOOKAHEAD_BURSTS


class Settling(NamedTuple):
    """Each cow's p now, and where the herd's mean will be furthest from its present one."""

    p_now: NDArray[np.float64]
    p_ahead: NDArray[np.float64]


def project_response(herd: Herd) -> Settling:
    """Look `LOOKAHEAD_BURSTS` ahead, or if cows recover, as far as their counts will go."""
    if herd.world["recovery"]["is_on"]:
        now, to_come = _counts_with_recovery(herd)
        tables = herd.p_by_bursts(), herd.p_by_fraction
        p_now, path = look_up(*tables, now), look_up(*tables, now + _WAY[:, None] * to_come)
    else:
        heard, p_by_bursts = herd.cows["bursts_heard"], herd.p_by_bursts()
        p_now = p_by_bursts[heard]
        if isinstance(herd.curve, Response) and not herd.curve.may_peak:
            return Settling(p_now, p_by_bursts[heard + LOOKAHEAD_BURSTS])
        path = p_by_bursts[heard + (LOOKAHEAD_BURSTS * _WAY[:, None]).round().astype(int)]
    return Settling(p_now, path[np.abs(path.mean(axis=1) - p_now.mean()).argmax()])


def _counts_with_recovery(herd: Herd) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each cow's count, and what it will gain by this hour of a day long after."""
    recovery, memory = herd.world["recovery"], herd.cows["memory"]
    # A run that ends at midnight ends before that night's recovery.
    end_ms = np.maximum(herd.now_ms - 1, memory["at_ms"])
    now = memory["bursts"] * kept_share(recovery, memory["at_ms"], end_ms)
    old = herd.scenario.response.bursts_heard * kept_share(recovery, HEARD_BEFORE_MS, end_ms)
    # Each further run like this one adds as much, and keeps a share of the last: a geometric sum.
    kept = kept_share(recovery, 0, DAY_MS) ** (herd.now_ms / DAY_MS)
    steady = np.maximum(now - old, 0) / max(1 - kept, 1e-12)
    return now, np.minimum(steady - now, LOOKAHEAD_BURSTS)
