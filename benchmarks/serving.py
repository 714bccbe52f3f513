"""How fast the server takes uplinks, and whether its pages slow as the history grows."""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from herdtag_server.store import exports, fences, history, overview, received, tags
from herdtag_server.store.clock import wall_ms
from herdtag_server.store.database import Database
from herdtag_server.store.shapes import Box
from playwright.sync_api import Page, sync_playwright

from benchmarks.server_data import (
    HALF_SIDE_DEG,
    LAT,
    LON,
    SyntheticHerd,
    make_sender,
    populate_database,
)
from benchmarks.webhooks import build_request, time_requests_s

_TAGS = 10_000
_FEW_FIXES, _MANY_FIXES = 50_000, 5_000_000
_ROUNDS = 5
_UPLINKS_BY_CONNECTIONS = {64: 10_000, 8: 2_000, 1: 500}  # a round


class _Server(NamedTuple):
    pid: int
    port: int

    def cpu_s(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().split()[13:15]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def measure(self, requests: Sequence[bytes], connections: int) -> tuple[float, float]:
        """Return the requests a second, and the µs of CPU for each."""
        before_s = self.cpu_s()
        rate = len(requests) / time_requests_s(self.port, requests, connections)
        return rate, 1e6 * (self.cpu_s() - before_s) / len(requests)


def ingest() -> None:
    """10,000 tags and a map open, against an empty route (Linux). Target: a third of its rate."""
    for fixes in (_FEW_FIXES, _MANY_FIXES):
        with tempfile.TemporaryDirectory() as folder:
            populate_database(path := Path(folder, "herd.db"), herd := SyntheticHerd(_TAGS, fixes))
            print(f"  from {fixes:,} stored fixes")
            _compare_with_empty_route(path, herd)


def _compare_with_empty_route(path: Path, herd: SyntheticHerd) -> None:
    def requests() -> Iterator[bytes]:
        while True:
            for uplink in herd.next_uplinks():  # the server would flag a time in the future
                yield build_request(uplink._replace(time_ms=wall_ms()))

    unsent = requests()
    with (
        _run_server("herdtag_server", "--db", str(path), "--port", "0", "--json") as ours,
        _run_server("benchmarks.webhooks") as empty,
        _open_map(ours.port) as page,
    ):
        for connections, count in _UPLINKS_BY_CONNECTIONS.items():
            rounds = []
            for _ in range(_ROUNDS):
                batch = [next(unsent) for _ in range(count)]
                rounds.append(
                    (*ours.measure(batch, connections), *empty.measure(batch, connections))
                )
            rate, cpu_us, empty_rate, empty_us = map(statistics.median, zip(*rounds, strict=True))
            ratios = [each[0] / each[2] for each in rounds]
            print(
                f"    {connections:2} at once: {rate:,.0f} a second against {empty_rate:,.0f} "
                f"({statistics.median(ratios):.2f}x, {min(ratios):.2f} to {max(ratios):.2f}); "
                f"CPU {cpu_us:.0f} against {empty_us:.0f} µs each",
                flush=True,
            )
        print(f"    the map got {page.evaluate('updates')} updates")


@contextlib.contextmanager
def _run_server(module: str, *flags: str) -> Iterator[_Server]:
    # A token would shut the client out, and a network's settings would get simulated fences.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("HERDTAG_")}
    command = [sys.executable, "-m", module, *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        assert process.stdout
        try:
            url = json.loads(process.stdout.readline())["url"]
            yield _Server(process.pid, int(url.rpartition(":")[2]))
        finally:
            process.terminate()


@contextlib.contextmanager
def _open_map(port: int) -> Iterator[Page]:
    """The page counts in `updates` the server's messages, which show that it is live."""
    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{port}/")
        page.locator(".clock", has_text=f"of {_TAGS:,}").wait_for()
        page.evaluate("() => { window.updates = 0; socket.onAny(() => updates++); }")
        yield page


def queries() -> None:
    """Each page's queries, with 5 million fixes stored against 50,000. Target: at most twice."""
    for herd_size in (_TAGS, 100):
        with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as opened:
            databases = []
            for fixes in (_FEW_FIXES, _MANY_FIXES):
                populate_database(
                    path := Path(folder, f"{fixes}.db"), SyntheticHerd(herd_size, fixes)
                )
                databases.append(opened.enter_context(contextlib.closing(Database(path))))
            print(f"  {herd_size:,} tags")
            for name, load in PAGES.items():
                rounds = [[_time_ms(load, db) for db in databases] for _ in range(25)]
                few_ms, many_ms = map(statistics.median, zip(*rounds, strict=True))
                print(f"    {name:15} {few_ms:.1f} and {many_ms:.1f} ms ({many_ms / few_ms:.2f}x)")


def _time_ms(load: Callable[[Database], None], db: Database) -> float:
    started_s = time.perf_counter()
    load(db)
    return 1e3 * (time.perf_counter() - started_s)


def _map(db: Database, reach_deg: float) -> None:
    tags.list_fence_tags(db, fences.list_fences(db).items[0].id, 30)
    overview.get_map_view(
        db, Box(LAT - reach_deg, LON - reach_deg, LAT + reach_deg, LON + reach_deg)
    )


def _dashboard(db: Database) -> None:
    received.list_undecoded(db, limit=8)
    overview.get_summary(db)
    tags.list_tags(db, limit=8, state="escaped")
    history.list_history(db, ["downlink_failed"], limit=8)
    exports.list_empty_exports(db)


def _animals(db: Database) -> None:
    tags.list_tags(db, limit=25, sort="state")


def _animal(db: Database) -> None:
    tag = tags.get_tag(db, make_sender(1).device)
    since = tag.last_seen - timedelta(days=1)
    fences.get_fence(db, 1)
    received.list_fixes(db, tag.id, start=since, limit=288, newest_first=True)
    received.list_events(db, tag.id, start=since)
    history.list_history(db, tag_id=tag.id, limit=25)
    overview.list_hours(db, tag.id)
    received.list_health(db, tag.id, limit=168, newest_first=True)
    received.list_undecoded(db, tag.id, limit=8)
    exports.list_empty_exports(db, tag.id)


def _events(db: Database) -> None:
    history.list_history(db, limit=25)


PAGES: dict[str, Callable[[Database], None]] = {
    "map, whole": lambda db: _map(db, HALF_SIDE_DEG),
    "map, zoomed in": lambda db: _map(db, HALF_SIDE_DEG / 15),
    "dashboard": _dashboard,
    "animals": _animals,
    "one animal": _animal,
    "events": _events,
}
