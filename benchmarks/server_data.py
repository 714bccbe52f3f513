"""A simulated herd's reports, and a server's database filled with them in bulk."""

import contextlib
import sqlite3
from pathlib import Path
from typing import Any

import numpy as np
from herdtag_server.store import fences, shapes
from herdtag_server.store.clock import MINUTE_MS, wall_ms
from herdtag_server.store.database import Database
from herdtag_server.store.recount import recount
from herdtag_server.store.senders import Sender
from herdtag_server.store.uplinks import Uplink

from herdtag.tag.wire import FLAG_FENCE_ACK, Report

LAT, LON, HALF_SIDE_DEG = 38.45, -96.55, 0.02
SESSION = "AWiZpAyXrAfEkUNkBljRoA=="

_INTERVAL_MS = 15 * MINUTE_MS
_CUED_SHARE, _BREACH_SHARE = 0.1, 0.005
_UNDECODED_ONE_IN = 1000


def make_sender(tag: int) -> Sender:
    """Return a tag as The Things Stack names it."""
    return Sender("ttn", "simulated", f"tag-{tag:05}", dev_eui=f"02{tag:014x}")


class SyntheticHerd:
    """Tags 1, 2… report in a shuffled order every 15 minutes. A tenth of reports tell of cues."""

    def __init__(self, tags: int, stored_fixes: int) -> None:
        self.tags, self.stored_rounds = tags, stored_fixes // tags
        self._start_ms = wall_ms() - self.stored_rounds * _INTERVAL_MS
        self._rng = np.random.default_rng(0)
        self._order = self._rng.permutation(tags) + 1
        self._home_deg = self._rng.uniform(-0.9, 0.9, (2, tags)) * HALF_SIDE_DEG
        self._battery = self._rng.integers(21, 101, tags)
        self._counts = np.zeros((2, tags), int)
        self._escaped = np.zeros(tags, bool)
        self._round = 0

    def next_rows(self) -> list[tuple[Any, ...]]:
        """Return each tag's next report, as a row of the table `reports`."""
        rng, tags = self._rng, self.tags
        draw = rng.random(tags) if self._round else np.ones(tags)
        cues = (draw < _CUED_SHARE) * rng.integers(1, 5, tags)
        new_counts = np.array([cues, rng.binomial(cues, 0.8)])
        self._counts = (self._counts + new_counts) % 256
        returned, self._escaped = self._escaped, (draw < _BREACH_SHARE) & ~self._escaped
        north_deg, east_deg = self._home_deg + rng.uniform(-0.001, 0.001, (2, tags))
        place = self._round * tags + np.arange(tags)
        self._round += 1
        columns = (
            *(self._order, self._start_ms + place * _INTERVAL_MS // tags, place + 1),
            *(LAT + north_deg, LON + east_deg, self._battery),
            np.select([self._escaped, draw < _CUED_SHARE / 3], ["escaped", "warning"], "inside"),
            np.select([self._escaped, returned], ["breach", "returned"], "routine"),
            *(np.full(tags, FLAG_FENCE_ACK), np.ones(tags, int), *self._counts, *new_counts),
        )
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def next_uplinks(self) -> list[Uplink]:
        """Return each tag's next report, as it comes from the network."""
        names = ("lat", "lon", "battery_percent", "state", "event", "flags", "fence_id")
        uplinks = []
        for tag, time_ms, _, *values in self.next_rows():
            payload = Report(**dict(zip((*names, "cues", "turns"), values, strict=False))).encode()
            uplinks.append(
                Uplink(make_sender(tag), time_ms, SESSION, self._round, Report.port, payload)
            )
        return uplinks


def populate_database(path: Path, herd: SyntheticHerd) -> None:
    """Leave a database as ingest would have, but with blank payloads. All tags hold one fence."""
    corners = [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]
    ring = [[LON + x * HALF_SIDE_DEG, LAT + y * HALF_SIDE_DEG] for x, y in corners]
    shape = shapes.fit_geojson({"type": "Polygon", "coordinates": [ring]})
    with contextlib.closing(Database(path)) as db:
        fences.create_fence(db, "Simulated", shape, source="benchmark")
    with contextlib.closing(sqlite3.connect(path)) as driver, driver:
        driver.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -1000000")
        _add_tags(driver, herd.tags)
        _add_history(driver, herd)
    with contextlib.closing(Database(path)) as db, db.writing() as connection:
        recount(connection)


def _add_tags(driver: sqlite3.Connection, tags: int) -> None:
    driver.executemany(
        "INSERT INTO tags (number, id, network, application, device, dev_eui, seen_ms) "
        "VALUES (?1, ?4, ?2, ?3, ?4, ?6, 0)",
        [(tag, *make_sender(tag)) for tag in range(1, tags + 1)],
    )
    driver.execute(
        "INSERT INTO assignments (tag, fence, fence_id, message, revision, acked, sent) "
        "SELECT tags.number, fence, 1, message, 1, 1, 1 FROM tags, shapes"
    )


def _add_history(driver: sqlite3.Connection, herd: SyntheticHerd) -> None:
    """Rows go in as they would arrive, so that a tag's pages lie scattered through the file."""
    for f_cnt in range(1, herd.stored_rounds + 1):
        rows = herd.next_rows()
        driver.executemany(f"INSERT INTO reports VALUES ({'?, ' * 14}0, 1, 0)", rows)
        driver.executemany(
            "INSERT INTO uplinks (tag, time_ms, id, session, f_cnt, port, payload) "
            "VALUES (?, ?, ?, ?, ?, ?, zeroblob(11))",
            [(*row[:3], SESSION, f_cnt, Report.port) for row in rows],
        )
    driver.execute(
        "INSERT INTO uplinks (tag, time_ms, session, f_cnt, port, payload, fault) "
        "SELECT tag, time_ms, session, f_cnt, 99, payload, 'Port 99 carries no uplink.' "
        "FROM uplinks WHERE id % ? = 0",
        (_UNDECODED_ONE_IN,),
    )
