// The view as the fragment of the page's address, so that it survives a reload, a link and the Back button.
// Claims and entities are named by their ids, which stay the same in a later report.

function addressOf({ group, search, entity, claim, source, chosenDay }) {
  const parts = {
    group,
    q: search || null,
    on: chosenDay === null ? null : dateOf(chosenDay),
    entity: entity === null ? null : data.entities[entity].id,
    claim: claim?.id,
    source: source?.key,
  };
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value !== null && value !== undefined))}`;
}

// What this report does not have is passed over.
function viewAt(address) {
  const parts = new URLSearchParams(address.slice(1));
  const on = /^\d{4}-\d\d-\d\d$/.test(parts.get("on")) ? Date.parse(parts.get("on")) : NaN;
  const entity = data.entities.findIndex((each) => each.id === parts.get("entity"));
  return {
    group: groups.includes(parts.get("group")) ? parts.get("group") : null,
    search: parts.get("q") ?? "",
    chosenDay: Number.isNaN(on) ? null : on / DAY_MS,
    entity: entity < 0 ? null : entity,
    claim: data.claims.find((each) => each.id === parts.get("claim")) ?? null,
    source: data.sources.find((each) => each.key === parts.get("source")) ?? null,
  };
}

// With `amends`, the view takes the place of the last step, as while a word is being typed.
function recordView(view, amends = false) {
  const address = addressOf(view);
  if (address === (location.hash || "#")) return;
  history[amends ? "replaceState" : "pushState"](place(), "", address);
}

// A step of the history also knows how far its page was scrolled and its lists were opened.
const place = () => ({ page: scrollY, sources: byId("sources").scrollTop, opened });
let remembering;
function rememberPlace() {
  clearTimeout(remembering);
  if (JSON.stringify(history.state) !== JSON.stringify(place())) history.replaceState(place(), "");
}

history.scrollRestoration = "manual";
addEventListener("pagehide", rememberPlace);
// Not at each event: browsers limit how often the history may change.
function rememberSoon() {
  clearTimeout(remembering);
  remembering = setTimeout(rememberPlace, 400);
}
document.addEventListener("scroll", rememberSoon, true);
