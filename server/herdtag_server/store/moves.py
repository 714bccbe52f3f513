"""Make the grazing plan's changes as they fall due, each in one transaction with its history."""

import itertools
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from herdtag.words import counted
from herdtag_server.store import history
from herdtag_server.store.assignments import get_fence_row, queue_shape
from herdtag_server.store.back_fences import join_plan, keep_shape, list_arrived, list_waiting
from herdtag_server.store.cautions import check_message
from herdtag_server.store.clock import MINUTE_MS, wall_ms
from herdtag_server.store.database import Database, raw_connection
from herdtag_server.store.fences import add_shape, insert_fence
from herdtag_server.store.models import EntryKind
from herdtag_server.store.plans import format_time, read_plan, stop_plan
from herdtag_server.store.schema import IS_DEMO_SQL, assignments, fences, plan_changes, plans, tags
from herdtag_server.store.shapes import Shape
from herdtag_server.store.tags import name_some

SOURCE, FENCE_NAME = "grazing plan", "Grazing plan"

_LATE_MS = 5 * MINUTE_MS
_WIRE_NOTICE = "It is drawn beyond any wire, so that tags give no cue there."


def follow_plan(db: Database) -> None:
    """Make the change that is due, if any, and send the fence to tags that are now ready for it."""
    with db.reading() as connection:
        if not any(_find_work(db, connection, read_plan(connection))):  # so take no write lock
            return
    with db.writing() as connection:
        plan = read_plan(connection)
        change, joining, _ = work = _find_work(db, connection, plan)
        if change and wall_ms() >= plan.end_ms and not change.is_closing:
            why = f"It ended before the move to {change.area} was made."
            stop_plan(connection, why, "server")
        elif change:
            _make_change(db, connection, plan, change, joining)
        elif any(work):
            join_plan(connection, plan, joining, SOURCE)
            _close_behind_arrivals(db, connection)


def find_due_change(connection: sa.Connection, plan: Any) -> Any:
    """Return the row of `plan_changes` that is to be made now, if any."""
    is_due = (plan_changes.c.number > plan.made) & (plan_changes.c.time_ms <= wall_ms())
    newest_first = sa.select(plan_changes).order_by(plan_changes.c.number.desc()).limit(1)
    change = connection.execute(newest_first.where(is_due)).first()
    if change and change.is_closing and not (plan.fence and plan.made == change.number - 1):
        # Cows need the opening to reach the new ground.
        return connection.execute(newest_first.where(plan_changes.c.number < change.number)).first()
    return change


def _find_work(
    db: Database, connection: sa.Connection, plan: Any
) -> tuple[Any, list[int], list[int]]:
    """Return the change to make, the tags to assign, and those to close the back fence on."""
    if plan is None or plan.cancelled:
        return None, [], []
    change, arrived = find_due_change(connection, plan), list_arrived(db, connection, plan)
    if not (change or (plan.fence and wall_ms() < plan.end_ms)):
        return None, [], arrived
    query = sa.select(*tags.c["number", "id"]).where(sa.text(f"NOT {IS_DEMO_SQL}"))
    if plan.fence:  # the plan has begun, so what a person has since given a tag stands
        query = query.where(tags.c.number.not_in(sa.select(assignments.c.tag)))
    chosen, rows = set(plan.tag_ids), connection.execute(query)
    return change, [row.number for row in rows if not chosen or row.id in chosen], arrived


def _make_change(
    db: Database, connection: sa.Connection, plan: Any, change: Any, joining: list[int]
) -> None:
    numbers = set(joining)
    shape = Shape(change.area, change.geometry, change.message, change.area_m2, 0, [_WIRE_NOTICE])
    if plan.fence is None:
        fence = insert_fence(connection, _unused_name(connection), shape, "", SOURCE)
    elif (old := get_fence_row(connection, fence := plan.fence)).message[1:] != shape.message[1:]:
        add_shape(connection, fence, old.name, shape)
        update = fences.update().where(fences.c.id == fence)
        connection.execute(update.values(version=old.version + 1))
        keep_shape(connection, assignments.c.fence == fence, old.shape_number)
    connection.execute(plans.update().values(fence=fence, made=change.number))
    row = get_fence_row(connection, fence)
    if change.is_closing:
        join_plan(connection, read_plan(connection), joining, SOURCE)
        _close_behind_arrivals(db, connection)
    else:  # an opening waits for no cow
        numbers.update(each.number for each in list_waiting(connection, fence))
        queue_shape(connection, row, sorted(numbers), SOURCE)

    check = check_message(db, connection, fence, change.message)
    remarks = [*_describe(connection, plan, change), *check.cautions]
    if waiting := [each.id for each in list_waiting(connection, fence)]:
        cows = counted(len(waiting), "cow")
        remarks.append(f"It waits for {cows} to report from the new ground: {name_some(waiting)}.")
    elif not check.tags:
        remarks.append("No tag is assigned its fence.")
    kind: EntryKind = "back_fence_closed" if change.is_closing else "moved"
    history.add_entry(
        *(raw_connection(connection), kind, SOURCE, None, wall_ms()),
        shape=row.shape_number,
        detail=" ".join(remarks),
        area=change.area,
    )


def _close_behind_arrivals(db: Database, connection: sa.Connection) -> None:
    plan = read_plan(connection)
    arrived = list_arrived(db, connection, plan)
    queue_shape(connection, get_fence_row(connection, plan.fence), arrived, SOURCE)


def _describe(connection: sa.Connection, plan: Any, change: Any) -> Iterator[str]:
    """Yield what was not as planned, and what else to know of a change."""
    if wall_ms() - max(change.time_ms, plan.loaded_ms) > _LATE_MS:
        yield f"It is late: it was due at {format_time(change.time_ms, plan.timezone)}."
    query = sa.select(*plan_changes.c["area", "is_closing"]).order_by(plan_changes.c.number)
    was_missed = plan_changes.c.number.between(plan.made + 1, change.number - 1)
    missed = connection.execute(query.where(was_missed)).all()
    if missed:
        moves = [row.area for row in missed if not row.is_closing and row.area != change.area]
        named = f", including the move to {name_some(moves)}" * bool(moves)
        yield f"It skipped {counted(len(missed), 'earlier change')}{named}."
    if not change.has_water:
        yield "The herd has no water there."
    if change.number == connection.scalar(sa.select(sa.func.max(plan_changes.c.number))):
        yield "It is the plan's last change, so the fence now stays as it is."


def _unused_name(connection: sa.Connection) -> str:
    taken = set(connection.scalars(sa.select(fences.c.name)))
    names = itertools.chain([FENCE_NAME], (f"{FENCE_NAME} {n}" for n in itertools.count(2)))
    return next(name for name in names if name not in taken)
