"""Find and correct the wrong times in a version 1 database, which kept no arrival times.

A time is wrong if it is impossible, or out of order with its session's frame counts.
"""

import bisect
import itertools
import sqlite3
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from herdtag_server.store.clock import DAY_MS, MINUTE_MS, to_ms, wall_ms

# Before these there was no LoRaWAN, and no herdtag. Only TTS's uplinks can be imported.
_EARLIEST_MS = {"ttn": to_ms(datetime(2015, 1, 1)), "chirpstack": to_ms(datetime(2026, 1, 1))}
_USUAL_INTERVAL_MS = 15 * MINUTE_MS
_REAL_TAGS = "FROM tags WHERE application != 'herdtag-demo'"


class _Uplink(NamedTuple):
    f_cnt: int
    id: int
    time_ms: int
    session: str | None


class _Gap(NamedTuple):
    """Successive uplinks of one tag whose times are wrong, and the right times to either side."""

    tag: int
    uplinks: list[_Uplink]
    after_ms: int | None
    before_ms: int | None


def correct_times(driver: sqlite3.Connection) -> None:
    """Move each wrong time to `claimed_ms`, and put an estimate in its place."""
    now_ms = wall_ms()
    gaps = [
        gap
        for tag, network in driver.execute(f"SELECT number, network {_REAL_TAGS}").fetchall()
        for gap in _find_gaps(driver, tag, range(_EARLIEST_MS[network], now_ms + MINUTE_MS))
    ]
    wrong = ((uplink.id,) for gap in gaps for uplink in gap.uplinks)
    driver.executemany("UPDATE uplinks SET claimed_ms = time_ms WHERE id = ?", wrong)
    for gap in gaps:
        for uplink, time_ms in zip(gap.uplinks, _estimate_ms(driver, gap, now_ms), strict=True):
            driver.execute("UPDATE uplinks SET time_ms = ? WHERE id = ?", (time_ms, uplink.id))
            for table in ("reports", "bursts", "health"):
                earlier_ms = 2 * DAY_MS * (table == "bursts")  # a burst is up to 37 hours older
                driver.execute(
                    f"UPDATE {table} SET time_ms = time_ms + ?1 - ?2 WHERE tag = ?3 "
                    "AND uplink = ?4 AND time_ms BETWEEN ?2 - ?5 AND ?2",
                    (time_ms, uplink.time_ms, gap.tag, uplink.id, earlier_ms),
                )
    set_aside = driver.execute("SELECT id, fault FROM uplinks WHERE fault LIKE 'Its time, %'")
    for row, fault in set_aside.fetchall():
        claimed_ms = to_ms(datetime.fromisoformat(fault.split(", ")[1]))
        driver.execute("UPDATE uplinks SET claimed_ms = ? WHERE id = ?", (claimed_ms, row))
    # Downlinks took such a tag's time too, and would use up its allowance until then.
    driver.execute(
        f"UPDATE downlinks SET time_ms = ? WHERE tag IN (SELECT number {_REAL_TAGS}) "
        "AND time_ms > ?",
        (now_ms - DAY_MS, now_ms + MINUTE_MS),
    )


def _find_gaps(driver: sqlite3.Connection, tag: int, possible_ms: range) -> Iterator[_Gap]:
    rows = driver.execute(
        "SELECT f_cnt, id, time_ms, session FROM uplinks WHERE tag = ? ORDER BY id", (tag,)
    )
    wrong: list[_Uplink] = []
    after_ms = None
    for run in _split_at_restarts(list(map(_Uplink._make, rows))):
        right = _longest_in_order([each for each in run if each.time_ms in possible_ms])
        for uplink in run:
            if uplink.id not in right:
                wrong.append(uplink)
                continue
            if wrong:
                yield _Gap(tag, wrong, after_ms, uplink.time_ms)
            wrong, after_ms = [], uplink.time_ms
    if wrong:
        yield _Gap(tag, wrong, after_ms, None)


def _split_at_restarts(arrived: Sequence[_Uplink]) -> Iterator[list[_Uplink]]:
    """Yield runs in which the frame count cannot have started again, each in order of that."""
    run: dict[int, _Uplink] = {}
    for uplink in arrived:
        first = next(iter(run.values()), uplink)
        if uplink.session != first.session or uplink.f_cnt in run or uplink.f_cnt < first.f_cnt:
            yield sorted(run.values())
            run = {}
        run[uplink.f_cnt] = uplink
    yield sorted(run.values())


def _longest_in_order(uplinks: Sequence[_Uplink]) -> set[int]:
    """Return the ids in the longest non-decreasing subsequence of times, by patience sorting."""
    tails: list[_Uplink] = []
    previous: dict[int, int | None] = {}
    for uplink in uplinks:
        length = bisect.bisect_right(tails, uplink.time_ms, key=lambda tail: tail.time_ms)
        previous[uplink.id] = tails[length - 1].id if length else None
        tails[length : length + 1] = [uplink]
    found, last = set(), tails[-1].id if tails else None
    while last is not None:
        found.add(last)
        last = previous[last]
    return found


def _estimate_ms(driver: sqlite3.Connection, gap: _Gap, now_ms: int) -> list[int]:
    """Start at the herd's last right time, and keep the uplinks' own spacing if that fits."""
    low_ms = 0 if gap.after_ms is None else gap.after_ms + 1
    high_ms = gap.before_ms - 1 if gap.before_ms and gap.before_ms >= low_ms - 1 else now_ms
    low_ms = min(low_ms, high_ms)
    offsets_ms = [uplink.time_ms - gap.uplinks[0].time_ms for uplink in gap.uplinks]
    if not all(0 < b - a < DAY_MS for a, b in itertools.pairwise(offsets_ms)):
        offsets_ms = [_USUAL_INTERVAL_MS * place for place in range(len(offsets_ms))]
    (herd_ms,) = driver.execute(
        "SELECT time_ms FROM uplinks WHERE id < ? AND claimed_ms IS NULL "
        f"AND EXISTS (SELECT 1 {_REAL_TAGS} AND number = tag) ORDER BY id DESC LIMIT 1",
        (gap.uplinks[0].id,),
    ).fetchone() or (high_ms,)
    start_ms = max(min(herd_ms, high_ms - offsets_ms[-1]), low_ms)
    scale = min((high_ms - start_ms) / max(offsets_ms[-1], 1), 1)
    return [start_ms + int(scale * offset_ms) for offset_ms in offsets_ms]
