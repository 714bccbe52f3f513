"""Send the history's alerts to Apprise addresses, in groups.

Each address has its own place in the history, which moves on only once a message is accepted. So
nothing is lost in a restart, and only a crash between those two steps repeats a message.
"""

import hashlib
import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from herdtag.errors import InputError
from herdtag.words import counted
from herdtag_server.social.models import CAVEAT
from herdtag_server.store import history, watching
from herdtag_server.store.database import Database
from herdtag_server.store.models import Entry, EntryKind
from herdtag_server.store.tags import name_some

if TYPE_CHECKING:
    from apprise import Apprise

POLL_S = 1.0
QUIET_S = 3.0  # a message waits until nothing has happened for this long,
MAX_HOLD_S = 20.0  # or for this long at most
FIRST_RETRY_S, _MAX_RETRY_S = 5.0, 300.0

_MAX_ENTRIES = 50_000  # in one message
_MAX_LINES, _MAX_NAMED = 20, 50
_URGENT: tuple[EntryKind, ...] = (
    "breach",
    "storage_fault",
    "silent",
    "health_alert",
    "collar_still",
    "transport",
    "low_battery",
)

_log = logging.getLogger(__name__)


class Notifier:
    """Sends to one address."""

    def __init__(self, db: Database, service: "Apprise", digest: str, last_entry: int) -> None:
        self._db, self._service = db, service
        self._digest, self._last_entry = digest, last_entry
        self._waiting: list[Entry] = []
        self._first_s = self._last_s = 0.0
        self._failures = 0

    def send_due(self, _: object = None) -> float:
        """Send what has waited long enough, and return the seconds until the next call."""
        now_s, after = time.monotonic(), self._waiting[-1].id if self._waiting else self._last_entry
        if found := history.list_news(self._db, after, _MAX_ENTRIES - len(self._waiting)):
            self._first_s, self._last_s = self._first_s if self._waiting else now_s, now_s
            self._waiting += found
        if not self._waiting or now_s < min(self._last_s + QUIET_S, self._first_s + MAX_HOLD_S):
            return POLL_S
        title, body = format_message(self._waiting)
        kind = "warning" if any(entry.kind in _URGENT for entry in self._waiting) else "info"
        if not self._service.notify(body, title, notify_type=kind, body_format="text"):
            wait_s: float = min(FIRST_RETRY_S * 2 ** min(self._failures, 10), _MAX_RETRY_S)
            self._failures += 1
            _log.warning("A notification was not delivered. Trying again in %.0f s.", wait_s)
            return wait_s
        self._last_entry, self._waiting, self._failures = self._waiting[-1].id, [], 0
        watching.record_notified(self._db, self._digest, self._last_entry)
        return POLL_S


def create_notifiers(db: Database) -> list[Notifier]:
    """Return one for each address in the settings, or refuse an address that Apprise cannot use."""
    services = {}
    for place, address in enumerate(db.settings.notify, 1):
        from apprise import Apprise  # slow to import

        if not (service := Apprise()).add(address):  # it may hold a password, so is not shown
            raise InputError(
                f"Address {place} of HERDTAG_NOTIFY is none that Apprise can use. Give addresses "
                "such as ntfys://TOPIC or jsons://HOST/PATH, with spaces between them."
            )
        services[hashlib.sha256(address.encode()).hexdigest()] = service
    if not services:  # and keep the places, in case the variable was left out by mistake
        return []
    last_entries = watching.start_notifying(db, services)
    return [Notifier(db, each, digest, last_entries[digest]) for digest, each in services.items()]


def format_message(entries: Sequence[Entry]) -> tuple[str, str]:
    """Return a title, which holds no text of users', and a line for each group of like entries."""
    groups: dict[tuple[bool, int, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        urgency = _URGENT.index(entry.kind) if entry.kind in _URGENT else len(_URGENT)
        groups[entry.simulated, urgency, entry.title].append(entry)
    ordered = [groups[key] for key in sorted(groups, key=lambda key: key[:2])]
    lines = [_format_group(group) for group in ordered[:_MAX_LINES]]
    if more := sum(map(len, ordered[_MAX_LINES:])):
        lines.append(f"The Events page has {more:,} more.")
    if any(entry.kind == "health_alert" for entry in entries):
        lines.append(CAVEAT)

    first = ordered[0]
    heading = history.TITLES[first[0].kind].format(fence="a fence", area="the next area")
    if tags := {entry.tag for entry in first if entry.tag}:
        heading += f": {counted(len(tags), 'animal')}"
    simulated = " (simulated)" * first[0].simulated
    return f"herdtag{simulated}: {heading}{', and more' * (len(ordered) > 1)}", "\n".join(lines)


def _format_group(group: Sequence[Entry]) -> str:
    first = min(group, key=lambda entry: entry.time)
    when = f"{first.time.astimezone():%Y-%m-%d %H:%M %Z}"
    line = f"{'Simulated. ' * first.simulated}{first.title}"
    line += f", from {when}" if len(group) > 1 else f", at {when}"
    details = {entry.detail for entry in group}
    names = list(
        dict.fromkeys(
            f"{entry.tag} ({entry.detail})" if entry.detail and len(details) > 1 else entry.tag
            for entry in group
            if entry.tag
        )
    )
    if names:
        line += f": {name_some(names, _MAX_NAMED)}"
    return f"{line}. {first.detail * (len(details) == 1)}".rstrip()
