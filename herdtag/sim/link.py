"""The radio link between a tag and its network: duty cycle, lost frames and time on air.

The simulator's own uplinks, in `sim.uplinks`, and the demo's real frames both go through it.
"""

import math

from herdtag.jit import Record, hot_kernel, new_record, struct
from herdtag.sim.streams import STREAM, uniform
from herdtag.tag.radio import RadioModel, region_named

LINK_PARAMS = struct(
    busy_ms="i8",  # an uplink, and the silence that it owes
    loss_fraction="f8",
)

LINK = struct(
    free_ms="i8",  # when the tag may next send
    uplinks="i8",
    uplinks_lost="i8",
    downlinks="i8",
    downlinks_lost="i8",
    downlink_ms="f8",
    stream=STREAM,
)


def new_link_params(radio: RadioModel) -> Record:
    """Return the radio settings as a record for compiled code."""
    silence_ratio = region_named(radio.region).silence_ratio
    busy_ms = math.ceil(1000 * radio.uplink_s) * (1 + silence_ratio)
    return new_record(LINK_PARAMS, busy_ms=busy_ms, loss_fraction=radio.loss_fraction)


@hot_kernel
def send_uplink(link: Record, params: Record, now_ms: int) -> bool:
    """Send a frame, no sooner than `link.free_ms`. Return whether the network heard it."""
    link.free_ms = now_ms + params.busy_ms
    is_lost = uniform(link.stream) < params.loss_fraction
    link.uplinks += 1
    link.uplinks_lost += is_lost
    return not is_lost


@hot_kernel
def receive_downlink(link: Record, params: Record, airtime_ms: float) -> bool:
    """Listen to a frame that answers an uplink. Return whether it arrived whole."""
    is_lost = uniform(link.stream) < params.loss_fraction
    link.downlinks += 1
    link.downlinks_lost += is_lost
    link.downlink_ms += airtime_ms
    return not is_lost
