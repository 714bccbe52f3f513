"""The SQLite file and its transactions, the store's errors, and helpers for queries."""

import base64
import contextlib
import json
import os
import sqlite3
import threading
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from herdtag.errors import InputError, Option
from herdtag_server.settings import Settings
from herdtag_server.store import migrations
from herdtag_server.store.models import Item, Page

_BUSY_TIMEOUT = "busy_timeout = 20000"  # ms, with another program that is writing
_PRAGMAS = (
    "synchronous = FULL",  # an acknowledged uplink outlasts a power cut too
    "foreign_keys = ON",
    _BUSY_TIMEOUT,
    "cache_size = -32000",  # kB
    "wal_autocheckpoint = 8000",  # pages
)


class NotFoundError(InputError):
    """There is no such tag or fence."""


class ConflictError(InputError):
    """The request is valid, but conflicts with what is stored."""


class BusyError(Exception):
    """Another writer holds the write lock."""


class StorageError(sqlite3.OperationalError):
    """The database's files are no longer those that were opened."""


class Database:
    """Opens and migrates the file. Any thread may read at any time, and one may write."""

    def __init__(self, path: str | Path, settings: Settings | None = None) -> None:
        self.path, self.settings = Path(path), settings or Settings()
        self.demo_clock_ms = 0
        """The time that a demo last gave. It is not stored."""
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(self.path.absolute())),
            # The driver would begin transactions late, and never for a read or a migration.
            connect_args={"isolation_level": None},
            max_overflow=-1,
        )
        sa.event.listen(self._engine, "connect", _set_up_connection)
        self._lock = threading.Lock()
        self._inodes: dict[str, int] = {}
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    @contextlib.contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Yield a connection that sees one snapshot throughout."""
        self.check_files()  # a new connection would make an empty file
        with self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextlib.contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Yield a connection whose changes are all on disk at the end, or none are."""
        with self._lock, self._writer.begin():
            self._writer.exec_driver_sql("BEGIN IMMEDIATE")
            yield self._writer
            self.check_files()

    @contextlib.contextmanager
    def writing_nowait(self) -> Iterator[sqlite3.Connection]:
        """Yield the raw connection in a write transaction, or raise `BusyError`.

        Another thread may end the block.
        """
        if not self._lock.acquire(blocking=False):
            raise BusyError
        try:
            with raw_connection(self._writer) as driver:
                _begin_nowait(driver)
                yield driver
                self.check_files()
        finally:
            self._lock.release()

    def close(self) -> None:
        """Close all connections, which leaves one file with no write-ahead log beside it."""
        with self._lock:
            if hasattr(self, "_writer"):
                self._writer.close()
            self._engine.dispose()

    def check_files(self) -> None:
        """Raise if a file is gone. SQLite would go on writing to it, and lose all of that."""
        for name, inode in self._inodes.items():
            if _inode(name) != inode:
                raise StorageError(
                    f"the database file {Path(name).name} was deleted or replaced while the server "
                    "ran. Restart the server"
                )

    def _open(self) -> None:
        names = [f"{self.path.resolve()}{suffix}" for suffix in ("", "-wal", "-shm")]
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # Before SQLite makes side files as read-only as the database, which outlast the cure.
            for path in (*map(Path, names), self.path.resolve().parent):
                if path.exists() and not os.access(path, os.W_OK):
                    raise InputError(f"{path.name} is read-only. Let the server write to it.")
            self._writer = self._engine.connect()  # kept, and its cache of pages with it
            with self.writing() as connection:
                migrations.upgrade(connection)
            raw_connection(self._writer).execute("PRAGMA journal_mode = WAL")
            with self.writing() as connection:  # only a write shows that a file is read-only
                connection.exec_driver_sql("UPDATE alembic_version SET version_num = version_num")
            self._inodes = {name: _inode(name) for name in names}
        except InputError as error:
            raise InputError(f"{self.path}: ", error.message) from None
        except (OSError, sqlite3.Error, sa.exc.DBAPIError) as error:
            cause = getattr(error, "strerror", None) or getattr(error, "orig", error)
            raise InputError(
                f"{self.path}: cannot be opened ({cause}).",
                cure=("Choose another with ", Option("path"), "."),
            ) from error


def describe_failed_write(error: Exception) -> str:
    """Say why SQLite stored nothing, without the statement that SQLAlchemy adds."""
    return f"Nothing was stored: {getattr(error, 'orig', error)}."


def raw_connection(connection: sa.Connection) -> sqlite3.Connection:
    """Return the underlying sqlite3 connection, whose statements cost a tenth as much."""
    driver = connection.connection.driver_connection
    assert isinstance(driver, sqlite3.Connection)
    return driver


def fetch_rows(
    driver: sqlite3.Connection, columns: str, rest: str, *values: Any
) -> list[list[Any]]:
    """Select `columns` from `rest` in one step. Row by row, each would wait for the GIL."""
    query = f"SELECT json_group_array(json_array({columns})) FROM {rest}"
    found: list[list[Any]] = json.loads(driver.execute(query, values).fetchone()[0])
    return found


def paginate(
    connection: sa.Connection,
    query: sa.Select[Any],
    keys: Sequence[sa.ColumnElement[Any]],
    make: Callable[[Any], Item],
    after: str | None,
    limit: int,
    *,
    descending: bool = False,
) -> Page[Item]:
    """Return up to `limit` items in the order of `keys`, which `query` must select.

    This is keyset pagination, so new rows neither shift a page nor repeat its items.
    """
    if after:
        key, last = sa.tuple_(*keys), sa.tuple_(*_read_cursor(after, keys))
        query = query.where(key < last if descending else key > last)
    order = (key.desc() if descending else key for key in keys)
    rows = connection.execute(query.order_by(*order).limit(limit + 1)).all()
    cursor = None
    if len(rows) > limit:
        values = [rows[limit - 1]._mapping[key] for key in keys]
        cursor = base64.urlsafe_b64encode(json.dumps(values).encode()).decode().rstrip("=")
    return Page(items=[make(row) for row in rows[:limit]], next=cursor)


def _inode(path: str) -> int:
    try:
        return os.stat(path).st_ino  # noqa: PTH116 (each commit calls this, and a Path is slow)
    except OSError:
        return -1


def _begin_nowait(driver: sqlite3.Connection) -> None:
    driver.execute("PRAGMA busy_timeout = 0")
    try:
        driver.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        raise BusyError from error  # a lasting fault is met again by the blocking writer
    finally:
        driver.execute(f"PRAGMA {_BUSY_TIMEOUT}")


def _fold_case(text: str) -> str:
    """Accents go too, since capitals often lack them."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    return "".join(each for each in letters if not unicodedata.combining(each))


def _set_up_connection(connection: sqlite3.Connection, _: Any) -> None:
    connection.create_function("casefold", 1, _fold_case, deterministic=True)  # `lower` is ASCII
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _read_cursor(cursor: str, keys: Sequence[sa.ColumnElement[Any]]) -> list[Any]:
    try:
        values = list(json.loads(base64.urlsafe_b64decode(cursor + "==")))
        if all(map(_fits_column, values, keys)) and len(values) == len(keys):
            return values
    except (ValueError, TypeError, RecursionError):
        pass
    raise InputError("`after` must be the `next` of an earlier page of this list.")


def _fits_column(value: Any, key: sa.ColumnElement[Any]) -> bool:
    if type(value) is not key.type.python_type:
        return False
    if isinstance(value, str):
        value.encode()  # raises for half of a surrogate pair
        return True
    return bool(abs(value) < 1 << 63)
