// What is being looked at, and the controls that change it.

const view = {
  group: null,
  search: "",
  entity: null,
  claim: null,
  day: null,
  scale: null,
  isMixed: false,
  pick(claim, reveal = true) {
    this.claim = claim === this.claim ? null : claim;
    drawDetail(this.claim);
    shown.markSources(reveal);
    showDay();
  },
  focus(entity) {
    this.entity = entity === this.entity ? null : entity;
    draw();
    scrollTo(0, 0);
  },
};
let shown;

for (const claim of data.claims) {
  const names = [claim.subject, claim.target].flatMap((index) => (index === null ? [] : data.entities[index].aliases));
  claim.searchable = [sentence(claim), ...names].join("\n").toLowerCase();
}
for (const source of data.sources) {
  source.claims = new Set(source.pieces.flatMap(([, indexes]) => indexes.map((index) => data.claims[index])));
  source.searchable = `${source.by}\n${source.pieces.map(([words]) => words).join("")}`.toLowerCase();
}
const groups = [...new Set([...data.claims, ...data.sources, ...data.letters].map((item) => item.group))].sort();

function draw() {
  const inGroup = (item) => view.group === null || item.group === view.group;
  const found = (item) => item.searchable.includes(view.search);
  const involves = (claim) => view.entity === null || claim.subject === view.entity || claim.target === view.entity;
  const claims = data.claims.filter((claim) => inGroup(claim) && involves(claim) && found(claim));
  const listed = new Set(claims);
  const supports = (source) => [...source.claims].some((claim) => listed.has(claim));
  const sources = data.sources.filter((s) => inGroup(s) && (supports(s) || (view.entity === null && found(s))));
  view.isMixed = view.group === null && groups.length > 1;
  if (!listed.has(view.claim)) view.claim = null;

  view.scale = timeScale(claims.flatMap((claim) => claim.days));
  view.day ??= Math.min(view.scale.latest, TODAY);
  drawAxis(view.scale);
  drawDetail(view.claim);
  drawLetters(data.letters.filter(inGroup));
  shown = {
    claims,
    updateGraph: drawGraph(claims, view),
    updateTimelines: drawTimelines(claims, view),
    markSources: drawSources(sources, view),
  };
  byId("clear").hidden = view.entity === null;
  byId("clear").textContent = view.entity === null ? "" : `× ${data.entities[view.entity].name}`;
  showDay();
}

// The control that is being used is left as it is.
function showDay(control) {
  if (control !== byId("slider")) byId("slider").value = view.scale.position(view.day);
  byId("slider").setAttribute("aria-valuetext", dateOf(view.day));
  if (control !== byId("date")) byId("date").value = dateOf(view.day);
  const count = shown.claims.filter((claim) => standing(claim, view.day) === "held").length;
  byId("holding").textContent = `${number(count)} of ${number(shown.claims.length)} held`;
  shown.updateGraph();
  shown.updateTimelines();
}

function describe() {
  const { claims, entities, sources, letters } = data.totals;
  const total = (count, ...names) => html("span", "", html("b", "", number(count)), " " + plural(count, ...names));
  byId("totals").append(
    groups.length === 1 ? html("span", "", "group ", html("b", "", isolated(groups[0]))) : total(groups.length, "group"),
    total(claims, "claim"),
    total(entities, "entity", "entities"),
    total(sources, "fragment"),
    total(letters, "dead letter"),
  );
  const cut = [[data.claims, claims, "claims"], [data.sources, sources, "fragments"], [data.letters, letters, "dead letters"]]
    .filter(([kept, count]) => kept.length < count)
    .map(([kept, count, name]) => `${number(kept.length)} of ${number(count)} ${name}`);
  byId("capped").hidden = !cut.length;
  byId("capped").textContent = `This page has the latest ${cut.join(" and ")}. Use --group or --limit to see others.`;
  byId("types").append(...commonTypes.map((type) => html("span", "", coloured(html("i", "dot"), type), isolated(type))));
  byId("group").hidden = groups.length < 2;
  for (const name of ["All groups", ...groups]) byId("group").append(html("option", "", name));
}

function on(id, event, handle) {
  byId(id).addEventListener(event, () => handle(byId(id)));
}

let typing;
on("search", "input", (box) => {
  view.search = box.value.trim().toLowerCase();
  clearTimeout(typing);
  typing = setTimeout(draw, 150);
});
on("group", "change", (menu) => {
  Object.assign(view, { group: groups[menu.selectedIndex - 1] ?? null, entity: null, day: null });
  draw();
});
on("slider", "input", (slider) => {
  view.day = view.scale.day(slider.valueAsNumber);
  showDay(slider);
});
on("date", "input", (box) => {
  if (box.value) view.day = box.valueAsNumber / DAY_MS;
  showDay(box);
});
on("clear", "click", () => view.focus(null));
document.addEventListener("keydown", (event) => event.key === "Escape" && (view.claim ? view.pick(null) : view.focus(null)));

describe();
draw();
