"""The grazing plan: say what is to come, and cancel or resume it."""

import zoneinfo
from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import Any

import sqlalchemy as sa

from herdtag.tag.radio import count_busiest_day
from herdtag.words import counted
from herdtag_server.store import history
from herdtag_server.store.back_fences import list_waiting
from herdtag_server.store.clock import from_ms, wall_ms
from herdtag_server.store.database import ConflictError, Database, NotFoundError, raw_connection
from herdtag_server.store.models import ComingChange, EntryKind, GrazingPlan, PlanState
from herdtag_server.store.schema import IS_DEMO_SQL, plan_changes, plans, tags
from herdtag_server.store.tags import count_fragments, name_some


def get_plan(db: Database, limit: int = 100) -> GrazingPlan | None:
    """Return the plan, if there is one, with the first `limit` of its coming changes."""
    with db.reading() as connection:
        if (plan := read_plan(connection)) is None:
            return None
        columns = plan_changes.c["time_ms", "area", "is_closing", "area_m2", "has_water"]
        query = sa.select(*columns, sa.func.length(plan_changes.c.message).label("size"))
        rows = connection.execute(query.order_by(plan_changes.c.number)).all()
        left = rows[plan.made :]
        fragments = [count_fragments(row.size, db.settings.region) for row in left]
        waiting_for = [row.id for row in list_waiting(connection, plan.fence)]
        cautions = [
            *plan.cautions,
            *_check_downlinks(db, [row.time_ms for row in left], fragments),
            *_check_tags(connection, plan.tag_ids),
        ]
    state: PlanState = "cancelled" if plan.cancelled else "running" if plan.made else "waiting"
    if plan.end_ms <= wall_ms() and (plan.cancelled or not left):
        state = "finished"
    return GrazingPlan(
        name=plan.name,
        state=state,
        cancelled=plan.cancelled,
        tags=plan.tag_ids or "all",
        fence=plan.fence,
        area=rows[plan.made - 1].area if plan.made else None,
        end=from_ms(plan.end_ms),
        timezone=plan.timezone,
        changes_left=len(left),
        coming=[
            ComingChange(**row._mapping, time=from_ms(row.time_ms), fragments=count)
            for row, count in zip(left[:limit], fragments, strict=False)
        ],
        waiting_for=waiting_for,
        cautions=cautions,
        notices=plan.notices,
    )


def cancel_plan(db: Database, *, source: str) -> None:
    """Make no more of the plan's changes. Its tags keep the fence as it is."""
    with db.writing() as connection:
        if not require_plan(read_plan(connection)).cancelled:
            stop_plan(connection, "Someone cancelled it.", source)


def cancel_for_fence(connection: sa.Connection, fence: int, why: str, source: str) -> None:
    """Cancel a plan that would undo what a person has just done to this fence."""
    if will_move(connection, fence):
        stop_plan(connection, why, source)


def will_move(connection: sa.Connection, fence: int) -> bool:
    """Return whether the plan has changes to come for this fence."""
    is_live = (plans.c.fence == fence) & plans.c.cancelled.is_(None)
    has_more = sa.exists().where(is_live, plan_changes.c.number > plans.c.made)
    return bool(connection.scalar(sa.select(has_more)))


def resume_plan(db: Database, *, source: str) -> None:
    """Go on with a cancelled plan, from its next change or the one that is now due."""
    with db.writing() as connection:
        plan = require_plan(read_plan(connection))
        if plan.end_ms <= wall_ms():
            end = format_time(plan.end_ms, plan.timezone)
            raise ConflictError(f"The grazing plan ended at {end}.")
        if plan.cancelled:
            connection.execute(plans.update().values(cancelled=None))
            record_entry(connection, "plan_resumed", source)


def read_plan(connection: sa.Connection) -> Any:
    """Return the row of `plans`, or None."""
    return connection.execute(sa.select(plans)).first()


def require_plan(plan: Any) -> Any:
    """Return a plan, or refuse None."""
    if plan is None:
        raise NotFoundError("There is no grazing plan. Start the server with a plan's keys.")
    return plan


def format_time(time_ms: int, timezone: str | None) -> str:
    """Return a time in a plan's zone, or with None in the server's.

    >>> format_time(0, "America/Chicago"), format_time(0, "UTC-07:00")
    ('1969-12-31 18:00 CST', '1969-12-31 17:00 UTC-07:00')
    """
    zone: tzinfo | None = None
    if timezone and timezone.startswith(("UTC+", "UTC-")):
        zone = datetime.strptime(timezone, "UTC%z").tzinfo
    elif timezone:
        zone = zoneinfo.ZoneInfo(timezone)
    return f"{from_ms(time_ms).astimezone(zone):%Y-%m-%d %H:%M %Z}"


def stop_plan(connection: sa.Connection, why: str, source: str) -> None:
    """Cancel the plan within a transaction, and record why."""
    connection.execute(plans.update().values(cancelled=why))
    record_entry(connection, "plan_cancelled", source, f"{why} No more moves will be made.")


def record_entry(connection: sa.Connection, kind: EntryKind, source: str, detail: str = "") -> None:
    """Record something done to the plan, by the real clock."""
    history.add_entry(raw_connection(connection), kind, source, None, wall_ms(), detail=detail)


def _check_downlinks(db: Database, times_ms: Sequence[int], fragments: Sequence[int]) -> list[str]:
    most = count_busiest_day([time_ms / 1000 for time_ms in times_ms], fragments)
    allowed = db.settings.downlinks_per_day
    return [
        f"The busiest 24 hours take {counted(most, 'downlink')}, and a tag is allowed {allowed}, "
        "so moves will reach tags late. Move less often, or allow more downlinks."
    ] * (most > allowed)


def _check_tags(connection: sa.Connection, tag_ids: Sequence[str]) -> list[str]:
    if not tag_ids:
        return []
    heard = set(connection.scalars(sa.select(tags.c.id).where(sa.text(f"NOT {IS_DEMO_SQL}"))))
    unheard = [each for each in tag_ids if each not in heard]
    return [f"No real tag has been heard as {name_some(unheard)}."] * bool(unheard)
