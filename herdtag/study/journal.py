"""The record of finished runs that lets a sweep resume after any kind of stop."""

import contextlib
import errno
import json
import shlex
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from herdtag.errors import InputError, Message, Option, Part
from herdtag.study.task import Outcomes

FORMAT_VERSION = 1
_COMMIT_INTERVAL_S = 1.0  # the most work that kill -9 can lose, beside the runs under way
_COMMIT_INTERVAL_RUNS = 100
_OTHER_FOLDER = ("Choose another ", Option("out"), ".")


class RunResult(NamedTuple):
    """One run: its outcomes, or why it has none."""

    run: int
    outcomes: Outcomes | None
    error: str = ""


class Identity(NamedTuple):
    """What must match for two sweeps to share runs, and the overrides to show if it does not."""

    config_digest: str
    model_version: str
    overrides: str

    def check_same(self, stored: "Identity", path: Path) -> None:
        """Refuse a file that another sweep wrote."""
        if stored.config_digest != self.config_digest:
            raise InputError(
                f"{path} belongs to a sweep with other settings or input files (",
                _parse_arguments(stored.overrides) or "the defaults",
                "). To resume it, give the same ones.",
                cure=("To start a new sweep, choose another ", Option("out"), "."),
            )
        if stored.model_version != self.model_version:
            raise InputError(
                f"{path} was made by model version {stored.model_version}, and this is "
                f"{self.model_version}. Their runs cannot be mixed.",
                cure=_OTHER_FOLDER,
            )


def _parse_arguments(text: str) -> Message:
    """Return stored overrides with a search's options, which are stored as flags, as `Option`s."""
    parts: list[Part] = []
    for word in shlex.split(text):
        name, has_value, value = word.removeprefix("--").partition("=")
        if word.startswith("--"):
            parts += [
                " ",
                Option(name.replace("-", "_"), _parse_value(value) if has_value else True),
            ]
        else:
            parts += [" ", shlex.quote(word)]
    return Message(*parts[1:])


def _parse_value(text: str) -> object:
    try:
        return json.loads(text)  # a number
    except ValueError:
        return text


class Journal:
    """Finished runs in one SQLite file, which stays locked against a second sweep."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._committed_at_s, self._uncommitted = time.monotonic(), 0

    def succeeded(self) -> Iterator[RunResult]:
        """Yield the runs that need not be made again."""
        for run, outcomes in self._connection.execute(
            "SELECT run, outcomes FROM runs WHERE error = ''"
        ):
            yield RunResult(run, json.loads(outcomes))

    def outcomes_of(self, run: int) -> Outcomes | None:
        """Return one run's outcomes, if it has been made and did not fail."""
        query = "SELECT outcomes FROM runs WHERE run = ? AND error = ''"
        row = self._connection.execute(query, (run,)).fetchone()
        return json.loads(row[0]) if row else None

    def add(self, batch: list[RunResult]) -> None:
        """Record runs."""
        rows = [(run, json.dumps(outcomes), error) for run, outcomes, error in batch]
        self._connection.executemany("INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", rows)
        self._uncommitted += len(rows)
        waited_s = time.monotonic() - self._committed_at_s
        if waited_s >= _COMMIT_INTERVAL_S or self._uncommitted >= _COMMIT_INTERVAL_RUNS:
            self._connection.commit()
            self._committed_at_s, self._uncommitted = time.monotonic(), 0


@contextlib.contextmanager
def open_journal(path: Path | None, identity: Identity) -> Iterator[Journal]:
    """Open or begin a sweep's journal. With no path it is kept in memory."""
    try:
        with contextlib.closing(sqlite3.connect(path or ":memory:", timeout=1)) as connection:
            _lock_and_check(connection, identity, path or Path())
            try:
                yield Journal(connection)
            finally:
                connection.commit()
    except sqlite3.DatabaseError as error:
        raise _translate_error(error, path) from error


def _lock_and_check(connection: sqlite3.Connection, identity: Identity, path: Path) -> None:
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    connection.execute("BEGIN EXCLUSIVE")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version == FORMAT_VERSION:
        identity.check_same(Identity(*connection.execute("SELECT * FROM sweep").fetchone()), path)
    elif connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise InputError(f"{path} is not a journal that this herdtag can read.", cure=_OTHER_FOLDER)
    else:
        connection.execute("CREATE TABLE sweep (config_digest, model_version, overrides)")
        connection.execute("CREATE TABLE runs (run INTEGER PRIMARY KEY, outcomes, error)")
        connection.execute("INSERT INTO sweep VALUES (?, ?, ?)", identity)
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    connection.commit()


def _translate_error(error: sqlite3.DatabaseError, path: Path | None) -> Exception:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_BUSY:
        return InputError(
            f"Another sweep is writing {path}.",
            cure=("Wait for it, or choose another ", Option("out"), "."),
        )
    if code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
        return InputError(f"{path} is damaged ({error}). Delete it to make its runs again.")
    return OSError(
        errno.ENOSPC if code == sqlite3.SQLITE_FULL else errno.EIO, str(error), str(path)
    )
