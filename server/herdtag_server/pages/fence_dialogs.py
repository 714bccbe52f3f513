"""Dialogs that create, import, change, delete, assign and release a fence.

Each returns None if the user cancels. Those that move animals ask for confirmation.
"""

from nicegui import run, ui
from nicegui.events import GenericEventArguments, UploadEventArguments

from herdtag.errors import InputError
from herdtag.words import counted
from herdtag_server.pages.formatting import format_error
from herdtag_server.pages.widgets import ConfirmDialog, note
from herdtag_server.store import assignments, cautions, fences, shapes, tags
from herdtag_server.store.database import Database
from herdtag_server.store.models import Fence, FenceCheck, Geometry

_MAX_OPTIONS = 50

_MAX_FILE_MB = 19  # the server takes 20, with the form round it


async def create_fence(db: Database, geometry: Geometry) -> Fence | None:
    """Name and keep a polygon that the user drew."""
    shape = await run.io_bound(_fit_drawing, geometry)
    dialog = ConfirmDialog("Name the new fence", "Save")
    name = dialog.text_field("Name")
    with dialog.body:
        ui.label("It moves no animal until you assign it.")
    return await dialog.ask(
        lambda: fences.create_fence(db, name.value or "", shape, source="Map page")
    )


async def reshape_fence(db: Database, fence_id: int, geometry: Geometry) -> Fence | None:
    """Give a fence a new shape, asking first if any tag is to hold it."""
    fence = await run.io_bound(fences.get_fence, db, fence_id)
    if geometry in (fence.geometry, fence.enforced):  # no corner moved, so spend no downlinks
        return fence
    shape = await run.io_bound(_fit_drawing, geometry)
    if not fence.tags:
        return await run.io_bound(fences.update_fence, db, fence.id, shape=shape, source="Map page")
    counts = await run.io_bound(cautions.check_new_shape, db, fence.id, shape)
    dialog = ConfirmDialog(f"Move “{fence.name}”?", "Move the fence")
    with dialog.body:
        ui.label(f"The new shape goes to {counted(counts.tags, 'tag')}. This moves animals.")
        _warn_of_animals_outside(counts)
    return await dialog.ask(
        lambda: fences.update_fence(db, fence.id, shape=shape, source="Map page")
    )


async def rename_fence(db: Database, fence: Fence) -> Fence | None:
    """Rename a fence. Nothing is sent to its tags."""
    dialog = ConfirmDialog("Rename the fence", "Rename")
    name = dialog.text_field("Name", fence.name)
    return await dialog.ask(
        lambda: fences.update_fence(db, fence.id, name=name.value or "", source="Map page")
    )


async def delete_fence(db: Database, fence: Fence) -> Fence | None:
    """Delete a fence, and return what it was."""

    def action() -> Fence:
        fences.delete_fence(db, fence.id, source="Map page")
        return fence

    dialog = ConfirmDialog(f"Delete “{fence.name}”?", "Delete", dangerous=True)
    with dialog.body:
        ui.label("This cannot be undone. Tracks and events are kept.")
    if fence.tags:
        tag_count = counted(fence.tags, "tag")
        dialog.show_error(f"It is assigned to {tag_count}. Release them, or assign another, first.")
        dialog.submit_button.disable()
    return await dialog.ask(action)


async def assign_fence(db: Database, fence: Fence) -> str | None:
    """Ask which tags are to hold `fence`, and say what was done."""
    all_tags = await run.io_bound(cautions.check_assignment, db, fence.id, None)
    if not all_tags.tags:
        raise InputError("No tag has reported yet, so there is none to assign it to.")
    dialog = ConfirmDialog(f"Assign “{fence.name}”", "Continue")
    with dialog.body:
        choices = {"every": f"Every tag ({all_tags.tags:,})", "chosen": "Chosen tags"}
        which = ui.radio(choices, value="every").props("dense")
        chosen = await _tag_chooser(db)
    chosen.set_visibility(False)
    which.on_value_change(lambda: chosen.set_visibility(which.value == "chosen"))

    def choice() -> list[str]:
        if which.value == "chosen" and not chosen.value:
            raise InputError("Choose at least one tag.")
        return list(chosen.value) if which.value == "chosen" else []

    tag_ids = await dialog.ask(choice)
    return None if tag_ids is None else await _confirm_assignment(db, fence, tag_ids or None)


async def release_fence(db: Database, fence: Fence, tag_ids: list[str] | None = None) -> str | None:
    """Take `fence` from these tags, or from all that have it, and say what was done."""
    released = tag_ids or [t for t, f in tags.read_assigned_fences(db).items() if f == fence.id]
    tag_count = counted(len(released), "tag")

    def action() -> str:
        assignments.release_tags(db, released, source="Map page")
        return f"Releasing {tag_count}."

    dialog = ConfirmDialog(f"Release {tag_count} from “{fence.name}”?", "Release", dangerous=True)
    with dialog.body:
        ui.label("They will hold no fence: nothing cues the animals, or reports that they left.")
    return await dialog.ask(action)


