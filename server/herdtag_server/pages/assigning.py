"""Giving tags a fence and taking it away. Both move animals, so both ask first."""

from nicegui import run, ui
from nicegui.events import GenericEventArguments

from herdtag.errors import InputError
from herdtag.words import counted
from herdtag_server.pages.question import Question
from herdtag_server.store import assignments, tags, whereabouts
from herdtag_server.store.database import Database
from herdtag_server.store.models import Fence

_MOST_OFFERED = 50


async def assign(db: Database, fence: Fence) -> str | None:
    """Ask which tags are to hold `fence`, and say what was done."""
    everyone = await run.io_bound(whereabouts.tally, db, fence.enforced)
    if not everyone.tags:
        raise InputError("No tag has reported yet, so there is none to assign it to.")
    question = Question(f"Assign “{fence.name}”", "Continue")
    with question.body:
        choices = {"every": f"Every tag ({everyone.tags:,})", "chosen": "Chosen tags"}
        which = ui.radio(choices, value="every").props("dense")
        chosen = await _tag_chooser(db)
    chosen.set_visibility(False)
    which.on_value_change(lambda: chosen.set_visibility(which.value == "chosen"))

    def choice() -> list[str]:
        if which.value == "chosen" and not chosen.value:
            raise InputError("Choose at least one tag.")
        return list(chosen.value) if which.value == "chosen" else []

    tag_ids = await question.ask(choice)
    return None if tag_ids is None else await _confirm(db, fence, tag_ids or None)


async def release(db: Database, fence: Fence, tag_ids: list[str] | None = None) -> str | None:
    """Take `fence` from these tags, or from all that have it, and say what was done."""
    released = tag_ids or await run.io_bound(whereabouts.assigned_to, db, fence.id)
    whom = counted(len(released), "tag")

    def act() -> str:
        assignments.assign(db, None, released)
        return f"Releasing {whom}."

    question = Question(f"Release {whom} from “{fence.name}”?", "Release", dangerous=True)
    with question.body:
        ui.label("They will hold no fence: nothing cues the animals, or reports that they left.")
    return await question.ask(act)


def caution(tally: whereabouts.Tally) -> None:
    """Warn of the animals that a fence would leave outside."""
    if tally.outside:
        ui.label(
            f"Last seen outside it: {counted(tally.outside, 'animal')}. One that is outside "
            "is reported as a breach, and hears no cue until she has walked in."
        ).classes("caution")


async def _confirm(db: Database, fence: Fence, tag_ids: list[str] | None) -> str | None:
    tally = await run.io_bound(whereabouts.tally, db, fence.enforced, tag_ids=tag_ids)
    whom = counted(tally.tags, "tag")

    def act() -> str:
        assignments.assign(db, fence.id, tag_ids)
        return f"Assigned “{fence.name}” to {whom}."

    question = Question(f"Send “{fence.name}” to {whom}?", "Send the fence")
    with question.body:
        ui.label(
            "This moves animals. It replaces the fence that each tag holds, and takes "
            f"{counted(fence.fragments, 'downlink')} a tag, one after each report."
        )
        caution(tally)
    return await question.ask(act)


async def _tag_chooser(db: Database) -> ui.select:
    """Return a list that searches on the server, since there may be 10,000 tags."""

    async def matching(text: str) -> list[str]:
        page = await run.io_bound(tags.list_tags, db, limit=_MOST_OFFERED, containing=text or None)
        return [tag.id for tag in page.items]

    async def search(event: GenericEventArguments) -> None:
        found = await matching(str(event.args))
        chooser.set_options(list(dict.fromkeys([*chooser.value, *found])))

    chooser = ui.select(await matching(""), label="Tags", value=[], multiple=True, with_input=True)
    chooser.props("outlined dense use-chips options-dense")
    return chooser.on("input-value", search, throttle=0.3)
