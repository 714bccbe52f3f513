"""Authentication and request limits for every route, page and socket.

Moving a fence moves animals, so a new route is protected by default.
"""

import asyncio
import base64
import contextlib
import functools
import hmac
import ipaddress
from collections.abc import Callable
from urllib.parse import quote, urlsplit

from fastapi import HTTPException
from fastapi.responses import RedirectResponse, Response
from starlette.requests import cookie_parser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from herdtag_server.api.common import problem
from herdtag_server.api.guesses import MAX_WAIT_S, GuessLimiter, Purpose, client_address
from herdtag_server.networks.tts_storage import MAX_EXPORT_BYTES
from herdtag_server.settings import Settings
from herdtag_server.store.sessions import Sessions

COOKIE = "herdtag"
TOO_MANY_GUESSES = "Too many wrong tokens have come from this address. Try again shortly."
RETRY_AFTER = {"Retry-After": str(MAX_WAIT_S)}

_WEBHOOKS = ("/ingest/ttn", "/ingest/chirpstack")
_POLICY_VIOLATION = 1008  # a WebSocket's close code
_SESSION_CHECK_S = 0.5  # of an idle socket

_MAX_WEBHOOK_BYTES = 256_000
_MAX_BODY_BYTES = 1_000_000
_MAX_BOUNDARY_BYTES = 20_000_000

Headers = dict[bytes, bytes]

_NO_FRAMING = [(b"x-frame-options", b"DENY"), (b"x-content-type-options", b"nosniff")]


@functools.lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    """Whether a name or an address can mean only this computer."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def is_token(offered: bytes, token: str | None) -> bool:
    """Compare in constant time. Nothing matches a token that is not set."""
    return bool(token and hmac.compare_digest(offered, token.encode()))


class SecurityMiddleware:
    """ASGI middleware that checks each request's credentials, origin and body size."""

    def __init__(
        self, app: ASGIApp, settings: Settings, sessions: Sessions, guesses: GuessLimiter
    ) -> None:
        self.app, self.settings = app, settings
        self._sessions, self._guesses = sessions, guesses
        self._webhook_addresses: set[str] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuse a request, or pass it on with a limit on its body."""
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        headers: Headers = dict(scope["headers"])
        session = self._find_session(headers)
        refusal = await self._refusal(scope, headers, is_signed_in=bool(session))
        if scope["type"] == "websocket":
            if refusal:
                return await send({"type": "websocket.close", "code": _POLICY_VIOLATION})
            if session:
                is_active = functools.partial(self._sessions.is_active, session)
                receive, send = _close_with_session(receive, send, is_active)
            return await self.app(scope, receive, send)
        limit_bytes = _body_limit_bytes(scope["path"])
        if not refusal and int(headers.get(b"content-length", 0)) > limit_bytes:
            refusal = problem(413, _describe_limit(limit_bytes))
        if refusal:
            return await refusal(scope, receive, send)
        if b"transfer-encoding" in headers or b"content-length" not in headers:
            receive = _limit_body(receive, limit_bytes)
        is_webhook = scope["path"].startswith("/ingest/")
        return await self.app(scope, receive, send if is_webhook else _deny_framing(send))

    def _find_session(self, headers: Headers) -> str | None:
        if not (self.settings.token and b"cookie" in headers):
            return None
        secret = cookie_parser(headers[b"cookie"].decode("latin-1")).get(COOKIE, "")
        return secret if self._sessions.is_active(secret) else None

    async def _refusal(self, scope: Scope, headers: Headers, is_signed_in: bool) -> Response | None:
        settings, path, host = self.settings, scope["path"], headers.get(b"host", b"")
        # A browser sends cookies and Basic passwords by itself, whichever site asks it to.
        if b"origin" in headers and headers[b"origin"].partition(b"://")[2].lower() != host.lower():
            return problem(403, "Another site's pages may not use this server.")
        if settings.token:
            if is_signed_in or path in ("/login", "/logout"):
                return None
        elif not (settings.webhook_token and path in _WEBHOOKS):
            if _is_loopback_header(host):
                return None
            return problem(403, "Set HERDTAG_TOKEN to reach this server by another name.")
        offered = _read_token(headers.get(b"authorization", b""))
        return await self._check_token(scope, offered) if offered else _challenge(scope)

    async def _check_token(self, scope: Scope, offered: bytes) -> Response | None:
        address = client_address(scope)
        purpose: Purpose = "webhook" if scope["path"] in _WEBHOOKS else "user"
        is_webhook_token = is_token(offered, self.settings.webhook_token)
        is_network = is_webhook_token and purpose == "webhook"
        # A network may not resend an uplink, so it never waits behind others at its own address.
        # The main token has no such pass, since they could then guess at it at full speed.
        if is_network and address in self._webhook_addresses:
            return None
        is_right = is_webhook_token or is_token(offered, self.settings.token)
        if not await self._guesses.wait_turn(address, purpose, is_right):
            return problem(429, TOO_MANY_GUESSES, RETRY_AFTER)
        if is_network:
            self._webhook_addresses.add(address)
        elif is_webhook_token:
            return problem(403, "The webhook token can only ingest.")
        return None if is_right else _challenge(scope)


def _close_with_session(
    receive: Receive, send: Send, is_active: Callable[[], bool]
) -> tuple[Receive, Send]:
    """Pass a socket's messages only while its session lasts, and then close it."""

    async def receiving() -> Message:
        arrival = asyncio.ensure_future(receive())
        try:
            while is_active():
                if arrival.done():
                    return arrival.result()
                await asyncio.wait([arrival], timeout=_SESSION_CHECK_S)
        finally:
            arrival.cancel()
        with contextlib.suppress(OSError):  # the browser has closed it already
            await send({"type": "websocket.close", "code": _POLICY_VIOLATION})
        return {"type": "websocket.disconnect", "code": _POLICY_VIOLATION}

    async def sending(message: Message) -> None:
        if is_active():
            await send(message)

    return receiving, sending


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


def _read_token(authorization: bytes) -> bytes:
    """Return the token in a header: as Bearer, or as Basic's password under any name."""
    scheme, _, value = authorization.partition(b" ")
    if scheme.lower() == b"basic":
        try:
            name, _, password = base64.b64decode(value).partition(b":")
        except ValueError:
            return b""
        return password or name
    return value.strip() if scheme.lower() == b"bearer" else b""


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
        query = f"&query={quote(scope['query_string'])}" * bool(scope["query_string"])
        return RedirectResponse(f"/login?next={quote(path)}{query}", 303)
    scheme = 'Basic realm="herdtag"' if is_api else "Bearer"  # Basic makes a browser prompt
    return problem(401, "Give the token, as Bearer or Basic.", {"WWW-Authenticate": scheme})
