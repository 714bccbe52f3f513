"""Routes for fences."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, FiniteFloat

from herdtag_server.api.common import (
    PROBLEMS,
    After,
    Db,
    DryRun,
    FenceKey,
    Limit,
    Source,
    Strict,
    Tags,
    raw_body,
)
from herdtag_server.store import assignments, cautions, fences, shapes
from herdtag_server.store.models import Fence, FenceCheck, Page

router = APIRouter(prefix="/api/fences", tags=["fences"], responses=PROBLEMS)

Name = Annotated[str, Field(min_length=1, max_length=fences.MAX_NAME_CHARACTERS)]
_TextQuery = Annotated[str | None, Query(max_length=300)]
Note = Annotated[str, Field(max_length=1000)]
_STALE = "The fence's `version` as you last saw it. If it has changed since, the answer is 409."
Version = Annotated[int | None, Field(description=_STALE)]
Position = Annotated[list[FiniteFloat], Field(min_length=2, max_length=3)]

_SQUARE = [[-96.552, 38.449], [-96.548, 38.449], [-96.548, 38.451], [-96.552, 38.451]]


class Polygon(BaseModel):
    """GeoJSON: rings of [longitude, latitude], the outer one first."""

    type: Literal["Polygon"]
    coordinates: list[list[Position]] = Field(examples=[[[*_SQUARE, _SQUARE[0]]]])


class NewFence(Strict):
    """A fence to make."""

    name: Name
    geometry: Polygon
    note: Note = ""


class FenceChange(Strict):
    """What to change. A field that is left out stays as it is."""

    name: Name | None = None
    geometry: Polygon | None = None
    note: Note | None = None
    version: Version = None


class Herd(Strict):
    """The tags to release from a fence."""

    tags: Tags


class NewHerd(Herd):
    """The tags to give a fence."""

    version: Version = None
    expected: dict[str, int | None] = Field(
        {},
        description="Each tag's fence as you last saw it. If one has changed, the answer is 409.",
    )


class CheckedFence(Fence):
    """A fence, and what it means for the tags that it goes to."""

    outside: list[str] = Field(description="Those whose cows were last seen outside it.")
    cautions: list[str]


@router.get("")
def list_fences(db: Db, after: After = None, limit: Limit = 100) -> Page[Fence]:
    """List fences, oldest first."""
    return fences.list_fences(db, after, limit)


@router.post("", status_code=201)
def create_fence(db: Db, source: Source, new: NewFence) -> Fence:
    """Make a fence. It is simplified to fit a tag, and never outward."""
    shape = shapes.fit_geojson(new.geometry.model_dump())
    return fences.create_fence(db, new.name, shape, new.note, source=source)


@router.post("/import", status_code=201, openapi_extra=raw_body("application/octet-stream"))
async def import_fence(
    db: Db,
    source: Source,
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
    return await run_in_threadpool(
        fences.create_fence, db, call or shape.name, shape, source=source
    )


@router.get("/{fence}")
def get_fence(db: Db, fence: FenceKey) -> Fence:
    """Get one fence."""
    return fences.get_fence(db, fence)


@router.patch("/{fence}")
def change_fence(
    db: Db, source: Source, fence: FenceKey, change: FenceChange, dry_run: DryRun = False
) -> CheckedFence:
    """Rename or reshape a fence. A new shape goes to all its tags."""
    shape = shapes.fit_geojson(change.geometry.model_dump()) if change.geometry else None
    if dry_run:
        assignments.refuse_if_stale(db, fence, change.version, {})
    else:
        fences.update_fence(
            db, fence, change.name, shape, change.note, source=source, version=change.version
        )
    return _with_check(db, fence, cautions.check_new_shape(db, fence, shape) if shape else None)


@router.delete("/{fence}", status_code=204)
def delete_fence(
    db: Db,
    source: Source,
    fence: FenceKey,
    version: Annotated[int | None, Query(description=_STALE)] = None,
    force: Annotated[bool, Query(description="Even if released tags still hold it.")] = False,
) -> None:
    """Delete a fence that no tag is assigned or holds. The history keeps its shapes."""
    fences.delete_fence(db, fence, source=source, version=version, force=force)


@router.post("/{fence}/assign")
def assign_fence(
    db: Db, source: Source, fence: FenceKey, herd: NewHerd, dry_run: DryRun = False
) -> CheckedFence:
    """Queue a fence for tags, until each acknowledges it. Other tags keep theirs."""
    tag_ids = None if herd.tags == "all" else herd.tags
    if dry_run:
        assignments.refuse_if_stale(db, fence, herd.version, herd.expected)
    else:
        assignments.assign_fence(
            db, fence, tag_ids, source=source, version=herd.version, expected=herd.expected
        )
    return _with_check(db, fence, cautions.check_assignment(db, fence, tag_ids))


@router.post("/{fence}/release")
def release_tags(db: Db, source: Source, fence: FenceKey, herd: Herd) -> Fence:
    """Leave some or all of a fence's tags with none. If one now has another, the answer is 409."""
    tag_ids = None if herd.tags == "all" else herd.tags
    assignments.release_tags(db, tag_ids, source=source, fence=fence)
    return fences.get_fence(db, fence)


def _with_check(db: Db, fence: int, check: FenceCheck | None) -> CheckedFence:
    outside, found = (check.outside, check.cautions) if check else ([], [])
    return CheckedFence(**dict(fences.get_fence(db, fence)), outside=outside, cautions=found)
