"""What is tuned when a user gives no intervals."""

from herdtag.errors import InputError
from herdtag.sim import Scenario
from herdtag.study.request import Request


def check_tunable(request: Request, command: str) -> None:
    """Refuse a task that has no goals to trade."""
    if not any(outcome.goal for outcome in request.task.outcomes.values()):
        raise InputError(
            f"`herdtag {command}` does not take task={request.task_name}. Give the same overrides "
            "to `herdtag sweep`, which samples intervals, or use `herdtag compare`."
        )


def default_space(settings: Scenario) -> dict[str, str]:
    """Return the intervals that the chosen controller suggests for its own keys."""
    return settings.controller.search_space()
