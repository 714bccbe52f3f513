"""Take fewer fixes as the charge falls: a tag that leaks a little beats one that is flat.

A tag with a panel has only to last until the sun returns, so it saves all that it can. One with
no panel will run flat whatever it does, so it saves only what costs almost no breaches.
"""

from herdtag.jit import Record, inlined
from herdtag.tag.interface import RESTING

# Saving grows from nothing to its most between these depths of discharge.
_START_PERCENT = 25
_FULL_PERCENT = 60
_MOST_WITHOUT_PANEL_PERCENT = 6

# With full saving, the gap between fixes is stretched to a percentage, and has a floor.
_UNARMED_PERCENT = 300
_WALKING_PERCENT = 130
_GRAZING_PERCENT = 180
_RESTING_PERCENT = 600
_ASSUMED_WALK_MS = 18_000
_GRAZING_MS = 100_000


@inlined
def compute_saving_percent(given: Record) -> int:
    """Return how much to save, from 0 to 100."""
    span = _FULL_PERCENT - _START_PERCENT
    depth = min(max(given.discharge_percent - _START_PERCENT, 0), span)
    return int((100 if given.has_panel else _MOST_WITHOUT_PANEL_PERCENT) * depth // span)


@inlined
def scale(state: Record, value: int, full_percent: int) -> int:
    """Return `value` with no saving, `full_percent` of it with full saving, or in between."""
    return int(value * (10_000 + (full_percent - 100) * state.saving_percent) // 10_000)


@inlined
def stretch_wait_ms(state: Record, is_armed: bool, wait_ms: int) -> int:
    """Return the wait for the next fix that the charge allows."""
    reach = state.reach
    if state.saving_percent == 0:
        return wait_ms
    if not is_armed:
        percent, floor_ms = _UNARMED_PERCENT, 0
    elif reach.walk_detected:
        percent, floor_ms = _WALKING_PERCENT, 0
    elif reach.walk_assumed:
        percent, floor_ms = 100, _ASSUMED_WALK_MS
    elif state.classifier.motion == RESTING:
        percent, floor_ms = _RESTING_PERCENT, 0
    else:
        percent, floor_ms = _GRAZING_PERCENT, _GRAZING_MS
    gap_ms = scale(state, wait_ms + reach.since_fix_ms, percent)
    return int(max(gap_ms, floor_ms * state.saving_percent // 100) - reach.since_fix_ms)
