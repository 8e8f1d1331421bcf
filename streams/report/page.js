// What is being looked at, and the controls that change it.

const view = {
  // These are kept in the address.
  group: null,
  search: "",
  entity: null,
  claim: null,
  source: null,
  chosenDay: null,
  // These follow from them.
  day: null,
  scale: null,
  isMixed: false,

  // Choosing a claim never scrolls the page. `pressed` is the element that chose it.
  pick(claim, pressed) {
    Object.assign(this, { claim: claim === this.claim ? null : claim, source: null });
    lastPressed = pressed;
    keepClearOf(pressed);
    showClaim();
    if (this.claim && pressed.localName !== "mark") shown.sources.reveal();
    recordView(this);
  },
  closeClaim() {
    if (byId("detail").contains(document.activeElement)) lastPressed?.focus({ preventScroll: true });
    Object.assign(this, { claim: null, source: null });
    showClaim();
    recordView(this);
  },
  showSource(source) {
    this.source = source;
    revealSource()?.focus({ preventScroll: true });
    recordView(this);
  },
  selectEntity(entity) {
    if (this.entity === null) scrolledBeforeEntity = scrollY;
    filter({ entity: entity === this.entity ? null : entity });
    // An entity's claims start at the top. Leaving it returns to where it was selected.
    scrollTo(0, this.entity === null ? (scrolledBeforeEntity ?? scrollY) : 0);
  },
};
let shown;
let lastPressed = null;
let scrolledBeforeEntity = null;

for (const claim of data.claims) {
  claim.entities = new Set([claim.subject, claim.owner, claim.target, ...claim.involved].filter((index) => index !== null));
  const names = [...claim.entities].flatMap((index) => [data.entities[index].name, ...data.entities[index].aliases]);
  claim.searchable = folded([sentence(claim), ...names].join("\n"));
}
for (const source of data.sources) {
  source.claims = new Set(source.pieces.flatMap(([, indexes]) => indexes.map((index) => data.claims[index])));
  source.searchable = folded(`${source.by}\n${source.pieces.map(([words]) => words).join("")}`);
}
const groups = [...new Set([...data.claims, ...data.sources, ...data.letters].map((item) => item.group))].sort();
const inGroup = (item) => view.group === null || item.group === view.group;

// The day that is shown until one is chosen. A search or an entity does not move it.
const latestDay = () => Math.min(timeScale(data.claims.filter(inGroup).flatMap((claim) => claim.days)).latest, TODAY);

// Each word of the search must be there, in any order.
function searchTest() {
  const words = folded(view.search).split(/\s+/);
  return (item) => words.every((word) => item.searchable.includes(word));
}

function filteredClaims() {
  const found = searchTest();
  return data.claims.filter((claim) => inGroup(claim) && (view.entity === null || claim.entities.has(view.entity)) && found(claim));
}

function draw() {
  const claims = filteredClaims(), listed = new Set(claims), found = searchTest();
  // A highlight can choose a claim that the filters leave out, and its sources must then be listed too.
  const supports = (source) => [...source.claims].some((claim) => listed.has(claim) || claim === view.claim);
  const sources = data.sources.filter((s) => inGroup(s) && (supports(s) || (view.entity === null && found(s))));
  const focused = document.activeElement?.dataset.key;
  view.isMixed = view.group === null && groups.length > 1;
  view.scale = timeScale(claims.flatMap((claim) => claim.days));
  view.day = view.chosenDay ?? latestDay();

  drawTotals();
  drawAxis(view.scale);
  drawDetail(view);
  drawLetters(data.letters.filter(inGroup));
  shown = {
    claims,
    listedSources: new Set(sources),
    updateGraph: drawGraph(claims, view),
    updateTimelines: drawTimelines(claims, view),
    sources: drawSources(sources, view),
  };
  frameGraph();
  byId("clear").hidden = view.entity === null;
  byId("clear").textContent = view.entity === null ? "" : `× ${data.entities[view.entity].name}`;
  showDay();
  // Its element has been made anew.
  if (focused) document.querySelector(`[data-key="${focused}"]`)?.focus({ preventScroll: true });
}

// After a change of filter, a claim that it leaves out is no longer the chosen one.
function filter(changes, control) {
  Object.assign(view, changes);
  if (!filteredClaims().includes(view.claim)) Object.assign(view, { claim: null, source: null });
  draw();
  recordView(view, control);
}

function showClaim() {
  drawDetail(view);
  shown.sources.update();
  showDay();
}

