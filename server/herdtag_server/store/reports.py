"""Store a report, and keep its tag's state and counts true in any order of arrival."""

import sqlite3
from typing import NamedTuple

from herdtag.tag.wire import FLAG_FENCE_ACK, FLAG_SETTINGS_ODD, Report
from herdtag.tag.wire.settings_message import CEILINGS
from herdtag_server.store import acknowledgements, counts, escapes, history, storage_faults
from herdtag_server.store.clock import HOUR_MS
from herdtag_server.store.counts import NewCounts
from herdtag_server.store.models import EntryKind
from herdtag_server.store.schema import IS_REAL_REPORT_SQL

# Both assumed. They are apart so that a cell that is charged each day does not flicker.
LOW_BATTERY_PERCENT, _RECOVERED_PERCENT = 20, 30

_, _MAX_BURSTS_PER_HOUR = CEILINGS["bursts_per_hour"]
_HELD_FLAGS = FLAG_FENCE_ACK | FLAG_SETTINGS_ODD
_SELECT_STORED = (
    "SELECT time_ms, cues, turns, fence_id, event, state, shape, uplink, new_cues, new_turns, "
    f"spread_ms FROM reports WHERE tag = ? AND {IS_REAL_REPORT_SQL}"
)


class Arrival(NamedTuple):
    """A stored uplink. The first three fields are its key in the tables of what it said."""

    tag: int
    time_ms: int
    uplink: int
    is_demo: bool
    simulated: bool


class Reported(NamedTuple):
    """What is compared between one report and the next. Its counts are modulo 256."""

    time_ms: int
    cues: int
    turns: int
    fence_id: int
    event: str
    state: str
    shape: int | None = None


class Stored(NamedTuple):
    """A row of `reports`."""

    reported: Reported
    uplink: int
    new: NewCounts


def add_report(driver: sqlite3.Connection, arrival: Arrival, report: Report) -> None:
    """Add a report. One that is late joins the track and the counts, and leaves the tag's state."""
    tag, time_ms, _, is_demo, simulated = arrival
    row = driver.execute(
        "SELECT report_ms, cues, turns, tags.fence_id, last_event, state, shape, simulated, "
        "cues_day, low_battery, storage_fault, a.fence_id, a.acked, s.revision, s.acked FROM tags "
        "LEFT JOIN assignments a ON a.tag = number LEFT JOIN tag_settings s ON s.tag = number "
        "WHERE number = ?",
        (tag,),
    ).fetchone()
    before = newest = None if row[0] is None or row[7] else Reported._make(row[:7])
    has_cues, had_low_battery, had_storage_fault = row[8:11]
    assigned_id, fence_acked, revision, settings_acked = row[11:]
    if simulated:  # it says nothing of a real cow, or of what a real tag holds
        _insert(driver, arrival, report, NewCounts(), None)
        if not newest:
            _update_tag(driver, arrival, report, None)
        return
    after = None
    if newest and time_ms < newest.time_ms:
        before, after = _read_neighbours(driver, tag, time_ms)

    shape = None
    if assigned_id is not None and report.fence_id:
        shape = _find_shape(driver, arrival, report.fence_id, before, after)
    this = Reported(
        time_ms, report.cues, report.turns, report.fence_id, report.event, report.state, shape
    )
    new = count_between(before, this)
    _insert(driver, arrival, report, new, shape)
    if new.cues or new.turns:
        counts.add_new_counts(driver, is_demo, time_ms, new)
    if after:
        recount_report(driver, tag, is_demo, this, after)
        _update_position_if_newer(driver, tag, time_ms, report)
    else:
        _update_tag(driver, arrival, report, shape)
    if _may_change_escapes(before, this, is_late=bool(after)):
        escapes.update_escapes(driver, tag, is_demo, arrival[1:3])
    if report.event == "routine" and (after or report.storage_fault != had_storage_fault):
        storage_faults.update_storage(driver, arrival[:3], report.storage_fault)
    is_new_hour = before and before.time_ms // HOUR_MS != time_ms // HOUR_MS
    if after or new.cues or (has_cues and is_new_hour):
        counts.update_tag_doses(driver, tag, newest.time_ms if newest and after else time_ms)
    if after:
        return

    record_battery(driver, arrival[:3], report.battery_percent, had_low_battery)
    has_fence = report.fence_id == assigned_id and bool(report.flags & FLAG_FENCE_ACK)
    if assigned_id is not None and not (fence_acked and has_fence):
        acknowledgements.update_fence(driver, arrival[:3], has_fence, is_first=not newest)
    if revision is not None:
        has_settings = bool(report.flags & FLAG_SETTINGS_ODD) == revision % 2
        was_wiped = _was_wiped(before, report)
        if was_wiped or not (settings_acked and has_settings):
            acknowledgements.update_settings(driver, arrival[:3], has_settings, was_wiped)


