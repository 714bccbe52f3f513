"""Users' commands to a demo, held in memory until it polls. No command names a cow."""

import threading
import time
from typing import Literal

from herdtag_server.store.database import ConflictError

Condition = Literal["ill", "lame", "oestrus", "healthy"]

_POLL_TIMEOUT_S = 5.0  # a demo polls each second
_MAX_QUEUED = 100


class CommandQueue:
    """A thread-safe queue that accepts commands only while a demo is polling."""

    def __init__(self) -> None:
        self._waiting: list[Condition] = []
        self._poll_expiry_s = 0.0
        self._lock = threading.Lock()

    @property
    def is_polled(self) -> bool:
        """Whether a demo is there to take a command."""
        return time.monotonic() < self._poll_expiry_s

    def put(self, condition: Condition) -> None:
        """Ask for a random cow to get a condition, or with `healthy` for all to be well."""
        with self._lock:
            if not self.is_polled:
                raise ConflictError(
                    "No demo is polling. Start one with `herdtag demo herd=social`."
                )
            if len(self._waiting) >= _MAX_QUEUED:
                raise ConflictError("The demo has not yet taken the earlier commands. Try again.")
            self._waiting.append(condition)

    def drain(self) -> list[Condition]:
        """Return and clear the queued commands, dropping those for a demo that has gone."""
        with self._lock:
            taken, self._waiting = self._waiting if self.is_polled else [], []
            self._poll_expiry_s = time.monotonic() + _POLL_TIMEOUT_S
        return taken