class ImportDialog:
    """The dialog: a file, then its paddock and a name."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._filename, self._content = "", b""
        self._paddocks: list[str] = []
        self._dialog = dialog = ConfirmDialog("Import a boundary", "Import")
        too_big = f"The file is over {_MAX_FILE_MB} MB. Export only the paddocks."
        with dialog.body:
            note("GeoJSON, KML, KMZ, GPX, GeoPackage, a zipped shapefile, or a table of corners.")
            self._upload = ui.upload(
                label="Choose or drop a file",
                auto_upload=True,
                max_file_size=_MAX_FILE_MB * 1_000_000,
                on_upload=self._read,
                on_rejected=lambda: dialog.show_error(too_big),
            )
            self._upload.on("failed", lambda: dialog.show_error("The upload failed."), args=[])
            self._paddock = ui.select({}, label="Paddock", on_change=self._suggest_name)
            self._name = dialog.text_field("Name")
            self._crs = ui.input("CRS, if the file states none", placeholder="EPSG:32614")
        dialog.option_fields["crs"] = "CRS"
        for field in (self._paddock, self._crs):
            field.props("outlined dense")
        self._show_paddocks([])

    async def ask(self) -> Fence | None:
        """Return the new fence, or None if the user cancels."""
        return await self._dialog.ask(self._create)

    async def _read(self, event: UploadEventArguments) -> None:
        self._filename, self._content = event.file.name, await event.file.read()
        self._upload.reset()
        self._upload.label = self._filename
        try:
            paddocks = await run.io_bound(shapes.list_paddock_names, self._filename, self._content)
        except InputError as error:
            self._show_paddocks([], format_error(error))
        else:
            self._show_paddocks(paddocks, "" if paddocks else "The file holds no paddock.")

    def _show_paddocks(self, paddocks: list[str], error_text: str = "") -> None:
        self._paddocks = paddocks
        self._paddock.set_options(dict(enumerate(paddocks)), value=0 if paddocks else None)
        self._paddock.set_visibility(len(paddocks) > 1)
        self._name.set_visibility(bool(paddocks))
        self._crs.set_visibility(bool(paddocks))
        self._suggest_name()
        self._dialog.submit_button.set_enabled(bool(paddocks))
        self._dialog.show_error(error_text)

    def _suggest_name(self) -> None:
        if self._paddock.value is not None:
            self._name.value = self._paddocks[self._paddock.value]

    def _create(self) -> Fence:
        crs = (self._crs.value or "").strip() or None
        shape = shapes.fit_boundary_file(
            self._filename, self._content, index=self._paddock.value, crs=crs
        )
        return fences.create_fence(
            self._db, self._name.value or shape.name, shape, source="Map page"
        )


def _fit_drawing(geometry: Geometry) -> shapes.Shape:
    try:
        return shapes.fit_geojson(geometry)
    except InputError as error:  # the user drew it, and knows of no field called geometry
        raise InputError(f"Not saved: {format_error(error).removeprefix('geometry: ')}") from error


def _warn_of_animals_outside(counts: FenceCheck) -> None:
    """Warn of the animals that a fence would leave outside."""
    if counts.outside:
        ui.label(
            f"Last seen outside it: {counted(len(counts.outside), 'animal')}. One that is outside "
            "is reported as a breach, and hears no cue until it has walked in."
        ).classes("caution")


async def _confirm_assignment(db: Database, fence: Fence, tag_ids: list[str] | None) -> str | None:
    counts = await run.io_bound(cautions.check_assignment, db, fence.id, tag_ids)
    tag_count = counted(counts.tags, "tag")

    def action() -> str:
        assignments.assign_fence(db, fence.id, tag_ids, source="Map page")
        return f"Assigned “{fence.name}” to {tag_count}."

    dialog = ConfirmDialog(f"Send “{fence.name}” to {tag_count}?", "Send the fence")
    with dialog.body:
        ui.label(
            "This moves animals. It replaces the fence that each tag holds, and takes "
            f"{counted(fence.fragments, 'downlink')} a tag, one after each report."
        )
        _warn_of_animals_outside(counts)
    return await dialog.ask(action)


async def _tag_chooser(db: Database) -> ui.select:
    """Return a list that searches on the server, since there may be 10,000 tags."""

    async def matching(text: str) -> list[str]:
        page = await run.io_bound(tags.list_tags, db, limit=_MAX_OPTIONS, containing=text or None)
        return [tag.id for tag in page.items]

    async def search(event: GenericEventArguments) -> None:
        found = await matching(str(event.args))
        chooser.set_options(list(dict.fromkeys([*chooser.value, *found])))

    chooser = ui.select(await matching(""), label="Tags", value=[], multiple=True, with_input=True)
    chooser.props("outlined dense use-chips options-dense")
    return chooser.on("input-value", search, throttle=0.3)
