"""A table that the server pages, and keeps up to date."""

from collections.abc import Callable
from typing import Generic

from herdtag_server.pages import table
from herdtag_server.pages.layout import AutoRefresh
from herdtag_server.pages.widgets import box, button, note
from herdtag_server.store.models import Item, Page

_REFRESH_S = 3.0


class PagedTable(Generic[Item]):
    """Adds Previous and Next under `rows`. `load` takes the cursor of the page to show."""

    def __init__(
        self,
        rows: table.Table,
        load: Callable[[str | None], Page[Item]],
        make_row: Callable[[Item], table.Row],
    ) -> None:
        self._table, self._make_row = rows, make_row
        self._cursors: list[str | None] = [None]  # of each page up to this one
        self._next_cursor: str | None = None
        with box("buttons pager") as self._pager:
            self._label = note()
            self._previous = button("Previous", self._previous_page, variant="flat")
            self._next = button("Next", self._next_page, variant="flat")
        self.refresh = AutoRefresh(lambda: load(self._cursors[-1]), self._show, _REFRESH_S).refresh

    async def restart(self) -> None:
        """Go to the first page, as after a change of filter or of order."""
        self._cursors, self._next_cursor = [None], None
        await self.refresh()

    def _show(self, page: Page[Item]) -> None:
        self._table.show([self._make_row(item) for item in page.items])
        self._next_cursor = page.next
        self._label.text = f"Page {len(self._cursors)}"
        self._previous.set_enabled(len(self._cursors) > 1)
        self._next.set_enabled(page.next is not None)
        self._pager.set_visibility(self._previous.enabled or self._next.enabled)

    async def _next_page(self) -> None:
        if self._next_cursor not in self._cursors:
            self._cursors.append(self._next_cursor)
        await self.refresh()

    async def _previous_page(self) -> None:
        self._cursors = self._cursors[:-1] or [None]
        await self.refresh()
