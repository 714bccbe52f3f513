"""The parameters and errors that routes share."""

import functools
import inspect
import logging
import sqlite3
from datetime import datetime
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from fastapi import Depends, FastAPI, Path, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import ClientDisconnect

from herdtag.errors import InputError, Option
from herdtag_server.store.database import (
    ConflictError,
    Database,
    NotFoundError,
    describe_failed_write,
)

LARGEST_ID = (1 << 53) - 1

_log = logging.getLogger(__name__)


async def _get_database(request: Request) -> Database:
    db: Database = request.app.state.db
    return db


async def _get_source(request: Request) -> str:
    return f"API, from {request.client.host}" if request.client else "API"


Db = Annotated[Database, Depends(_get_database)]
Source = Annotated[str, Depends(_get_source)]
FenceKey = Annotated[int, Path(ge=1, le=LARGEST_ID, description="The fence's `id`.")]
After = Annotated[str | None, Query(max_length=4000, description="The last page's `next`.")]
Limit = Annotated[int, Query(ge=1, le=1000)]
OnlyFence = Annotated[int | None, Query(ge=1, le=LARGEST_ID, description="A fence's `id`.")]
DryRun = Annotated[bool, Query(description="Only say what it would do.")]
Tags = Annotated[
    list[Annotated[str, Field(max_length=1000)]] | Literal["all"],
    Field(description="The ids of tags that have been heard, or `all`."),
]
OnlyTag = Annotated[str | None, Query(description="Only the rows of this tag.")]
Start = Annotated[datetime | None, Query(description="From this time. With no offset it is UTC.")]
End = Annotated[datetime | None, Query(description="Up to this time, which is left out.")]


class Strict(BaseModel):
    """A request's body, in which a mistyped field is refused."""

    model_config = ConfigDict(extra="forbid")


class Problem(BaseModel):
    """Why a request was refused, and the cure."""

    detail: str


PROBLEMS: dict[int | str, dict[str, Any]] = {"4XX": {"model": Problem}}


def raw_body(media_type: str, schema: dict[str, Any] | None = None) -> dict[str, Any]:
    """Describe, for OpenAPI, a body that the route reads itself."""
    content = {media_type: {"schema": schema or {"type": "string", "format": "binary"}}}
    return {"requestBody": {"required": True, "content": content}}


def problem(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    """Return a refusal. `detail` may quote text that is not valid Unicode."""
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status, headers)


def add_error_handlers(app: FastAPI) -> None:
    """Make every expected error a `Problem`."""

    @app.exception_handler(InputError)
    async def bad_input(request: Request, error: InputError) -> JSONResponse:
        detail = error.message.reworded(functools.partial(_as_parameter, request))
        return problem({NotFoundError: 404, ConflictError: 409}.get(type(error), 422), detail)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = (f"{'.'.join(map(str, e['loc']))[:200]}: {e['msg']}." for e in error.errors()[:3])
        return problem(422, " ".join(faults))

    @app.exception_handler(ClientDisconnect)
    async def cut_short(_: Request, __: ClientDisconnect) -> JSONResponse:
        return problem(400, "The body was cut short.")

    @app.exception_handler(sqlite3.OperationalError)
    @app.exception_handler(sa.exc.OperationalError)
    async def unwritable(_: Request, error: Exception) -> JSONResponse:
        detail = describe_failed_write(error)
        _log.error(detail)
        return problem(503, detail, {"Retry-After": "30"})


def _as_parameter(request: Request, option: Option) -> str | None:
    """Word a library's option as the route's parameter of the same name, if it has one."""
    if option.name not in inspect.signature(request.scope["endpoint"]).parameters:
        return None
    return f"`{option.name}`" if option.value is None else f"`{option.name}={option.value}`"
