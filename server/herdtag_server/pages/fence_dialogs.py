"""Making, changing and deleting a fence. Each returns None if the user cancels."""

from nicegui import run, ui

from herdtag.errors import InputError
from herdtag.words import counted
from herdtag_server.pages.assigning import caution
from herdtag_server.pages.question import Question
from herdtag_server.store import fences, shapes, whereabouts
from herdtag_server.store.database import Database
from herdtag_server.store.models import Fence, Geometry


async def create(db: Database, geometry: Geometry) -> Fence | None:
    """Name and keep a polygon that the user drew."""
    shape = await run.io_bound(_shape, geometry)
    question = Question("Name the new fence", "Save")
    name = question.text_field("Name")
    with question.body:
        ui.label("It moves no animal until you assign it.")
    return await question.ask(lambda: fences.create(db, name.value or "", shape))


async def reshape(db: Database, fence_id: int, geometry: Geometry) -> Fence | None:
    """Give a fence a new shape, asking first if any tag is to hold it."""
    fence = await run.io_bound(fences.get_fence, db, fence_id)
    if geometry in (fence.geometry, fence.enforced):  # no corner moved, so spend no downlinks
        return fence
    shape = await run.io_bound(_shape, geometry)
    if not fence.tags:
        return await run.io_bound(fences.change, db, fence.id, shape=shape)
    tally = await run.io_bound(whereabouts.tally, db, geometry, fence=fence.id)
    question = Question(f"Move “{fence.name}”?", "Move the fence")
    with question.body:
        ui.label(f"The new shape goes to {counted(tally.tags, 'tag')}. This moves animals.")
        caution(tally)
    return await question.ask(lambda: fences.change(db, fence.id, shape=shape))


async def rename(db: Database, fence: Fence) -> Fence | None:
    """Rename a fence, which no tag needs to hear of."""
    question = Question("Rename the fence", "Rename")
    name = question.text_field("Name", fence.name)
    return await question.ask(lambda: fences.change(db, fence.id, name=name.value or ""))


async def delete(db: Database, fence: Fence) -> Fence | None:
    """Delete a fence, and return what it was."""

    def act() -> Fence:
        fences.delete(db, fence.id)
        return fence

    question = Question(f"Delete “{fence.name}”?", "Delete", dangerous=True)
    with question.body:
        ui.label("This cannot be undone. Tracks and events are kept.")
    if fence.tags:
        tags = counted(fence.tags, "tag")
        question.complain(f"It is assigned to {tags}. Release them, or assign another, first.")
        question.go.disable()
    return await question.ask(act)


def _shape(geometry: Geometry) -> shapes.Shape:
    try:
        return shapes.drawn(geometry)
    except InputError as error:  # the user drew it, and knows of no field called geometry
        raise InputError(f"Not saved: {str(error).removeprefix('geometry: ')}") from error
