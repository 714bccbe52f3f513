"""Routes for the herd as a whole: its summary, history and settings, and data in and out."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import Field

from herdtag.readers.files import naming
from herdtag_server.api.common import (
    PROBLEMS,
    After,
    Db,
    DryRun,
    End,
    Limit,
    OnlyFence,
    OnlyTag,
    Source,
    Start,
    Strict,
    Tags,
    raw_body,
)
from herdtag_server.networks.tts_storage import Imported, read_export, store_export
from herdtag_server.store import assignments, exports, history, overview, received
from herdtag_server.store.models import (
    Entry,
    EntryKind,
    Event,
    EventKind,
    Page,
    SettingsPlan,
    Summary,
    Undecoded,
)

router = APIRouter(prefix="/api", tags=["herd"], responses=PROBLEMS)


class CsvResponse(StreamingResponse):
    """A table that is sent as it is read."""

    media_type = "text/csv"


class NewSettings(Strict):
    """A controller's settings, and the tags to give them."""

    controller: str = Field(
        description="The text of its YAML file, as `herdtag optimize` writes.",
        examples=["warning_m: 15"],
    )
    tags: Tags


async def _history_filters(
    tag: OnlyTag = None,
    fence: OnlyFence = None,
    ongoing: Annotated[bool, Query(description="Only what has not ended.")] = False,
    start: Start = None,
    end: End = None,
    after: After = None,
    limit: Limit = 100,
) -> tuple[Any, ...]:
    return tag, fence, ongoing, start, end, after, limit


_Filters = Annotated[tuple[Any, ...], Depends(_history_filters)]
_Kinds = Annotated[list[EntryKind] | None, Query(description="Repeat it for several.")]


@router.get("/history")
def list_history(db: Db, filters: _Filters, kind: _Kinds = None) -> Page[Entry]:
    """List all that happened to animals and fences, newest first."""
    return history.list_history(db, kind or (), *filters)


@router.get("/alerts")
def list_alerts(db: Db, filters: _Filters, kind: _Kinds = None) -> Page[Entry]:
    """List the part of the history that is notified, newest first."""
    kinds = [each for each in kind or history.ALERT_KINDS if each in history.ALERT_KINDS]
    return history.list_history(db, kinds, *filters) if kinds else Page(items=[], next=None)


@router.post("/settings")
def send_settings(
    db: Db, source: Source, new: NewSettings, dry_run: DryRun = False
) -> SettingsPlan:
    """Queue a controller's settings for tags, until each acknowledges them."""
    tag_ids = None if new.tags == "all" else new.tags
    if dry_run:
        return assignments.plan_settings(db, new.controller, tag_ids)
    return assignments.send_settings(db, new.controller, tag_ids, source=source)


@router.get("/summary")
def get_summary(db: Db) -> Summary:
    """Get what the dashboard shows."""
    return overview.get_summary(db)


@router.get("/events")
def list_events(
    db: Db,
    tag: OnlyTag = None,
    kind: EventKind | None = None,
    start: Start = None,
    end: End = None,
    after: After = None,
    limit: Limit = 100,
) -> Page[Event]:
    """List the reports that told of an event or of cues, newest first."""
    return received.list_events(db, tag, kind, start, end, after, limit)


@router.get("/undecoded")
def list_undecoded(
    db: Db, tag: OnlyTag = None, after: After = None, limit: Limit = 100
) -> Page[Undecoded]:
    """List the uplinks that could not be decoded, the last to arrive first."""
    return received.list_undecoded(db, tag, after, limit)


@router.get("/exports/{name}.csv", response_class=CsvResponse)
def export_table(
    db: Db, name: exports.ExportName, tag: OnlyTag = None, start: Start = None, end: End = None
) -> CsvResponse:
    """Download a table. `herdtag tracks` reads tracks.csv, and `herdtag fit` reads cues.csv."""
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return CsvResponse(exports.export_csv(db, name, tag, start, end), headers=headers)


@router.post("/imports/tts", openapi_extra=raw_body("application/octet-stream"))
async def import_tts(db: Db, request: Request) -> Imported:
    """Store the uplinks in an export of The Things Stack's Storage Integration."""
    content = await request.body()
    with naming("The export"):
        export = await run_in_threadpool(read_export, content)
    return await run_in_threadpool(store_export, db, export)
