"""Routes for the herd as a whole: its summary, its events, and data in and out."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from herdtag.readers.files import naming
from herdtag_server.api.common import PROBLEMS, After, Db, End, Limit, OnlyTag, Start, raw_body
from herdtag_server.networks.tts_storage import Imported, read_export, store_export
from herdtag_server.store import history, overview
from herdtag_server.store.models import Event, EventKind, Page, Summary, Undecoded

router = APIRouter(prefix="/api", tags=["herd"], responses=PROBLEMS)


class CsvResponse(StreamingResponse):
    """A table that is sent as it is read."""

    media_type = "text/csv"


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
    """List events, newest first."""
    return history.list_events(db, tag, kind, start, end, after, limit)


@router.get("/undecoded")
def list_undecoded(
    db: Db, tag: OnlyTag = None, after: After = None, limit: Limit = 100
) -> Page[Undecoded]:
    """List the uplinks that could not be decoded, the last to arrive first."""
    return history.list_undecoded(db, tag, after, limit)


@router.get("/exports/{name}.csv", response_class=CsvResponse)
def export_table(
    db: Db, name: history.ExportName, tag: OnlyTag = None, start: Start = None, end: End = None
) -> CsvResponse:
    """Download a table. `herdtag tracks` reads tracks.csv, and `herdtag fit` reads cues.csv."""
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return CsvResponse(history.export_csv(db, name, tag, start, end), headers=headers)


@router.post("/imports/tts", openapi_extra=raw_body("application/octet-stream"))
async def import_tts(db: Db, request: Request) -> Imported:
    """Store the uplinks in an export of The Things Stack's Storage Integration."""
    content = await request.body()
    with naming("The export"):
        export = await run_in_threadpool(read_export, content)
    return await run_in_threadpool(store_export, db, export)
