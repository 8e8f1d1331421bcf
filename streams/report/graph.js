// The graph. It is laid out once for all dates, so that nodes stay put while the slider moves.

const MOST_NODES = 36;
const MOST_EDGES = 70;
const MOST_BRANCHES = 6;
const measure = document.createElement("canvas").getContext("2d");

function widthOf(text, size) {
  measure.font = `${size}px system-ui, sans-serif`;
  return measure.measureText(text).width;
}

// Grows outwards from the best-connected entity, so that what is drawn hangs together.
function chooseNodes(links) {
  const neighbours = new Map();
  for (const { subject, target } of links) {
    collect(neighbours, subject, target);
    collect(neighbours, target, subject);
  }
  const byDegree = (a, b) => neighbours.get(b).length - neighbours.get(a).length || a - b;
  const chosen = new Set();
  for (const root of [...neighbours.keys()].sort(byDegree)) {
    if (chosen.size > MOST_NODES - 2) break;
    const queue = chosen.has(root) ? [] : [root];
    for (const next of queue) {
      if (chosen.size === MOST_NODES) break;
      if (chosen.has(next)) continue;
      chosen.add(next);
      for (const neighbour of [...new Set(neighbours.get(next))].sort(byDegree).slice(0, MOST_BRANCHES)) queue.push(neighbour);
    }
  }
  return [[...chosen], neighbours.size];
}

function drawEdge(claim, from, to, bend, taken, view) {
  const length = Math.hypot(to.x - from.x, to.y - from.y) || 1;
  const control = {
    x: (from.x + to.x) / 2 - ((to.y - from.y) / length) * bend,
    y: (from.y + to.y) / 2 + ((to.x - from.x) / length) * bend,
  };
  const rim = (node) => {
    const dx = control.x - node.x, dy = control.y - node.y;
    const part = Math.min(1, (node.width / 2 + 2) / Math.abs(dx), (NODE_HEIGHT / 2 + 2) / Math.abs(dy));
    return { x: node.x + dx * part, y: node.y + dy * part };
  };
  const start = rim(from), end = rim(to);
  const along = (t, axis) => (1 - t) ** 2 * start[axis] + 2 * t * (1 - t) * control[axis] + t ** 2 * end[axis];
  const label = shortened(claim.predicate, 22);
  const spots = [0.5, 0.38, 0.62, 0.27, 0.73].map((t) => ({ x: along(t, "x"), y: along(t, "y"), width: widthOf(label, 10), height: 11 }));
  const free = spots.find((spot) => !taken.some((box) => overlap(box, spot)));
  if (free) taken.push(free);
  const d = `M${start.x} ${start.y}Q${control.x} ${control.y} ${end.x} ${end.y}`;
  const angle = (Math.atan2(to.y - control.y, to.x - control.x) * 180) / Math.PI;
  const edge = svg(
    "g",
    { class: free ? "edge" : "edge unlabelled" },
    svg("title", {}, sentence(claim)),
    svg("path", { class: "reach", d }),
    svg("path", { class: "stroke", d }),
    svg("path", { class: "head", d: "M1 0l-8 3.6v-7.2z", transform: `translate(${end.x} ${end.y}) rotate(${angle})` }),
    svg("text", { x: (free ?? spots[0]).x, y: (free ?? spots[0]).y }, label),
  );
  return pressable(edge, (event) => view.pick(claim, edge, event));
}

function drawNode({ index, label, x, y, width }, view) {
  const entity = data.entities[index];
  const node = svg(
    "g",
    { class: index === view.entity ? "node picked" : "node", transform: `translate(${x} ${y})`, "data-key": `node ${index}` },
    svg("title", {}, [entity.name, entity.type].filter(Boolean).join(", ")),
    svg("rect", { x: -width / 2, y: -NODE_HEIGHT / 2, width, height: NODE_HEIGHT, rx: NODE_HEIGHT / 2 }),
    svg("text", {}, label),
  );
  return coloured(pressable(node, () => view.selectEntity(index)), entity.type);
}

