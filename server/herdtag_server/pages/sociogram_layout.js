// Where the cows go: strong ties are short, and weak ones long. Nothing here is random, and each
// layout starts from the last and is tied to it, so a cow moves only as its own ties change.
// The unit is the length of a usual strongest tie.

const UNTIED_LENGTH = 3.2; // the length of no tie. Such cows may be further apart, but not nearer
const MIN_DISTANCE = 0.95;
const INERTIA = 1.5; // against a pull of 1 from a usual strongest tie
const GRAVITY = 0.012;
const GOLDEN_ANGLE = 2.399963;

export function median(values) {
  return [...values].sort((a, b) => a - b)[values.length >> 1] ?? 0;
}

// Weights count against this, so that nothing moves when the whole herd bunches or spreads.
export function typicalWeight(count, ties) {
  const strongest = new Array(count).fill(0);
  for (const [a, b, weight] of ties) {
    strongest[a] = Math.max(strongest[a], weight);
    strongest[b] = Math.max(strongest[b], weight);
  }
  return median(strongest.filter(Boolean)) || 1;
}

// Returns [x, y] for each cow. `last` maps ids to where they were.
export function computeLayout(cows, ties, last) {
  const count = cows.length;
  const usual = typicalWeight(count, ties);
  const lengths = new Float32Array(count * count).fill(UNTIED_LENGTH);
  for (const [a, b, weight] of ties) {
    const length = MIN_DISTANCE + (UNTIED_LENGTH - MIN_DISTANCE) * Math.max(1 - weight / usual, 0) ** 1.3;
    lengths[a * count + b] = lengths[b * count + a] = length;
  }
  const anchors = cows.map((cow) => last.get(cow.id));
  const places = seedByCommunity(cows).map((seed, i) => [...(anchors[i] ?? seed)]);
  const rounds = anchors.every(Boolean) ? 30 : 300;
  for (let round = 0; round < rounds; round++) {
    for (let i = 0; i < count; i++) places[i] = majorisePosition(i, places, lengths, anchors[i]);
  }
  return places;
}

// One step of stress majorisation: the mean of where each other cow would put cow i.
function majorisePosition(i, places, lengths, anchor) {
  const [x, y] = places[i];
  let total = GRAVITY + (anchor ? INERTIA : 0.1);
  let [sumX, sumY] = (anchor ?? places[i]).map((each) => each * (total - GRAVITY));
  for (let j = 0; j < places.length; j++) {
    const length = lengths[i * places.length + j];
    const dx = x - places[j][0];
    const dy = y - places[j][1];
    const distance = Math.sqrt(dx * dx + dy * dy) || 1e-6;
    const isTied = length < UNTIED_LENGTH - 1e-3;
    if (j === i || (!isTied && distance > UNTIED_LENGTH)) continue;
    const overlaps = distance < MIN_DISTANCE;
    const slack = (UNTIED_LENGTH - length) / (UNTIED_LENGTH - MIN_DISTANCE);
    const pull = overlaps ? 4 : distance < length ? 1 / length ** 2 : slack ** 2;
    const wanted = overlaps ? MIN_DISTANCE * 1.05 : length;
    sumX += pull * (places[j][0] + (dx * wanted) / distance);
    sumY += pull * (places[j][1] + (dy * wanted) / distance);
    total += pull;
  }
  return [sumX / total, sumY / total];
}

// A start from which communities need not pass through each other.
function seedByCommunity(cows) {
  const spiral = (n, step) => [Math.cos, Math.sin].map((f) => step * Math.sqrt(n + 0.5) * f(n * GOLDEN_ANGLE));
  const groups = new Map();
  return cows.map(({ community }) => {
    if (!groups.has(community)) groups.set(community, { centre: spiral(groups.size, UNTIED_LENGTH), cows: 0 });
    const group = groups.get(community);
    return spiral(group.cows++, 0.6).map((each, axis) => each + group.centre[axis]);
  });
}
