"""Takes out of a turn's findings what they visibly owe to a forgotten turn. It needs no model, so it cannot be held up.

This is only the first step: the turn is then read again without that context, which also catches what left no trace.
"""

import re
from collections.abc import Iterator
from typing import TypeVar

from factmill.agents.core.turns import Turn
from factmill.schemas import ExtractedClaim, ExtractedEntity, ExtractedRelation, Findings, ForgetRequest

ItemT = TypeVar("ItemT", ExtractedEntity, ExtractedRelation, ExtractedClaim, ForgetRequest)

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
# These hold the ontology's and the schema's words, not the speaker's.
_FIXED = {"type", "relation_type", "claim_type", "confidence_tier", "modality", "precision", "source_fragment_ids"}
_TIMES = {"valid_at", "invalid_at", "temporal_info"}


def without_borrowed(findings: Findings, own: str, forgotten: Turn | None) -> Findings:
    """`own` is the turn's text and its speaker's name. `forgotten` is None if its text is no longer known."""
    known = _words(own)
    lent = _words(f"{forgotten.speaker or ''} {forgotten.text}") - known if forgotten else set()
    # A name that the turn does not hold came from some context, and an earlier revision of this one may have had it.
    for entity in findings.entities:
        lent |= _words(entity.name) - known

    def kept(items: list[ItemT]) -> list[ItemT]:
        texts = (" ".join(_strings(item.model_dump(exclude=_FIXED | _TIMES))) for item in items)
        return [item for item, text in zip(items, texts, strict=True) if lent.isdisjoint(_words(text))]

    entities = kept(findings.entities)
    gone = {entity.name for entity in findings.entities} - {entity.name for entity in entities}
    return Findings(
        entities=entities,
        relations=[each for each in kept(findings.relations) if gone.isdisjoint((each.from_entity, each.to_entity))],
        claims=[each for each in kept(findings.claims) if gone.isdisjoint(each.involved_entities)],
        forget_requests=kept(findings.forget_requests),
        rejected=[each for each in findings.rejected if lent.isdisjoint(_words(" ".join(_strings(dict(each)))))],
        warnings=[each for each in findings.warnings if lent.isdisjoint(_words(each))],
        provenance=findings.provenance,
    )


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)
