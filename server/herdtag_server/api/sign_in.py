"""Sign in and out. The page is all that is served without the token, so it loads no other file."""

import re
from importlib.resources import files
from urllib.parse import parse_qs, quote

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Template

from herdtag_server.api.common import Db
from herdtag_server.api.guesses import client_address
from herdtag_server.api.security import COOKIE, RETRY_AFTER, TOO_MANY_GUESSES, is_token
from herdtag_server.store.sessions import SESSION_MS

router = APIRouter(include_in_schema=False)

_PAGE = Template(files(__package__).joinpath("signin.html").read_text("utf-8"), autoescape=True)


@router.get("/login")
def show_form(db: Db) -> Response:
    """Ask for the token, if there is one."""
    return HTMLResponse(_PAGE.render()) if db.settings.token else RedirectResponse("/", 303)


@router.post("/login")
async def sign_in(db: Db, request: Request, next: str = "/", query: str = "") -> Response:
    """Trade the token for a cookie, and go on to the page that was asked for."""
    path = quote(next) if re.match(r"/\w", next) else "/"
    response = RedirectResponse(f"{path}?{query}" if query else path, 303)
    if not db.settings.token:
        return response
    state, form = request.app.state, parse_qs((await request.body()).decode(errors="replace"))
    is_right = is_token(form.get("token", [""])[0].strip().encode(), db.settings.token)
    if not await state.guesses.wait_turn(client_address(request.scope), "user", is_right):
        return HTMLResponse(_PAGE.render(error=TOO_MANY_GUESSES), 429, RETRY_AFTER)
    if not is_right:
        return HTMLResponse(_PAGE.render(error="That is not this server's token."), 401)
    # Otherwise the browser's other tabs would keep a session that Sign out does not end.
    await run_in_threadpool(state.sessions.end, request.cookies.get(COOKIE, ""))
    secret = await run_in_threadpool(state.sessions.start)
    is_secure = request.url.scheme == "https"
    response.set_cookie(COOKIE, secret, SESSION_MS // 1000, httponly=True, secure=is_secure)
    return response


@router.post("/logout")
def sign_out(request: Request) -> Response:
    """End the browser's session, for all its tabs and any copy of its cookie."""
    request.app.state.sessions.end(request.cookies.get(COOKIE, ""))
    response = RedirectResponse("/login", 303)
    response.delete_cookie(COOKIE)
    return response
