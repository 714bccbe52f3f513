"""Work out from a tag's reports when its cow escaped and returned, in any order of arrival."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from herdtag_server.store import counts, history
from herdtag_server.store.models import EntryKind
from herdtag_server.store.schema import IS_REAL_REPORT_SQL

_Key = tuple[int, int]  # a report's time and uplink
_FIRST, _LAST = (-1 << 62, 0), (1 << 62, 0)

_REPORTS = f"FROM reports WHERE tag = ? AND {IS_REAL_REPORT_SQL} AND (time_ms, uplink)"
_IS_IN = "(event = 'returned' OR event != 'breach' AND state NOT IN ('escaped', 'unplaced'))"


class _Crossing(NamedTuple):
    kind: EntryKind
    time_ms: int
    uplink: int
    end_ms: int | None


def is_out(event: str, state: str) -> bool:
    """An event may be older than the state beside it, and then the next event is to follow."""
    return event == "breach" or (event != "returned" and state == "escaped")


def update_escapes(
    driver: sqlite3.Connection, tag: int, is_demo: bool, around: _Key | None = None
) -> None:
    """Bring the history in line with all of a tag's reports, or with those around a new one."""
    start, end = _FIRST, _LAST
    if around:  # nothing changes beyond a report that has the cow in
        nearest = (
            f"SELECT time_ms, uplink {_REPORTS} {{}} (?, ?) AND {_IS_IN} ORDER BY {{}} LIMIT 1"
        )
        earlier, later = nearest.format("<", "1 DESC, 2 DESC"), nearest.format(">", "1, 2")
        start = driver.execute(earlier, (tag, *around)).fetchone() or start
        end = driver.execute(later, (tag, *around)).fetchone() or end
    span, values = "> (?, ?) AND (time_ms, uplink) <= (?, ?) ORDER BY 2, 3", (tag, *start, *end)
    rows = driver.execute(
        f"SELECT event, time_ms, uplink, state {_REPORTS} {span}", values
    ).fetchall()
    crossings = _list_crossings(rows)
    for kind in ("breach", "returned"):
        stored = driver.execute(
            "SELECT id, time_ms, uplink, end_ms FROM history "
            f"WHERE tag = ? AND +kind = '{kind}' AND (time_ms, uplink) {span}",
            values,
        )
        entries = {_Crossing(kind, *row): entry for entry, *row in stored}
        _replace(driver, tag, is_demo, entries, [c for c in crossings if c.kind == kind])
    if rows and rows[-1][-1] == "unplaced" and end == _LAST:  # a restart ends no escape
        state = "escaped" if crossings and crossings[-1].end_ms is None else "unplaced"
        driver.execute("UPDATE tags SET state = ? WHERE number = ?", (state, tag))


def _list_crossings(reports: Iterable[tuple[str, int, int, str]]) -> list[_Crossing]:
    """Return those that reports tell of, or show to have been in a lost one."""
    found: list[_Crossing] = []
    was_out = has_restarted = False
    for event, time_ms, uplink, state in reports:
        if state == "unplaced" and event not in ("breach", "returned"):
            has_restarted = True  # so it will report afresh a cow that is still out
            continue
        is_now_out = is_out(event, state)
        has_left = is_now_out and (not was_out or (event == "breach" and not has_restarted))
        if was_out and (has_left or not is_now_out):
            found[-1] = found[-1]._replace(end_ms=time_ms)
        if has_left:
            found.append(_Crossing("breach", time_ms, uplink, None))
        elif event == "returned" or (was_out and not is_now_out and state != "no_fence"):
            found.append(_Crossing("returned", time_ms, uplink, time_ms))
        was_out, has_restarted = is_now_out, False
    return found


def _replace(
    driver: sqlite3.Connection,
    tag: int,
    is_demo: bool,
    entries: dict[_Crossing, int],
    crossings: list[_Crossing],
) -> None:
    """An entry that a late report moves keeps its id, so that it is not notified twice."""

    def count(crossing: _Crossing, change: int) -> None:
        if crossing.kind == "breach":
            counts.add_to_minute(driver, is_demo, crossing.time_ms, "breaches", change)

    kept = {crossing.uplink for crossing in crossings}
    same = {old.uplink: old for old in entries}
    spare = [old for old in entries if old.uplink not in kept]
    for new in crossings:
        if new in entries:
            continue
        count(new, 1)
        report = (tag, new.time_ms, new.uplink)
        if old := same.get(new.uplink) or (spare.pop(0) if spare else None):
            count(old, -1)
        entry = entries[old] if old else history.add_from_tag(driver, new.kind, report)
        driver.execute(
            "UPDATE history SET time_ms = ?, uplink = ?, end_ms = ? WHERE id = ?", (*new[1:], entry)
        )
    for old in spare:
        count(old, -1)
        driver.execute("DELETE FROM history WHERE id = ?", (entries[old],))
