"""A response curve as the tables in which the engine looks up a cow's chance of turning."""

import numpy as np
from numpy.typing import NDArray

from herdtag.sim.recovery import new_recovery, tabulate_fractions
from herdtag.sim.response import Curve, Response, evaluate

LOOKAHEAD_BURSTS = 1000


class Chances:
    """The tables of a response, or of a `curve` that replaces its p(n)."""

    def __init__(self, response: Response, curve: Curve | None = None) -> None:
        self.response = response
        self.curve: Curve = response if curve is None else curve
        recovering = curve if isinstance(curve, Response) and curve.recovers else response
        self.recovery = new_recovery(recovering)
        self.p_by_fraction = tabulate_fractions(self.curve, recovering)
        self._p_by_bursts = np.zeros(0)

    def p_by_bursts(self, heard: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return p(n), to more than `LOOKAHEAD_BURSTS` beyond what any cow has heard."""
        known, needed = len(self._p_by_bursts), heard.max() + LOOKAHEAD_BURSTS
        if known <= needed:
            more = evaluate(self.curve, np.arange(known, needed + LOOKAHEAD_BURSTS))
            self._p_by_bursts = np.concatenate([self._p_by_bursts, more])
        return self._p_by_bursts
