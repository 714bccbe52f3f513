"""The tables as they are today. Each change to them needs a migration."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import JSON, Boolean, Column, Float, Index, Integer, LargeBinary, Table, Text

from herdtag_server.store.clock import DEMO_APPLICATION

metadata = sa.MetaData()

IS_DEMO_SQL = f"application = '{DEMO_APPLICATION}'"
IS_MARK_SQL = "event != 'routine'"
IS_REAL_REPORT_SQL = "NOT (SELECT simulated FROM uplinks WHERE uplinks.id = reports.uplink)"

IS_EVENT_SQL = "(event != 'routine' OR new_cues > 0 OR new_turns > 0)"
"""Picks the reports that are events. SQLite uses their indexes only for these very words."""


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _count(name: str) -> Column[int]:
    return Column(name, Integer, nullable=False, server_default="0")


def _switch(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default="0")


def _key(name: str) -> Column[int]:
    return Column(name, Integer, primary_key=True)


def _tag(**options: Any) -> Column[int]:
    return Column("tag", Integer, sa.ForeignKey("tags.number"), **options)


def _delivery() -> list[Column[Any]]:
    """Return the columns of a message that is sent until its tag acknowledges it."""
    return [
        _required("message", LargeBinary),
        _required("revision", Integer),
        _required("acked", Boolean),
        _count("sent"),
        _count("windows_owed"),  # uplinks to wait for, before the network is handed more
        _count("failures"),
        _count("retry_ms"),
        Column("error", Text),  # why the network would not take it
        _count("drops"),
        Column("drop_reason", Text),  # why the network took it, and then dropped it
        _switch("stopped"),  # after too many drops
    ]


# A tag's row summarises its history, so that the map and the dashboard need not read that.
tags = Table(
    "tags",
    metadata,
    _key("number"),
    _required("id", Text),
    _required("network", Text),
    _required("application", Text),
    _required("device", Text),
    Column("dev_eui", Text),
    _required("seen_ms", Integer),
    Column("report_ms", Integer),
    Column("fix_ms", Integer),
    Column("lat", Float),
    Column("lon", Float),
    Column("battery", Integer),
    Column("state", Text),
    Column("fence_id", Integer),
    *map(_count, ("flags", "cues", "turns")),
    *map(_count, ("cues_hour", "cues_day")),  # as of a recent report, so never less than now
    Column("last_event", Text),
    Column("shape", Integer),  # that it holds, if that is known
    _switch("simulated"),  # all its reports were made up in the network's console
    _switch("low_battery"),
    # From the settings that it has acknowledged, if any.
    *(
        Column(name, Integer)
        for name in ("report_interval_ms", "warning_cm", "cap_hour", "cap_day")
    ),
    _count("monitored_ms"),  # its health alerts are recorded up to this time
    _switch("storage_fault"),  # as of its newest routine report
    Index("demo_tags", "seen_ms", sqlite_where=sa.text(IS_DEMO_SQL)),
    Index("tags_by_id", "id", unique=True),
    Index("tags_by_device", "network", "device", "application", unique=True),
)

uplinks = Table(
    "uplinks",
    metadata,
    _key("id"),
    _tag(),
    _required("time_ms", Integer),
    Column("session", Text),
    _required("f_cnt", Integer),
    Column("port", Integer),
    _required("payload", LargeBinary),
    Column("fault", Text),
    Column("claimed_ms", Integer),  # an implausible time, which `time_ms` replaces
    _switch("simulated"),
    Index("uplinks_redated", "time_ms", sqlite_where=sa.text("claimed_ms IS NOT NULL")),
    Index("uplinks_by_frame", "tag", "f_cnt", "time_ms"),
    Index("uplinks_undecoded", "id", sqlite_where=sa.text("fault IS NOT NULL")),
    Index("uplinks_undecoded_by_tag", "tag", "id", sqlite_where=sa.text("fault IS NOT NULL")),
)

reports = Table(
    "reports",
    metadata,
    _tag(primary_key=True),
    _key("time_ms"),
    _key("uplink"),
    Column("lat", Float),
    Column("lon", Float),
    Column("battery", Integer),
    _required("state", Text),
    _required("event", Text),
    *(_required(name, Integer) for name in ("flags", "fence_id", "cues", "turns")),
    _required("new_cues", Integer),  # since the report before
    _required("new_turns", Integer),
    _count("spread_ms"),  # the gap before it, if those counts are spread over it
    Column("shape", Integer),
    _switch("storage_fault"),  # only a routine report says
    Index(
        "marks_by_time",
        *("time_ms", "uplink", "flags", "lat", "lon", "event"),
        sqlite_where=sa.text(IS_MARK_SQL),
    ),
    Index("events_by_time", "time_ms", "uplink", sqlite_where=sa.text(IS_EVENT_SQL)),
    Index(  # holds all that a dose is counted from
        "events_by_tag",
        *("tag", "time_ms", "uplink", "event", "new_cues", "new_turns", "spread_ms"),
        sqlite_where=sa.text(IS_EVENT_SQL),
    ),
    sqlite_with_rowid=False,
)

minutes = Table(
    "minutes",
    metadata,
    _key("is_demo"),
    _key("start_ms"),
    *map(_count, ("breaches", "cues", "turns")),
    *map(_count, ("trial_cues", "trial_turns", "shams", "sham_turns")),  # that were scored
    sqlite_with_rowid=False,
)

bursts = Table(
    "bursts",
    metadata,
    _tag(primary_key=True),
    _key("time_ms"),
    _key("uplink"),
    _key("place"),  # in its frame
    _required("frame", Integer),
    _required("n", Integer),
    _required("sham", Boolean),
    Column("turned", Boolean),
    _required("opens_episode", Boolean),
    sqlite_with_rowid=False,
)

health = Table(
    "health",
    metadata,
    _tag(primary_key=True),
    _key("time_ms"),
    _key("uplink"),
    _required("frame", Integer),
    _required("period_min", Integer),
    Column("activity_mg", Integer),
    Column("rumination_min", Integer),
    Column("mean_temperature_c", Float),
    Column("max_temperature_c", Float),
    sqlite_with_rowid=False,
)

fences = Table(
    "fences",
    metadata,
    _key("id"),
    _required("name", Text),
    _required("shape_number", Integer),
    _required("note", Text),
    _count("version"),
    Index("fences_by_name", "name", unique=True),
    sqlite_autoincrement=True,  # so that an id kept by a program never means another fence
)

# Every shape that any fence has had. They outlast their fences.
shapes = Table(
    "shapes",
    metadata,
    _key("number"),
    _required("fence", Integer),
    _required("name", Text),  # the last that its fence had
    _required("geometry", JSON),
    _required("message", LargeBinary),
    _required("area_m2", Float),
    _required("error_m", Float),
    _required("notices", JSON),
    _required("changed_ms", Integer),
    Index("shapes_by_fence", "fence"),
)

assignments = Table(
    "assignments",
    metadata,
    _tag(primary_key=True),
    Column("fence", Integer, sa.ForeignKey("fences.id")),
    _required("fence_id", Integer),
    *_delivery(),
    Column("earlier_shape", Integer),  # that it keeps while a back fence waits for its cow
    Index("assignments_by_fence", "fence", "acked"),
    Index(
        "assignments_behind", "fence", "acked", sqlite_where=sa.text("earlier_shape IS NOT NULL")
    ),
    Index("assignments_waiting", "tag", sqlite_where=sa.text("NOT acked")),
)

tag_settings = Table(
    "tag_settings",
    metadata,
    _tag(primary_key=True),
    _required("controller", Text),  # a key that it leaves out has `standard`'s default
    _switch("is_ambiguous"),  # the revision's parity could also acknowledge an earlier message
    *_delivery(),
)

# One row at most. A plan reshapes one fence, and so moves whichever tags are assigned that.
plans = Table(
    "plans",
    metadata,
    _required("name", Text),
    _required("tag_ids", JSON),  # those chosen, or none for every real tag
    _required("notices", JSON),
    _required("cautions", JSON),  # those found in reading it
    Column("timezone", Text),  # or none for this computer's
    _required("loaded_ms", Integer),
    _required("end_ms", Integer),
    Column("fence", Integer, sa.ForeignKey("fences.id", ondelete="SET NULL")),
    _count("made"),  # the number of the last change that was made
    Column("cancelled", Text),  # why
)

plan_changes = Table(
    "plan_changes",
    metadata,
    _key("number"),  # from 1, in order of time
    _required("time_ms", Integer),
    _required("area", Text),
    _required("is_closing", Boolean),
    _required("geometry", JSON),
    _required("message", LargeBinary),
    _required("area_m2", Float),
    _required("has_water", Boolean),
    _required("core", JSON),  # the ground that cows may use, less a margin for GPS error
)

history = Table(
    "history",
    metadata,
    _key("id"),
    _required("time_ms", Integer),
    Column("end_ms", Integer),  # null while it goes on
    _required("kind", Text),
    _required("source", Text),
    _tag(),
    Column("uplink", Integer),
    Column("shape", Integer),
    Column("fence_id", Integer),
    _required("detail", Text),
    _required("is_news", Boolean),  # recent enough, when it was recorded, to notify
    Column("area", Text),  # the name of the ground that a plan moved to
    Index("history_by_time", "time_ms"),
    Index("history_by_kind", "kind", "time_ms"),
    Index("history_by_tag", "tag", "time_ms"),
    Index("history_ongoing", "kind", "tag", sqlite_where=sa.text("end_ms IS NULL")),
    sqlite_autoincrement=True,  # since what has been notified goes by id
)

# Both are keyed by a hash, since addresses and cookies are secrets.
notified = Table(
    "notified", metadata, Column("digest", Text, primary_key=True), _required("entry", Integer)
)
sessions = Table(
    "sessions", metadata, Column("digest", Text, primary_key=True), _required("expiry_ms", Integer)
)

downlinks = Table(
    "downlinks",
    metadata,
    _key("id"),
    _tag(nullable=False),
    _required("time_ms", Integer),
    _required("port", Integer),
    _required("payload", LargeBinary),
    Index("downlinks_by_tag", "tag", "time_ms"),
)
