"""Routes for fences."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from herdtag_server.api.common import PROBLEMS, After, Db, FenceKey, Limit, raw_body
from herdtag_server.store import downlinks, fences, shapes
from herdtag_server.store.models import Fence, Page

router = APIRouter(prefix="/api/fences", tags=["fences"], responses=PROBLEMS)

Name = Annotated[str, Field(min_length=1, max_length=fences.MAX_NAME_CHARACTERS)]
_TextQuery = Annotated[str | None, Query(max_length=300)]
Note = Annotated[str, Field(max_length=1000)]
Position = Annotated[list[FiniteFloat], Field(min_length=2, max_length=3)]

_SQUARE = [[-96.552, 38.449], [-96.548, 38.449], [-96.548, 38.451], [-96.552, 38.451]]


class Polygon(BaseModel):
    """GeoJSON: rings of [longitude, latitude], the outer one first."""

    type: Literal["Polygon"]
    coordinates: list[list[Position]] = Field(examples=[[[*_SQUARE, _SQUARE[0]]]])


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewFence(_Strict):
    """A fence to make."""

    name: Name
    geometry: Polygon
    note: Note = ""


class FenceChange(_Strict):
    """What to change. A field that is left out stays as it is."""

    name: Name | None = None
    geometry: Polygon | None = None
    note: Note | None = None


class Herd(_Strict):
    """The tags to give a fence: their ids, or `all`."""

    tags: list[Annotated[str, Field(max_length=1000)]] | Literal["all"]


@router.get("")
def list_fences(db: Db, after: After = None, limit: Limit = 100) -> Page[Fence]:
    """List fences, oldest first."""
    return fences.list_fences(db, after, limit)


@router.post("", status_code=201)
def create_fence(db: Db, new: NewFence) -> Fence:
    """Make a fence. It is simplified to fit a tag, and never outward."""
    return fences.create_fence(
        db, new.name, shapes.fit_geojson(new.geometry.model_dump()), new.note
    )


@router.post("/import", status_code=201, openapi_extra=raw_body("application/octet-stream"))
async def import_fence(
    db: Db,
    request: Request,
    filename: Annotated[str, Query(max_length=300)] = "boundary",
    name: _TextQuery = None,
    index: Annotated[int | None, Query(ge=0, le=1 << 30)] = None,
    crs: _TextQuery = None,
    call: Annotated[
        Name | None, Query(description="The fence's name, if not the paddock's.")
    ] = None,
) -> Fence:
    """Make a fence from a boundary file, sent as the body. `name` or `index` picks a paddock."""
    content = await request.body()
    shape = await run_in_threadpool(shapes.fit_boundary_file, filename, content, name, index, crs)
    return await run_in_threadpool(fences.create_fence, db, call or shape.name, shape)


@router.get("/{fence}")
def get_fence(db: Db, fence: FenceKey) -> Fence:
    """Get one fence."""
    return fences.get_fence(db, fence)


@router.patch("/{fence}")
def change_fence(db: Db, fence: FenceKey, change: FenceChange) -> Fence:
    """Rename or reshape a fence. A new shape goes to all its tags."""
    shape = shapes.fit_geojson(change.geometry.model_dump()) if change.geometry else None
    return fences.update_fence(db, fence, change.name, shape, change.note)


@router.delete("/{fence}", status_code=204)
def delete_fence(db: Db, fence: FenceKey) -> None:
    """Delete a fence that no tag is assigned."""
    fences.delete_fence(db, fence)


@router.post("/{fence}/assign")
def assign_fence(db: Db, fence: FenceKey, herd: Herd) -> Fence:
    """Queue a fence for tags, until each acknowledges it. Other tags keep theirs."""
    downlinks.assign_fence(db, fence, None if herd.tags == "all" else herd.tags)
    return fences.get_fence(db, fence)
