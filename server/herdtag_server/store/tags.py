"""Queries about tags, as of their newest reports."""

import functools
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from herdtag.tag.wire import FENCE_PORT, FLAG_FENCE_ACK, fragment
from herdtag_server.store import counts
from herdtag_server.store.clock import (
    DAY_MS,
    DEMO_APPLICATION,
    MAX_DEMO_AHEAD_MS,
    Clocks,
    from_ms,
    to_ms,
    wall_ms,
)
from herdtag_server.store.database import Database, NotFoundError, paginate, raw_connection
from herdtag_server.store.models import Assignment, Page, SentSettings, State, Tag
from herdtag_server.store.schema import (
    IS_DEMO_SQL,
    assignments,
    downlinks,
    fences,
    shapes,
    tag_settings,
    tags,
)

Condition = State | Literal["silent", "storage_fault", "low_battery", "awaiting"]
SortKey = Literal["id", "state", "fence", "battery", "last_seen", "cues_day"]

_SILENT_AFTER_REPORTS = 3
_DELIVERY = ("message", "acked", "sent", "error", "drop_reason", "stopped")


def list_tags(
    db: Database,
    after: str | None = None,
    limit: int = 100,
    fence: int | None = None,
    containing: str | None = None,
    state: Condition | None = None,
    sort: SortKey = "id",
    descending: bool = False,
) -> Page[Tag]:
    """Return tags: all, or those assigned a fence, whose id holds some text, or in a state."""
    with db.reading() as connection:
        # Sorting reads every tag, so the rest is joined and read only for the page.
        clocks, query = read_clocks(db, connection), sa.select(tags.c.number, tags.c.id)
        if fence is not None or state == "awaiting" or sort == "fence":
            query = query.outerjoin_from(tags, assignments).outerjoin(fences)
            query = query.outerjoin(tag_settings, tag_settings.c.tag == tags.c.number)
        if fence is not None:
            query = query.where(assignments.c.fence == fence)
        if containing:
            folded = map(sa.func.casefold, (tags.c.id, containing))
            query = query.where(sa.func.instr(*folded) > 0)
        if state:
            query = query.where(sa.text(_condition_sql(db, clocks, state)))
        keys: list[sa.ColumnElement[Any]] = [tags.c.id]
        if sort != "id":
            keys.insert(0, _sort_key(db, clocks, sort))
            query = query.add_columns(keys[0])
        page = paginate(
            connection, query, keys, lambda row: row.number, after, limit, descending=descending
        )
        return Page(items=read_tags(db, connection, clocks, page.items), next=page.next)


def get_tag(db: Database, tag_id: str) -> Tag:
    """Return one tag."""
    with db.reading() as connection:
        rows = connection.execute(_select_tags().where(tags.c.id == tag_id)).all()
        if not rows:
            raise _unknown_tag(tag_id)
        return _make_tags(db, connection, read_clocks(db, connection), rows)[0]


def list_fence_tags(db: Database, fence: int, limit: int, with_leaving: bool = False) -> list[Tag]:
    """Return a fence's tags: the escaped, the faulty, and if there are too many, the waiting.

    `with_leaving` adds those that hold it while another fence, or none, is on its way to them.
    """
    joined = "SELECT number FROM assignments JOIN tags ON number = tag WHERE"
    queries = [
        "SELECT number FROM tags WHERE (state = 'escaped' OR storage_fault) "
        "AND (SELECT fence FROM assignments WHERE tag = number) = ? ORDER BY state != 'escaped'",
        f"{joined} fence = ? ORDER BY acked, tag",  # as indexed
    ]
    if with_leaving:
        its_shapes = "SELECT number FROM shapes WHERE fence = ?"
        queries.insert(
            1, f"{joined} NOT acked AND shape IN ({its_shapes}) ORDER BY state != 'escaped'"
        )
    with db.reading() as connection:
        run = raw_connection(connection).execute
        found = (n for query in queries for (n,) in run(f"{query} LIMIT ?", (fence, limit)))
        numbers = [*dict.fromkeys(found)][:limit]
        listed = read_tags(db, connection, read_clocks(db, connection), numbers)
    return sorted(listed, key=lambda tag: (tag.state != "escaped", not tag.storage_fault, tag.id))


def read_assigned_fences(db: Database) -> dict[str, int | None]:
    """Return the `id` of the fence that each tag is assigned."""
    query = sa.select(tags.c.id, assignments.c.fence).outerjoin_from(tags, assignments)
    with db.reading() as connection:
        return dict(connection.execute(query.order_by(tags.c.id)).all())


def list_assigned_ids(db: Database, fence: int) -> list[str]:
    """Return the ids of the tags that are assigned a fence."""
    query = sa.select(tags.c.id).join_from(assignments, tags).where(assignments.c.fence == fence)
    with db.reading() as connection:
        return list(connection.scalars(query.order_by(tags.c.id)))


def tag_number(connection: sa.Connection, tag_id: str) -> int:
    """Return the number by which other tables know a tag."""
    found = raw_connection(connection).execute("SELECT number FROM tags WHERE id = ?", (tag_id,))
    if (row := found.fetchone()) is None:
        raise _unknown_tag(tag_id)
    return int(row[0])


