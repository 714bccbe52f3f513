"""Authentication and request limits for every route, page and socket, and the sign-in page.

Moving a fence moves animals, so a new route is protected by default. The sign-in page is all that
is served without the token, so it loads no other file.
"""

import base64
import functools
import hmac
import ipaddress
import re
import time
from importlib.resources import files
from urllib.parse import parse_qs, quote, urlsplit

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Template
from starlette.requests import cookie_parser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from herdtag_server.api.common import Db, problem
from herdtag_server.networks.tts_storage import MAX_EXPORT_BYTES
from herdtag_server.settings import Settings

_COOKIE = "herdtag"
_SESSION_S = 30 * 24 * 3600

_MAX_WEBHOOK_BYTES = 256_000
_MAX_BODY_BYTES = 1_000_000
_MAX_BOUNDARY_BYTES = 20_000_000

Headers = dict[bytes, bytes]

_NO_FRAMING = [(b"x-frame-options", b"DENY"), (b"x-content-type-options", b"nosniff")]

router = APIRouter(include_in_schema=False)

_PAGE = Template(files(__package__).joinpath("signin.html").read_text("utf-8"), autoescape=True)


@functools.lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    """Whether a name or an address can mean only this computer."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class SecurityMiddleware:
    """ASGI middleware that checks each request's credentials, origin and body size."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app, self.settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuse a request, or pass it on with a limit on its body."""
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        headers: Headers = dict(scope["headers"])
        refusal = self._refusal(scope, headers)
        if scope["type"] == "websocket":
            close = {"type": "websocket.close", "code": 1008}
            return await (send(close) if refusal else self.app(scope, receive, send))
        limit_bytes = _body_limit_bytes(scope["path"])
        if not refusal and int(headers.get(b"content-length", 0)) > limit_bytes:
            refusal = problem(413, _describe_limit(limit_bytes))
        if refusal:
            return await refusal(scope, receive, send)
        if b"transfer-encoding" in headers or b"content-length" not in headers:
            receive = _limit_body(receive, limit_bytes)
        is_webhook = scope["path"].startswith("/ingest/")
        return await self.app(scope, receive, send if is_webhook else _deny_framing(send))

    def _refusal(self, scope: Scope, headers: Headers) -> Response | None:
        token, path = self.settings.token, scope["path"]
        authorization = headers.get(b"authorization", b"")
        is_webhook = path in ("/ingest/ttn", "/ingest/chirpstack")
        if _header_has_token(authorization, self.settings.webhook_token):
            return None if is_webhook else problem(403, "The webhook token can only ingest.")
        host = headers.get(b"host", b"")
        # A browser sends cookies and Basic passwords by itself, whichever site asks it to.
        if b"origin" in headers and headers[b"origin"].partition(b"://")[2].lower() != host.lower():
            return problem(403, "Another site's pages may not use this server.")
        if not token:
            if not _is_loopback_header(host):
                return problem(403, "Set HERDTAG_TOKEN to reach this server by another name.")
            return _challenge(scope) if is_webhook and self.settings.webhook_token else None
        if path == "/login" or _header_has_token(authorization, token):
            return None
        return None if _has_valid_cookie(headers.get(b"cookie", b""), token) else _challenge(scope)


@router.get("/login")
def show_form(db: Db) -> Response:
    """Ask for the token, if there is one."""
    return HTMLResponse(_PAGE.render()) if db.settings.token else RedirectResponse("/", 303)


@router.post("/login")
async def sign_in(db: Db, request: Request, next: str = "/") -> Response:
    """Trade the token for a cookie, and go on to the page that was asked for."""
    response = RedirectResponse(quote(next) if re.match(r"/\w", next) else "/", 303)
    if token := db.settings.token:
        form = parse_qs((await request.body()).decode(errors="replace"))
        if not _is_token(form.get("token", [""])[0].strip().encode(), token):
            return HTMLResponse(_PAGE.render(wrong=True), 401)
        is_secure = request.url.scheme == "https"
        response.set_cookie(
            _COOKIE, _new_cookie(token), _SESSION_S, httponly=True, secure=is_secure
        )
    return response


@router.post("/logout")
def sign_out() -> Response:
    """Have the browser forget its cookie."""
    response = RedirectResponse("/login", 303)
    response.delete_cookie(_COOKIE)
    return response


def _is_token(offered: bytes, token: str) -> bool:
    """Compare in constant time."""
    return hmac.compare_digest(offered, token.encode())


def _new_cookie(token: str) -> str:
    """Return a cookie's value. It outlasts a restart, but not a change of token."""
    return _sign(str(int(time.time()) + _SESSION_S), token)


def _body_limit_bytes(path: str) -> int:
    if path.startswith("/ingest/") or path == "/login":
        return _MAX_WEBHOOK_BYTES
    if path == "/api/imports/tts":
        return MAX_EXPORT_BYTES
    is_upload = path.startswith("/_nicegui/") and "/upload/" in path
    return _MAX_BOUNDARY_BYTES if is_upload or path == "/api/fences/import" else _MAX_BODY_BYTES


def _describe_limit(limit_bytes: int) -> str:
    return f"The body is over this route's limit of {limit_bytes / 1e6:g} MB."


def _limit_body(receive: Receive, limit_bytes: int) -> Receive:
    """Enforce the limit on a body that does not state its length."""
    received_bytes = 0

    async def counting() -> Message:
        nonlocal received_bytes
        message = await receive()
        received_bytes += len(message.get("body", b""))
        if received_bytes > limit_bytes:
            raise HTTPException(413, _describe_limit(limit_bytes))
        return message

    return counting


def _deny_framing(send: Send) -> Send:
    """Add headers against clickjacking: another site could frame the map."""

    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message.get("headers", ()), *_NO_FRAMING]
        await send(message)

    return sending


def _header_has_token(authorization: bytes, token: str | None) -> bool:
    """Whether a header holds the token: as Bearer, or as Basic's password under any name."""
    if not token:
        return False
    scheme, _, value = authorization.partition(b" ")
    if scheme.lower() == b"basic":
        try:
            name, _, password = base64.b64decode(value).partition(b":")
        except ValueError:
            return False
        return _is_token(password or name, token)
    return scheme.lower() == b"bearer" and _is_token(value.strip(), token)


def _has_valid_cookie(header: bytes, token: str) -> bool:
    """Whether a Cookie header shows that its browser has signed in."""
    value = cookie_parser(header.decode("latin-1")).get(_COOKIE, "")
    expiry_s = value.partition(".")[0]
    return _is_token(value.encode(), _sign(expiry_s, token)) and int(expiry_s) > time.time()


def _sign(expiry_s: str, token: str) -> str:
    return f"{expiry_s}.{hmac.digest(token.encode(), expiry_s.encode(), 'sha256').hex()}"


@functools.lru_cache(maxsize=64)
def _is_loopback_header(host_header: bytes) -> bool:
    try:
        address = urlsplit(f"//{host_header.decode()}")
    except ValueError:
        return False
    return address.username is None and is_loopback(address.hostname or "")


def _challenge(scope: Scope) -> Response:
    path = scope["path"]
    is_api = path.startswith(("/api/", "/ingest/", "/openapi.json"))
    accepted = dict(scope["headers"]).get(b"accept", b"")
    if not is_api and scope.get("method") == "GET" and b"text/html" in accepted:
        return RedirectResponse(f"/login?next={quote(path)}", 303)
    scheme = 'Basic realm="herdtag"' if is_api else "Bearer"  # Basic makes a browser prompt
    return problem(401, "Give the token, as Bearer or Basic.", {"WWW-Authenticate": scheme})
