"""Count breaches, bursts and turns in time, for the herd and for each tag.

A report says only how many bursts there were since the one before. They count at its time, unless
it ends a gap of over an hour. Then they are spread evenly over the gap.
"""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from herdtag_server.store.clock import DAY_MS, HOUR_MS, MINUTE_MS, Clocks, from_ms
from herdtag_server.store.models import Hour, Trial
from herdtag_server.store.schema import IS_EVENT_SQL

_COLUMNS = ("breaches", "cues", "turns", "trial_cues", "trial_turns", "shams", "sham_turns")
_SCORED_SQL = ("NOT sham", "NOT sham AND turned", "sham", "sham AND turned")


class NewCounts(NamedTuple):
    """What a report adds to the one before."""

    cues: int = 0
    turns: int = 0
    spread_ms: int = 0


class Totals(NamedTuple):
    """The counts of some span of time. The last four are of a trial log's scored bursts."""

    breaches: int = 0
    cues: int = 0
    turns: int = 0
    trial_cues: int = 0
    trial_turns: int = 0
    shams: int = 0
    sham_turns: int = 0

    @property
    def trial(self) -> Trial | None:
        """The trial log's tally, if there is any."""
        if not (self.trial_cues or self.shams):
            return None
        return Trial(
            cues=self.trial_cues,
            turns=self.trial_turns,
            shams=self.shams,
            sham_turns=self.sham_turns,
        )

    @property
    def real_turns(self) -> int:
        """A tag's own count includes turns after shams, which only the log tells apart."""
        return self.trial_turns if self.shams else self.turns

    @property
    def turned_share(self) -> float | None:
        """The share of real cues that turned the cow, if the counts can say."""
        cues = self.trial_cues if self.shams else self.cues
        return self.real_turns / cues if cues and self.real_turns <= cues else None


def add_new_counts(
    driver: sqlite3.Connection, is_demo: bool, time_ms: int, new: NewCounts, sign: int = 1
) -> None:
    """Add a report's bursts and turns to the herd's totals, or with a `sign` of -1 subtract."""
    for column, count in (("cues", new.cues), ("turns", new.turns)):
        for at_ms, share in _spread(time_ms, new.spread_ms, count).items():
            add_to_minute(driver, is_demo, at_ms, column, sign * share)


def add_logged_burst(
    driver: sqlite3.Connection, is_demo: bool, time_ms: int, sham: bool, turned: bool | None
) -> None:
    """Add a burst of a trial log to the herd's totals."""
    if turned is not None:
        add_to_minute(driver, is_demo, time_ms, "shams" if sham else "trial_cues", 1)
    if turned:
        add_to_minute(driver, is_demo, time_ms, "sham_turns" if sham else "trial_turns", 1)


def add_to_minute(
    driver: sqlite3.Connection, is_demo: bool, time_ms: int, column: str, count: int
) -> None:
    """Add to one of the herd's totals."""
    driver.execute(
        f"INSERT INTO minutes (is_demo, start_ms, {column}) VALUES (?1, ?2, ?3) "
        f"ON CONFLICT DO UPDATE SET {column} = {column} + ?3",
        (is_demo, time_ms - time_ms % MINUTE_MS, count),
    )


def update_tag_doses(driver: sqlite3.Connection, tag: int, newest_ms: int) -> None:
    """Store a tag's bursts in the hour and the day up to its newest report."""
    hour, day = (_counted_since("new_cues", start) for start in ("?2", "?3"))
    driver.execute(
        f"UPDATE tags SET (cues_hour, cues_day) = (SELECT total({hour}), total({day}) "
        f"FROM reports WHERE tag = ?1 AND time_ms >= ?3 AND {IS_EVENT_SQL}) WHERE number = ?1",
        (tag, newest_ms - HOUR_MS + 1, day_start_ms(newest_ms)),
    )


def day_start_ms(now_ms: int) -> int:
    """Return the start of the last 24 hours, to the minute."""
    return now_ms - now_ms % MINUTE_MS - DAY_MS


def tag_cues_sql(tag: str, start_ms: str, column: str = "new_cues") -> str:
    """Return a subquery for a tag's bursts, or turns, since a time. The arguments are SQL."""
    return (
        f"(SELECT coalesce(sum({_counted_since(column, start_ms)}), 0) FROM reports "
        f"WHERE reports.tag = {tag} AND time_ms >= {start_ms} AND {IS_EVENT_SQL})"
    )


