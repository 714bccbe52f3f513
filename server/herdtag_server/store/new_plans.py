"""Store a grazing plan in place of the last, without repeating what that has done."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from herdtag.errors import InputError, Option
from herdtag.words import counted
from herdtag_server.store.cautions import measure_distances_m
from herdtag_server.store.clock import wall_ms
from herdtag_server.store.database import Database
from herdtag_server.store.models import Geometry
from herdtag_server.store.plans import format_time, read_plan, record_entry
from herdtag_server.store.schema import IS_DEMO_SQL, assignments, plan_changes, plans, tags
from herdtag_server.store.tags import name_some

_FAR_KM = 20  # so another farm, and not the far end of this one


class PlannedChange(NamedTuple):
    """A row of `plan_changes`. A closing comes straight after the opening of its move."""

    time_ms: int
    area: str
    is_closing: bool
    geometry: Geometry
    message: bytes
    area_m2: float
    has_water: bool


class NewPlan(NamedTuple):
    """A plan to store. With no `tag_ids`, it is for every real tag."""

    name: str
    changes: Sequence[PlannedChange]
    end_ms: int
    tag_ids: Sequence[str] = ()
    notices: Sequence[str] = ()


def store_plan(db: Database, new: NewPlan, *, source: str) -> None:
    """Replace the plan. The same again changes nothing, and an edited one goes on from the last."""
    tag_ids, now_ms = sorted(set(new.tag_ids)), wall_ms()
    with db.writing() as connection:
        old = read_plan(connection)
        query = sa.select(*plan_changes.c[PlannedChange._fields]).order_by(plan_changes.c.number)
        old_changes = list(map(PlannedChange._make, connection.execute(query)))
        has_same_tags = old is not None and old.tag_ids == tag_ids
        has_same_moves = has_same_tags and _timetable(old_changes) == _timetable(new.changes)
        is_over = new.end_ms <= now_ms
        if has_same_moves and (
            is_over or (old_changes, old.end_ms) == ([*new.changes], new.end_ms)
        ):
            return
        if is_over:
            raise InputError(
                f"The grazing plan ended at {format_time(new.end_ms)}, so it has no move to make. "
                "Check its dates, or leave it out."
            )

        values = {"name": new.name, "tag_ids": tag_ids, "notices": list(new.notices)}
        progress: dict[str, Any] = {"loaded_ms": now_ms, "end_ms": new.end_ms}
        if has_same_moves:  # only shapes differ, as after an upgrade, which must not resume it
            progress["cancelled"] = old.cancelled
        if has_same_moves or (has_same_tags and _is_in_use(connection, old)):
            progress |= _carry_over(old, old_changes, new.changes)
        elif not tag_ids:
            _refuse_far_herds(connection, new.changes[0].geometry)
        connection.execute(plans.delete())
        connection.execute(plan_changes.delete())
        connection.execute(plans.insert().values(values | progress))
        rows = [{"number": n, **each._asdict()} for n, each in enumerate(new.changes, 1)]
        connection.execute(plan_changes.insert(), rows)

        detail = (
            f"{new.name}, for {name_some(tag_ids) or 'every tag'}: "
            f"{counted(len(rows), 'change')} from {format_time(new.changes[0].time_ms)}."
        )
        if old is not None and not old.cancelled and old.made < len(old_changes):
            detail += " It replaces the rest of the plan before."
        record_entry(connection, "plan_loaded", source, detail)


def _timetable(changes: Sequence[PlannedChange]) -> list[tuple[int, str, bool]]:
    return [change[:3] for change in changes]


def _is_in_use(connection: sa.Connection, plan: Any) -> bool:
    has_tags = sa.select(sa.exists().where(assignments.c.fence == plan.fence))
    return bool(plan.fence and plan.end_ms > wall_ms() and connection.scalar(has_tags))


def _carry_over(
    old: Any, old_changes: Sequence[PlannedChange], changes: Sequence[PlannedChange]
) -> dict[str, Any]:
    """Keep the fence, so that tags taken off it stay off, and do not repeat its last change."""
    made, timetable = 0, _timetable(changes)
    if old.made and (last := old_changes[old.made - 1])[:3] in timetable:
        place = timetable.index(last[:3])
        made = place + (changes[place].message == last.message)
    return {"fence": old.fence, "made": made, "made_ms": old.made_ms}


def _refuse_far_herds(connection: sa.Connection, geometry: Geometry) -> None:
    """A plan for every tag would take a working fence from a herd that could never walk there."""
    query = sa.select(*tags.c["id", "lon", "lat"]).join_from(assignments, tags).order_by(tags.c.id)
    is_fenced = assignments.c.fence.is_not(None) & tags.c.lat.is_not(None)
    rows = connection.execute(query.where(is_fenced, sa.text(f"NOT {IS_DEMO_SQL}"))).all()
    distances_m = measure_distances_m(geometry, [row[1:] for row in rows])
    if far := [row.id for row, m in zip(rows, distances_m, strict=True) if m > 1000 * _FAR_KM]:
        raise InputError(
            f"The grazing plan begins over {_FAR_KM} km from {name_some(far)}, whose fence it "
            "would replace. Check its files.",
            cure=("If they are right, name its tags with ", Option("plan_tag"), "."),
        )
