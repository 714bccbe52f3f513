"""Store a report, and keep its tag's state, counts and escapes true in any order of arrival."""

import sqlite3
from typing import NamedTuple

from herdtag.tag.wire import FLAG_FENCE_ACK, FLAG_SETTINGS_ODD, Report
from herdtag.tag.wire.settings_message import CEILINGS
from herdtag_server.store import acknowledgements, counts, history
from herdtag_server.store.clock import HOUR_MS
from herdtag_server.store.counts import NewCounts
from herdtag_server.store.models import EntryKind

# Both assumed. They are apart so that a cell that is charged each day does not flicker.
LOW_BATTERY_PERCENT, _RECOVERED_PERCENT = 20, 30

_, _MAX_BURSTS_PER_HOUR = CEILINGS["bursts_per_hour"]
_IS_OUT_SQL = "(event = 'breach' OR event != 'returned' AND state = 'escaped')"
_SELECT_STORED = (
    "SELECT r.time_ms, cues, turns, fence_id, simulated, event, state, shape, uplink, new_cues, "
    "new_turns, spread_ms FROM reports r JOIN uplinks u ON u.id = uplink WHERE r.tag = ?"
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
    simulated: bool
    event: str
    state: str
    shape: int | None = None

    @property
    def is_out(self) -> bool:
        """An event may be older than the state beside it, and then the next event is to follow."""
        return self.event == "breach" or (self.event != "returned" and self.state == "escaped")


class Stored(NamedTuple):
    """A row of `reports`."""

    reported: Reported
    uplink: int
    new: NewCounts


def add_report(driver: sqlite3.Connection, arrival: Arrival, report: Report) -> None:
    """Add a report. One that is late joins the track and the counts, and leaves the tag's state."""
    tag, time_ms, _, is_demo, simulated = arrival
    row = driver.execute(
        "SELECT report_ms, cues, turns, tags.fence_id, simulated, last_event, state, shape, "
        "cues_day, low_battery, a.fence_id, a.acked, s.revision, s.acked FROM tags "
        "LEFT JOIN assignments a ON a.tag = number LEFT JOIN tag_settings s ON s.tag = number "
        "WHERE number = ?",
        (tag,),
    ).fetchone()
    before = newest = None if row[0] is None else Reported._make(row[:8])
    has_cues, had_low_battery, assigned_id, fence_acked, revision, settings_acked = row[8:]
    after = None
    if newest and time_ms < newest.time_ms:
        before, after = _read_neighbours(driver, tag, time_ms)

    shape = None
    if assigned_id is not None and report.fence_id:
        shape = _find_shape(driver, arrival, report.fence_id, before, after)
    this = Reported(
        *(time_ms, report.cues, report.turns, report.fence_id, simulated),
        *(report.event, report.state, shape),
    )
    new = count_between(before, this)
    driver.execute(
        "INSERT INTO reports (tag, time_ms, uplink, lat, lon, battery, state, event, flags, "
        "fence_id, cues, turns, new_cues, new_turns, spread_ms, shape) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(*arrival[:3], report.lat, report.lon, report.battery_percent, report.state),
            *(report.event, report.flags, report.fence_id, report.cues, report.turns, *new, shape),
        ),
    )
    if new.cues or new.turns:
        counts.add_new_counts(driver, is_demo, time_ms, new)
    if after or this.is_out or report.event == "returned" or (before and before.is_out):
        _record_escapes(driver, arrival, before, this, after)

    if newest and after:
        recount_report(driver, tag, is_demo, this, after)
        _update_position_if_newer(driver, tag, time_ms, report)
        counts.update_tag_doses(driver, tag, newest.time_ms)
        return
    _update_tag(driver, arrival, report, shape)
    if has_cues or new.cues:
        counts.update_tag_doses(driver, tag, time_ms)
    _record_battery(driver, arrival, report.battery_percent, had_low_battery)
    has_fence = report.fence_id == assigned_id and bool(report.flags & FLAG_FENCE_ACK)
    if assigned_id is not None and not (fence_acked and has_fence):
        acknowledgements.update_fence(driver, arrival[:3], has_fence, is_first=not newest)
    if revision is not None:
        was_wiped = bool(fence_acked and assigned_id and not report.fence_id)
        has_settings = bool(report.flags & FLAG_SETTINGS_ODD) == revision % 2 and not was_wiped
        if not (settings_acked and has_settings):
            acknowledgements.update_settings(driver, arrival[:3], has_settings)


