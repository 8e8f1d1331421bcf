"""Has a local entailment model see to a small LLM's relations, which have the right names and a wrong type or none."""

from dataclasses import dataclass
from itertools import permutations
from typing import Protocol

from factmill.agents.extraction.passages import Passage
from factmill.schemas import ExtractedClaim, ExtractedRelation, Findings, Ontology, Rejected, RelationType
from factmill.schemas.extraction import Statement

# The least chance of a type that the LLM chose; of one that it did not; and of what is over, to come or in doubt.
_LIKELY, _SURE, _POSSIBLE = 0.5, 0.7, 0.2
# Characters on each side of its evidence that a statement is read with, for its pronouns.
_AROUND = 200
_MOST_NAMES = 4
_NOT_SAID = "the source has these words, and does not say this"


class Verifier(Protocol):
    # Changes whenever its answers may.
    fingerprint: str

    async def chance(self, speaker: str, text: str, statement: str) -> float | None:
        """That the text says the statement. None for a language that it cannot read."""
        ...


async def check_meaning(verifier: Verifier, ontology: Ontology, passage: Passage, findings: Findings) -> None:
    """Rejects a relation that the source does not state, and gives a fact the type that it does. No status changes."""
    reader = _Reader(verifier, ontology, passage, {entity.name: entity.type for entity in findings.entities})
    for one in [one for one in findings.relations if not await reader.upholds(one)]:
        findings.relations.remove(one)
        item = one.model_dump(include={"from_entity", "relation_type", "to_entity"})
        findings.rejected.append(Rejected(kind="relation", item=item, reason=_NOT_SAID))
        _add(await reader.typed(one, [one.from_entity, one.to_entity]), findings)
    for claim in [claim for claim in findings.claims if not claim.attribute]:
        if _add(await reader.typed(claim, claim.involved_entities[:_MOST_NAMES]), findings):
            findings.claims.remove(claim)


def _add(relations: list[ExtractedRelation], findings: Findings) -> bool:
    """False if each of them joins two names that are joined already."""
    linked = [{one.from_entity, one.to_entity} for one in findings.relations]
    findings.relations += [one for one in relations if {one.from_entity, one.to_entity} not in linked]
    return len(findings.relations) > len(linked)


@dataclass(frozen=True, slots=True)
class _Reader:
    verifier: Verifier
    ontology: Ontology
    passage: Passage
    types: dict[str, str]

    async def upholds(self, one: ExtractedRelation) -> bool:
        kind = self.ontology.relations[one.relation_type]
        if not self._fits(kind, one.from_entity, one.to_entity):
            return False
        chance = await self._chance(one, kind, one.from_entity, one.to_entity)
        holds = not (one.ended or one.hedged or one.modality == "planned")
        return chance is None or chance >= (_LIKELY if holds else _POSSIBLE)

    async def typed(self, one: ExtractedRelation | ExtractedClaim, names: list[str]) -> list[ExtractedRelation]:
        """From its subject to each other name, the first type that fits and is said."""
        found: dict[frozenset[str], ExtractedRelation] = {}
        subject = one.subject if isinstance(one, ExtractedClaim) else one.from_entity
        typed = (kind for kind in self.ontology.relation_types if kind.domain and kind.range)
        # Nearly any link with a person implies KNOWS, and with a place VISITED.
        for kind in (kind for kind in typed if not (kind.symmetric or kind.occasion)):
            for ends in permutations([name for name in names if name in self.types], 2):
                is_open = ends[0] in subject and frozenset(ends) not in found and self._fits(kind, *ends)
                if is_open and await self._is_its_type(one, kind, *ends):
                    fields = {name: getattr(one, name) for name in Statement.model_fields if name != "properties"}
                    found[frozenset(ends)] = ExtractedRelation(
                        from_entity=ends[0], relation_type=kind.name, to_entity=ends[1], **fields
                    )
        relations = list(found.values())
        return [relations[0].model_copy(update={"content": one.content})] if len(relations) == 1 else relations

    async def _is_its_type(self, one: ExtractedRelation | ExtractedClaim, kind: RelationType, *ends: str) -> bool:
        """The source must say it, and so must the LLM's sentence: else it would be a further fact."""
        least, sentence = _POSSIBLE if one.ended else _SURE, kind.sentence(*ends)
        if (await self._chance(one, kind, *ends) or 0) < least:
            return False
        return (await self.verifier.chance(self.passage.turn.speaker or "user", one.content, sentence) or 0) >= least

    def _fits(self, kind: RelationType, source: str, target: str) -> bool:
        ends = ((self.types.get(source), kind.domain), (self.types.get(target), kind.range))
        return all(not (given and allowed) or given in allowed for given, allowed in ends)

    async def _chance(self, one: Statement, kind: RelationType, source: str, target: str) -> float | None:
        """None for what is denied, wished, imagined or reported, which asserts nothing."""
        if one.negated or one.modality not in ("asserted", "planned"):
            return None
        turn, context, sentence = self.passage.turn, self.passage.context, kind.sentence(source, target)
        text = turn.text[max(0, one.evidence[0].start - _AROUND) : one.evidence[-1].end + _AROUND]
        if context and not all(name in text or name == turn.speaker for name in (source, target)):
            text = f"{context[-1].text[-_AROUND:]} {text}"
        return 1 if sentence.rstrip(".") in text else await self.verifier.chance(turn.speaker or "user", text, sentence)
