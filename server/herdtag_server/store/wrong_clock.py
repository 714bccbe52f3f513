"""Move back what was stored while this computer's clock was ahead, once it has been put right.

Otherwise every later report would be taken for a late one, and tags would seem to stand still.
Revisions stay as they are, since a tag takes only one that is higher than its last.
"""

import logging
import sqlite3
from typing import NamedTuple

from herdtag_server.store.clock import DAY_MS, MINUTE_MS, wall_ms
from herdtag_server.store.database import Database, raw_connection
from herdtag_server.store.recount import recount
from herdtag_server.store.schema import IS_DEMO_SQL

_MAX_BACKLOG_MS = 30 * DAY_MS
_IS_REAL = f"tag IN (SELECT number FROM tags WHERE NOT {IS_DEMO_SQL})"
_IS_NOT_DEMO = f"coalesce(tag, 0) NOT IN (SELECT number FROM tags WHERE {IS_DEMO_SQL})"

_log = logging.getLogger(__name__)


class _Error(NamedTuple):
    first_ms: int
    """The earliest wrong time of an uplink."""
    ahead_ms: int


def correct_future_times(db: Database) -> bool:
    """Correct times that are over a day ahead. Return whether any are left, for want of proof."""
    with db.reading() as connection:
        driver = raw_connection(connection)
        is_ahead = f"SELECT 1 FROM tags WHERE seen_ms > ? AND NOT {IS_DEMO_SQL} LIMIT 1"
        if not driver.execute(is_ahead, (wall_ms() + DAY_MS,)).fetchone():
            return False
        if not _find_error(driver):
            return True
    with db.writing() as connection:
        if error := _find_error(driver := raw_connection(connection)):
            _move_back(driver, error)
            recount(connection)
            _log.warning(
                "This computer's clock was %.0f days ahead. The times of that spell are corrected.",
                error.ahead_ms / DAY_MS,
            )
    return False


def _find_error(driver: sqlite3.Connection) -> _Error | None:
    """Return how far the clock was ahead, unless it may instead be behind now."""
    now_ms = wall_ms()
    first_id, last_id, first_ms, last_ms = driver.execute(
        "SELECT min(id), max(id), min(time_ms), max(time_ms) FROM uplinks "
        f"WHERE time_ms > ? AND {_IS_REAL}",
        (now_ms + MINUTE_MS,),
    ).fetchone()
    if first_ms is None or first_ms <= now_ms + DAY_MS:  # the clock made no leap to get there
        return None
    next_ms, has_earlier, disputed_by_ms = driver.execute(
        # The network agrees with the clock now,
        "SELECT (SELECT time_ms FROM uplinks WHERE id > ?2 AND claimed_ms IS NULL "
        f"AND NOT simulated AND {_IS_REAL} ORDER BY id LIMIT 1), "
        # and either the clock leapt from the present, or the network disagreed with it then.
        f"EXISTS (SELECT 1 FROM uplinks WHERE id < ?1 AND {_IS_REAL}), "
        "(SELECT min(time_ms - claimed_ms) FROM uplinks WHERE claimed_ms IS NOT NULL "
        f"AND time_ms >= ?3 AND claimed_ms BETWEEN ?4 AND ?5 AND {_IS_REAL})",
        (first_id, last_id, first_ms, now_ms - _MAX_BACKLOG_MS, now_ms),
    ).fetchone()
    if next_ms is None or not (has_earlier or disputed_by_ms):
        return None
    # With no time of the network's, all that is known is that they came before the next.
    return _Error(first_ms, max(disputed_by_ms or last_ms - next_ms + 1, last_ms - now_ms))


def _move_back(driver: sqlite3.Connection, error: _Error) -> None:
    values = {
        "since": max(error.first_ms - _MAX_BACKLOG_MS, wall_ms() + DAY_MS),
        "ahead": error.ahead_ms,
        "now": wall_ms(),
    }
    wrong = f"FROM uplinks WHERE time_ms > :since AND {_IS_REAL}"
    for table in ("reports", "bursts", "health"):
        driver.execute(
            f"UPDATE {table} SET time_ms = time_ms - :ahead WHERE uplink IN (SELECT id {wrong})",
            values,
        )
    driver.execute(
        "UPDATE uplinks SET claimed_ms = coalesce(claimed_ms, time_ms), time_ms = time_ms - :ahead "
        f"WHERE id IN (SELECT id {wrong})",
        values,
    )
    for table, column, rows in (
        ("history", "time_ms", _IS_NOT_DEMO),
        ("history", "end_ms", _IS_NOT_DEMO),
        ("downlinks", "time_ms", _IS_REAL),
        ("shapes", "changed_ms", "1"),
        ("tags", "monitored_ms", f"NOT {IS_DEMO_SQL}"),
    ):
        driver.execute(
            f"UPDATE {table} SET {column} = min({column} - :ahead, :now) "
            f"WHERE {column} > :since AND {rows}",
            values,
        )
