"""The words in marked-up text. The three XML formats differ little here, so one set of tags serves all."""

import re
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element

from factmill.agents.documents.ir.dates import month_number
from factmill.schemas import PayloadTable

_PARAGRAPHS = {"p", "paragraph", "disp-quote", "boxed-text", "statement", "speech", "verse-group", "sec", "fn"}
_LINES = {"br", "break", "list", "list-item", "item", "def-item", "title", "caption", "verse-line", "tr", "attrib"}
_WORDS = {"td", "th", "term", "def", "label", "disp-formula", "footnote", "suffix", "speaker", "preformat", "code"}
# Inside these a paragraph is only a line, so that a list stays in one block with the words that lead to it.
_LISTS = {"list", "def-list", "fn"}
_NOT_TEXT = {"object-id", "annotation", "annotation-xml"}
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_NUMBER = re.compile(r"[-+−]?[0-9]+")
_XML_SPACE = re.compile(r"[ \t\r\n]+")
_TEX_BODY = re.compile(r"\\begin\{document\}(.*)", re.DOTALL)
# Control characters cannot occur in XML, so they are safe as marks of where a line or a paragraph ends.
_LINE, _PARAGRAPH = "\x01", "\x02"
_BREAKS = re.compile(r"[ \x01\x02]+")
_WIDEST, _MOST_CELLS = 100, 200_000

Elsewhere = Callable[[Element], bool]


def prose(element: Element | None, elsewhere: Elsewhere = lambda _: False) -> str:
    """Paragraphs with blank lines between them. An element for which `elsewhere` holds is left out."""
    if element is None:
        return ""
    words: list[str] = []
    _collect(element, elsewhere, words, in_list=False)
    return _BREAKS.sub(_plain_break, "".join(words)).strip()


def line(element: Element | None) -> str:
    """An element's words on one line."""
    return prose(element).replace("\n\n", " ").replace("\n", " ")


def lines(element: Element, path: str) -> list[str]:
    return [text for text in map(line, element.iterfind(path)) if text]


def first(element: Element, *paths: str) -> str | None:
    return next((text for path in paths for found in element.iterfind(path) if (text := line(found))), None)


def _collect(element: Element, elsewhere: Elsewhere, words: list[str], *, in_list: bool) -> None:
    if element.text:
        words.append(_XML_SPACE.sub(" ", element.text))
    for child in _one_rendering(element) if element.tag == "alternatives" else element:
        tag = child.tag
        if tag in _NOT_TEXT or elsewhere(child):
            words.append(" ")
        elif tag == "sup":
            words.append(_superscript(child, words[-1] if words else ""))
        elif tag == "tex-math":
            words.append(_formula(child.text or ""))
        else:
            edge = " " if tag in _WORDS else _LINE if tag in _LINES else ""
            if tag in _PARAGRAPHS:
                edge = " " if in_list else _PARAGRAPH
            words.append(edge)
            _collect(child, elsewhere, words, in_list=in_list or tag in _LISTS)
            words.append(edge)
        if child.tail:
            words.append(_XML_SPACE.sub(" ", child.tail))


def _one_rendering(alternatives: Element) -> list[Element]:
    worded = [child for child in alternatives if any(text.strip() for text in child.itertext())]
    return sorted(worded, key=lambda child: child.tag == "tex-math")[:1]


def _superscript(element: Element, before: str) -> str:
    """10<sup>6</sup> must not read as 106, nor a name run into the number of a reference."""
    text = _XML_SPACE.sub(" ", "".join(element.itertext()))
    if element.find("xref") is not None:
        return f" [{text.strip('[] ')}]"
    if _NUMBER.fullmatch(text):
        return text.translate(_RAISED)
    return f"^{text}" if before[-1:].isdigit() and text[:1].isdigit() else text


def _formula(tex: str) -> str:
    body = _TEX_BODY.search(tex)
    return _XML_SPACE.sub(" ", body[1].replace(r"\end{document}", "") if body else tex)


def _plain_break(match: re.Match[str]) -> str:
    return "\n\n" if _PARAGRAPH in match[0] else "\n" if _LINE in match[0] else " "


def read_table(table: Element) -> PayloadTable:
    """Cells keep their columns. One that spans several is repeated in a header, and else followed by blanks."""
    head = table.findall("thead/tr")
    body = [row for path in ("tr", "tbody/tr", "tfoot/tr") for row in table.iterfind(path)]
    if not head and body and all(cell.tag == "th" for cell in body[0]):
        head, body = body[:1], body[1:]
    levels = list(_grid(head, repeat=True))
    width = max(map(len, levels), default=0)
    columns = ([level[n] for level in levels if n < len(level) and level[n]] for n in range(width))
    return PayloadTable(
        caption=line(table.find("caption")),
        headers=[" ".join(dict.fromkeys(column)) for column in columns],
        rows=list(_grid(body, repeat=False)),
    )


def _grid(rows: list[Element], *, repeat: bool) -> Iterator[list[str]]:
    # For each column, the last row that a cell from above reaches.
    taken: dict[int, int] = {}
    total = 0
    for number, row in enumerate(rows):
        cells: list[str] = []
        for cell in row:
            while taken.get(len(cells), -1) >= number:
                cells.append("")
            # Spans could blow a small file up, so past a point they are ignored.
            modest = total + len(cells) < _MOST_CELLS
            text, last_row = line(cell), number + _span(cell, "rowspan") - 1
            for copy in range(_span(cell, "colspan") if modest else 1):
                taken[len(cells)] = last_row
                cells.append(text if copy == 0 or (repeat and len(text) <= _WIDEST) else "")
        total += len(cells)
        if total >= _MOST_CELLS:
            taken.clear()
        yield cells


def _span(cell: Element, name: str) -> int:
    value = cell.get(name, "1")
    return min(max(int(value), 1), _WIDEST) if re.fullmatch(r"[0-9]{1,6}", value) else 1


def numeric_date(element: Element | None, names: tuple[str, str, str]) -> str | None:
    """`YYYY-MM-DD`, or as much of it as the year, month and day in `names` give."""
    if element is None:
        return None
    year, month, day = (first(element, name) or "" for name in names)
    month = str(month_number(month) or month)
    if not month.isdigit():
        return year or None
    return year and f"{year}-{month:0>2}" + (f"-{day:0>2}" if day.isdigit() else "")
