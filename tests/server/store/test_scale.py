"""The pages' work does not grow with the history. It is counted in SQLite's steps, not timed."""

import contextlib

import pytest
import sqlalchemy as sa
from herdtag_server.store import uplinks
from herdtag_server.store.database import Database

from benchmarks import server_data
from benchmarks.server_data import SyntheticHerd, populate_database
from benchmarks.serving import PAGES

pytestmark = pytest.mark.proof


@pytest.fixture(scope="module")
def short_and_long(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("stocked") / "herd.db" for _ in range(2)]
    for path, fixes in zip(paths, (2_000, 40_000), strict=True):
        populate_database(path, SyntheticHerd(10, fixes))
    return paths


def count_steps(load, path):
    steps = []

    def count(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 1)

    with contextlib.closing(Database(path)) as db:
        sa.event.listen(db._engine, "checkout", count)
        load(db)
    return len(steps)


@pytest.mark.parametrize("page", PAGES)
def test_twenty_times_the_history_is_no_more_work(short_and_long, page):
    short, long = (count_steps(PAGES[page], path) for path in short_and_long)
    assert 0 < long < 1.5 * short


def test_the_benchmarks_bulk_rows_are_those_of_ingest(tmp_path, monkeypatch):
    monkeypatch.setattr(server_data, "wall_ms", lambda: 1_800_000_000_000)
    populate_database(tmp_path / "bulk.db", SyntheticHerd(8, 960))
    herd = SyntheticHerd(8, 960)
    queries = (
        "SELECT * FROM minutes WHERE breaches OR cues OR turns",
        "SELECT time_ms, end_ms, kind FROM history WHERE tag ORDER BY time_ms",
        "SELECT id, seen_ms, state, last_event, low_battery FROM tags ORDER BY id",
        "SELECT time_ms, event, new_cues, new_turns FROM reports ORDER BY time_ms",
    )
    with (
        contextlib.closing(Database(tmp_path / "bulk.db")) as bulk,
        contextlib.closing(Database(tmp_path / "ingested.db")) as ingested,
    ):
        for _ in range(herd.stored_rounds):
            uplinks.add_uplinks(ingested, herd.next_uplinks())
        with bulk.reading() as one, ingested.reading() as other:
            for query in queries:
                assert one.exec_driver_sql(query).all() == other.exec_driver_sql(query).all()
