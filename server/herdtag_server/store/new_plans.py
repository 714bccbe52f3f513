"""Store a grazing plan in place of the last, without repeating what that has done."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from herdtag.errors import InputError, Option
from herdtag.words import counted
from herdtag_server.store.assignments import get_fence_row
from herdtag_server.store.cautions import measure_distances_m
from herdtag_server.store.clock import wall_ms
from herdtag_server.store.database import Database
from herdtag_server.store.models import Geometry
from herdtag_server.store.moves import find_due_change
from herdtag_server.store.plans import format_time, read_plan, record_entry
from herdtag_server.store.schema import IS_DEMO_SQL, assignments, plan_changes, plans, tags
from herdtag_server.store.shapes import are_within
from herdtag_server.store.tags import name_some

_FAR_KM = 20  # so another farm, and not the far end of this one
_BEHIND_WIRE_M = 15  # from an area's core: more than its margin and a fix's error (assumed)


class PlannedChange(NamedTuple):
    """A row of `plan_changes`. A closing comes straight after the opening of its move."""

    time_ms: int
    area: str
    is_closing: bool
    geometry: Geometry
    message: bytes
    area_m2: float
    has_water: bool
    core: Geometry


class NewPlan(NamedTuple):
    """A plan to store. With no `tag_ids`, it is for every real tag."""

    name: str
    changes: Sequence[PlannedChange]
    end_ms: int
    tag_ids: Sequence[str] = ()
    notices: Sequence[str] = ()
    cautions: Sequence[str] = ()
    timezone: str | None = None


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
        values = {
            "name": new.name,
            "tag_ids": tag_ids,
            "notices": list(new.notices),
            "cautions": list(new.cautions),
            "timezone": new.timezone,
        }
        if has_same_moves and (
            is_over or (old_changes, old.end_ms) == ([*new.changes], new.end_ms)
        ):
            connection.execute(plans.update().values(values))
            return
        if is_over:
            raise InputError(
                f"The grazing plan ended at {format_time(new.end_ms, new.timezone)}, so it has no "
                "move to make. Check its dates, or leave it out."
            )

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
        if old is not None and old.fence:
            _refuse_shutting_out(connection, old.fence)

        first = format_time(new.changes[0].time_ms, new.timezone)
        detail = (
            f"{new.name}, for {name_some(tag_ids) or 'every tag'}: "
            f"{counted(len(rows), 'change')} from {first}."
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
        # The same name may now be other ground, so a move that differs is made from its opening.
        made = place + 1 if changes[place].message == last.message else place - last.is_closing
    return {"fence": old.fence, "made": made}


def _refuse_shutting_out(connection: sa.Connection, fence: int) -> None:
    """Refuse the plan just stored if it would at once shut out most cows in the last's fence."""
    plan, present = read_plan(connection), get_fence_row(connection, fence)
    change = None if plan.cancelled else find_due_change(connection, plan)
    if change is None or change.message[1:] == present.message[1:]:
        return
    query = sa.select(*tags.c["id", "lon", "lat"]).join_from(assignments, tags)
    rows = connection.execute(query.where(assignments.c.fence == fence, tags.c.lat.is_not(None)))
    chosen = set(plan.tag_ids)
    places = [(row.lon, row.lat) for row in rows if not chosen or row.id in chosen]
    is_in_now = are_within(present.geometry, places)
    # A tag's fence reaches beyond wire, so it can hold a cow that has no way in.
    is_near = measure_distances_m(change.core, places) <= _BEHIND_WIRE_M
    shut_out = int((is_in_now & ~(is_near & are_within(change.geometry, places))).sum())
    if 2 * shut_out > (inside := int(is_in_now.sum())):
        raise InputError(
            f"This plan would move the fence to {change.area} at once, and shut out {shut_out:,} "
            f"of the {counted(inside, 'cow')} now in {present.name}, so it was not loaded. Make "
            "it begin where the herd is. Or start the server without it, release the herd and "
            "drive it there, and then load it and assign the herd its fence."
        )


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
