"""The wire protocol, version 1.1. `docs/reference/protocol.md` gives the bytes."""

from herdtag.tag.wire.fence_message import FenceMessage, Projection
from herdtag.tag.wire.fragments import Assembler, fragment
from herdtag.tag.wire.outbox import Outbox
from herdtag.tag.wire.packing import (
    FENCE_PORT,
    HEALTH_PORT,
    REPORT_PORT,
    SETTINGS_PORT,
    TRIAL_PORT,
    VERSION,
    DecodeError,
)
from herdtag.tag.wire.settings_message import SettingsMessage
from herdtag.tag.wire.simplify import FittedFence, fit_to_tag
from herdtag.tag.wire.uplinks import (
    FLAG_DELAYED,
    FLAG_FENCE_ACK,
    FLAG_SETTINGS_ODD,
    FLAG_STALE_FIX,
    Burst,
    Health,
    Report,
    TrialLog,
    decode_uplink,
)

__all__ = [
    "FENCE_PORT",
    "FLAG_DELAYED",
    "FLAG_FENCE_ACK",
    "FLAG_SETTINGS_ODD",
    "FLAG_STALE_FIX",
    "HEALTH_PORT",
    "REPORT_PORT",
    "SETTINGS_PORT",
    "TRIAL_PORT",
    "VERSION",
    "Assembler",
    "Burst",
    "DecodeError",
    "FenceMessage",
    "FittedFence",
    "Health",
    "Outbox",
    "Projection",
    "Report",
    "SettingsMessage",
    "TrialLog",
    "decode_uplink",
    "fit_to_tag",
    "fragment",
]
