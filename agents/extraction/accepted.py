"""Checks the items of a reply against one passage, and builds its findings."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from pydantic import JsonValue

from factmill.agents.extraction import statements
from factmill.agents.extraction.clauses import stems_of
from factmill.agents.extraction.facts import FactReader
from factmill.agents.extraction.offers import (
    FactClaim,
    OfferedClaim,
    OfferedEntity,
    OfferedFact,
    OfferedName,
    OfferedRelation,
)
from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.quotes import SearchableText, fold
from factmill.agents.extraction.reply import Offered
from factmill.agents.extraction.roles import same_person
from factmill.agents.extraction.rules import ListedNames, Rules
from factmill.agents.extraction.support import OTHER_WAY_ROUND, Support, Unsupported
from factmill.agents.temporal.dating import Dating
from factmill.agents.text.framing import Frame, find_frames, frame_of
from factmill.schemas import (
    EntityType,
    Evidence,
    ExtractedClaim,
    ExtractedEntity,
    ExtractedRelation,
    Findings,
    Rejected,
    RelationType,
)

_ANOTHER_TURN = "(words of another turn)"
_SENTENCES = ("quote", "raw_expression", "content")
_WORDED = (*_SENTENCES, "text", "name", "from_entity", "to_entity", "subject", "predicate", "object")


class Accepted:
    """One passage, and what has been accepted for it so far."""

    def __init__(self, rules: Rules, passage: Passage, names: ListedNames) -> None:
        self.findings = Findings(entities=[], relations=[], claims=[], rejected=[], warnings=[])
        self._rules = rules
        self._passage = passage
        self._names = names
        self._has_facts = False
        self._support = Support(passage)
        self._source = self._support.source
        self._seen: set[object] = set()
        # The names that accepted statements use, each with the first such statement's evidence.
        self._used: dict[str, list[Evidence]] = {}
        # Those names as written, each with the types that its place in a relation allows.
        self._ends: dict[str, Sequence[str]] = {}

    def take(self, offer: Offered) -> str | None:
        """Accepts the item, or returns the reason why not."""
        try:
            if isinstance(offer.item, OfferedEntity):
                self._entity(offer.item)
            elif isinstance(offer.item, OfferedFact):
                self._fact(offer.item)
            elif isinstance(offer.item, OfferedRelation):
                self._relation(offer.item)
            elif isinstance(offer.item, OfferedClaim):
                self._claim(offer.item)
            else:
                return f"malformed: {offer.item}"
        except Unsupported as refusal:
            return str(refusal)
        return None

    def finish(self) -> Findings:
        if self._has_facts:
            self._add_roles()
            self._add_unlisted_names()
        return self.findings

    def knows(self, name: str) -> bool:
        """Whether the name is in the passage, in what came before it, or is its speaker's."""
        return bool(self._source.name(name)) or self._support.is_known(name) or self._support.is_speaker(name)

    def share_of(self, sentence: str) -> float:
        """How much of a sentence the text, its speaker's name and the question that it answers account for."""
        words = stems_of(sentence)
        return len(words & self._stems) / max(1, len(words))

    def overlap(self, offer: Offered) -> int:
        given = map(offer.written.get, _WORDED) if isinstance(offer.written, dict) else ()
        return self._support.overlap(" ".join(words for words in given if isinstance(words, str)))

    def reject(self, offer: Offered, reason: str, batch: Iterable["Accepted"]) -> None:
        if not self._is_new(offer.kind, repr(offer.written)):
            return
        others = [self._support.earlier, *(one._source for one in batch)]
        kind = "relation" if isinstance(offer.item, OfferedFact) and self._relation_type(offer.item) else offer.kind
        item = self._without_others_words(offer.written, others)
        self.findings.rejected.append(Rejected(kind=kind, item=item, reason=reason))

    @cached_property
    def _stems(self) -> set[str]:
        return stems_of(f"{self._support.speaker}\n{self._source.text}\n{self._support.question}")

    @cached_property
    def _facts(self) -> FactReader:
        return FactReader(self._support, self._names.spellings)

    @cached_property
    def _frames(self) -> list[Frame]:
        turn = self._passage.turn
        own = [earlier.text for earlier in self._passage.context if earlier.speaker == turn.speaker]
        return find_frames(turn.text, own[-1] if own else "")

    def _without_others_words(self, written: JsonValue, others: Sequence[SearchableText]) -> JsonValue:
        """Another turn's words must go when that turn is retracted, so they are not copied into `rejected`."""
        borrowed = set().union(*(stems_of(other.text) for other in others))
        borrowed -= stems_of(f"{self._support.speaker}\n{self._source.text}")
        if not isinstance(written, dict):
            return _ANOTHER_TURN if stems_of(str(written)) & borrowed else written
        if "text" in written and stems_of(" ".join(str(written.get(key, "")) for key in _WORDED)) & borrowed:
            return {"text": _ANOTHER_TURN, "relation": written.get("relation")}
        item = dict(written)
        for key in _SENTENCES:
            words = item.get(key)
            if isinstance(words, str) and not self._source.quote(words) and any(o.quote(words) for o in others):
                item[key] = _ANOTHER_TURN
                item.pop("evidence", None)
        return item

    def _relation_type(self, fact: OfferedFact) -> RelationType | None:
        return self._rules.ontology.relations.get(self._rules.spelling("relation", fact.relation) or "")

    def _fact(self, fact: OfferedFact) -> None:
        self._has_facts = True
        claim_type = self._rules.spelling("claim", fact.relation) or ""
        relation, claim = self._facts.read(fact, self._relation_type(fact), claim_type)
        if claim and not relation:
            self._claim(claim)
        elif claim:
            # The sentence may be true though the relation's type or direction is not.
            with suppress(Unsupported):
                self._claim(claim)
        if relation:
            self._relation(relation)

    def _add_roles(self) -> None:
        """Adds the relation of each relative or manager whom an accepted statement names, if the model gave none."""
        for role in self._support.roles:
            kind = self._rules.ontology.relations.get(role.relation)
            given = (one for one in self.findings.relations if one.relation_type == role.relation)
            if not kind or kind.name == "KNOWS" or any(role.links(one.from_entity, one.to_entity) for one in given):
                continue
            if role.holder and (self._names.types(role.holder) or fold(role.holder) in self._used):
                with suppress(Unsupported):
                    if relation := self._facts.read(self._facts.of_role(role), kind, "")[0]:
                        self._relation(relation)

    def _add_unlisted_names(self) -> None:
        """Adds an entity for each name that a statement uses, with the type that the reply or the relation gives it."""
        listed = {fold(entity.name) for entity in self.findings.entities}
        for name, allowed in self._ends.items():
            is_person = self._support.is_speaker(name) or any(role.holder == name for role in self._support.roles)
            own = self._rules.speaker_types(self._passage.turn.role) if is_person else []
            types = [*self._names.types(name), *(kind for kind in own if kind in allowed or not allowed), *allowed]
            if types and fold(name) not in listed:
                with suppress(Unsupported):
                    self._entity(OfferedName(name=name, type=types[0]))

    def _entity(self, offer: OfferedEntity) -> None:
        self._support.quote(offer.quote)
        name = self._support.who(offer.name)
        named = self._support.mention(name)
        evidence = [named] if named else self._used.get(fold(name))
        if not evidence:
            raise Unsupported("the name is not in the source")
        kind = self._type("entity", offer.type)
        context = offer.disambiguating_context or self._described(name)
        if self._is_new(fold(name), kind, context):
            aliases = [
                alias
                for alias in dict.fromkeys(offer.aliases)
                if self._rules.keep_hints or (self._support.is_alias(alias) and alias != name)
            ]
            entity = ExtractedEntity(
                name=name,
                type=kind,
                aliases=aliases,
                disambiguating_context=context,
                **_item_fields(self._properties(self._rules.ontology.entities[kind], offer.properties), evidence),
            )
            self.findings.entities.append(entity)

    def _described(self, name: str) -> str | None:
        """Such as "Ann's brother", if the text gives the name one role."""
        roles = {f"{role.owner}'s {role.noun}" for role in self._support.roles if role.holder == name}
        return roles.pop() if len(roles) == 1 else None

    def _properties(self, kind: EntityType | RelationType, given: dict[str, JsonValue] | None) -> dict[str, JsonValue]:
        valid, problems = kind.check_properties({name: value for name, value in (given or {}).items() if value != ""})
        self.findings.warnings += [f"{kind.name}: {problem}" for problem in problems]
        return valid

    def _relation(self, offer: OfferedRelation) -> None:
        quote = self._support.quote(offer.quote)
        names = (self._support.who(offer.from_entity), self._support.who(offer.to_entity))
        named = self._support.names(names, quote)
        kind = self._rules.ontology.relations[self._type("relation", offer.relation_type)]
        ends = [fold(name) for name in names]
        if ends[0] == ends[1]:
            raise Unsupported("it relates an entity to itself")
        for side, name, allowed in zip(("start from", "point to"), names, (kind.domain, kind.range), strict=True):
            if allowed and (types := self._names.types(name)) and set(allowed).isdisjoint(types):
                raise Unsupported(f"{kind.name} must {side} the type {' or '.join(allowed)}")
        self._support.check_subject(names[0], names[1], quote)
        stated = [role for role in self._support.roles if role.relation == kind.name and role.links(*names)]
        if stated and not any(role.is_mutual or same_person(role.ends[0], names[0]) for role in stated):
            raise Unsupported(OTHER_WAY_ROUND)
        evidence = [quote] if quote else sorted(named, key=lambda found: found.start)
        words = quote.quote if quote else self._source.text[slice(*self._source.sentence(*_span(evidence[-1:])))]
        certainty = statements.certainty(offer, words, self._frame(evidence), quoted=quote is not None)
        dating = self._date(offer, kind.sentence(*names), evidence)
        if self._is_new(*ends, kind.name, certainty["negated"], dating.valid_at, dating.invalid_at, dating.ended):
            relation = ExtractedRelation(
                from_entity=names[0],
                to_entity=names[1],
                relation_type=kind.name,
                **certainty,
                **dating.statement_fields(),
                **_item_fields(self._properties(kind, offer.properties), evidence),
            )
            self.findings.relations.append(relation)
            self._ends |= {name: types for name, types in zip(names, (kind.domain, kind.range), strict=True) if types}
            self._note(names, evidence, kind.name, dating)

    def _claim(self, offer: OfferedClaim) -> None:
        quote = self._support.quote(offer.quote) or (
            self._source.quote(offer.raw_expression) if offer.raw_expression else None
        )
        if (subject := self._support.who(offer.subject)) != offer.subject:
            offer = offer.model_copy(update={"subject": subject})
        triple = " ".join(filter(None, (offer.subject, offer.predicate, offer.object)))
        said = offer.content or offer.raw_expression or triple
        names = [*offer.involved_entities, *filter(self._is_name, (offer.subject, offer.object))]
        named = self._support.names(names, quote, alone=True)
        is_sentence = isinstance(offer, FactClaim)
        self._support.check_wording(said, names, quote, is_triple=is_sentence or not offer.content)
        self._support.check_subject(offer.subject, said, quote)
        self._support.check_roles(said)
        claim_types = self._rules.ontology.claim_types
        kind = self._type("claim", offer.claim_type) if offer.claim_type else claim_types[0]
        stated = quote or self._source.quote(said)
        evidence = (
            [stated] if stated else sorted(named, key=lambda found: found.start) or self._support.nearest_sentence(said)
        )
        words = offer.content or (quote.quote if quote else said)
        certainty = statements.certainty(offer, words, self._frame(evidence), quoted=quote is not None)
        if quote and not offer.content and (certainty["negated"] or certainty["hedged"]):
            said = offer.raw_expression or quote.quote
        dating = self._date(offer, said, evidence)
        if self._is_new(fold(said), triple, certainty["negated"], dating.valid_at, dating.invalid_at, dating.ended):
            subject, predicate, target = _triple(offer, said)
            involved = [*offer.involved_entities, *(name for name in names if self._names.types(name))]
            hint = offer.temporal_info if self._rules.keep_hints else None
            claim = ExtractedClaim(
                content=said,
                claim_type=kind,
                subject=subject,
                predicate=predicate,
                object=target,
                attribute=offer.attribute or None,
                raw_expression=quote.quote if quote and not is_sentence else offer.raw_expression or said,
                involved_entities=list(dict.fromkeys(involved)),
                confidence_hint=offer.confidence_hint,
                temporal_info=hint or statements.temporal_info(dating),
                **certainty,
                **dating.statement_fields(),
                **_item_fields(offer.properties, evidence),
            )
            self.findings.claims.append(claim)
            self._note(names, evidence, "claim", dating)

    def _type(self, kind: str, name: str) -> str:
        if spelling := self._rules.spelling(kind, name):
            return spelling
        raise Unsupported(f"the ontology has no such {kind} type")

    def _is_name(self, words: str) -> bool:
        """As opposed to a description, such as "Ines's flat", which a model may reword."""
        capitalised = all(word[0].isupper() for word in words.split()) and not {"'", "’"} & set(words)
        return bool(words) and (capitalised or bool(self._names.types(words)))

    def _date(self, offer: OfferedRelation | OfferedClaim, fact: str, evidence: list[Evidence]) -> Dating:
        focus = _span(evidence) if evidence else None
        return statements.date(offer, fact, self._passage, self._source, focus, self._rules.dates)

    def _frame(self, evidence: list[Evidence]) -> Frame | None:
        return frame_of(self._frames, *_span(evidence)) if evidence else None

    def _is_new(self, *identity: object) -> bool:
        known = identity in self._seen
        self._seen.add(identity)
        return not known

    def _note(self, names: Iterable[str], evidence: list[Evidence], label: str, dating: Dating) -> None:
        for name in names:
            self._used.setdefault(fold(name), evidence)
            self._ends.setdefault(name, ())
        for problem in (*dating.problems, *dating.warnings):
            if self._is_new(warning := f"{label}: {problem}"):
                self.findings.warnings.append(warning)


def _item_fields(properties: dict[str, Any] | None, evidence: list[Evidence]) -> dict[str, Any]:
    # Pydantic copies a mutable default more slowly than it takes a value.
    return {"properties": properties or {}, "source_fragment_ids": [], "evidence": evidence}


def _triple(offer: OfferedClaim, said: str) -> tuple[str, str, str]:
    """The model's triple, or for a bare sentence the nearest that its names allow."""
    if offer.subject and offer.predicate:
        return offer.subject, offer.predicate, offer.object
    sentence, names = SearchableText(said.rstrip(".。")), offer.involved_entities
    found = sorted(filter(None, map(sentence.name, names)), key=lambda name: name.start)
    if found and found[0].start == 0:
        subject, rest = found[0].quote, sentence.text[found[0].end :]
        if len(found) > 1 and (between := sentence.text[found[0].end : found[1].start].strip()):
            return subject, between, sentence.text[found[1].start :]
        predicate, _, target = rest.strip().partition(" ")
        if predicate and target:
            return subject, predicate, target
    return offer.subject or next(iter(names), ""), "states", sentence.text


def _span(evidence: list[Evidence]) -> tuple[int, int]:
    return evidence[0].start, evidence[-1].end
