"""Entities, relations and claims from the local models."""

import re
from collections.abc import Sequence
from itertools import permutations

from factmill.agents.builtin.dater import BuiltinDater
from factmill.agents.builtin.local import LocalModels
from factmill.agents.builtin.sentences import sentence_spans
from factmill.agents.calibration import calibrate
from factmill.agents.dates.dating import Question
from factmill.agents.extraction.passages import Passage
from factmill.schemas import (
    Evidence,
    ExtractedClaim,
    ExtractedEntity,
    ExtractedRelation,
    Findings,
    Ontology,
    Provenance,
    RecordError,
    digest,
)

PROVENANCE = Provenance(model="builtin", template_id="builtin-extraction", template_version="1")


class BuiltinExtractor:
    def __init__(self, models: LocalModels, ontology: Ontology, dater: BuiltinDater) -> None:
        self._models = models
        self._ontology = ontology
        self._dater = dater
        self._types = {kind.ner_label: kind.name for kind in reversed(ontology.entity_types)}
        self.fingerprint = digest(PROVENANCE.model_dump(), ontology.fingerprint, dater.fingerprint)

    async def extract(self, passages: Sequence[Passage]) -> list[Findings | RecordError]:
        return [await self._models.run(self._read, passage) for passage in passages]

    def _read(self, passage: Passage) -> Findings:
        turn = passage.turn
        findings = Findings(provenance=PROVENANCE)
        for start, end in sentence_spans(turn.text):
            sentence = turn.text[start:end]
            evidence = [Evidence(start=start, end=end, quote=sentence)]
            types = {}
            for name in self._models.tagger.names([sentence])[0]:
                if name.label in self._types:
                    quote = sentence[name.start : name.end]
                    types[quote] = self._types[name.label]
                    where = Evidence(start=start + name.start, end=start + name.end, quote=quote)
                    findings.entities.append(ExtractedEntity(name=quote, type=types[quote], evidence=[where]))
            if turn.speaker and re.search(r"\bI\b", sentence) and "PER" in self._types:
                sentence = re.sub(r"\bI\b", turn.speaker.replace("\\", r"\\"), sentence)
                types[turn.speaker] = self._types["PER"]
            if types and not sentence.endswith("?"):
                findings.claims.append(ExtractedClaim(content=sentence, raw_expression=sentence, evidence=evidence))
            for source, target in permutations(types, 2):
                kinds = [k for k in self._ontology.relation_types if k.range and k.allows(types[source], types[target])]
                chances = self._models.entailment.entails([(sentence, k.sentence(source, target)) for k in kinds])
                if chances and (best := max(chances)) > 0.8:
                    kind, confidence = kinds[chances.index(best)], calibrate(best)
                    question = Question(kind.sentence(source, target), turn, passage.context, focus=(start, end))
                    findings.relations.append(
                        ExtractedRelation(
                            from_entity=source,
                            to_entity=target,
                            relation_type=kind.name,
                            evidence=evidence,
                            confidence=confidence.score,
                            confidence_tier=confidence.tier,
                            **self._dater.date_facts([question])[0].statement_fields(),
                        )
                    )
        return findings
