from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC
from functools import cached_property
from typing import Any

from factmill.agents.documents.ir.clinical import extract_clinical
from factmill.agents.documents.ir.dates import stated_date
from factmill.agents.documents.ir.guidelines import extract_guideline
from factmill.agents.documents.ir.lines import unwrap
from factmill.agents.documents.ir.literature import extract_literature
from factmill.agents.documents.ir.mapped_text import MappedText
from factmill.agents.documents.ir.outline import Outline, Part
from factmill.agents.documents.ir.own_readers import Reader, own_readers, read_own
from factmill.schemas import (
    DEFAULT_GROUP,
    AdapterDocumentPayload,
    Block,
    DocumentIR,
    ErrorCode,
    OwnPayload,
    RecordError,
    Table,
    digest,
)
from factmill.schemas.payloads import AnyPayload, as_payload, own_id

# An edit pays for its whole block, and several blocks share one reply of the model.
LONGEST_BLOCK = 4000


class IrBuilder:
    """Blocks longer than `max_block_length` are cut at lines, else sentences, else words.

    A document of more than `max_blocks` raises RecordError.
    """

    def __init__(self, max_block_length: int = LONGEST_BLOCK, max_blocks: int | None = None) -> None:
        self._longest = max_block_length
        self._most = max_blocks

    @cached_property
    def readers(self) -> dict[str, Reader]:
        """Those for the user's own payload types, as they were registered when first needed."""
        return own_readers()

    def build(
        self,
        *,
        doc_id: str | None = None,
        source: str | None = None,
        uri: str | None = None,
        text: str = "",
        blocks: Sequence[Part] = (),
        metadata: Mapping[str, Any] | None = None,
        provenance: Mapping[str, Any] | None = None,
        language: str | None = None,
        raw: AnyPayload | Mapping[str, Any] | None = None,
    ) -> DocumentIR:
        """The blocks are the paragraphs of `text`, then `blocks`, then those of the payload `raw`.

        Blocks that have `pieces` stand in for the paragraphs of `text`, and so does a payload that holds its words.
        Without a `doc_id`, the document is called by the payload's identifier, or else by a digest of its text.
        """
        if raw is not None:
            payload = as_payload(raw)
            outline = self._outline(payload)
            if text and _holds(outline.parts, text):
                text = ""
            blocks = [*blocks, *outline.parts] if blocks else outline.parts
            metadata = {**metadata, **outline.metadata} if metadata else outline.metadata
            provenance = {**provenance, **outline.provenance} if provenance else outline.provenance
            doc_id, source = doc_id or own_id(payload), source or payload.payload_type
            uri, language = uri or outline.uri, language or outline.language
        if text and not (blocks and blocks[0].pieces):
            blocks = [Part("paragraph", text, pieces=[(unwrap(text), 0, len(text))]), *blocks]
        mapped, raw_text, placed = _write(text, blocks)
        canonical, doc_id = mapped.text, doc_id or digest(raw_text)
        date = stated_date(metadata.get("date")) if metadata else None
        return DocumentIR(
            id=ir_id(DEFAULT_GROUP, None, doc_id),
            doc_id=doc_id,
            group_id=DEFAULT_GROUP,
            source=source or "text",
            uri=uri,
            language=language or "und",
            date=date and date.replace(tzinfo=date.tzinfo or UTC),
            text=canonical,
            raw_text=raw_text,
            blocks=self._blocks(canonical, placed),
            tables=[table for part, start, end in placed for table in _table(part, start, end)],
            span_map=mapped.span_map,
            metadata=dict(metadata or {}),
            provenance=dict(provenance or {}),
        )

    def _outline(self, payload: AnyPayload) -> Outline:
        return read_own(payload, self.readers) if isinstance(payload, OwnPayload) else extract(payload)

    def _blocks(self, text: str, placed: Sequence[tuple[Part, int, int]]) -> list[Block]:
        blocks = []
        for part, whole_start, whole_end in placed:
            for start, end in self._cut(text, whole_start, whole_end):
                words, meta = text[start:end], part.meta or {}
                if part.properties:
                    meta = meta | {"properties": part.properties}
                blocks.append(Block(type=part.type, text=words, start=start, end=end, section=part.section, meta=meta))
                if self._most and len(blocks) > self._most:
                    message = f"the document has more than {self._most:,} blocks; send it in parts"
                    raise RecordError(ErrorCode.TOO_LARGE, message)
        return blocks

    def _cut(self, text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
        if end - start <= self._longest:
            yield start, end
            return
        from semantic_text_splitter import TextSplitter

        for offset, words in TextSplitter(self._longest).chunk_indices(text[start:end]):
            yield start + offset, start + offset + len(words)


def ir_id(group_id: str, conversation_id: str | None, doc_id: str) -> str:
    return digest("document", group_id, conversation_id, doc_id)


def extract(raw: AdapterDocumentPayload) -> Outline:
    match raw.payload_type:
        case "pubmed" | "pmc" | "medrxiv":
            return extract_literature(raw)
        case "clinical_document" | "dailymed":
            return extract_clinical(raw)
        case "nice_guideline" | "uspstf_guideline":
            return extract_guideline(raw)


def _holds(parts: Sequence[Part], text: str) -> bool:
    return set(text.split()) <= {word for part in parts for word in part.text.split()}


def _write(text: str, parts: Sequence[Part]) -> tuple[MappedText, str, list[tuple[Part, int, int]]]:
    """The canonical text, the raw text, and where each part stands in the first."""
    mapped, raw, length = MappedText(), [text] if text else [], len(text)
    placed: list[tuple[Part, int, int]] = []
    for part in parts:
        if not part.text:
            continue
        if not (pieces := part.pieces):
            start = length + 2 if raw else 0
            length = start + len(part.text)
            pieces = [(part.text, start, length)]
            raw.append(part.text)
        ranges = mapped.write(pieces, divisible=part.type == "paragraph", verbatim=part.type == "code")
        placed += [(part, start, end) for start, end in ranges]
    return mapped, "\n\n".join(raw), placed


def _table(part: Part, start: int, end: int) -> Iterator[Table]:
    if table := part.table:
        meta = {"section": part.section, **(part.meta or {})}
        yield Table(caption=table.caption, headers=table.headers, rows=table.rows, start=start, end=end, meta=meta)
