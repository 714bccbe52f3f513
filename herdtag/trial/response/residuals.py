"""A fit beside its data, by n and by animal."""

import numpy as np
import pandas as pd

from herdtag.trial.response.counts import Floats
from herdtag.trial.response.fitted import Fit
from herdtag.trial.response.likelihood import curve_at

_MOST_BINS = 24
_BURSTS_A_BIN = 30


def by_bursts_heard(fit: Fit) -> pd.DataFrame:
    """Return the data in bins of n.

    `seen` and `sham` are raw shares of turns. `p`, with its `error`, is the share of responses
    once chance turns and each cow's own level are allowed for. `z` is the residual in standard
    errors.
    """
    likelihood, at = fit.curve.likelihood, fit.curve.parameters
    counts, expected = likelihood.counts, likelihood.expected(at)
    bursts = counts.turned + counts.unturned
    cells = {
        "bursts": bursts,
        "n": bursts * counts.n,
        "turned": counts.turned,
        "excess": counts.turned - bursts * expected.p_seen,
        "variance": bursts * expected.p_seen * (1 - expected.p_seen),
        "slope": bursts * expected.slope,
        "shams": counts.sham_turned + counts.sham_unturned,
        "sham_turned": counts.sham_turned,
    }
    table = pd.DataFrame({name: values.sum(axis=0) for name, values in cells.items()})
    sums = (
        table.groupby(_coarse_bins(counts.n, table["bursts"].to_numpy())).sum().query("bursts > 0")
    )
    n = sums["n"] / sums["bursts"]
    p = curve_at(at, n.to_numpy())
    per_turn = p * (1 - p) / sums["slope"]
    return pd.DataFrame(
        {
            "n": n,
            "bursts": sums["bursts"],
            "seen": sums["turned"] / sums["bursts"],
            "sham": (sums["sham_turned"] / sums["shams"]).where(sums["shams"] >= _BURSTS_A_BIN),
            "p": p + sums["excess"] * per_turn,
            "error": np.sqrt(sums["variance"]) * per_turn.abs(),
            "z": sums["excess"] / np.sqrt(sums["variance"]),
        }
    )


def by_animal(fit: Fit) -> pd.DataFrame:
    """Return each animal's `bursts`, and her `offset` from the curve in log-odds.

    `p` is her own share of responses, allowing for chance turns; `p_fitted` is the model's.
    """
    likelihood = fit.curve.likelihood
    counts, expected = likelihood.counts, likelihood.expected(fit.curve.parameters)
    bursts = counts.turned + counts.unturned
    by_chance = (bursts * expected.p_chance).sum(axis=1)
    room = likelihood.p_detect * bursts.sum(axis=1) - by_chance
    with np.errstate(invalid="ignore", divide="ignore"):  # for an animal with only shams
        table = {
            "bursts": bursts.sum(axis=1),
            "offset": expected.offsets,
            "p": (counts.turned.sum(axis=1) - by_chance) / room,
            "p_fitted": ((bursts * expected.p_seen).sum(axis=1) - by_chance) / room,
        }
    return pd.DataFrame(table, index=counts.animals).query("bursts > 0")


def _coarse_bins(n: Floats, bursts: Floats) -> Floats:
    """Number the fine bins so that each number covers enough bursts, about evenly in log n."""
    order = np.argsort(n)
    places = np.log1p(n / 5) / np.log1p(max(n.max(), 1) / 5) * _MOST_BINS
    numbers, number, held, opened_at = np.zeros(len(n)), 0, 0.0, 0.0
    for row in order:
        if held >= _BURSTS_A_BIN and places[row] >= opened_at + 1:
            number, held, opened_at = number + 1, 0.0, places[row]
        numbers[row] = number
        held += bursts[row]
    return numbers if held >= _BURSTS_A_BIN else numbers.clip(max=max(number - 1, 0))
