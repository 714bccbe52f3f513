"""Open the file, bring it up to date, and lend connections to it."""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from herdtag.errors import InputError
from herdtag_server.settings import Settings
from herdtag_server.store import migrations

_PATIENCE = "busy_timeout = 20000"  # ms, with another program that is writing
_PRAGMAS = (
    "synchronous = FULL",  # an acknowledged uplink outlasts a power cut too
    "foreign_keys = ON",
    _PATIENCE,
    "cache_size = -32000",  # kB
    "wal_autocheckpoint = 8000",  # pages
)


class Busy(Exception):
    """Another writer has the turn."""


class Database:
    """Any thread may read at any time. Writers take turns."""

    def __init__(self, path: str | Path, settings: Settings | None = None) -> None:
        self.path, self.settings = Path(path), settings or Settings()
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(self.path.absolute())),
            # The driver would begin transactions late, and never for a read or a migration.
            connect_args={"isolation_level": None},
            max_overflow=-1,
        )
        sa.event.listen(self._engine, "connect", _set_pragmas)
        self._turn = threading.Lock()
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    @contextlib.contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Lend a connection that sees one moment throughout."""
        with self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextlib.contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Lend a connection whose changes are all on disk at the end, or none are."""
        with self._turn, self._writer.begin():
            self._writer.exec_driver_sql("BEGIN IMMEDIATE")
            yield self._writer

    @contextlib.contextmanager
    def writing_at_once(self) -> Iterator[sqlite3.Connection]:
        """Lend the driver as `writing` would, or raise `Busy`. Another thread may end the block."""
        if not self._turn.acquire(blocking=False):
            raise Busy
        try:
            with driver_of(self._writer) as driver:
                _begin_at_once(driver)
                yield driver
        finally:
            self._turn.release()

    def close(self) -> None:
        """Leave the one file, with no log beside it."""
        with self._turn:
            if hasattr(self, "_writer"):
                self._writer.close()
            self._engine.dispose()

    def _open(self) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._writer = self._engine.connect()  # kept, and its cache of pages with it
            with self.writing() as connection:
                migrations.upgrade(connection)
            driver_of(self._writer).execute("PRAGMA journal_mode = WAL")
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        except (OSError, sqlite3.Error, sa.exc.DBAPIError) as error:
            cause = getattr(error, "strerror", None) or getattr(error, "orig", error)
            raise InputError(
                f"{self.path}: cannot be opened ({cause}). Choose another with --db."
            ) from error


def driver_of(connection: sa.Connection) -> sqlite3.Connection:
    """Return the driver's own connection, whose statements cost a tenth as much."""
    driver = connection.connection.driver_connection
    assert isinstance(driver, sqlite3.Connection)
    return driver


def _begin_at_once(driver: sqlite3.Connection) -> None:
    driver.execute("PRAGMA busy_timeout = 0")
    try:
        driver.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        raise Busy from error  # a lasting fault meets the patient writer too
    finally:
        driver.execute(f"PRAGMA {_PATIENCE}")


def _set_pragmas(connection: sqlite3.Connection, _: Any) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
