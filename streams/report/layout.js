// Where the graph's nodes go.

const WIDTH = 940;
const NODE_HEIGHT = 24;

function hopsBetween(count, pairs) {
  const hops = Array.from({ length: count }, (_, i) => Array.from({ length: count }, (_, j) => (i === j ? 0 : Infinity)));
  for (const [a, b] of pairs) hops[a][b] = hops[b][a] = 1;
  for (let via = 0; via < count; via++)
    for (const row of hops) for (let j = 0; j < count; j++) row[j] = Math.min(row[j], row[via] + hops[via][j]);
  const apart = Math.max(...hops.flat().filter(Number.isFinite)) / 2 + 1.2;
  return hops.map((row) => row.map((hop) => (Number.isFinite(hop) ? hop : apart)));
}

// Stress minimisation by gradient descent: the distance between two nodes follows the hops between them.
function spread(hops, random) {
  const points = hops.map(() => ({ x: random() * 4, y: random() * 2 }));
  for (let rate = 20; rate > 0.02; rate *= 0.88)
    points.forEach((a, i) =>
      points.slice(0, i).forEach((b, j) => {
        const dx = a.x - b.x, dy = a.y - b.y, length = Math.hypot(dx, dy) || 1e-6;
        const pull = (Math.min(1, rate / hops[i][j] ** 2) * (length - hops[i][j])) / length / 2;
        a.x -= dx * pull; a.y -= dy * pull; b.x += dx * pull; b.y += dy * pull;
      }),
    );
  return points;
}

// Turns the longest axis sideways, fills the frame, and pushes overlapping nodes apart.
function fit(points, nodes, height) {
  const mean = (of) => points.reduce((sum, point) => sum + of(point), 0) / points.length;
  const cx = mean((p) => p.x), cy = mean((p) => p.y);
  const turn = Math.atan2(2 * mean((p) => (p.x - cx) * (p.y - cy)), mean((p) => (p.x - cx) ** 2 - (p.y - cy) ** 2)) / 2;
  const scaled = (values, size, margin) => {
    const low = Math.min(...values), high = Math.max(...values);
    const reach = Math.min(260 * (high - low), size - 2 * margin);
    // Partly by rank, which opens up a crowded middle.
    const rank = (value) => values.filter((other) => other < value).length / (values.length - 1);
    return values.map((value) => size / 2 + reach * ((0.55 * (value - low)) / (high - low || 1) + 0.45 * rank(value) - 0.5));
  };
  const xs = scaled(points.map((p) => p.x * Math.cos(turn) + p.y * Math.sin(turn)), WIDTH, 70);
  const ys = scaled(points.map((p) => p.y * Math.cos(turn) - p.x * Math.sin(turn)), height, 26);
  const placed = nodes.map((node, i) => ({ ...node, x: xs[i], y: ys[i] }));
  for (let round = 0; round < 40; round++)
    for (const a of placed) {
      for (const b of placed) {
        const dx = a.x - b.x, dy = a.y - b.y;
        const acrossX = (a.width + b.width) / 2 + 30 - Math.abs(dx), acrossY = NODE_HEIGHT + 30 - Math.abs(dy);
        if (a === b || acrossX <= 0 || acrossY <= 0) continue;
        const [axis, push] = acrossX < acrossY ? ["x", (Math.sign(dx) || 1) * acrossX] : ["y", (Math.sign(dy) || 1) * acrossY];
        a[axis] += push / 2; b[axis] -= push / 2;
      }
      a.x = Math.min(Math.max(a.x, a.width / 2 + 10), WIDTH - a.width / 2 - 10);
      a.y = Math.min(Math.max(a.y, 22), height - 22);
    }
  return placed;
}

const overlap = (a, b) =>
  Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < (a.height + b.height) / 2;

// Counts crossings, and weighs more heavily the edges that pass under a node or have no room for a label.
function clutter(placed, pairs) {
  const side = (a, b, c) => Math.sign((b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x));
  const lines = pairs.map((pair) => pair.map((i) => placed[i]));
  let cost = 0;
  lines.forEach(([a, b], i) => {
    for (const [c, d] of lines.slice(0, i)) cost += side(a, b, c) * side(a, b, d) < 0 && side(c, d, a) * side(c, d, b) < 0;
    const at = (t, width) => ({ x: a.x + (b.x - a.x) * t, y: a.y + (b.y - a.y) * t, width, height: 12 });
    const samples = [0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85].map((t) => at(t, 8));
    for (const node of placed)
      if (node === a || node === b) cost += overlap(node, at(0.5, 76));
      else cost += 2 * samples.some((sample) => overlap(node, sample));
  });
  return cost;
}

function layOut(nodes, pairs, height) {
  // Seeded, so that a report looks the same each time it is opened.
  let seed = 7;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const hops = hopsBetween(nodes.length, pairs);
  const tries = Array.from({ length: nodes.length > 28 ? 8 : 30 }, () => fit(spread(hops, random), nodes, height));
  const costs = tries.map((placed) => clutter(placed, pairs));
  return untangle(tries[costs.indexOf(Math.min(...costs))], pairs, height, random);
}

// Nudges one node at a time, and keeps each move that lessens the clutter.
function untangle(placed, pairs, height, random) {
  let least = clutter(placed, pairs);
  for (let move = 0; move < Math.min(1500, 30000 / pairs.length) && least > 0; move++) {
    const i = move % placed.length, old = placed[i];
    const moved = { ...old, x: old.x + (random() - 0.5) * 160, y: old.y + (random() - 0.5) * 160 };
    const room = { ...moved, width: moved.width + 40, height: NODE_HEIGHT + 30 };
    if (Math.abs(moved.x - WIDTH / 2) > (WIDTH - moved.width) / 2 - 10 || Math.abs(moved.y - height / 2) > height / 2 - 22) continue;
    if (placed.some((node) => node !== old && overlap(node, room))) continue;
    placed[i] = moved;
    const cost = clutter(placed, pairs);
    if (cost < least) least = cost;
    else placed[i] = old;
  }
  return placed;
}
