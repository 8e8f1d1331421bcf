// The chosen claim, with each of its quotes.

function drawQuote(quote, view) {
  let words = isolated(quote.text);
  if (quote.source !== null) {
    words = html("a", "", words);
    words.href = addressOf({ ...view, source: data.sources[quote.source] });
    words.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      view.showSource(data.sources[quote.source]);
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
  const facts = [period(claim), claim.status, claim.modality !== "asserted" && claim.modality, `confidence ${lower} to ${upper}`, support];
  const close = button("close", () => view.closeClaim(), "×");
  close.setAttribute("aria-label", "Close");
  detail.replaceChildren(
    html("h2", "", sentence(claim)),
    close,
    html("p", "", facts.filter(Boolean).join(" · ")),
    html("p", "", `Rated ${claim.nato}`),
    ...claim.properties.map(([name, value]) => html("p", "", isolated(name), ": ", isolated(value))),
  );
  paged(detail, claim.quotes, 20, (quote) => drawQuote(quote, view));
  detail.scrollTop = 0;
}

// On a narrow screen the detail lies over the page, and takes the half that the pressed element is not in.
function keepClearOf(element) {
  const { top, bottom } = element.getBoundingClientRect();
  byId("detail").classList.toggle("above", top + bottom > innerHeight);
}
