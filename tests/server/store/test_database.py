import contextlib
import csv
import io
import json
import shutil
import sqlite3
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from herdtag_server.store.database import Database
from herdtag_server.store.schema import metadata

from herdtag.errors import InputError
from tests.server.helpers import get, report, send

FORMATS = Path(__file__).parents[2] / "formats"


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_the_migrations_make_the_schema(client):
    with client.app.state.db.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL


def test_version_1_opens_whole(serve, tmp_path):
    client = serve(shutil.copy(FORMATS / "database-v1.sqlite", tmp_path / "old.db"))
    for path, then in json.loads((FORMATS / "database-v1.json").read_text()).items():
        if isinstance(then, str):
            rows = (csv.DictReader(io.StringIO(t)) for t in (then, client.get(f"/api/{path}").text))
        else:
            rows = (then, get(client, path)["items"])
        for old, new in zip(*rows, strict=True):
            assert {key: new[key] for key in old} == old
    assert client.post("/api/tags/b/downlink").json()["downlink"]


def test_deleting_the_file_is_a_clean_slate_even_after_a_crash(serve, tmp_path):
    send(serve(), "a", report())
    for suffix in ("-wal", "-shm"):
        shutil.copy(tmp_path / f"herd.db{suffix}", tmp_path / f"deleted.db{suffix}")
    assert get(serve(tmp_path / "deleted.db"), "tags")["items"] == []
    assert [path.name for path in tmp_path.glob("herd.*")] == ["herd.db"]


def test_other_files_are_refused_and_left_as_they_are(tmp_path):
    (tmp_path / "notes").write_text("not a database " * 99)
    execute(tmp_path / "foreign", "CREATE TABLE sheep (name)")
    Database(tmp_path / "newer").close()
    execute(tmp_path / "newer", "UPDATE alembic_version SET version_num = 'herdtag_999'")
    for name, expected in (
        ("notes", "not a database"),
        ("foreign", "another"),
        ("newer", "Upgrade"),
    ):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(InputError, match=f"{name}: .*{expected}"):
            Database(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before
    for path in (tmp_path, tmp_path / "notes" / "herd.db"):
        with pytest.raises(InputError, match="Choose another with `path`"):
            Database(path)
