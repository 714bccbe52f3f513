"""The list of events, for the herd on its own page, and for each animal on the animal's."""

from datetime import datetime

from nicegui import run, ui
from nicegui.events import GenericEventArguments

from herdtag_server.pages import formatting, table
from herdtag_server.pages.layout import page_frame
from herdtag_server.pages.paging import PagedTable
from herdtag_server.pages.widgets import box, heading, menu, note
from herdtag_server.store import history, tags
from herdtag_server.store.clock import from_ms
from herdtag_server.store.database import Database
from herdtag_server.store.models import Entry, EntryKind, Page

GROUPS: dict[str, tuple[str, tuple[EntryKind, ...]]] = {
    "all": ("Everything", ()),
    "escapes": ("Escapes and returns", ("breach", "returned")),
    "silences": ("Silences", ("silent", "heard")),
    "batteries": ("Low batteries", ("low_battery", "battery_recovered")),
    "faults": ("Storage faults", ("storage_fault", "storage_recovered")),
    "health": ("Health alerts", ("health_alert", "health_recovered")),
    "collars": (
        "Still collars and rides",
        ("collar_still", "collar_moving", "transport", "transport_ended"),
    ),
    "fences": (
        "Fence changes",
        (
            *("fence_created", "fence_changed", "fence_renamed", "fence_deleted", "assigned"),
            *("released", "acknowledged", "release_acknowledged", "resent"),
        ),
    ),
    "plan": (
        "Grazing plan",
        ("moved", "back_fence_closed", "plan_loaded", "plan_cancelled", "plan_resumed"),
    ),
    "settings": ("Settings", ("settings_sent", "settings_acknowledged")),
    "downlinks": ("Dropped downlinks", ("downlink_failed",)),
}
"""The label and the kinds of each choice of the filter."""

_URGENT: tuple[EntryKind, ...] = (
    "breach",
    "storage_fault",
    "health_alert",
    "collar_still",
    "downlink_failed",
)
_LAST_YEAR_MS = 253_370_764_800_000  # 9999, the last that Python has
# Only the browser knows when the viewer's day ends.
_EMIT_END_OF_DAY = "(day) => emit(day ? new Date(`${day}T24:00`).getTime() : null)"


async def build(db: Database, group: str, ongoing: bool) -> None:
    """Build the herd's page."""
    with page_frame(db, "Events"):
        with box("top"):
            heading("Events", 1)
            note("Newest first, in your time zone").classes("aside")
        with box("card whole"):
            events = EventList(db, rows=25, group=group, ongoing=ongoing)
        clocks = await run.io_bound(tags.get_clocks, db)
        if clocks.has_real and clocks.has_demo:  # the demo's are dated ahead, and would come first
            events.with_demo.set_visibility(True)
            events.with_demo.value = ongoing
        await events.refresh()


class EventList:
    """Filters, and a page of events, newest first."""

    def __init__(
        self,
        db: Database,
        tag_id: str | None = None,
        *,
        rows: int,
        group: str = "all",
        ongoing: bool = False,
    ) -> None:
        self._db, self._tag_id, self._rows = db, tag_id, rows
        self._end: datetime | None = None
        with box("buttons filters"):
            labels = {key: label for key, (label, _) in GROUPS.items()}
            self._group = menu("Show", labels, group)
            day = ui.input("Up to").props("type=date outlined dense stack-label")
            self._ongoing = ui.checkbox("Only what is still going on", value=ongoing)
            self.with_demo = ui.checkbox("With the demo's tags", value=True)
            self.with_demo.set_visibility(False)
        columns = ("When", *(() if tag_id else ("Animal",)), "Event", "Until", "Source")
        self._list = PagedTable(
            table.Table(*columns, empty="No events.", wide_only=["Source"]), self._load, self._row
        )
        for field in (self._group, self._ongoing, self.with_demo):
            field.on_value_change(self._list.restart)
        day.on("update:value", self._set_end, js_handler=_EMIT_END_OF_DAY)
        self.refresh = self._list.refresh

    async def _set_end(self, event: GenericEventArguments) -> None:
        is_date = isinstance(event.args, int) and 0 < event.args < _LAST_YEAR_MS
        self._end = from_ms(event.args) if is_date else None
        await self._list.restart()

    def _load(self, after: str | None) -> Page[Entry]:
        return history.list_history(
            self._db,
            GROUPS[self._group.value][1],
            self._tag_id,
            ongoing=bool(self._ongoing.value),
            end=self._end,
            after=after,
            limit=self._rows,
            with_demo=bool(self.with_demo.value),
        )

    def _row(self, entry: Entry) -> table.Row:
        until: table.Cell = {"text": "Still going on", "tone": "bad"} if entry.ongoing else {}
        return [
            table.time_cell(entry.time, formatting.format_labels(entry)),
            *(() if self._tag_id else (table.animal_cell(entry.tag),)),
            {
                "text": entry.title,
                "note": entry.detail,
                "tone": "bad" if entry.kind in _URGENT else "",
            },
            table.time_cell(entry.end) if entry.end else until,
            entry.source[:1].upper() + entry.source[1:],
        ]
