"""The settings of a tag's controller and of its welfare guard."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from herdtag.errors import InputError
from herdtag.jit import Record, new_record
from herdtag.settings import Settings, setting

DAY_S = 86_400

_INTEGER_UNITS = {
    "_cm_per_s": ("_m_per_s", 100),
    "_cm": ("_m", 100),
    "_ms": ("_s", 1000),
    "_ppm": ("_fraction", 1_000_000),
}


@dataclass(frozen=True, kw_only=True)
class Config(Settings):
    """What a tag is set to do. The defaults are `controller=standard`, and are all assumed."""

    group: ClassVar[str] = "controller"

    warning_m: float = setting(10.0, "Width of the warning zone, inside the fence", 0, 1000)
    near_interval_s: float = setting(2.0, "Time between fixes near the fence", 0.1, 3600)
    idle_interval_s: float = setting(60.0, "Longest time between fixes", 0.1, DAY_S)
    max_speed_m_per_s: float = setting(1.5, "Fastest approach that fixes allow for", 0.01, 20)
    max_accuracy_m: float = setting(8.0, "Fixes that report worse are rejected", 0.1, 1000)
    closing_m: float = setting(1.0, "Approach that starts closing", 0.01, 100)
    retreat_m: float = setting(3.0, "Retreat that ends closing", 0.01, 100)
    stall_s: float = setting(20.0, "Closing also ends after this long no nearer", 0.1, 3600)
    breach_margin_m: float = setting(3.0, "A fix further outside counts toward a breach", 0, 1000)
    breach_fixes: int = setting(2, "Such fixes running that make a breach", 2, 100)
    bursts_per_episode: int = setting(6, "Cap on bursts in one episode", 0, 100)
    burst_gap_s: float = setting(5.0, "Least time between bursts", 1, 3600)
    cooldown_s: float = setting(120.0, "Silence after an episode is given up", 0, DAY_S)
    bursts_per_hour: int = setting(30, "Cap on bursts in any hour", 0, 3600)
    bursts_per_day: int = setting(150, "Cap on bursts in any 24 hours", 0, 10_000)
    report_interval_s: float = setting(900.0, "Time between routine uplinks", 1, DAY_S)
    sham_fraction: float = setting(0.0, "Share of episodes that run silently, for a trial", 0, 1)
    trial: bool = setting(False, "Score each burst, even with no shams")
    turn_retreat_m: float = setting(0.5, "Retreat after a burst that scores as a turn", -100, 100)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.near_interval_s > self.idle_interval_s:
            raise InputError(
                f"controller.near_interval_s={self.near_interval_s:g} is longer than "
                f"controller.idle_interval_s={self.idle_interval_s:g}. "
                "Shorten the first or lengthen the second."
            )

    def as_integers(self, dtype: np.dtype[np.void]) -> Record:
        """Fill a record from the settings of the same names: `warning_cm` from `warning_m`."""
        return new_record(dtype, **{name: self._integer(name) for name in dtype.names or ()})

    def _integer(self, name: str) -> int:
        for suffix, (setting_suffix, scale) in _INTEGER_UNITS.items():
            if name.endswith(suffix):
                value: float = getattr(self, name.removesuffix(suffix) + setting_suffix)
                return round(value * scale)
        return int(getattr(self, name))
