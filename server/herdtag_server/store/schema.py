"""The tables as they are today. Each change to them needs a migration."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import JSON, Boolean, Column, Float, Index, Integer, LargeBinary, Table, Text

metadata = sa.MetaData()

IS_EVENT_SQL = "(event != 'routine' OR new_cues > 0 OR new_turns > 0)"
"""Picks the reports that are events. SQLite uses their indexes only for these very words."""


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _count(name: str) -> Column[int]:
    return Column(name, Integer, nullable=False, server_default="0")


def _key(name: str) -> Column[int]:
    return Column(name, Integer, primary_key=True)


def _tag(**options: Any) -> Column[int]:
    return Column("tag", Integer, sa.ForeignKey("tags.number"), **options)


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
    *map(_count, ("cues_hour", "cues_day", "turns_day", "breaches_day")),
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
    Index("events_by_time", "time_ms", "uplink", sqlite_where=sa.text(IS_EVENT_SQL)),
    Index(  # holds all that a dose is counted from
        "events_by_tag",
        *("tag", "time_ms", "uplink", "event", "new_cues", "new_turns"),
        sqlite_where=sa.text(IS_EVENT_SQL),
    ),
    sqlite_with_rowid=False,
)

hours = Table("hours", metadata, _key("start_ms"), *map(_count, ("breaches", "cues", "turns")))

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
    _required("shape_number", Integer),  # counts the shapes of all fences
    _required("geometry", JSON),
    _required("message", LargeBinary),
    _required("area_m2", Float),
    _required("error_m", Float),
    _required("notices", JSON),
    _required("changed_ms", Integer),
    _required("note", Text),
    Index("fences_by_name", "name", unique=True),
    sqlite_autoincrement=True,  # so that an id kept by a program never means another fence
)

assignments = Table(
    "assignments",
    metadata,
    _tag(primary_key=True),
    Column("fence", Integer, sa.ForeignKey("fences.id")),
    _required("fence_id", Integer),
    _required("message", LargeBinary),
    _required("revision", Integer),
    _required("acked", Boolean),
    _count("sent"),
    _count("windows_owed"),  # uplinks to wait for, before the network is handed more
    _count("failures"),
    _count("retry_ms"),
    Column("error", Text),
    Index("assignments_by_fence", "fence", "acked"),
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
