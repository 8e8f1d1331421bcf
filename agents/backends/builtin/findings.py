"""Puts together what is found in a turn, with its evidence and dates."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC
from functools import partial
from typing import Any

from factmill.agents.backends.builtin.attributes import find_attribute
from factmill.agents.backends.builtin.claims import Proposition, propose, with_dates
from factmill.agents.backends.builtin.dater import BuiltinDater
from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.rendering import as_sentence
from factmill.agents.backends.builtin.english.stance import Stance
from factmill.agents.backends.builtin.english.words import Referent, Word
from factmill.agents.backends.builtin.entity_types import EntityTypes, tell_places_from_firms
from factmill.agents.backends.builtin.own_relations import root
from factmill.agents.backends.builtin.reading import Assertion, Reading, TurnReader
from factmill.agents.backends.builtin.relations import Found, RelationFinder
from factmill.agents.backends.builtin.salience import salience
from factmill.agents.backends.builtin.selection import Selector
from factmill.agents.backends.builtin.terms import mark_terms
from factmill.agents.backends.local.models import LocalModels
from factmill.agents.core.calibration import calibrate
from factmill.agents.core.turns import Turn
from factmill.agents.temporal.dating import Dating, Question
from factmill.agents.temporal.mentions import Episode, TimeMention
from factmill.agents.temporal.standing_alone import as_date
from factmill.schemas import (
    Evidence,
    ExtractedClaim,
    ExtractedEntity,
    ExtractedRelation,
    Findings,
    ForgetRequest,
    Ontology,
)

_HEDGED_AT_MOST = 0.5


class Finder:
    """Blocks: use it inside `LocalModels.run`."""

    def __init__(self, models: LocalModels, ontology: Ontology, dater: BuiltinDater) -> None:
        self._models = models
        self._dater = dater
        self._claim_types = ontology.claim_types
        self._entity_types = EntityTypes(ontology)
        self._relations = RelationFinder(ontology, self._entity_types.values)

    def find(self, turn: Turn, earlier: Sequence[Turn], *, is_document: bool = False) -> Findings:
        reader = TurnReader(self._models.tagger, self._entity_types.vocabulary, is_document=is_document)
        reading = reader.read(turn, earlier)
        types = self._types(reading, turn.text)
        found = self._relations.find(reading.assertions, types, self._models.entailment)
        stated: dict[int, list[Found]] = defaultdict(list)
        for each in found:
            stated[id(each.assertion)].append(each)
        covered = {key for key, each in stated.items() if _says_no_more(each[0].assertion, each)}
        relations = [
            self._relation(each, turn, earlier, is_whole_clause=id(each.assertion) in covered) for each in found
        ]
        selector = Selector(reading, partial(salience, encoder=self._models.encoder), is_document=is_document)
        claims: dict[tuple[str, bool], ExtractedClaim] = {}
        for assertion, proposition in selector.select(lambda each: id(each) in covered):
            claim = self._claim(assertion, proposition, types, turn, earlier)
            claims.setdefault((claim.content, claim.ended), claim)
        used = {name for each in relations for name in (each.from_entity, each.to_entity)}
        used.update(name for claim in claims.values() for name in claim.involved_entities)
        return Findings(
            entities=_entities(reading, types, used, turn.text),
            relations=relations,
            claims=list(claims.values()),
            forget_requests=[
                ForgetRequest(content=as_sentence(one.words), evidence=[_evidence(turn.text, one.start, one.end)])
                for one in reading.to_forget
            ],
            warnings=_language_warnings(reading),
        )

    def _types(self, reading: Reading, text: str) -> dict[Referent, str]:
        kinds, model = self._entity_types, self._models.entailment
        tell_places_from_firms([assertion.clause for assertion in reading.assertions], model)
        starts = {referent: words[0].start for referent, words in reading.mentions.items() if words}
        around = {referent: text[max(0, at - 120) : at + 160] for referent, at in starts.items()}
        types = kinds.assign(around, model)
        if kinds.open:
            types |= mark_terms(reading, kinds, model)
        if reading.organization:
            for assertion in reading.assertions:
                self._speak_for(reading.organization, assertion.clause.words, reading, types)
        return types

    def _speak_for(
        self, organization: Referent, words: Sequence[Word], reading: Reading, types: dict[Referent, str]
    ) -> None:
        """A company has a plan and a person does not, so in "We upgraded to Pro", "we" is the company."""
        values = (types.get(word.referents[0]) for word in words if word.is_value)
        owners = {owner for value in values for owner in self._relations.owners_of(value)}
        ours = [word for word in words if word.low in ("we", "us", "our") and len(word.referents) == 1]
        if not (owners and ours) or types.get(reading.speaker) in owners or any(word.label == "ORG" for word in words):
            return
        types |= self._entity_types.assign({organization: organization.name}, self._models.entailment)
        if types.get(organization) in owners:
            for word in ours:
                # As "I", it takes a singular verb when it is written out as the company's name.
                word.referents, word.low = (organization,), "our" if word.low == "our" else "i"
                reading.mentions[organization].append(word)

    def _dating(self, question: Question, *, ends: bool = False) -> Dating:
        [dating] = self._dater.date_facts([question])
        # The one date of "I left Orbel in May" is its end.
        as_end = {"valid_at": None, "invalid_at": dating.valid_at, "ended": True}
        return dating.model_copy(update=as_end) if ends and not dating.invalid_at else dating

    def _relation(
        self, found: Found, turn: Turn, earlier: Sequence[Turn], *, is_whole_clause: bool
    ) -> ExtractedRelation:
        fact, clause = found.kind.sentence(found.source.name, found.target.name), found.assertion.clause
        question = Question(fact, turn, earlier, found.aside or (clause.start, clause.end))
        dating = self._dating(question, ends=found.ends)
        if found.assertion.is_deliberate and not dating.ended:
            # The tense of "In Dundee" is that of its question.
            spelt_out = turn.model_copy(update={"text": as_sentence(clause.words)})
            dating = dating.model_copy(update={"ended": self._dating(Question(fact, spelt_out, [])).ended})
        # Where the relation is the clause's only record, its sentence keeps the "surgeon" of "is a surgeon at Elm".
        is_plain = is_whole_clause and clause.has_verb and not (found.aside or found.ends or found.stance != Stance())
        own = propose(found.assertion) if is_plain and not dating.ended else None
        return ExtractedRelation(
            content=_sentence(own.words, turn, dating)
            if own and own.subject in (found.source.name, found.target.name)
            else "",
            from_entity=found.source.name,
            to_entity=found.target.name,
            relation_type=found.kind.name,
            **_statement(found.assertion, found.stance, found.chance, dating, turn),
        )

    def _claim(
        self,
        assertion: Assertion,
        proposition: Proposition,
        types: Mapping[Referent, str],
        turn: Turn,
        earlier: Sequence[Turn],
    ) -> ExtractedClaim:
        involved = [referent.name for word in proposition.words for referent in word.referents if referent in types]
        content, focus = as_sentence(proposition.words), (assertion.clause.start, assertion.clause.end)
        fact = f"{proposition.subject} {proposition.predicate} {proposition.object}." if assertion.as_said else content
        # A birthday or a deadline is a value, and not the day from which it holds.
        is_value = proposition.attribute and any(
            one.label == "TIME" and one.text in proposition.object for one in proposition.words
        )
        dating = Dating() if is_value or assertion.claim_type else self._dating(Question(fact, turn, earlier, focus))
        content = _sentence(proposition.words, turn, None if is_value else dating)
        is_habit = proposition.claim_type == "Fact" and not (assertion.stance.is_unreal or re.search(r"\d{4}", content))
        # A time of day with no day dates nothing.
        dating = Dating() if is_habit and dating.precision == "exact" else dating
        return ExtractedClaim(
            content=content,
            raw_expression=content,
            subject=proposition.subject,
            predicate=proposition.predicate,
            object=proposition.object,
            attribute=proposition.attribute,
            claim_type=proposition.claim_type if proposition.claim_type in self._claim_types else self._claim_types[0],
            involved_entities=list(dict.fromkeys(involved)),
            **_statement(assertion, assertion.stance, 0.8 if proposition.is_anchored else 0.6, dating, turn),
        )


def _sentence(words: Sequence[Word], turn: Turn, dating: Dating | None) -> str:
    """A weekday that dates nothing is left as it is, since it may be a habit."""
    source = Episode(turn.text, turn.local_time, None, None)
    is_undated = not (dating and (dating.valid_at or dating.invalid_at))

    def date_of(word: Word) -> str | None:
        is_weekday = word.text.lower() in lexicon.CALENDAR and is_undated
        is_own = turn.text[word.start : word.end].lower() == word.text.lower()
        return as_date(TimeMention(source, word.start, word.end)) if is_own and not is_weekday else None

    return as_sentence(with_dates(words, date_of))


def _statement(assertion: Assertion, stance: Stance, chance: float, dating: Dating, turn: Turn) -> dict[str, Any]:
    confidence = calibrate(round(min(chance, _HEDGED_AT_MOST if stance.hedged else 0.9), 2))
    # A date stands at midnight UTC for that day wherever it was meant, so it is compared with the speaker's clock.
    said = turn.said_at if not turn.said_at or dating.precision == "exact" else turn.said_at.replace(tzinfo=UTC)
    is_ahead = dating.valid_at and said and said.tzinfo and dating.valid_at > said
    return dating.statement_fields() | {
        "evidence": [_evidence(turn.text, assertion.start, assertion.end)],
        "confidence": confidence.score,
        "confidence_tier": confidence.tier,
        "negated": stance.negated,
        "hedged": stance.hedged,
        "modality": "planned" if is_ahead and stance.modality == "asserted" else stance.modality,
        # A plan that is called off never began, so it has not ended either.
        "ended": (dating.ended or stance.ended) and not (stance.negated and stance.modality == "planned"),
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
    if any(word.low == "sold" for word in words):
        # A sale is an event of its own, which also ends claims such as "owns a red Vespa".
        return False
    if attribute := find_attribute(assertion.clause):
        # "My manager is Karl" is the relation, and "my address is 5 Mill Lane, Leeds" is more than it.
        return all(word.referents and word.referents[0] in related for word in attribute.value)
    content = [word for word in words[verb:] if word.low.isalpha() and word.low not in lexicon.FUNCTION_WORDS]
    content = [word for word in content if not any(root(word.low) in found.own_words for found in relations)]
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
                    distinct_from=[other.name for other in referent.distinct_from],
                    disambiguating_context=referent.relation,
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
