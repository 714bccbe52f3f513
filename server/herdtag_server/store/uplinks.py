"""Store each uplink once, under its tag, and keep the running totals true in any order of arrival.

This is the server's hot path, so it gives SQL straight to sqlite3.
"""

import itertools
import re
import sqlite3
from collections.abc import Iterable
from typing import Literal, NamedTuple

from herdtag.tag.wire import DecodeError, Health, Report, TrialLog, decode_uplink
from herdtag.tag.wire.settings_message import CEILINGS
from herdtag_server.store.clock import DAY_MS, HOUR_MS, MINUTE_MS
from herdtag_server.store.database import Database, raw_connection
from herdtag_server.store.downlinks import record_report
from herdtag_server.store.schema import IS_EVENT_SQL

_MAX_ID_CHARACTERS = 100

_UNSAFE_IN_PATH = re.compile(r"[/\\\x00-\x1f\x7f]|^\.+$")

Outcome = Literal["stored", "repeat", "undecoded"]

_SAME_FRAME_MS = 5 * MINUTE_MS  # networks have delivered one frame twice, 48 s apart
_SAME_BURST_MS = 30_000

_, _MAX_BURSTS_PER_HOUR = CEILINGS["bursts_per_hour"]


class Sender(NamedTuple):
    """A device as its network knows it. A webhook's filter may have left any part blank."""

    network: str
    application: str
    device: str
    """TTS's device id, which is unique only within its application, or else the EUI."""
    name: str = ""
    dev_eui: str | None = None


class Uplink(NamedTuple):
    """One frame, as a network server passed it on."""

    sender: Sender | None
    time_ms: int
    session: str | None
    """Changes at each join, when `f_cnt` starts again."""
    f_cnt: int
    port: int | None
    payload: bytes
    fault: str | None = None
    """Why it cannot be decoded, if that is already plain."""


def add_uplinks(db: Database, uplinks: Iterable[Uplink]) -> list[Outcome]:
    """Store uplinks in one transaction. They are on disk when this returns."""
    with db.writing() as connection:
        return add_in_transaction(raw_connection(connection), uplinks)


def add_in_transaction(driver: sqlite3.Connection, uplinks: Iterable[Uplink]) -> list[Outcome]:
    """Add uplinks to a transaction that the caller commits."""
    return [_add_one(driver, uplink) for uplink in uplinks]


class _Counters(NamedTuple):
    """A report's lifetime counts, modulo 256."""

    time_ms: int
    cues: int
    turns: int
    fence_id: int


def _find_or_add_tag(driver: sqlite3.Connection, sender: Sender, time_ms: int) -> int:
    """Return the tag's number in the database, and add it if it is new."""
    by_application = dict(
        driver.execute(
            "SELECT application, number FROM tags WHERE network = ? AND device = ?",
            (sender.network, sender.device),
        )
    )
    if sender.application in by_application:
        return int(by_application[sender.application])
    if len(by_application) == 1:
        ((application, number),) = by_application.items()
        if not sender.application:
            return int(number)
        if not application or sender.network == "chirpstack":  # where an EUI is one device
            driver.execute(
                "UPDATE tags SET application = ? WHERE number = ?", (sender.application, number)
            )
            return int(number)
    if sender.network == "ttn" and (number := _find_by_eui(driver, sender)):
        return int(number)
    (number,) = driver.execute(
        "INSERT INTO tags (id, network, application, device, dev_eui, seen_ms) "
        "VALUES (?, ?, ?, ?, ?, ?) RETURNING number",
        (_unused_id(driver, sender), *sender[:3], sender.dev_eui, time_ms),
    ).fetchone()
    return int(number)


def _find_by_eui(driver: sqlite3.Connection, sender: Sender) -> int | None:
    """Find a tag whose device id a webhook's filter hides now, or hid until now."""
    is_hidden = sender.device == sender.dev_eui
    column = "dev_eui" if is_hidden else "device"
    found = driver.execute(
        f"SELECT number FROM tags WHERE network = 'ttn' AND {column} = ?", (sender.dev_eui,)
    ).fetchall()
    if len(found) != 1:
        return None
    ((number,),) = found
    if not is_hidden:  # downlinks are addressed by it
        driver.execute(
            "UPDATE tags SET device = ?1, application = iif(?2 = '', application, ?2) "
            "WHERE number = ?3",
            (sender.device, sender.application, number),
        )
    return int(number)