// On a narrow screen the graph keeps its text readable, and so has to scroll. It starts at its best-connected entity.
function frameGraph() {
  const frame = byId("graph-frame"), hub = (frame.querySelector(".node.picked") ?? frame.querySelector(".node"))?.getBoundingClientRect();
  byId("wider").hidden = frame.scrollWidth <= frame.clientWidth;
  if (hub) frame.scrollLeft += hub.x + hub.width / 2 - frame.getBoundingClientRect().x - frame.clientWidth / 2;
}

byId("graph").addEventListener("keydown", (event) => {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  if (!step || event.altKey) return;
  event.preventDefault();
  const parts = [...byId("graph").children].filter((part) => getComputedStyle(part).display !== "none");
  parts.at((parts.indexOf(event.target) + step) % parts.length).focus();
});

// Returns the function that brings it up to date with the view's day and chosen claim.
function drawGraph(claims, view) {
  const links = claims.filter((claim) => claim.target !== null && claim.target !== claim.subject && !claim.negated);
  const [indexes, total] = chooseNodes(links);
  const slot = new Map(indexes.map((index, i) => [index, i]));
  // The edges that brought each node in come first, so that the cap strands none.
  const reached = new Set();
  const inside = links.filter((claim) => slot.has(claim.subject) && slot.has(claim.target));
  const bringsIn = (claim) => reached.size < reached.add(claim.subject).add(claim.target).size;
  const drawn = [...new Set([...inside.filter(bringsIn), ...inside])].slice(0, MOST_EDGES);
  const height = indexes.length > 28 ? 600 : indexes.length > 12 ? 480 : indexes.length > 2 ? 340 : 120;
  const graph = byId("graph");
  graph.setAttribute("viewBox", `0 0 ${WIDTH} ${height}`);
  byId("graph-note").textContent =
    drawn.length < links.length
      ? `Drawn: ${indexes.length} of ${number(total)} entities, ${drawn.length} of ${number(links.length)} links. Search or select for others.`
      : "";
  graph.classList.toggle("blank", !drawn.length);
  if (!drawn.length) {
    graph.replaceChildren(svg("text", { x: WIDTH / 2, y: height / 2 }, "No claim here links two entities."));
    return () => {};
  }

  const bundles = new Map();
  for (const claim of drawn) collect(bundles, [slot.get(claim.subject), slot.get(claim.target)].sort().join(), claim);
  const nodes = indexes.map((index) => {
    const label = shortened(data.entities[index].name, 22);
    return { index, label, width: widthOf(label, 11.5) + 20, height: NODE_HEIGHT };
  });
  const placed = layOut(nodes, [...bundles.keys()].map((key) => key.split(",").map(Number)), height);
  const taken = [...placed];
  const edges = [...bundles.values()].flatMap((bundle) =>
    bundle.map((claim, i) => {
      const bend = (i - (bundle.length - 1) / 2) * Math.min(44, 160 / bundle.length) * Math.sign(claim.target - claim.subject);
      return [claim, drawEdge(claim, placed[slot.get(claim.subject)], placed[slot.get(claim.target)], bend, taken, view)];
    }),
  );
  const shapes = placed.map((node) => drawNode(node, view));
  graph.replaceChildren(...edges.map(([, edge]) => edge), ...shapes);
  // The whole graph is one stop for the Tab key.
  for (const part of graph.children) part.setAttribute("tabindex", part === shapes[0] ? 0 : -1);
  return () => {
    for (const [claim, edge] of edges) applyState(edge, claim, view);
    const present = new Set(drawn.filter((claim) => stateOn(claim, view.day) !== "absent").flatMap((c) => [c.subject, c.target]));
    shapes.forEach((shape, i) => shape.classList.toggle("absent", !present.has(indexes[i])));
  };
}
