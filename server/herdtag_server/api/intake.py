"""Let uplinks that arrive together share one wait for the disk."""

import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor

from herdtag_server.store import uplinks
from herdtag_server.store.database import Busy, Database
from herdtag_server.store.uplinks import Outcome, Uplink


class Intake:
    """Whatever arrives during one transaction goes into the next."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._thread = ThreadPoolExecutor(1, "intake")  # its own, so that no export holds it up
        self._waiting: list[tuple[Uplink, asyncio.Future[Outcome]]] = []
        self._writing: asyncio.Task[None] | None = None

    async def store(self, uplink: Uplink) -> Outcome:
        """Return once the uplink is on disk."""
        stored: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._waiting.append((uplink, stored))
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._write_all())
        return await stored

    def close(self) -> None:
        """Finish the transaction in hand."""
        self._thread.shutdown()

    async def _write_all(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                outcomes = await self._write([uplink for uplink, _ in batch])
            except Exception as error:
                for _, stored in batch:
                    if not stored.done():
                        stored.set_exception(error)
                continue
            for (_, stored), outcome in zip(batch, outcomes, strict=True):
                if not stored.done():
                    stored.set_result(outcome)

    async def _write(self, arrived: list[Uplink]) -> list[Outcome]:
        # The statements run here: sqlite3 drops the GIL at each, and a thread is slow to win it
        # back from a busy loop. Only waits go to the thread: for the disk, or for another writer.
        try:
            with contextlib.ExitStack() as transaction:
                driver = transaction.enter_context(self._db.writing_at_once())
                outcomes = uplinks.add_within(driver, arrived)
                commit = self._thread.submit(transaction.pop_all().close)
        except Busy:
            return await asyncio.wrap_future(self._thread.submit(uplinks.add, self._db, arrived))
        await asyncio.shield(asyncio.wrap_future(commit))  # which must end, to give up the turn
        return outcomes
