"""The browsers that are signed in. A session outlasts a restart, but not a change of token."""

import hmac
import secrets

import sqlalchemy as sa

from herdtag_server.store.clock import DAY_MS, wall_ms
from herdtag_server.store.database import Database
from herdtag_server.store.schema import sessions

SESSION_MS = 30 * DAY_MS


class Sessions:
    """The stored sessions, with a copy in memory so that checking one never waits for the disk."""

    def __init__(self, db: Database) -> None:
        self._db, self._key = db, (db.settings.token or "").encode()
        with db.reading() as connection:
            rows = connection.execute(sa.select(sessions))
            self._expiries_ms: dict[str, int] = {row.digest: row.expiry_ms for row in rows}

    def start(self) -> str:
        """Start a session, and return the secret for its cookie."""
        secret, now_ms = secrets.token_urlsafe(32), wall_ms()
        digest, expiry_ms = self._digest(secret), now_ms + SESSION_MS
        with self._db.writing() as connection:
            connection.execute(sessions.delete().where(sessions.c.expiry_ms <= now_ms))
            connection.execute(sessions.insert().values(digest=digest, expiry_ms=expiry_ms))
        self._expiries_ms[digest] = expiry_ms
        return secret

    def is_active(self, secret: str) -> bool:
        """Return whether a cookie's session was started, and has neither ended nor expired."""
        return self._expiries_ms.get(self._digest(secret), 0) > wall_ms()

    def end(self, secret: str) -> None:
        """End a session, if there is one. It stops working even if the disk then fails."""
        if (digest := self._digest(secret)) in self._expiries_ms:
            self._expiries_ms[digest] = 0  # kept until it is deleted, so that a retry deletes it
            with self._db.writing() as connection:
                connection.execute(sessions.delete().where(sessions.c.digest == digest))
            self._expiries_ms.pop(digest, None)

    def _digest(self, secret: str) -> str:
        return hmac.digest(self._key, secret.encode(), "sha256").hex()
