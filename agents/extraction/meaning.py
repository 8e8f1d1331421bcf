"""Has a local entailment model check a small LLM's relations, which often have the right names and the wrong link."""

from collections.abc import Sequence
from typing import Protocol

from factmill.agents.core.turns import Turn
from factmill.agents.extraction.passages import Passage
from factmill.schemas import ExtractedRelation, Findings, Ontology, Rejected

_NOT_SAID = "the source has these words, and does not say this"


class Verifier(Protocol):
    # Changes whenever its answers may.
    fingerprint: str

    async def verify(self, turn: Turn, earlier: Sequence[Turn], statements: Sequence[str]) -> Sequence[bool]:
        """For each statement, False if the turn does not say that it holds, held or will hold."""
        ...


async def check_meaning(verifier: Verifier, ontology: Ontology, passage: Passage, findings: Findings) -> None:
    """It only rejects. What is denied, wished, imagined or reported asserts nothing, and is left alone."""

    def sentence(relation: ExtractedRelation) -> str:
        return ontology.relations[relation.relation_type].sentence(relation.from_entity, relation.to_entity)

    doubted = [one for one in findings.relations if not one.negated and one.modality in ("asserted", "planned")]
    verdicts = await verifier.verify(passage.turn, passage.context, [*map(sentence, doubted)]) if doubted else []
    for relation, is_said in zip(doubted, verdicts, strict=True):
        if not is_said:
            findings.relations.remove(relation)
            item = relation.model_dump(include={"from_entity", "relation_type", "to_entity"})
            findings.rejected.append(Rejected(kind="relation", item=item, reason=_NOT_SAID))
