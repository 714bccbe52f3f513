"""The card of downloads."""

from collections.abc import Collection
from typing import get_args

from nicegui import ui

from herdtag_server.pages import formatting
from herdtag_server.pages.widgets import box, card, note
from herdtag_server.store.exports import WHY_EMPTY, ExportName

_ABOUT = "CSV files, in UTC. “herdtag tracks” reads the tracks, and “herdtag fit” a trial's cues."


class ExportsCard:
    """Downloads for one tag, or for all. One that would be empty is off, and says why."""

    def __init__(self, tag_id: str | None = None) -> None:
        names: tuple[ExportName, ...] = get_args(ExportName)
        with card("Exports", _ABOUT, "whole"):
            with box("buttons"):
                self._links = {name: _add_link(name, tag_id) for name in names}
                if tag_id is None:
                    ui.button("API schema").props("no-caps flat href=/api/openapi.json")
            self._reasons = {name: note() for name in names}

    def show(self, empty: Collection[ExportName]) -> None:
        """Show which have no rows."""
        for name, link in self._links.items():
            link.set_enabled(name not in empty)
            reason = f"The {name.capitalize()} download is empty. {WHY_EMPTY[name]}"
            self._reasons[name].text = reason if name in empty else ""


def _add_link(name: str, tag_id: str | None) -> ui.button:
    link = ui.button(name.capitalize(), icon="download").props("no-caps outline download")
    link.props["href"] = formatting.export_path(name, tag_id)
    return link
