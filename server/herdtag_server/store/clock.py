"""Times, which are stored as whole milliseconds since 1970, and the clocks that tags live by.

For real tags "now" is this computer's clock. The demo's runs ahead, and is for its own tags alone.
"""

import time
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS

DEMO_APPLICATION = "herdtag-demo"  # not imported from the demo, which would load the simulator
MAX_DEMO_AHEAD_MS = 3650 * DAY_MS

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


class Clocks(NamedTuple):
    """The time now. `demo_ms` is never behind `real_ms`."""

    real_ms: int
    demo_ms: int
    has_real: bool
    has_demo: bool

    @property
    def shown_ms(self) -> int:
        """The time for the herd as a whole: the demo's only if its tags are all there are."""
        return self.real_ms if self.has_real else self.demo_ms

    @property
    def in_use(self) -> dict[bool, int]:
        """The time for each kind of tag that there is, by whether it is the demo's."""
        kinds = ((False, self.has_real), (True, self.has_demo))
        return {is_demo: self.demo_ms if is_demo else self.real_ms for is_demo, has in kinds if has}

    def of(self, application: str) -> int:
        """Return the time for a tag of this application."""
        return self.demo_ms if application == DEMO_APPLICATION else self.real_ms


def wall_ms() -> int:
    """Return the time by this computer's clock."""
    return time.time_ns() // 1_000_000


def to_ms(moment: datetime) -> int:
    """Return milliseconds since 1970. A time with no offset is taken as UTC."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MILLISECOND


def from_ms(time_ms: int) -> datetime:
    """Return a time in UTC."""
    return _EPOCH + time_ms * _MILLISECOND
