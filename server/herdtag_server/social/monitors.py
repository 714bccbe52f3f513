"""Replay each herd's stored uplinks through the library's `Monitor`.

The work runs in the background, and is throttled so that ingest keeps up.
"""

import concurrent.futures as futures
import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.social.health import Assessment, Monitor
from herdtag.social.health.baselines import MEMORY_DAYS
from herdtag.social.health.herd_statistics import MIN_COWS
from herdtag.tag.wire.fence_message import MAX_LATITUDE, Projection
from herdtag_server.social.recording import HealthRecorder
from herdtag_server.store.clock import DAY_MS, HOUR_MS
from herdtag_server.store.database import Database, NotFoundError
from herdtag_server.store.herds import (
    Herd,
    Observations,
    estimate_report_interval_s,
    last_uplink_id,
    list_herds,
    read_by_arrival,
    read_by_time,
)

_REPLAY_MS = MEMORY_DAYS * DAY_MS  # so that a restart changes no cow's baseline
_REPLAY_HALF_LIVES, _MAX_REPLAY_MS = 8, 30 * DAY_MS
_TAG_HOURS_PER_READ, _UPLINKS_PER_READ = 2000, 20_000
_MAX_OFFSET_M = 100_000  # a fix further off is wild, or from before the herd was moved
_INTERVAL_CHANGE_FACTOR = 1.3  # a reporting interval that changes by this factor is a new one
_TREND_S, _TREND_STEP_S = 86_400, 300

_THROTTLE_AFTER_S = 2.0  # work that lasts longer than this sleeps between its steps,
_SLEEP_RATIO = 3  # for this many times as long as each took
_UNATTENDED_AFTER_S = 60.0  # once nobody has asked for this long,
_UNATTENDED_SLEEP_RATIO = 19  # all work sleeps, for this many times
_CHEAP_REPLAY_ROWS = 100_000  # a longer history is replayed at most once in _REPLAY_INTERVAL_S
_REPLAY_INTERVAL_S = 3600.0
_REST_PER_REPLAY = 20  # or in this many times as long as it took, since alerts wait for a replay
_CACHE_ABOVE_TAGS = 1000  # sorting more into herds is too slow for each refresh
_LIST_CACHE_S = 30.0


class Strengths(NamedTuple):
    """Each cow's strength at one tick, and the herd's median."""

    time_s: float
    each: NDArray[np.float32]
    """NaN for a cow who had no position."""
    median: float


class Snapshot(NamedTuple):
    """A herd at one tick. Cows are numbered as in the assessment's graph."""

    assessment: Assessment
    interval_s: float
    level_since_s: NDArray[np.float64]
    placed_s: NDArray[np.float64]
    """The last tick at which each had a position, or NaN."""
    trend: tuple[Strengths, ...]
    """The last day, oldest first."""


