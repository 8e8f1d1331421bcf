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


@dataclass(slots=True)
class Outline:
    parts: list[Part] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    uri: str | None = None
    language: str | None = None

    def add_sections(self, sections: Sequence[PayloadSection]) -> None:
        add = self.parts.append
        for section in sections:
            title, parents = section.title, section.parents
            name = title or (parents[-1] if parents else None)
            meta: dict[str, Any] = {"path": [*parents, title] if title else parents}
            if section.loinc:
                meta["loinc"] = section.loinc
            if title:
                add(Part("heading", title, name, meta))
            if section.text:
                add(Part("paragraph", section.text, name, meta))
            for table in section.tables:
                self.add_table(table, name, meta)

    def add_table(self, table: PayloadTable, section: str | None, meta: dict[str, Any]) -> None:
        rows = map(CELL_SEPARATOR.join, (table.headers, *table.rows))
        text = "\n".join((captioned(table.label, table.caption), *rows, table.notes))
        self.parts.append(Part("table", text, section, meta | {"label": table.label, "uri": table.uri}, table))


def captioned(label: str | None, words: str) -> str:
    return f"{label.rstrip('.:')}: {words}" if label and words else label or words
