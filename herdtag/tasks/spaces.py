"""What is tuned when a user gives no intervals."""

from herdtag.sim import Scenario


def default_space(settings: Scenario) -> dict[str, str]:
    """Return the intervals that the chosen controller suggests for its own keys."""
    return settings.controller.search_space()
