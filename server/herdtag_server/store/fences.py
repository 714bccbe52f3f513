"""Create, update and delete fences."""

import functools
from typing import Any

import sqlalchemy as sa

from herdtag.errors import InputError
from herdtag.tag.wire import FenceMessage
from herdtag.words import counted
from herdtag_server.store.clock import from_ms, wall_ms
from herdtag_server.store.database import ConflictError, Database, NotFoundError, paginate
from herdtag_server.store.downlinks import (
    MAX_FENCE_ID,
    assigned_tag_numbers,
    queue_fence,
    with_fence_id,
)
from herdtag_server.store.models import Fence, Geometry, Page
from herdtag_server.store.schema import assignments, fences
from herdtag_server.store.shapes import Shape, enforced_geometry
from herdtag_server.store.tags import count_fragments

MAX_NAME_CHARACTERS = 100


def list_fences(db: Database, after: str | None = None, limit: int = 100) -> Page[Fence]:
    """Return fences, oldest first."""
    with db.reading() as connection:
        make = functools.partial(_make_fence, db)
        return paginate(connection, _select_fences(), [fences.c.id], make, after, limit)


def get_fence(db: Database, fence: int) -> Fence:
    """Return one fence."""
    with db.reading() as connection:
        return _make_fence(db, _get_row(connection, fence))


def create_fence(db: Database, name: str, shape: Shape, note: str = "") -> Fence:
    """Store a new fence. No tag has it until it is assigned."""
    with db.writing() as connection:
        values = {
            "name": _check_name(connection, name),
            "note": note,
            **_shape_values(connection, shape),
        }
        added = connection.execute(fences.insert().values(values).returning(fences.c.id))
        return _make_fence(db, _get_row(connection, added.scalar_one()))


def update_fence(
    db: Database,
    fence: int,
    name: str | None = None,
    shape: Shape | None = None,
    note: str | None = None,
) -> Fence:
    """Rename or reshape a fence. A new shape is queued for all its tags."""
    with db.writing() as connection:
        old = _get_row(connection, fence)
        update = fences.update().where(fences.c.id == fence)
        if name is not None and name.strip() != old.name:
            connection.execute(update.values(name=_check_name(connection, name)))
        if note is not None:
            connection.execute(update.values(note=note))
        if shape is not None and shape.geometry != old.geometry:
            values = _shape_values(connection, shape)
            connection.execute(update.values(values))
            queue_fence(
                connection, fence, values["message"], assigned_tag_numbers(connection, fence)
            )
        return _make_fence(db, _get_row(connection, fence))


def delete_fence(db: Database, fence: int) -> None:
    """Delete a fence that no tag is assigned."""
    with db.writing() as connection:
        row = _get_row(connection, fence)
        if row.tags:
            raise ConflictError(
                f"{row.name} is assigned to {counted(row.tags, 'tag')}, which would go on "
                "enforcing it. Give them another fence, or none, first."
            )
        connection.execute(fences.delete().where(fences.c.id == fence))


def _select_fences() -> sa.Select[Any]:
    assigned = sa.select(sa.func.count()).where(assignments.c.fence == fences.c.id)
    acked = assigned.where(assignments.c.acked)
    return sa.select(fences, assigned.label("tags"), acked.label("tags_acked"))


def _get_row(connection: sa.Connection, fence: int) -> Any:
    row = connection.execute(_select_fences().where(fences.c.id == fence)).first()
    if row is None:
        raise NotFoundError(f"There is no fence {fence}.")
    return row


def _check_name(connection: sa.Connection, name: str) -> str:
    name = " ".join(name.split())
    if not (0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable()):
        raise InputError(f"A fence needs a name of 1 to {MAX_NAME_CHARACTERS} plain characters.")
    if connection.scalar(sa.select(fences.c.id).where(fences.c.name == name)):
        raise ConflictError(
            f"There is already a fence called {name}. Change it, or use another name."
        )
    return name


def _shape_values(connection: sa.Connection, shape: Shape) -> dict[str, Any]:
    earlier = connection.scalar(sa.select(sa.func.max(fences.c.shape_number))) or 0
    return {
        "shape_number": earlier + 1,
        "message": with_fence_id(shape.message, earlier % MAX_FENCE_ID + 1),
        "geometry": shape.geometry,
        "area_m2": shape.area_m2,
        "error_m": shape.error_m,
        "notices": shape.notices,
        "changed_ms": wall_ms(),
    }


def _make_fence(db: Database, row: Any) -> Fence:
    corners, enforced, warning_zone = _decode_geometry(
        row.message, db.settings.controller.warning_m
    )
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
def _decode_geometry(body: bytes, warning_m: float) -> tuple[int, Geometry, Geometry]:
    message = FenceMessage.decode(body)
    return message.corners, *enforced_geometry(message, warning_m)
