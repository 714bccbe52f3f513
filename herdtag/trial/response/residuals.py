"""What a fitted curve leaves unexplained, and whether that is more than chance would."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from herdtag.trial.response.counts import Recovery
from herdtag.trial.response.curve import CurveFit
from herdtag.trial.response.optimizer import Floats, Ints

_RECENT = Recovery(recovery_h=6.0)  # to check a shape that has no recovery of its own
_BINS_SHOWN = 24
_BINS_TESTED = 12  # more would dilute a smooth misfit
_MIN_BURSTS_PER_BIN = 30
_MIN_SHAMS_PER_BIN = 5
_NEGLIGIBLE_MISFIT = 0.005  # in the share of turns; a long enough log would reject any model


class Residuals:
    """A fit's residuals, by bursts heard and by animal."""

    def __init__(self, fit: CurveFit) -> None:
        self._fit, self._bursts = fit, fit.model.bursts
        self._expected = fit.likelihood.expected(fit.best.x)
        is_real, p_seen = ~self._bursts.sham, self._expected.p_seen
        self.excess: Floats = is_real * (self._bursts.turned - p_seen)
        """By burst, the turns seen less those expected. It is 0 for a sham."""
        self._variance = is_real * p_seen * (1 - p_seen)
        self._uses_shams = fit.model.p_chance is None

    def by_n(self, bins: int = _BINS_SHOWN) -> pd.DataFrame:
        """Return the data in bins of all the bursts heard before. See `_binned`."""
        return self._binned(self._bursts.n, bins)

    def by_recent_n(
        self, bins: int = _BINS_SHOWN, recovery: Recovery | None = None
    ) -> pd.DataFrame:
        """Return the data in bins of the bursts heard lately. See `_binned`.

        Chance turns change with those too, so each residual is less what its bin's shams show.
        """
        n = self._bursts.unrecovered(recovery or self._fit.shape.recovery or _RECENT)
        return self._binned(n, bins, less_shams=self._uses_shams)

    def on_curve(self) -> pd.DataFrame:
        """Return the data in bins of whichever count the curve is a function of.

        `p`, with its `error`, is the share of responses once chance turns and each cow's own level
        are allowed for.
        """
        bins = self.by_recent_n() if self._fit.shape.recovery else self.by_n()
        p = self._fit(bins["n"].to_numpy())
        per_turn = p * (1 - p) / bins["slope"]
        error = np.sqrt(bins["variance"]) * per_turn.abs()
        return bins.assign(p=p + bins["excess"] * per_turn, error=error)

    def by_animal(self) -> pd.DataFrame:
        """Return each animal's `bursts`, and its `offset` from the curve in log-odds.

        `p` is its share of responses, allowing for chance turns, and `p_fitted` is the model's.
        """
        bursts, expected = self._bursts, self._expected
        count, turned, fitted, by_chance = (
            np.bincount(bursts.animal, ~bursts.sham * values)
            for values in (1.0, bursts.turned, expected.p_seen, expected.p_chance)
        )
        max_responses = self._fit.model.p_detect * count - by_chance
        with np.errstate(invalid="ignore", divide="ignore"):  # for an animal with only shams
            table = {
                "bursts": count,
                "offset": expected.offsets,
                "p": (turned - by_chance) / max_responses,
                "p_fitted": (fitted - by_chance) / max_responses,
            }
        return pd.DataFrame(table, index=bursts.animals).query("bursts > 0")

    def pearson_p_values(self) -> list[float]:
        """Return p-values of the residuals by n and by recent n, where there are bins enough."""
        # A spline spends much of its freedom within bins, which takes none from their totals.
        curve_dof = min(self._fit.curve_dof, len(self._fit.shape.bounds), _BINS_TESTED / 2)
        if self._fit.shape.recovery:
            tests = [(self.by_n(_BINS_TESTED), 1.0), (self.by_recent_n(_BINS_TESTED), curve_dof)]
        else:
            tests = [(self.by_n(_BINS_TESTED), curve_dof)]
        recent = self.by_recent_n(_BINS_TESTED, _RECENT)
        # A rise is what chance turns usually give, and only shams could tell it from a response.
        if self._uses_shams or recent["excess"] @ (recent.index - np.mean(recent.index)) < 0:
            tests.append((recent, 1))
        p_values = []
        for bins, dof in tests:
            variance = bins["variance"] + (_NEGLIGIBLE_MISFIT * bins["bursts"]) ** 2
            if len(bins) >= dof + 1:
                statistic = (bins["excess"] ** 2 / variance).sum()
                p_values.append(special.chdtrc(len(bins) - dof, statistic))
        return p_values

    def _binned(self, n: Floats, bins: int, *, less_shams: bool = False) -> pd.DataFrame:
        """`seen` and `sham` are raw shares of turns, and `z` is the residual in standard errors."""
        sham, turned = self._bursts.sham, self._bursts.turned
        bin_ = _coarse_bins(n, ~sham, bins)
        values = {
            "bursts": ~sham,
            "n": ~sham * n,
            "seen": ~sham & turned,
            "shams": sham,
            "sham": sham & turned,
            "excess": self.excess,
            "variance": self._variance,
            "slope": ~sham * self._expected.slope,
        }
        sums = pd.DataFrame({name: np.bincount(bin_, each) for name, each in values.items()})
        if less_shams:
            p_seen, p_chance = self._expected.p_seen, self._expected.p_chance
            ignored = 1 - (p_seen - p_chance) / (self._fit.model.p_detect - p_chance)
            weight = np.bincount(bin_, ~sham * ignored.clip(0, 1)) / sums["shams"].clip(lower=1)
            weight *= sums["shams"] >= _MIN_SHAMS_PER_BIN
            sums["excess"] -= weight * np.bincount(bin_, sham * (turned - p_chance))
            sums["variance"] += weight**2 * np.bincount(bin_, sham * p_chance * (1 - p_chance))
        return sums.assign(
            n=sums["n"] / sums["bursts"],
            seen=sums["seen"] / sums["bursts"],
            sham=(sums["sham"] / sums["shams"]).where(sums["shams"] >= _MIN_BURSTS_PER_BIN),
            z=sums["excess"] / np.sqrt(sums["variance"]),
        )


def _coarse_bins(n: Floats, is_real: NDArray[np.bool_], bins: int) -> Ints:
    """Number the bursts' bins, which are about even in log n and each hold enough real bursts."""
    fine = (np.log1p(n / 5) / np.log1p(max(n.max(), 1) / 5) * (bins - 1e-9)).astype(np.intp)
    numbers, number, held = np.zeros(bins, np.intp), 0, 0.0
    for index, count in enumerate(np.bincount(fine, is_real)):
        numbers[index], held = number, held + count
        if held >= _MIN_BURSTS_PER_BIN:
            number, held = number + 1, 0.0
    # What is left over joins the last full bin.
    return np.asarray(numbers.clip(max=max(number - 1, 0))[fine])
