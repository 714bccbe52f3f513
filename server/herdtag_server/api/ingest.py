"""The webhook routes, and the group commit behind them.

A network may suspend a webhook that keeps failing, so every message that is understood gets 200.
"""

import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from herdtag_server.api.common import PROBLEMS, raw_body
from herdtag_server.networks import webhooks
from herdtag_server.store import uplinks
from herdtag_server.store.database import BusyError, Database
from herdtag_server.store.downlinks import Drop, record_drop
from herdtag_server.store.uplinks import Outcome, Uplink

router = APIRouter(prefix="/ingest", tags=["ingest"], responses=PROBLEMS)

_EVENT_PARAMETER = {
    "name": "event",
    "in": "query",
    "required": True,
    "description": "Only `up`, and a `log` of a dropped downlink, are stored.",
    "schema": {"type": "string", "examples": ["up"]},
}


class UplinkBatcher:
    """Group commit: uplinks that arrive during one transaction share the next."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._thread = ThreadPoolExecutor(1, "intake")  # its own, so that no export holds it up
        self._waiting: list[tuple[Uplink, asyncio.Future[Outcome]]] = []
        self._writing: asyncio.Task[None] | None = None

    async def store(self, uplink: Uplink) -> Outcome:
        """Return once the uplink is on disk."""
        stored: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._waiting.append((uplink, stored))
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._write_all())
        return await stored

    def close(self) -> None:
        """Finish the current transaction."""
        self._thread.shutdown()

    async def _write_all(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                outcomes = await self._write([uplink for uplink, _ in batch])
            except Exception as error:
                for _, stored in batch:
                    if not stored.done():
                        stored.set_exception(error)
                continue
            for (_, stored), outcome in zip(batch, outcomes, strict=True):
                if not stored.done():
                    stored.set_result(outcome)

    async def _write(self, arrived: list[Uplink]) -> list[Outcome]:
        # The statements run here: sqlite3 drops the GIL at each, and a thread is slow to win it
        # back from a busy loop. Only waits go to the thread: for the disk, or for another writer.
        try:
            with contextlib.ExitStack() as transaction:
                driver = transaction.enter_context(self._db.writing_nowait())
                outcomes = uplinks.add_in_transaction(driver, arrived)
                commit = self._thread.submit(transaction.pop_all().close)
        except BusyError:
            return await asyncio.wrap_future(
                self._thread.submit(uplinks.add_uplinks, self._db, arrived)
            )
        # The commit must finish, to release the write lock.
        await asyncio.shield(asyncio.wrap_future(commit))
        return outcomes


class Receipt(BaseModel):
    """What became of a message. `undecoded` is stored too."""

    outcome: Literal["stored", "repeat", "undecoded", "ignored"]


def _inline_body_schema(model: type[BaseModel]) -> dict[str, Any]:
    """OpenAPI cannot follow a reference to a schema's own definitions, so write them in place."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs")

    def inlined(part: Any) -> Any:
        if isinstance(part, list):
            return [inlined(item) for item in part]
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            return inlined(definitions[part["$ref"].rpartition("/")[2]])
        return {key: inlined(value) for key, value in part.items()}

    return raw_body("application/json", inlined(schema))


@router.post("/ttn", response_model=Receipt, openapi_extra=_inline_body_schema(webhooks.TtsMessage))
async def ingest_ttn(request: Request) -> Response:
    """Take a webhook of The Things Stack."""
    return await _store(request, webhooks.parse_tts_webhook(await request.body()))


@router.post(
    "/chirpstack",
    response_model=Receipt,
    openapi_extra=_inline_body_schema(webhooks.ChirpStackUplink)
    | {"parameters": [_EVENT_PARAMETER]},
)
async def ingest_chirpstack(request: Request) -> Response:
    """Take an event of ChirpStack's HTTP integration."""
    event = request.query_params.get("event")
    return await _store(request, webhooks.parse_chirpstack_webhook(event, await request.body()))


def add_fast_routes(app: FastAPI) -> None:
    """Serve the webhooks as plain routes. Added before `router`, they leave it only OpenAPI.

    FastAPI's routing and injection, which they do not need, cost as much as storing an uplink.
    """
    for endpoint in (ingest_ttn, ingest_chirpstack):
        app.add_route(router.url_path_for(endpoint.__name__), endpoint, ["POST"])


async def _store(request: Request, message: Uplink | Drop | None) -> Response:
    outcome = "ignored"
    if isinstance(message, Uplink):
        outcome = await request.app.state.batcher.store(message)
    elif message:
        is_ours = await run_in_threadpool(record_drop, request.app.state.db, message)
        outcome = "stored" if is_ours else "ignored"
    return Response(f'{{"outcome":"{outcome}"}}', media_type="application/json")
