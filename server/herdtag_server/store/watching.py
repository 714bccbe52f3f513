"""Record what no single uplink says: silences and health alerts, and what has been notified."""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from herdtag_server.store.clock import wall_ms
from herdtag_server.store.database import Database, raw_connection
from herdtag_server.store.history import ENDINGS, NEWS_MS, add_entry
from herdtag_server.store.models import EntryKind
from herdtag_server.store.schema import history, notified
from herdtag_server.store.tags import is_silent_sql, read_clocks, silent_from_sql

_ONGOING = "(SELECT tag FROM history INDEXED BY history_ongoing WHERE kind = ? AND end_ms IS NULL)"


class HealthChange(NamedTuple):
    """The start of a health alert or of a collar's state, with its reasons, or the end."""

    tag: int
    time_ms: int
    kind: EntryKind
    """That of the start."""
    has_begun: bool
    detail: str = ""


def record_silences(db: Database) -> None:
    """Record each tag that has fallen silent or been heard again, and correct ongoing silences."""
    with db.reading() as connection:
        if not _find_silence_changes(db, connection):  # as usual, so take no write lock
            return
    with db.writing() as connection:
        driver = raw_connection(connection)
        for tag, ongoing, is_silent, time_ms, detail in _find_silence_changes(db, connection):
            if is_silent and ongoing:  # late uplinks have changed when and where it was last heard
                correct = "UPDATE history SET time_ms = ?, detail = ? WHERE id = ?"
                driver.execute(correct, (time_ms, detail, ongoing))
            else:
                kind: EntryKind = "silent" if is_silent else "heard"
                add_entry(driver, kind, "server", tag, time_ms, detail=detail)


def renew_ongoing(db: Database) -> None:
    """Make news of an escape, a fault or a low battery that was recorded late, but goes on."""
    find = (
        "SELECT history.id FROM history INDEXED BY history_ongoing JOIN tags ON number = tag WHERE "
        "end_ms IS NULL AND kind IN ('breach', 'storage_fault', 'low_battery') AND NOT is_news "
        "AND report_ms > ?"
    )
    columns = ", ".join(name for name in history.c.keys() if name not in ("id", "is_news"))  # noqa: SIM118
    since_ms = wall_ms() - NEWS_MS
    with db.reading() as connection:
        if not raw_connection(connection).execute(find, (since_ms,)).fetchall():
            return
    with db.writing() as connection:
        driver = raw_connection(connection)
        found = driver.execute(find, (since_ms,)).fetchall()
        # What has been notified goes by id, so it needs a new one.
        driver.executemany(
            f"INSERT INTO history (is_news, {columns}) SELECT 1, {columns} FROM history "
            "WHERE id = ?",
            found,
        )
        driver.executemany("DELETE FROM history WHERE id = ?", found)


def read_health_state(
    db: Database, tags: Collection[int], kind: EntryKind
) -> dict[int, tuple[bool, int]]:
    """Return whether each tag has an ongoing entry of this kind, and up to when that is known."""
    with db.reading() as connection:
        rows = raw_connection(connection).execute(
            f"SELECT number, number IN {_ONGOING}, monitored_ms FROM tags "
            "WHERE number IN (SELECT value FROM json_each(?))",
            (kind, json.dumps(list(tags))),
        )
        return {tag: (bool(is_ongoing), until_ms) for tag, is_ongoing, until_ms in rows}


def record_health(
    db: Database, tags: Collection[int], until_ms: int, changes: Iterable[HealthChange]
) -> None:
    """Record these tags' health alerts and collars' states up to a time."""
    with db.writing() as connection:
        driver = raw_connection(connection)
        for tag, time_ms, kind, has_begun, detail in changes:
            # A cow that has changed herds may be in two replays for a moment.
            (is_ongoing,) = driver.execute(f"SELECT ? IN {_ONGOING}", (tag, kind)).fetchone()
            if has_begun != is_ongoing:
                entry = kind if has_begun else ENDINGS[kind]
                add_entry(driver, entry, "health monitor", tag, time_ms, detail=detail)
        driver.execute(
            "UPDATE tags SET monitored_ms = max(monitored_ms, ?) "
            "WHERE number IN (SELECT value FROM json_each(?))",
            (until_ms, json.dumps(list(tags))),
        )


def start_notifying(db: Database, digests: Collection[str]) -> dict[str, int]:
    """Return the last entry that each address has had. A new one starts from now."""
    with db.writing() as connection:
        connection.execute(notified.delete().where(notified.c.digest.not_in(digests)))
        newest = connection.scalar(sa.select(sa.func.max(history.c.id))) or 0
        for digest in digests:
            insert = sqlite.insert(notified).values(digest=digest, entry=newest)
            connection.execute(insert.on_conflict_do_nothing())
        return dict(connection.execute(sa.select(notified)).all())


def record_notified(db: Database, digest: str, entry: int) -> None:
    """Record that an address has had all the entries up to this id."""
    with db.writing() as connection:
        connection.execute(notified.update().where(notified.c.digest == digest).values(entry=entry))


def _find_silence_changes(
    db: Database, connection: sa.Connection
) -> list[tuple[int, int | None, bool, int, str]]:
    """Return each tag whose ongoing silence, if any, is not as recorded, and what is right."""
    is_silent = is_silent_sql(db, read_clocks(db, connection))
    recorded = "SELECT * FROM history INDEXED BY history_ongoing WHERE kind = ? AND end_ms IS NULL"
    return (
        raw_connection(connection)
        .execute(
            f"SELECT number, entry.id, {is_silent} AS is_silent, "
            f"iif({is_silent}, {silent_from_sql(db)}, seen_ms) AS right_ms, "
            f"iif({is_silent} AND state = 'escaped', ?, '') AS right_detail "
            f"FROM tags LEFT JOIN ({recorded}) AS entry ON entry.tag = number "
            "WHERE iif(entry.id IS NULL, is_silent, "
            "NOT is_silent OR (entry.time_ms, entry.detail) != (right_ms, right_detail))",
            ("The cow was last reported escaped.", "silent"),
        )
        .fetchall()
    )
