"""The server's API, as the demo uses it. Requests are retried while the server is down."""

import base64
import ipaddress
import threading
import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import httpx

from herdtag.console import print_notice
from herdtag.errors import InputError, Option

_RESTART_WAIT_S = 300.0

_RETRY_S = 0.25
_TIMEOUT = httpx.Timeout(30, connect=3)


class ServerLostError(Exception):
    """The server stopped answering, and the wait for it is over."""


class StatusError(InputError):
    """The server answered, but not with success."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Downlink(NamedTuple):
    """What one receive window brought."""

    port: int
    payload: bytes
    more_pending: bool


class Client:
    """One server. Setting `stop` ends any wait for it."""

    def __init__(
        self, server_url: str, token: str | None = None, stop: threading.Event | None = None
    ) -> None:
        address = _parse_url(server_url)
        self.url = str(address).rstrip("/")
        self.stop = stop or threading.Event()
        self.outages = 0
        self._has_token = bool(token)
        if token and not token.isprintable():
            raise InputError(
                "HERDTAG_TOKEN holds a line break or another control character. Remove it."
            )
        self._http = httpx.Client(
            base_url=address,
            headers={b"Authorization": f"Bearer {token}".strip().encode()} if token else None,
            timeout=_TIMEOUT,
            trust_env=not _is_loopback(address.host),  # a proxy has a loopback of its own
        )

    def close(self) -> None:
        """Close the connection."""
        self._http.close()

    def connect(self, wait_s: float) -> None:
        """Wait this long for a server, and check that it is herdtag's."""
        if not wait_s >= 0:
            raise InputError(Option("wait_s", wait_s), " is not valid: give 0 or more seconds.")
        deadline_s = time.monotonic() + wait_s
        while isinstance(response := self._try_request("GET", "/api/summary"), str):
            if time.monotonic() >= deadline_s or self.stop.wait(_RETRY_S):
                raise InputError(
                    f"No server answers at {self.url} ({response}). Start one with "
                    "`herdtag-server`, or both programs with `make demo`.",
                    cure=("If it is elsewhere, give its address with ", Option("server_url"), "."),
                )
        if response.status_code in (401, 403):
            raise self._status_error(response)
        if not (isinstance(summary := _json(response), dict) and "newest" in summary):
            raise InputError(
                f"What answers at {self.url} is no herdtag-server: /api/summary gave "
                f"{response.status_code}, and no summary.",
                cure=("Check ", Option("server_url"), "."),
            )

    def now(self) -> datetime:
        """Return the demo's time, which an earlier run may have taken ahead of the clock."""
        return datetime.fromisoformat(self._request("GET", "/api/demo/clock")["time"])

    def set_clock(self, time: datetime) -> None:
        """Move the demo's time on, which otherwise only its uplinks do. Real tags keep theirs."""
        self._request("POST", "/api/demo/clock", {"time": time.isoformat()})

    def fences(self) -> Iterator[dict[str, Any]]:
        """Yield every fence."""
        return self._paginate(httpx.URL("/api/fences"))

    def find_tags(self, text: str) -> Iterator[dict[str, Any]]:
        """Yield the tags whose ids contain this."""
        return self._paginate(httpx.URL("/api/tags", params={"containing": text}))

    def create_fence(self, **fields: Any) -> dict[str, Any]:
        """Make a fence, and return it."""
        return dict(self._request("POST", "/api/fences", fields))

    def update_fence(self, fence: int, **fields: Any) -> dict[str, Any]:
        """Change a fence, and return it."""
        return dict(self._request("PATCH", f"/api/fences/{fence}", fields))

    def assign(self, fence: int, tag: str) -> None:
        """Assign a fence to a tag that has sent the server an uplink."""
        self._request("POST", f"/api/fences/{fence}/assign", {"tags": [tag]})

    def ingest(self, webhook: dict[str, Any]) -> None:
        """Deliver an uplink. The server stores a repeat once, so a retry is safe."""
        self._request("POST", "/ingest/ttn", webhook)

    def ingest_many(self, webhooks: list[dict[str, Any]]) -> None:
        """Deliver uplinks in one request, as a network's stored backlog."""
        self._request("POST", "/api/imports/tts", webhooks)

    def pop_downlink(self, tag: str) -> Downlink | None:
        """Take the next of what is queued for a tag."""
        window = self._request("POST", f"/api/tags/{tag}/downlink")
        if (downlink := window["downlink"]) is None:
            return None
        return Downlink(
            downlink["f_port"], base64.b64decode(downlink["frm_payload"]), window["pending"] > 0
        )

    def poll_commands(self) -> list[str]:
        """Take the conditions that users have asked for. Polling also shows them the controls."""
        return [each["condition"] for each in self._request("POST", "/api/demo/poll")["commands"]]

    def _paginate(self, path: httpx.URL) -> Iterator[dict[str, Any]]:
        while True:
            page = self._request("GET", str(path))
            yield from page["items"]
            if page["next"] is None:
                return
            path = path.copy_set_param("after", page["next"])

    def _request(self, method: str, path: str, body: Any = None) -> Any:
        response = self._try_request(method, path, body)
        if isinstance(response, str):
            response = self._retry_until_back(method, path, body)
        if not response.is_success:
            raise self._status_error(response)
        return _json(response)

    def _retry_until_back(self, method: str, path: str, body: Any) -> httpx.Response:
        self.outages += 1
        deadline_s, has_warned = time.monotonic() + _RESTART_WAIT_S, False
        # The first retry is silent: the server may only have closed an idle connection.
        while isinstance(response := self._try_request(method, path, body), str):
            if not (has_warned or self.stop.is_set()):
                print_notice(
                    f"The server does not answer ({response}). The herd waits for it.", "yellow"
                )
                has_warned = True
            if time.monotonic() >= deadline_s or self.stop.wait(_RETRY_S):
                raise ServerLostError(f"The server at {self.url} did not come back ({response}).")
        if has_warned:
            print_notice("The server is back.")
        return response

    def _try_request(self, method: str, path: str, body: Any = None) -> httpx.Response | str:
        """Return the response, or why there was none."""
        try:
            response = self._http.request(method, path, json=body)
        except httpx.RequestError as error:
            return (str(error).rpartition("] ")[2] or type(error).__name__).rstrip(".")
        if response.is_server_error or response.status_code == httpx.codes.TOO_MANY_REQUESTS:
            return f"{response.status_code} {response.reason_phrase}"
        return response

    def _status_error(self, response: httpx.Response) -> StatusError:
        request, body = response.request, _json(response)
        if response.status_code == httpx.codes.UNAUTHORIZED:
            cause = "refused the token" if self._has_token else "needs a token"
            message = f"{cause}. Set HERDTAG_TOKEN to the one that it was started with."
        else:
            detail = body.get("detail", body) if isinstance(body, dict) else response.reason_phrase
            message = (
                f"refused {request.method} {request.url.path} ({response.status_code}): {detail}"
            )
        return StatusError(f"The server at {self.url} {message}", response.status_code)


def _json(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        return None


def _parse_url(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 1 << 16:
            return address.copy_with(query=None, fragment=None)
    except httpx.InvalidURL:
        pass
    raise InputError(
        Option("server_url", url), " is not valid: give an address like http://127.0.0.1:8000."
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
