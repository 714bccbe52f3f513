"""Make a fence from a boundary file: the file, then its paddock and a name."""

from collections import Counter
from typing import NamedTuple

from nicegui import run, ui

from herdtag.errors import InputError
from herdtag_server.pages.confirm import ConfirmDialog
from herdtag_server.pages.formatting import format_area, format_error
from herdtag_server.pages.widgets import note
from herdtag_server.store import fences, shapes
from herdtag_server.store.database import Database
from herdtag_server.store.models import Fence

_MAX_FILE_MB = 19  # the server takes 20, with the form round it


class _Choice(NamedTuple):
    """A paddock, or one part of a paddock that has several."""

    row: int
    part: str | None  # as the reader names it
    name: str
    label: str


class ImportDialog:
    """The dialog."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._filename, self._content = "", b""
        self._choices: list[_Choice] = []
        self._dialog = dialog = ConfirmDialog("Import a boundary", "Import")
        too_big = f"The file is over {_MAX_FILE_MB} MB. Export only the paddocks."
        with dialog.body:
            note("GeoJSON, KML, KMZ, GPX, GeoPackage, a zipped shapefile, or a table of corners.")
            dialog.file_field(_MAX_FILE_MB * 1_000_000, too_big, self._read)
            self._paddock = ui.select({}, label="Paddock", on_change=self._suggest_name)
            self._name = dialog.text_field("Name")
            self._crs = ui.input("CRS, if the file states none", placeholder="EPSG:32614")
        self._crs.on("update:value", self._remeasure, args=[], throttle=1, leading_events=False)
        dialog.option_fields["crs"] = "CRS"
        for field in (self._paddock, self._crs):
            field.props("outlined dense")
        self._show_choices([])

    async def ask(self) -> Fence | None:
        """Return the new fence, or None if the user cancels."""
        return await self._dialog.ask(self._create)

    async def _read(self, filename: str, content: bytes) -> None:
        self._filename, self._content = filename, content
        self._crs.value = ""
        try:
            self._show_choices(await run.io_bound(self._list_choices, None))
        except InputError as error:
            self._show_choices([], format_error(error))

    async def _remeasure(self) -> None:
        """Without their CRS, projected paddocks have no areas, and their parts are not known."""
        crs = self._typed_crs()
        try:
            choices = await run.io_bound(self._list_choices, crs)
        except InputError:  # it may be half typed. Import says what is wrong with it
            return
        if crs and crs == self._typed_crs() and choices != self._choices:
            row, self._choices = self._choices[self._paddock.value].row, choices
            self._offer([each.row for each in choices].index(row))

    def _list_choices(self, crs: str | None) -> list[_Choice]:
        paddocks = shapes.measure_boundary_file(self._filename, self._content, crs)
        uses, choices = Counter(name for name, _ in paddocks), []
        for row, (name, areas_m2) in enumerate(paddocks):
            unique = f"{name} (no. {row + 1})" if uses[name] > 1 else name
            if len(areas_m2) <= 1:
                label = " · ".join([unique, *map(format_area, areas_m2)])
                choices.append(_Choice(row, None, unique, label))
                continue
            for n, area_m2 in enumerate(areas_m2, 1):
                label = f"{unique}, part {n} of {len(areas_m2)} · {format_area(area_m2)}"
                choices.append(_Choice(row, f"{name}/{n}", f"{unique}/{n}", label))
        return sorted(choices, key=lambda each: paddocks[each.row][0].casefold())

    def _show_choices(self, choices: list[_Choice], error_text: str = "") -> None:
        self._choices = choices
        self._offer(0 if choices else None)
        self._name.set_visibility(bool(choices))
        self._crs.set_visibility(bool(choices))
        self._suggest_name()
        self._dialog.submit_button.set_enabled(bool(choices))
        self._dialog.show_error(error_text)

    def _offer(self, chosen: int | None) -> None:
        labels = {n: each.label for n, each in enumerate(self._choices)}
        self._paddock.set_options(labels, value=chosen)
        self._paddock.set_visibility(len(labels) > 1)

    def _suggest_name(self) -> None:
        if self._paddock.value is not None:
            self._name.value = self._choices[self._paddock.value].name

    def _typed_crs(self) -> str | None:
        return (self._crs.value or "").strip() or None

    def _create(self) -> Fence:
        choice = self._choices[self._paddock.value]
        shape = shapes.fit_boundary_file(
            self._filename, self._content, choice.part, choice.row, self._typed_crs()
        )
        name = self._name.value or choice.name
        return fences.create_fence(self._db, name, shape, source=self._dialog.source)