class HerdReplay:
    """Replays a fixed set of cows at a fixed reporting rate. Replace it when `is_outdated`."""

    def __init__(self, db: Database, herd: Herd) -> None:
        self._db, self._herd = db, herd
        settings = db.settings.social
        self.interval_s = estimate_report_interval_s(db, herd.tags) or settings.tick_s
        self._monitor = Monitor(settings, self.interval_s)
        self._monitor.tracker.number(herd.tags.values())
        self._numbers = np.array(list(herd.tags))
        self._projection = Projection.about(
            min(max(herd.lat, -MAX_LATITUDE), MAX_LATITUDE), herd.lon
        )
        fading_ms = round(1000 * _REPLAY_HALF_LIVES * settings.half_life_s)
        self._replay_ms = min(max(_REPLAY_MS, fading_ms), _MAX_REPLAY_MS)
        self._start_ms = self._read_ms = max(herd.since_ms, herd.newest_ms - self._replay_ms)
        self._last_uplink = last_uplink_id(db)
        self._now_s = -math.inf
        self._latest: Assessment | None = None
        self._level_since_s, self._placed_s = np.full((2, len(herd.tags)), math.nan)
        self._trend: deque[Strengths] = deque()
        self._has_missed_rows = False
        self._alerts = HealthRecorder(db, herd)
        self.replayed_rows = 0

    @property
    def progress_ms(self) -> float:
        """How far the replay has got, on the herd's clock."""
        return 1000 * self._latest.graph.time_s if self._latest else self._start_ms

    def snapshot(self) -> Snapshot | None:
        """Return the herd at the last tick, if there has been one."""
        if self._latest is None:
            return None
        times_s = self._level_since_s.copy(), self._placed_s.copy()
        return Snapshot(self._latest, self.interval_s, *times_s, tuple(self._trend))

    def is_outdated(self, herd: Herd) -> bool:
        """Return whether replaying the history would give another graph."""
        original = self._herd
        if self._has_missed_rows or (herd.tags, herd.since_ms) != (
            original.tags,
            original.since_ms,
        ):
            return True
        if np.abs(self._to_m(herd.lat, herd.lon)).max() > _MAX_OFFSET_M / 2:
            return True
        if herd.newest_ms - max(original.newest_ms, 1000 * self._now_s) > self._replay_ms:
            return True  # skipping is quicker than catching up
        interval_s = estimate_report_interval_s(self._db, herd.tags) or self.interval_s
        return (
            not 1 / _INTERVAL_CHANGE_FACTOR < interval_s / self.interval_s < _INTERVAL_CHANGE_FACTOR
        )

    def catch_up(self) -> Iterator[None]:
        """Process stored and new uplinks. It yields after each short step, and can stop there."""
        tags = self._herd.tags
        while self._read_ms <= self._herd.newest_ms:
            end_ms = self._read_ms + HOUR_MS * _TAG_HOURS_PER_READ // len(tags)
            if end_ms > self._herd.newest_ms:
                end_ms = 1 << 62  # takes in what was stored since the herd was listed
            found = read_by_time(self._db, tags, self._read_ms, end_ms, self._last_uplink)
            self._read_ms = end_ms
            self.replayed_rows += len(found.fixes) + len(found.readings)
            self._add_observations(found)
            yield from self._run_ticks()
        newest = last_uplink_id(self._db)
        self._has_missed_rows |= newest < self._last_uplink  # someone has pruned the file
        while self._last_uplink < newest:
            after, last = self._last_uplink, min(self._last_uplink + _UPLINKS_PER_READ, newest)
            self._add_observations(read_by_arrival(self._db, tags, after, last))
            self._last_uplink = last
            yield from self._run_ticks()
        yield from self._run_ticks()  # what was left when this was last cut short
        self._alerts.save()

    def _add_observations(self, found: Observations) -> None:
        fixes, readings = (rows[rows[:, 1] >= self._start_ms] for rows in found)
        times_s = np.concatenate([fixes[:, 1], readings[:, 1]]) / 1000
        if not len(times_s):
            return
        self._now_s = max(self._now_s, times_s.max())
        if self._latest and times_s.min() < self._latest.graph.time_s:
            self._has_missed_rows = True
        positions_m = self._to_m(fixes[:, 2], fixes[:, 3])
        positions_m[np.abs(positions_m) > _MAX_OFFSET_M] = math.nan
        self._monitor.tracker.add_fixes(self._animals(fixes), fixes[:, 1] / 1000, positions_m)
        self._monitor.add_readings(
            self._animals(readings),
            readings[:, 1] / 1000,
            rumination=readings[:, 2],
            temperature_c=readings[:, 3],
            activity_mg=readings[:, 4],
        )

    def _run_ticks(self) -> Iterator[None]:
        yield
        for assessment in self._monitor.ticks_until(self._now_s):
            graph, before = assessment.graph, self._latest.level if self._latest else -1
            self._level_since_s[assessment.level != before] = graph.time_s
            self._placed_s[graph.is_observed] = graph.time_s
            is_due = not self._trend or graph.time_s >= self._trend[-1].time_s + _TREND_STEP_S
            if is_due and graph.is_observed.any():
                each = np.where(graph.is_observed, graph.strength, math.nan).astype(np.float32)
                median = float(np.median(graph.strength[graph.is_observed]))
                self._trend.append(Strengths(graph.time_s, each, median))
            while self._trend and self._trend[0].time_s < graph.time_s - _TREND_S:
                self._trend.popleft()
            self._latest = assessment
            self._alerts.add(assessment)
            yield

    def _animals(self, rows: NDArray[np.float64]) -> NDArray[np.intp]:
        return np.searchsorted(self._numbers, rows[:, 0])

    def _to_m(self, lat: object, lon: object) -> NDArray[np.float64]:
        return np.asarray(np.column_stack(self._projection.to_cm(lat, lon)) / 100)


class HerdStatus(NamedTuple):
    """What is known of a herd so far."""

    herd: Herd
    snapshot: Snapshot | None
    catching_up: float | None
    """The share that is done of a replay or other long work, or None. `snapshot` is older."""


