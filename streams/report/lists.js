// The timelines, the source text, the dead letters and the chosen claim.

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
  const subject = claim.subject === owner ? "" : isolated(data.entities[claim.subject].name + " ");
  const row = button(
    `fact ${claim.status}`,
    () => view.pick(claim),
    html("span", "words", subject, html("em", "", isolated(claim.predicate), " "), isolated(claim.object)),
    html("span", "track", ...bars),
    html("span", "when", period(claim), claim.status === "contested" && ", contested"),
  );
  row.title = sentence(claim);
  dress(row, claim, view);
  return row;
}

function drawTimelines(claims, view) {
  const byOwner = new Map();
  for (const claim of claims) collect(byOwner, view.entity ?? claim.subject, claim);
  const beginning = (claim) => claim.held?.[0] ?? claim.days[0] ?? 0;
  const rows = [];
  const list = byId("timelines");
  list.replaceChildren(claims.length ? "" : html("p", "empty", data.claims.length ? "No claim matches." : "No claims yet."));
  paged(list, [...byOwner].sort((a, b) => b[1].length - a[1].length), 25, ([owner, facts]) => {
    const { name, type, aliases, group } = data.entities[owner];
    const others = aliases.filter((alias) => alias !== name).slice(0, 5);
    const notes = [type, others.length && `also ${others.join(", ")}`, view.isMixed && group].filter(Boolean);
    const title = button("", () => view.focus(owner), coloured(html("i", "dot"), type), isolated(name));
    const block = html("div", "entity", html("h3", "", title, html("small", "", isolated(notes.join(" · ")))));
    paged(block, facts.sort((a, b) => beginning(a) - beginning(b)), byOwner.size > 1 ? 12 : 60, (claim) => {
      rows.push([claim, drawFact(claim, owner, view)]);
      return rows.at(-1)[1];
    });
    return block;
  });
  return () => {
    list.style.setProperty("--now", `${view.scale.position(view.day)}%`);
    for (const [claim, row] of rows) dress(row, claim, view);
  };
}

function drawSources(sources, view) {
  const list = byId("sources");
  const marks = [];
  const none = data.sources.length ? "No text matches." : "No source text. Extractions may have expired; claims keep their quotes.";
  list.replaceChildren(sources.length ? "" : html("p", "empty", data.claims.length || data.sources.length ? none : "Nothing yet."));
  const showUpTo = paged(list, sources, 60, (source) => {
    const text = html("p", "text");
    text.dir = "auto";
    for (const [words, indexes, isName] of source.pieces) {
      const piece = html(indexes.length ? "mark" : "span", isName ? "name" : "", words);
      const claims = indexes.map((index) => data.claims[index]);
      if (claims.length) {
        piece.title = claims.slice(0, 10).map(sentence).join("\n");
        piece.classList.toggle("picked", claims.includes(view.claim));
        // Words may be evidence for several claims: each click gives the next.
        piece.addEventListener("click", () => view.pick(claims[claims.indexOf(view.claim) + 1] ?? view.claim, false));
        marks.push([claims, piece]);
      }
      text.append(piece);
    }
    const label = [view.isMixed && source.group, shortened(source.id, 14)].filter(Boolean).join(" · ");
    const meta = html("p", "meta", source.by && html("b", "", source.by), html("span", "", label), html("span", "", source.said));
    return html("div", "source", meta, text, ...source.warnings.map((warning) => html("p", "warning", warning)));
  });
  return (reveal) => {
    if (reveal && view.claim) showUpTo(sources.findIndex((source) => source.claims.has(view.claim)) + 3);
    for (const [claims, mark] of marks) mark.classList.toggle("picked", claims.includes(view.claim));
    const first = reveal && list.querySelector("mark.picked");
    if (first) list.scrollTop = Math.max(first.closest(".source").offsetTop, first.offsetTop - list.clientHeight / 2);
  };
}

function drawLetters(letters) {
  const list = byId("letters");
  list.replaceChildren(letters.length ? "" : html("p", "empty", "None open."));
  paged(list, letters, 20, (letter) => {
    const meta = html("p", "meta", html("b", "", letter.code), html("span", "", letter.source));
    meta.title = `factmill dlq show ${letter.id}`;
    return html("div", "letter", meta, html("p", "", letter.message), letter.record && html("pre", "", letter.record));
  });
}

function drawDetail(claim) {
  const detail = byId("detail");
  detail.hidden = !claim;
  if (!claim) return;
  const [lower, upper] = claim.confidence;
  const support = `${number(claim.sources)} ${plural(claim.sources, "source")}`;
  detail.replaceChildren(
    html("h2", "", sentence(claim)),
    html("p", "", [period(claim), claim.status, `confidence ${lower} to ${upper}`, support, claim.nato].join(" · ")),
    ...claim.quotes.map((quote) => html("blockquote", "", isolated(quote.text), html("small", "", `said ${quote.said}`))),
  );
}
