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

// Typing in one box, or dragging the slider, is one step of the history however many changes it makes.
let lastControl = null;
function recordView(view, control = null) {
  const address = addressOf(view);
  if (address === (location.hash || "#")) return;
  history[control !== null && control === lastControl ? "replaceState" : "pushState"](null, "", address);
  lastControl = control;
}
