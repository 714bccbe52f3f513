"""The record of finished runs that lets a sweep resume after any kind of stop."""

import contextlib
import errno
import json
import shlex
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from herdtag.errors import InputError, Message, Option, Part
from herdtag.study.task import Outcomes

FORMAT_VERSION = 2  # from 2, a sweep lists its settings and files its runs under `Plan.run_id`
_COMMIT_INTERVAL_S = 1.0  # the most work that kill -9 can lose, beside the runs under way
_COMMIT_INTERVAL_RUNS = 100
_HAS_SETTINGS = "SELECT 1 FROM sqlite_master WHERE name = 'settings'"
NEW_SWEEP_CURE = ("To start a new sweep, choose another ", Option("out"), ".")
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
                stored.describe(),
                "). To resume it, give the same ones.",
                cure=NEW_SWEEP_CURE,
            )
        self.check_model(stored, path)

    def describe(self) -> str:
        """Return the overrides, for a message."""
        return _parse_arguments(self.overrides) or "the defaults"

    def check_model(self, stored: "Identity", path: Path) -> None:
        """Refuse a file that another version of the model wrote."""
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

    def identity(self) -> Identity:
        """Return the identity of the last study that wrote here."""
        return Identity(*self._connection.execute("SELECT * FROM sweep").fetchone())

    def settings(self) -> set[str]:
        """Return the digests of the settings that sweeps began here. Other studies list none."""
        if not self._connection.execute(_HAS_SETTINGS).fetchone():  # format 1
            return set()
        return {digest for (digest,) in self._connection.execute("SELECT * FROM settings")}

    def begin_sweep(
        self, identity: Identity, settings: Collection[str], run_id: Callable[[int], int]
    ) -> None:
        """Record a sweep. Any runs that are filed by their number are filed under their id."""
        execute = self._connection.execute
        is_by_number = not self.settings()
        self._connection.create_function("run_id", 1, run_id)
        with self._connection:  # all or nothing, even after Ctrl-C
            execute(
                "UPDATE sweep SET (config_digest, model_version, overrides) = (?,?,?)", identity
            )
            if is_by_number:
                execute("UPDATE OR REPLACE runs SET run = run_id(run)")
                _upgrade(self._connection)
            rows = [(digest,) for digest in settings]
            self._connection.executemany("INSERT OR IGNORE INTO settings VALUES (?)", rows)

    def finished(self) -> set[int]:
        """Return what the runs that succeeded are filed under."""
        return {run for (run,) in self._connection.execute("SELECT run FROM runs WHERE error = ''")}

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
def open_journal(
    path: Path | None, identity: Identity, *, may_grow: bool = False
) -> Iterator[Journal]:
    """Open or begin a study's journal. With no path it is kept in memory.

    With `may_grow`, that of any sweep of the same model opens, and the caller checks its settings.
    """
    try:
        with contextlib.closing(sqlite3.connect(path or ":memory:", timeout=1)) as connection:
            _lock(connection, identity, path or Path())
            journal = Journal(connection)
            stored = journal.identity()
            if not journal.settings():
                identity.check_same(stored, path or Path())
            elif may_grow:
                identity.check_model(stored, path or Path())
            else:
                raise InputError(
                    f"{path} belongs to a sweep (", stored.describe(), ").", cure=_OTHER_FOLDER
                )
            try:
                yield journal
            finally:
                connection.commit()
    except sqlite3.DatabaseError as error:
        raise _translate_error(error, path) from error


def _lock(connection: sqlite3.Connection, identity: Identity, path: Path) -> None:
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    connection.execute("BEGIN EXCLUSIVE")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        connection.execute("CREATE TABLE sweep (config_digest, model_version, overrides)")
        connection.execute("CREATE TABLE runs (run INTEGER PRIMARY KEY, outcomes, error)")
        connection.execute("INSERT INTO sweep VALUES (?, ?, ?)", identity)
        _upgrade(connection)
    elif not 1 <= version <= FORMAT_VERSION:
        raise InputError(f"{path} is not a journal that this herdtag can read.", cure=_OTHER_FOLDER)
    connection.commit()


def _upgrade(connection: sqlite3.Connection) -> None:
    connection.execute("CREATE TABLE IF NOT EXISTS settings (digest PRIMARY KEY) WITHOUT ROWID")
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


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
