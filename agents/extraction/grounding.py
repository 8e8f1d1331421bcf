"""Keeps the items that their fragment supports, and says why it refuses the others."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from factmill.agents.dates.dating import Dating
from factmill.agents.dates.options import DateOptions
from factmill.agents.extraction import statements
from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.quotes import Source, fold, words_of
from factmill.agents.extraction.reply import Offered, OfferedClaim, OfferedEntity, OfferedRelation, read_reply
from factmill.schemas import Evidence, ExtractedClaim, ExtractedEntity, ExtractedRelation, Findings, Ontology, Rejected

# Words that can stand for a name from an earlier turn, or for the speaker.
_POINTERS = words_of(
    "he him his she her hers they them their theirs it its there here that this those these both too same "
    "er sie ihn ihm ihr dort il elle ils elles lui leur là él ella ellos ellas allí ele ela lei loro hij zij daar "
    "он она они его её ее там 他 她 它 那 彼 그"
)
_FIRST_PERSON = words_of("i me my mine myself we us our ours")
_FILLERS = _POINTERS | words_of("a an the is are was were be has have had of in on at to for and or with by from not s")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


class _Unsupported(Exception):
    """Its message is the reason in `rejected`."""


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
            candidates = [readings[position] for position in offer.credited] or readings
            refusals = [(reading, reason) for reading in candidates if (reason := reading.take(offer))]
            if not offer.credited:
                if len(refusals) < len(candidates):
                    continue
                refusals = [refusal for refusal in refusals if refusal[0].is_about(offer)] or refusals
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
        self._source = Source(passage.turn.text)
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
        except _Unsupported as refusal:
            return str(refusal)
        return None

    def is_about(self, offer: Offered) -> bool:
        given = (offer.written.get(key) for key in ("quote", "name", "from_entity", "to_entity", "subject"))
        return any(isinstance(words, str) and self._source.name(words) for words in given)

    def reject(self, offer: Offered, reason: str, batch: Iterable["_Reading"]) -> None:
        if not self._is_new(offer.kind, repr(offer.written)):
            return
        # Another turn's words must go when that turn is retracted, so they are not copied here.
        others = [self._earlier, *(reading._source for reading in batch)]
        item = dict(offer.written)
        for key in ("quote", "raw_expression", "content"):
            words = item.get(key)
            if isinstance(words, str) and not self._source.quote(words) and any(o.quote(words) for o in others):
                item[key] = "(words of another turn)"
                item.pop("evidence", None)
        self.findings.rejected.append(Rejected(kind=offer.kind, item=item, reason=reason))

    def _entity(self, offer: OfferedEntity) -> None:
        self._quote(offer.quote)
        named = self._source.name(offer.name) or self._short_form(offer.name)
        evidence = [named] if named else self._used.get(fold(offer.name))
        if not evidence:
            raise _Unsupported("the name is not in the source")
        kind = self._type("entity", offer.type)
        if self._is_new(fold(offer.name), kind):
            aliases = [
                alias
                for alias in dict.fromkeys(offer.aliases)
                if self._rules.keep_hints or (self._is_alias(alias) and alias != offer.name)
            ]
            entity = ExtractedEntity(
                name=offer.name,
                type=kind,
                aliases=aliases,
                disambiguating_context=offer.disambiguating_context,
                **_item_fields(offer.properties, evidence),
            )
            self.findings.entities.append(entity)

    def _relation(self, offer: OfferedRelation) -> None:
        quote = self._quote(offer.quote)
        names = (offer.from_entity, offer.to_entity)
        named = self._check_names(names, quote)
        kind = self._rules.ontology.relations[self._type("relation", offer.relation_type)]
        ends = [fold(name) for name in names]
        if ends[0] == ends[1]:
            raise _Unsupported("it relates an entity to itself")
        for side, end, allowed in zip(("start from", "point to"), ends, (kind.domain, kind.range), strict=True):
            if allowed and end in self._types and set(allowed).isdisjoint(self._types[end]):
                raise _Unsupported(f"{kind.name} must {side} the type {' or '.join(allowed)}")
        evidence = [quote] if quote else sorted(named, key=lambda found: found.start)
        words = quote.quote if quote else self._source.text[slice(*self._source.sentence(*_span(evidence[-1:])))]
        stance = statements.stance(offer, words, quoted=quote is not None)
        dating = self._date(offer, kind.sentence(*names), evidence)
        if self._is_new(*ends, kind.name, stance["negated"], dating.valid_at, dating.invalid_at, dating.ended):
            relation = ExtractedRelation(
                from_entity=offer.from_entity,
                to_entity=offer.to_entity,
                relation_type=kind.name,
                **stance,
                **dating.statement_fields(),
                **_item_fields(offer.properties, evidence),
            )
            self.findings.relations.append(relation)
            self._note(ends, evidence, kind.name, dating)

    def _claim(self, offer: OfferedClaim) -> None:
        quote = self._quote(offer.quote) or (self._source.quote(offer.raw_expression) if offer.raw_expression else None)
        triple = " ".join(filter(None, (offer.subject, offer.predicate, offer.object)))
        said = offer.content or offer.raw_expression or triple
        # A subject in lower case is a description, such as "the speaker's flat", and may be reworded.
        names = [*offer.involved_entities, *filter(self._is_name, (offer.subject, offer.object))]
        named = self._check_names(names, quote, alone=True)
        self._check_wording(said, names, quote)
        claim_types = self._rules.ontology.claim_types
        kind = self._type("claim", offer.claim_type) if offer.claim_type else claim_types[0]
        stated = quote or self._source.quote(said)
        evidence = [stated] if stated else sorted(named, key=lambda found: found.start) or self._shared_word(said)
        stance = statements.stance(offer, offer.content or (quote.quote if quote else said), quoted=quote is not None)
        if quote and not offer.content and (stance["negated"] or stance["hedged"]):
            said = offer.raw_expression or quote.quote
        dating = self._date(offer, said, evidence)
        if self._is_new(fold(said), triple, stance["negated"], dating.valid_at, dating.invalid_at, dating.ended):
            subject, predicate, target = _triple(offer, said)
            hint = offer.temporal_info if self._rules.keep_hints else None
            claim = ExtractedClaim(
                content=said,
                claim_type=kind,
                subject=subject,
                predicate=predicate,
                object=target,
                raw_expression=quote.quote if quote else offer.raw_expression or said,
                involved_entities=list(dict.fromkeys(names)),
                confidence_hint=offer.confidence_hint,
                temporal_info=hint or statements.temporal_info(dating),
                **stance,
                **dating.statement_fields(),
                **_item_fields(offer.properties, evidence),
            )
            self.findings.claims.append(claim)
            self._note(map(fold, names), evidence, "claim", dating)

    def _quote(self, quote: str) -> Evidence | None:
        if not quote:
            return None
        if found := self._source.quote(quote):
            return found
        raise _Unsupported("the quote is not in the source")

    def _type(self, kind: str, name: str) -> str:
        if spelling := self._rules.spelling(kind, name):
            return spelling
        raise _Unsupported(f"the ontology has no such {kind} type")

    def _check_names(self, names: Sequence[str], quote: Evidence | None, *, alone: bool = False) -> list[Evidence]:
        """Where the text has these names. The others must be the speaker, or earlier names that it points to.

        `alone` lets a statement stand on no name of the text's own, because its wording is checked too.
        """
        named, borrowed = [], False
        for name in names:
            if found := self._source.name(name) or self._short_form(name):
                named.append(found)
            elif self._is_speaker(name):
                continue
            elif self._earlier.name(name):
                borrowed = True
            else:
                raise _Unsupported("a name is not in the source")
        if not (named or quote or alone):
            raise _Unsupported("a name is not in the source, and there is no quote")
        # Many languages drop the pronoun, so a quote with one name of its own, or its own wording, is enough.
        if borrowed and not (quote and (named or alone)) and not self._points_back(quote):
            raise _Unsupported("a name is not in the source, only in an earlier turn")
        return named

    def _check_wording(self, said: str, names: Sequence[str], quote: Evidence | None) -> None:
        """A claim may reword its source, but not lean on an earlier turn alone, or on nothing."""
        own = words_of(said) - _FILLERS
        stated = own - words_of(" ".join(names)) or own
        if not stated.isdisjoint(self._source.words) or (quote and self._answers_question):
            return
        if stated and stated <= self._earlier.words and not (quote and self._points_back(quote)):
            raise _Unsupported("the claim is not in the source, only in an earlier turn")
        if not quote and not self._shared_word(said):
            raise _Unsupported("the claim is not in the source")

    def _shared_word(self, said: str) -> list[Evidence]:
        """The sentence around the longest word that a claim has in common with the text."""
        shared = sorted((words_of(said) - _FILLERS) & self._source.words, key=lambda word: (-len(word), word))
        if not shared or not (found := self._source.name(shared[0])):
            return []
        start, end = self._source.sentence(found.start, found.end)
        return [Evidence(start=start, end=end, quote=self._source.text[start:end])]

    def _points_back(self, quote: Evidence | None) -> bool:
        words = words_of(self._source.text[slice(*self._source.sentence(quote.start, quote.end))]) if quote else None
        return self._answers_question or not _POINTERS.isdisjoint(self._source.words if words is None else words)

    @property
    def _answers_question(self) -> bool:
        return any(turn.text.rstrip().endswith(("?", "？")) for turn in self._passage.context[-1:])

    def _short_form(self, name: str) -> Evidence | None:
        """The text's "Lena", for a "Lena Voigt" who spoke or was named earlier."""
        parts = name.split()
        if len(parts) < 2 or not (self._is_speaker(name) or self._earlier.name(name)):
            return None
        found = (self._source.name(part) for part in (parts[0], parts[-1]) if part.casefold() not in _FILLERS)
        return next((part for part in found if part and not part.quote.islower()), None)

    def _is_speaker(self, name: str) -> bool:
        speaker = self._passage.turn.speaker
        return bool(speaker and (name == speaker or Source(speaker).name(name)))

    def _is_name(self, words: str) -> bool:
        if not words or words.casefold() in _FIRST_PERSON:
            return False
        capitalised = all(word[0].isupper() for word in words.split()) and not {"'", "’"} & set(words)
        return capitalised or fold(words) in self._types

    def _is_alias(self, alias: str) -> bool:
        is_pronoun = alias.casefold() in _POINTERS or alias.casefold() in _FIRST_PERSON
        return not is_pronoun and bool(self._source.name(alias) or self._earlier.name(alias))

    @cached_property
    def _earlier(self) -> Source:
        return Source("\n".join(f"{turn.speaker or ''}: {turn.text}" for turn in self._passage.context))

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


def _item_fields(properties: dict[str, Any] | None, evidence: list[Evidence]) -> dict[str, Any]:
    # Pydantic copies a mutable default more slowly than it takes a value.
    return {"properties": properties or {}, "source_fragment_ids": [], "evidence": evidence}


def _triple(offer: OfferedClaim, said: str) -> tuple[str, str, str]:
    """The model's triple, or for a bare sentence the nearest that its names allow."""
    if offer.subject and offer.predicate:
        return offer.subject, offer.predicate, offer.object
    sentence, names = Source(said.rstrip(".。")), offer.involved_entities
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
