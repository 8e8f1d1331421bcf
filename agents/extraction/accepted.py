"""Checks the items of a reply against one passage, and builds its findings."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from pydantic import JsonValue

from factmill.agents.extraction import statements
from factmill.agents.extraction.clauses import stems_of
from factmill.agents.extraction.facts import FactReader, RelationalClaim
from factmill.agents.extraction.offers import (
    FactClaim,
    OfferedClaim,
    OfferedEntity,
    OfferedFact,
    OfferedName,
    OfferedRelation,
)
from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.quotes import fold
from factmill.agents.extraction.rejected import WORDED, without_others_words
from factmill.agents.extraction.reply import Offered
from factmill.agents.extraction.roles import same_person
from factmill.agents.extraction.rules import ListedNames, Rules
from factmill.agents.extraction.support import OTHER_WAY_ROUND, Support, Unsupported
from factmill.agents.extraction.values import is_given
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
        # The names that accepted statements use, each with its spelling and evidence in the first of them.
        self._used: dict[str, tuple[str, list[Evidence]]] = {}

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
        given = map(offer.written.get, WORDED) if isinstance(offer.written, dict) else ()
        return self._support.overlap(" ".join(words for words in given if isinstance(words, str)))

    def reject(self, offer: Offered, reason: str, batch: Iterable["Accepted"]) -> None:
        if not self._is_new(offer.kind, repr(offer.written)):
            return
        others = [self._support.earlier, *(one._source for one in batch)]
        kind = "relation" if isinstance(offer.item, OfferedFact) and self._relation_type(offer.item) else offer.kind
        item = without_others_words(offer.written, self._support, others)
        self.findings.rejected.append(Rejected(kind=kind, item=item, reason=reason))

    @cached_property
    def _stems(self) -> frozenset[str]:
        return stems_of(f"{self._support.speaker}\n{self._source.text}\n{self._support.question}")

    @cached_property
    def _facts(self) -> FactReader:
        return FactReader(self._support, self._names.spellings)

    @cached_property
    def _frames(self) -> list[Frame]:
        turn = self._passage.turn
        own = [earlier.text for earlier in self._passage.context if earlier.speaker == turn.speaker]
        return find_frames(turn.text, own[-1] if own else "")

    def _relation_type(self, fact: OfferedFact) -> RelationType | None:
        return self._rules.ontology.relations.get(self._rules.spelling("relation", fact.relation) or "")

    def _fact(self, fact: OfferedFact) -> None:
        self._has_facts = True
        claim_type = self._rules.spelling("claim", fact.relation) or ""
        kind = self._relation_type(fact)
        is_vague = kind and not kind.domain and self._is_person(fact.subject) and self._facts.lacks_verb_of(kind)
        relation, claim = self._facts.read(fact, None if is_vague else kind, claim_type)
        if claim and not relation:
            self._claim(claim, RelationalClaim if kind else ExtractedClaim)
        elif claim:
            # The sentence may be true though the relation's type or direction is not.
            with suppress(Unsupported):
                self._claim(claim, RelationalClaim)
        if relation:
            self._relation(relation)

    def _is_person(self, name: str) -> bool:
        is_listed = not set(self._names.types(name)).isdisjoint(self._rules.speaker_types("user"))
        return is_listed or self._support.is_speaker(name) or any(role.holder == name for role in self._support.roles)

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
        """Adds the names that statements use and that the reply lists elsewhere, and the people whom it left out."""
        listed = {fold(entity.name) for entity in self.findings.entities}
        for folded, (name, _) in self._used.items():
            role = self._passage.turn.role if self._support.is_speaker(name) else "user"
            types = self._names.types(name) or (self._rules.speaker_types(role) if self._is_person(name) else [])
            if types and folded not in listed:
                with suppress(Unsupported):
                    self._entity(OfferedName(name=name, type=types[0]))

    def _entity(self, offer: OfferedEntity) -> None:
        self._support.quote(offer.quote)
        name = self._support.who(offer.name)
        named = self._support.mention(name)
        evidence = [named] if named else self._used.get(fold(name), (name, []))[1]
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
        if not given:
            return {}
        valid, problems = kind.check_properties({name: value for name, value in given.items() if value != ""})
        text = f"{self._source.text}\n{self._support.question}"
        for attribute in kind.attributes:
            if attribute.name in valid and not is_given(attribute, valid[attribute.name], text):
                del valid[attribute.name]
                problems.append(f"{attribute.name}: the value is not in the source")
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
            self._note(names, evidence, kind.name, dating)

    def _claim(self, offer: OfferedClaim, model: type[ExtractedClaim] = ExtractedClaim) -> None:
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
            subject, predicate, target = statements.triple(offer, said)
            involved = [*offer.involved_entities, *(name for name in names if self._names.types(name))]
            hint = offer.temporal_info if self._rules.keep_hints else None
            claim = model(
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
            self._used.setdefault(fold(name), (name, evidence))
        for problem in (*dating.problems, *dating.warnings):
            if self._is_new(warning := f"{label}: {problem}"):
                self.findings.warnings.append(warning)


def _item_fields(properties: dict[str, Any] | None, evidence: list[Evidence]) -> dict[str, Any]:
    # Pydantic copies a mutable default more slowly than it takes a value.
    return {"properties": properties or {}, "source_fragment_ids": [], "evidence": evidence}


def _span(evidence: list[Evidence]) -> tuple[int, int]:
    return evidence[0].start, evidence[-1].end
