"""Checks the items of a reply against one passage, and builds its findings."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from pydantic import JsonValue

from factmill.agents.extraction import statements
from factmill.agents.extraction.facts import FactReader
from factmill.agents.extraction.figures import is_given
from factmill.agents.extraction.offers import (
    OfferedClaim,
    OfferedEntity,
    OfferedFact,
    OfferedName,
    OfferedRelation,
    OfferedStatement,
)
from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.quotes import squeeze
from factmill.agents.extraction.rejected import WORDED, without_others_words
from factmill.agents.extraction.reply import Offered
from factmill.agents.extraction.rules import ListedNames, Rules
from factmill.agents.extraction.support import Support, Unsupported
from factmill.agents.temporal.dating import Dating
from factmill.schemas import (
    EntityType,
    Evidence,
    ExtractedClaim,
    ExtractedEntity,
    ExtractedRelation,
    Findings,
    ForgetRequest,
    Rejected,
    RelationType,
)


class Accepted:
    """One passage, and what has been accepted for it so far."""

    def __init__(self, rules: Rules, passage: Passage, names: ListedNames, beside: Sequence[Passage]) -> None:
        self.findings = Findings(entities=[], relations=[], claims=[], rejected=[], warnings=[])
        self._rules = rules
        self._passage = passage
        self._names = names
        self._has_facts = False
        self._support = Support(passage, beside)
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
            self._add_unlisted_names()
        return self.findings

    def knows(self, name: str) -> bool:
        return self._support.knows(name)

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

    def _relation_type(self, fact: OfferedFact) -> RelationType | None:
        return self._rules.ontology.relations.get(self._rules.spelling("relation", fact.relation) or "")

    def _fact(self, fact: OfferedFact) -> None:
        self._has_facts = True
        kind = self._relation_type(fact)
        if not fact.text:
            if not (kind and fact.subject and fact.object):
                raise Unsupported("the fact has no text")
            fact = fact.model_copy(update={"text": kind.sentence(fact.subject, fact.object)})
        evidence = self._support.cited(fact.at, fact.text)
        if fact.status == "forget":
            self.findings.forget_requests.append(ForgetRequest(content=fact.text, evidence=[evidence]))
            return
        claim_type = self._rules.spelling("claim", fact.relation) or ""
        offer = FactReader(self._support, self._names).read(fact, evidence, kind, claim_type)
        if isinstance(offer, OfferedRelation):
            self._relation(offer)
        else:
            self._claim(offer)

    def _add_unlisted_names(self) -> None:
        """Adds the names that statements use and that the reply lists elsewhere, and the speaker."""
        listed = {squeeze(entity.name) for entity in self.findings.entities}
        for folded, (name, _) in self._used.items():
            role = self._passage.turn.role if self._support.is_speaker(name) else "user"
            types = self._names.types(name) or (
                self._rules.speaker_types(role) if self._support.is_speaker(name) else []
            )
            if types and folded not in listed:
                with suppress(Unsupported):
                    self._entity(OfferedName(name=name, type=types[0]))

    def _entity(self, offer: OfferedEntity) -> None:
        self._support.quote(offer.quote)
        name = self._support.who(offer.name)
        named = self._support.mention(name)
        evidence = [named] if named else self._used.get(squeeze(name), (name, []))[1]
        if not evidence:
            raise Unsupported("the name is not in the source")
        kind = self._type("entity", offer.type)
        context = offer.disambiguating_context or None
        if self._is_new(squeeze(name), kind, context):
            aliases = [
                alias
                for alias in dict.fromkeys(offer.aliases)
                if self._rules.keep_hints or (alias != name and not alias.islower() and self._source.name(alias))
            ]
            entity = ExtractedEntity(
                name=name,
                type=kind,
                aliases=aliases,
                disambiguating_context=context,
                **_item_fields(self._properties(self._rules.ontology.entities[kind], offer.properties), evidence),
            )
            self.findings.entities.append(entity)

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
        support = self._support
        quote = offer.cited or support.quote(offer.quote)
        names = (support.who(offer.from_entity), support.who(offer.to_entity))
        support.check_names(names)
        kind = self._rules.ontology.relations[self._type("relation", offer.relation_type)]
        ends = [squeeze(name) for name in names]
        if ends[0] == ends[1]:
            raise Unsupported("it relates an entity to itself")
        for side, name, allowed in zip(("start from", "point to"), names, (kind.domain, kind.range), strict=True):
            types = self._names.types(name) or (self._rules.speaker_types("user") if support.is_speaker(name) else [])
            if allowed and types and set(allowed).isdisjoint(types) and self._rules.checks_ends:
                raise Unsupported(f"{kind.name} must {side} the type {' or '.join(allowed)}")
        evidence = [quote] if quote else sorted(filter(None, map(support.mention, names)), key=lambda one: one.start)
        if not evidence:
            raise Unsupported("a name is not in the source, and there is no quote")
        if _is_plain(offer) and not any(map(support.mention, names[1:])):
            support.check_is_new(offer.content or kind.sentence(*names), names[0])
        dating, content = self._date(offer, evidence), ""
        try:
            content = offer.content and self._sentence(offer.content, offer.from_entity, dating)
        except Unsupported as refusal:
            self.findings.warnings.append(f"{kind.name}: its sentence is left out, since {refusal}")
        if self._is_new(*ends, kind.name, offer.negated, dating.valid_at, dating.invalid_at, dating.ended):
            relation = ExtractedRelation(
                from_entity=names[0],
                to_entity=names[1],
                relation_type=kind.name,
                content=content,
                **statements.certainty(offer, quoted=quote is not None),
                **dating.statement_fields(),
                **_item_fields(self._properties(kind, offer.properties), evidence),
            )
            self.findings.relations.append(relation)
            self._note(names, evidence, kind.name, dating)

    def _claim(self, offer: OfferedClaim) -> None:
        support = self._support
        quote = offer.cited or support.quote(offer.quote)
        quote = quote or (self._source.quote(offer.raw_expression) if offer.raw_expression else None)
        offer = offer.model_copy(update={"subject": offer.subject and support.who(offer.subject)})
        triple = " ".join(filter(None, (offer.subject, offer.predicate, offer.object)))
        said = offer.content or offer.raw_expression or triple
        names = [*offer.involved_entities, *filter(self._names.types, (offer.subject, offer.object))]
        support.check_names(names)
        kind = self._type("claim", offer.claim_type) if offer.claim_type else self._rules.ontology.claim_types[0]
        if not (quote or support.overlap(said) > 1):
            raise Unsupported("the claim is not in the source")
        evidence = [quote or support.cited(None, said)]
        if _is_plain(offer):
            support.check_is_new(said, offer.subject or next(iter(names), ""))
        dating = self._date(offer, evidence)
        if quote and not offer.content and (offer.negated or offer.hedged):
            said = offer.raw_expression or quote.quote
        said = self._sentence(said, offer.subject, dating)
        if self._is_new(squeeze(said), triple, offer.negated, dating.valid_at, dating.invalid_at, dating.ended):
            subject, predicate, target = statements.triple(offer, said)
            hint = offer.temporal_info if self._rules.keep_hints else None
            claim = ExtractedClaim(
                content=said,
                claim_type=kind,
                subject=subject,
                predicate=predicate,
                object=self._sentence(target, "-", dating) if offer.cited else target,
                attribute=offer.attribute or None,
                raw_expression=said if offer.cited else quote.quote if quote else offer.raw_expression or said,
                involved_entities=list(dict.fromkeys(map(support.who, names))),
                confidence_hint=offer.confidence_hint,
                temporal_info=hint or statements.temporal_info(dating),
                **statements.certainty(offer, quoted=quote is not None),
                **dating.statement_fields(),
                **_item_fields(offer.properties, evidence),
            )
            self.findings.claims.append(claim)
            self._note(claim.involved_entities, evidence, "claim", dating)

    def _sentence(self, said: str, subject: str, dating: Dating) -> str:
        """As it is published. Raises Unsupported."""
        standing, unchecked = statements.settle_times(said, self._passage, dating, self._rules.dates)
        dates = " ".join(str(day.date()) for day in (dating.valid_at, dating.invalid_at) if day)
        self._support.check_sentence(unchecked, subject, dates=dates.replace("-", "\n"))
        return standing

    def _type(self, kind: str, name: str) -> str:
        if spelling := self._rules.spelling(kind, name):
            return spelling
        raise Unsupported(f"the ontology has no such {kind} type")

    def _date(self, offer: OfferedStatement, evidence: list[Evidence]) -> Dating:
        focus = evidence[0].start, evidence[-1].end
        return statements.date(offer, self._passage, self._source, focus, self._rules.dates)

    def _is_new(self, *identity: object) -> bool:
        known = identity in self._seen
        self._seen.add(identity)
        return not known

    def _note(self, names: Iterable[str], evidence: list[Evidence], label: str, dating: Dating) -> None:
        for name in names:
            self._used.setdefault(squeeze(name), (name, evidence))
        for problem in (*dating.problems, *dating.warnings):
            if self._is_new(warning := f"{label}: {problem}"):
                self.findings.warnings.append(warning)


def _item_fields(properties: dict[str, Any] | None, evidence: list[Evidence]) -> dict[str, Any]:
    # Pydantic copies a mutable default more slowly than it takes a value.
    return {"properties": properties or {}, "source_fragment_ids": [], "evidence": evidence}


def _is_plain(offer: OfferedStatement) -> bool:
    """A change, as in "I sold it", rightly has the words of what it changes."""
    return not (offer.ended or offer.negated) and offer.modality != "planned"
