"""Create, update and delete fences. Every shape is kept."""

import functools
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from herdtag.errors import InputError
from herdtag.tag.wire import FenceMessage
from herdtag.words import counted
from herdtag_server.store import history, plans
from herdtag_server.store.acknowledgements import MAX_FENCE_ID, with_fence_id
from herdtag_server.store.assignments import get_fence_row, queue_shape
from herdtag_server.store.clock import from_ms, wall_ms
from herdtag_server.store.database import ConflictError, Database, paginate, raw_connection
from herdtag_server.store.models import Fence, Geometry, HeldShape, Page
from herdtag_server.store.schema import assignments, fences, shapes, tags
from herdtag_server.store.shapes import Shape, enforced_geometry
from herdtag_server.store.tags import count_fragments

MAX_NAME_CHARACTERS = 100

_ASSIGNED = sa.select(sa.func.count()).where(assignments.c.fence == fences.c.id)
_ACKED = _ASSIGNED.where(assignments.c.acked)
_ACKED_EARLIER = _ACKED.where(assignments.c.earlier_shape.is_not(None))
_SELECT = sa.select(
    fences,
    *shapes.c["geometry", "message", "area_m2", "error_m", "notices", "changed_ms"],
    _ASSIGNED.label("tags"),
    (_ACKED.scalar_subquery() - _ACKED_EARLIER.scalar_subquery()).label("tags_acked"),  # by index
).join_from(fences, shapes, shapes.c.number == fences.c.shape_number)

# Any other tag holds its fence's present shape.
_BEHIND = sa.union_all(
    sa.select(assignments.c.tag).where(sa.text("NOT acked")),
    sa.select(assignments.c.tag).where(sa.text("acked AND earlier_shape IS NOT NULL")),
)
_SELECT_HELD = (
    sa.select(*shapes.c["number", "fence", "name", "message"], sa.func.count().label("tags"))
    .join_from(tags, shapes, shapes.c.number == tags.c.shape)
    .where(tags.c.number.in_(_BEHIND))
    .group_by(shapes.c.number)
)


def list_fences(db: Database, after: str | None = None, limit: int = 100) -> Page[Fence]:
    """Return fences, oldest first."""
    with db.reading() as connection:
        make = functools.partial(_make_fence, db, _read_held(db, connection))
        return paginate(connection, _SELECT, [fences.c.id], make, after, limit)


def get_fence(db: Database, fence: int) -> Fence:
    """Return one fence."""
    with db.reading() as connection:
        return _read_fence(db, connection, fence)


def create_fence(db: Database, name: str, shape: Shape, note: str = "", *, source: str) -> Fence:
    """Store a new fence. No tag has it until it is assigned."""
    with db.writing() as connection:
        return _read_fence(db, connection, insert_fence(connection, name, shape, note, source))


def insert_fence(connection: sa.Connection, name: str, shape: Shape, note: str, source: str) -> int:
    """Store a new fence within a transaction, and return its id."""
    name = _check_name(connection, name)
    insert = fences.insert().values(name=name, note=note, shape_number=0, version=1)
    fence: int = connection.execute(insert.returning(fences.c.id)).scalar_one()
    number = add_shape(connection, fence, name, shape)
    history.add_entry(raw_connection(connection), "fence_created", source, shape=number)
    return fence


def update_fence(
    db: Database,
    fence: int,
    name: str | None = None,
    shape: Shape | None = None,
    note: str | None = None,
    *,
    source: str,
    version: int | None = None,
    tag_ids: Collection[str] | None = None,
) -> Fence:
    """Rename or reshape a fence, if it still has `version` and `tag_ids`. A shape goes to those."""
    with db.writing() as connection:
        driver, old = raw_connection(connection), get_fence_row(connection, fence, version)
        its_tags = sa.select(*tags.c["id", "number"]).join_from(assignments, tags)
        numbers: dict[str, int] = dict(
            connection.execute(its_tags.where(assignments.c.fence == fence)).all()
        )
        if tag_ids is not None and set(tag_ids) != set(numbers):
            raise ConflictError(
                f"Someone changed the tags of {old.name} meanwhile, so nothing was done. "
                "Look again first."
            )
        update = fences.update().where(fences.c.id == fence).values(version=old.version + 1)
        if name is not None and " ".join(name.split()) != old.name:
            name = _check_name(connection, name)
            connection.execute(update.values(name=name))
            connection.execute(shapes.update().where(shapes.c.fence == fence).values(name=name))
            detail = f"From {old.name} to {name}."
            history.add_entry(
                driver, "fence_renamed", source, shape=old.shape_number, detail=detail
            )
        else:
            name = old.name
        if note not in (None, old.note):
            connection.execute(update.values(note=note))
        if shape is not None and shape.geometry != old.geometry:
            number = add_shape(connection, fence, name, shape)
            connection.execute(update)
            history.add_entry(driver, "fence_changed", source, shape=number)
            queue_shape(connection, get_fence_row(connection, fence), numbers.values(), source)
            plans.cancel_for_fence(connection, fence, f"Someone reshaped {name}.", source)
        return _read_fence(db, connection, fence)


