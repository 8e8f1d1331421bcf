"""mammoth gives a Word file's structure as HTML, with tracked changes accepted. This writes that as Markdown."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.parsers.expat import ExpatError

import mammoth

from factmill.streams.files.converters import Converted, Unreadable, escaped, page_mark

_MOST_XML_BYTES = 50_000_000
# These two noncharacters stand for a break that the writer made, and one where Word last ended a page.
_BREAK, _LAID_OUT = "\ufdd0", "\ufdd1"
_MARKS = {rb'<w:br w:type="page"\s*/>': _BREAK, rb"<w:lastRenderedPageBreak\s*/>": _LAID_OUT}
_STYLES = "p.Title => h1:fresh\np[style-name='Title'] => h1:fresh"
_RAISED = str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")
# Every file that python-docx writes claims this date.
_TEMPLATES_DATE = "2013-12-23T23:15:00Z"
_LINE, _LINES_ON_A_PAGE = 80, 45


def read(data: bytes) -> Converted:
    try:
        source = zipfile.ZipFile(io.BytesIO(data))
        html = mammoth.convert_to_html(
            _text_parts(source), style_map=_STYLES, include_embedded_style_map=False, convert_image=lambda image: []
        ).value
        blocks = list(_blocks(fromstring(f"<body>{html}</body>")))
        about = fromstring(source.read(name) if (name := "docProps/core.xml") in source.namelist() else "<none/>")
    except (zipfile.BadZipFile, zlib.error, ExpatError, ParseError, OSError, KeyError, ValueError) as error:
        raise Unreadable(f"is a damaged Word file: {str(error)[:200]}.") from None
    if not any(letter.isalnum() for block in blocks for letter in block):
        raise Unreadable("has no text. If it holds scanned pages, run OCR on them first.")
    saved = about.findtext("{*}modified")
    metadata = {"title": about.findtext("{*}title"), "date": None if saved == _TEMPLATES_DATE else saved}
    return Converted("\n\n".join(_paged(blocks)), {name: value for name, value in metadata.items() if value})


def _text_parts(source: zipfile.ZipFile) -> io.BytesIO:
    """The file without its pictures, and with its page breaks as text, which mammoth would drop."""
    parts = [part for part in source.infolist() if part.filename.endswith((".xml", ".rels"))]
    if any(part.flag_bits & 1 for part in parts):
        raise Unreadable("is encrypted. Save a copy without its password.")
    if sum(part.file_size for part in parts) > _MOST_XML_BYTES:
        raise Unreadable(f"unpacks to more than {_MOST_XML_BYTES:,} bytes. Send it in parts.")
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as marked:
        for part in parts:
            xml = source.read(part)
            for pattern, mark in _MARKS.items():
                xml = re.sub(pattern, f"<w:t>{mark}</w:t>".encode(), xml)
            marked.writestr(part.filename, xml)
    return copy


def _blocks(parent: Element) -> Iterator[str]:
    for element in parent:
        if element.tag == "table":
            yield _table(element)
        elif element.tag in ("ul", "ol"):
            if any(item.get("id", "").startswith(("footnote-", "endnote-")) for item in element):
                yield page_mark(0)
            yield from (f"- {_words(item, nested=False).strip()}" for item in element.iter("li"))
        elif re.fullmatch("h[1-6]", element.tag):
            yield f"{'#' * int(element.tag[1])} {' '.join(_words(element).split())}"
        else:
            yield "\\\n".join(line.strip() for line in _words(element).split("\n") if line.strip())


def _words(element: Element, *, nested: bool = True) -> str:
    text = escaped(element.text or "")
    for child in element:
        inner = _words(child, nested=nested)
        if child.get("href", "").startswith(("#footnote-", "#endnote-")) or (child.tag in ("ul", "ol") and not nested):
            inner = ""
        elif child.tag == "s" and inner.strip():
            inner = f"~~{inner}~~"
        elif child.tag == "sup" and re.fullmatch(r"\\?[-+]?\d+", inner):
            inner = inner.removeprefix("\\").translate(_RAISED)
        elif child.tag in ("p", "li", "td", "th", "br") or re.fullmatch("h[1-6]", child.tag):
            inner += "\n"
        text += inner + escaped(child.tail or "")
    return text


def _table(table: Element) -> str:
    """A cell that spans rows is repeated in each, so that every value stays under its heading."""
    rows = [*table.findall("thead/tr"), *table.findall("tr"), *table.findall("tbody/tr")]
    grid: list[dict[int, str]] = [{} for _ in rows]
    for number, row in enumerate(rows):
        column = 0
        for cell in row:
            while column in grid[number]:
                column += 1
            words, width = " ".join(_words(cell).split()), int(cell.get("colspan", 1))
            for below in grid[number : number + int(cell.get("rowspan", 1))]:
                below |= dict.fromkeys(range(column, column + width), "") | {column: words}
                words = words.replace(_BREAK, "").replace(_LAID_OUT, "")
    width = max((max(cells, default=0) + 1 for cells in grid), default=0)
    lines = [f"| {' | '.join(cells.get(column, '') for column in range(width))} |" for cells in grid]
    # Word notes a page's end in every cell of the row that it cuts.
    lines = [line.replace(_LAID_OUT, "") + _LAID_OUT * (_LAID_OUT in line) for line in lines]
    return "\n".join([*lines[:1], "|" + " --- |" * width, *lines[1:]]) if lines else ""


def _paged(blocks: list[str]) -> Iterator[str]:
    """A Word file has pages only once it is laid out. Where it does not record them, no page is claimed."""
    whole = "\n".join(blocks)
    lengths = (sum(len(line) // _LINE + 2 for line in page.split("\n")) for page in whole.split(_BREAK))
    has_pages = _LAID_OUT in whole or max(lengths) <= _LINES_ON_A_PAGE
    page, marked, is_fresh = 1, 0, False
    for block in blocks:
        starts_on = 0
        for piece in re.split(f"([{_BREAK}{_LAID_OUT}])", block):
            if piece in (_BREAK, _LAID_OUT):
                # Word also notes the end of a page that a break has just ended.
                page, is_fresh = page + (piece == _BREAK or not is_fresh), piece == _BREAK
            elif piece.strip("#- \\\n"):
                starts_on, is_fresh = starts_on or page, False
        if block == page_mark(0):
            has_pages = False
        if has_pages and starts_on > marked:
            yield page_mark(marked := starts_on)
        if starts_on:
            yield block.replace(_BREAK, " ").replace(_LAID_OUT, "").strip()
