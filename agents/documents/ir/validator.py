"""The rules that IR must meet."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from factmill.schemas import AdapterDocumentPayload, DocumentIR, OwnPayload
from factmill.schemas.errors import IrValidationError
from factmill.schemas.payloads import AnyPayload, as_payload

__all__ = ["IrValidationError", "IrValidator"]

_IDENTIFIERS = ("nct_id", "pmid", "pmcid", "doi", "setid", "uid", "id")
_NCT_ID = re.compile(r"NCT[0-9]{8}")


class IrValidator:
    def validate_document(self, document: DocumentIR, *, raw: AnyPayload | Mapping[str, Any] | None = None) -> None:
        """Raises IrValidationError. Given the payload, it also checks that the IR is true to it."""
        problems = [*_structure(document), *_span_map(document)]
        if raw is not None and not isinstance(payload := as_payload(raw), OwnPayload):
            problems += [*_identifiers(document, payload), *_contents(document, payload)]
        if problems:
            raise IrValidationError(problems)


def _structure(document: DocumentIR) -> Iterator[str]:
    if not document.doc_id:
        yield "the document has no doc_id"
    if not document.text:
        yield "the document has no text"
    reached = 0
    for index, block in enumerate(document.blocks):
        if not 0 <= block.start < block.end <= len(document.text):
            yield f"block {index} is empty or out of range"
        elif block.start < reached:
            yield f"block {index} starts before the one before it ends"
        elif block.text != document.text[block.start : block.end]:
            yield f"block {index} differs from its slice of the text"
        reached = block.end
    for index, table in enumerate(document.tables):
        if not 0 <= table.start < table.end <= len(document.text):
            yield f"table {index} is empty or out of range"


def _span_map(document: DocumentIR) -> Iterator[str]:
    raw_reached = reached = 0
    for index, span in enumerate(document.span_map):
        if not reached == span.canonical_start < span.canonical_end:
            yield f"span {index} does not go on from the one before it"
        elif not raw_reached <= span.raw_start <= span.raw_end <= len(document.raw_text):
            yield f"span {index} is out of order or out of range in the raw text"
        raw_reached, reached = span.raw_end, span.canonical_end
    if reached != len(document.text):
        yield "the span map does not end where the text does"


def _identifiers(document: DocumentIR, raw: AdapterDocumentPayload) -> Iterator[str]:
    for name in _IDENTIFIERS:
        if name not in type(raw).model_fields or not (value := getattr(raw, name)):
            continue
        if document.provenance.get(name) != value or document.metadata.get(name, value) != value:
            yield f"{name} differs from the payload's"


def _contents(document: DocumentIR, raw: AdapterDocumentPayload) -> Iterator[str]:
    def count(kind: str) -> int:
        return len({str(block.meta.get(kind)) for block in document.blocks if block.type == kind})

    if raw.payload_type == "pubmed" and document.provenance.get("mesh_terms") != raw.mesh_terms:
        yield "the MeSH terms differ from the payload's"
    if raw.payload_type == "clinical_document":
        if not _NCT_ID.fullmatch(raw.nct_id):
            yield "nct_id must be NCT and 8 digits"
        if document.metadata.get("nct_id") is None:
            yield "a trial needs its nct_id in the metadata"
        if _NCT_ID.fullmatch(document.doc_id) and document.doc_id != raw.nct_id:
            yield "doc_id names another trial than the payload does"
        if document.metadata.get("eligibility") != raw.eligibility:
            yield "the eligibility criteria differ from the payload's"
        if count("arm") != len(raw.arms):
            yield "the arms differ from the payload's"
    if raw.payload_type == "pmc" or raw.payload_type == "dailymed":
        named = {block.section for block in document.blocks}
        if any(section.title not in named for section in raw.sections if any(map(str.isalnum, section.title or ""))):
            yield "a section of the payload is missing"
    guideline = raw if raw.payload_type == "nice_guideline" or raw.payload_type == "uspstf_guideline" else None
    if guideline and count("recommendation") != len(guideline.recommendations):
        yield "the recommendations differ from the payload's"
