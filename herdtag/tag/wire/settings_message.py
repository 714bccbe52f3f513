"""The settings that a tag can be given, over the air or when it is built, and their limits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

from herdtag.errors import InputError
from herdtag.tag.config import KINDS, Config, get_key_and_scale
from herdtag.tag.wire.fragments import fragment
from herdtag.tag.wire.packing import SETTINGS_PORT, VERSION, BitReader, DecodeError, pack_bits

# A setting's place here is its number on the air. Add new ones at the end.
NAMES = (
    *("kind", "accelerometer", "max_accuracy_cm", "breach_margin_cm", "breach_fixes"),
    *("bursts_per_episode", "burst_gap_ms", "cooldown_ms", "bursts_per_hour", "bursts_per_day"),
    *("report_interval_ms", "warning_cm", "near_interval_ms", "idle_interval_ms"),
    *("max_speed_cm_per_s", "closing_cm", "retreat_cm", "stall_ms"),
    *("walk_speed_mm_per_s", "graze_speed_mm_per_s", "sure_closing_mm_per_s"),
    *("graze_interval_ms", "outside_interval_ms", "doubt_ms"),
    *("gps_error_mm", "gps_memory_ms", "gps_jitter_ppm"),
    *("trial", "sham_ppm", "turn_retreat_cm", "trial_log", "health_interval_ms"),
)

# No message and no build takes a welfare cap outside these. They are assumed: about twice as lax
# as the defaults.
CEILINGS = {
    "bursts_per_episode": (0, 12),
    "bursts_per_hour": (0, 60),
    "bursts_per_day": (0, 300),
    "burst_gap_ms": (2000, 3_600_000),
    "cooldown_ms": (60_000, 86_400_000),
}

MIN_HEALTH_INTERVAL_MS = 60_000  # unless it is 0, for never


def get_limits(name: str) -> tuple[int, int]:
    """Return the least and the most that a tag takes for a setting."""
    key_name, scale = get_key_and_scale(name)
    key = Config.keys()[key_name]
    if key.kind not in (int, float):
        return 0, 1
    low, high = (round(key.metadata[end] * scale) for end in ("low", "high"))
    return CEILINGS.get(name, (0 if key.metadata["never"] else low, high))


def describe_ceiling_violation(config: Config) -> str:
    """Say which welfare cap no tag would take, if any."""
    for name, (low, high) in CEILINGS.items():
        if not low <= config.field(name) <= high:
            key, scale = get_key_and_scale(name)
            bound = f"at most {high / scale:g}" if low == 0 else f"at least {low / scale:g}"
            return (
                f"controller.{key}={getattr(config, key):g} is past a tag's built-in welfare "
                f"ceiling. Give {bound}."
            )
    return ""


def to_tag_settings(config: Config) -> dict[str, int]:
    """Return settings in a tag's own names and units, or refuse those that no tag will take."""
    if config.is_own:
        raise InputError(
            f"controller.kind={config.kind} runs only in Python. A tag has {' and '.join(KINDS)}."
        )
    if fault := describe_ceiling_violation(config):
        raise InputError(fault)
    chosen = {
        "kind": KINDS.index(config.kind),
        "accelerometer": config.uses_accelerometer,
        "trial_log": config.sends_trial_log,
    }
    if math.isinf(config.health_interval_s):
        chosen["health_interval_ms"] = 0
    return {name: int(chosen[name] if name in chosen else config.field(name)) for name in NAMES}


def format_c_header(config: Config) -> str:
    """Return a header that defines `HT_BUILT_IN_SETTINGS`, to initialise an `ht_settings`."""
    values: dict[str, object] = {**to_tag_settings(config), "kind": f"HT_{config.kind.upper()}"}
    fields = "".join(f"        .{name} = {value}, \\\n" for name, value in values.items())
    return f"""\
// Written by `herdtag firmware config`. Change the YAML, and write it again.
#ifndef HT_CONFIG_H
#define HT_CONFIG_H

#include "settings.h"
#include "wire.h"

_Static_assert(HT_PROTOCOL_VERSION == {VERSION}, "written for other firmware");

#define HT_BUILT_IN_SETTINGS \\
    {{ \\
{fields}    }}

#endif
"""


@dataclass(frozen=True)
class SettingsMessage:
    """How a tag's settings are to differ from those it was built with. It replaces any before it.

    Parameters
    ----------
    changes
        Whole numbers by the tag's names for its settings, such as {"warning_cm": 1500}.

    Examples
    --------
    >>> SettingsMessage.between(Config(), Config(warning_m=15))
    SettingsMessage(changes={'warning_cm': 1500})
    """

    port: ClassVar[int] = SETTINGS_PORT

    changes: Mapping[str, int]

    @classmethod
    def between(cls, built_with: Config | None, wanted: Config) -> Self:
        """Return the shortest message that gives a tag the wanted settings.

        Parameters
        ----------
        built_with
            The tag's built-in settings. If None, the message sets everything.
        wanted
            The settings that the tag is to have.

        Returns
        -------
        SettingsMessage
            The differences.

        Raises
        ------
        InputError
            If either has a controller of your own, or a cap past a welfare ceiling.
        """
        before = to_tag_settings(built_with) if built_with else {}
        return cls({k: v for k, v in to_tag_settings(wanted).items() if before.get(k) != v})

    def downlinks(self, revision: int, region: str = "US915") -> list[bytes]:
        """Return the payloads to queue on `port`.

        Parameters
        ----------
        revision
            Must rise with each message for that tag and port, modulo 2**32. The Unix time will do.
        region
            The LoRaWAN region: US915, EU868, AU915 or AS923.

        Returns
        -------
        list of bytes
            One payload for each downlink. They may be sent in any order.
        """
        return fragment(self.port, self.encode(), revision, region)

    def encode(self) -> bytes:
        """Return the body that fragments carry.

        Returns
        -------
        bytes
            The body, without its length or CRC.

        Raises
        ------
        InputError
            If a field holds a value that cannot be sent.
        """
        if fault := self._find_fault():
            raise InputError(f"These settings cannot be sent: {fault}.")
        return b"".join(
            pack_bits([("setting", number, 8), (name, self.changes[name], -32)])
            for number, name in enumerate(NAMES)
            if name in self.changes
        )

    @classmethod
    def decode(cls, body: bytes) -> Self:
        """Read a body.

        Parameters
        ----------
        body
            What `Assembler.add` returned.

        Returns
        -------
        SettingsMessage
            The message.

        Raises
        ------
        DecodeError
            If the bytes are no such message.
        """
        fields, changes, last = BitReader(body), {}, -1
        while fields.bits_left:
            number = fields.read(8)
            if not last < number < len(NAMES):
                raise DecodeError(f"Setting {number} is unknown, repeated or out of order.")
            changes[NAMES[number]], last = fields.read(-32), number
        if fault := cls(changes)._find_fault():
            raise DecodeError(f"A tag refuses these settings: {fault}.")
        return cls(changes)

    def _find_fault(self) -> str:
        for name, value in self.changes.items():
            if name not in NAMES:
                return f"there is no {name}"
            low, high = get_limits(name)
            if not low <= value <= high:
                return f"{name} must be from {low:,} to {high:,}, and is {value:,}"
            if name == "health_interval_ms" and 0 < value < MIN_HEALTH_INTERVAL_MS:
                return f"{name} must be at least {MIN_HEALTH_INTERVAL_MS:,}, or 0 for never"
        return ""
