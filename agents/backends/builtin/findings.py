"""Puts together what is found in a turn, with its evidence and dates."""

from collections.abc import Mapping, Sequence
from typing import Any

from factmill.agents.backends.builtin.claims import propose
from factmill.agents.backends.builtin.dater import BuiltinDater
from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.stance import Stance
from factmill.agents.backends.builtin.english.words import Referent
from factmill.agents.backends.builtin.entity_types import EntityTypes
from factmill.agents.backends.builtin.reading import Assertion, Reading, read
from factmill.agents.backends.builtin.relations import Found, RelationFinder
from factmill.agents.backends.builtin.terms import mark_terms
from factmill.agents.backends.local.models import LocalModels
from factmill.agents.core.calibration import calibrate
from factmill.agents.core.turns import Turn
from factmill.agents.temporal.dating import Dating, Question
from factmill.schemas import Evidence, ExtractedClaim, ExtractedEntity, ExtractedRelation, Findings, Ontology

_HEDGED_AT_MOST = 0.5


class Finder:
    """Blocks: use it on the models' thread."""

    def __init__(self, models: LocalModels, ontology: Ontology, dater: BuiltinDater) -> None:
        self._models = models
        self._dater = dater
        self._claim_types = ontology.claim_types
        self._entity_types = EntityTypes(ontology)
        self._relations = RelationFinder(ontology)

    def find(self, turn: Turn, earlier: Sequence[Turn], *, is_document: bool = False) -> Findings:
        reading = read(turn, earlier, self._models.tagger, is_document=is_document)
        around = {referent: _around(turn.text, words[0].start) for referent, words in reading.mentions.items()}
        types = self._entity_types.assign(around, self._models.entailment)
        if self._entity_types.open:
            types |= mark_terms(reading, self._entity_types, self._models.entailment)
        found = self._relations.find(reading.assertions, types, self._models.entailment)
        relations = [self._relation(each, turn, earlier) for each in found]
        claims: dict[str, ExtractedClaim] = {}
        for assertion in reading.assertions:
            stated = [each for each in found if each.assertion is assertion]
            if not _says_no_more(assertion, stated) and (claim := self._claim(assertion, types, turn, earlier)):
                claims.setdefault(claim.content, claim)
        used = {name for each in relations for name in (each.from_entity, each.to_entity)}
        used.update(name for claim in claims.values() for name in claim.involved_entities)
        return Findings(
            entities=_entities(reading, types, used, turn.text),
            relations=relations,
            claims=list(claims.values()),
            warnings=_language_warnings(reading),
        )

    def _relation(self, found: Found, turn: Turn, earlier: Sequence[Turn]) -> ExtractedRelation:
        fact, clause = found.kind.sentence(found.source.name, found.target.name), found.assertion.clause
        [dating] = self._dater.date_facts([Question(fact, turn, earlier, found.aside or (clause.start, clause.end))])
        if found.ends and not dating.invalid_at:
            # The one date of "I left Orbel in May" is its end.
            dating = dating.model_copy(update={"valid_at": None, "invalid_at": dating.valid_at, "ended": True})
        return ExtractedRelation(
            from_entity=found.source.name,
            to_entity=found.target.name,
            relation_type=found.kind.name,
            **_statement(found.assertion, found.stance, found.chance, dating, turn.text),
        )

    def _claim(
        self, assertion: Assertion, types: Mapping[Referent, str], turn: Turn, earlier: Sequence[Turn]
    ) -> ExtractedClaim | None:
        if not (proposition := propose(assertion)):
            return None
        involved = [
            referent.name for word in assertion.clause.words for referent in word.referents if referent in types
        ]
        focus = (assertion.clause.start, assertion.clause.end)
        [dating] = self._dater.date_facts([Question(proposition.content, turn, earlier, focus)])
        return ExtractedClaim(
            content=proposition.content,
            raw_expression=proposition.content,
            subject=proposition.subject,
            predicate=proposition.predicate,
            object=proposition.object,
            claim_type=proposition.claim_type if proposition.claim_type in self._claim_types else self._claim_types[0],
            involved_entities=list(dict.fromkeys(involved)),
            **_statement(assertion, assertion.stance, proposition.chance, dating, turn.text),
        )


def _around(text: str, at: int) -> str:
    return text[max(0, at - 120) : at + 160]


def _statement(assertion: Assertion, stance: Stance, chance: float, dating: Dating, text: str) -> dict[str, Any]:
    confidence = calibrate(round(min(chance, _HEDGED_AT_MOST if stance.hedged else 0.9), 2))
    return dating.statement_fields() | {
        "evidence": [_evidence(text, assertion.start, assertion.end)],
        "confidence": confidence.score,
        "confidence_tier": confidence.tier,
        "negated": stance.negated,
        "hedged": stance.hedged,
        "ended": dating.ended or stance.ended,
    }


def _evidence(text: str, start: int, end: int) -> Evidence:
    return Evidence(start=start, end=end, quote=text[start:end])


def _says_no_more(assertion: Assertion, relations: Sequence[Found]) -> bool:
    """Whether a claim would only repeat the clause's relations."""
    if all(found.aside for found in relations):
        return False
    words, verb = assertion.clause.words, assertion.clause.verb
    related = {referent for found in relations for referent in (found.source, found.target)}
    if any(word.is_thing and word.kind == "name" and word.referents[0] not in related for word in words):
        return False
    content = [word for word in words[verb:] if word.low.isalpha() and word.low not in lexicon.FUNCTION_WORDS]
    return len([word for word in content if not lexicon.is_adverb(word.low) and word.low not in _ASIDES]) <= len(
        {found.kind.name for found in relations if not found.aside}
    )


_ASIDES = lexicon.NUMBERS | lexicon.word_set("instead years year months month weeks end start used got new back")


def _entities(reading: Reading, types: Mapping[Referent, str], used: set[str], text: str) -> list[ExtractedEntity]:
    """One that only a pronoun points at counts when something is said of it."""
    entities = []
    for referent, words in reading.mentions.items():
        names = [word for word in words if word.kind == "name"]
        if referent in types and (names or referent.name in used):
            entities.append(
                ExtractedEntity(
                    name=referent.name,
                    type=types[referent],
                    aliases=referent.aliases if names else [],
                    evidence=[_evidence(text, word.start, word.end) for word in names or words[:1]],
                )
            )
    return sorted(entities, key=lambda entity: entity.evidence[0].start)


def _language_warnings(reading: Reading) -> list[str]:
    if not reading.foreign_sentences:
        return []
    part = "This text" if reading.foreign_sentences == reading.sentences else "Part of this text"
    return [
        f"{part} does not look like English and was skipped: the builtin model reads only English. "
        "For other languages set FACTMILL_MODEL to an LLM, such as openai:NAME, anthropic:NAME or ollama:NAME."
    ]
