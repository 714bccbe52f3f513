"""Simulated cue logs of an exponential, made by none of herdtag's own code."""

import numpy as np
import pandas as pd
from scipy import special

from benchmarks.trials import START


def draw_log(
    seed, curve=(0.35, 0.08, 40), cows=30, bursts=300, sd=0.0, chance=0.2, shams=0.25, detect=1.0
):
    """Return a clean log of an exponential, in which every cow has a burst each minute."""
    rng = np.random.default_rng(seed)
    sham = rng.random((cows, bursts)) < shams
    n = np.cumsum(~sham, axis=1) - ~sham
    typical = curve[1] + (curve[0] - curve[1]) * np.exp(-n / curve[2])
    p = special.expit(special.logit(typical) + sd * rng.normal(size=(cows, 1)))
    responded = ~sham & (rng.random(n.shape) < p)
    turned = rng.random(n.shape) < np.where(responded, detect, chance)
    animal, minute = np.indices(n.shape)
    table = {"animal": animal, "time": minute, "sham": sham, "turned": turned, "n": n}
    log = pd.DataFrame({name: values.ravel() for name, values in table.items()})
    log["time"] = START + pd.to_timedelta(log["time"], "min")
    return log.astype({"animal": str, "turned": float})
