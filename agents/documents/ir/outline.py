"""A document before it is normalised: what an extractor or a reader hands to the builder."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from factmill.schemas import PayloadSection, PayloadTable

# Some words, and the start and end of the raw text that they stand for.
Piece = tuple[str, int, int]

CELL_SEPARATOR = " | "


@dataclass(slots=True)
class Part:
    """A block to be. A `paragraph` with blank lines in it, and any part that is too long, becomes several."""

    type: str
    text: str
    section: str | None = None
    meta: dict[str, Any] | None = None
    table: PayloadTable | None = None
    # Where `text` stands in the raw text, in order. A part without them is added to the end of the raw text.
    pieces: Sequence[Piece] = ()
    # What the structure says of it, such as a grade. Every claim from it gets these.
    properties: dict[str, Any] | None = None


@dataclass(slots=True)
class Outline:
    """`metadata` may give the document's `title`, `date` and `author`."""

    parts: list[Part] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    uri: str | None = None
    language: str | None = None


def add_sections(parts: list[Part], sections: Sequence[PayloadSection]) -> None:
    for section in sections:
        title, parents = section.title, section.parents
        name = title or (parents[-1] if parents else None)
        meta: dict[str, Any] = {"path": [*parents, title] if title else parents}
        if section.loinc:
            meta["loinc"] = section.loinc
        if title:
            parts.append(Part("heading", title, name, meta))
        if section.text:
            parts.append(Part("paragraph", section.text, name, meta))
        for table in section.tables:
            parts.append(table_part(table, name, meta))


def table_part(table: PayloadTable, section: str | None, meta: dict[str, Any]) -> Part:
    rows = map(CELL_SEPARATOR.join, (table.headers, *table.rows))
    text = "\n".join((captioned(table.label, table.caption), *rows, table.notes))
    return Part("table", text, section, meta | {"label": table.label, "uri": table.uri}, table)


def captioned(label: str | None, words: str) -> str:
    return f"{label.rstrip('.:')}: {words}" if label and words else label or words