def count_between(before: Reported | None, after: Reported) -> NewCounts:
    """Return the bursts and turns between two reports. A tag that was wiped starts again at 0."""
    if not before or not any(after[1:4]):
        return NewCounts()
    gap_ms = after.time_ms - before.time_ms
    max_bursts = _MAX_BURSTS_PER_HOUR * (gap_ms // HOUR_MS + 2)
    cues, turns = (after.cues - before.cues) % 256, (after.turns - before.turns) % 256
    if cues > max_bursts or turns > max_bursts:
        cues, turns = after.cues, after.turns
    if not 0 < max(cues, turns) <= max_bursts:
        return NewCounts()
    return NewCounts(cues, turns, gap_ms if gap_ms > HOUR_MS else 0)


def read_reports(driver: sqlite3.Connection, tag: int, rest: str, *values: int) -> list[Stored]:
    """Return a tag's reports. `rest` is SQL that goes on from the WHERE clause."""
    rows = driver.execute(f"{_SELECT_STORED} {rest}", (tag, *values))
    return [Stored(Reported._make(row[:7]), row[7], NewCounts._make(row[8:])) for row in rows]


def recount_report(
    driver: sqlite3.Connection, tag: int, is_demo: bool, before: Reported | None, stored: Stored
) -> None:
    """Count a stored report's bursts again, from another report before it."""
    time_ms, new = stored.reported.time_ms, count_between(before, stored.reported)
    if new != stored.new:
        driver.execute(
            "UPDATE reports SET new_cues = ?, new_turns = ?, spread_ms = ? "
            "WHERE tag = ? AND time_ms = ? AND uplink = ?",
            (*new, tag, time_ms, stored.uplink),
        )
        counts.add_new_counts(driver, is_demo, time_ms, stored.new, -1)
        counts.add_new_counts(driver, is_demo, time_ms, new)


def record_battery(
    driver: sqlite3.Connection, report: history.ReportKey, percent: int | None, was_low: bool
) -> None:
    """Record that a tag's newest report shows its battery to have run low, or recovered."""
    if percent is None:
        return
    is_low = percent < _RECOVERED_PERCENT if was_low else percent <= LOW_BATTERY_PERCENT
    if is_low != was_low:
        driver.execute("UPDATE tags SET low_battery = ? WHERE number = ?", (is_low, report[0]))
        kind: EntryKind = "low_battery" if is_low else "battery_recovered"
        history.add_from_tag(driver, kind, report, detail=f"{percent}%")


def _insert(
    driver: sqlite3.Connection, arrival: Arrival, report: Report, new: NewCounts, shape: int | None
) -> None:
    driver.execute(
        "INSERT INTO reports (tag, time_ms, uplink, lat, lon, battery, state, event, flags, "
        "fence_id, cues, turns, new_cues, new_turns, spread_ms, shape, storage_fault) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(*arrival[:3], report.lat, report.lon, report.battery_percent, report.state),
            *(report.event, report.flags, report.fence_id, report.cues, report.turns, *new, shape),
            report.storage_fault,
        ),
    )


def _may_change_escapes(before: Reported | None, this: Reported, *, is_late: bool) -> bool:
    was_out = bool(before and escapes.is_out(before.event, before.state))
    return (
        this.event in ("breach", "returned")
        or escapes.is_out(this.event, this.state) != was_out
        or (is_late and (not before or "unplaced" in (before.state, this.state)))
    )


def _was_wiped(before: Reported | None, report: Report) -> bool:
    """A wiped tag has lost its fence without a release, or its counts."""
    is_blank = not (report.fence_id or report.cues or report.turns or report.flags & _HELD_FLAGS)
    return bool(is_blank and before and (before.fence_id or before.cues or before.turns))


def _read_neighbours(
    driver: sqlite3.Connection, tag: int, time_ms: int
) -> tuple[Reported | None, Stored]:
    earlier = read_reports(
        driver, tag, "AND time_ms <= ? ORDER BY time_ms DESC, uplink DESC LIMIT 1", time_ms
    )
    (later,) = read_reports(
        driver, tag, "AND time_ms > ? ORDER BY time_ms, uplink LIMIT 1", time_ms
    )
    return earlier[0].reported if earlier else None, later


def _find_shape(
    driver: sqlite3.Connection,
    arrival: Arrival,
    fence_id: int,
    before: Reported | None,
    after: Stored | None,
) -> int | None:
    """Return the shape that a `fence_id` means. Ids are reused, but never twice running."""
    if before and before.fence_id == fence_id and before.shape:
        return before.shape
    if not before:  # so the tag may have had another fence of that id
        return None
    if after and after.reported.fence_id == fence_id and before.fence_id != fence_id:
        return after.reported.shape
    return history.find_sent_shape(
        driver, arrival.tag, fence_id, arrival.time_ms if after else None
    )


def _update_tag(
    driver: sqlite3.Connection, arrival: Arrival, report: Report, shape: int | None
) -> None:
    driver.execute(
        "UPDATE tags SET seen_ms = max(seen_ms, ?2), report_ms = ?2, "
        "fix_ms = iif(?3 IS NULL, fix_ms, ?2), lat = coalesce(?3, lat), lon = coalesce(?4, lon), "
        "battery = ?5, state = ?6, flags = ?7, fence_id = ?8, cues = ?9, turns = ?10, "
        "last_event = ?11, simulated = ?12, shape = ?13 WHERE number = ?1",
        (
            *(*arrival[:2], report.lat, report.lon, report.battery_percent, report.state),
            *(report.flags, report.fence_id, report.cues, report.turns, report.event),
            *(arrival.simulated, shape),
        ),
    )


def _update_position_if_newer(
    driver: sqlite3.Connection, tag: int, time_ms: int, report: Report
) -> None:
    if report.lat is not None:
        driver.execute(
            "UPDATE tags SET fix_ms = ?2, lat = ?3, lon = ?4 "
            "WHERE number = ?1 AND coalesce(fix_ms < ?2, 1)",
            (tag, time_ms, report.lat, report.lon),
        )
