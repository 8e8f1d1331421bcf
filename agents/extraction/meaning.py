"""Has a local entailment model check a small LLM's relations, which often have the right names and the wrong link."""

from typing import Protocol

from factmill.agents.extraction.passages import Passage
from factmill.schemas import ExtractedRelation, Findings, Ontology, Rejected

# The least chance of a relation that holds; and of one that is over, to come or in doubt, which the model rates lower.
_LIKELY, _POSSIBLE = 0.5, 0.2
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
    """It only rejects. What is denied, wished, imagined or reported asserts nothing, and is left alone."""
    speaker = passage.turn.speaker or "user"
    for one in [one for one in findings.relations if not one.negated and one.modality in ("asserted", "planned")]:
        sentence = ontology.relations[one.relation_type].sentence(one.from_entity, one.to_entity)
        text = _source(one, passage)
        chance = None if sentence.rstrip(".") in text else await verifier.chance(speaker, text, sentence)
        holds = not (one.ended or one.hedged or one.modality == "planned")
        if chance is not None and chance < (_LIKELY if holds else _POSSIBLE):
            findings.relations.remove(one)
            item = one.model_dump(include={"from_entity", "relation_type", "to_entity"})
            findings.rejected.append(Rejected(kind="relation", item=item, reason=_NOT_SAID))


def _source(relation: ExtractedRelation, passage: Passage) -> str:
    """With the end of the turn before, if a name must come from there."""
    own = passage.turn.text[max(0, relation.evidence[0].start - _AROUND) : relation.evidence[-1].end + _AROUND]
    is_whole = all(name in own or name == passage.turn.speaker for name in (relation.from_entity, relation.to_entity))
    return own if is_whole or not passage.context else f"{passage.context[-1].text[-_AROUND:]} {own}"
