"""Send a controller's settings to tags: the file and the tags, then a confirmation."""

from nicegui import run, ui

from herdtag.errors import InputError
from herdtag.readers.files import decode, naming
from herdtag.words import counted
from herdtag_server.pages.confirm import ConfirmDialog, TagChooser
from herdtag_server.pages.formatting import format_error
from herdtag_server.pages.widgets import note
from herdtag_server.store import assignments, tags
from herdtag_server.store.database import Database


async def send_settings(db: Database) -> str | None:
    """Ask for a file and tags, and say what was done. Return None if the user cancels."""
    text = ""

    async def read(filename: str, content: bytes) -> None:
        nonlocal text
        dialog.submit_button.disable()
        try:
            with naming(filename):
                text = decode(content)
            await run.io_bound(assignments.plan_settings, db, text)
        except InputError as error:
            dialog.show_error(format_error(error))
        else:
            dialog.show_error("")
            dialog.submit_button.enable()

    all_ids = list(await run.io_bound(tags.read_assigned_fences, db))
    dialog = ConfirmDialog("Send settings", "Continue")
    dialog.submit_button.disable()
    with dialog.body:
        note("A controller's YAML file, as “herdtag optimize” writes.")
    too_big = "That is too long for a controller's settings. Give its YAML file."
    dialog.file_field(assignments.MAX_SETTINGS_CHARACTERS, too_big, read)
    tag_ids = await dialog.ask(TagChooser(db, dialog, all_ids).chosen)
    return None if tag_ids is None else await _confirm(db, text, tag_ids)


async def _confirm(db: Database, text: str, tag_ids: list[str]) -> str | None:
    plan = await run.io_bound(assignments.plan_settings, db, text, tag_ids)
    tag_count = counted(len(tag_ids), "tag")

    def action() -> str:
        assignments.send_settings(db, text, tag_ids, source=dialog.source)
        return f"Sending the settings to {tag_count}."

    dialog = ConfirmDialog(
        f"Send these settings to {tag_count}?", "Send the settings", delayed=True
    )
    dialog.say(
        "This changes how animals are cued. It replaces all of a tag's settings, and takes "
        f"{counted(plan.fragments, 'downlink')} a tag, one after each report.",
        plan.cautions,
    )
    with dialog.body:
        ui.label("These change:" if plan.changes else "No setting changes.")
        with ui.element("ul").classes("changes"):
            for change in plan.changes:
                with ui.element("li"):
                    ui.label(change)
    return await dialog.ask(action)
