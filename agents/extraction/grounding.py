"""Keeps the items that their fragment supports, and says why it refuses the others."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from factmill.agents.extraction import statements
from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.quotes import SearchableText, fold
from factmill.agents.extraction.reply import Offered, OfferedClaim, OfferedEntity, OfferedRelation, read_reply
from factmill.agents.extraction.support import Support, Unsupported
from factmill.agents.temporal.dating import Dating
from factmill.agents.temporal.options import DateOptions
from factmill.schemas import Evidence, ExtractedClaim, ExtractedEntity, ExtractedRelation, Findings, Ontology, Rejected

_WORDED = ("quote", "name", "from_entity", "to_entity", "content", "subject", "predicate", "object", "raw_expression")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Grounding:
    """`keep_hints` leaves aliases and `temporal_info` as the model gave them, for a caller that checks them."""

    ontology: Ontology
    dates: DateOptions
    keep_hints: bool = False

    def read(self, reply: str, passages: Sequence[Passage]) -> list[Findings]:
        """The findings of each passage. Raises ValueError for a reply of the wrong shape."""
        offered = read_reply(reply, passages)
        types: dict[str, list[str]] = {}
        for entity in (offer.item for offer in offered if isinstance(offer.item, OfferedEntity)):
            types.setdefault(fold(entity.name), []).append(self.spelling("entity", entity.type) or entity.type)
        readings = [_Reading(self, passage, types) for passage in passages]
        # Entities come last: one that the text does not name stands on the statements that use it.
        for offer in sorted(offered, key=lambda offer: offer.kind == "entity"):
            if offer.credited:
                refusals = _offer_to([readings[position] for position in offer.credited], offer)
            else:
                refusals = _offer_to_likeliest(readings, offer)
            for reading, reason in refusals:
                reading.reject(offer, reason, readings)
        return [reading.findings for reading in readings]

    def spelling(self, kind: str, name: str) -> str | None:
        """The ontology's own spelling of a type."""
        return self._spellings.get((kind, name)) or self._spellings.get((kind, _plain(name)))

    @cached_property
    def _spellings(self) -> dict[tuple[str, str], str]:
        names = [
            *(("entity", kind.name) for kind in self.ontology.entity_types),
            *(("relation", name) for name in self.ontology.relations),
            *(("claim", name) for name in self.ontology.claim_types),
        ]
        return {(kind, spelt(name)): name for spelt in (_plain, str) for kind, name in names}


