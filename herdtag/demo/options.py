"""A demo's options, checked before anything is sent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from herdtag.errors import InputError, Option, warn
from herdtag.sim import Fence, RadioModel, Scenario
from herdtag.sim.scenario import MAX_DAYS
from herdtag.sim.weather import Weather
from herdtag.study.overrides import split_override
from herdtag.tag.config import DAY_S
from herdtag.tag.wire.fence_message import MAX_LATITUDE
from herdtag.tag.wire.uplinks import UPLINK_BYTES
from herdtag.tasks.fence import plan_one_herd

TICK_MS = 2000  # an uplink and both of its receive windows
MAX_DURATION_S = MAX_DAYS * DAY_S

_HEARTBEAT = "controller.report_interval_s"
_LOSS = "radio.loss_fraction"
_DEFAULTS = ("cows=10", "response=trained", "pull=0.3", f"{_HEARTBEAT}=300")
_SPEED, _SOCIAL_SPEED = 30.0, 150.0  # illness takes hours to show
_SOCIAL_HEAD_START_S = 4.5 * 3600  # by then each cow has an individual baseline
_TRIAL_DEFAULTS = ("controller.trial=true", "controller.sham_fraction=0.25")


@dataclass(frozen=True, kw_only=True)
class DemoOptions:
    """A herd, where it grazes, its weather, and how fast time runs."""

    scenario: Scenario
    paddock: Fence
    lat: float
    lon: float
    weather: Weather | None = None
    speed: float = math.inf
    """Simulated seconds a real second. 0 is as fast as possible."""
    head_start_s: float = 0.0
    """Simulated seconds that are run as fast as possible, at the start."""
    duration_s: float | None = None

    @property
    def is_social(self) -> bool:
        """Whether the cows can fall sick, and their tags have health sensors."""
        return bool(self.scenario.herd.clique_size)


def parse_options(
    overrides: Sequence[str] = (),
    config_dir: str | Path | None = None,
    *,
    lat: float,
    lon: float,
    heartbeat_s: float | None = None,
    trial: bool = False,
    drop_fraction: float | None = None,
    speed: float | None = None,
    head_start_s: float | None = None,
    duration_s: float | None = None,
) -> DemoOptions:
    """Apply KEY=VALUE overrides to the demo's defaults.

    `days=` also sets the duration, and `drop_fraction` is `radio.loss_fraction`.
    """
    _check_range("lat", lat, -MAX_LATITUDE, MAX_LATITUDE, "degrees")
    _check_range("lon", lon, -180, 180, "degrees")
    if drop_fraction is not None:
        _check_range("drop_fraction", drop_fraction, 0, 1, "a share")
    if speed is not None and not speed >= 0:
        raise InputError(
            Option("speed", speed),
            " is not valid: give simulated seconds a real second, or 0 for as fast as possible.",
        )
    if duration_s is not None:
        _check_range("duration_s", duration_s, 0, MAX_DURATION_S, "simulated seconds")
    if head_start_s is not None:
        _check_range("head_start_s", head_start_s, 0, MAX_DURATION_S, "simulated seconds")
    if heartbeat_s is not None:
        _check_range("heartbeat_s", heartbeat_s, TICK_MS / 1000, DAY_S, "simulated seconds")
        overrides = [f"{_HEARTBEAT}={heartbeat_s}", *overrides]
    plan = plan_one_herd(overrides, config_dir, _DEFAULTS + _TRIAL_DEFAULTS * trial)
    scenario, paddock, weather, farm = plan.setups[0]
    if farm:
        raise InputError(
            "The demo's fences come from its server, so it takes no land or grazing keys. Use "
            "them in `herdtag sim` or a sweep."
        )
    keys = {split_override(text)[0] for text in overrides}
    if drop_fraction is not None:
        if _LOSS in keys and scenario.radio.loss_fraction != drop_fraction:
            raise InputError(
                Option("drop_fraction"),
                f" and {_LOSS}= both say how many frames are lost. Give one.",
            )
        scenario = replace(scenario, radio=replace(scenario.radio, loss_fraction=drop_fraction))
    if "days" in keys:
        if duration_s is not None:
            raise InputError(Option("duration_s"), " and days= both say how long to run. Give one.")
        duration_s = scenario.days * DAY_S
    if weather and duration_s:
        weather.index_of(scenario.start_date, duration_s / DAY_S)
    config = scenario.controller
    _check_radio(scenario.radio, config.report_interval_s)
    is_social = bool(scenario.herd.clique_size)
    if math.isfinite(config.health_interval_s) and not is_social:
        warn("Only herd=social has health sensors, so controller.health_interval_s does nothing.")
    if "start" in keys and not weather:
        warn(
            "start only chooses the weather, so it does nothing without a site or a panel. Reports "
            "carry the demo's clock, which starts from the server's."
        )
    if speed is None:
        speed = _SOCIAL_SPEED if is_social else _SPEED
    if head_start_s is None:
        head_start_s = _SOCIAL_HEAD_START_S * is_social
    return DemoOptions(
        scenario=scenario.with_seed(plan.seeds[0]),
        paddock=paddock,
        lat=lat,
        lon=lon,
        weather=weather,
        speed=speed,
        head_start_s=head_start_s,
        duration_s=duration_s,
    )


def _check_radio(radio: RadioModel, report_interval_s: float) -> None:
    # The link's time on air, and the check that a frame fits the data rate, go by this size.
    if radio.payload_bytes < UPLINK_BYTES:
        raise InputError(
            f"radio.payload_bytes={radio.payload_bytes} is too small for the demo, whose tags send "
            f"real frames of {UPLINK_BYTES} bytes. Leave it out."
        )
    usual = replace(radio, downlinks_per_day=RadioModel().downlinks_per_day)
    if radio != usual:
        warn("The demo's downlinks come from the server, so radio.downlinks_per_day does nothing.")
    for rule, how in usual.broken_rules(report_interval_s, 0).items():
        warn(f"{rule} is broken: {how}")


def _check_range(name: str, value: float, low: float, high: float, unit: str) -> None:
    if not low <= value <= high:
        raise InputError(
            Option(name, value), f" is not valid: give {unit} from {low:,.10g} to {high:,.10g}."
        )
