"""The dialog that asks before an action, and a field for choosing the tags that it is for."""

import json
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from nicegui import run, ui
from nicegui.events import GenericEventArguments, UploadEventArguments

from herdtag.errors import InputError
from herdtag_server.pages import formatting
from herdtag_server.pages.layout import STORAGE_ERRORS
from herdtag_server.pages.widgets import box, button, heading
from herdtag_server.store import tags
from herdtag_server.store.database import Database, describe_failed_write

Result = TypeVar("Result")

ANSWERED_JS = "connection.answered()"
"""Tells connection.js that what it sent has been dealt with."""

_READING_S = 1.0  # longer than any double click
_MAX_OPTIONS = 50


def describe_viewer() -> str:
    """Return the source that the history gives for what this page does."""
    return f"Web page, from {ui.context.client.ip}"


class ConfirmDialog:
    """Asks before an action, and stays open if the action is refused. Fill `body`, then `ask`.

    With `delayed`, its button waits a moment, so a second click on what opened it cannot agree.
    """

    def __init__(
        self, title: str, verb: str, *, dangerous: bool = False, delayed: bool = False
    ) -> None:
        self.source = describe_viewer()
        self._send_js = f"connection.send({json.dumps(title.removesuffix('?'))}, emit)"
        with ui.dialog().props("no-backdrop-dismiss") as self._dialog, box("card dialog"):
            heading(title)
            self.body = box("fields")
            self._error = ui.label().classes("fault").props("role=alert")
            with box("buttons"):
                button("Cancel", self._dialog.close, variant="flat")
                self.submit_button = button(verb, None, variant="unelevated")
            if delayed:
                self.submit_button.disable()
                ui.timer(_READING_S, self.submit_button.enable, once=True)
        # A busy browser may deliver a double click's second half late.
        on_click = f"(click) => ({int(delayed)} && click.detail > 1) || {self._send_js}"
        self.submit_button.on("click", self._submit, args=[], js_handler=on_click)
        if dangerous:
            self.submit_button.props("color=negative")
        self.option_fields: dict[str, str] = {}
        """The label of the field, if any, in which each of the library's options can be given."""
        self._action: Callable[[], object] = lambda: None
        self._is_acting = False

    def text_field(self, label: str, value: str = "") -> ui.input:
        """Add a field in which Enter submits the dialog."""
        with self.body:
            field = ui.input(label, value=value).props("outlined dense autofocus")
        return field.on("keydown.enter", self._submit, args=[], js_handler=f"() => {self._send_js}")

    def file_field(
        self, max_bytes: int, too_big: str, on_file: Callable[[str, bytes], Awaitable[None]]
    ) -> None:
        """Add a field that takes one file, and gives its name and content to `on_file`."""

        async def read(event: UploadEventArguments) -> None:
            content = await event.file.read()
            upload.reset()
            upload.label = event.file.name
            await on_file(event.file.name, content)

        with self.body:
            upload = ui.upload(
                label="Choose or drop a file",
                auto_upload=True,
                max_file_size=max_bytes,
                on_upload=read,
                on_rejected=lambda: self.show_error(too_big),
            )
        upload.on("failed", lambda: self.show_error("The upload failed."), args=[])

    def say(self, text: str, cautions: Iterable[str] = ()) -> None:
        """Add a paragraph, and after it any cautions."""
        with self.body:
            ui.label(text)
            for caution in cautions:
                ui.label(caution).classes("caution")

    def show_error(self, message: str) -> None:
        """Say what is wrong, or with "" that nothing is."""
        self._error.text = message

    async def ask(self, action: Callable[[], Result]) -> Result | None:
        """Return what the blocking `action` gives once the user agrees, or None if they cancel."""
        self._action = action
        result: Result | None = await self._dialog
        if not self._dialog.is_deleted:
            self._dialog.delete()
        return result

    async def _submit(self) -> None:
        client = self._dialog.client
        if self._is_acting:  # a double click must not act twice
            return
        if self.submit_button.enabled:
            self._is_acting = True
            self.submit_button.disable()
            try:
                self._dialog.submit(await run.io_bound(self._action))
            except InputError as error:
                self._refuse(formatting.format_error(error, self.option_fields))
            except STORAGE_ERRORS as error:
                self._refuse(describe_failed_write(error))
        client.run_javascript(ANSWERED_JS)

    def _refuse(self, message: str) -> None:
        self.show_error(message)
        self.submit_button.enable()
        self._is_acting = False


class TagChooser:
    """Every tag, or some from a list that searches on the server, since there may be 10,000."""

    def __init__(self, db: Database, dialog: ConfirmDialog, all_ids: list[str]) -> None:
        if not all_ids:
            raise InputError("No tag has reported yet, so there is none to send it to.")
        self._db, self._all_ids = db, all_ids
        with dialog.body:
            choices = {"every": f"Every tag ({len(all_ids):,})", "chosen": "Chosen tags"}
            self._which = ui.radio(choices, value="every").props("dense")
            self._list = ui.select(
                all_ids[:_MAX_OPTIONS], label="Tags", value=[], multiple=True, with_input=True
            )
        self._list.props("outlined dense use-chips options-dense").set_visibility(False)
        self._list.on("input-value", self._search, throttle=0.3)
        self._which.on_value_change(lambda it: self._list.set_visibility(it.value == "chosen"))

    def chosen(self) -> list[str]:
        """Return the tags' ids. Every tag means those that there were when it was offered."""
        if self._which.value == "every":
            return self._all_ids
        if not self._list.value:
            raise InputError("Choose at least one tag.")
        return list(self._list.value)

    async def _search(self, event: GenericEventArguments) -> None:
        text = str(event.args)
        page = await run.io_bound(tags.list_tags, self._db, limit=_MAX_OPTIONS, containing=text)
        found = (tag.id for tag in page.items)
        self._list.set_options(list(dict.fromkeys([*self._list.value, *found])))
