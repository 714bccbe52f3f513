"""Store each uplink once, under its tag.

This is the server's hot path, so it and what it calls give SQL straight to sqlite3.
"""

import sqlite3
from collections.abc import Iterable
from typing import Literal, NamedTuple

from herdtag.tag.wire import DecodeError, Health, Report, TrialLog, decode_uplink
from herdtag_server.store import counts
from herdtag_server.store.clock import DAY_MS, MINUTE_MS, wall_ms
from herdtag_server.store.database import Database, raw_connection
from herdtag_server.store.reports import Arrival, add_report
from herdtag_server.store.senders import Sender, find_or_add_tag

Outcome = Literal["stored", "repeat", "undecoded"]

_SAME_FRAME_MS = 5 * MINUTE_MS  # networks have delivered one frame twice, 48 s apart
_SAME_BURST_MS = 30_000
_EARLIER_FRAMES = 16

_SAME_FRAME = (
    "SELECT 1 FROM uplinks WHERE tag IS ? AND f_cnt = ? AND port IS ? AND payload = ? "
    "AND coalesce(session = ?, 1)"
)
_SAME_FRAME_IN_SPAN = f"{_SAME_FRAME} AND time_ms BETWEEN ? AND ?"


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
    claimed_ms: int | None = None
    """The time that it bore, if that was implausible. `time_ms` is then when it arrived."""
    simulated: bool = False
    """Whether it was made up in the network's console."""
    has_gateway_time: bool = False
    """Whether its time is a gateway's, which nothing has checked."""


def add_uplinks(db: Database, uplinks: Iterable[Uplink]) -> list[Outcome]:
    """Store uplinks in one transaction. They are on disk when this returns."""
    with db.writing() as connection:
        return add_in_transaction(raw_connection(connection), uplinks)


def add_in_transaction(driver: sqlite3.Connection, uplinks: Iterable[Uplink]) -> list[Outcome]:
    """Add uplinks to a transaction that the caller commits."""
    return [_add_one(driver, uplink) for uplink in uplinks]


def decode_and_add(driver: sqlite3.Connection, arrival: Arrival, port: int, payload: bytes) -> None:
    """Add what a stored uplink says, or raise `DecodeError`."""
    match decode_uplink(port, payload):
        case Report() as report:
            add_report(driver, arrival, report)
        case TrialLog() as log:
            _add_bursts(driver, arrival, log)
            _mark_seen(driver, arrival)
        case Health() as health:
            _add_health(driver, arrival, health)
            _mark_seen(driver, arrival)


def _add_one(driver: sqlite3.Connection, uplink: Uplink) -> Outcome:
    sender, fault = uplink.sender, _find_fault(uplink)
    tag = find_or_add_tag(driver, sender, uplink.time_ms) if sender else None
    if _is_repeat(driver, tag, uplink):
        return "repeat"
    if uplink.has_gateway_time and uplink.claimed_ms is None and _is_too_early(driver, tag, uplink):
        uplink = uplink._replace(time_ms=wall_ms(), claimed_ms=uplink.time_ms)
    row = driver.execute(
        "INSERT INTO uplinks (tag, time_ms, session, f_cnt, port, payload, fault, claimed_ms, "
        "simulated) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (tag, *uplink[1:6], fault, uplink.claimed_ms, uplink.simulated),
    ).lastrowid
    if not (sender and tag and row):
        return "undecoded"
    arrival = Arrival(tag, uplink.time_ms, row, sender.is_demo, uplink.simulated)
    if uplink.port and not fault:  # MAC commands alone show only that the tag is alive
        try:
            decode_and_add(driver, arrival, uplink.port, uplink.payload)
            return "stored"
        except DecodeError as error:
            driver.execute("UPDATE uplinks SET fault = ? WHERE id = ?", (fault := str(error), row))
    _mark_seen(driver, arrival)
    return "undecoded" if fault else "stored"


def _mark_seen(driver: sqlite3.Connection, arrival: Arrival) -> None:
    if not arrival.simulated:
        driver.execute("UPDATE tags SET seen_ms = max(seen_ms, ?2) WHERE number = ?1", arrival[:2])


def _is_repeat(driver: sqlite3.Connection, tag: int | None, uplink: Uplink) -> bool:
    # A resting cow's reports are all alike, so only a session's count proves a repeat for long.
    is_counted = uplink.session and uplink.f_cnt and uplink.sender and uplink.sender[0] == "ttn"
    within_ms = DAY_MS if is_counted else _SAME_FRAME_MS
    frame = (tag, uplink.f_cnt, uplink.port, uplink.payload, uplink.session)
    span = (uplink.time_ms - within_ms, uplink.time_ms + within_ms)
    if driver.execute(_SAME_FRAME_IN_SPAN, (*frame, *span)).fetchone():
        return True
    if not (uplink.f_cnt and (uplink.has_gateway_time or uplink.claimed_ms is not None)):
        return False
    claimed_ms = uplink.time_ms if uplink.claimed_ms is None else uplink.claimed_ms
    return bool(
        driver.execute(f"{_SAME_FRAME} AND claimed_ms = ?", (*frame, claimed_ms)).fetchone()
    )


def _is_too_early(driver: sqlite3.Connection, tag: int | None, uplink: Uplink) -> bool:
    """Return whether it is dated before one of the frames that its tag sent just before it."""
    found = driver.execute(
        "SELECT 1 FROM uplinks WHERE tag = ?1 AND f_cnt BETWEEN ?2 - ?3 AND ?2 - 1 "
        "AND session = ?4 AND time_ms > ?5",
        (tag, uplink.f_cnt, _EARLIER_FRAMES, uplink.session, uplink.time_ms),
    )
    return found.fetchone() is not None


def _find_fault(uplink: Uplink) -> str | None:
    if not uplink.sender:
        return "It names no device. Let end_device_ids through the webhook's filter."
    if uplink.payload and not uplink.port:
        return uplink.fault or "It has a payload but no port."
    return uplink.fault


def _add_bursts(driver: sqlite3.Connection, arrival: Arrival, log: TrialLog) -> None:
    """Add the bursts that no earlier copy of the frame held: a resent frame may have grown."""
    tag, sent_ms, row, is_demo, simulated = arrival
    for position, burst in enumerate(log.bursts):
        time_ms = sent_ms - 1000 * burst.age_s
        added = driver.execute(
            "INSERT INTO bursts (tag, time_ms, uplink, place, frame, n, sham, turned, "
            "opens_episode) SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9 WHERE NOT EXISTS ("
            "SELECT 1 FROM bursts WHERE tag = ?1 AND time_ms BETWEEN ?2 - ?10 AND ?2 + ?10 "
            "AND place = ?4 AND frame = ?5 AND n = ?6)",
            (tag, time_ms, row, position, log.sequence, *burst[1:], _SAME_BURST_MS),
        )
        if added.rowcount and not simulated:
            counts.add_logged_burst(driver, is_demo, time_ms, burst.sham, burst.turned)


def _add_health(driver: sqlite3.Connection, arrival: Arrival, health: Health) -> None:
    driver.execute(
        "INSERT INTO health (tag, time_ms, uplink, frame, period_min, activity_mg, rumination_min, "
        "mean_temperature_c, max_temperature_c) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(*arrival[:3], health.sequence, health.period_min, health.activity_mg),
            *(health.rumination_min, health.mean_temperature_c, health.max_temperature_c),
        ),
    )
