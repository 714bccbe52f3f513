"""The map element. It sends data, and herd_map.js draws it."""

import inspect
from collections.abc import Sequence
from pathlib import Path

import shapely
from nicegui import ui

from herdtag_server.pages import formatting
from herdtag_server.store.models import Fence, MapView
from herdtag_server.store.shapes import Box

_DECIMALS = 6  # of a degree: 0.1 m
_MAX_HANDLES = 200  # corners that a person, and a phone, can cope with


class HerdMap(
    ui.element,
    component="herd_map.js",
    dependencies=["herd_canvas.js", "fence_editor.js", "antimeridian.js"],
):
    """Emits `moved` (south, west, north, east), `picked` (a fence's id), `fit`, and `sketched`.

    It takes no calls until the first `moved`. `ui.leaflet` is not used, because it asks
    OpenStreetMap for tiles and shows tooltips as HTML.
    """

    def __init__(self, tiles: str | None, start: Box | None) -> None:
        super().__init__()
        self.add_resource(Path(inspect.getfile(ui.leaflet)).parent / "dist")
        self.props.update(
            tiles=tiles,
            start=_corners(start) if start else None,
            symbols={"states": formatting.STATES, "events": formatting.EVENTS},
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
        versions = [(each.id, each.name, each.fence_id, each.changed) for each in fences], picked
        if versions != self._fences_sent:
            self._fences_sent = versions
            drawn = {"id", "name", "geometry", "enforced", "warning_zone"}
            changes["fences"] = [each.model_dump(include=drawn) for each in fences]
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
        self.run_method("edit", fence.geometry if few else fence.enforced)

    def stop_sketching(self) -> None:
        """End drawing or editing."""
        self.run_method("stopSketching")


def _corners(box: Box) -> list[list[float]]:
    return [[box.south, box.west], [box.north, box.east]]


def _serialise_view(view: MapView) -> dict[str, object]:
    def place(lat: float, lon: float) -> list[float]:
        return [round(lat, _DECIMALS), round(lon, _DECIMALS)]

    return {
        "clock": formatting.format_time(view.now),
        "inView": view.in_view,
        "cows": [
            [
                dot.id,
                place(dot.lat, dot.lon),
                dot.state,
                int(dot.awaiting_fence),
                [place(*each) for each in dot.trail],
            ]
            for dot in view.dots
        ],
        "marks": [
            [
                mark.tag,
                place(mark.lat, mark.lon),
                mark.kind,
                formatting.format_age(mark.time, view.now),
            ]
            for mark in view.marks
            if mark.lat is not None and mark.lon is not None
        ],
    }