def read_tag_totals(
    driver: sqlite3.Connection, now_ms_by_tag: Mapping[int, int]
) -> dict[int, tuple[int, Totals]]:
    """Return each tag's bursts in the last hour, and its totals for the last 24."""
    spans = [(tag, now - HOUR_MS + 1, day_start_ms(now)) for tag, now in now_ms_by_tag.items()]
    scored = ", ".join(f"count(b.tag) FILTER (WHERE {each})" for each in _SCORED_SQL)
    rows = driver.execute(
        "WITH spans (number, hour_ms, day_ms) AS MATERIALIZED (SELECT json_extract(value, '$[0]'), "
        "json_extract(value, '$[1]'), json_extract(value, '$[2]') FROM json_each(?)) "
        f"SELECT number, {tag_cues_sql('number', 'hour_ms')}, (SELECT count(*) FROM history h "
        "WHERE h.tag = number AND h.time_ms >= day_ms AND +kind = 'breach'), "
        f"{tag_cues_sql('number', 'day_ms')}, {tag_cues_sql('number', 'day_ms', 'new_turns')}, "
        f"{scored} FROM spans LEFT JOIN bursts b "
        "ON b.tag = number AND b.time_ms >= day_ms AND turned IS NOT NULL GROUP BY number",
        (json.dumps(spans),),
    )
    return {tag: (cues_hour, Totals(*totals)) for tag, cues_hour, *totals in rows}


def read_herd_hours(driver: sqlite3.Connection, clocks: Clocks) -> tuple[list[Hour], Totals]:
    """Return the last 24 hours by the hour, and in all. The demo's count only with no real tag."""
    sums = ", ".join(f"sum({column})" for column in _COLUMNS)
    rows = driver.execute(
        f"SELECT start_ms / {HOUR_MS} * {HOUR_MS}, {sums} FROM minutes "
        "WHERE is_demo = ? AND start_ms >= ? GROUP BY 1",
        (not clocks.has_real, day_start_ms(clocks.shown_ms)),
    )
    return _by_hour((start_ms, Totals(*totals)) for start_ms, *totals in rows)


def read_tag_hours(driver: sqlite3.Connection, tag: int, now_ms: int) -> list[Hour]:
    """Return one tag's last 24 hours, by the hour."""
    start_ms = day_start_ms(now_ms)

    def select(columns: str, table: str, condition: str) -> sqlite3.Cursor:
        query = f"SELECT {columns} FROM {table} WHERE tag = ? AND time_ms >= ? AND {condition}"
        return driver.execute(query, (tag, start_ms))

    rows = [(ms, Totals(breaches=1)) for (ms,) in select("time_ms", "history", "+kind = 'breach'")]
    reported = select("time_ms, spread_ms, new_cues, new_turns", "reports", IS_EVENT_SQL)
    for time_ms, spread_ms, cues, turns in reported:
        rows += [(ms, Totals(cues=n)) for ms, n in _spread(time_ms, spread_ms, cues).items()]
        rows += [(ms, Totals(turns=n)) for ms, n in _spread(time_ms, spread_ms, turns).items()]
    logged = select(", ".join(("time_ms", *_SCORED_SQL)), "bursts", "turned IS NOT NULL")
    rows += [(time_ms, Totals(0, 0, 0, *scored)) for time_ms, *scored in logged]
    return _by_hour(row for row in rows if row[0] >= start_ms)[0]


def _spread(time_ms: int, spread_ms: int, count: int) -> Mapping[int, int]:
    """Return how many fall at each time. `_counted_since` must agree."""
    if not spread_ms:
        return {time_ms: count} if count else {}
    return Counter(time_ms - spread_ms * earlier // count for earlier in range(count))


def _counted_since(column: str, start_ms: str) -> str:
    """Return SQL for the part of a report's count that `_spread` puts at or after a time."""
    part = f"({column} * (time_ms - {start_ms} + 1) - 1) / spread_ms + 1"
    since = f"iif(spread_ms AND {column}, min({part}, {column}), {column})"
    return f"iif(time_ms < {start_ms}, 0, {since})"


def _by_hour(rows: Iterable[tuple[int, Totals]]) -> tuple[list[Hour], Totals]:
    grouped: dict[int, list[Totals]] = defaultdict(list)
    for time_ms, totals in rows:
        grouped[time_ms - time_ms % HOUR_MS].append(totals)
    hours = {start_ms: _sum(parts) for start_ms, parts in sorted(grouped.items())}
    whole = _sum(hours.values())
    return [
        Hour(
            start=from_ms(start_ms),
            breaches=each.breaches,
            cues=each.cues,
            turns=each.trial_turns if whole.shams else each.turns,
        )
        for start_ms, each in hours.items()
        if any(each)
    ], whole


def _sum(parts: Iterable[Any]) -> Totals:
    return Totals(*map(sum, zip(*parts, strict=True)))
