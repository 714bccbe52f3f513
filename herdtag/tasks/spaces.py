"""What is tuned when a user gives no intervals."""

from collections.abc import Mapping
from typing import Any

_FALLBACK = {
    "controller.warning_m": "interval(3,30)",
    "controller.near_interval_s": "tag(log,interval(1,60))",
    "controller.idle_interval_s": "tag(log,interval(60,1800))",
    "controller.max_speed_m_per_s": "tag(log,interval(0.05,2))",
    "controller.closing_m": "tag(log,interval(0.2,4))",
    "controller.retreat_m": "tag(log,interval(0.5,6))",
}


def default_space(settings: Any) -> Mapping[str, str]:
    """Return the intervals that the chosen controller suggests for its own keys."""
    space: Mapping[str, str] = getattr(settings.controller, "search_space", _FALLBACK.copy)()
    return space
