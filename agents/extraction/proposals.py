"""The relations that a claim's sentence might state, going by the types of its names."""

import re
from collections.abc import Iterator
from itertools import permutations
from typing import Any

from factmill.agents.core.calibration import calibrate
from factmill.agents.extraction.premises import is_stated_plainly
from factmill.agents.extraction.quotes import SearchableText
from factmill.agents.extraction.roles import NAME, same_person
from factmill.agents.extraction.status import Status, corrected
from factmill.agents.extraction.support import I_OR_ME, Support, Unsupported
from factmill.agents.temporal.phrases import find_time_phrases
from factmill.schemas import ExtractedClaim, ExtractedRelation, Findings, Ontology

_INHERITED = {"evidence", "modality", "hedged", "valid_at", "invalid_at", "precision", "ended"}
_UNDATED = {"valid_at": None, "invalid_at": None, "precision": "unknown"}
_MOST_NAMES = 6
# The word before a name that the reply does not list tells what it is, as a `ner_label`.
_LABELS = dict.fromkeys(("in", "to", "visited"), "LOC") | dict.fromkeys(("at", "joined", "quit", "founded"), "ORG")
_UNLISTED_NAME = re.compile(rf"\b({'|'.join(_LABELS)}) (?:the )?({NAME}(?:(?:['’]s| of) {NAME})?)(?![\w'’])")


def proposals(
    claim: ExtractedClaim, findings: Findings, support: Support, ontology: Ontology
) -> Iterator[ExtractedRelation]:
    """Unchecked relations to each name in the claim that no relation points to yet, in the ontology's order."""
    related = {relation.to_entity for relation in findings.relations if not relation.hedged}
    types = _names(claim, findings, support, ontology)
    confidence = calibrate(label="medium")
    for source, target in permutations(list(types)[:_MOST_NAMES], 2):
        if target in related or not support.mention(target):
            continue
        if not (fields := _fields(claim, source, target, support)):
            continue
        for kind in ontology.relation_types:
            if kind.domain and kind.range and kind.allows(types[source], types[target]):
                relation = ExtractedRelation(
                    from_entity=source,
                    relation_type=kind.name,
                    to_entity=target,
                    confidence=confidence.score,
                    confidence_tier=confidence.tier,
                    **fields,
                )
                # The entailment model cannot tell the direction between two of a type.
                if types[source] != types[target] or is_stated_plainly(relation, kind, support):
                    yield relation


def _names(claim: ExtractedClaim, findings: Findings, support: Support, ontology: Ontology) -> dict[str, str]:
    """The claim's names, each with its type."""
    words = SearchableText(f"{claim.subject}. {claim.content}")
    types = {one.name: one.type for one in findings.entities if words.name(one.name)}
    by_label = {kind.ner_label: kind.name for kind in reversed(ontology.entity_types)}
    if "PER" in by_label and I_OR_ME.search(claim.evidence[0].quote):
        types.setdefault(support.speaker, by_label["PER"])
    times = [(phrase.start, phrase.end) for phrase in find_time_phrases(claim.content)]
    for found in _UNLISTED_NAME.finditer(claim.content):
        name, kind = found[2], by_label.get(_LABELS[found[1]])
        is_time = any(start < found.end() and found.start(2) < end for start, end in times)
        if kind and not is_time and not any(same_person(name, listed) for listed in types):
            types.setdefault(support.who(name), kind)
    return types


def _fields(claim: ExtractedClaim, source: str, target: str, support: Support) -> dict[str, Any] | None:
    """What a relation between the two takes from the claim. None if the claim cannot state one."""
    quote = claim.evidence[0]
    try:
        support.check_subject(source, target, quote)
    except Unsupported:
        return None
    fields = claim.model_dump(include=_INHERITED)
    if not claim.ended and corrected(Status(), claim.content, quote.quote, target, is_relation=True).ended:
        # The day on which she quit is the day on which the relation ended.
        fields |= {"ended": True, "valid_at": None, "invalid_at": claim.valid_at}
    is_main = source == claim.subject or any(role.holder == source for role in support.roles)
    return fields if is_main else fields | _UNDATED
