"""Write the monitor's alerts, and what it finds of collars, into the history."""

import numpy as np

from herdtag.social.health import LEVELS, Assessment
from herdtag.social.health.collars import STILL, TRANSPORT, WORN
from herdtag_server.store.database import Database
from herdtag_server.store.herds import Herd
from herdtag_server.store.models import EntryKind
from herdtag_server.store.watching import HealthChange, read_health_state, record_health

_KINDS: tuple[EntryKind, ...] = ("health_alert", "collar_still", "transport")


class HealthRecorder:
    """Stores each start and end once, however often the same hours are replayed."""

    def __init__(self, db: Database, herd: Herd) -> None:
        self._db, self._tags = db, list(herd.tags)
        known = [read_health_state(db, self._tags, kind) for kind in _KINDS]
        self._is_ongoing = np.array([[each[tag][0] for tag in self._tags] for each in known])
        self._recorded_ms = np.array([known[0][tag][1] for tag in self._tags])
        self._changes: list[HealthChange] = []
        self._until_ms = 0

    def add(self, now: Assessment) -> None:
        """Note what has changed at this tick."""
        time_ms, is_scored = round(1000 * now.graph.time_s), ~np.isnan(now.score)
        is_alert = now.level == LEVELS.index("alert")
        is_ongoing = np.array([is_alert, now.collar == STILL, now.collar == TRANSPORT])
        # A replay knows nothing of a cow until it has had news of it.
        is_known = np.array([is_scored, *[is_scored | (now.collar != WORN)] * 2])
        is_new = (self._recorded_ms < time_ms) & is_known & (is_ongoing != self._is_ongoing)
        for row, animal in np.argwhere(is_new).tolist():
            self._is_ongoing[row, animal] = has_begun = bool(is_ongoing[row, animal])
            detail = _describe(now, animal, _KINDS[row]) if has_begun else ""
            change = HealthChange(self._tags[animal], time_ms, _KINDS[row], has_begun, detail)
            self._changes.append(change)
        self._until_ms = time_ms

    def save(self) -> None:
        """Store what has been noted."""
        if self._until_ms:
            record_health(self._db, self._tags, self._until_ms, self._changes)
            self._changes, self._until_ms = [], 0


def _describe(now: Assessment, animal: int, kind: EntryKind) -> str:
    if kind == "health_alert":
        return f"Suspected {now.suspected(animal)} ({'; '.join(now.reasons(animal))})."
    return "It has come off, or the cow is down." if kind == "collar_still" else ""
