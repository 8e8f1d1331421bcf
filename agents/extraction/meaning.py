"""Has a local entailment model check a small LLM's relations, which often have the right names and the wrong type."""

from typing import Protocol

from factmill.agents.extraction.passages import Passage
from factmill.schemas import ExtractedRelation, Findings, Ontology, Rejected, RelationType

# The least chance of a relation that holds; and of one that is over, to come or in doubt, which the model rates lower.
_LIKELY, _POSSIBLE = 0.5, 0.2
# The same for a type that the LLM did not choose.
_SURE = 0.8
# Above every chance, so that what cannot be checked stands.
_UNCHECKED = 2
# Characters on each side of its evidence that a relation is read with, for its pronouns.
_AROUND = 200
_NOT_SAID = "the source has these words, and does not say this"


class Verifier(Protocol):
    # Changes whenever its answers may.
    fingerprint: str

    async def chance(self, speaker: str, text: str, statement: str) -> float | None:
        """That the text says the statement. None for a language that it cannot read."""
        ...


async def check_meaning(verifier: Verifier, ontology: Ontology, passage: Passage, findings: Findings) -> None:
    """A relation that the source does not state gets a type that it does state, or is rejected. Its status stands."""
    types = {entity.name: entity.type for entity in findings.entities}
    for one in list(findings.relations):
        ends = types.get(one.from_entity), types.get(one.to_entity)
        fitting = [kind for kind in ontology.relation_types if _fits(kind, *ends)]
        holds = not (one.ended or one.hedged or one.modality == "planned")
        own = ontology.relations[one.relation_type]
        if own in fitting and await _chance(verifier, own, one, passage) >= (_LIKELY if holds else _POSSIBLE):
            continue
        at = findings.relations.index(one)
        del findings.relations[at]
        item = one.model_dump(include={"from_entity", "relation_type", "to_entity"})
        findings.rejected.append(Rejected(kind="relation", item=item, reason=_NOT_SAID))
        # The ontology's order decides: WORKS_AT comes before MEMBER_OF, which the same words imply.
        for kind in (kind for kind in fitting if kind.domain and kind.range and all(ends) and _is_checked(one)):
            if (_SURE if holds else _POSSIBLE) <= await _chance(verifier, kind, one, passage) < _UNCHECKED:
                findings.relations.insert(at, one.model_copy(update={"relation_type": kind.name, "properties": {}}))
                break


def _fits(kind: RelationType, source: str | None, target: str | None) -> bool:
    return all(
        not (given and allowed) or given in allowed for given, allowed in ((source, kind.domain), (target, kind.range))
    )


def _is_checked(relation: ExtractedRelation) -> bool:
    """What is denied, wished, imagined or reported asserts nothing."""
    return not relation.negated and relation.modality in ("asserted", "planned")


async def _chance(verifier: Verifier, kind: RelationType, relation: ExtractedRelation, passage: Passage) -> float:
    sentence, text = kind.sentence(relation.from_entity, relation.to_entity), _source(relation, passage)
    if sentence.rstrip(".") in text:
        return 1
    chance = await verifier.chance(passage.turn.speaker or "user", text, sentence) if _is_checked(relation) else None
    return _UNCHECKED if chance is None else chance


def _source(relation: ExtractedRelation, passage: Passage) -> str:
    """With the end of the turn before, if a name must come from there."""
    own = passage.turn.text[max(0, relation.evidence[0].start - _AROUND) : relation.evidence[-1].end + _AROUND]
    is_whole = all(name in own or name == passage.turn.speaker for name in (relation.from_entity, relation.to_entity))
    return own if is_whole or not passage.context else f"{passage.context[-1].text[-_AROUND:]} {own}"