class _Reading:
    """One passage, and what has been accepted for it so far."""

    def __init__(self, rules: Grounding, passage: Passage, types: dict[str, list[str]]) -> None:
        self.findings = Findings(entities=[], relations=[], claims=[], rejected=[], warnings=[])
        self._rules = rules
        self._passage = passage
        self._types = types
        self._support = Support(passage)
        self._source = self._support.source
        self._seen: set[object] = set()
        # The names that accepted statements use, each with the first such statement's evidence.
        self._used: dict[str, list[Evidence]] = {}

    def take(self, offer: Offered) -> str | None:
        """Accepts the item, or returns the reason why not."""
        try:
            if isinstance(offer.item, OfferedEntity):
                self._entity(offer.item)
            elif isinstance(offer.item, OfferedRelation):
                self._relation(offer.item)
            elif isinstance(offer.item, OfferedClaim):
                self._claim(offer.item)
            else:
                return f"malformed: {offer.item}"
        except Unsupported as refusal:
            return str(refusal)
        return None

    def overlap(self, offer: Offered) -> int:
        given = (offer.written.get(key) for key in _WORDED)
        return self._support.overlap(" ".join(words for words in given if isinstance(words, str)))

    def reject(self, offer: Offered, reason: str, batch: Iterable["_Reading"]) -> None:
        if not self._is_new(offer.kind, repr(offer.written)):
            return
        # Another turn's words must go when that turn is retracted, so they are not copied here.
        others = [self._support.earlier, *(reading._source for reading in batch)]
        item = dict(offer.written)
        for key in ("quote", "raw_expression", "content"):
            words = item.get(key)
            if isinstance(words, str) and not self._source.quote(words) and any(o.quote(words) for o in others):
                item[key] = "(words of another turn)"
                item.pop("evidence", None)
        self.findings.rejected.append(Rejected(kind=offer.kind, item=item, reason=reason))

    def _entity(self, offer: OfferedEntity) -> None:
        self._support.quote(offer.quote)
        name = self._support.who(offer.name)
        named = self._support.mention(name)
        evidence = [named] if named else self._used.get(fold(name))
        if not evidence:
            raise Unsupported("the name is not in the source")
        kind = self._type("entity", offer.type)
        if self._is_new(fold(name), kind):
            aliases = [
                alias
                for alias in dict.fromkeys(offer.aliases)
                if self._rules.keep_hints or (self._support.is_alias(alias) and alias != name)
            ]
            entity = ExtractedEntity(
                name=name,
                type=kind,
                aliases=aliases,
                disambiguating_context=offer.disambiguating_context,
                **_item_fields(offer.properties, evidence),
            )
            self.findings.entities.append(entity)

    def _relation(self, offer: OfferedRelation) -> None:
        quote = self._support.quote(offer.quote)
        names = (self._support.who(offer.from_entity), self._support.who(offer.to_entity))
        named = self._support.names(names, quote)
        kind = self._rules.ontology.relations[self._type("relation", offer.relation_type)]
        ends = [fold(name) for name in names]
        if ends[0] == ends[1]:
            raise Unsupported("it relates an entity to itself")
        for side, end, allowed in zip(("start from", "point to"), ends, (kind.domain, kind.range), strict=True):
            if allowed and end in self._types and set(allowed).isdisjoint(self._types[end]):
                raise Unsupported(f"{kind.name} must {side} the type {' or '.join(allowed)}")
        evidence = [quote] if quote else sorted(named, key=lambda found: found.start)
        words = quote.quote if quote else self._source.text[slice(*self._source.sentence(*_span(evidence[-1:])))]
        stance = statements.stance(offer, words, quoted=quote is not None)
        dating = self._date(offer, kind.sentence(*names), evidence)
        if self._is_new(*ends, kind.name, stance["negated"], dating.valid_at, dating.invalid_at, dating.ended):
            relation = ExtractedRelation(
                from_entity=names[0],
                to_entity=names[1],
                relation_type=kind.name,
                **stance,
                **dating.statement_fields(),
                **_item_fields(offer.properties, evidence),
            )
            self.findings.relations.append(relation)
            self._note(ends, evidence, kind.name, dating)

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
        self._support.check_wording(said, names, quote, is_triple=not offer.content)
        claim_types = self._rules.ontology.claim_types
        kind = self._type("claim", offer.claim_type) if offer.claim_type else claim_types[0]
        stated = quote or self._source.quote(said)
        evidence = (
            [stated] if stated else sorted(named, key=lambda found: found.start) or self._support.nearest_sentence(said)
        )
        stance = statements.stance(offer, offer.content or (quote.quote if quote else said), quoted=quote is not None)
        if quote and not offer.content and (stance["negated"] or stance["hedged"]):
            said = offer.raw_expression or quote.quote
        dating = self._date(offer, said, evidence)
        if self._is_new(fold(said), triple, stance["negated"], dating.valid_at, dating.invalid_at, dating.ended):
            subject, predicate, target = _triple(offer, said)
            involved = [*offer.involved_entities, *(name for name in names if fold(name) in self._types)]
            hint = offer.temporal_info if self._rules.keep_hints else None
            claim = ExtractedClaim(
                content=said,
                claim_type=kind,
                subject=subject,
                predicate=predicate,
                object=target,
                raw_expression=quote.quote if quote else offer.raw_expression or said,
                involved_entities=list(dict.fromkeys(involved)),
                confidence_hint=offer.confidence_hint,
                temporal_info=hint or statements.temporal_info(dating),
                **stance,
                **dating.statement_fields(),
                **_item_fields(offer.properties, evidence),
            )
            self.findings.claims.append(claim)
            self._note(map(fold, names), evidence, "claim", dating)

    def _type(self, kind: str, name: str) -> str:
        if spelling := self._rules.spelling(kind, name):
            return spelling
        raise Unsupported(f"the ontology has no such {kind} type")

    def _is_name(self, words: str) -> bool:
        """As opposed to a description, such as "Ines's flat", which a model may reword."""
        capitalised = all(word[0].isupper() for word in words.split()) and not {"'", "’"} & set(words)
        return bool(words) and (capitalised or fold(words) in self._types)

    def _date(self, offer: OfferedRelation | OfferedClaim, fact: str, evidence: list[Evidence]) -> Dating:
        focus = _span(evidence) if evidence else None
        return statements.date(offer, fact, self._passage, self._source, focus, self._rules.dates)

    def _is_new(self, *identity: object) -> bool:
        known = identity in self._seen
        self._seen.add(identity)
        return not known

    def _note(self, names: Iterable[str], evidence: list[Evidence], label: str, dating: Dating) -> None:
        for name in names:
            self._used.setdefault(name, evidence)
        for problem in (*dating.problems, *dating.warnings):
            if self._is_new(warning := f"{label}: {problem}"):
                self.findings.warnings.append(warning)


def _offer_to(readings: Iterable[_Reading], offer: Offered) -> list[tuple[_Reading, str]]:
    """Those that refuse the item, each with its reason."""
    return [(reading, reason) for reading in readings if (reason := reading.take(offer))]


def _offer_to_likeliest(readings: Sequence[_Reading], offer: Offered) -> list[tuple[_Reading, str]]:
    """For an item that names no fragment. Refusals count only if every passage refuses it."""
    ranks: dict[int, list[_Reading]] = {}
    for reading in readings:
        ranks.setdefault(reading.overlap(offer), []).append(reading)
    refusals, is_taken = [], False
    for rank in sorted(ranks, reverse=True):
        refusals.append(_offer_to(ranks[rank], offer))
        is_taken |= len(refusals[-1]) < len(ranks[rank])
        # A statement belongs where most of its words are, and a name wherever it is used.
        if is_taken and offer.kind != "entity":
            break
    return [] if is_taken else refusals[0]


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


def _plain(name: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", name).casefold()
