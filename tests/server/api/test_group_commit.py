import asyncio
import contextlib
import sqlite3
import threading

import pytest
from herdtag_server.api.ingest import UplinkBatcher
from herdtag_server.store.database import Database, raw_connection
from herdtag_server.store.senders import Sender
from herdtag_server.store.uplinks import Uplink


def uplink(f_cnt):
    return Uplink(Sender("ttn", "farm", "a"), 1_800_000_000_000, "s", f_cnt, None, b"")


def stored(db):
    with contextlib.closing(sqlite3.connect(db.path)) as other:
        return [f_cnt for (f_cnt,) in other.execute("SELECT f_cnt FROM uplinks ORDER BY id")]


@pytest.fixture
def db(tmp_path):
    with contextlib.closing(Database(tmp_path / "herd.db")) as opened:
        yield opened


@pytest.fixture
def batcher(db):
    with contextlib.closing(UplinkBatcher(db)) as opened:
        yield opened


@contextlib.contextmanager
def another_program_writing(db):
    with contextlib.closing(sqlite3.connect(db.path)) as other:
        yield other.execute("BEGIN IMMEDIATE")


@pytest.mark.parametrize("writing", [Database.writing, another_program_writing])
def test_uplinks_wait_for_another_writer_and_the_loop_does_not(db, batcher, writing):
    async def arrive_meanwhile():
        with writing(db):
            outcomes = asyncio.gather(*(batcher.store(uplink(f_cnt)) for f_cnt in (1, 2, 1)))
            await asyncio.sleep(0.05)
            assert not outcomes.done()
        return [*await outcomes, await batcher.store(uplink(3))]

    assert asyncio.run(arrive_meanwhile()) == ["stored", "stored", "repeat", "stored"]
    assert stored(db) == [1, 2, 3]


def test_a_failed_commit_is_not_acknowledged_and_releases_the_lock(db, batcher):
    with db.writing() as connection:
        driver = raw_connection(connection)

    def refuse_commit(action, operation, *_):
        is_commit = (action, operation) == (sqlite3.SQLITE_TRANSACTION, "COMMIT")
        return sqlite3.SQLITE_DENY if is_commit else sqlite3.SQLITE_OK

    driver.set_authorizer(refuse_commit)
    with pytest.raises(sqlite3.DatabaseError):
        asyncio.run(batcher.store(uplink(1)))
    driver.set_authorizer(None)
    assert asyncio.run(batcher.store(uplink(2))) == "stored"
    assert stored(db) == [2]


def test_a_pending_commit_outlasts_the_loop(db, batcher):
    disk = threading.Event()
    batcher._thread.submit(disk.wait)

    async def stop_meanwhile():
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(batcher.store(uplink(1)), 0.05)

    asyncio.run(stop_meanwhile())
    disk.set()
    batcher.close()
    assert stored(db) == [1]
