"""Dialogs that rename, delete, assign and release a fence.

Each returns None if the user cancels, and refuses if what it showed has changed meanwhile.
"""

from nicegui import run

from herdtag.errors import InputError
from herdtag.words import counted
from herdtag_server.pages.confirm import ConfirmDialog, TagChooser
from herdtag_server.store import assignments, cautions, fences, tags
from herdtag_server.store.database import ConflictError, Database
from herdtag_server.store.models import Fence

_RELEASE_MEANS = (
    "Once a tag acknowledges, it holds no fence: nothing cues the animal, or reports that it left."
)


async def rename_fence(db: Database, fence: Fence) -> Fence | None:
    """Rename a fence. Nothing is sent to its tags."""
    dialog = ConfirmDialog(f"Rename “{fence.name}”", "Rename")
    name = dialog.text_field("Name", fence.name)
    return await dialog.ask(
        lambda: fences.update_fence(
            db, fence.id, name=name.value or "", source=dialog.source, version=fence.version
        )
    )


async def delete_fence(db: Database, fence: Fence) -> Fence | None:
    """Delete a fence, and return what it was."""
    if fence.tags:
        raise InputError(
            f"“{fence.name}” is assigned to {counted(fence.tags, 'tag')}. "
            "Release them, or assign another, first."
        )
    holders = await run.io_bound(tags.list_fence_tags, db, fence.id, fence.tags_holding, True)
    if not all(tag.silent for tag in holders):
        raise InputError(
            f"“{fence.name}” is still held by {counted(fence.tags_holding, 'tag')}. "
            "It can be deleted once none holds it."
        )

    def action() -> Fence:
        fences.delete_fence(
            db, fence.id, source=dialog.source, version=fence.version, force=bool(holders)
        )
        return fence

    dialog = ConfirmDialog(f"Delete “{fence.name}”?", "Delete", dangerous=True, delayed=True)
    still_held = (
        "These silent tags have not acknowledged a change, and may still cue on it: "
        f"{tags.name_some([tag.id for tag in holders])}."
    )
    dialog.say("This cannot be undone. Tracks and events are kept.", [still_held] * bool(holders))
    return await dialog.ask(action)


async def assign_fence(db: Database, fence: Fence) -> str | None:
    """Ask which tags are to hold `fence`, and say what was done."""
    assigned = await run.io_bound(tags.read_assigned_fences, db)
    dialog = ConfirmDialog(f"Assign “{fence.name}”", "Continue")
    tag_ids = await dialog.ask(TagChooser(db, dialog, list(assigned)).chosen)
    if tag_ids is None:
        return None
    return await _confirm_assignment(db, fence, {tag_id: assigned[tag_id] for tag_id in tag_ids})


async def release_fence(db: Database, fence: Fence) -> str | None:
    """Take `fence` from the tags that have it now, and say what was done."""
    tag_ids = await run.io_bound(tags.list_assigned_ids, db, fence.id)
    if not tag_ids:
        raise InputError(f"No tag is assigned “{fence.name}” any more.")
    tag_count = counted(len(tag_ids), "tag")

    def action() -> str:
        assignments.release_tags(db, tag_ids, source=dialog.source, fence=fence.id)
        return f"Releasing {tag_count}."

    dialog = _release_dialog(f"Release {tag_count} from “{fence.name}”?")
    return await dialog.ask(action)


async def release_tag(db: Database, tag_id: str) -> str | None:
    """Take one tag's fence from it, and say what was done."""
    tag = await run.io_bound(tags.get_tag, db, tag_id)
    given = tag.assignment
    fence = given.fence if given else None
    if fence is None and given and given.status not in ("acked", "stopped"):
        raise InputError(f"The release of {tag_id} is already on its way.")
    if fence is None and not tag.fence_id:
        raise InputError(f"{tag_id} holds no fence.")

    def action() -> str:
        if fence is None and (now := tags.get_tag(db, tag_id).assignment) and now.fence:
            raise ConflictError(f"Someone gave {tag_id} a fence meanwhile, so nothing was done.")
        assignments.release_tags(db, [tag_id], source=dialog.source, fence=fence)
        return f"Releasing {tag_id}."

    name = (given and given.fence_name) or tag.held_fence_name
    dialog = _release_dialog(f"Release {tag_id} from {f'“{name}”' if name else 'its fence'}?")
    return await dialog.ask(action)


def _release_dialog(title: str) -> ConfirmDialog:
    dialog = ConfirmDialog(title, "Release", dangerous=True, delayed=True)
    dialog.say(_RELEASE_MEANS)
    return dialog


async def _confirm_assignment(
    db: Database, fence: Fence, expected: dict[str, int | None]
) -> str | None:
    tag_ids, tag_count = list(expected), counted(len(expected), "tag")
    check = await run.io_bound(cautions.check_assignment, db, fence.id, tag_ids)
    others = sum(each not in (None, fence.id) for each in expected.values())

    def action() -> str:
        assignments.assign_fence(
            db, fence.id, tag_ids, source=dialog.source, version=fence.version, expected=expected
        )
        return f"Assigned “{fence.name}” to {tag_count}."

    dialog = ConfirmDialog(f"Send “{fence.name}” to {tag_count}?", "Send the fence", delayed=True)
    replaces = f" It replaces another fence on {counted(others, 'tag')}." * bool(others)
    dialog.say(
        f"This moves animals. It takes {counted(fence.fragments, 'downlink')} a tag, one after "
        f"each report.{replaces}",
        check.cautions,
    )
    return await dialog.ask(action)
