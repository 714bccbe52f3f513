// The browser's half of herd_map.py: the map, its fences, its legend and its tools.

import { leaflet as L } from "nicegui-leaflet";
import { FenceEditor } from "fence_editor";
import { HerdCanvas } from "herd_canvas";
import { unwrapGeometry } from "antimeridian";
import { formatClock } from "local_time";

const MAX_FIT_ZOOM = 18;
const MAX_FENCE_NAMES = 30;
const STILL_HELD = { color: "#7a3fb0", weight: 3, fill: false, className: "still-held" };
const SKETCH_KEY = "herdtag-sketch"; // in the tab's storage, which outlasts a reload

// Leaflet takes a string as HTML, so users' text always reaches it in an element.
function textElement(tag, textContent, more = {}) {
  return Object.assign(document.createElement(tag), { textContent, ...more });
}

function loadAsset(tag, attributes) {
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement(tag), attributes, { onload, onerror }));
  });
}

function baseLayer(tiles) {
  if (tiles) return L.tileLayer(tiles, { maxNativeZoom: 19, maxZoom: 21 });
  const Squares = L.GridLayer.extend({ createTile: () => L.DomUtil.create("div", "ground") });
  return new Squares();
}

export default {
  props: {
    tiles: String,
    start: Array,
    editable: Boolean,
    symbols: Object,
    awaiting: Object,
    resourcePath: String,
  },
  emits: ["moved", "picked", "fit", "sketched", "release"],
  template: `
    <div class="herd-map" :class="mode">
      <div class="stage">
        <div ref="map" class="leaflet"></div>
        <div v-if="!mode" class="tools">
          <button v-for="(name, key) in { trails: 'Trails', marks: 'Marks' }"
                  :aria-pressed="!hidden[key]" @click="toggle(key)">{{ name }}</button>
          <button @click="$emit('fit')"><q-icon name="center_focus_strong" /> Fit</button>
        </div>
        <div class="clock">{{ credit }}{{ status }}</div>
      </div>
      <div v-if="mode" class="sketch-bar">
        <b v-if="restored">Your unsaved drawing was kept.</b>
        <span v-if="mode === 'drawing'">Click each corner, then the first again.</span>
        <span v-else>Drag a corner to move it, or click to remove it. Faint dots add corners.</span>
        <div class="buttons">
          <q-btn flat no-caps label="Cancel" @click="stopSketching" />
          <template v-if="mode === 'drawing'">
            <q-btn flat no-caps label="Undo" :disable="!corners" @click="undo" />
            <q-btn unelevated no-caps color="primary" label="Finish" :disable="corners < 3"
                   @click="sketch.close()" />
          </template>
          <q-btn v-else unelevated no-caps color="primary" label="Save shape" @click="save" />
        </div>
      </div>
      <ul class="legend" aria-label="Legend">
        <li v-for="symbol in legend">
          <svg class="symbol" viewBox="-11 -11 22 22" aria-hidden="true">
            <path :d="symbol.path" :fill="symbol.fill" :stroke="symbol.stroke" />
          </svg>
          {{ symbol.label }} <b v-if="symbol.count">{{ symbol.count }}</b>
        </li>
        <li><span class="zone"></span> Warning zone</li>
        <li><span class="fence-line"></span> Fence in force</li>
        <li><span class="fence-line unheld"></span> Not yet held</li>
        <li><span class="fence-line old"></span> Still held</li>
      </ul>
    </div>`,

  data: () => ({ mode: "", corners: 0, restored: false, counts: {}, status: "", hidden: {} }),

  computed: {
    credit() {
      const host = this.tiles?.match(/\/\/(?:\{s\}\.)?([^/]+)/)?.[1];
      if (!host) return "";
      return /(openstreetmap|osm)\.org$/.test(host) ? "© OpenStreetMap contributors · " : `Map: ${host} · `;
    },
    legend() {
      const cows = Object.entries({ ...this.symbols.states, awaiting: this.awaiting });
      const counted = cows.map(([key, symbol]) => ({ ...symbol, count: this.counts[key] }));
      return [...counted, ...Object.values(this.symbols.events)];
    },
  },

  async mounted() {
    await this.$nextTick(); // NiceGUI sets path_prefix after its children are mounted
    const shipped = window.path_prefix + this.resourcePath;
    window.L = L; // where Leaflet.draw looks for it
    await Promise.all([
      loadAsset("link", { rel: "stylesheet", href: `${shipped}/leaflet/leaflet.css` }),
      loadAsset("link", { rel: "stylesheet", href: `${shipped}/leaflet-draw/leaflet.draw.css` }),
      loadAsset("script", { src: `${shipped}/leaflet-draw/leaflet.draw.js` }),
    ]);
    const options = { zoomSnap: 0.25, minZoom: 2, maxZoom: 21, worldCopyJump: true };
    this.map = L.map(this.$refs.map, { ...options, attributionControl: false });
    if (this.start) this.fit(this.start);
    else this.map.setView([20, 0], 2);
    baseLayer(this.tiles).addTo(this.map);
    L.control.scale({ imperial: false, maxWidth: 120 }).addTo(this.map);
    this.fences = L.layerGroup().addTo(this.map);
    this.herd = new HerdCanvas(this.symbols, this.awaiting).addTo(this.map);
    this.tip = L.tooltip({ direction: "top", offset: [0, -8] });
    this.sketch = new FenceEditor(this.map, {
      onCorners: (corners) => {
        this.corners = corners.length;
        this.keepSketch({ corners });
      },
      onEdited: () => this.keepSketch({ geometry: this.sketch.geometry() }),
      onClosed: this.closed,
    });
    this.map.on({ moveend: this.emitBounds, mousemove: this.hover, click: this.click });
    this.map.on("moveend", this.rewrapFences);
    this.map.on("mouseout", () => this.tip.remove());
    this.map.on("draw:canceled", this.stopSketching);
    new ResizeObserver(() => this.map.invalidateSize()).observe(this.$refs.map);
    if (this.editable) this.restoreSketch();
    this.emitBounds();
  },

  methods: {
    show({ herd, fences, picked }) {
      if (fences) this.showFences(fences, picked);
      if (!herd) return;
      this.herd.show(herd);
      const counts = { awaiting: this.herd.cows.filter((cow) => cow.awaiting).length };
      for (const { state } of this.herd.cows) counts[state] = (counts[state] ?? 0) + 1;
      const all = herd.cows.length >= herd.inView;
      this.counts = all ? counts : {}; // counts of a sample would mislead
      const sample = `${herd.cows.length} of ${herd.inView.toLocaleString("en")} shown: zoom in`;
      this.status = (all ? "" : `${sample} · `) + formatClock(herd.timeMs);
    },

    showFences(fences, picked) {
      this.fences.clearLayers();
      const lon = this.map.getCenter().lng;
      this.drawn = { fences, picked, lon };
      const add = (geometry, style) =>
        L.geoJSON(unwrapGeometry(geometry, lon), { interactive: false, style }).addTo(this.fences);
      const addName = (layer, text, edge, className) => {
        const bounds = layer.getBounds();
        const icon = L.divIcon({ html: textElement("span", text), className, iconSize: [0, 0] });
        const at = [bounds[edge](), bounds.getCenter().lng];
        L.marker(at, { icon, interactive: false, keyboard: false }).addTo(this.fences);
      };
      for (const fence of fences) {
        const chosen = fence.id === picked;
        const color = chosen ? "#1d4634" : "#6b8072";
        const fillOpacity = (this.tiles ? 0.2 : 0.6) * (chosen ? 1 : 0.5);
        add(fence.geometry, { color, weight: 1, dashArray: "3 5", fill: false });
        const inside = L.geoJSON(unwrapGeometry(fence.enforced, lon), {
          style: { stroke: false, fillColor: "#cfe5b8", fillOpacity, className: "paddock" },
        }).addTo(this.fences);
        inside.on("click", (event) => {
          if (!this.mode && !this.herd.find(event.containerPoint)) this.$emit("picked", fence.id);
        });
        add(fence.warning_zone, { stroke: false, fillColor: "#f2b632", fillOpacity: 0.4 });
        const dashArray = fence.inForce ? undefined : "9 7";
        add(fence.enforced, { color, weight: chosen ? 2.5 : 1.5, dashArray, fill: false });
        if (chosen || fences.length <= MAX_FENCE_NAMES) {
          addName(inside, fence.name, "getNorth", "fence-name");
        }
      }
      for (const { name, stillHeld } of fences) {
        for (const { enforced, tags } of stillHeld) {
          const text = `${name}, still on ${tags} ${tags === 1 ? "tag" : "tags"}`;
          addName(add(enforced, STILL_HELD), text, "getSouth", "held-name");
        }
      }
    },

    fit(corners) {
      const paddingPx = Math.min(60, this.map.getSize().x / 12);
      const padding = { paddingTopLeft: [paddingPx, 75], paddingBottomRight: [paddingPx, 45] };
      this.map.fitBounds(corners, { ...padding, maxZoom: MAX_FIT_ZOOM, animate: false });
    },

    rewrapFences() {
      const { fences, picked, lon } = this.drawn ?? {};
      if (fences && Math.abs(this.map.getCenter().lng - lon) > 90) this.showFences(fences, picked);
    },

    emitBounds() {
      const edges = this.map.getBounds();
      this.$emit("moved", [edges.getSouth(), edges.getWest(), edges.getNorth(), edges.getEast()]);
    },

    hover({ containerPoint }) {
      const found = !this.mode && this.herd.find(containerPoint);
      this.$refs.map.classList.toggle("over-cow", Boolean(found));
      if (!found || this.popup?.isOpen()) return void this.tip.remove();
      this.tip.setLatLng(found.at).setContent(textElement("span", `${found.id}: ${found.about}`));
      this.tip.addTo(this.map);
    },

    click({ containerPoint }) {
      const found = !this.mode && this.herd.find(containerPoint);
      if (!found) return;
      const content = textElement("div", "");
      const href = `/animals/${encodeURIComponent(found.id)}`;
      content.append(textElement("a", found.id, { href }), textElement("div", found.about));
      if (this.editable && found.state && (found.state !== "no_fence" || found.awaiting)) {
        const onclick = () => {
          this.map.closePopup();
          this.$emit("release", { key: found.id });
        };
        content.append(textElement("button", "Release", { onclick }));
      }
      this.tip.remove();
      this.popup = L.popup({ closeButton: false }).setLatLng(found.at).setContent(content);
      this.popup.openOn(this.map);
    },

    toggle(key) {
      this.hidden[key] = !this.hidden[key];
      this.herd.hide({ ...this.hidden });
    },

    draw(corners = []) {
      sessionStorage.removeItem(SKETCH_KEY);
      this.edited = null;
      this.sketch.draw(corners);
      this.corners = corners.length;
      this.enterMode("drawing");
    },

    // `edited` is the fence as it was when editing began, or null for a new one.
    edit(geometry, edited) {
      this.edited = edited;
      this.sketch.edit(unwrapGeometry(geometry, this.map.getCenter().lng));
      this.keepSketch({ geometry });
      this.enterMode("editing");
    },

    // A page that was cut off for long is loaded afresh.
    keepSketch(sketch) {
      const view = [this.map.getCenter(), this.map.getZoom()];
      sessionStorage.setItem(SKETCH_KEY, JSON.stringify({ ...sketch, edited: this.edited, view }));
    },

    restoreSketch() {
      const kept = JSON.parse(sessionStorage.getItem(SKETCH_KEY));
      if (!kept) return;
      this.map.setView(...kept.view, { animate: false });
      if (kept.geometry) this.edit(kept.geometry, kept.edited);
      else this.draw(kept.corners);
      this.restored = true;
    },

    enterMode(mode) {
      this.mode = mode;
      this.map.closePopup();
      window.scrollTo({ top: 0 }); // on a phone the button that led here is below the map
    },

    undo() {
      if (this.corners > 1) this.sketch.undo();
      else this.draw(); // Leaflet.draw will not take back the first corner
    },

    // The polygon stays to be adjusted, in case the server refuses it or the user thinks again.
    closed(geometry) {
      setTimeout(() => {
        this.edit(geometry, null);
        this.save();
      });
    },

    save() {
      const sketch = { geometry: this.sketch.geometry(), edited: this.edited };
      connection.send("Save the drawing", () => this.$emit("sketched", sketch));
    },

    stopSketching() {
      this.sketch.stop();
      sessionStorage.removeItem(SKETCH_KEY);
      this.mode = "";
      this.restored = false;
    },
  },
};