def name_some(tag_ids: Sequence[str], limit: int = 10) -> str:
    """List the first few ids, for a message.

    >>> name_some("abcde", 3)
    'a, b, c and 2 more'
    """
    more = len(tag_ids) - limit
    return ", ".join(tag_ids[:limit]) + (f" and {more:,} more" if more > 0 else "")


def read_clocks(db: Database, connection: sa.Connection) -> Clocks:
    """Return the time now, for real tags and for the demo's."""
    newest_demo_ms, has_real = (
        raw_connection(connection)
        .execute(
            f"SELECT (SELECT max(seen_ms) FROM tags WHERE {IS_DEMO_SQL}), "
            f"EXISTS (SELECT 1 FROM tags WHERE NOT {IS_DEMO_SQL})"
        )
        .fetchone()
    )
    now_ms, has_demo = wall_ms(), newest_demo_ms is not None
    demo_ms = max(now_ms, newest_demo_ms, db.demo_clock_ms) if has_demo else now_ms
    return Clocks(now_ms, demo_ms, bool(has_real), has_demo)


def get_clocks(db: Database) -> Clocks:
    """Return the time now, and which kinds of tag there are."""
    with db.reading() as connection:
        return read_clocks(db, connection)


def set_demo_clock(db: Database, time: datetime) -> None:
    """Move the demo's time on with no uplink. With no tag of the demo's, it does nothing."""
    if get_clocks(db).has_demo:
        db.demo_clock_ms = min(to_ms(time), wall_ms() + MAX_DEMO_AHEAD_MS)


def now_sql(clocks: Clocks) -> str:
    """Return SQL for the time now by a tag's own clock."""
    if clocks.demo_ms == clocks.real_ms:
        return str(clocks.real_ms)
    return f"iif({IS_DEMO_SQL}, {clocks.demo_ms}, {clocks.real_ms})"


def silent_from_sql(db: Database) -> str:
    """Return SQL for when a tag falls silent, unless it is heard again."""
    interval_ms = f"coalesce(tags.report_interval_ms, {_usual_interval_ms(db)})"
    return f"(seen_ms + {_SILENT_AFTER_REPORTS} * {interval_ms})"


def is_silent_sql(db: Database, clocks: Clocks) -> str:
    """Return SQL for whether a tag has missed too many routine reports."""
    return f"({silent_from_sql(db)} < {now_sql(clocks)})"


def is_silent(db: Database, now_ms: int, seen_ms: int, report_interval_ms: int | None) -> bool:
    """Return what `is_silent_sql` does."""
    return seen_ms + _SILENT_AFTER_REPORTS * (report_interval_ms or _usual_interval_ms(db)) < now_ms


def downlinks_today() -> sa.ScalarSelect[int]:
    """Count a tag's downlinks over the last 24 hours, by the demo's clock if that is ahead."""
    now_ms = sa.bindparam("wall_ms", type_=sa.Integer, callable_=wall_ms)
    latest_ms = sa.func.max(now_ms, tags.c.seen_ms)
    recent = sa.and_(
        downlinks.c.tag == tags.c.number,
        downlinks.c.time_ms > latest_ms - DAY_MS,
        downlinks.c.time_ms < latest_ms + DAY_MS,  # any later was dated by a wrong clock
    )
    return sa.select(sa.func.count()).where(recent).correlate(tags).scalar_subquery()


@functools.cache
def _select_tags() -> sa.Select[Any]:
    """Select what `_make_tags` needs."""
    is_waiting = ~assignments.c.acked | ~tag_settings.c.acked
    return (
        sa.select(
            tags,
            *assignments.c["fence", "earlier_shape"],
            fences.c.name.label("fence_name"),
            shapes.c.fence.label("held_fence"),
            shapes.c.name.label("held_fence_name"),
            tag_settings.c.controller,
            *(assignments.c[name].label(f"fence_{name}") for name in _DELIVERY),
            *(tag_settings.c[name].label(f"settings_{name}") for name in _DELIVERY),
            sa.case((is_waiting, downlinks_today())).label("downlinks_today"),
        )
        .outerjoin_from(tags, assignments)
        .outerjoin(fences)
        .outerjoin(shapes, shapes.c.number == tags.c.shape)
        .outerjoin(tag_settings, tag_settings.c.tag == tags.c.number)
    )


def read_tags(
    db: Database, connection: sa.Connection, clocks: Clocks, numbers: Sequence[int]
) -> list[Tag]:
    """Return the tags of these numbers, in that order."""
    rows = connection.execute(_select_numbered(), {"numbers": numbers})
    by_number = {row.number: row for row in rows}
    return _make_tags(db, connection, clocks, [by_number[number] for number in numbers])


