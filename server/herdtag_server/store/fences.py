"""Make, change and delete fences."""

import functools
from typing import Any

import sqlalchemy as sa

from herdtag.errors import InputError
from herdtag.tag.wire import FenceMessage
from herdtag.words import counted
from herdtag_server.store.assignments import MAX_FENCE_ID, numbered, queue, tags_with
from herdtag_server.store.clock import from_ms, wall_ms
from herdtag_server.store.database import Database
from herdtag_server.store.errors import Conflict, NotFound
from herdtag_server.store.models import Fence, Geometry, Page
from herdtag_server.store.paging import page_of
from herdtag_server.store.schema import assignments, fences
from herdtag_server.store.shapes import Shape, as_enforced
from herdtag_server.store.tags import count_fragments

MAX_NAME_CHARACTERS = 100


def list_fences(db: Database, after: str | None = None, limit: int = 100) -> Page[Fence]:
    """Return fences, oldest first."""
    with db.reading() as connection:
        make = functools.partial(_fence, db)
        return page_of(connection, _select(), [fences.c.id], make, after, limit)


def get_fence(db: Database, fence: int) -> Fence:
    """Return one fence."""
    with db.reading() as connection:
        return _fence(db, _row(connection, fence))


def create(db: Database, name: str, shape: Shape, note: str = "") -> Fence:
    """Store a new fence. No tag has it until it is assigned."""
    with db.writing() as connection:
        values = {
            "name": _free_name(connection, name),
            "note": note,
            **_shape_values(connection, shape),
        }
        added = connection.execute(fences.insert().values(values).returning(fences.c.id))
        return _fence(db, _row(connection, added.scalar_one()))


def change(
    db: Database,
    fence: int,
    name: str | None = None,
    shape: Shape | None = None,
    note: str | None = None,
) -> Fence:
    """Rename or reshape a fence. A new shape is queued for all its tags."""
    with db.writing() as connection:
        old = _row(connection, fence)
        update = fences.update().where(fences.c.id == fence)
        if name is not None and name.strip() != old.name:
            connection.execute(update.values(name=_free_name(connection, name)))
        if note is not None:
            connection.execute(update.values(note=note))
        if shape is not None and shape.geometry != old.geometry:
            values = _shape_values(connection, shape)
            connection.execute(update.values(values))
            queue(connection, fence, values["message"], tags_with(connection, fence))
        return _fence(db, _row(connection, fence))


def delete(db: Database, fence: int) -> None:
    """Delete a fence that no tag is assigned."""
    with db.writing() as connection:
        row = _row(connection, fence)
        if row.tags:
            raise Conflict(
                f"{row.name} is assigned to {counted(row.tags, 'tag')}, which would go on "
                "enforcing it. Give them another fence, or none, first."
            )
        connection.execute(fences.delete().where(fences.c.id == fence))


def _select() -> sa.Select[Any]:
    assigned = sa.select(sa.func.count()).where(assignments.c.fence == fences.c.id)
    acked = assigned.where(assignments.c.acked)
    return sa.select(fences, assigned.label("tags"), acked.label("tags_acked"))


def _row(connection: sa.Connection, fence: int) -> Any:
    row = connection.execute(_select().where(fences.c.id == fence)).first()
    if row is None:
        raise NotFound(f"There is no fence {fence}.")
    return row


def _free_name(connection: sa.Connection, name: str) -> str:
    name = " ".join(name.split())
    if not (0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable()):
        raise InputError(f"A fence needs a name of 1 to {MAX_NAME_CHARACTERS} plain characters.")
    if connection.scalar(sa.select(fences.c.id).where(fences.c.name == name)):
        raise Conflict(f"There is already a fence called {name}. Change it, or use another name.")
    return name


def _shape_values(connection: sa.Connection, shape: Shape) -> dict[str, Any]:
    earlier = connection.scalar(sa.select(sa.func.max(fences.c.shape_number))) or 0
    return {
        "shape_number": earlier + 1,
        "message": numbered(shape.message, earlier % MAX_FENCE_ID + 1),
        "geometry": shape.geometry,
        "area_m2": shape.area_m2,
        "error_m": shape.error_m,
        "notices": shape.notices,
        "changed_ms": wall_ms(),
    }


def _fence(db: Database, row: Any) -> Fence:
    corners, enforced, warning_zone = _drawing(row.message, db.settings.controller.warning_m)
    return Fence(
        **row._mapping,
        fence_id=row.message[0],
        enforced=enforced,
        warning_zone=warning_zone,
        corners=corners,
        fragments=count_fragments(len(row.message), db.settings.region),
        changed=from_ms(row.changed_ms),
    )


@functools.lru_cache(maxsize=1024)  # every open map asks each second
def _drawing(body: bytes, warning_m: float) -> tuple[int, Geometry, Geometry]:
    message = FenceMessage.decode(body)
    return message.corners, *as_enforced(message, warning_m)
