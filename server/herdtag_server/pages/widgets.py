"""Small parts of pages. All show text as text, never as HTML."""

from collections.abc import Mapping
from datetime import datetime

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement
from nicegui.events import ClickEventArguments, Handler

from herdtag_server.store.clock import to_ms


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
    on_click: Handler[ClickEventArguments] | None,
    icon: str | None = None,
    variant: str = "outline",
) -> ui.button:
    """Return a button. `variant` is `unelevated` for the main one, `outline` or `flat`."""
    return ui.button(text, icon=icon, on_click=on_click).props(f"no-caps {variant}")


def simulated_badge() -> ui.label:
    """Return the label for simulated data, hidden until there is some."""
    badge = ui.label("Simulated data").classes("badge")
    badge.set_visibility(False)
    return badge


def menu(label: str, options: Mapping[str, str], value: str) -> ui.select:
    """Return a drop-down list. A `value` that it lacks, as from an old link, gives the first."""
    chosen = value if value in options else next(iter(options))
    return ui.select(dict(options), label=label, value=chosen).props("outlined dense options-dense")


class TimeNote(ui.element, component="time_note.js", dependencies=["local_time.js"]):
    """Small print that may end in a time, in the viewer's zone."""

    def show(self, words: str, time: datetime | None = None) -> None:
        """Show the words, and after them the time."""
        time_ms = None if time is None else to_ms(time.replace(second=0, microsecond=0))
        if (words, time_ms) != (self.props.get("words"), self.props.get("timeMs")):
            self.props.update(words=words, timeMs=time_ms)


class StatCard:
    """A headline number, or with `is_text` a few words. With `path` it is a link."""

    def __init__(self, title: str, path: str | None = None, is_text: bool = False) -> None:
        classes = "card figure worded" if is_text else "card figure"
        with box(classes, "a" if path else "div") as self._card:
            ui.label(title).classes("title")
            self._value = ui.label().classes("value")
            self._detail = note()
        if path:
            self._card.props["href"] = path

    def show(self, value: str, detail: str = "", alarming: bool = False) -> None:
        """Show a value, with small print under it. With no value, the card is hidden."""
        self._card.set_visibility(bool(value))
        self._value.text, self._detail.text = value, detail
        if alarming:
            self._card.classes(add="alarming")
        else:
            self._card.classes(remove="alarming")
