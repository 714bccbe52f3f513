// Cows, trails and marks on one canvas, so that their number costs no DOM nodes.

import { leaflet as L } from "nicegui-leaflet";
import { unwrapLon } from "antimeridian";
import { formatTime } from "local_time";

const MAX_LABELS = 40;
const CROWDED_COWS = 150; // cows in view, beyond which symbols shrink
const HIT_RADIUS_PX = 14;
const URGENCY = { escaped: 3, storage_fault: 2, warning: 1 }; // the urgent are drawn last, on top

export const HerdCanvas = L.Layer.extend({
  initialize(symbols, awaiting) {
    const traced = (symbol) => ({ ...symbol, outline: new Path2D(symbol.path) });
    const all = (table) => Object.fromEntries(Object.entries(table).map(([k, v]) => [k, traced(v)]));
    Object.assign(this, { cows: [], marks: [], hidden: {} });
    this.states = all(symbols.states);
    this.events = all(symbols.events);
    this.awaiting = traced(awaiting);
  },

  onAdd(map) {
    this.canvas = L.DomUtil.create("canvas", "herd leaflet-zoom-hide", map.createPane("herd"));
  },

  getEvents() {
    return { move: this.redraw, moveend: this.redraw, resize: this.redraw };
  },

  show({ cows, marks }) {
    this.cows = cows
      .map(([id, at, state, awaiting, trail, more]) => ({ id, at, state, awaiting, trail, more }))
      .sort((a, b) => (URGENCY[a.state] ?? 0) - (URGENCY[b.state] ?? 0));
    this.marks = marks.map(([id, at, kind, timeMs, labels]) => ({ id, at, kind, timeMs, labels }));
    this.redraw();
  },

  hide(hidden) {
    this.hidden = hidden;
    this.redraw();
  },

  // The cow, or failing that the mark, under a point of the map's container.
  find(point) {
    const nearest = (things) =>
      things
        .map((thing) => [this.pixel(thing.at).distanceTo(point), thing])
        .filter(([distancePx]) => distancePx <= HIT_RADIUS_PX)
        .sort((a, b) => a[0] - b[0])[0]?.[1];
    const cow = nearest(this.cows);
    if (cow) {
      const awaiting = cow.awaiting ? `, ${this.awaiting.label.toLowerCase()}` : "";
      const about = this.states[cow.state].label + cow.more + awaiting;
      return { ...cow, at: this.inView(cow.at), about };
    }
    const mark = this.hidden.marks ? undefined : nearest(this.marks);
    if (!mark) return undefined;
    const facts = [this.events[mark.kind].label, formatTime(mark.timeMs), mark.labels];
    return { ...mark, at: this.inView(mark.at), about: facts.filter(Boolean).join(" · ") };
  },

  inView([lat, lon]) {
    return [lat, unwrapLon(lon, this._map.getCenter().lng)];
  },

  pixel(at) {
    return this._map.latLngToContainerPoint(this.inView(at));
  },

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = undefined;
      if (this._map) this.paint();
    });
  },

  paint() {
    const ctx = this.clear();
    const scale = this.cows.length > CROWDED_COWS ? 0.65 : 1;
    if (!this.hidden.trails) for (const cow of this.cows) this.paintTrail(ctx, cow);
    if (!this.hidden.marks) this.paintMarks(ctx, 0.85 * scale);
    for (const cow of this.cows) {
      this.drawSymbol(ctx, this.states[cow.state], cow.at, scale);
      if (cow.awaiting) this.drawSymbol(ctx, this.awaiting, cow.at, 1.2 * scale, 1.1);
    }
    if (this.cows.length <= MAX_LABELS) this.paintLabels(ctx);
  },

  clear() {
    const size = this._map.getSize();
    const ratio = window.devicePixelRatio;
    L.DomUtil.setPosition(this.canvas, this._map.containerPointToLayerPoint([0, 0]));
    Object.assign(this.canvas, { width: size.x * ratio, height: size.y * ratio });
    Object.assign(this.canvas.style, { width: `${size.x}px`, height: `${size.y}px` });
    const ctx = this.canvas.getContext("2d");
    ctx.scale(ratio, ratio);
    ctx.lineJoin = ctx.lineCap = "round";
    return ctx;
  },

  drawSymbol(ctx, symbol, at, scale, linePx = 1.8) {
    const { x, y } = this.pixel(at);
    ctx.save();
    ctx.transform(scale, 0, 0, scale, x, y);
    if (symbol.fill !== "none") {
      ctx.fillStyle = symbol.fill;
      ctx.fill(symbol.outline);
    }
    Object.assign(ctx, { strokeStyle: symbol.stroke, lineWidth: linePx });
    ctx.stroke(symbol.outline);
    ctx.restore();
  },

  // A trail fades with age, which shows the way the cow went.
  paintTrail(ctx, cow) {
    const points = [...cow.trail, cow.at].map((at) => this.pixel(at));
    ctx.lineWidth = 1.6;
    for (let i = 1; i < points.length; i++) {
      ctx.strokeStyle = `rgba(52, 84, 68, ${0.1 + (0.45 * i) / points.length})`;
      ctx.beginPath();
      ctx.moveTo(points[i - 1].x, points[i - 1].y);
      ctx.lineTo(points[i].x, points[i].y);
      ctx.stroke();
    }
  },

  paintMarks(ctx, scale) {
    for (const mark of this.marks) this.drawSymbol(ctx, this.events[mark.kind], mark.at, scale);
  },

  // A label goes on whichever side is free, or is left out.
  paintLabels(ctx) {
    Object.assign(ctx, { font: "500 11px Roboto, sans-serif", textBaseline: "middle" });
    Object.assign(ctx, { fillStyle: "#22302a", strokeStyle: "#ffffffcc", lineWidth: 3 });
    const taken = this.cows
      .map((cow) => this.pixel(cow.at))
      .map(({ x, y }) => L.bounds([x - 7, y - 7], [x + 7, y + 7]));
    for (const cow of this.cows) {
      const text = cow.id.length > 20 ? `${cow.id.slice(0, 19)}…` : cow.id;
      const { x, y } = this.pixel(cow.at);
      const widthPx = ctx.measureText(text).width;
      const place = [x + 13, x - 13 - widthPx]
        .map((left) => L.bounds([left, y - 6], [left + widthPx, y + 6]))
        .find((bounds) => !taken.some((other) => other.overlaps(bounds)));
      if (!place) continue;
      taken.push(place);
      ctx.strokeText(text, place.min.x, y);
      ctx.fillText(text, place.min.x, y);
    }
  },
});
