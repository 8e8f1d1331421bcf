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
  terms: [],
  scale: null,
  isMixed: false,

  // Choosing a claim never scrolls the page. `pressed` is the element that chose it, and `source` that of a highlight.
  pick(claim, pressed, event, source = null) {
    rememberPlace();
    Object.assign(this, claim === this.claim ? { claim: null, source: null } : { claim, source });
    if (pressed) keepClearOf((lastPressed = pressed));
    showClaim();
    if (this.claim && !source) shown.sources.reveal();
    if (this.claim && (isByKeyboard(event) || !pressed)) byId("detail").focus({ preventScroll: true });
    recordView(this);
  },
  closeClaim() {
    rememberPlace();
    if (byId("detail").contains(document.activeElement))
      (lastPressed?.isConnected ? lastPressed : (shown.timelines.rowOf(this.claim) ?? byId("timelines"))).focus({ preventScroll: true });
    Object.assign(this, { claim: null, source: null });
    showClaim();
    recordView(this);
  },
  showSource(claim, source) {
    rememberPlace();
    Object.assign(this, { claim, source });
    showClaim();
    revealSource()?.focus({ preventScroll: true });
    recordView(this);
  },
  selectEntity(entity) {
    if (this.entity === null) scrolledBeforeEntity = scrollY;
    filter({ entity: entity === this.entity ? null : entity });
    // An entity's claims start at the top. Leaving it returns to where it was selected.
    scrollTo(0, this.entity === null ? (scrolledBeforeEntity ?? scrollY) : 0);
    rememberPlace();
  },
};
let shown;
let lastPressed = null;
let scrolledBeforeEntity = null;

data.claims.forEach((claim, number) => Object.assign(claim, { number, closed: [] }));
for (const claim of data.claims) {
  claim.entities = new Set([claim.subject, claim.owner, claim.target, ...claim.involved].filter((index) => index !== null));
  const names = [...claim.entities].flatMap((index) => [data.entities[index].name, ...data.entities[index].aliases]);
  claim.texts = [sentence(claim), ...names];
  data.claims[claim.closedBy]?.closed.push(claim);
}
for (const source of data.sources) {
  source.claims = new Set(source.pieces.flatMap(([, indexes]) => indexes.map((index) => data.claims[index])));
  source.text = source.pieces.map(([words]) => words).join("");
  source.texts = [source.by, source.text];
}
const groups = [...new Set([...data.claims, ...data.sources, ...data.letters].map((item) => item.group))].sort();
const inGroup = (item) => view.group === null || item.group === view.group;

// The day that is shown until one is chosen. A search or an entity does not move it.
const latestDay = () => Math.min(timeScale(data.claims.filter(inGroup).flatMap((claim) => claim.days)).latest, TODAY);

// Each term of the search must be there, in any order.
const found = (item) => !view.terms.length || hasAll((item.searchable ??= searchable(...item.texts)), view.terms);

function filteredClaims() {
  view.terms = termsOf(view.search);
  return data.claims.filter((claim) => inGroup(claim) && (view.entity === null || claim.entities.has(view.entity)) && found(claim));
}

function draw() {
  const claims = filteredClaims(), listed = new Set(claims);
  // A highlight can choose a claim that the filters leave out, and its sources must then be listed too.
  const supports = (source) => [...source.claims].some((claim) => listed.has(claim) || claim === view.claim);
  const involves = (source) => source.entities.includes(view.entity) || [...source.claims].some((claim) => claim.entities.has(view.entity));
  const sources = data.sources.filter((s) => inGroup(s) && (supports(s) || ((view.entity === null || involves(s)) && found(s))));
  const focused = document.activeElement;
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
    timelines: drawTimelines(claims, view),
    sources: drawSources(sources, view),
  };
  frameGraph();
  byId("clear").hidden = view.entity === null;
  byId("clear").textContent = view.entity === null ? "" : `× ${data.entities[view.entity].name}`;
  showDay();
  if (focused.isConnected && !focused.hidden) return;
  // Its element has been made anew, or has gone.
  const again = document.querySelector(`[data-key="${focused.dataset.key}"]`);
  (again ?? byId(view.claim ? "detail" : "timelines")).focus({ preventScroll: true });
}

