"""Where a herd has got to on its response curve, and how far it has still to go."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Records
from herdtag.sim.batch import Batch
from herdtag.sim.chances import LOOKAHEAD_BURSTS, Chances
from herdtag.sim.clock import DAY_MS
from herdtag.sim.recovery import HEARD_BEFORE_MS, kept_share, look_up
from herdtag.sim.response import Response

# The shares of the way ahead at which to look for a peak or a trough.
_WAY = np.unique(np.geomspace(1, LOOKAHEAD_BURSTS, 48).round())[:, None, None] / LOOKAHEAD_BURSTS


class Settling(NamedTuple):
    """Each cow's p now, and where the herd's mean will be furthest from its present one."""

    p_now: NDArray[np.float64]
    p_ahead: NDArray[np.float64]


def project_response(batch: Batch) -> Settling:
    """Look `LOOKAHEAD_BURSTS` ahead, or if cows recover, as far as their counts will go."""
    parts = [_project(batch.cows[runs], chances, batch.now_ms) for runs, chances, _ in batch.parts]
    return Settling(*map(np.concatenate, zip(*parts, strict=True)))


def _project(cows: Records, chances: Chances, now_ms: int) -> Settling:
    heard = cows["bursts_heard"]
    p_by_bursts = chances.p_by_bursts(heard)
    if chances.recovery["is_on"]:
        now, to_come = _counts_with_recovery(cows["memory"], chances, now_ms)
        tables = p_by_bursts, chances.p_by_fraction
        p_now, path = look_up(*tables, now), look_up(*tables, now + _WAY * to_come)
    else:
        p_now = p_by_bursts[heard]
        if isinstance(chances.curve, Response) and not chances.curve.may_peak:
            return Settling(p_now, p_by_bursts[heard + LOOKAHEAD_BURSTS])
        path = p_by_bursts[heard + (LOOKAHEAD_BURSTS * _WAY).round().astype(int)]
    furthest = np.abs(path.mean(axis=-1) - p_now.mean(axis=-1)).argmax(axis=0)
    return Settling(p_now, path[furthest, np.arange(len(cows))])


def _counts_with_recovery(
    memory: Records, chances: Chances, now_ms: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each cow's count, and what it will gain by this hour of a day long after."""
    recovery = chances.recovery
    # A run that ends at midnight ends before that night's recovery.
    end_ms = np.maximum(now_ms - 1, memory["at_ms"])
    now = memory["bursts"] * kept_share(recovery, memory["at_ms"], end_ms)
    old = chances.response.bursts_heard * kept_share(recovery, HEARD_BEFORE_MS, end_ms)
    # Each further run like this one adds as much, and keeps a share of the last: a geometric sum.
    kept = kept_share(recovery, 0, DAY_MS) ** (now_ms / DAY_MS)
    steady = np.maximum(now - old, 0) / max(1 - kept, 1e-12)
    return now, np.minimum(steady - now, LOOKAHEAD_BURSTS)
