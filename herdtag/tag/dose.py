"""Count the bursts of the last hour and the last day, in a few bytes whatever the caps.

Bursts are counted by the minute for the hour, and by the hour for the day. A slot is forgotten
only when all of it is out of the window, so a cap holds over any window and lifts up to one slot
late.
"""

from herdtag.jit import Record, Records, inlined, struct

MINUTE_MS = 60_000
HOUR_MS = 3_600_000

DOSE = struct(counted_to_ms="i8", by_minute=("u2", 61), by_hour=("u2", 25))


@inlined
def take_burst(dose: Record, now_ms: int, per_hour: int, per_day: int) -> bool:
    """Count one more burst, if both caps allow it. Return whether they did."""
    in_hour = _slide(dose.by_minute, dose.counted_to_ms // MINUTE_MS, now_ms // MINUTE_MS)
    in_day = _slide(dose.by_hour, dose.counted_to_ms // HOUR_MS, now_ms // HOUR_MS)
    dose.counted_to_ms = now_ms
    if in_hour >= per_hour or in_day >= per_day:
        return False
    dose.by_minute[now_ms // MINUTE_MS % len(dose.by_minute)] += 1
    dose.by_hour[now_ms // HOUR_MS % len(dose.by_hour)] += 1
    return True


@inlined
def _slide(counts: Records, last_slot: int, slot: int) -> int:
    """Clear the slots that have begun since `last_slot`, and return the sum of all."""
    for step in range(min(slot - last_slot, len(counts))):
        counts[(slot - step) % len(counts)] = 0
    total = 0
    for position in range(len(counts)):
        total += counts[position]
    return total