def _unused_id(driver: sqlite3.Connection, sender: Sender) -> str:
    name = (sender.name.strip() or sender.device)[:_MAX_ID_CHARACTERS]
    qualifier = sender.device if sender.network == "chirpstack" else sender.application or "ttn"
    longer = f"{name}@{qualifier[:_MAX_ID_CHARACTERS]}"
    choices = itertools.chain((name, longer), (f"{longer}-{n}" for n in itertools.count(2)))
    return next(
        tag_id
        for tag_id in (_UNSAFE_IN_PATH.sub("_", choice) for choice in choices)
        if not driver.execute("SELECT 1 FROM tags WHERE id = ?", (tag_id,)).fetchone()
    )


def _add_one(driver: sqlite3.Connection, uplink: Uplink) -> Outcome:
    time_ms = uplink.time_ms
    tag = _find_or_add_tag(driver, uplink.sender, time_ms) if uplink.sender else None
    if _is_repeat(driver, tag, uplink):
        return "repeat"
    message, fault = _decode(uplink)
    row = driver.execute(
        "INSERT INTO uplinks (tag, time_ms, session, f_cnt, port, payload, fault) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        (tag, time_ms, uplink.session, uplink.f_cnt, uplink.port, uplink.payload, fault),
    ).lastrowid
    if tag is None or row is None:
        return "undecoded"
    if isinstance(message, Report):
        _add_report(driver, (tag, time_ms, row), message)
        return "stored"
    if isinstance(message, TrialLog):
        _add_bursts(driver, (tag, time_ms, row), message)
    elif message:
        _add_health(driver, (tag, time_ms, row), message)
    driver.execute("UPDATE tags SET seen_ms = max(seen_ms, ?) WHERE number = ?", (time_ms, tag))
    return "undecoded" if fault else "stored"


def _is_repeat(driver: sqlite3.Connection, tag: int | None, uplink: Uplink) -> bool:
    # A resting cow's reports are all alike, so only a session's count proves a repeat for long.
    is_counted = uplink.session and uplink.f_cnt and uplink.sender and uplink.sender[0] == "ttn"
    within_ms = DAY_MS if is_counted else _SAME_FRAME_MS
    found = driver.execute(
        "SELECT 1 FROM uplinks WHERE tag IS ? AND f_cnt = ? AND time_ms BETWEEN ? AND ? "
        "AND port IS ? AND payload = ? AND coalesce(session = ?, 1)",
        (
            *(tag, uplink.f_cnt, uplink.time_ms - within_ms, uplink.time_ms + within_ms),
            *(uplink.port, uplink.payload, uplink.session),
        ),
    )
    return found.fetchone() is not None


def _decode(uplink: Uplink) -> tuple[Report | TrialLog | Health | None, str | None]:
    if uplink.fault:
        return None, uplink.fault
    if not uplink.sender:
        return None, "It names no device. Let end_device_ids through the webhook's filter."
    if not uplink.port:  # MAC commands alone, which show only that the tag is alive
        return None, "It has a payload but no port." if uplink.payload else None
    try:
        return decode_uplink(uplink.port, uplink.payload), None
    except DecodeError as error:
        return None, str(error)


def _add_bursts(driver: sqlite3.Connection, key: tuple[int, int, int], log: TrialLog) -> None:
    """Add the bursts that no earlier copy of the frame held: a resent frame may have grown."""
    tag, sent_ms, row = key
    for position, burst in enumerate(log.bursts):
        time_ms = sent_ms - 1000 * burst.age_s
        driver.execute(
            "INSERT INTO bursts (tag, time_ms, uplink, place, frame, n, sham, turned, "
            "opens_episode) SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9 WHERE NOT EXISTS ("
            "SELECT 1 FROM bursts WHERE tag = ?1 AND time_ms BETWEEN ?2 - ?10 AND ?2 + ?10 "
            "AND place = ?4 AND frame = ?5 AND n = ?6)",
            (tag, time_ms, row, position, log.sequence, *burst[1:], _SAME_BURST_MS),
        )


def _add_health(driver: sqlite3.Connection, key: tuple[int, int, int], health: Health) -> None:
    driver.execute(
        "INSERT INTO health (tag, time_ms, uplink, frame, period_min, activity_mg, rumination_min, "
        "mean_temperature_c, max_temperature_c) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(*key, health.sequence, health.period_min, health.activity_mg),
            *(health.rumination_min, health.mean_temperature_c, health.max_temperature_c),
        ),
    )