def delete_fence(
    db: Database, fence: int, *, source: str, version: int | None = None, force: bool = False
) -> None:
    """Delete a fence that no tag is assigned and, unless forced, that none still holds."""
    with db.writing() as connection:
        get_fence_row(connection, fence, version)
        found = _read_fence(db, connection, fence)
        if found.tags:
            raise ConflictError(
                f"{found.name} is assigned to {counted(found.tags, 'tag')}, which would go on "
                "enforcing it. Give them another fence, or none, first."
            )
        if found.tags_holding and not force:
            raise ConflictError(
                f"{found.name} is still held by {counted(found.tags_holding, 'tag')}, which will "
                "cue on it until the change is acknowledged. Wait for that, or force the deletion "
                "if they are out of use."
            )
        its_shapes = sa.select(shapes.c.number).where(shapes.c.fence == fence)
        connection.execute(tags.update().where(tags.c.shape.in_(its_shapes)).values(shape=None))
        plans.cancel_for_fence(connection, fence, f"Someone deleted {found.name}.", source)
        connection.execute(fences.delete().where(fences.c.id == fence))
        held = f"{counted(found.tags_holding, 'tag')} still held it." * bool(found.tags_holding)
        history.add_entry(
            raw_connection(connection), "fence_deleted", source, shape=found.shape, detail=held
        )


def _read_fence(db: Database, connection: sa.Connection, fence: int) -> Fence:
    row = connection.execute(_SELECT.where(fences.c.id == fence)).first()
    return _make_fence(db, _read_held(db, connection), row or get_fence_row(connection, fence))


def _read_held(db: Database, connection: sa.Connection) -> list[HeldShape]:
    held = []
    for row in connection.execute(_SELECT_HELD):
        _, enforced, zone = _decode_geometry(row.message, db.settings.controller.warning_m)
        held.append(
            HeldShape(**row._mapping, shape=row.number, enforced=enforced, warning_zone=zone)
        )
    return held


def _check_name(connection: sa.Connection, name: str) -> str:
    name = " ".join(name.split())
    if not (0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable()):
        raise InputError(f"A fence needs a name of 1 to {MAX_NAME_CHARACTERS} plain characters.")
    if connection.scalar(sa.select(fences.c.id).where(fences.c.name == name)):
        raise ConflictError(
            f"There is already a fence called {name}. Change it, or use another name."
        )
    return name


def add_shape(connection: sa.Connection, fence: int, name: str, shape: Shape) -> int:
    """Make a shape its fence's present one, and return its number."""
    earlier = connection.scalar(sa.select(sa.func.max(shapes.c.number))) or 0
    values = shape._asdict() | {
        "number": earlier + 1,
        "fence": fence,
        "name": name,
        "message": with_fence_id(shape.message, earlier % MAX_FENCE_ID + 1),
        "changed_ms": wall_ms(),
    }
    connection.execute(shapes.insert().values(values))
    connection.execute(fences.update().where(fences.c.id == fence).values(shape_number=earlier + 1))
    return int(earlier + 1)


def _make_fence(db: Database, held: Sequence[HeldShape], row: Any) -> Fence:
    corners, enforced, warning_zone = _decode_geometry(
        row.message, db.settings.controller.warning_m
    )
    own = [each for each in held if each.fence == row.id]
    return Fence(
        **row._mapping,
        shape=row.shape_number,
        fence_id=row.message[0],
        enforced=enforced,
        warning_zone=warning_zone,
        corners=corners,
        fragments=count_fragments(len(row.message), db.settings.region),
        changed=from_ms(row.changed_ms),
        tags_holding=row.tags_acked + sum(each.tags for each in own),
        still_held=own,
    )


@functools.lru_cache(maxsize=1024)  # every open map asks each second
def _decode_geometry(body: bytes, warning_m: float) -> tuple[int, Geometry, Geometry]:
    message = FenceMessage.decode(body)
    return message.corners, *enforced_geometry(message, warning_m)
