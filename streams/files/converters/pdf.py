"""pdf-inspector finds the columns, headings and tables of each page. This mends what the page's edges have cut."""

import re
from collections import Counter

import pdf_inspector

from factmill.agents.text.sentences import sentence_spans
from factmill.streams.files.converters import MOST_PAGES, Converted, Unreadable, escaped, page_mark
from factmill.streams.files.notes import ends_sentence

_HEADING = re.compile(r"^#{1,6} (.*)$", re.MULTILINE)
_MARKUP = re.compile(r"</?u>|[#*]")
_PAGE_NUMBER = re.compile(r"\W{0,3}\d{1,4}(?:\s?/\s?\d{1,4})?\W{0,3}")
_BROKEN_WORD = re.compile(r"\b([^\W\d_]+)- ([^\W\d_]+)")
_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)")
_PICTURE = re.compile(r"\[Image: [^\]\n]*\]")
_WHOLE_PAGE = [0.0, 0.0, 20_000.0, 20_000.0]
_LONGEST_RUNNING_HEAD = 120


def read(data: bytes) -> Converted:
    try:
        about = pdf_inspector.detect_pdf_bytes(data)
        if about.page_count > MOST_PAGES:
            raise Unreadable(f"has {about.page_count:,} pages; the limit is {MOST_PAGES:,}. Send it in parts.")
        texts = _page_texts(data)
    except ValueError as error:
        if "encrypted" in str(error):
            raise Unreadable("is encrypted. Save a copy without its password.") from None
        raise Unreadable(f"is a damaged PDF: {str(error)[:200]}.") from None
    if not texts:
        raise Unreadable("is a damaged PDF: it has no pages.")
    pages = [[block.strip() for block in text.split("\n\n") if block.strip()] for text in texts]
    _drop_running_heads(pages)
    empty = [number for number, page in enumerate(pages, 1) if not page]
    if len(empty) * 2 > len(pages):
        raise Unreadable(
            f"has no text on {len(empty):,} of its {len(pages):,} pages, so it is probably a scan. "
            "Run OCR on it first, for example with ocrmypdf."
        )
    _join_cut_sentences(pages)
    markdown = "\n\n".join(block for number, page in enumerate(pages, 1) for block in (page_mark(number), *page))
    date = _DATE.match(about.mod_date or about.creation_date or "")
    metadata = {"title": about.title, "date": date and "-".join(date.groups())}
    return Converted(_join_broken_words(markdown), {name: value for name, value in metadata.items() if value}, empty)


def _page_texts(data: bytes) -> list[str]:
    """The library withholds a page that OCR might read better: one full of code, or with a picture and few words."""
    pages = pdf_inspector.extract_pages_markdown_bytes(data).pages
    texts = [_as_meant(page.markdown) for page in pages]
    withheld = [(page.page, [_WHOLE_PAGE]) for page in pages if not page.markdown.strip()]
    for found in pdf_inspector.extract_text_in_regions_bytes(data, withheld) if withheld else ():
        at, [plain] = found.page, found.regions
        if pages[at].ocr_reason == "suspected_garbled_text":
            texts[at] = _as_meant(pdf_inspector.process_pdf_bytes(data, [at + 1]).markdown or "")
        if not texts[at] and not plain.needs_ocr:
            texts[at] = escaped(_PICTURE.sub("", plain.text))
    return texts


def _as_meant(text: str) -> str:
    # A sentence in large type is still a sentence, and headings are not searched for facts.
    text = _HEADING.sub(lambda line: f"\n{line[1] if _is_sentence(line[1]) else line[0]}\n", text)
    # The library does not escape the text's own signs, so 2*3*4 would be read as 234 with an emphasis.
    text = re.sub(r"(?<=\w)\*(?=\w)", r"\\*", text).replace("<!--", r"\<!--")
    return re.sub("</?s>", "~~", re.sub(r"</s>(?=[\w<])", "</s> ", text))


def _is_sentence(text: str) -> bool:
    plain = _MARKUP.sub("", text).strip()
    return ends_sentence(plain) and not plain.endswith("?")


def _drop_running_heads(pages: list[list[str]]) -> None:
    """A line at the same edge of most pages is kept once, and a page's number not at all."""
    for edge in (0, -1):
        lines = [_MARKUP.sub("", page[edge]).strip() if page else "" for page in pages]
        counts, seen = Counter(lines), set[str]()
        for page, line in zip(pages, lines, strict=True):
            is_running = line in seen and counts[line] * 2 > len(pages) and len(line) < _LONGEST_RUNNING_HEAD
            if page and (is_running or _PAGE_NUMBER.fullmatch(line)):
                del page[edge]
            seen.add(line)


def _join_cut_sentences(pages: list[list[str]]) -> None:
    """A sentence that runs on in the next column or on the next page belongs where it starts."""
    last: tuple[list[str], int] | None = None
    for page in pages:
        for at, block in enumerate(page):
            before = last[0][last[1]] if last else ""
            if last and block[0].islower() and before[0].isalnum() and (before[-1].isalnum() or before[-1] in ",-"):
                (_, end), *_ = sentence_spans(block.replace("\n", " "))
                last[0][last[1]], page[at] = f"{before} {block[:end]}", block[end:].strip()
            if page[at]:
                last = page, at


def _join_broken_words(text: str) -> str:
    """Only where the document has the whole word elsewhere, since "pre- and post-war" looks the same."""
    words = set(re.findall(r"[^\W\d_]+(?:-[^\W\d_]+)*", text.lower()))

    def whole(broken: re.Match[str]) -> str:
        return next((word for mark in ("", "-") if (word := mark.join(broken.groups())).lower() in words), broken[0])

    return _BROKEN_WORD.sub(whole, text)