// After a change of filter, a claim that it leaves out is no longer the chosen one.
function filter(changes, amends) {
  rememberPlace();
  Object.assign(view, changes);
  if (!filteredClaims().includes(view.claim)) Object.assign(view, { claim: null, source: null });
  draw();
  recordView(view, amends);
}

function showClaim() {
  drawDetail(view);
  shown.sources.update();
  showDay();
}

const isNarrow = () => getComputedStyle(byId("detail")).position === "fixed";

function revealSource() {
  if (!shown.listedSources.has(view.source)) draw();
  const highlight = shown.sources.reveal(view.source);
  if (!highlight) return null;
  // Beside the timelines the source text is always in view. Below them it may be far away.
  if (isNarrow()) {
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
  shown.timelines.update();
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
  clearTimeout(remembering);
  const kept = history.state;
  typed = scrolledBeforeEntity = null;
  opened = kept?.opened ?? {};
  Object.assign(view, viewAt(location.hash));
  byId("search").value = view.search;
  byId("group").selectedIndex = groups.indexOf(view.group) + 1;
  draw();
  const row = view.claim && shown.timelines.rowOf(view.claim);
  const highlight = view.claim && (view.source ? revealSource() : shown.sources.reveal());
  if (kept) {
    scrollTo(0, kept.page);
    byId("sources").scrollTop = kept.sources;
  } else if (row && !(view.source && isNarrow())) {
    scrollBy(0, row.getBoundingClientRect().bottom > innerHeight / 2 ? row.getBoundingClientRect().top - innerHeight / 3 : 0);
  }
  if (view.claim) keepClearOf((view.source ? highlight : row) ?? byId("timelines"));
}

function on(id, event, handle) {
  byId(id).addEventListener(event, () => handle(byId(id)));
}

function chooseDay(day, control) {
  view.day = view.chosenDay = day;
  showDay(control);
}

// Typing on is one step of the history. A pause, Enter, or another text in its place begins the next.
const TYPING_PAUSE_MS = 1500;
let typing, typed;
function search(box) {
  clearTimeout(typing);
  const text = box.value.trim();
  if (text === view.search) return;
  const isRecent = typed?.address === location.hash && performance.now() - typed.at < TYPING_PAUSE_MS;
  filter({ search: text }, isRecent);
  typed = { address: location.hash, at: performance.now() };
}
byId("search").addEventListener("beforeinput", ({ target }) => {
  if (target.selectionStart !== target.selectionEnd) typed = null;
});
on("search", "input", (box) => {
  clearTimeout(typing);
  typing = setTimeout(() => search(box), 150);
});
byId("search").addEventListener("keydown", ({ key, target }) => {
  if (key !== "Enter") return;
  search(target);
  typed = null;
});
on("group", "change", (menu) => filter({ group: groups[menu.selectedIndex - 1] ?? null, entity: null }));
on("slider", "input", (slider) => chooseDay(view.scale.day(slider.valueAsNumber), slider));
// A drag is one step, and so is holding an arrow key down.
let isKeyDown = false;
on("slider", "keydown", () => (isKeyDown = true));
on("slider", "change", () => isKeyDown || recordView(view));
for (const ending of ["keyup", "blur"])
  on("slider", ending, () => {
    isKeyDown = false;
    recordView(view);
  });
on("date", "input", (box) => {
  // A year passes through 0002, 0020 and 0202 while it is typed.
  if (!box.value || box.value < "1000") return;
  chooseDay(box.valueAsNumber / DAY_MS, box);
  recordView(view);
});
// Followed as links, they would put their target in place of the view.
for (const link of document.querySelectorAll(".skip"))
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const list = byId(link.hash.slice(1));
    (list.querySelector(".fact") ?? list).focus();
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
