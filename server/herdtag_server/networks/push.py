"""Push queued fences and settings to The Things Stack and ChirpStack, and retry with backoff."""

import base64
import contextlib
import functools
import logging
import math
import threading
from collections.abc import Iterator
from typing import Protocol
from urllib.parse import quote, urlsplit

import httpx

from herdtag_server.background import repeating
from herdtag_server.settings import ChirpStackSettings, Settings, TtsSettings
from herdtag_server.store import downlinks
from herdtag_server.store.database import Database
from herdtag_server.store.downlinks import Batch

_TIMEOUT_S = 10

_FIRST_RETRY_S, _MAX_RETRY_S = 2.0, 900.0

_POLL_S = 0.5
_log = logging.getLogger(__name__)


class _PushError(Exception):
    """A network server did not accept a downlink."""

    def __init__(self, reason: str, *, one_device: bool = False, wait_s: float = 0) -> None:
        super().__init__(reason)
        self.one_device, self.wait_s = one_device, wait_s


class DownlinkQueue(Protocol):
    """A network server's downlink queue. We add to it, and leave what others have queued."""

    network: str
    application: str | None

    def push(self, batch: Batch) -> Iterator[int]:
        """Queue fragments, yielding how many each call took. May raise `_PushError`."""

    def close(self) -> None:
        """Close the connection."""


class TtsQueue:
    """The Things Stack's queue.

    Its address comes from our settings, never from a webhook's `X-Downlink-Push` header.
    """

    network = "ttn"

    def __init__(self, settings: TtsSettings) -> None:
        self.application: str | None = settings.application
        application, webhook = (quote(id_, "") for id_ in (settings.application, settings.webhook))
        self._devices = (
            f"{settings.url.rstrip('/')}/api/v3/as/applications/{application}"
            f"/webhooks/{webhook}/devices"
        )
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {settings.key}"}, timeout=_TIMEOUT_S
        )

    def push(self, batch: Batch) -> Iterator[int]:
        """Queue all the fragments in one call."""
        downlinks = [
            {"f_port": batch.port, "frm_payload": payload.decode(), "priority": "NORMAL"}
            for payload in map(base64.b64encode, batch.payloads)
        ]
        url = f"{self._devices}/{quote(batch.device, '').replace('.', '%2E')}/down/push"
        try:
            reply = self._client.post(url, json={"downlinks": downlinks})
        except httpx.HTTPError as error:
            raise _PushError(f"The Things Stack cannot be reached: {error}") from error
        if not reply.is_success:
            cause = "the webhook is paused" if reply.status_code == 406 else reply.reason_phrase
            raise _PushError(
                f"The Things Stack answered {reply.status_code}: {cause}.",
                one_device=reply.status_code in (400, 404, 409, 429),
                wait_s=_parse_seconds(reply.headers.get("X-Rate-Limit-Retry", "")),
            )
        yield len(downlinks)

    def close(self) -> None:
        """Close the connection."""
        self._client.close()


class ChirpStackQueue:
    """ChirpStack's queue. gRPC is slow to import, so it is imported only when needed."""

    network = "chirpstack"

    def __init__(self, settings: ChirpStackSettings) -> None:
        import grpc
        from chirpstack_api import api

        self.application: str | None = None
        address = urlsplit(settings.url)
        if address.scheme == "https":
            self._channel = grpc.secure_channel(address.netloc, grpc.ssl_channel_credentials())
        else:
            self._channel = grpc.insecure_channel(address.netloc + ("" if address.port else ":80"))
        self._devices = api.DeviceServiceStub(self._channel)
        self._metadata = [("authorization", f"Bearer {settings.key}")]

    def push(self, batch: Batch) -> Iterator[int]:
        """Queue the fragments one by one."""
        import grpc
        from chirpstack_api import api

        out_of_reach = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
        for payload in batch.payloads:
            item = api.DeviceQueueItem(dev_eui=batch.device, f_port=batch.port, data=payload)
            request = api.EnqueueDeviceQueueItemRequest(queue_item=item)
            try:
                self._devices.Enqueue(request, metadata=self._metadata, timeout=_TIMEOUT_S)
            except grpc.RpcError as error:
                reason = f"ChirpStack answered {error.code().name}: {error.details()}"
                raise _PushError(reason, one_device=error.code() not in out_of_reach) from error
            yield 1

    def close(self) -> None:
        """Close the connection."""
        self._channel.close()


@contextlib.contextmanager
def push_in_background(db: Database) -> Iterator[None]:
    """Keep a thread for each network, so that one that hangs does not hold up the other."""
    with contextlib.ExitStack() as running:
        for queue in _create_queues(db.settings):
            running.enter_context(contextlib.closing(queue))
            push = functools.partial(push_due, db, queue)
            running.enter_context(repeating(f"Pushing downlinks to {queue.network}", push))
        yield


def push_due(db: Database, queue: DownlinkQueue, stop: threading.Event | None = None) -> float:
    """Push what is due, and return the seconds to wait before the next attempt.

    A push is recorded after it is accepted, so a crash between the two repeats it. Tags ignore the
    repeat.
    """
    batches = downlinks.list_due(db, queue.network, queue.application)
    for done, batch in enumerate(batches):
        if stop and stop.is_set():
            break
        if refusal := _push(db, queue, batch):
            backoff_s = _FIRST_RETRY_S * 2 ** min(batch.failures, 20)
            wait_s = min(max(backoff_s, refusal.wait_s), _MAX_RETRY_S)
            _log.warning("%s Trying %s again in %.0f s.", refusal, batch.device, wait_s)
            for failed in [batch] if refusal.one_device else batches[done:]:
                downlinks.record_failure(db, failed, str(refusal), wait_s)
            if not refusal.one_device:
                return wait_s
    return 0 if batches else _POLL_S


def _create_queues(settings: Settings) -> list[DownlinkQueue]:
    """Return the queues of the network servers that are set up."""
    queues: list[DownlinkQueue] = []
    if settings.tts:
        queues.append(TtsQueue(settings.tts))
    if settings.chirpstack:
        queues.append(ChirpStackQueue(settings.chirpstack))
    return queues


def _parse_seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        return 0
    return seconds if math.isfinite(seconds) else 0


def _push(db: Database, queue: DownlinkQueue, batch: downlinks.Batch) -> _PushError | None:
    taken, refusal = 0, None
    try:
        for count in queue.push(batch):
            taken += count
    except _PushError as error:
        refusal = error
    if taken:
        downlinks.record_sent(db, batch, taken)
    return refusal
