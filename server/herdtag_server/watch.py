"""Watch the herd while no page is open: for silences and illness, to move it, and to notify."""

import contextlib
from collections.abc import Iterable, Iterator

from herdtag_server.background import repeating
from herdtag_server.networks.notify import Notifier
from herdtag_server.social.monitors import HerdMonitors
from herdtag_server.store.database import Database
from herdtag_server.store.moves import follow_plan
from herdtag_server.store.watching import record_silences, renew_ongoing
from herdtag_server.store.wrong_clock import correct_future_times

_SILENCE_INTERVAL_S, _HEALTH_INTERVAL_S, _PLAN_INTERVAL_S = 2.0, 5.0, 2.0
_CLOCK_INTERVAL_S, _DOUBTFUL_CLOCK_INTERVAL_S = 2.0, 10.0  # a doubt has every uplink read


@contextlib.contextmanager
def watch_in_background(
    db: Database, monitors: HerdMonitors, notifiers: Iterable[Notifier]
) -> Iterator[None]:
    """Keep a thread for each job, so that an address that hangs holds up nothing else."""

    def check_silences(_: object) -> float:
        record_silences(db)
        renew_ongoing(db)
        return _SILENCE_INTERVAL_S

    def check_health(_: object) -> float:
        monitors.update_all()
        return _HEALTH_INTERVAL_S

    def check_plan(_: object) -> float:
        follow_plan(db)
        return _PLAN_INTERVAL_S

    def check_clock(_: object) -> float:
        return _DOUBTFUL_CLOCK_INTERVAL_S if correct_future_times(db) else _CLOCK_INTERVAL_S

    with contextlib.ExitStack() as running:
        running.enter_context(repeating("Checking the clock", check_clock))
        running.enter_context(repeating("Looking for silent tags", check_silences))
        running.enter_context(repeating("Monitoring health", check_health))
        running.enter_context(repeating("Following the grazing plan", check_plan))
        for notifier in notifiers:
            running.enter_context(repeating("Notifying", notifier.send_due))
        yield
