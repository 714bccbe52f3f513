// The browser's half of sociogram.py. Ids reach the page only through Vue's bindings, as text.

import { formatClock } from "local_time";
import { computeLayout, median, typicalWeight } from "sociogram_layout";

// Amber and red are kept for the rings.
const COLOURS = [
  "#2f7fc1", "#3d9a62", "#8a63c9", "#1aa6a6", "#c867ad", "#8f9a2c",
  "#3c4f9e", "#8a6b4f", "#6fb6e8", "#1f6350", "#b8a2e6", "#86c788",
];
const NO_COMMUNITY_COLOUR = "#98a29b";
const ANIMATION_MS = 700;
const MARGIN_PX = 38;
const MAX_UNIT_PX = 105;
const MIN_LABELLED_UNIT_PX = 46;

export default {
  props: { graph: Object, picked: String },
  emits: ["pick"],
  template: `
    <div class="sociogram">
      <div ref="stage" class="stage">
        <svg :class="{ picking: chosen >= 0 }" role="group" aria-label="Social graph"
             @click="choose(null)" @keydown.esc="choose(null)">
          <line v-for="tie in lines" :key="tie.key" class="tie" :class="{ lit: tie.lit }"
                :x1="at[tie.a][0]" :y1="at[tie.a][1]" :x2="at[tie.b][0]" :y2="at[tie.b][1]"
                :stroke="tie.colour" :stroke-width="tie.widthPx" />
          <g v-for="(cow, i) in cows" :key="cow.id" class="cow" role="button" tabindex="0"
             :class="[cow.level, { lit: lit.has(i), chosen: i === chosen, unplaced: cow.unplaced }]"
             :transform="'translate(' + at[i] + ')'" :aria-label="cow.id" :aria-pressed="i === chosen"
             @click.stop="choose(cow.id)" @keydown.enter.space.prevent="choose(cow.id)"
             @pointerenter="hovered = $event.pointerType === 'touch' ? null : cow.id"
             @pointerleave="hovered = null">
            <circle class="reach" :r="Math.max(radiusPx(cow) + 4, Math.min(unitPx / 2, 20))" />
            <circle v-if="cow.level !== 'normal'" class="ring" :r="radiusPx(cow) + 5" />
            <circle class="backing" :r="radiusPx(cow)" />
            <circle class="body" :r="radiusPx(cow)" :style="{ color: colourOf(cow) }" />
            <text v-if="isNamed(cow, i)" :y="radiusPx(cow) + (cow.level === 'normal' ? 12 : 19)"
                  >{{ short(cow.id) }}</text>
          </g>
        </svg>
        <div v-if="tip" class="tip" role="tooltip" :style="tip.style">
          <b>{{ tip.cow.id }}</b>
          <dl><template v-for="[name, value] in tip.cow.metrics">
            <dt>{{ name }}</dt><dd>{{ value }}</dd>
          </template></dl>
        </div>
        <div v-if="graph.notice" class="notice">{{ graph.notice }}</div>
        <div v-if="graph.simulated" class="badge">Simulated data</div>
        <div class="clock">{{ graph.sample }}{{ graph.timeMs ? "At " + formatClock(graph.timeMs) : "" }}</div>
      </div>
      <ul class="legend">
        <li><i class="key small"></i><i class="key"></i> Strength</li>
        <li><i v-for="colour in colours" class="key" :style="{ background: colour }"></i> Community</li>
        <li><i class="key line"></i> Time together</li>
        <li><i class="key watch"></i> Watch</li>
        <li><i class="key alert"></i> Alert</li>
        <li><i class="key unplaced"></i> No position for an hour</li>
      </ul>
    </div>`,
  data: () => ({
    cows: [], ties: [], at: [], unitPx: 50, choice: null, hovered: null, colours: COLOURS.slice(0, 3),
  }),
  computed: {
    chosen() {
      return this.cows.findIndex((cow) => cow.id === this.choice);
    },
    medianStrength() {
      return median(this.cows.map((cow) => cow.strength).filter(Boolean)) || 1;
    },
    lines() {
      const fullPx = Math.min(this.unitPx / 16, 5) / typicalWeight(this.cows.length, this.ties);
      return this.ties.flatMap(([a, b, weight, backbone]) => {
        const lit = a === this.chosen || b === this.chosen;
        const [one, other] = [this.cows[a], this.cows[b]];
        const colour = one.community === other.community ? this.colourOf(one) : NO_COMMUNITY_COLOUR;
        const widthPx = Math.min(Math.max(weight * fullPx, 0.5), 10);
        return backbone ? [{ key: `${a} ${b}`, a, b, lit, colour, widthPx }] : [];
      });
    },
    lit() {
      return new Set([this.chosen, ...this.lines.flatMap((tie) => (tie.lit ? [tie.a, tie.b] : []))]);
    },
    tip() {
      const i = this.cows.findIndex((cow) => cow.id === this.hovered);
      if (i < 0 || i === this.chosen) return null; // it would hide the cow's ties
      const [x, y] = this.at[i];
      const { clientWidth, clientHeight } = this.$refs.stage;
      const across = x < clientWidth / 2 ? "24px" : "calc(-100% - 24px)";
      const translate = `${across} ${y < clientHeight / 2 ? "-20px" : "calc(20px - 100%)"}`;
      return { cow: this.cows[i], style: { left: `${x}px`, top: `${y}px`, translate } };
    },
  },
  watch: {
    graph(graph, before) {
      if (graph.herd !== before.herd) this.resetLayout();
      if (graph.herd !== before.herd || graph.version !== before.version) this.updateLayout();
    },
    picked: {
      handler(id) {
        this.choice = id ?? null;
      },
      immediate: true,
    },
  },
  mounted() {
    this.resetLayout();
    this.updateLayout();
    this.resizes = new ResizeObserver(() => {
      this.frame = null;
      this.animate(0);
    });
    this.resizes.observe(this.$refs.stage);
  },
  unmounted() {
    this.resizes.disconnect();
    cancelAnimationFrame(this.animationFrame);
  },
  methods: {
    formatClock,

    resetLayout() {
      Object.assign(this, { places: new Map(), slots: new Map(), frame: null });
    },
    updateLayout() {
      const { cows, ties } = this.graph;
      const places = computeLayout(cows, ties, this.places);
      const shown = new Map(this.cows.map((cow, i) => [cow.id, this.at[i]]));
      this.places = new Map(cows.map((cow, i) => [cow.id, places[i]]));
      this.assignColours(cows);
      Object.assign(this, { cows, ties, at: cows.map((cow) => shown.get(cow.id)) });
      this.animate(ANIMATION_MS);
    },
    // A community keeps its colour for as long as it lasts, and a new one takes the least used.
    assignColours(cows) {
      const present = new Set(cows.filter((cow) => !cow.alone).map((cow) => cow.community));
      this.slots = new Map([...this.slots].filter(([community]) => present.has(community)));
      for (const community of present) {
        const uses = COLOURS.map((_, slot) => [...this.slots.values()].filter((s) => s === slot).length);
        if (!this.slots.has(community)) this.slots.set(community, uses.indexOf(Math.min(...uses)));
      }
    },
    animate(durationMs) {
      cancelAnimationFrame(this.animationFrame);
      const ends = this.fitted(this.cows.map((cow) => this.places.get(cow.id)));
      const starts = ends.map((end, i) => this.at[i] ?? end);
      const isInstant = !durationMs || matchMedia("(prefers-reduced-motion: reduce)").matches;
      const startMs = performance.now();
      const step = () => {
        const share = isInstant ? 1 : Math.min((performance.now() - startMs) / durationMs, 1);
        const eased = share * share * (3 - 2 * share);
        this.at = ends.map((end, i) => end.map((to, axis) => to + (1 - eased) * (starts[i][axis] - to)));
        if (share < 1) this.animationFrame = requestAnimationFrame(step);
      };
      step();
    },
    // Returns places in pixels. The frame changes only when they leave it, or fill little of it.
    fitted(places) {
      if (!places.length) return [];
      const size = [this.$refs.stage.clientWidth, this.$refs.stage.clientHeight];
      const room = size.map((px) => Math.max(px - 2 * MARGIN_PX, 1));
      const [low, high] = [Math.min, Math.max].map((f) => [0, 1].map((k) => f(...places.map((p) => p[k]))));
      const fitPx = Math.min(MAX_UNIT_PX, ...room.map((px, k) => (0.92 * px) / (high[k] - low[k])));
      const holds = ({ centre, unitPx }) =>
        unitPx > 0.8 * fitPx &&
        room.every((px, k) => Math.max(high[k] - centre[k], centre[k] - low[k]) * unitPx <= px / 2 + 8);
      if (!this.frame || !holds(this.frame)) {
        this.frame = { centre: low.map((each, k) => (each + high[k]) / 2), unitPx: fitPx };
      }
      const { centre, unitPx } = this.frame;
      this.unitPx = unitPx;
      return places.map((place) => place.map((each, k) => size[k] / 2 + (each - centre[k]) * unitPx));
    },
    radiusPx(cow) {
      const usualPx = Math.min(0.26 * this.unitPx, 19);
      return Math.max(usualPx * Math.min(0.2 + (0.8 * cow.strength) / this.medianStrength, 1.6), 2.5);
    },
    colourOf(cow) {
      return cow.alone ? NO_COMMUNITY_COLOUR : COLOURS[this.slots.get(cow.community)];
    },
    isNamed(cow, i) {
      return this.unitPx >= MIN_LABELLED_UNIT_PX || cow.level !== "normal" || i === this.chosen;
    },
    short(id) {
      const letters = [...id];
      return letters.length > 12 ? `${letters.slice(0, 4).join("")}…${letters.slice(-6).join("")}` : id;
    },
    choose(id) {
      this.choice = id === this.choice ? null : id;
      this.$emit("pick", { id: this.choice });
    },
  },
};
