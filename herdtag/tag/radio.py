"""LoRa time on air."""

import math
from dataclasses import dataclass
from typing import ClassVar

from herdtag.settings import Settings, setting

LORAWAN_OVERHEAD_BYTES = 13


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

    spreading_factor: int = setting(10, "LoRa spreading factor", 7, 12, source="US915 DR0")
    bandwidth_khz: float = setting(125.0, "Channel width", 125, 500, source="US915 DR0")
    payload_bytes: int = setting(11, "Payload of an uplink", 0, 242, source="US915 DR0 maximum")

    @property
    def uplink_s(self) -> float:
        """One uplink's time on air."""
        frame_bytes = self.payload_bytes + LORAWAN_OVERHEAD_BYTES
        return time_on_air_ms(frame_bytes, self.spreading_factor, self.bandwidth_khz) / 1000
