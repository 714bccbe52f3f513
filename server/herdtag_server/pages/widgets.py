"""Small parts of pages, and the confirmation dialog. All show text as text, never as HTML."""

from collections.abc import Callable
from typing import TypeVar

from nicegui import run, ui
from nicegui.elements.mixins.text_element import TextElement
from nicegui.events import ClickEventArguments, Handler

from herdtag.errors import InputError
from herdtag_server.pages import formatting

Result = TypeVar("Result")


def box(classes: str, tag: str = "div") -> ui.element:
    """Return a container that style.css lays out."""
    return ui.element(tag).classes(classes)


def heading(text: str, level: int = 2) -> TextElement:
    """Return a heading."""
    return TextElement(tag=f"h{level}", text=text)


def note(text: str = "") -> ui.label:
    """Return a line of small print."""
    return ui.label(text).classes("note")


def card(title: str, about: str = "", classes: str = "") -> ui.element:
    """Return a titled section to fill."""
    with box(f"card {classes}", "section") as section:
        heading(title)
        if about:
            note(about)
    return section


def button(
    text: str,
    on_click: Handler[ClickEventArguments],
    icon: str | None = None,
    variant: str = "outline",
) -> ui.button:
    """Return a button. `variant` is `unelevated` for the main one, `outline` or `flat`."""
    return ui.button(text, icon=icon, on_click=on_click).props(f"no-caps {variant}")


def simulated_badge() -> ui.label:
    """Return the label for the demo's data, hidden until there is some."""
    badge = ui.label("Simulated data").classes("badge")
    badge.set_visibility(False)
    return badge


class StatCard:
    """A headline number, or with `is_text` a few words."""

    def __init__(self, title: str, is_text: bool = False) -> None:
        with box("card figure worded" if is_text else "card figure") as self._card:
            ui.label(title).classes("title")
            self._value = ui.label().classes("value")
            self._detail = note()

    def show(self, value: str, detail: str = "", alarming: bool = False) -> None:
        """Show a value, with small print under it."""
        self._value.text, self._detail.text = value, detail
        if alarming:
            self._card.classes(add="alarming")
        else:
            self._card.classes(remove="alarming")


def add_exports_card(tag_id: str | None = None) -> None:
    """Add the card of downloads, for one tag or for all."""
    about = "CSV files. “herdtag tracks” reads the tracks, and “herdtag fit” a trial's cues."
    with card("Exports", about, "whole"), box("buttons"):
        for name in ("tracks", "cues", "events", "health"):
            link = ui.button(name.capitalize(), icon="download").props("no-caps outline download")
            link.props["href"] = formatting.export_path(name, tag_id)
        if tag_id is None:
            ui.button("API schema").props("no-caps flat href=/api/openapi.json")


class ConfirmDialog:
    """Asks before an action, and stays open if the action is refused. Fill `body`, then `ask`."""

    def __init__(self, title: str, verb: str, dangerous: bool = False) -> None:
        with ui.dialog().props("no-backdrop-dismiss") as self._dialog, box("card dialog"):
            heading(title)
            self.body = box("fields")
            self._error = ui.label().classes("fault").props("role=alert")
            with box("buttons"):
                button("Cancel", self._dialog.close, variant="flat")
                self.submit_button = button(verb, self._submit, variant="unelevated")
        if dangerous:
            self.submit_button.props("color=negative")
        self.option_fields: dict[str, str] = {}
        """The label of the field, if any, in which each of the library's options can be given."""
        self._action: Callable[[], object] = lambda: None

    def text_field(self, label: str, value: str = "") -> ui.input:
        """Add a field in which Enter submits the dialog."""
        with self.body:
            field = ui.input(label, value=value).props("outlined dense autofocus")
        return field.on("keydown.enter", self._submit, args=[])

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
        if not self.submit_button.enabled:  # a double click must not act twice
            return
        self.submit_button.disable()
        try:
            self._dialog.submit(await run.io_bound(self._action))
        except InputError as error:
            self.show_error(formatting.format_error(error, self.option_fields))
            self.submit_button.enable()