def _make_tags(
    db: Database, connection: sa.Connection, clocks: Clocks, rows: Sequence[Any]
) -> list[Tag]:
    """Return the tags in rows of `_select_tags`, with their counts up to now."""
    found = [row._asdict() for row in rows]
    now_ms = {each["number"]: clocks.of(each["application"]) for each in found}
    totals = counts.read_tag_totals(raw_connection(connection), now_ms) if found else {}
    return [_make_tag(db, each, now_ms[each["number"]], *totals[each["number"]]) for each in found]


@functools.cache
def count_fragments(message_bytes: int, region: str) -> int:
    """Return the downlinks that carry a message once."""
    return len(fragment(FENCE_PORT, bytes(message_bytes), 0, region))


@functools.cache
def _select_numbered() -> sa.Select[Any]:
    return _select_tags().where(tags.c.number.in_(sa.bindparam("numbers", expanding=True)))


def _usual_interval_ms(db: Database) -> int:
    return round(1000 * db.settings.controller.report_interval_s)


def _unknown_tag(tag_id: str) -> NotFoundError:
    return NotFoundError(f"There is no tag {tag_id!r}. A tag appears with its first uplink.")


def _condition_sql(db: Database, clocks: Clocks, state: Condition) -> str:
    silent = is_silent_sql(db, clocks)
    return {
        "silent": silent,
        "escaped": "state = 'escaped'",  # even if it has since gone out of range
        "storage_fault": "storage_fault",
        "low_battery": "low_battery",
        "awaiting": "(NOT assignments.acked OR NOT tag_settings.acked)",
        **{
            each: f"coalesce(state, 'unplaced') = '{each}' AND NOT storage_fault AND NOT {silent}"
            for each in ("no_fence", "unplaced", "inside", "warning")
        },
    }[state]


def _sort_key(db: Database, clocks: Clocks, sort: SortKey) -> sa.ColumnElement[Any]:
    if sort == "fence":
        return sa.literal_column("casefold(coalesce(fences.name, ''))", sa.Text).label("sort_key")
    if sort == "state":  # the list's default, so its time is bound, and it is compiled only once
        now_ms: Any = clocks.real_ms
        if clocks.demo_ms != clocks.real_ms:
            now_ms = sa.case((sa.text(IS_DEMO_SQL), clocks.demo_ms), else_=clocks.real_ms)
        is_quiet = sa.literal_column(silent_from_sql(db)) < now_ms
        heard: sa.ColumnElement[int] = sa.literal_column(
            "CASE state WHEN 'inside' THEN 5 WHEN 'warning' THEN 3 "
            "WHEN 'no_fence' THEN 6 ELSE 4 END"
        )
        rank = sa.case(
            (sa.text("state = 'escaped'"), 0), (tags.c.storage_fault, 1), (is_quiet, 2), else_=heard
        )
        return rank.label("sort_key")
    key = {
        "battery": "coalesce(battery, 101)",
        "last_seen": "seen_ms",
        "cues_day": "iif(cues_day, {}, 0)".format(
            counts.tag_cues_sql("tags.number", f"({now_sql(clocks)} - {DAY_MS})")
        ),
    }[sort]
    return sa.literal_column(key, sa.Integer).label("sort_key")


def _make_tag(
    db: Database, row: dict[str, Any], now_ms: int, cues_hour: int, day: counts.Totals
) -> Tag:
    assignment = settings = None
    if row["fence_message"] is not None:
        fence_id = row["fence_message"][0]
        assignment = Assignment(
            **_delivery(db, row, "fence"),
            fence=row["fence"],
            fence_name=row["fence_name"],
            fence_id=fence_id,
            earlier_shape=row["earlier_shape"],
        )
    if row["settings_message"] is not None:
        settings = SentSettings(**_delivery(db, row, "settings"), controller=row["controller"])
    usual = db.settings.controller
    derived = {
        "last_seen": from_ms(row["seen_ms"]),
        "now": from_ms(now_ms),
        "fence_acked": row["fence_acked"] if assignment else bool(row["flags"] & FLAG_FENCE_ACK),
        "silent": is_silent(db, now_ms, row["seen_ms"], row["report_interval_ms"]),
        "simulated": row["simulated"] or row["application"] == DEMO_APPLICATION,
        "assignment": assignment,
        "settings": settings,
        "cues_hour": cues_hour,
        "cues_day": day.cues,
        "cap_hour": usual.bursts_per_hour if row["cap_hour"] is None else row["cap_hour"],
        "cap_day": usual.bursts_per_day if row["cap_day"] is None else row["cap_day"],
        "turns_day": day.real_turns,
        "breaches_day": day.breaches,
        "trial": day.trial,
    }
    return Tag.model_validate(row | derived)


def _delivery(db: Database, row: dict[str, Any], of: str) -> dict[str, Any]:
    message, acked, sent, error, drop_reason, stopped = (row[f"{of}_{key}"] for key in _DELIVERY)
    count = count_fragments(len(message), db.settings.region)
    status, error = "sent" if sent >= count else "queued", error or drop_reason
    if acked:
        status, error = "acked", None
    elif error:
        status = "stopped" if stopped else "failing"
    elif row["downlinks_today"] >= db.settings.downlinks_per_day:
        status = "held_back"
    return {"status": status, "fragments": count, "sent": sent, "error": error}
