"""The settings of a tag's controller and of its welfare guard."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from herdtag.errors import InputError, did_you_mean
from herdtag.jit import Record, new_record
from herdtag.preset_files import built_in_preset
from herdtag.settings import ByKind, Settings, setting

DAY_S = 86_400
STANDARD, PREDICTIVE = KINDS = ("standard", "predictive")

_INTEGER_UNITS = {
    "_cm_per_s": ("_m_per_s", 100),
    "_mm_per_s": ("_m_per_s", 1000),
    "_mm": ("_m", 1000),
    "_cm": ("_m", 100),
    "_ms": ("_s", 1000),
    "_ppm": ("_fraction", 1_000_000),
}

_SEARCH_SPACES = {
    STANDARD: {
        "near_interval_s": "tag(log,interval(1,60))",
        "idle_interval_s": "tag(log,interval(60,1800))",
        "max_speed_m_per_s": "tag(log,interval(0.05,2))",
        "closing_m": "tag(log,interval(0.2,4))",
        "retreat_m": "tag(log,interval(0.5,6))",
    },
    PREDICTIVE: {
        "near_interval_s": "tag(log,interval(1,15))",
        "graze_interval_s": "tag(log,interval(4,120))",
        "walk_speed_m_per_s": "interval(0.4,1.5)",
        "graze_speed_m_per_s": "interval(0.04,0.2)",
        "sure_closing_m_per_s": "interval(0,0.12)",
        "doubt_s": "interval(0,600)",
    },
}


@dataclass(frozen=True, kw_only=True)
class Config(Settings):
    """What a tag is set to do. The defaults are those of its `kind`, and are all assumed.

    Each field is a keyword argument, in the unit that ends its name. `herdtag keys controller`
    lists them with their meanings and defaults. `Config(kind="predictive")` is
    `controller=predictive`. A copy by `dataclasses.replace` keeps every number, whatever its kind.

    Raises
    ------
    InputError
        If a value is out of range.
    """

    group: ClassVar[str] = "controller"

    kind: str = setting(STANDARD, "The controller: standard, predictive, or a .py file of your own")
    warning_m: float = setting(10.0, "Width of the warning zone, inside the fence", 0, 1000)
    near_interval_s: float = setting(
        ByKind(2, predictive=1), "Time between fixes near the fence", 0.1, 3600
    )
    idle_interval_s: float = setting(
        ByKind(60, predictive=1800), "Longest time between fixes, on a full cell", 0.1, DAY_S
    )

    max_speed_m_per_s: float = setting(
        1.5, "standard: fastest approach to the fence that is allowed for", 0.01, 20
    )
    closing_m: float = setting(
        1.0, "standard: approach after which a cow counts as closing on the fence", 0.01, 100
    )
    retreat_m: float = setting(
        3.0, "standard: retreat after which a cow no longer counts as closing", 0.01, 100
    )
    stall_s: float = setting(
        20.0, "standard: time without coming nearer that ends a cow's closing", 0.1, 3600
    )

    walk_speed_m_per_s: float = setting(
        0.8, "predictive: fastest walk that is allowed for", 0.1, 20
    )
    graze_speed_m_per_s: float = setting(
        0.12, "predictive: fastest grazing that is allowed for", 0.01, 1
    )
    sure_closing_m_per_s: float = setting(
        0.064, "predictive: closing speed that earns a grazing cow a cue at the zone's edge", 0, 1
    )
    graze_interval_s: float = setting(
        6.0, "predictive: shortest time between a grazing cow's fixes", 1, 600
    )
    outside_interval_s: float = setting(
        120.0, "predictive: longest time between an escaped cow's fixes", 10, DAY_S
    )
    doubt_s: float = setting(
        240.0, "predictive: how long the accelerometer's report may stay wrong", 0, 3600
    )
    gps_error_m: float = setting(2.12, "predictive: GPS error expected on each axis", 0.1, 30)
    gps_memory_s: float = setting(60.0, "predictive: correlation time of the GPS error", 1, 3600)
    gps_jitter_fraction: float = setting(
        0.005, "predictive: share of the GPS error that is new at each fix", 0, 1
    )

    a: float = setting(0.0, "First free parameter for a controller of your own", -1e9, 1e9)
    b: float = setting(0.0, "Second free parameter for a controller of your own", -1e9, 1e9)
    c: float = setting(0.0, "Third free parameter for a controller of your own", -1e9, 1e9)
    d: float = setting(0.0, "Fourth free parameter for a controller of your own", -1e9, 1e9)
    source: str | None = setting(
        None, "Python source of your own controller (default: read from controller.kind)"
    )
    accelerometer: bool | None = setting(
        None, "Power the accelerometer (default: only for predictive)"
    )

    max_accuracy_m: float = setting(
        8.0, "Worst reported accuracy at which a fix is accepted", 0.1, 1000
    )
    breach_margin_m: float = setting(
        3.0, "Distance outside the fence beyond which a fix counts toward a breach", 0, 1000
    )
    breach_fixes: int = setting(
        2, "Consecutive fixes beyond the breach margin that make a breach", 2, 100
    )
    bursts_per_episode: int = setting(
        6, "Cap on bursts in one episode: one approach to the fence", 0, 100
    )
    burst_gap_s: float = setting(5.0, "Shortest time between bursts", 1, 3600)
    cooldown_s: float = setting(
        120.0, "Silence after a cow ignores all of an episode's bursts", 0, DAY_S
    )
    bursts_per_hour: int = setting(30, "Cap on bursts in any hour", 0, 3600)
    bursts_per_day: int = setting(150, "Cap on bursts in any 24 hours", 0, 10_000)
    report_interval_s: float = setting(900.0, "Time between routine uplinks", 1, DAY_S)
    sham_fraction: float = setting(0.0, "Share of episodes that run silently, for a trial", 0, 1)
    trial: bool = setting(False, "Score the response to each burst, even with no sham episodes")
    turn_retreat_m: float = setting(0.5, "Retreat after a burst that scores as a turn", -100, 100)
    trial_log: bool | None = setting(
        None, "Send a log of each burst by radio (default: in a trial)"
    )
    health_interval_s: float = setting(
        math.inf, "Time between uplinks of a health summary", 60, DAY_S, never=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.kind in KINDS or self.is_own):
            hint = did_you_mean(self.kind, KINDS)
            raise InputError(
                f"There is no controller.kind={self.kind}. {hint} Your own must end in .py."
            )
        if self.near_interval_s > self.idle_interval_s:
            raise InputError(
                f"controller.near_interval_s={self.near_interval_s:g} is longer than "
                f"controller.idle_interval_s={self.idle_interval_s:g}. "
                "Shorten the first or lengthen the second."
            )

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """Return the settings that `controller=NAME` selects, with any changes.

        Parameters
        ----------
        name
            "standard" or "predictive".
        **changes
            Fields to set, such as `warning_m=15`.

        Returns
        -------
        Config
            The preset with the changes.
        """
        return cls.from_mapping(built_in_preset(cls.group, name) | changes)

    @property
    def is_own(self) -> bool:
        """Whether the controller is a user's own file."""
        return self.kind.lower().endswith(".py")

    @property
    def uses_accelerometer(self) -> bool:
        """Whether the accelerometer draws current, and reports to the controller."""
        return self.kind == PREDICTIVE if self.accelerometer is None else self.accelerometer

    @property
    def sends_trial_log(self) -> bool:
        """Whether each burst goes on the air."""
        in_trial = self.trial or self.sham_fraction > 0
        return in_trial if self.trial_log is None else self.trial_log

    def search_space(self) -> dict[str, str]:
        """Return the keys that `herdtag optimize` varies unless told otherwise, as overrides.

        The welfare caps are not among them: they are limits, not means.

        Returns
        -------
        dict
            Each full key, such as "controller.warning_m", with its range, such as "interval(3,30)".
        """
        space = {"warning_m": "interval(3,30)", **_SEARCH_SPACES.get(self.kind, {})}
        return {self.full_name(name): text for name, text in space.items()}

    def as_record(self, dtype: np.dtype[np.void]) -> Record:
        """Fill a record from the settings of the same names: `warning_cm` from `warning_m`.

        Parameters
        ----------
        dtype
            A structured dtype whose fields are named in a tag's units.

        Returns
        -------
        Record
            One record of that dtype.
        """
        return new_record(dtype, **{name: self.field(name) for name in dtype.names or ()})

    def field(self, name: str) -> float:
        """Return a setting in a tag's own name and unit.

        Parameters
        ----------
        name
            The tag's name for it, such as "warning_cm".

        Returns
        -------
        float
            The value, rounded to a whole number if the unit differs from the key's.
        """
        key, scale = get_key_and_scale(name)
        value = float(getattr(self, key))
        return value if key == name else round(value * scale)


def get_key_and_scale(name: str) -> tuple[str, int]:
    """Return the key that a tag's field comes from, and how many of its units make one."""
    for suffix, (key_suffix, scale) in _INTEGER_UNITS.items():
        if name.endswith(suffix):
            return name.removesuffix(suffix) + key_suffix, scale
    return name, 1


def as_config(config: Config | str | None) -> Config:
    """Return settings as they are, those of the preset with this name, or the defaults."""
    return Config.preset(config) if isinstance(config, str) else config or Config()
