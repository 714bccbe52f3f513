import contextlib
import csv
import io
import json
import shutil
import sqlite3
from datetime import datetime
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from herdtag_server.store.database import Database
from herdtag_server.store.schema import metadata

from herdtag.errors import InputError
from tests.server.helpers import at, fake_time, get, polygon, report, send, ttn_body

FORMATS = Path(__file__).parents[2] / "formats"


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_the_migrations_make_the_schema(client):
    with client.app.state.db.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL


def assert_holds(new, old):
    """Later versions may add fields."""
    if isinstance(old, dict):
        for key in old:
            assert_holds(new[key], old[key])
    else:
        assert new == old


def open_sample(serve, tmp_path, name, now):
    """The samples begin at 08:00 on 1 June 2026, and counts go by the clock."""
    fake_time.minutes = (datetime.fromisoformat(f"2026-06-01T{now}Z") - at(0)).total_seconds() / 60
    return serve(shutil.copy(FORMATS / f"database-{name}.sqlite", tmp_path / "old.db"))


@pytest.mark.parametrize("version", ["v1", "v2", "v3"])
def test_each_version_opens_whole(serve, tmp_path, version):
    client = open_sample(serve, tmp_path, version, "08:52")
    for path, then in json.loads((FORMATS / f"database-{version}.json").read_text()).items():
        if isinstance(then, str):
            rows = (csv.DictReader(io.StringIO(t)) for t in (then, client.get(f"/api/{path}").text))
        else:
            rows = (then, get(client, path)["items"])
        for old, new in zip(*rows, strict=True):
            assert_holds(new, old)
    assert client.post("/api/tags/b/downlink").json()["downlink"]


def test_version_2_keeps_its_grazing_plan(serve, tmp_path):
    plan = get(open_sample(serve, tmp_path, "v2", "08:52"), "plan")
    assert (plan["tags"], plan["changes_left"]) == (["a"], 3)
    assert plan["coming"][0]["time"] == "2026-06-02T07:00:00Z"


def test_version_2_gets_the_faults_and_intervals_that_it_stored_unknowingly(serve, tmp_path):
    path = shutil.copy(FORMATS / "database-v2.sqlite", tmp_path / "old.db")
    its_reports = "tag = (SELECT number FROM tags WHERE id = 'a') AND event = 'routine'"
    execute(path, f"UPDATE reports SET flags = flags | 8 WHERE {its_reports}")
    execute(path, "UPDATE tag_settings SET controller = 'kind=predictive near_interval_s=1'")
    tag = get(client := serve(path), "tags/a")
    assert tag["storage_fault"]
    assert tag["settings"]["controller"] == "kind=predictive near_interval_s=1 idle_interval_s=60"
    (entry,) = get(client, "alerts", kind="storage_fault")["items"]
    assert (entry["tag"], entry["ongoing"]) == ("a", True)
    assert not get(client, "tags/b")["storage_fault"]


def test_version_1_gets_the_history_that_its_rows_show(serve, tmp_path):
    client = open_sample(serve, tmp_path, "v1", "08:52")
    found = {(each["kind"], each["tag"]) for each in get(client, "history")["items"]}
    assert {("assigned", "a"), ("acknowledged", "a"), ("assigned", "b"), ("breach", "b")} <= found
    assert get(client, "tags/a")["held_fence"] == 1


def test_wrong_times_in_version_1_come_right(serve, tmp_path):
    client = open_sample(serve, tmp_path, "v1-wrong-times", "08:25")
    tags = {tag["id"]: tag for tag in get(client, "tags")["items"]}
    assert not any(tag["silent"] for tag in tags.values())
    # Its reports counted 3, 4 and 5 cues, and the second was dated a year ahead.
    assert (tags["ahead"]["state"], tags["ahead"]["cues_day"]) == ("warning", 2)
    assert tags["old"]["state"] == "escaped"  # by a breach dated 1980
    assert tags["far"]["battery"] == 55  # from an uplink dated 2046, which was not decoded
    assert tags["tag-01"]["last_seen"] == "2026-06-03T10:00:00Z"  # the demo's keep their times
    summary = get(client, "summary")
    assert (summary["states"]["escaped"], summary["breaches"]) == (2, 2)
    assert (summary["implausible_times"], summary["undecoded"]) == (3, 0)


@pytest.mark.parametrize("suffix", ["", "-wal"])
def test_nothing_is_acknowledged_once_a_file_is_deleted(client, tmp_path, suffix):
    send(client, "a", report())
    (tmp_path / f"herd.db{suffix}").unlink()
    for reply in (
        client.post("/ingest/ttn", json=ttn_body("a", report(), at(0), 9)),
        client.post("/api/fences", json={"name": "North", "geometry": polygon()}),
        client.get("/api/summary"),
    ):
        assert reply.status_code == 503
        assert f"herd.db{suffix} was deleted" in reply.json()["detail"]


def test_a_read_only_database_is_refused(tmp_path, monkeypatch):
    Database(tmp_path / "herd.db").close()
    (tmp_path / "herd.db").chmod(0o444)
    # Root may write to any file.
    monkeypatch.setattr("os.access", lambda path, _: bool(path.stat().st_mode & 0o200))
    with pytest.raises(InputError, match=r"herd\.db is read-only"):
        Database(tmp_path / "herd.db")
    assert [path.name for path in tmp_path.iterdir()] == ["herd.db"]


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
