// Drawing a polygon and moving its corners, with Leaflet.draw.

import { leaflet as L } from "nicegui-leaflet";

const STYLE = { color: "#1f5fbf", weight: 3, opacity: 1, fillOpacity: 0.12, pane: "sketch" };
const DECIMALS = 7; // of a degree: 1 cm

function cornerIcon() {
  const sizePx = matchMedia("(pointer: coarse)").matches ? 24 : 14;
  return L.divIcon({ iconSize: [sizePx, sizePx], className: "corner leaflet-editing-icon" });
}

export class FenceEditor {
  constructor(map, { onCorners, onEdited, onClosed }) {
    this.map = map;
    map.createPane("sketch"); // above the fences, however often they are drawn again
    // Leaflet.draw adds a corner wherever a finger lands, even to pan. Taps still reach it as clicks.
    L.Draw.Polyline.prototype._onTouch = () => {};
    L.Edit.PolyVerticesEdit.mergeOptions({ icon: cornerIcon(), touchIcon: cornerIcon() });
    map.on("draw:drawvertex", ({ layers }) => {
      onCorners(layers.getLayers().map((corner) => corner.getLatLng()));
    });
    map.on("draw:editvertex", onEdited);
    map.on("draw:created", ({ layer }) => onClosed(layer.toGeoJSON(DECIMALS).geometry));
  }

  draw(corners = []) {
    this.stop();
    const icons = { icon: cornerIcon(), touchIcon: cornerIcon() };
    this.drawHandler = new L.Draw.Polygon(this.map, { shapeOptions: STYLE, ...icons });
    this.drawHandler.enable();
    for (const corner of corners) this.drawHandler.addVertex(L.latLng(corner));
    this.map.doubleClickZoom.disable(); // to Leaflet, any two quick taps are one, however far apart
  }

  undo() {
    this.drawHandler.deleteLastVertex();
  }

  close() {
    this.drawHandler.completeShape();
  }

  edit(geometry) {
    this.stop();
    const rings = L.GeoJSON.coordsToLatLngs(geometry.coordinates, 1);
    this.polygon = L.polygon(rings, { ...STYLE, interactive: false }).addTo(this.map);
    this.polygon.editing.enable();
  }

  geometry() {
    // Within ±180°, as the server gave it, so that it knows an untouched shape.
    const rings = this.polygon.getLatLngs().map((ring) => ring.map((corner) => corner.wrap()));
    return L.polygon(rings).toGeoJSON(DECIMALS).geometry;
  }

  stop() {
    this.drawHandler?.disable();
    this.map.doubleClickZoom.enable();
    this.polygon?.editing.disable();
    this.polygon?.remove();
    this.drawHandler = this.polygon = undefined;
  }
}
