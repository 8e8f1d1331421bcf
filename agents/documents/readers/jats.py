"""A JATS or NLM `article`, as PubMed Central and publishers serve it."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from factmill.agents.documents.readers.markup import first, line, lines, numeric_date, prose, read_table
from factmill.schemas import PayloadFigure, PayloadSection, PayloadTable

# Each kind of section, and what it is called when it has no title.
_SECTIONS = {"sec": None, "ack": "Acknowledgements", "app": "Appendix", "notes": None, "glossary": "Glossary"}
_SET_APART = {"table-wrap", "fig", "ref-list"}
_SPACE_BEFORE_STOP = re.compile(r" (?=[,.;:)\]])|(?<=[(\[]) ")


def jats_ids(ids: list[Element]) -> dict[str, str | None]:
    """The identifiers among an article's `article-id` elements."""
    given = {element.get("pub-id-type"): line(element) or None for element in reversed(ids)}
    pmcid = given.get("pmcid") or given.get("pmc")
    return {"pmcid": pmcid and "PMC" + pmcid.removeprefix("PMC"), "doi": given.get("doi"), "pmid": given.get("pmid")}


def read_jats(article: Element) -> dict[str, Any]:
    meta = next(article.iterfind("front/article-meta"), Element("article-meta"))
    abstracts = [section for abstract in meta.iterfind("abstract") for section in _abstract(abstract)]
    # Reviews and replies come as sub-articles. They are other people's words, and are not read.
    matter = [child for child in article if child.tag in ("body", "back", "floats-group", "floats-wrap")]
    return {
        "payload_type": "pmc",
        **jats_ids(meta.findall("article-id")),
        "title": ": ".join(lines(meta, "title-group/article-title") + lines(meta, "title-group/subtitle")),
        "abstract": "\n\n".join(section.text for section in abstracts if section.text),
        "abstract_sections": abstracts,
        "authors": [name for name in map(_author, meta.iterfind("contrib-group/contrib")) if name],
        "keywords": lines(meta, "kwd-group/kwd"),
        "language": (article.get("lang") or "en").lower(),
        "journal": first(article, "front/journal-meta//journal-title"),
        "pubdate": _published(meta),
        "sections": [section for part in matter for section in _sections(part, None, [])],
        "figures": [_figure(figure) for part in (meta, *matter) for figure in part.iter("fig")],
        "references": [_reference(cited) for part in matter for cited in part.iter("ref")],
    }


def _abstract(abstract: Element) -> Iterator[PayloadSection]:
    return _sections(abstract, _title(abstract) or "Abstract", [])


def _sections(element: Element, title: str | None, parents: list[str]) -> Iterator[PayloadSection]:
    """The section, with none of its subsections' words, and then those subsections."""
    children: list[Element] = []
    tables: list[PayloadTable] = []
    heading = [element.find("label"), element.find("title")]

    def elsewhere(child: Element) -> bool:
        if child.tag in _SECTIONS:
            children.append(child)
        elif child.tag in _SET_APART:
            tables.extend(table for wrap in child.iter("table-wrap") for table in _tables(wrap))
        return child.tag in _SECTIONS or child.tag in _SET_APART or child in heading

    text = prose(element, elsewhere)
    if title or text or tables:
        yield PayloadSection(title=title, text=text, parents=parents, tables=tables)
    for child in children:
        yield from _sections(child, _title(child) or _SECTIONS[child.tag], [*parents, title] if title else parents)


def _title(section: Element) -> str | None:
    return first(section, "title", "label")


def _tables(wrap: Element) -> Iterator[PayloadTable]:
    grids = [*wrap.iterfind("table"), *wrap.iterfind("alternatives/table")]
    described = {
        "label": first(wrap, "label"),
        "caption": line(wrap.find("caption")),
        "uri": _picture(wrap),
        "notes": prose(wrap, lambda child: child in grids or (child.tag in ("label", "caption") and child in wrap)),
    }
    for number, table in enumerate([read_table(grid) for grid in grids] or [PayloadTable()]):
        yield table if number else table.model_copy(update=described)


def _figure(figure: Element) -> PayloadFigure:
    label = figure.find("label")
    caption = prose(figure, lambda child: child is label or child.tag in ("table-wrap", "fig", "permissions"))
    return PayloadFigure(label=line(label) or None, caption=caption, uri=_picture(figure))


def _picture(element: Element) -> str | None:
    return next((graphic.get("href") for graphic in element.iter("graphic")), None)


def _reference(cited: Element) -> dict[str, str | None]:
    # A structured citation has no spaces between its fields.
    words = " ".join(text for child in cited if child.tag != "label" for text in child.itertext())
    return {"label": first(cited, "label"), "citation": _SPACE_BEFORE_STOP.sub("", " ".join(words.split()))}


def _author(contributor: Element) -> str | None:
    if contributor.get("contrib-type", "author") != "author":
        return None
    if (group := contributor.find("collab")) is not None:
        return prose(group, lambda child: child.tag == "contrib-group")
    names = (first(contributor, ".//given-names"), first(contributor, ".//surname"))
    return " ".join(filter(None, names)) or first(contributor, "string-name")


def _published(meta: Element) -> str | None:
    """The earliest of the most exact dates. The day that PubMed Central released it is not one."""
    dates = [
        date
        for element in meta.iterfind("pub-date")
        if not (element.get("pub-type") or element.get("date-type") or "").startswith(("pmc-", "nihms-"))
        and (date := numeric_date(element, ("year", "month", "day")))
    ]
    return min(dates, key=lambda date: (-len(date), date), default=None)
