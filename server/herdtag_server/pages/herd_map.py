"""The map element. It sends data, and herd_map.js draws it."""

import inspect
from collections.abc import Sequence
from pathlib import Path

import shapely
from nicegui import ui

from herdtag_server.pages import formatting
from herdtag_server.store.clock import to_ms
from herdtag_server.store.models import Fence, MapView
from herdtag_server.store.shapes import Box

_DECIMALS = 6  # of a degree: 0.1 m
_MAX_HANDLES = 200  # corners that a person, and a phone, can cope with
# A report says how many cues there were since the last, and never where.
_MARKS = {kind: symbol for kind, symbol in formatting.EVENTS.items() if kind != "cue"}


class HerdMap(
    ui.element,
    component="herd_map.js",
    dependencies=["herd_canvas.js", "fence_editor.js", "antimeridian.js", "local_time.js"],
):
    """Emits `moved` (south, west, north, east), `picked` (a fence's id) and `fit`.

    If `editable`, it also emits `sketched` (`geometry`, and as `edited` the fence's `id` and
    `shape` when editing began) and `release` (a tag's id as `key`).

    It takes no calls until the first `moved`. `ui.leaflet` is not used, because it asks
    OpenStreetMap for tiles and shows tooltips as HTML.
    """

    def __init__(self, tiles: str | None, start: Box | None, editable: bool = False) -> None:
        super().__init__()
        self.add_resource(Path(inspect.getfile(ui.leaflet)).parent / "dist")
        self.props.update(
            tiles=tiles,
            editable=editable,
            start=_corners(start) if start else None,
            symbols={"states": formatting.STATES, "events": _MARKS},
            awaiting=formatting.AWAITING,
        )
        self.box: Box | None = None
        self._fences_sent: object = None
        self._herd_sent: object = None
        self.on("moved", lambda event: setattr(self, "box", Box(*map(float, event.args))))

    def show(self, view: MapView, fences: Sequence[Fence], picked: int | None = None) -> None:
        """Send, in one message, whatever has changed."""
        if self.box is None:
            return
        changes: dict[str, object] = {}
        herd = _serialise_view(view)
        if herd != self._herd_sent:
            changes["herd"] = self._herd_sent = herd
        versions = [_describe_version(fence) for fence in fences], picked
        if versions != self._fences_sent:
            self._fences_sent = versions
            changes["fences"] = [_serialise_fence(fence) for fence in fences]
            changes["picked"] = picked
        if changes:
            self.run_method("show", changes)

    def fit(self, box: Box) -> None:
        """Move the map to show `box`."""
        self.run_method("fit", _corners(box))

    def draw(self) -> None:
        """Let the user draw a polygon."""
        self.run_method("draw")

    def edit(self, fence: Fence) -> None:
        """Let the user move a fence's corners."""
        corners = shapely.get_num_coordinates(shapely.geometry.shape(fence.geometry))
        few = corners <= _MAX_HANDLES and fence.geometry["type"] == "Polygon"
        edited = {"id": fence.id, "shape": fence.shape}
        self.run_method("edit", fence.geometry if few else fence.enforced, edited)

    def stop_sketching(self) -> None:
        """End drawing or editing."""
        self.run_method("stopSketching")


def _corners(box: Box) -> list[list[float]]:
    return [[box.south, box.west], [box.north, box.east]]


def _describe_version(fence: Fence) -> object:
    """Return what changes whenever a fence must be drawn again."""
    held = [(each.shape, each.tags) for each in fence.still_held]
    return fence.id, fence.name, fence.shape, bool(fence.tags_acked), held


def _serialise_fence(fence: Fence) -> dict[str, object]:
    return fence.model_dump(include={"id", "name", "geometry", "enforced", "warning_zone"}) | {
        "inForce": bool(fence.tags_acked),
        "stillHeld": [each.model_dump(include={"enforced", "tags"}) for each in fence.still_held],
    }


def _serialise_view(view: MapView) -> dict[str, object]:
    def place(lat: float, lon: float) -> list[float]:
        return [round(lat, _DECIMALS), round(lon, _DECIMALS)]

    return {
        "timeMs": to_ms(view.now.replace(second=0, microsecond=0)),
        "inView": view.in_view,
        "cows": [
            [
                dot.id,
                place(dot.lat, dot.lon),
                dot.state,
                int(dot.awaiting_fence),
                [place(*each) for each in dot.trail],
                ", and silent" * (dot.silent and dot.state != "silent")
                + ", with a storage fault" * (dot.storage_fault and dot.state == "escaped")
                + ", may not hold the cow" * (dot.state == "storage_fault")
                + ", simulated" * dot.simulated,
            ]
            for dot in view.dots
        ],
        "marks": [
            [
                mark.tag,
                place(mark.lat, mark.lon),
                mark.kind,
                to_ms(mark.time),
                formatting.format_labels(mark),
            ]
            for mark in view.marks
            if mark.lat is not None and mark.lon is not None
        ],
    }
