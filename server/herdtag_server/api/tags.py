"""Routes for tags."""

import base64
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from herdtag_server.api.common import PROBLEMS, After, Db, End, Limit, OnlyFence, Source, Start
from herdtag_server.store import assignments, downlinks, received, tags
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
    fence: OnlyFence = None,
    containing: Annotated[str | None, Query(description="Part of an id, in any case.")] = None,
    state: tags.Condition | None = None,
    sort: tags.SortKey = "id",
    descending: bool = False,
) -> Page[Tag]:
    """List tags. Sorted by state, the escaped come first, then storage faults, then the silent."""
    return tags.list_tags(db, after, limit, fence, containing, state, sort, descending)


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
    return received.list_fixes(db, tag, start, end, after, limit, newest_first)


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
    return received.list_health(db, tag, start, end, after, limit, newest_first)


@router.delete("/{tag}/fence")
def clear_fence(db: Db, source: Source, tag: str, fence: OnlyFence = None) -> Tag:
    """Leave a tag with no fence. If it is no longer assigned `fence`, the answer is 409."""
    assignments.release_tags(db, [tag], source=source, fence=fence)
    return tags.get_tag(db, tag)


@router.post("/{tag}/downlink")
def collect_downlink(db: Db, tag: str) -> Window:
    """Take a tag's next fragment, as the demo's tags do. It counts against the allowance."""
    if (batch := downlinks.pop_fragment(db, tag)) is None:
        return Window(downlink=None, pending=0)
    payload, *waiting = batch.payloads
    downlink = Downlink(f_port=batch.port, frm_payload=base64.b64encode(payload).decode())
    return Window(downlink=downlink, pending=len(waiting))
