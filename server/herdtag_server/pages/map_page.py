"""The live map, and beside it the fences."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from nicegui import run, ui
from nicegui.events import GenericEventArguments

from herdtag.errors import InputError
from herdtag_server.pages import drawings, fence_dialogs, table
from herdtag_server.pages.confirm import ANSWERED_JS, ConfirmDialog
from herdtag_server.pages.fence_card import FenceCard, make_fence_row
from herdtag_server.pages.herd_map import HerdMap
from herdtag_server.pages.import_dialog import ImportDialog
from herdtag_server.pages.layout import ActionRunner, AutoRefresh, page_frame
from herdtag_server.pages.plan_card import CHANGES_LISTED, PlanCard
from herdtag_server.pages.widgets import box, button, card, heading, note, simulated_badge
from herdtag_server.store import fences, overview, plans
from herdtag_server.store.database import Database
from herdtag_server.store.models import Fence, GrazingPlan, MapView, Tag
from herdtag_server.store.shapes import Box, bounding_box, merge_boxes
from herdtag_server.store.tags import list_fence_tags

_REFRESH_S = 1.0
_MAX_TAGS_LISTED = 30

_MARGIN_DEG = 0.003  # about 300 m


class _MapData(NamedTuple):
    view: MapView
    fences: list[Fence]
    picked: Fence | None
    tags: list[Tag]  # of the picked fence
    initial_box: Box | None  # where to go, if the map opened with nothing to show
    plan: GrazingPlan | None


async def build(db: Database) -> None:
    """Build the page."""
    start = await run.io_bound(_default_view_box, db)
    with page_frame(db, "Map", layout="map-page"):
        _MapPage(db, start)


class _MapPage:
    def __init__(self, db: Database, start: Box | None) -> None:
        self._db = db
        self._has_location = start is not None
        self._fences: dict[int, Fence] = {}
        self._picked: int | None = None  # by the user
        self._shown: int | None = None  # the picked fence, or else the one with most tags
        self._map = HerdMap(db.settings.tiles, start, editable=True)
        self._welcome = self._add_welcome()
        with box("panel", "aside"):
            self._plan = PlanCard(db, lambda action: self._run_action(action))
            self._add_fence_list()
            self._add_fence_card()
        self._auto_refresh = AutoRefresh(self._load, self._show, _REFRESH_S)
        self._run_action = ActionRunner(self._auto_refresh.refresh).run
        self._map.on("release", self._release_tag)
        self._card.tags.on("act", self._release_tag)
        self._map.on("moved", self._auto_refresh.refresh, throttle=0.3)
        self._map.on("fit", self._fit)
        self._map.on("picked", lambda event: self._pick(event.args))
        self._map.on("sketched", self._on_sketch)

    def _add_welcome(self) -> ui.element:
        with card("No tag has reported a position yet", classes="welcome") as welcome:
            ui.label("To watch a simulated herd, run this in another terminal:")
            with ui.element("code"):
                ui.label("herdtag demo")
            ui.label("For real tags, point a webhook at /ingest/ttn or /ingest/chirpstack.")
            note("You can import a fence meanwhile, or go to a place and draw one.")
        welcome.set_visibility(not self._has_location)
        return welcome

    def _add_fence_list(self) -> None:
        with box("card", "section"):
            with box("top"):
                heading("Fences")
                self._simulated = simulated_badge()
            with box("buttons"):
                button("Draw", self._draw, "draw", "unelevated")
                button("Import", lambda: self._run_action(self._import), "upload_file")
                button("Go to", lambda: self._run_action(self._go_to_coordinates), "place", "flat")
            empty = "No fences yet. Draw one, or import a boundary file."
            self._list = table.Table("Name", "Area", "Held by", empty=empty).classes("fence-list")
            self._list.on("pick", lambda event: self._pick(event.args, fit=True))

    def _add_fence_card(self) -> None:
        def on_picked(
            action: Callable[[Database, Fence], Awaitable[object]],
        ) -> Callable[[], Awaitable[None]]:
            return lambda: self._run_action(lambda: action(self._db, self._picked_fence()))

        self._card = FenceCard()
        with self._card.title_row:
            for name, icon, action in (
                ("Rename", "edit", fence_dialogs.rename_fence),
                ("Delete", "delete_outline", fence_dialogs.delete_fence),
            ):
                button("", on_picked(action), icon, f"flat round aria-label={name} title={name}")
        with self._card.buttons:
            button("Assign", on_picked(fence_dialogs.assign_fence), "cell_tower", "unelevated")
            button("Edit shape", lambda: self._run_action(self._edit))
            self._release = button("Release", on_picked(fence_dialogs.release_fence))

    def _load(self) -> _MapData:
        db, all_fences = self._db, _all_fences(self._db)
        busiest = max(all_fences, key=lambda fence: (fence.tags, fence.tags_holding), default=None)
        picked = next((fence for fence in all_fences if fence.id == self._picked), busiest)
        tags = []
        if picked:
            tags = list_fence_tags(db, picked.id, _MAX_TAGS_LISTED, bool(picked.still_held))
        view = overview.get_map_view(db, self._map.box)
        initial_box = None if self._has_location else _default_view_box(db)
        plan = plans.get_plan(db, CHANGES_LISTED)
        return _MapData(view, all_fences, picked, tags, initial_box, plan)

    def _show(self, data: _MapData) -> None:
        self._fences = {fence.id: fence for fence in data.fences}
        self._shown = picked = data.picked.id if data.picked else None
        if data.initial_box and self._map.box:
            self._move_to(data.initial_box)
        self._map.show(data.view, data.fences, picked)
        self._list.show([make_fence_row(fence) for fence in data.fences], picked)
        self._plan.show(data.plan)
        self._card.show(data.picked, data.tags)
        self._release.set_enabled(bool(data.picked and data.picked.tags))
        has_simulated = data.view.has_demo or any(dot.simulated for dot in data.view.dots)
        self._simulated.set_visibility(has_simulated)

    def _picked_fence(self) -> Fence:
        if self._shown is None:
            raise InputError("That fence has been deleted.")
        self._picked = self._shown  # so that it stays, even if another comes to have more tags
        return self._fences[self._shown]

    async def _pick(self, fence_id: int, fit: bool = False) -> None:
        self._picked = fence_id
        if fit and fence_id in self._fences:
            self._move_to(bounding_box(self._fences[fence_id].geometry))
        await self._auto_refresh.refresh()

    def _move_to(self, place: Box | None) -> None:
        if place:
            self._has_location = True
            self._welcome.set_visibility(False)
            self._map.fit(place)

    async def _fit(self) -> None:
        self._move_to(await run.io_bound(_default_view_box, self._db))

    async def _go_to_coordinates(self) -> None:
        self._move_to(await _ask_coordinates())

    async def _import(self) -> None:
        if fence := await ImportDialog(self._db).ask():
            self._picked = fence.id
            self._move_to(bounding_box(fence.geometry))

    async def _draw(self) -> None:
        if not self._has_location and not self._db.settings.tiles:
            # A blank map of the whole world is nothing to draw on.
            await self._run_action(self._go_to_coordinates)
            if not self._has_location:
                return
        self._map.draw()

    async def _edit(self) -> None:
        self._map.edit(self._picked_fence())

    async def _release_tag(self, event: GenericEventArguments) -> None:
        await self._run_action(lambda: fence_dialogs.release_tag(self._db, event.args["key"]))

    async def _on_sketch(self, event: GenericEventArguments) -> None:
        ui.run_javascript(ANSWERED_JS)  # the drawing stays until it is saved
        await self._run_action(partial(self._save_sketch, event))

    async def _save_sketch(self, event: GenericEventArguments) -> None:
        geometry, edited = event.args["geometry"], event.args["edited"]
        if edited:
            fence = await drawings.reshape_fence(self._db, edited["id"], edited["shape"], geometry)
        else:
            fence = await drawings.create_fence(self._db, geometry)
        if fence:
            self._picked = fence.id
            self._map.stop_sketching()


def _default_view_box(db: Database) -> Box | None:
    """Return the box round the herd and the fences in use, or failing those round any fence."""
    herd, all_fences = overview.herd_extent(db), _all_fences(db)
    boxes = [bounding_box(fence.geometry) for fence in all_fences if fence.tags or herd is None]
    boxes += [bounding_box(held.enforced) for fence in all_fences for held in fence.still_held]
    return merge_boxes([*boxes, herd] if herd else boxes)


async def _ask_coordinates() -> Box | None:
    """Return the box round typed coordinates: a map without tiles has no landmarks."""
    dialog = ConfirmDialog("Go to a place", "Go")
    field = dialog.text_field("Latitude, longitude").props('placeholder="38.45, -96.55"')
    return await dialog.ask(lambda: _parse_coordinates(field.value or ""))


def _parse_coordinates(text: str) -> Box:
    cure = "Give a latitude and a longitude in degrees, such as 38.45, -96.55."
    try:
        lat, lon = map(float, text.replace(",", " ").replace("−", "-").split())
    except ValueError:
        raise InputError(cure) from None
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        raise InputError(cure)
    return Box(lat - _MARGIN_DEG, lon - _MARGIN_DEG, lat + _MARGIN_DEG, lon + _MARGIN_DEG)


def _all_fences(db: Database) -> list[Fence]:
    """Return every fence."""
    page = fences.list_fences(db)
    found = list(page.items)
    while page.next is not None:
        page = fences.list_fences(db, after=page.next)
        found += page.items
    return found
