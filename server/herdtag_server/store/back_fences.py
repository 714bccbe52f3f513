"""Close a back fence one tag at a time, so that it shuts out no cow that is on the old ground.

Until its cow is on the new ground, a tag keeps the opening, as its assignment's `earlier_shape`.
"""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from herdtag_server.store.assignments import get_fence_row, queue_shape
from herdtag_server.store.clock import wall_ms
from herdtag_server.store.database import Database
from herdtag_server.store.schema import assignments, plan_changes, shapes, tags
from herdtag_server.store.shapes import are_within
from herdtag_server.store.tags import silent_from_sql


def keep_shape(connection: sa.Connection, chosen: sa.ColumnElement[bool], shape: int) -> None:
    """Note that some assignments stay at the shape that they were given."""
    update = assignments.update().where(chosen, assignments.c.earlier_shape.is_(None))
    connection.execute(update.values(earlier_shape=shape))


def join_plan(connection: sa.Connection, plan: Any, numbers: Sequence[int], source: str) -> None:
    """Assign tags the plan's fence. If its back fence has closed, they begin with the opening."""
    present = get_fence_row(connection, plan.fence)
    opening = _find_opening(connection, plan, present)
    queue_shape(connection, opening or present, numbers, source)
    for tag in numbers if opening else ():
        keep_shape(connection, assignments.c.tag == tag, opening.shape_number)


def list_waiting(connection: sa.Connection, fence: int | None) -> list[Any]:
    """Return the tags that keep an earlier shape of a fence, in order of id."""
    return sorted(connection.execute(_select_waiting(fence)), key=lambda row: row.id)


def list_arrived(db: Database, connection: sa.Connection, plan: Any) -> list[int]:
    """Return the waiting tags whose cows are now well within the new ground."""
    is_heard = sa.literal_column(silent_from_sql(db)) >= wall_ms()  # or its cow may be anywhere
    query = _select_waiting(plan.fence).where(is_heard, tags.c.lat.is_not(None))
    rows = connection.execute(query).all()
    if not rows or (closing := _read_closing(connection, plan)) is None:
        return []
    within = are_within(closing.core, [(row.lon, row.lat) for row in rows])
    return [row.number for row, is_in in zip(rows, within, strict=True) if is_in]


def _select_waiting(fence: int | None) -> sa.Select[Any]:
    query = sa.select(*tags.c["number", "id", "lon", "lat"]).join_from(assignments, tags)
    return query.where(assignments.c.fence == fence, assignments.c.earlier_shape.is_not(None))


def _read_closing(connection: sa.Connection, plan: Any) -> Any:
    """Return the last change that was made, if it closed a back fence."""
    is_last = plan_changes.c.number == plan.made
    query = sa.select(*plan_changes.c["message", "core"]).where(is_last, plan_changes.c.is_closing)
    return connection.execute(query).first()


def _find_opening(connection: sa.Connection, plan: Any, present: Any) -> Any:
    """Return the shape that the fence had before its back fence closed, if that is its state."""
    closing = _read_closing(connection, plan)
    if closing is None or closing.message[1:] != present.message[1:]:  # someone has reshaped it
        return None
    opened = sa.select(sa.func.substr(plan_changes.c.message, 2))
    is_opening = sa.func.substr(shapes.c.message, 2).in_(
        opened.where(plan_changes.c.number == plan.made - 1)
    )
    query = sa.select(
        shapes.c.fence.label("id"), shapes.c.number.label("shape_number"), shapes.c.message
    ).where(shapes.c.fence == plan.fence, is_opening)
    found = connection.execute(query.order_by(shapes.c.number.desc())).first()
    return None if found is None or found.shape_number == present.shape_number else found
