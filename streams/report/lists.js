// The timelines, the source text and the dead letters.

const sentence = (claim) =>
  claim.predicate ? `${data.entities[claim.subject].name} ${claim.predicate} ${claim.object}` : claim.object;

function period(claim) {
  if (claim.modality === "planned") return claim.from ? `planned for ${claim.from}` : "planned";
  if (claim.awaitsPlan) return `${claim.from ? `from ${claim.from}, ` : ""}planned to end ${claim.until}`;
  if (claim.until) return claim.from ? `${claim.from} – ${claim.until}` : `until ${claim.until}`;
  const over = claim.by ? `over by ${claim.by}` : "ended";
  if (claim.ended) return claim.from ? `${claim.from}, ${over}` : over;
  return claim.from ? `from ${claim.from}` : "undated";
}

// What has become of it, where its dates do not say so.
function fate(claim) {
  if (claim.status === "contested") return "contested";
  if (claim.modality === "planned" && claim.ended) return VERDICTS[claim.verdict]?.fate ?? "no longer planned";
  return claim.verdict && !claim.awaitsPlan && claim.verdict !== "ends" ? VERDICTS[claim.verdict].fate : "";
}

function drawFact(claim, owner, view) {
  const bars = ["possible", "held"].map((kind) => {
    if (!claim[kind]) return null;
    const [left, right] = [claim[kind][0] ?? -Infinity, claim[kind][1] ?? Infinity].map(view.scale.position);
    const bar = html("span", `bar ${kind}`);
    Object.assign(bar.style, { left: `${left}%`, width: `${right - left}%` });
    return bar;
  });
  const subject = claim.subject === owner || !claim.predicate ? "" : withMatches(data.entities[claim.subject].name + " ", view);
  const row = button(
    `fact ${claim.status}`,
    (event) => view.pick(claim, row, event),
    html("span", "words", subject, html("em", "", withMatches(claim.predicate, view), " "), withMatches(claim.object, view)),
    html("span", "track", ...bars),
    html("span", "when", period(claim), fate(claim) && `, ${fate(claim)}`),
  );
  row.title = sentence(claim);
  row.dataset.key = `claim ${claim.number}`;
  applyState(row, claim, view);
  return row;
}

function drawTimelines(claims, view) {
  const byOwner = new Map();
  for (const claim of claims) collect(byOwner, view.entity ?? claim.owner, claim);
  const beginning = (claim) => claim.held?.[0] ?? claim.days[0] ?? 0;
  const rows = new Map(), blocks = new Map(), owners = [...byOwner].sort((a, b) => b[1].length - a[1].length);
  const list = byId("timelines");
  list.replaceChildren(claims.length ? "" : html("p", "empty", data.claims.length ? "No claim matches." : "No claims yet."));
  const drawBlock = ([owner, facts]) => {
    const { name, type, aliases, group } = data.entities[owner];
    const others = aliases.filter((alias) => alias !== name).slice(0, 5);
    const notes = [type, others.length && `also ${others.join(", ")}`, view.isMixed && group].filter(Boolean);
    const title = button("", () => view.selectEntity(owner), coloured(html("i", "dot"), type), withMatches(name, view));
    title.dataset.key = `title ${owner}`;
    const block = html("div", "entity", html("h3", "", title, html("small", "", isolated(notes.join(" · ")))));
    const drawRow = (claim) => rows.set(claim, drawFact(claim, owner, view)).get(claim);
    facts.sort((a, b) => beginning(a) - beginning(b));
    blocks.set(owner, paged(block, facts, byOwner.size > 1 ? 12 : 60, drawRow, `claims of ${owner}`));
    return block;
  };
  const showOwners = paged(list, owners, 25, drawBlock, "owners");
  return {
    update() {
      list.style.setProperty("--now", `${view.scale.position(view.day)}%`);
      for (const [claim, row] of rows) applyState(row, claim, view);
    },
    // The claim's row, even if it was under "Show more".
    rowOf(claim) {
      const at = owners.findIndex(([, facts]) => facts.includes(claim));
      if (at < 0) return null;
      showOwners(at + 1);
      blocks.get(owners[at][0])(owners[at][1].indexOf(claim) + 1);
      return rows.get(claim);
    },
  };
}

// One highlight for each run of words that are evidence for the same claims, so that each is one stop for the Tab key.
function drawText(source, view, highlights) {
  const text = html("p", "text");
  text.dir = "auto";
  const matches = matchesIn(source.text, view.terms);
  let holder = text, heldFor = "", offset = 0;
  for (const [words, indexes, isName] of source.pieces) {
    if (indexes.join() !== heldFor) {
      heldFor = indexes.join();
      holder = indexes.length ? text.appendChild(drawHighlight(indexes, source, view, highlights)) : text;
    }
    const piece = marked(words, matches, offset);
    holder.append(isName ? html("span", "name", piece) : piece);
    offset += words.length;
  }
  return text;
}

function drawHighlight(indexes, source, view, highlights) {
  const claims = indexes.map((index) => data.claims[index]);
  const element = html("mark");
  element.title = claims.slice(0, 10).map(sentence).join("\n");
  setPicked(element, claims.includes(view.claim));
  highlights.push({ claims, source, element });
  element.dataset.key = `highlight ${highlights.length}`;
  // Words may be evidence for several claims: each press gives the next. So the focus stays here.
  const next = () => claims[claims.indexOf(view.claim) + 1] ?? view.claim;
  return pressable(element, (event) => view.pick(next(), element, claims.length > 1 ? null : event, source));
}

function drawSources(sources, view) {
  const list = byId("sources");
  const highlights = [];
  const none = data.sources.length ? "No text matches." : "No source text. Extractions may have expired; claims keep their quotes.";
  list.replaceChildren(sources.length ? "" : html("p", "empty", data.claims.length || data.sources.length ? none : "Nothing yet."));
  const drawSource = (source) => {
    const label = [view.isMixed && source.group, shortened(source.id, 14)].filter(Boolean).join(" · ");
    const meta = html("p", "meta", source.by && html("b", "", withMatches(source.by, view)), html("span", "", label), html("span", "", source.said));
    const warnings = source.warnings.map((warning) => html("p", "warning", warning));
    return html("div", "source", meta, drawText(source, view, highlights), ...warnings);
  };
  const showUpTo = paged(list, sources, 60, drawSource, "sources");
  return {
    update() {
      for (const { claims, element } of highlights) setPicked(element, claims.includes(view.claim));
    },
    // Scrolls the list, and not the page, to the chosen claim's words in a source. Returns their highlight.
    reveal(source = sources.find((each) => each.claims.has(view.claim))) {
      showUpTo(sources.indexOf(source) + 3);
      const found = highlights.find((each) => each.source === source && each.claims.includes(view.claim))?.element;
      if (found) list.scrollTop = Math.max(found.closest(".source").offsetTop, found.offsetTop - list.clientHeight / 2);
      return found;
    },
  };
}

function drawLetters(letters) {
  const list = byId("letters");
  list.replaceChildren(letters.length ? "" : html("p", "empty", "None open."));
  paged(list, letters, 20, (letter) => {
    const meta = html("p", "meta", html("b", "", letter.code), html("span", "", letter.source));
    const steps = letter.commands.flatMap(([purpose, command]) => [`${purpose}:`, html("code", "", command)]);
    const next = html("p", "next", ...(steps.length ? steps : ["Mend the cause, and run the file again."]));
    return html("div", "letter", meta, html("p", "", letter.message), next, letter.record && html("pre", "", letter.record));
  });
}