function revealSource() {
  if (!shown.listedSources.has(view.source)) draw();
  const highlight = shown.sources.reveal(view.source);
  if (!highlight) return null;
  // Beside the timelines the source text is always in view. Below them it may be far away.
  if (getComputedStyle(byId("detail")).position === "fixed") {
    scrollBy(0, highlight.getBoundingClientRect().top - innerHeight / 4);
    keepClearOf(highlight);
  }
  return highlight;
}

// The control that is being used is left as it is.
function showDay(control) {
  if (control !== byId("slider")) byId("slider").value = view.scale.position(view.day);
  byId("slider").setAttribute("aria-valuetext", dateOf(view.day));
  if (control !== byId("date")) byId("date").value = dateOf(view.day);
  const count = shown.claims.filter((claim) => stateOn(claim, view.day) === "held").length;
  byId("holding").textContent = `${number(count)} of ${number(shown.claims.length)} held`;
  shown.updateGraph();
  shown.updateTimelines();
}

function drawTotals() {
  const total = (count, ...names) => html("span", "", html("b", "", number(count)), " " + plural(count, ...names));
  const count = (kind) => (view.group === null ? data.totals[kind] : data[kind].filter(inGroup).length);
  const group = view.group ?? (groups.length === 1 ? groups[0] : null);
  byId("totals").replaceChildren(
    group === null ? total(groups.length, "group") : html("span", "", "group ", html("b", "", isolated(group))),
    total(count("claims"), "claim"),
    total(view.group === null ? data.totals.entities : (new Map(data.entitiesByGroup).get(group) ?? 0), "entity", "entities"),
    total(count("sources"), "fragment"),
    total(count("letters"), "dead letter"),
  );
}

function drawFixedParts() {
  const { claims, sources, letters } = data.totals;
  const cut = [[data.claims, claims, "claims"], [data.sources, sources, "fragments"], [data.letters, letters, "dead letters"]]
    .filter(([kept, count]) => kept.length < count)
    .map(([kept, count, name]) => `${number(kept.length)} of ${number(count)} ${name}`);
  byId("capped").hidden = !cut.length;
  byId("capped").textContent = `This page has the latest ${cut.join(" and ")}. Use --group or --limit to see others.`;
  byId("types").append(...commonTypes.map((type) => html("span", "", coloured(html("i", "dot"), type), isolated(type))));
  byId("group").hidden = groups.length < 2;
  for (const name of ["All groups", ...groups]) byId("group").append(html("option", "", name));
}

// The controls are set from the address too, since a browser may have filled them with what they last held.
function followAddress() {
  clearTimeout(typing);
  lastControl = scrolledBeforeEntity = null;
  Object.assign(view, viewAt(location.hash));
  byId("search").value = view.search;
  byId("group").selectedIndex = groups.indexOf(view.group) + 1;
  draw();
  if (view.claim && view.source) revealSource();
  else if (view.claim) shown.sources.reveal();
}

function on(id, event, handle) {
  byId(id).addEventListener(event, () => handle(byId(id)));
}

function chooseDay(day, control) {
  view.day = view.chosenDay = day;
  showDay(control);
}

let typing;
on("search", "input", (box) => {
  clearTimeout(typing);
  typing = setTimeout(() => filter({ search: box.value.trim() }, box), 150);
});
on("group", "change", (menu) => filter({ group: groups[menu.selectedIndex - 1] ?? null, entity: null }));
on("slider", "input", (slider) => chooseDay(view.scale.day(slider.valueAsNumber), slider));
// Not on each `input`: browsers limit how often the address may change.
on("slider", "change", (slider) => recordView(view, slider));
on("date", "input", (box) => {
  if (!box.value) return;
  chooseDay(box.valueAsNumber / DAY_MS, box);
  recordView(view, box);
});
on("clear", "click", () => view.selectEntity(null));
document.addEventListener("keydown", (event) => {
  // In the search box, Escape clears the box.
  if (event.key !== "Escape" || (event.target === byId("search") && event.target.value)) return;
  if (view.claim) view.closeClaim();
  else if (view.entity !== null) view.selectEntity(null);
});
addEventListener("popstate", followAddress);
addEventListener("pageshow", (event) => event.persisted && followAddress());
addEventListener("resize", () => (byId("wider").hidden = byId("graph-frame").scrollWidth <= byId("graph-frame").clientWidth));

drawFixedParts();
followAddress();
