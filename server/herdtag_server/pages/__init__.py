"""The pages: a live map, the social graph, a dashboard, events, and a page for each animal."""

from fastapi import FastAPI
from nicegui import ui
from starlette.routing import Match, Mount
from starlette.types import Receive, Scope, Send

from herdtag_server.pages import (
    animal_list,
    animal_page,
    dashboard,
    events,
    layout,
    map_page,
    social_page,
)
from herdtag_server.store.database import Database

_NOT_PAGES = ("api", "ingest", "login", "logout")
_RESPONSE_TIMEOUT_S = 30.0  # for a page's first queries, on a server that is busy with ingest


def mount(app: FastAPI, db: Database) -> None:
    """Serve the pages from `app`. NiceGUI is a singleton, so call this once in a process."""

    @ui.page("/", response_timeout=_RESPONSE_TIMEOUT_S)
    async def map_route() -> None:
        await map_page.build(db)

    @ui.page("/social", response_timeout=_RESPONSE_TIMEOUT_S)
    async def social_route(cow: str | None = None) -> None:
        await social_page.build(db, app.state.monitors, app.state.commands, cow)

    @ui.page("/dashboard", response_timeout=_RESPONSE_TIMEOUT_S)
    async def dashboard_route() -> None:
        await dashboard.build(db)

    @ui.page("/events", response_timeout=_RESPONSE_TIMEOUT_S)
    async def events_route(show: str = "all", ongoing: str = "") -> None:
        await events.build(db, show, ongoing == "true")

    @ui.page("/animals", response_timeout=_RESPONSE_TIMEOUT_S)
    async def animals_route(state: str = "all", sort: str = "state") -> None:
        await animal_list.build(db, state, sort)

    @ui.page("/animals/{tag_id}", response_timeout=_RESPONSE_TIMEOUT_S)
    async def animal_route(tag_id: str) -> None:
        await animal_page.build(db, app.state.monitors, tag_id)

    layout.add_shared_files()
    ui.run_with(
        app,
        title="herdtag",
        favicon=layout.FAVICON,
        language="en-GB",
        tailwind=False,
        binding_refresh_interval=None,  # nothing is bound, so spare the event loop the polling
        reconnect_timeout=15.0,  # a phone in a paddock drops out
        message_history_length=100,
        show_welcome_message=False,
    )
    everything = app.router.routes.pop()
    assert isinstance(everything, Mount)
    app.router.routes.append(_Pages("", everything.app))


class _Pages(Mount):
    """A mount at the root that leaves the API its own 404s and 405s."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        if scope["path"].lstrip("/").partition("/")[0] in _NOT_PAGES:
            return Match.NONE, {}
        return super().matches(scope)

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not scope["path"].startswith("/_nicegui"):
            scope["app"].state.db.check_files()  # for the API's 503, and not NiceGUI's 500
        await super().handle(scope, receive, send)
