"""LoRa time on air, and the rules that bound it."""

import bisect
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from herdtag.errors import InputError, did_you_mean
from herdtag.settings import Settings, setting
from herdtag.tag.config import DAY_S

_TTN = "The Things Network's public fair use"

LORAWAN_OVERHEAD_BYTES = 13
MAX_FENCE_DOWNLINKS = 100
_MAX_PAYLOAD_BYTES = 242
_PAYLOAD_BYTES_WITHOUT_DWELL = {9: 115, 10: 51, 11: 51, 12: 51}  # by spreading factor
_FAIR_USE_DOWNLINKS = 10


class Region(NamedTuple):
    """A LoRaWAN region's rules."""

    downlink_bytes: int
    """What its slowest downlink carries."""
    dwell_s: float = math.inf
    """The longest that one uplink may be on the air."""
    silence_ratio: int = 0
    """Silence owed for each unit of time on air: 99 at a duty cycle of 1%."""
    downlink_khz: float = 125


REGIONS = {
    "US915": Region(53, dwell_s=0.4, downlink_khz=500),
    "EU868": Region(51, silence_ratio=99),
    "AU915": Region(53, dwell_s=0.4, downlink_khz=500),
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


def count_busiest_day(times_s: Sequence[float], downlinks: Sequence[int]) -> int:
    """Return the most downlinks in any 24 hours, of messages that are sent at these rising times.

    >>> count_busiest_day([0, 3600, 86_400], [2, 3, 4])
    7
    """
    totals = [0, *itertools.accumulate(downlinks)]
    day_ends = (bisect.bisect_left(times_s, time_s + DAY_S) for time_s in times_s)
    return max((totals[end] - totals[first] for first, end in enumerate(day_ends)), default=0)


@dataclass(frozen=True, kw_only=True)
class RadioModel(Settings):
    """How a tag's frames are sent. The default is the longest range that keeps to fair use.

    Its parameters are the `radio.*` keys, which `herdtag keys radio` describes.
    """

    group: ClassVar[str] = "radio"

    region: str = setting("US915", f"LoRaWAN region whose rules apply: {', '.join(REGIONS)}")
    spreading_factor: int = setting(9, "LoRa spreading factor", 7, 12, source="US915 DR1")
    bandwidth_khz: float = setting(
        125.0, "Width of the radio channel", 125, 500, source="US915 DR1"
    )
    payload_bytes: int = setting(11, "Payload of an uplink", 0, 242, source="the wire protocol")
    loss_fraction: float = setting(0.0, "Share of uplinks and of downlinks that are lost", 0, 1)
    downlinks_per_day: float = setting(
        1.0, "Downlinks that the network sends each tag in a day", 0, 1000
    )
    fence_downlinks_per_day: int = setting(
        _FAIR_USE_DOWNLINKS,
        "Most fragments of a grazing plan's fences that a tag is sent in any 24 hours",
        0,
        MAX_FENCE_DOWNLINKS,
        source=_TTN,
    )
    fair_use_s: float = setting(
        30.0, "Airtime a day that the network allows", 0, 86_400, source=_TTN, never=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.payload_bytes > (most := self.max_payload_bytes):
            room = f"at most {most} bytes" if most >= 0 else "no frame within its dwell time"
            raise InputError(
                f"radio.payload_bytes={self.payload_bytes} is too large: {self.region.upper()} "
                f"carries {room} at radio.spreading_factor={self.spreading_factor}. Lower the "
                f"spreading factor{', or the payload' * (most >= 0)}."
            )

    @property
    def max_payload_bytes(self) -> int:
        """The most that one uplink can carry at this data rate, or -1 if none may be sent."""
        if math.isinf(dwell_s := region_named(self.region).dwell_s):
            return _PAYLOAD_BYTES_WITHOUT_DWELL.get(self.spreading_factor, _MAX_PAYLOAD_BYTES)
        sizes = range(_MAX_PAYLOAD_BYTES + 1)
        return bisect.bisect(sizes, dwell_s, key=self._airtime_s) - 1

    @property
    def uplink_s(self) -> float:
        """One uplink's time on air."""
        return self._airtime_s(self.payload_bytes)

    def downlink_s(self, payload_bytes: int) -> float:
        """Return the time on air, in seconds, of a downlink with this payload.

        Parameters
        ----------
        payload_bytes
            The application's payload, without LoRaWAN's header.

        Returns
        -------
        float
            Seconds for which the tag's radio must listen.
        """
        return self._airtime_s(payload_bytes, region_named(self.region).downlink_khz)

    def broken_rules(self, report_interval_s: float, airtime_s_per_day: float) -> dict[str, str]:
        """Check a tag's traffic against the rules of its region and its network.

        Parameters
        ----------
        report_interval_s
            The time between its routine reports.
        airtime_s_per_day
            Its time on air.

        Returns
        -------
        dict
            For each rule that its settings break, how they do, and the cure.
        """
        least_interval_s = self.uplink_s * (1 + region_named(self.region).silence_ratio)
        own_network = "on your own network, set radio.fair_use_s=never."
        broken = {}
        if report_interval_s < least_interval_s:
            broken[f"{self.region.upper()}'s duty cycle"] = (
                f"a tag may send only every {least_interval_s:.3g} s, so it holds reports back. "
                "Raise controller.report_interval_s."
            )
        if airtime_s_per_day > self.fair_use_s:
            broken["The network's fair use"] = (
                f"a tag is on the air for {airtime_s_per_day:.1f} s a day, and "
                f"{self.fair_use_s:g} s is allowed. Raise controller.report_interval_s or lower "
                f"radio.spreading_factor; {own_network}"
            )
        if self.downlinks_per_day > _FAIR_USE_DOWNLINKS and math.isfinite(self.fair_use_s):
            broken["The network's limit on downlinks"] = (
                f"a tag gets {self.downlinks_per_day:g} a day, and {_FAIR_USE_DOWNLINKS} are "
                f"allowed. Lower radio.downlinks_per_day; {own_network}"
            )
        return broken

    def _airtime_s(self, payload_bytes: int, bandwidth_khz: float | None = None) -> float:
        frame_bytes = payload_bytes + LORAWAN_OVERHEAD_BYTES
        khz = bandwidth_khz or self.bandwidth_khz
        return time_on_air_ms(frame_bytes, self.spreading_factor, khz) / 1000
