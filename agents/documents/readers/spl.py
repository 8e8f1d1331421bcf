"""A drug label in Structured Product Labeling, as DailyMed serves it."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from factmill.agents.documents.readers.markup import first, line, prose, read_table
from factmill.schemas import PayloadSection, PayloadTable


def read_spl(document: Element) -> dict[str, Any]:
    products = [
        name
        for tag in ("manufacturedProduct", "manufacturedMedicine")
        for product in document.iter(tag)
        if (name := _product(product))
    ]
    day = (_attribute(document, "effectiveTime", "value") or "")[:8]
    return {
        "payload_type": "dailymed",
        "setid": _attribute(document, "setId", "root"),
        "title": first(document, "title") or next(iter(products), ""),
        "version": _attribute(document, "versionNumber", "value") or "",
        "date": "-".join(filter(None, (day[:4], day[4:6], day[6:]))) or None,
        "labeler": first(document, "author/assignedEntity/representedOrganization/name"),
        "products": list(dict.fromkeys(products)),
        "sections": [
            section
            for element in document.iterfind("component/structuredBody/component/section")
            for section in _sections(element, [])
        ],
    }


def _attribute(element: Element, path: str, name: str) -> str | None:
    return next((found.get(name) for found in element.iterfind(path)), None)


def _product(product: Element) -> str | None:
    name, generic = first(product, "name"), first(product, "asEntityWithGeneric/genericMedicine/name")
    return f"{name} ({generic})" if name and generic and name.lower() != generic.lower() else name


def _sections(section: Element, parents: list[str]) -> Iterator[PayloadSection]:
    tables: list[PayloadTable] = []

    def is_table(child: Element) -> bool:
        if child.tag == "table":
            tables.append(read_table(child))
        return child.tag == "table"

    bodies = (*section.iterfind("text"), *section.iterfind("excerpt/highlight/text"))
    text = "\n\n".join(filter(None, (prose(body, is_table) for body in bodies)))
    loinc, title = _attribute(section, "code", "code"), line(section.find("title")) or None
    if title is None and (text or tables) and not parents:
        title = _attribute(section, "code", "displayName")
    if title or text or tables:
        yield PayloadSection(title=title, text=text, parents=parents, loinc=loinc, tables=tables)
    for child in section.iterfind("component/section"):
        yield from _sections(child, [*parents, title] if title else parents)
