"""What every page shares: the style, title and navigation, and a refresh that spares ingest."""

import asyncio
import sqlite3
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import sqlalchemy as sa
from nicegui import run, ui
from nicegui.events import GenericEventArguments

from herdtag.errors import InputError
from herdtag_server.pages.formatting import format_error
from herdtag_server.pages.widgets import box
from herdtag_server.store.database import Database, describe_failed_write

_EAR_TAG = (
    "M12 1a4 4 0 0 1 4 4v2l5 4v9a3 3 0 0 1-3 3H6a3 3 0 0 1-3-3v-9l5-4V5a4 4 0 0 1 4-4z"
    "m0 2.4a1.6 1.6 0 1 0 0 3.2a1.6 1.6 0 0 0 0-3.2z"
)
FAVICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24">'
    f'<path d="{_EAR_TAG}" fill="#f2b632" fill-rule="evenodd"/></svg>'
)

STORAGE_ERRORS = (sqlite3.OperationalError, sa.exc.OperationalError)

Loaded = TypeVar("Loaded")

_MAX_DUTY_CYCLE = 0.05  # of the time, at most, that one open page spends refreshing
_MAX_DELAY_S = 30.0
_TICK_S = 0.25


class View(NamedTuple):
    """An entry in the navigation."""

    name: str
    path: str
    icon: str  # of Material Icons, which NiceGUI ships


VIEWS = (
    View("Map", "/", "map"),
    View("Social graph", "/social", "hub"),
    View("Dashboard", "/dashboard", "insights"),
    View("Events", "/events", "history"),
    View("Animals", "/animals", "format_list_bulleted"),
)


def add_shared_files() -> None:
    """Give every page the style sheets, and the script that watches its connection."""
    for name, tag in (("style.css", "style"), ("social.css", "style"), ("connection.js", "script")):
        text = Path(__file__).with_name(name).read_text(encoding="utf-8")
        ui.add_head_html(f"<{tag}>{text}</{tag}>", shared=True)


def page_frame(
    db: Database, view: str, title: str | None = None, layout: str = "sheet"
) -> ui.element:
    """Start a page under the entry `view` of `VIEWS`, and return the element to fill."""
    ui.page_title(f"{title or view} · herdtag")
    ui.colors(primary="#2c6249", negative="#c0332b", positive="#2c6249")
    with box("bar", "header"):
        with ui.link(target="/").classes("brand"):
            ui.html(FAVICON, sanitize=False)
            ui.label("herdtag")
        with box("views", "nav"):
            for each in VIEWS:
                with ui.link(target=each.path) as link:
                    ui.icon(each.icon)
                    ui.label(each.name)
                if each.name == view:
                    link.props("aria-current=page")
        if db.settings.token:
            with box("sign-out", "form").props("method=post action=/logout"):
                ui.button("Sign out", color=None).props("flat no-caps type=submit")
    return box(layout)


def refresh_delay_s(cost_s: float, interval_s: float) -> float:
    """Return the pause after a refresh that took `cost_s`."""
    return min(max(interval_s, cost_s / _MAX_DUTY_CYCLE), _MAX_DELAY_S)


class ActionRunner:
    """Runs one of the user's actions at a time, says how it went, and then refreshes the page."""

    def __init__(self, refresh: Callable[[], Awaitable[None]]) -> None:
        self._refresh, self._client = refresh, ui.context.client
        self._is_busy = False

    async def run(self, action: Callable[[], Awaitable[object]]) -> None:
        """Run an action. If it returns text, that is shown."""
        if self._is_busy:
            return
        self._is_busy, outcome, error_text = True, None, ""
        try:
            outcome = await action()
        except InputError as error:
            error_text = format_error(error)
        except STORAGE_ERRORS as error:
            error_text = describe_failed_write(error)
        finally:
            self._is_busy = False
        if self._client.is_deleted:
            return
        if error_text:
            ui.notify(error_text, type="negative", multi_line=True)
        elif isinstance(outcome, str):
            ui.notify(outcome, type="positive")
        await self._refresh()


class AutoRefresh(Generic[Loaded]):
    """Calls `load` in a thread and `show` on its result, while someone can see the page."""

    def __init__(
        self, load: Callable[[], Loaded], show: Callable[[Loaded], None], interval_s: float
    ) -> None:
        self._load, self._show, self._every_s = load, show, interval_s
        self._client = ui.context.client
        self._due_s = time.monotonic() + interval_s
        self._hidden = False
        self._lock = asyncio.Lock()  # so that an old answer never overwrites a newer one
        ui.on("hidden", self._on_visibility_change)
        ui.timer(_TICK_S, self._tick)

    async def refresh(self) -> None:
        """Refresh now, as after something that the user did."""
        async with self._lock:
            start_s = time.monotonic()
            self._due_s = start_s + _MAX_DELAY_S  # stands if this fails
            try:
                loaded = await run.io_bound(self._load)
            except STORAGE_ERRORS as error:
                message = f"This page is out of date: {getattr(error, 'orig', error)}."
                ui.notify(message, type="negative", timeout=1000 * _MAX_DELAY_S)
                return
            if self._client.is_deleted:
                return
            self._show(loaded)
            end_s = time.monotonic()
            self._due_s = end_s + refresh_delay_s(end_s - start_s, self._every_s)

    async def _tick(self) -> None:
        watched = self._client.has_socket_connection and not self._hidden
        if watched and time.monotonic() >= self._due_s:
            await self.refresh()

    def _on_visibility_change(self, event: GenericEventArguments) -> None:
        self._hidden = event.args is True
