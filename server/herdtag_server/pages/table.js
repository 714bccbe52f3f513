// The browser's half of table.py. Vue's {{ }} shows text as text.

import { formatTime } from "local_time";

export default {
  props: { columns: Array, rows: Array, empty: String, wideOnly: Array, picked: Number },
  emits: ["pick", "act"],
  template: `
    <div class="rows">
      <table v-if="rows.length">
        <thead>
          <tr><th v-for="(name, i) in columns" :class="classOf(i)">{{ name }}</th></tr>
        </thead>
        <tbody>
          <tr v-for="row in rows" :class="{ pickable: 'pick' in row[0], picked: isPicked(row) }"
              @click="'pick' in row[0] && $emit('pick', row[0].pick)">
            <td v-for="(cell, i) in row" :class="classOf(i)">
              <div class="cell" :class="cell.tone">
                <svg v-if="cell.symbol" class="symbol" viewBox="-11 -11 22 22" aria-hidden="true">
                  <path :d="cell.symbol.path" :fill="cell.symbol.fill" :stroke="cell.symbol.stroke" />
                </svg>
                <span v-if="'meter' in cell" class="meter">
                  <span :style="{ width: 100 * cell.meter + '%' }"></span>
                </span>
                <q-btn v-if="cell.action" flat round dense color="primary" :icon="cell.action.icon"
                       :aria-label="cell.action.label" :title="cell.action.label"
                       @click="$emit('act', { key: cell.action.key })" />
                <time v-else-if="'time_ms' in cell">{{ formatTime(cell.time_ms) }}</time>
                <a v-else-if="cell.href" :href="cell.href">{{ cell.text }}</a>
                <button v-else-if="'pick' in cell" :aria-pressed="isPicked(row)">{{ cell.text }}</button>
                <span v-else :class="wrapping(cell.text)">{{ cell.text }}</span>
              </div>
              <div v-if="cell.note" class="note" :class="wrapping(cell.note)">{{ cell.note }}</div>
            </td>
          </tr>
        </tbody>
      </table>
      <div v-else-if="empty" class="nothing">{{ empty }}</div>
    </div>`,
  methods: {
    formatTime,
    classOf(column) {
      return { "wide-only": this.wideOnly.includes(this.columns[column]) };
    },
    // Only a word too long for a phone's column may be split.
    wrapping(text) {
      return { unbroken: /\S{13}/.test(text ?? "") };
    },
    isPicked(row) {
      return "pick" in row[0] && row[0].pick === this.picked;
    },
  },
};
