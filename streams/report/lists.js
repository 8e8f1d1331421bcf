// The timelines, the source text and the dead letters.

const sentence = (claim) =>
  claim.predicate ? `${data.entities[claim.subject].name} ${claim.predicate} ${claim.object}` : claim.object;

function period(claim) {
  if (claim.until) return claim.from ? `${claim.from} – ${claim.until}` : `until ${claim.until}`;
  const over = claim.by ? `over by ${claim.by}` : "ended";
  if (claim.ended) return claim.from ? `${claim.from}, ${over}` : over;
  return claim.from ? `from ${claim.from}` : "undated";
}

function drawFact(claim, owner, view) {
  const bars = ["possible", "held"].map((kind) => {
    if (!claim[kind]) return null;
    const [left, right] = [claim[kind][0] ?? -Infinity, claim[kind][1] ?? Infinity].map(view.scale.position);
    const bar = html("span", `bar ${kind}`);
    Object.assign(bar.style, { left: `${left}%`, width: `${right - left}%` });
    return bar;
  });
  const subject = claim.subject === owner || !claim.predicate ? "" : isolated(data.entities[claim.subject].name + " ");
  const row = button(
    `fact ${claim.status}`,
    () => view.pick(claim, row),
    html("span", "words", subject, html("em", "", isolated(claim.predicate), " "), isolated(claim.object)),
    html("span", "track", ...bars),
    html("span", "when", period(claim), claim.status === "contested" && ", contested"),
  );
  row.title = sentence(claim);
  applyState(row, claim, view);
  return row;
}

function drawTimelines(claims, view) {
  const byOwner = new Map();
  for (const claim of claims) collect(byOwner, view.entity ?? claim.owner, claim);
  const beginning = (claim) => claim.held?.[0] ?? claim.days[0] ?? 0;
  const rows = [];
  const list = byId("timelines");
  list.replaceChildren(claims.length ? "" : html("p", "empty", data.claims.length ? "No claim matches." : "No claims yet."));
  paged(list, [...byOwner].sort((a, b) => b[1].length - a[1].length), 25, ([owner, facts]) => {
    const { name, type, aliases, group } = data.entities[owner];
    const others = aliases.filter((alias) => alias !== name).slice(0, 5);
    const notes = [type, others.length && `also ${others.join(", ")}`, view.isMixed && group].filter(Boolean);
    const title = button("", () => view.selectEntity(owner), coloured(html("i", "dot"), type), isolated(name));
    title.dataset.key = `title ${owner}`;
    const block = html("div", "entity", html("h3", "", title, html("small", "", isolated(notes.join(" · ")))));
    paged(block, facts.sort((a, b) => beginning(a) - beginning(b)), byOwner.size > 1 ? 12 : 60, (claim) => {
      rows.push([claim, drawFact(claim, owner, view)]);
      return rows.at(-1)[1];
    });
    return block;
  });
  return () => {
    list.style.setProperty("--now", `${view.scale.position(view.day)}%`);
    for (const [claim, row] of rows) applyState(row, claim, view);
  };
}

// One highlight for each run of words that are evidence for the same claims, so that each is one stop for the Tab key.
function drawText(source, view, highlights) {
  const text = html("p", "text");
  text.dir = "auto";
  let holder = text, heldFor = "";
  for (const [words, indexes, isName] of source.pieces) {
    if (indexes.join() !== heldFor) {
      heldFor = indexes.join();
      holder = indexes.length ? text.appendChild(drawHighlight(indexes, source, view, highlights)) : text;
    }
    holder.append(isName ? html("span", "name", words) : words);
  }
  return text;
}

function drawHighlight(indexes, source, view, highlights) {
  const claims = indexes.map((index) => data.claims[index]);
  const element = html("mark");
  element.title = claims.slice(0, 10).map(sentence).join("\n");
  setPicked(element, claims.includes(view.claim));
  highlights.push({ claims, source, element });
  // Words may be evidence for several claims: each press gives the next.
  return pressable(element, () => view.pick(claims[claims.indexOf(view.claim) + 1] ?? view.claim, element));
}

function drawSources(sources, view) {
  const list = byId("sources");
  const highlights = [];
  const none = data.sources.length ? "No text matches." : "No source text. Extractions may have expired; claims keep their quotes.";
  list.replaceChildren(sources.length ? "" : html("p", "empty", data.claims.length || data.sources.length ? none : "Nothing yet."));
  const showUpTo = paged(list, sources, 60, (source) => {
    const label = [view.isMixed && source.group, shortened(source.id, 14)].filter(Boolean).join(" · ");
    const meta = html("p", "meta", source.by && html("b", "", source.by), html("span", "", label), html("span", "", source.said));
    const warnings = source.warnings.map((warning) => html("p", "warning", warning));
    return html("div", "source", meta, drawText(source, view, highlights), ...warnings);
  });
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
    const next = html("p", "next", "To see it whole, and to try it again:", ...letter.commands.map((command) => html("code", "", command)));
    return html("div", "letter", meta, html("p", "", letter.message), next, letter.record && html("pre", "", letter.record));
  });
}
