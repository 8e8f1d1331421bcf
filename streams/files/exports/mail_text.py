"""What the sender of a mail wrote, without what they quote or forward, and without their signature."""

import re
from html.parser import HTMLParser
from itertools import groupby, takewhile

from factmill.streams.files.notes import unwrapped

_SIGNATURE = re.compile(r"-- ?|Sent from my \w+(?: \w+)?\.?|Get Outlook for .*|Von meinem \w+ gesendet")
# In any language, the line that introduces a quotation has a date or an address, and ends with a colon.
_NAMES_A_MAIL = re.compile(r"\d{4}|\d:\d\d|@|\bwrote|\bwrites")
# No line that introduces a quotation is longer, and quotequail's patterns backtrack.
_LONGEST_INTRODUCTION = 300

_BLOCKS = frozenset(["p", "div", "br", "li", "tr", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "table", "blockquote"])
_UNSHOWN = frozenset(["style", "script", "title"])
_QUOTING = re.compile(r"gmail_quote|gmail_signature|yahoo_quoted|moz-cite-prefix|moz-signature|protonmail_quote")


def own_text(body: str) -> str:
    import quotequail

    lines = _without_quoted_lines([line.rstrip() for line in body.strip().split("\n")])
    lines = "\n".join(takewhile(lambda line: not _SIGNATURE.fullmatch(line), lines)).strip().split("\n")
    clipped = "\n".join(line[:_LONGEST_INTRODUCTION] for line in lines)
    # What is left of an earlier mail has no marks on its lines, and runs to the end.
    (_, top), *quoted = quotequail.quote(clipped, limit=len(lines) + 1, quote_intro_line=True)
    if not quoted and "from" in (under_headers := quotequail.unwrap(clipped) or {}):
        top = under_headers.get("text_top", "")
    return unwrapped(lines[: top.count("\n") + 1] if top else [])


def _without_quoted_lines(lines: list[str]) -> list[str]:
    """Answers between the quoted lines stay."""
    kept: list[str] = []
    for is_quoted, run in groupby(lines, key=lambda line: line.lstrip().startswith(">")):
        if not is_quoted:
            kept += run
            continue
        while kept and not kept[-1]:
            kept.pop()
        if kept and kept[-1].endswith((":", "：")) and _NAMES_A_MAIL.search(kept[-1]):
            last = kept.pop()
            # A long introduction is wrapped, and its date is then on the first line.
            if kept and not re.search(r"\d{4}|\d:\d\d", last) and re.search(r"\d{4}.*\d:\d\d", kept[-1][:200]):
                kept.pop()
        kept.append("")
    return kept


def unflowed(text: str, *, deletes_space: bool) -> str:
    """RFC 3676: a line that ends with a space goes on in the next. Quoted lines are left, to be dropped whole."""
    lines = (line.removeprefix(" ") for line in text.split("\n"))
    return "".join(
        (line[:-1] if deletes_space else line)
        if line.endswith(" ") and line[0] != ">" and line != "-- "
        else f"{line}\n"
        for line in lines
    )


def from_html(markup: str) -> str:
    """The text, with a `>` line wherever the markup quotes."""
    parser = _HtmlText()
    parser.feed(markup)
    parser.close()
    return "\n".join(line.strip() for line in "".join(parser.pieces).split("\n"))


class _HtmlText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        # The element being left out, and how many of its name are open.
        self._skipped, self._depth = "", 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._depth:
            self._depth += tag == self._skipped
        elif tag in _UNSHOWN:
            self._skipped, self._depth = tag, 1
        elif tag == "blockquote" or (tag == "div" and _QUOTING.search(dict(attrs).get("class") or "")):
            self._skipped, self._depth = tag, 1
            self.pieces.append("\n>\n")
        elif tag in _BLOCKS or tag == "td":
            self.pieces.append(" " if tag == "td" else "\n")

    def handle_endtag(self, tag: str) -> None:
        if self._depth:
            self._depth -= tag == self._skipped
        elif tag in _BLOCKS and tag != "br":
            self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._depth:
            self.pieces.append(re.sub(r"\s+", " ", data))
