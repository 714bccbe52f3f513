// The browser's half of `TimeNote` in widgets.py.

import { formatClock } from "local_time";

export default {
  props: { words: String, timeMs: Number },
  template: `<div class="note">{{ timeMs == null ? words : words + " " + formatClock(timeMs) }}</div>`,
  methods: { formatClock },
};
