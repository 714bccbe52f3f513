"""Queue a fence or settings for a tag so that its report can acknowledge them, and read that.

A report shows a fence by its id, which is one byte, and settings by their revision's parity alone.
"""

import sqlite3
from collections.abc import Mapping, Sequence

from herdtag.tag.wire import FENCE_PORT, FLAG_SETTINGS_ODD, SettingsMessage
from herdtag.tag.wire.fragments import HEADER_BYTES, LENGTH_BYTES
from herdtag_server.store import history
from herdtag_server.store.clock import wall_ms
from herdtag_server.store.history import ReportKey
from herdtag_server.store.models import EntryKind

MAX_FENCE_ID = 255

_RECENT_DOWNLINKS = 200  # under MAX_FENCE_ID, so that an id is always free
_COUNT_WINDOW = "SET acked = ?, windows_owed = max(windows_owed - 1, 0) WHERE tag = ?"


def with_fence_id(message: bytes, fence_id: int) -> bytes:
    """Return a fence's message with another `fence_id`, which is its first byte."""
    return bytes([fence_id]) + message[1:]


def queue_fence(driver: sqlite3.Connection, tag: int, fence: int | None, message: bytes) -> int:
    """Start sending a fence's message from its first fragment. Return the id that it goes under."""
    return _reset_fence(driver, tag, fence, message, _ids_in_use(driver, tag))


def queue_settings(driver: sqlite3.Connection, tag: int, message: bytes, controller: str) -> None:
    """Start sending settings, under a revision whose parity the tag does not show."""
    flags, is_ambiguous = driver.execute(
        "SELECT flags, report_ms IS NULL OR coalesce(NOT acked AND (sent OR is_ambiguous), 0) "
        "FROM tags LEFT JOIN tag_settings ON tag = number WHERE number = ?",
        (tag,),
    ).fetchone()
    revision = _next_revision(driver, "tag_settings", tag)
    revision += revision % 2 == bool(flags & FLAG_SETTINGS_ODD)
    driver.execute(
        "INSERT OR REPLACE INTO tag_settings (tag, message, controller, revision, is_ambiguous, "
        "acked) VALUES (?, ?, ?, ?, ?, 0)",
        (tag, message, controller, revision, is_ambiguous),
    )


def update_fence(
    driver: sqlite3.Connection, report: ReportKey, holds_it: bool, *, is_first: bool
) -> None:
    """Update a tag's assignment from its newest report, unless both say that it has its fence."""
    tag = report[0]
    fence, message, acked, earlier, shape = driver.execute(
        "SELECT fence, message, acked, earlier_shape, coalesce(earlier_shape, shape_number) "
        "FROM assignments LEFT JOIN fences ON id = fence WHERE tag = ?",
        (tag,),
    ).fetchone()
    is_id_collision = holds_it and is_first and message[0]  # nobody knew what it held before
    if is_id_collision or acked:  # or else it was wiped, or sent another fence by hand
        fence_id = _reset_fence(driver, tag, fence, message, message[:1] if is_id_collision else [])
        driver.execute("UPDATE assignments SET earlier_shape = ? WHERE tag = ?", (earlier, tag))
        why = "It showed that id already." if is_id_collision else "It no longer reported it."
        kind: EntryKind = "resent" if fence else "released"
        history.add_entry(driver, kind, "server", tag, shape=shape, fence_id=fence_id, detail=why)
        return
    driver.execute(f"UPDATE assignments {_COUNT_WINDOW}", (holds_it, tag))
    if holds_it:
        history.add_from_tag(driver, "acknowledged" if fence else "release_acknowledged", report)


def update_settings(
    driver: sqlite3.Connection, report: ReportKey, shows_parity: bool, was_wiped: bool
) -> None:
    """Update a tag's settings from its newest report, unless both say that it has them."""
    tag = report[0]
    acked, is_ambiguous, message, controller = driver.execute(
        "SELECT acked, is_ambiguous OR NOT sent, message, controller FROM tag_settings "
        "WHERE tag = ?",
        (tag,),
    ).fetchone()
    has_lost_them = acked or was_wiped
    if has_lost_them or (shows_parity and is_ambiguous):  # the parity may be of earlier ones
        driver.execute("UPDATE tag_settings SET acked = 1 WHERE tag = ?", (tag,))
        queue_settings(driver, tag, message, controller)
        if has_lost_them:
            _set_held_settings(driver, tag, {})
            detail = f"It no longer reported them: {controller}"
            history.add_entry(driver, "settings_sent", "server", tag, detail=detail)
        return
    driver.execute(f"UPDATE tag_settings {_COUNT_WINDOW}", (shows_parity, tag))
    if shows_parity:
        _set_held_settings(driver, tag, SettingsMessage.decode(message).changes)
        history.add_from_tag(driver, "settings_acknowledged", report, controller)


def _set_held_settings(driver: sqlite3.Connection, tag: int, held: Mapping[str, int]) -> None:
    names = ("report_interval_ms", "warning_cm", "bursts_per_hour", "bursts_per_day")
    driver.execute(
        "UPDATE tags SET (report_interval_ms, warning_cm, cap_hour, cap_day) = (?, ?, ?, ?) "
        "WHERE number = ?",
        (*map(held.get, names), tag),
    )


def _ids_in_use(driver: sqlite3.Connection, tag: int) -> list[int | None]:
    """Return the ids that a tag shows, or may yet show for fences that are on their way."""
    *ids, acked = driver.execute(
        "SELECT tags.fence_id, assignments.fence_id, acked FROM tags "
        "LEFT JOIN assignments ON tag = number WHERE number = ?",
        (tag,),
    ).fetchone()
    if acked:  # so it will ignore all that was sent before
        return list(ids)
    sent = driver.execute(
        "SELECT payload FROM downlinks WHERE tag = ? AND port = ? ORDER BY time_ms DESC LIMIT ?",
        (tag, FENCE_PORT, _RECENT_DOWNLINKS),
    )
    first_fragments = (payload for (payload,) in sent if payload[HEADER_BYTES - 1] == 0)
    return [*ids, *(payload[HEADER_BYTES + LENGTH_BYTES] for payload in first_fragments)]


def _reset_fence(
    driver: sqlite3.Connection,
    tag: int,
    fence: int | None,
    message: bytes,
    in_use: Sequence[int | None],
) -> int:
    fence_id = message[0]
    while fence_id and fence_id in in_use:  # a tag that missed it would acknowledge that id too
        fence_id = fence_id % MAX_FENCE_ID + 1
    revision = _next_revision(driver, "assignments", tag)
    driver.execute(
        "INSERT OR REPLACE INTO assignments (tag, fence, fence_id, message, revision, acked) "
        "VALUES (?, ?, ?, ?, ?, 0)",
        (tag, fence, fence_id, with_fence_id(message, fence_id), revision),
    )
    return fence_id


def _next_revision(driver: sqlite3.Connection, table: str, tag: int) -> int:
    """Revisions follow the clock, so that tags still accept them after a database is deleted."""
    (last,) = driver.execute(f"SELECT max(revision) FROM {table} WHERE tag = ?", (tag,)).fetchone()
    return max(wall_ms() // 1000, int(last or 0) + 1)
