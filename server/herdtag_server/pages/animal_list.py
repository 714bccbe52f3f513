"""The list of animals, which the server searches, filters, sorts and pages."""

from nicegui import ui

from herdtag_server.pages import formatting, settings_dialog, table
from herdtag_server.pages.layout import ActionRunner, page_frame
from herdtag_server.pages.paging import PagedTable
from herdtag_server.pages.widgets import box, button, heading, menu
from herdtag_server.store import tags
from herdtag_server.store.database import Database
from herdtag_server.store.models import Page, Tag

_PAGE_ROWS = 25
_STATES = ("escaped", "storage_fault", "silent", "warning", "inside", "unplaced", "no_fence")
_FILTERS = {
    "all": "Any",
    **{key: formatting.STATES[key]["label"] for key in _STATES},
    "low_battery": "Low battery",
    "awaiting": "Not acknowledged",
}
_ORDERS = {
    "state": "State",
    "id": "Tag",
    "fence": "Fence",
    "cues_day": "Cues, 24 h",
    "battery": "Battery",
    "last_seen": "Last heard",
}
_OPTIONAL = ("Settings", "Cues, 24 h", "Breaches, 24 h", "Battery", "Last heard")


async def build(db: Database, state: str, sort: str) -> None:
    """Build the page."""
    with page_frame(db, "Animals"):
        await _AnimalList(db, state, sort).refresh()


class _AnimalList:
    def __init__(self, db: Database, state: str, sort: str) -> None:
        self._db = db
        with box("top"):
            heading("Animals", 1)
            send = button("Send settings", None, "tune").classes("aside")
        with box("card whole"):
            with box("buttons filters"):
                self._search = ui.input(placeholder="Search by tag").classes("search")
                self._search.props(
                    'outlined dense clearable debounce=250 aria-label="Search by tag"'
                )
                with self._search.add_slot("prepend"):
                    ui.icon("search")
                self._state = menu("State", _FILTERS, state)
                self._sort = menu("Sort by", _ORDERS, sort)
                self._reverse = ui.checkbox("Reverse")
            self._table = table.Table("Tag", "State", "Fence", *_OPTIONAL, empty="No tag found.")
            self._list = PagedTable(self._table, self._load, _make_row)
        for field in (self._search, self._state, self._sort, self._reverse):
            field.on_value_change(self._restart)
        self.refresh = self._list.refresh
        actions = ActionRunner(self.refresh)
        send.on_click(lambda: actions.run(lambda: settings_dialog.send_settings(db)))
        self._choose_phone_column()

    def _load(self, after: str | None) -> Page[Tag]:
        return tags.list_tags(
            self._db,
            after,
            _PAGE_ROWS,
            containing=(self._search.value or "").strip(),
            state=None if self._state.value == "all" else self._state.value,
            sort=self._sort.value,
            descending=self._reverse.value != (self._sort.value == "cues_day"),  # the most first
        )

    async def _restart(self) -> None:
        self._choose_phone_column()
        await self._list.restart()

    def _choose_phone_column(self) -> None:
        """A phone has room for one more column: the one that the user is asking about."""
        shown = _ORDERS[self._sort.value]
        if shown not in _OPTIONAL:
            by_filter = {"low_battery": "Battery", "awaiting": "Settings"}
            shown = by_filter.get(self._state.value, "Last heard")
        self._table.set_wide_only([name for name in _OPTIONAL if name != shown])


def _make_row(tag: Tag) -> table.Row:
    return [
        table.tag_cell(tag),
        table.state_cell(tag),
        table.fence_cell(tag),
        table.settings_cell(tag),
        str(tag.cues_day),
        str(tag.breaches_day),
        table.battery_cell(tag),
        table.heard_cell(tag),
    ]
