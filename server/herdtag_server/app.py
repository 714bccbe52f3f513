"""Assemble the ASGI app."""

import contextlib
from collections.abc import AsyncIterator

from fastapi import FastAPI
from fastapi.responses import JSONResponse

from herdtag import __version__
from herdtag_server.api import fences, herd, ingest, plan, sign_in, social, tags
from herdtag_server.api.common import add_error_handlers
from herdtag_server.api.guesses import GuessLimiter
from herdtag_server.api.ingest import UplinkBatcher
from herdtag_server.api.security import SecurityMiddleware
from herdtag_server.networks.notify import create_notifiers
from herdtag_server.networks.push import push_in_background
from herdtag_server.social.commands import CommandQueue
from herdtag_server.social.monitors import HerdMonitors
from herdtag_server.store.database import Database
from herdtag_server.store.sessions import Sessions
from herdtag_server.watch import watch_in_background


def create_app(db: Database) -> FastAPI:
    """Return the ASGI app, which closes `db` when it stops. One in a process may have pages."""
    notifiers = create_notifiers(db)

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with (
            contextlib.closing(db),
            contextlib.closing(app.state.batcher),
            contextlib.closing(app.state.monitors),
            push_in_background(db),
            watch_in_background(db, app.state.monitors, notifiers),
        ):
            yield

    # FastAPI's own pages of documentation would run scripts from the internet.
    app = FastAPI(
        title="herdtag", version=__version__, lifespan=lifespan, docs_url=None, redoc_url=None
    )
    app.state.db, app.state.batcher = db, UplinkBatcher(db)
    app.state.monitors, app.state.commands = HerdMonitors(db), CommandQueue()
    app.state.sessions, app.state.guesses = Sessions(db), GuessLimiter()
    add_error_handlers(app)
    ingest.add_fast_routes(app)
    for module in (ingest, tags, fences, plan, herd, social):
        app.include_router(module.router)
    app.include_router(social.demo_router)
    app.include_router(sign_in.router)
    app.add_route("/api/openapi.json", lambda _: JSONResponse(app.openapi()))
    if db.settings.pages:
        from herdtag_server import pages

        pages.mount(app, db)
    app.add_middleware(SecurityMiddleware, db.settings, app.state.sessions, app.state.guesses)
    return app
