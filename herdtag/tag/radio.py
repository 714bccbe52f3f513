"""LoRa time on air, and the rules that bound it."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from herdtag.errors import InputError, did_you_mean
from herdtag.settings import Settings, setting

_TTN = "The Things Network's public fair use"

LORAWAN_OVERHEAD_BYTES = 13


class Region(NamedTuple):
    """A LoRaWAN region's rules."""

    downlink_bytes: int
    """What its slowest downlink carries."""
    dwell_s: float = math.inf
    """The longest that one uplink may be on the air."""
    silence_ratio: int = 0
    """Silence owed for each unit of time on air: 99 at a duty cycle of 1%."""


REGIONS = {
    "US915": Region(53, dwell_s=0.4),
    "EU868": Region(51, silence_ratio=99),
    "AU915": Region(53, dwell_s=0.4),
    "AS923": Region(11, dwell_s=0.4, silence_ratio=99),
}


def region_named(name: str) -> Region:
    """Return a region, in any case of letters."""
    if name.upper() not in REGIONS:
        raise InputError(f"There is no region {name}. {did_you_mean(name, REGIONS)}")
    return REGIONS[name.upper()]


def time_on_air_ms(frame_bytes: int, spreading_factor: int, bandwidth_khz: float = 125) -> float:
    """Return the length of a LoRaWAN uplink frame: 8 preamble symbols, a CRC, coding rate 4/5."""
    symbol_ms = (1 << spreading_factor) / bandwidth_khz
    low_rate = symbol_ms > 16  # slow symbols carry two bits fewer, against clock drift
    bits_per_block = 4 * (spreading_factor - 2 * low_rate)
    blocks = max(0, math.ceil((8 * frame_bytes - 4 * spreading_factor + 44) / bits_per_block))
    return (20.25 + 5 * blocks) * symbol_ms


@dataclass(frozen=True, kw_only=True)
class RadioModel(Settings):
    """How a tag's uplinks are sent. The default is the longest range that US915 allows."""

    group: ClassVar[str] = "radio"

    region: str = setting("US915", f"Whose rules apply: {', '.join(REGIONS)}")
    spreading_factor: int = setting(10, "LoRa spreading factor", 7, 12, source="US915 DR0")
    bandwidth_khz: float = setting(125.0, "Channel width", 125, 500, source="US915 DR0")
    payload_bytes: int = setting(11, "Payload of an uplink", 0, 242, source="US915 DR0 maximum")
    fair_use_s: float = setting(
        30.0, "Airtime a day that the network allows", 0, 86_400, source=_TTN, never=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        region_named(self.region)

    @property
    def uplink_s(self) -> float:
        """One uplink's time on air."""
        frame_bytes = self.payload_bytes + LORAWAN_OVERHEAD_BYTES
        return time_on_air_ms(frame_bytes, self.spreading_factor, self.bandwidth_khz) / 1000

    def broken_rules(self, report_interval_s: float, airtime_s_per_day: float) -> dict[str, str]:
        """Return each rule that a tag would break, with how and the cure."""
        region, name = region_named(self.region), self.region.upper()
        least_interval_s = self.uplink_s * (1 + region.silence_ratio)
        allowed_s = 86_400 / (1 + region.silence_ratio)
        broken = {}
        if self.uplink_s > region.dwell_s:
            broken[f"{name}'s dwell time"] = (
                f"an uplink takes {1000 * self.uplink_s:.0f} ms, and "
                f"{1000 * region.dwell_s:.0f} ms is allowed. Lower radio.spreading_factor."
            )
        if report_interval_s < least_interval_s or airtime_s_per_day > allowed_s:
            broken[f"{name}'s duty cycle"] = (
                f"a tag may send only every {least_interval_s:.3g} s, so it would send less than "
                "was simulated. Raise controller.report_interval_s."
            )
        if airtime_s_per_day > self.fair_use_s:
            broken["The network's fair use"] = (
                f"a tag is on the air for {airtime_s_per_day:.1f} s a day, and "
                f"{self.fair_use_s:g} s is allowed. Raise controller.report_interval_s or lower "
                "radio.spreading_factor; on your own network, set radio.fair_use_s=never."
            )
        return broken
