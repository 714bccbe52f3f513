"""A fitted social herd, beside the real one on the days that were held out."""

import functools
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from herdtag.preset_files import built_in_preset
from herdtag.sim import HerdModel
from herdtag.social.calibration.collars import Collars
from herdtag.social.calibration.model import simulate_fixes
from herdtag.social.calibration.statistics import HerdStatistics
from herdtag.trial.herd.fit import write_herd_preset
from herdtag.trial.herd.model import LoggerError

SEEDS = range(20)  # the search draws its own from 2**32


@dataclass(frozen=True, eq=False)
class SocialFit:
    """The result of `calibrate_social`.

    Attributes
    ----------
    herd
        The fitted model, as `run(herd=...)` takes it.
    error
        The collars' GPS error, which is fitted too.
    estimates
        Each parameter's `estimate`, `low`, `high` (about 95%) and `status`.
    misfit
        About 1 or less if the model matches the fitted days as closely as the fit asks.
    fitted, held_out
        The fixes that the fit did and did not see.
    utc_offset_h
        How far the model's hours are ahead of UTC.
    warnings
        What was left out, and reasons not to take the fit at face value.
    """

    herd: HerdModel
    error: LoggerError
    estimates: pd.DataFrame = field(repr=False)
    misfit: float
    fitted: Collars = field(repr=False)
    held_out: Collars = field(repr=False)
    utc_offset_h: float
    warnings: list[str] = field(default_factory=list)

    @functools.cached_property
    def statistics(self) -> dict[str, list[HerdStatistics]]:
        """The held-out days: `real`, and for each seed the fitted `model` and `assumed` herd."""
        collars = self.held_out
        herds = {"model": self.herd, "assumed": HerdModel(**built_in_preset("herd", "social"))}
        return {"real": [HerdStatistics(collars, collars.series.positions_m)]} | {
            name: [
                HerdStatistics(collars, simulate_fixes(herd, self.error, collars, seed))
                for seed in SEEDS
            ]
            for name, herd in herds.items()
        }

    @functools.cached_property
    def comparison(self) -> pd.DataFrame:
        """Each measure on the held-out days, and as `real_fitted_days` on the others.

        `model` and `assumed` (`herd=social`) are means over seeds, and `model_low` and
        `model_high` the lowest and highest seed.
        """
        real, model, assumed = (
            pd.DataFrame([each.measures for each in runs]) for runs in self.statistics.values()
        )
        before = HerdStatistics(self.fitted, self.fitted.series.positions_m)
        return pd.DataFrame(
            {
                "real_fitted_days": pd.Series(before.measures),
                "real": real.mean(),
                "model": model.mean(),
                "model_low": model.min(),
                "model_high": model.max(),
                "assumed": assumed.mean(),
            }
        )

    def source_text(self) -> str:
        """Describe the data.

        Returns
        -------
        str
            The animals, range, dates and fix interval, for a caption.
        """
        fitted = self.fitted
        return (
            f"Fitted to {len(fitted.animals)} animals on {fitted.area_m2 / 1e4:,.1f} ha, "
            f"{' to '.join(fitted.period)}, with fixes about {fitted.series.interval_s:,.0f} s "
            f"apart. Held out: {' to '.join(self.held_out.period)}. "
            f"Hours are UTC{self.utc_offset_h:+g}."
        )

    def save(self, path: str | Path, credit: str = "") -> Path:
        """Write the settings that differ from the defaults, as a file that `herd=PATH` takes.

        Parameters
        ----------
        path
            The file to write.
        credit
            Whose data these are, for the file's heading.

        Returns
        -------
        Path
            That file.
        """
        source = self.source_text()
        return write_herd_preset(
            path, self.herd, self.estimates, source, credit, self.fitted.animals
        )
