"""The social graph at one tick, and the settings that define it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray

from herdtag.settings import Settings, setting

if TYPE_CHECKING:
    import pandas as pd

_MAX_WAIT_TICKS = 3
_JITTER_FACTOR = 1.05

METRICS = {
    "strength": "Sum of the weights of the cow's ties",
    "degree": "Number of the cow's ties in the backbone",
    "clustering": "Share of pairs of the cow's backbone neighbours that are tied",
    "community": "Number that labels the cow's community",
    "community_size": "Number of cows in the cow's community",
    "stability": "Recent mean overlap of the cow's community from one tick to the next",
}


@dataclass(frozen=True, kw_only=True)
class GraphSettings(Settings):
    """The parameters of the social graph.

    Parameters
    ----------
    radius_m
        Two cows within this distance count as together.
    tick_s
        The time between samples of the herd's positions.
    half_life_s
        The half-life of a tie's weight, counted only while both cows are observed.
    """

    group: ClassVar[str] = "social"

    radius_m: float = setting(15.0, "Distance within which two cows are together", 0.01, 100_000)
    tick_s: float = setting(300.0, "Time between samples of the herd's positions", 1, 86_400)
    half_life_s: float = setting(
        14_400.0, "Half-life of a tie, while both cows are observed", 1, 3.2e7
    )

    @property
    def decay(self) -> float:
        """λ: the factor by which a tie's moving average decays in one tick."""
        return float(0.5 ** (self.tick_s / self.half_life_s))

    def tolerance_s(self, fix_interval_s: float) -> float:
        """Work out how long a tick should wait for each cow's next fix.

        Parameters
        ----------
        fix_interval_s
            The usual time between one cow's fixes.

        Returns
        -------
        float
            The wait, in seconds.
        """
        return _JITTER_FACTOR * min(max(fix_interval_s, self.tick_s), _MAX_WAIT_TICKS * self.tick_s)


@dataclass(frozen=True, eq=False)
class Graph:
    """The herd's social graph at one tick.

    Attributes
    ----------
    time_s
        The tick's time, on the fixes' clock.
    ids
        The cows' names. A cow's number is her index here.
    positions_m
        A row of (east, north) for each cow. It is NaN for a cow not observed at this tick, whose
        ties stand as they last were.
    a, b
        The numbers of the two cows of each tie.
    weight
        Each tie's share of recent time together, from 0 to 1.
    backbone
        Whether each tie is strong enough to count for degree, clustering and communities.
    strength, degree, clustering, community, community_size, stability
        A value for each cow, as `METRICS` describes.
    """

    time_s: float
    ids: tuple[str, ...]
    positions_m: NDArray[np.float64]

    a: NDArray[np.int32]
    b: NDArray[np.int32]
    weight: NDArray[np.float64]
    backbone: NDArray[np.bool_]

    strength: NDArray[np.float64]
    degree: NDArray[np.int64]
    clustering: NDArray[np.float64]
    community: NDArray[np.int64]
    community_size: NDArray[np.int64]
    stability: NDArray[np.float64]

    @property
    def is_observed(self) -> NDArray[np.bool_]:
        """Whether each cow had a position at this tick."""
        return ~np.isnan(self.positions_m[:, 0])

    @property
    def density(self) -> float:
        """The share of all pairs that the backbone ties."""
        count = len(self.ids)
        return float(self.degree.sum() / (count * (count - 1))) if count > 1 else 0.0

    @property
    def communities(self) -> int:
        """The number of communities of two cows or more."""
        return len(np.unique(self.community[self.community_size > 1]))

    def animals(self) -> "pd.DataFrame":
        """Tabulate the cows.

        Returns
        -------
        DataFrame
            A row for each cow: `id`, and each of `METRICS`.
        """
        import pandas as pd

        return pd.DataFrame({"id": self.ids, **{name: getattr(self, name) for name in METRICS}})

    def ties(self) -> "pd.DataFrame":
        """Tabulate the ties.

        Returns
        -------
        DataFrame
            `a`, `b`, `weight` and `backbone` of each pair that has met, strongest first.
        """
        import pandas as pd

        ids = np.array(self.ids, dtype=object)
        ties = {
            "a": ids[self.a],
            "b": ids[self.b],
            "weight": self.weight,
            "backbone": self.backbone,
        }
        return pd.DataFrame(ties).sort_values(
            "weight", ascending=False, kind="stable", ignore_index=True
        )
