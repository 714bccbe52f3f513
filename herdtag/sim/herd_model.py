"""The `herd` settings: how cows move, keep company and read on their sensors."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.settings import Settings, setting
from herdtag.tag.fence import MAX_COORDINATE_M, Fence

_PULL_POINT_BEYOND_M = 200.0  # how far north of the fence the default attraction lies
_YEAR_S = 31_536_000
_REACH_M = 2 * MAX_COORDINATE_M


@dataclass(frozen=True, kw_only=True)
class HerdModel(Settings):
    """How cows behave. All assumed; the defaults make 5.5 km a day, as range cows walk.

    Its parameters are the `herd.*` keys, which `herdtag keys herd` describes.
    """

    group: ClassVar[str] = "herd"

    graze_chance: float = setting(0.6, "Chance that a cow's next bout is grazing", 0, 1)
    walk_chance: float = setting(
        0.15,
        "Chance that a cow's next bout is a walk, rather than grazing or rest",
        0,
        1,
    )
    graze_speed_m_per_s: float = setting(0.08, "Speed of a grazing cow", 0, 5)
    walk_speed_m_per_s: float = setting(0.7, "Speed of a walking cow", 0, 5)
    graze_s: float = setting(1200.0, "Mean length of a grazing bout", 10, 86_400)
    walk_s: float = setting(180.0, "Mean length of a walk", 10, 86_400)
    rest_s: float = setting(1800.0, "Mean length of a rest", 10, 86_400)
    heading_memory_s: float = setting(200.0, "Correlation time of a cow's heading", 20, 86_400)
    day_start_h: float = setting(
        6.0, "Hour at which a daily rhythm's day starts. A site's sunrise replaces it", 0, 24
    )
    day_end_h: float = setting(
        18.0, "Hour at which a daily rhythm's day ends. A site's sunset replaces it", 0, 24
    )
    night_activity: float = setting(1.0, "Factor on the odds of moving at night", 0, 100)
    midday_activity: float = setting(1.0, "Factor on the odds of moving at midday", 0, 100)
    retreat_speed_m_per_s: float = setting(0.6, "Speed of a cow that retreats from a cue", 0, 5)
    retreat_s: float = setting(30.0, "Length of a retreat from a cue", 2, 600)
    pull_x_m: float | None = setting(
        None, "Easting of what attracts the herd (default: mid-paddock)", -_REACH_M, _REACH_M
    )
    pull_y_m: float | None = setting(
        None,
        "Northing of what attracts the herd (default: 200 m beyond the fence)",
        -_REACH_M,
        _REACH_M,
    )
    return_after_s: float = setting(
        3600.0, "Time until an escaped cow is brought back", 0, _YEAR_S, never=True
    )
    clique_size: float = setting(
        0.0, "Mean cows in a clique, which keeps together. With 0, cows ignore one another", 0, 1000
    )
    spacing_m: float = setting(6.0, "Distance from its clique's centre that a cow accepts", 1, 1000)
    clique_spacing_m: float = setting(
        30.0,
        "A clique turns back to the herd beyond this distance × √(number of cliques)",
        1,
        10_000,
    )
    regroup_h: float = setting(
        math.inf,
        "Mean hours on the move until a cow leaves its clique for the nearest other",
        0.1,
        10_000,
        never=True,
    )
    aloof_fraction: float = setting(
        0.08, "Share of cows that keep four times as far from their clique", 0, 1
    )
    synchrony: float = setting(0.8, "Share of the time that a cow does as its clique does", 0, 1)
    follow_chance: float = setting(
        0.5, "Chance of turning with a neighbour that retreats from a cue", 0, 1
    )
    follow_radius_m: float = setting(
        15.0, "Distance within which a cow may follow a retreat", 0, 1000
    )
    condition_strength: float = setting(
        1.0, "Factor on the effects of illness, lameness and oestrus", 0, 1
    )
    onset_h: float = setting(
        1.5,
        "Hours for illness, lameness or oestrus to reach full effect. A fever takes at least 1.5",
        0,
        1000,
    )
    sensor_noise: float = setting(
        0.15, "Relative SD of the error in a reading of activity or rumination", 0, 1
    )
    sensor_noise_c: float = setting(0.3, "SD of the error in a reading of temperature", 0, 10)
    cow_spread: float = setting(0.15, "Relative SD between cows in activity and rumination", 0, 1)
    cow_spread_c: float = setting(0.3, "SD between cows in temperature", 0, 10)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.graze_chance + self.walk_chance > 1 + 1e-9:
            raise InputError(
                f"herd.graze_chance={self.graze_chance:g} and herd.walk_chance="
                f"{self.walk_chance:g} add up to more than 1. Lower one of them."
            )

    def time_shares(self) -> NDArray[np.float64]:
        """Return the shares of a day spent in each mode, leaving aside any midday lull.

        Returns
        -------
        numpy.ndarray
            The shares of grazing, walking and rest, which add up to 1.
        """
        moving = np.array([self.graze_chance * self.graze_s, self.walk_chance * self.walk_s])
        resting = max(0.0, 1 - self.graze_chance - self.walk_chance) * self.rest_s + 1e-9
        by_day, by_night = (np.append(f * moving, resting) for f in (1, self.night_activity))
        daytime = self.day_h / 24
        return np.array(daytime * by_day / by_day.sum() + (1 - daytime) * by_night / by_night.sum())

    @property
    def day_h(self) -> float:
        """The length of the herd's day."""
        return self.day_end_h - self.day_start_h + 24 * (self.day_end_h < self.day_start_h)

    def pull_point_m(self, fence: Fence) -> tuple[float, float]:
        """Return the point, in metres, that attracts a herd in this fence.

        Parameters
        ----------
        fence
            The paddock, which places the point unless `pull_x_m` and `pull_y_m` do.

        Returns
        -------
        tuple of float
            East and north, in the fence's local metres.
        """
        west, _, east, north = fence.bounds_m
        return (
            (west + east) / 2 if self.pull_x_m is None else self.pull_x_m,
            north + _PULL_POINT_BEYOND_M if self.pull_y_m is None else self.pull_y_m,
        )
