"""Save what the user drew, as a new fence or a fence's new shape.

Each dialog returns None if the user cancels, and the drawing then stays on the map.
"""

import shapely
from nicegui import run

from herdtag.errors import InputError
from herdtag.words import counted
from herdtag_server.pages.confirm import ConfirmDialog, describe_viewer
from herdtag_server.pages.formatting import format_error
from herdtag_server.store import cautions, fences, shapes, tags
from herdtag_server.store.database import Database, NotFoundError
from herdtag_server.store.models import Fence, Geometry

_NOT_ASSIGNED = "It moves no animal until you assign it."


async def create_fence(db: Database, geometry: Geometry) -> Fence | None:
    """Name and keep a polygon that the user drew."""
    return await _save_as_new(db, geometry, "Name the new fence", "Save", _NOT_ASSIGNED)


async def reshape_fence(
    db: Database, fence_id: int, edited_shape: int, geometry: Geometry
) -> Fence | None:
    """Give a fence a new shape, if it still has the one that was edited. Ask if it has tags."""
    try:
        fence = await run.io_bound(fences.get_fence, db, fence_id)
    except NotFoundError:
        return await _refuse_stale(db, geometry, "Someone deleted this fence meanwhile")
    if fence.shape != edited_shape:
        return await _refuse_stale(db, geometry, f"Someone changed “{fence.name}” meanwhile")
    if geometry in (fence.geometry, fence.enforced):  # no corner moved, so spend no downlinks
        return fence
    shape, source = await run.io_bound(fit_drawing, geometry), describe_viewer()
    tag_ids = await run.io_bound(tags.list_assigned_ids, db, fence.id)

    def action() -> Fence:
        return fences.update_fence(
            db, fence.id, shape=shape, source=source, version=fence.version, tag_ids=tag_ids
        )

    if not tag_ids:
        return await run.io_bound(action)
    check = await run.io_bound(cautions.check_new_shape, db, fence.id, shape)
    dialog = ConfirmDialog(f"Move “{fence.name}”?", "Move the fence", delayed=True)
    dialog.say(
        f"The new shape goes to {counted(len(tag_ids), 'tag')}. This moves animals.",
        [*check.cautions, *shape.notices],
    )
    return await dialog.ask(action)


def fit_drawing(geometry: Geometry) -> shapes.Shape:
    """Check and fit a drawing. Its holes cannot be dragged, so its outline may have passed them."""
    geometry, notices = _clip_holes(geometry)
    try:
        shape = shapes.fit_geojson(geometry)
    except InputError as error:  # the user drew it, and knows of no field called geometry
        raise InputError(f"Not saved: {format_error(error).removeprefix('geometry: ')}") from error
    return shape._replace(notices=[*notices, *shape.notices])


def _clip_holes(geometry: Geometry) -> tuple[Geometry, list[str]]:
    """Return the ground within the outline that no hole covers, and what that left out."""
    if len(geometry["coordinates"]) < 2:
        return geometry, []
    drawn = shapes.unwrap_geometry(geometry)
    outline, *holes = map(shapely.Polygon, shapely.get_rings(drawn))
    if drawn.is_valid or not outline.is_valid:
        return geometry, []
    pieces = shapely.get_parts(outline.difference(shapely.union_all(holes)))
    ground = max(pieces, key=shapely.area)
    if ground.is_empty:
        raise InputError("Not saved: the outline lies within one of the paddock's holes.")
    notices = []
    if outside := sum(not outline.intersects(hole) for hole in holes):
        notices.append(f"Left out {counted(outside, 'hole')} beyond the new outline.")
    if len(pieces) > 1:
        notices.append(
            f"Left out {1 - ground.area / shapely.area(pieces).sum():.1%} of the ground, "
            "which a hole cuts off from the rest."
        )
    return shapely.geometry.mapping(ground), notices


async def _refuse_stale(db: Database, geometry: Geometry, title: str) -> Fence | None:
    advice = (
        "Your change was not saved, since it would undo theirs. Cancel to go back to your "
        f"drawing, or keep it as a new fence. {_NOT_ASSIGNED}"
    )
    return await _save_as_new(db, geometry, title, "Save as a new fence", advice)


async def _save_as_new(
    db: Database, geometry: Geometry, title: str, verb: str, advice: str
) -> Fence | None:
    shape = await run.io_bound(fit_drawing, geometry)
    dialog = ConfirmDialog(title, verb)
    dialog.say(advice)
    name = dialog.text_field("Name")
    return await dialog.ask(
        lambda: fences.create_fence(db, name.value or "", shape, source=dialog.source)
    )
