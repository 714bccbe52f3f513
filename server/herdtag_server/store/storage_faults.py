"""Work out from a tag's reports when its storage failed and recovered, in any order of arrival.

Only a routine report says whether storage works, so the others change nothing.
"""

import sqlite3

from herdtag_server.store import history
from herdtag_server.store.history import ReportKey
from herdtag_server.store.models import EntryKind
from herdtag_server.store.schema import IS_REAL_REPORT_SQL

ADVICE = "The tag may sound no cues and take no fence, and so not hold the cow. Replace the tag."

_KINDS: dict[bool, EntryKind] = {True: "storage_fault", False: "storage_recovered"}
_ROUTINE = (
    "SELECT storage_fault, tag, time_ms, uplink FROM reports "
    f"WHERE tag = ? AND event = 'routine' AND {IS_REAL_REPORT_SQL}"
)
_EARLIER = "AND (time_ms, uplink) < (?, ?) ORDER BY time_ms DESC, uplink DESC LIMIT 1"
_LATER = "AND (time_ms, uplink) > (?, ?) ORDER BY time_ms, uplink LIMIT 1"
_ENTRIES = "FROM history INDEXED BY history_by_tag WHERE tag = ? AND kind = ?"


def update_storage(driver: sqlite3.Connection, report: ReportKey, has_fault: bool) -> None:
    """Bring the history and the tag's row in line with a routine report that was just stored."""
    earlier = driver.execute(f"{_ROUTINE} {_EARLIER}", report).fetchone()
    if has_fault == bool(earlier and earlier[0]):
        return
    later = driver.execute(f"{_ROUTINE} {_LATER}", report).fetchone()
    if later is None:
        _record_change(driver, report, has_fault)
        _set_tag(driver, report[0], has_fault)
    elif later[0] == has_fault:  # the entry keeps its id, so that it is not notified twice
        driver.execute(
            "UPDATE history SET time_ms = ?5, uplink = ?6, end_ms = iif(?7, end_ms, ?5) "
            "WHERE tag = ?1 AND time_ms = ?2 AND uplink = ?3 AND kind = ?4",
            (*later[1:], _KINDS[has_fault], *report[1:], has_fault),
        )
        _set_end(driver, report)
    else:
        _record_change(driver, report, has_fault)
        _record_change(driver, later[1:], not has_fault)
        if not has_fault:  # the second part of the fault ends where the whole did
            _set_end(driver, (*later[1:3], later[3] + 1))


def rebuild_storage(driver: sqlite3.Connection) -> None:
    """Record each tag's faults afresh, from all its reports."""
    driver.execute("DELETE FROM history WHERE kind IN (?, ?)", tuple(_KINDS.values()))
    for (tag,) in driver.execute("SELECT DISTINCT tag FROM reports WHERE storage_fault").fetchall():
        had_fault = False
        in_order = driver.execute(f"{_ROUTINE} ORDER BY time_ms, uplink", (tag,)).fetchall()
        for has_fault, _, time_ms, uplink in in_order:
            if has_fault != had_fault:
                _record_change(driver, (tag, time_ms, uplink), had_fault := bool(has_fault))
        _set_tag(driver, tag, had_fault)


def _record_change(driver: sqlite3.Connection, report: ReportKey, has_fault: bool) -> None:
    history.add_from_tag(driver, _KINDS[has_fault], report, ADVICE * has_fault)
    if not has_fault:
        _set_end(driver, report)


def _set_end(driver: sqlite3.Connection, before: ReportKey) -> None:
    """End the last fault that began before a report at the next recovery, if there is one."""
    tag = before[0]
    last_fault = f"SELECT id, time_ms, uplink {_ENTRIES} {_EARLIER}"
    if fault := driver.execute(last_fault, (tag, "storage_fault", *before[1:])).fetchone():
        driver.execute(
            f"UPDATE history SET end_ms = (SELECT time_ms {_ENTRIES} {_LATER}) WHERE id = ?",
            (tag, "storage_recovered", *fault[1:], fault[0]),
        )


def _set_tag(driver: sqlite3.Connection, tag: int, has_fault: bool) -> None:
    driver.execute("UPDATE tags SET storage_fault = ? WHERE number = ?", (has_fault, tag))