def count_between(before: Reported | None, after: Reported) -> NewCounts:
    """Return the bursts and turns between two reports. A tag that was wiped starts again at 0."""
    if not before or before.simulated != after.simulated or not any(after[1:4]):
        return NewCounts()
    gap_ms = after.time_ms - before.time_ms
    max_bursts = _MAX_BURSTS_PER_HOUR * (gap_ms // HOUR_MS + 2)
    cues, turns = (after.cues - before.cues) % 256, (after.turns - before.turns) % 256
    if cues > max_bursts or turns > max_bursts:
        cues, turns = after.cues, after.turns
    if not 0 < max(cues, turns) <= max_bursts:
        return NewCounts()
    return NewCounts(cues, turns, gap_ms if gap_ms > HOUR_MS else 0)


def list_crossings(before: Reported | None, after: Reported) -> list[EntryKind]:
    """Return the breach or return that a report tells of, or shows to have been in a lost one."""
    was_out = bool(before and before.is_out)
    if after.is_out:
        return ["breach"] if after.event == "breach" or not was_out else []
    is_back = after.event == "returned" or (was_out and after.state in ("inside", "warning"))
    return ["returned"] if is_back else []


def read_reports(driver: sqlite3.Connection, tag: int, rest: str, *values: int) -> list[Stored]:
    """Return a tag's reports. `rest` is SQL that goes on from the WHERE clause."""
    rows = driver.execute(f"{_SELECT_STORED} {rest}", (tag, *values))
    return [Stored(Reported._make(row[:8]), row[8], NewCounts._make(row[9:])) for row in rows]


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


def add_crossing(driver: sqlite3.Connection, arrival: Arrival, kind: EntryKind) -> None:
    """Record a breach or a return."""
    history.add_from_tag(driver, kind, arrival[:3])
    if kind == "breach":
        counts.add_to_minute(driver, arrival.is_demo, arrival.time_ms, "breaches", 1)


def end_breaches(driver: sqlite3.Connection, tag: int, since_ms: int) -> None:
    """Work out again when each breach ended, unless that was before `since_ms`."""
    driver.execute(
        "UPDATE history SET end_ms = (SELECT r.time_ms FROM reports r WHERE r.tag = ?1 "
        "AND (r.time_ms, r.uplink) > (history.time_ms, history.uplink) "
        f"AND (event = 'breach' OR NOT {_IS_OUT_SQL}) ORDER BY r.time_ms LIMIT 1) "
        "WHERE id IN (SELECT id FROM history WHERE tag = ?1 AND +kind = 'breach' AND time_ms >= "
        "coalesce((SELECT time_ms FROM history WHERE tag = ?1 AND +kind = 'breach' "
        "AND time_ms < ?2 ORDER BY time_ms DESC LIMIT 1), ?2))",
        (tag, since_ms),
    )


def _read_neighbours(
    driver: sqlite3.Connection, tag: int, time_ms: int
) -> tuple[Reported | None, Stored]:
    earlier = read_reports(
        driver, tag, "AND r.time_ms <= ? ORDER BY r.time_ms DESC, uplink DESC LIMIT 1", time_ms
    )
    (later,) = read_reports(
        driver, tag, "AND r.time_ms > ? ORDER BY r.time_ms, uplink LIMIT 1", time_ms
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


def _record_escapes(
    driver: sqlite3.Connection,
    arrival: Arrival,
    before: Reported | None,
    this: Reported,
    after: Stored | None,
) -> None:
    """A late report may be the very one whose loss the next had shown. Its entry then moves."""
    kinds = list_crossings(before, this)
    if after:
        later = arrival._replace(time_ms=after.reported.time_ms, uplink=after.uplink)
        had, has = list_crossings(before, after.reported), list_crossings(this, after.reported)
        for kind in set(had) - set(has):
            moved_to = arrival[:3] if kind in kinds else None
            history.move_entry(driver, kind, later[:3], moved_to)
            kinds = [each for each in kinds if each != kind]
            if kind == "breach":
                for at, count in ((later, -1), (arrival, bool(moved_to))):
                    counts.add_to_minute(driver, at.is_demo, at.time_ms, "breaches", count)
        for kind in set(has) - set(had):
            add_crossing(driver, later, kind)
    for kind in kinds:
        add_crossing(driver, arrival, kind)
    end_breaches(driver, arrival.tag, arrival.time_ms)


def _record_battery(
    driver: sqlite3.Connection, arrival: Arrival, percent: int | None, was_low: bool
) -> None:
    if percent is None:
        return
    is_low = percent < _RECOVERED_PERCENT if was_low else percent <= LOW_BATTERY_PERCENT
    if is_low != was_low:
        driver.execute("UPDATE tags SET low_battery = ? WHERE number = ?", (is_low, arrival.tag))
        kind: EntryKind = "low_battery" if is_low else "battery_recovered"
        history.add_from_tag(driver, kind, arrival[:3], detail=f"{percent}%")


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
