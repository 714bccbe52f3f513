"""Routes for tags."""

import base64
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from herdtag.tag.wire import FENCE_PORT
from herdtag_server.api.common import LARGEST_ID, PROBLEMS, After, Db, End, Limit, Start
from herdtag_server.store import downlinks, history, tags
from herdtag_server.store.models import Fix, HealthSummary, Page, Tag

router = APIRouter(prefix="/api/tags", tags=["tags"], responses=PROBLEMS)


class Downlink(BaseModel):
    """One fragment, under the names that The Things Stack uses."""

    f_port: int
    frm_payload: str = Field(description="In base64.")


class Window(BaseModel):
    """What a tag receives after one uplink."""

    downlink: Downlink | None
    pending: int = Field(description="The fragments that wait for later windows.")


@router.get("")
def list_tags(
    db: Db,
    after: After = None,
    limit: Limit = 100,
    fence: Annotated[int | None, Query(ge=1, le=LARGEST_ID)] = None,
    containing: Annotated[str | None, Query(description="Part of an id, in any case.")] = None,
) -> Page[Tag]:
    """List tags in order of id."""
    return tags.list_tags(db, after, limit, fence, containing)


@router.get("/{tag}")
def get_tag(db: Db, tag: str) -> Tag:
    """Get one tag."""
    return tags.get_tag(db, tag)


@router.get("/{tag}/track")
def get_track(
    db: Db,
    tag: str,
    start: Start = None,
    end: End = None,
    after: After = None,
    limit: Limit = 100,
    newest_first: bool = False,
) -> Page[Fix]:
    """List a tag's positions."""
    return history.list_fixes(db, tag, start, end, after, limit, newest_first)


@router.get("/{tag}/health")
def get_health(
    db: Db,
    tag: str,
    start: Start = None,
    end: End = None,
    after: After = None,
    limit: Limit = 100,
    newest_first: bool = False,
) -> Page[HealthSummary]:
    """List a tag's health summaries."""
    return history.list_health(db, tag, start, end, after, limit, newest_first)


@router.delete("/{tag}/fence")
def clear_fence(db: Db, tag: str) -> Tag:
    """Queue the message that leaves a tag with no fence."""
    downlinks.assign_fence(db, None, [tag])
    return tags.get_tag(db, tag)


@router.post("/{tag}/downlink")
def collect_downlink(db: Db, tag: str) -> Window:
    """Take a tag's next fragment, as the demo's tags do. It counts against the allowance."""
    payload, pending = downlinks.pop_fragment(db, tag)
    if payload is None:
        return Window(downlink=None, pending=0)
    downlink = Downlink(f_port=FENCE_PORT, frm_payload=base64.b64encode(payload).decode())
    return Window(downlink=downlink, pending=pending)