class HerdMonitors:
    """The background jobs of all herds. Thread-safe."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._closed = threading.Event()
        self._workers = futures.ThreadPoolExecutor(2, "social")
        self._jobs: dict[str, _Job] = {}
        self._cached: tuple[list[Herd], float] = [], 0.0  # and until when that stands
        self._lock = threading.Lock()

    def close(self) -> None:
        """Stop at the end of the present step."""
        self._closed.set()
        with self._lock:
            for job in self._jobs.values():
                job.wake.set()
        self._workers.shutdown(cancel_futures=True)

    def list_herds(self) -> list[Herd]:
        """Return every herd, the largest first, and drop the jobs of herds that have gone."""
        herds, expiry_s = self._cached
        if time.monotonic() < expiry_s:
            return herds
        herds = list_herds(self._db)
        if sum(len(herd.tags) for herd in herds) > _CACHE_ABOVE_TAGS:
            self._cached = herds, time.monotonic() + _LIST_CACHE_S
        with self._lock:
            self._jobs = {herd.id: self._jobs[herd.id] for herd in herds if herd.id in self._jobs}
        return herds

    def get_herd(self, herd_id: str) -> Herd:
        """Return one herd."""
        for herd in self.list_herds():
            if herd.id == herd_id:
                return herd
        raise NotFoundError(f"There is no herd {herd_id!r}. /api/herds lists them.")

    def find_herd_of(self, tag_id: str) -> Herd | None:
        """Return a tag's herd, if it is in one."""
        return next((herd for herd in self.list_herds() if tag_id in herd.tags.values()), None)

    def get_status(self, herd: Herd, timeout_s: float) -> HerdStatus:
        """Start bringing a herd up to date, and wait at most `timeout_s` for that."""
        deadline_s = time.monotonic() + timeout_s
        job = self._job(herd)
        was_unattended, job.requested_s = job.is_unattended, time.monotonic()
        if was_unattended:
            job.wake.set()
        # Work that is under way may have begun before what this caller has stored.
        if job.running:
            futures.wait([job.running], timeout_s)
        self._start(job, herd)
        if job.running:
            futures.wait([job.running], max(deadline_s - time.monotonic(), 0))
        return HerdStatus(herd, *job.result)

    def update_all(self) -> None:
        """Start bringing up to date each herd that has sent more, so that its alerts are stored."""
        for herd in self.list_herds():
            job = self._job(herd)
            if len(herd.tags) >= MIN_COWS and job.finished != herd:
                self._start(job, herd)

    def _job(self, herd: Herd) -> "_Job":
        with self._lock:
            return self._jobs.setdefault(herd.id, _Job(self._db, self._closed))

    def _start(self, job: "_Job", herd: Herd) -> None:
        with self._lock:
            if not (self._closed.is_set() or (job.running and not job.running.done())):
                ended, job.running = job.running, self._workers.submit(job.run, herd)
                if ended:
                    ended.result()  # so that a fault is not lost


class _Job:
    """One herd's replay, which only one worker at a time runs."""

    def __init__(self, db: Database, closed: threading.Event) -> None:
        self._db, self._closed = db, closed
        self._replay: HerdReplay | None = None
        self._replay_started_s = self._replay_due_s = -math.inf
        self.requested_s = -math.inf
        self.wake = threading.Event()
        self.finished: Herd | None = None
        self.running: futures.Future[None] | None = None
        self.result: tuple[Snapshot | None, float | None] = None, 0.0

    @property
    def is_unattended(self) -> bool:
        return time.monotonic() - self.requested_s > _UNATTENDED_AFTER_S

    def run(self, herd: Herd) -> None:
        replay, self._replay = self._replay, None  # after a fault, start afresh
        is_new, start_s = replay is None, time.monotonic()
        if replay is None or self._needs_replay(replay, herd):
            replay, is_new = self._start_replay(herd), True
        if self._catch_up(replay, herd) and not is_new and self._needs_replay(replay, herd):
            self._catch_up(replay := self._start_replay(herd), herd)  # it has just read a backlog
        if self._replay_started_s >= start_s:
            taken_s = time.monotonic() - self._replay_started_s
            self._replay_due_s = start_s + max(_REPLAY_INTERVAL_S, _REST_PER_REPLAY * taken_s)
        self._replay, self.finished = replay, herd

    def _needs_replay(self, replay: HerdReplay, herd: Herd) -> bool:
        is_cheap = replay.replayed_rows < _CHEAP_REPLAY_ROWS
        return (is_cheap or time.monotonic() > self._replay_due_s) and replay.is_outdated(herd)

    def _start_replay(self, herd: Herd) -> HerdReplay:
        self.result = self.result[0], 0.0
        self._replay_started_s = time.monotonic()
        return HerdReplay(self._db, herd)

    def _catch_up(self, replay: HerdReplay, herd: Herd) -> bool:
        """Return whether it got to the end."""
        from_ms = replay.progress_ms
        start_s, step_start_s = time.monotonic(), time.thread_time()
        for _ in replay.catch_up():
            now_s, step_s = time.monotonic(), time.thread_time() - step_start_s
            is_long = now_s - start_s > _THROTTLE_AFTER_S
            if is_long or self.result[1] is not None:
                share = (replay.progress_ms - from_ms) / max(herd.newest_ms - from_ms, 1)
                self.result = self.result[0], round(min(max(share, 0), 0.99), 2)
            ratio = _UNATTENDED_SLEEP_RATIO if self.is_unattended else _SLEEP_RATIO * is_long
            if not self._closed.is_set() and self.wake.wait(ratio * min(step_s, 0.5)):
                self.wake.clear()
            if self._closed.is_set():
                return False
            step_start_s = time.thread_time()
        self.result = replay.snapshot(), None
        return True
