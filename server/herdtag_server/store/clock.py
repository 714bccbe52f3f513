"""Times are stored as whole milliseconds since 1970."""

import time
from datetime import UTC, datetime, timedelta

MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS
MAX_AHEAD_MS = 3650 * DAY_MS  # the demo's clock runs fast

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def wall_ms() -> int:
    """Return the time by this computer's clock."""
    return time.time_ns() // 1_000_000


def to_ms(moment: datetime) -> int:
    """Return milliseconds since 1970. A time with no offset is taken as UTC."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MILLISECOND


def from_ms(time_ms: int) -> datetime:
    """Return a time in UTC."""
    return _EPOCH + time_ms * _MILLISECOND
