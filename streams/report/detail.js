// The chosen claim, with each of its quotes, and the claims that closed it or that it closed.

// What a later claim did to an earlier one: in the earlier one's row, in its detail, and in the later one's.
const VERDICTS = {
  replaces: { fate: "replaced", by: "Replaced by a newer value", did: "Replaces" },
  ends: { fate: "ended", by: "Ended by a later statement", did: "Ends" },
  fulfils: { fate: "carried out", by: "This plan was carried out", did: "Carries out the plan" },
  cancels: { fate: "cancelled", by: "Cancelled by a later statement", did: "Cancels" },
  contradicts: { fate: "contradicted", by: "Contradicted by a later statement", did: "Contradicts" },
};

function rivalsOf(claim) {
  const rivals = claim.closed.map((old) => [old.awaitsPlan ? "Would replace" : VERDICTS[old.verdict].did, old]);
  const why = claim.awaitsPlan ? "Would be replaced by a plan" : VERDICTS[claim.verdict]?.by;
  if (why) rivals.unshift([why, data.claims[claim.closedBy]]);
  return [...rivals, ...claim.contestedBy.map((index) => ["Contested by", data.claims[index]])];
}

function drawRival([why, rival], view) {
  if (!rival) return html("div", "rival", html("b", "", why), ", which is not on this page.");
  const link = button("link", (event) => view.pick(rival, null, event), isolated(sentence(rival)));
  const quote = rival.quotes[0] && drawQuote(rival, rival.quotes[0], view);
  return html("div", "rival", html("b", "", why), ": ", link, html("small", "", ` ${period(rival)}`), quote);
}

function drawQuote(claim, quote, view) {
  let words = withMatches(quote.text, view);
  if (quote.source !== null) {
    words = html("a", "", words);
    words.href = addressOf({ ...view, claim, source: data.sources[quote.source] });
    words.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      view.showSource(claim, data.sources[quote.source]);
    });
  }
  return html("blockquote", "", words, html("small", "", quote.by && isolated(quote.by), quote.by ? ", " : "said ", quote.said));
}

function drawDetail(view) {
  const detail = byId("detail"), { claim } = view;
  detail.classList.toggle("open", claim !== null);
  if (!claim) return detail.replaceChildren(html("p", "prompt", "Select a claim to see who said it, and in which words."));
  const [lower, upper] = claim.confidence;
  const support = `${number(claim.sources)} ${plural(claim.sources, "source")}`;
  const modality = !["asserted", "planned"].includes(claim.modality) && claim.modality;
  const facts = [period(claim), claim.modality === "planned" ? fate(claim) : claim.status, modality, `confidence ${lower} to ${upper}`, support];
  const quotes = html("div"), rivals = html("div");
  paged(quotes, claim.quotes, rivalsOf(claim).length ? 2 : 20, (quote) => drawQuote(claim, quote, view));
  paged(rivals, rivalsOf(claim), 5, (rival) => drawRival(rival, view));
  const close = button("close", () => view.closeClaim(), "×");
  close.setAttribute("aria-label", "Close");
  detail.replaceChildren(
    html("h2", "", sentence(claim)),
    close,
    html("p", "", facts.filter(Boolean).join(" · ")),
    quotes,
    rivals,
    html("p", "", `Rated ${claim.nato}`),
    ...claim.properties.map(([name, value]) => html("p", "", isolated(name), ": ", isolated(value))),
  );
  detail.scrollTop = 0;
}

// On a narrow screen the detail lies over the page, and takes the half that the pressed element is not in.
function keepClearOf(element) {
  const { top, bottom } = element.getBoundingClientRect();
  byId("detail").classList.toggle("above", top + bottom > innerHeight);
}