def _counter_deltas(before: _Counters | None, after: _Counters) -> tuple[int, int]:
    """Return the bursts and turns between two reports. A tag that was wiped starts again at 0."""
    if before is None or (after.cues, after.turns, after.fence_id) == (0, 0, 0):
        return 0, 0
    cues, turns = (after.cues - before.cues) % 256, (after.turns - before.turns) % 256
    max_bursts = _MAX_BURSTS_PER_HOUR * ((after.time_ms - before.time_ms) // HOUR_MS + 2)
    if max(cues, turns) <= max_bursts:
        return cues, turns
    return (after.cues, after.turns) if max(after.cues, after.turns) <= max_bursts else (0, 0)


def _add_report(driver: sqlite3.Connection, key: tuple[int, int, int], report: Report) -> None:
    """Add the report whose tag, time and uplink are `key`."""
    tag, time_ms, _ = key
    *newest, has_counts, is_assigned = driver.execute(
        "SELECT report_ms, cues, turns, tags.fence_id, cues_day + turns_day + breaches_day, "
        "revision FROM tags LEFT JOIN assignments ON tag = number WHERE number = ?",
        (tag,),
    ).fetchone()
    counters = _Counters(time_ms, report.cues, report.turns, report.fence_id)
    before = None if newest[0] is None else _Counters(*newest)
    is_late = before is not None and time_ms < before.time_ms
    if is_late:
        before = _recount_after_late_report(driver, tag, counters)

    cues, turns = _counter_deltas(before, counters)
    driver.execute(
        "INSERT INTO reports (tag, time_ms, uplink, lat, lon, battery, state, event, flags, "
        "fence_id, cues, turns, new_cues, new_turns) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(*key, report.lat, report.lon, report.battery_percent, report.state, report.event),
            *(report.flags, report.fence_id, report.cues, report.turns, cues, turns),
        ),
    )
    is_breach = report.event == "breach"
    _add_to_hour(driver, time_ms, is_breach, cues, turns)
    if is_late:
        _update_position_if_newer(driver, tag, time_ms, report)
    else:
        _update_tag(driver, tag, time_ms, report)
        if is_assigned:
            record_report(driver, tag, report, is_first=before is None)
    if is_late or has_counts or is_breach or cues or turns:
        _update_cue_counts(driver, tag, newest[0] if is_late else time_ms)


def _recount_after_late_report(
    driver: sqlite3.Connection, tag: int, late: _Counters
) -> _Counters | None:
    """Count the next report's bursts from this late one, and return the report before it."""
    select = "SELECT time_ms, cues, turns, fence_id, uplink, new_cues, new_turns FROM reports"
    *after, uplink, old_cues, old_turns = driver.execute(
        f"{select} WHERE tag = ? AND time_ms > ? ORDER BY time_ms, uplink LIMIT 1",
        (tag, late.time_ms),
    ).fetchone()
    cues, turns = _counter_deltas(late, _Counters(*after))
    driver.execute(
        "UPDATE reports SET new_cues = ?, new_turns = ? "
        "WHERE tag = ? AND time_ms = ? AND uplink = ?",
        (cues, turns, tag, after[0], uplink),
    )
    _add_to_hour(driver, after[0], 0, cues - old_cues, turns - old_turns)
    before = driver.execute(
        f"{select} WHERE tag = ? AND time_ms <= ? ORDER BY time_ms DESC, uplink DESC LIMIT 1",
        (tag, late.time_ms),
    ).fetchone()
    return _Counters(*before[:4]) if before else None


def _update_tag(driver: sqlite3.Connection, tag: int, time_ms: int, report: Report) -> None:
    driver.execute(
        "UPDATE tags SET seen_ms = max(seen_ms, ?2), report_ms = ?2, "
        "fix_ms = iif(?3 IS NULL, fix_ms, ?2), lat = coalesce(?3, lat), lon = coalesce(?4, lon), "
        "battery = ?5, state = ?6, flags = ?7, fence_id = ?8, cues = ?9, turns = ?10 "
        "WHERE number = ?1",
        (
            *(tag, time_ms, report.lat, report.lon, report.battery_percent, report.state),
            *(report.flags, report.fence_id, report.cues, report.turns),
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


def _add_to_hour(
    driver: sqlite3.Connection, time_ms: int, breaches: int, cues: int, turns: int
) -> None:
    if breaches or cues or turns:
        driver.execute(
            "INSERT INTO hours (start_ms, breaches, cues, turns) VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT (start_ms) DO UPDATE "
            "SET breaches = breaches + ?2, cues = cues + ?3, turns = turns + ?4",
            (time_ms - time_ms % HOUR_MS, breaches, cues, turns),
        )


def _update_cue_counts(driver: sqlite3.Connection, tag: int, newest_ms: int) -> None:
    driver.execute(
        "UPDATE tags SET (cues_hour, cues_day, turns_day, breaches_day) = ("
        "SELECT total(new_cues * (time_ms > ?2)), total(new_cues), total(new_turns), "
        f"total(event = 'breach') FROM reports WHERE tag = ?1 AND time_ms > ?3 AND {IS_EVENT_SQL}"
        ") WHERE number = ?1",
        (tag, newest_ms - HOUR_MS, newest_ms - DAY_MS),
    )
