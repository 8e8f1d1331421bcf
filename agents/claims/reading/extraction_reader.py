"""Reads an extraction as mentions and contributions. It looks at no state."""

from bisect import bisect_right
from collections.abc import Collection
from datetime import UTC, datetime
from functools import cached_property
from math import inf
from typing import Any

from msgspec.structs import replace

from factmill.agents.claims.books.contributions import Contribution, Observation, Position, Source, Span
from factmill.agents.claims.identity import names
from factmill.agents.claims.identity.entities import NameUse
from factmill.agents.claims.reading import forms, ranks, trust
from factmill.agents.claims.reading.forms import Phrasebook
from factmill.agents.claims.reading.fragment_names import LONGEST_NAME, FragmentNames
from factmill.agents.text.sentences import sentence_spans
from factmill.schemas import (
    DEFAULT_GROUP,
    ClaimFailure,
    Evidence,
    ExtractedClaim,
    ExtractedRelation,
    Extraction,
    ForgetRequest,
    Ontology,
    Rejected,
    RelationType,
    Statement,
    digest,
)

_MOST_SLASHES = 5
_LONGEST_CLAIM = 5000
# A claim shows 50 provenance entries, and must still fit in a record.
_LONGEST_QUOTE, _MOST_QUOTES = 1000, 3
_MOST_INVOLVED = 64
_EVENT_TYPES = ("Event", "Decision", "Outcome")


class InvalidClaim(ValueError):
    pass


class ExtractionReader:
    def __init__(
        self,
        extraction: Extraction,
        fragment: str,
        ontology: Ontology,
        phrasebook: Phrasebook,
        trusted: Collection[str],
    ) -> None:
        self._extraction = extraction
        self._fragment = fragment
        self._ontology = ontology
        self._phrasebook = phrasebook
        self._is_trusted = extraction.role in trusted
        self._names = FragmentNames(extraction, ontology, trusted)
        self._namespace = extraction.namespace or DEFAULT_GROUP
        self._source_id, self._source = ranks.source(extraction)
        # By the key of the subject's name, and then of the object's.
        self._relations: dict[str | None, dict[str | None, list[Contribution]]] = {}
        self.rank = ranks.rank(extraction, fragment)
        self.contributions: dict[str, Contribution] = {}
        self.failures = [_refused(item) for item in extraction.rejected if item.kind != "entity"]
        for relation in extraction.relations:
            self._read(relation, f"{relation.from_entity} {relation.relation_type} {relation.to_entity}")
        for claim in extraction.claims:
            self._read(claim, claim.raw_expression or claim.content)
        for request in extraction.forget_requests if self._is_trusted else ():
            self._request(request)

    @property
    def mentions(self) -> list[NameUse]:
        return list(self._names.mentions.values())

    def _read(self, item: ExtractedRelation | ExtractedClaim, text: str) -> None:
        self._names.focus(item)
        try:
            _check(item, self._namespace)
            self._add(self._relation(item) if isinstance(item, ExtractedRelation) else self._claim(item))
        except InvalidClaim as error:
            self.failures.append(ClaimFailure(reason=str(error), raw_expression=text[:_LONGEST_QUOTE]))

    def _add(self, found: Contribution) -> None:
        if found.relation:
            between = self._relations.setdefault(found.subject_name, {}).setdefault(found.object_name, [])
            if any(_repeats(found, other) for other in between):
                return
            between.append(found)
        # Dates play no part, so that a revision which mends those keeps its claim.
        ends = sorted({found.subject_name or "", found.object_name or ""})
        key = digest(found.relation, ends, found.subject_name, found.terms, found.observation.position.negated)
        while (twin := self.contributions.get(f"{self._fragment}/{key}")) and _differ(twin, found):
            key = digest(key)
        self.contributions.setdefault(f"{self._fragment}/{key}", found)

    def _relation(self, item: ExtractedRelation) -> Contribution:
        kind = self._ontology.relations.get(item.relation_type)
        subject = self._names.require(item.from_entity, kind.domain if kind else ())
        target = self._names.require(item.to_entity, kind.range if kind else ())
        if not (subject and target and 0 < len(item.relation_type.strip()) <= LONGEST_NAME):
            raise InvalidClaim(f"a relation needs a type and two names, each of 1 to {LONGEST_NAME} characters")
        return self._link(item, subject, item.relation_type, target)

    def _link(self, item: Statement, subject: NameUse, relation: str, target: NameUse) -> Contribution:
        self._names.keep_apart(subject, target)
        kind = self._ontology.relations.get(relation) or RelationType(name=relation)
        sentence = kind.sentence(subject.spelling, target.spelling)
        plain = f"It is not the case that {sentence}" if item.negated and not item.ended else sentence
        own = item.content.strip()[:_LONGEST_CLAIM] if isinstance(item, ExtractedRelation) else ""
        return self._contribution(
            item,
            _denial(own, item) if own and item.negated else own or plain,
            sentence=sentence,
            subject=subject.spelling,
            predicate=relation,
            object=target.spelling,
            subject_name=subject.key,
            object_name=target.key,
            relation=relation,
        )

    def _claim(self, item: ExtractedClaim) -> Contribution:
        triple = [part.strip() for part in (item.subject, item.predicate, item.object)]
        sentence = item.content.strip() or item.raw_expression.strip() or " ".join(filter(None, triple))
        raw = item.raw_expression.strip() or sentence
        if not sentence:
            raise InvalidClaim("the claim has no text")
        if max(map(len, (sentence, raw, *triple, item.attribute or ""))) > _LONGEST_CLAIM:
            raise InvalidClaim(f"the claim is longer than {_LONGEST_CLAIM:,} characters")
        subject, target = (self._names.find(name) if name else None for name in (triple[0], triple[2]))
        attribute = " ".join((item.attribute or "").split()) if triple[0] and triple[2] else ""
        known = self._names.spotted_in(sentence)
        spoken, parts = forms.terms(sentence, known), [forms.terms(part, known) for part in triple]
        # The triple of a denial or an ending is what it denies or ends, and so puts it on that claim's thread.
        form = [term for part in parts for term in part] if (item.negated or item.ended) and triple[1] else spoken
        if stated := self._phrasebook.stated(form):
            return self._link(item, self._names.mentions[stated[0]], stated[1].name, self._names.mentions[stated[2]])
        # A subject that was given stands: "Ines's cat died" is not about Ines.
        subject = subject if triple[0] else self._names.mentions.get("".join(forms.names_in(spoken[:1])))
        listed = filter(None, (subject, target, *map(self._names.find, item.involved_entities[:_MOST_INVOLVED])))
        in_triple = forms.names_in([*parts[0], *parts[2]])
        involved = dict.fromkeys([*forms.names_in(spoken), *(one.key for one in listed), *in_triple])
        mentioned = [name for name in forms.names_in([*parts[2], *spoken]) if name not in forms.names_in(parts[0])]
        # An owner is the last choice: "Oskar's bike to Porto" is about Porto.
        mentioned.sort(key=lambda name: f"{self._names.mentions[name].spelling}'" in sentence.replace("’", "'"))
        return self._contribution(
            item,
            _denial(raw, item) if item.negated and triple[0] and not triple[1] else raw,
            occasion=(item.claim_type in _EVENT_TYPES or item.modality == "planned") and not attribute,
            subject=triple[0] or (subject.spelling if subject else ""),
            predicate=triple[1],
            object=triple[2],
            subject_name=subject.key if subject else None,
            object_name=target.key if target else None,
            sentence=sentence,
            involved=tuple(involved)[:_MOST_INVOLVED],
            terms=tuple(form or [f"#{sentence}"]),
            subject_terms=() if subject else tuple(parts[0]),
            object_mention=None
            if target
            else next((one for one in mentioned if not subject or one != subject.key), None),
            attribute=attribute or None,
            claim_type=item.claim_type,
        )

    def _request(self, request: ForgetRequest) -> None:
        text = request.content[:_LONGEST_CLAIM]
        found = self._contribution(Statement(evidence=request.evidence), text, subject="", terms=(text,), forgets=True)
        self._add(found)

    def _contribution(
        self, item: Statement, raw: str, *, sentence: str = "", occasion: bool = False, **fields: Any
    ) -> Contribution:
        extraction, said_at = self._extraction, ranks.said_at(self._extraction)
        is_triple = bool(fields.get("relation") or fields.get("attribute"))
        model = extraction.provenance.model if extraction.provenance else "an unknown model"
        found = Contribution(
            namespace=self._namespace,
            raw_expression=raw,
            sentence="" if sentence == raw else sentence,
            modality=item.modality,
            properties=item.properties or None,
            quote=self._around(item.evidence),
            observation=Observation(
                position=_position(item, extraction, occasion=occasion, is_triple=is_triple),
                rank=self.rank,
                said=int(said_at.timestamp()),
                source=self._source,
                speaker=self._speaker(fields["subject"], is_request="forgets" in fields),
                confidence=round(item.confidence * 1000),
            ),
            provenance=Source(
                source_id=self._source_id,
                timestamp=_in_seconds(extraction.origin.time),
                confidence_contribution=item.confidence,
                context=f"Extracted from text block by {model}",
                fragment_id=extraction.fragment_id,
                conversation_id=extraction.conversation_id,
                said_at=_in_seconds(said_at),
                evidence=tuple(map(_clipped, item.evidence[:_MOST_QUOTES])),
                document=extraction.document,
                agent_id=extraction.agent_id,
                speaker=extraction.speaker,
                role=extraction.role,
            ),
            **fields,
        )
        found.awaits_judge = found.has_words
        if not self._is_trusted:
            self._await_confirmation(found)
        return found

    @cached_property
    def _sentences(self) -> list[tuple[int, int]]:
        return sentence_spans(self._extraction.content)

    def _around(self, evidence: list[Evidence]) -> str:
        """The whole sentence, where the evidence is only a clause of it."""
        if len(evidence) != 1:
            return ""
        [(start, end, quote)] = ((one.start, one.end, one.quote) for one in evidence)
        at = bisect_right(self._sentences, (start, inf)) - 1
        low, high = self._sentences[at] if at >= 0 else (0, 0)
        whole = self._extraction.content[low:high]
        return whole if high >= end and len(whole) > len(quote) + 1 and quote in whole else ""

    def _speaker(self, subject: str, *, is_request: bool) -> str:
        """Someone who speaks of themselves is one author, even in fragments that name no speaker."""
        extraction = self._extraction
        speaker = extraction.speaker_id or extraction.speaker
        if not speaker and (is_request or (subject and names.is_role(subject.partition("'")[0] or subject))):
            speaker = extraction.role
        found = ranks.speaker_digest(speaker) if speaker else ""
        return "" if found == self._source else found

    def _await_confirmation(self, found: Contribution) -> None:
        keys = dict.fromkeys(filter(None, (found.subject_name, found.object_name, *found.involved)))
        involved = [self._names.mentions[key] for key in keys]
        if trust.needs_confirming(found, involved):
            found.unconfirmed = True
            found.modality = "reported" if found.modality in ("asserted", "planned") else found.modality
            found.observation.position = replace(found.observation.position, hedged=True)


def _position(item: Statement, extraction: Extraction, *, occasion: bool, is_triple: bool) -> Position:
    said = int(ranks.said_at(extraction).timestamp())
    start, end = (int(date.timestamp()) if date else None for date in (item.valid_at, item.invalid_at))
    planned = item.modality == "planned"
    # Denied and ended together is "no longer", which ends the claim and contradicts nothing.
    stopped = item.negated and item.ended and not planned
    if end is None and (stopped or (planned and item.ended)):
        start, end = None, start
    # A plan to stop, with no date to wait for, must not end anything yet.
    is_vague_end = planned and item.ended and not item.negated and end is None
    return Position(
        negated=item.negated and not stopped,
        hedged=item.hedged or item.modality not in ("asserted", "planned") or is_vague_end,
        planned=planned,
        start=start,
        end=end,
        precision=item.precision,
        ended=item.ended and not (planned and (item.negated or (end is not None and end > said))),
        occasion=occasion,
        is_triple=is_triple,
        timed=ranks.is_timed(extraction),
        reliability=(extraction.source_confidence or "F").upper()[0],
        tier=extraction.tier,
    )


def _in_seconds(time: datetime) -> datetime:
    return time.astimezone(UTC).replace(microsecond=0)


def _check(item: Statement, namespace: str) -> None:
    levels = namespace.split("/")
    if len(levels) > _MOST_SLASHES + 1:
        raise InvalidClaim(f"the namespace has {len(levels) - 1} slashes, and may have {_MOST_SLASHES} at most")
    if not all(level.strip() for level in levels):
        raise InvalidClaim("the namespace has an empty level")
    if not 0 <= item.confidence <= 1:
        raise InvalidClaim("confidence is not between 0 and 1")
    if item.valid_at and item.invalid_at and item.invalid_at < item.valid_at:
        raise InvalidClaim("invalid_at is before valid_at")


def _differ(a: Contribution, b: Contribution) -> bool:
    def essence(one: Contribution) -> tuple[object, ...]:
        return one.observation.position, one.terms, one.subject_terms, one.attribute, one.scope, one.properties

    return essence(a) != essence(b)


def _repeats(new: Contribution, old: Contribution) -> bool:
    """Whether a second relation between two names adds nothing to the first."""
    if (new.relation, new.modality) != (old.relation, old.modality) or new.properties not in (None, old.properties):
        return False
    ours, theirs = new.observation.position, old.observation.position
    known_dates = ours.start in (None, theirs.start) and ours.end in (None, theirs.end)
    return ours.negated == theirs.negated and known_dates and theirs.ended >= ours.ended


def _clipped(evidence: Evidence) -> Span:
    end = evidence.end if len(evidence.quote) <= _LONGEST_QUOTE else evidence.start + _LONGEST_QUOTE
    return Span(evidence.start, end, evidence.quote[:_LONGEST_QUOTE])


def _denial(sentence: str, item: Statement) -> str:
    """A model words what is denied, and may leave the negation in. This reads rightly either way."""
    quote = " ".join(span.quote for span in item.evidence)[:_LONGEST_QUOTE]
    return f'{sentence.rstrip(".。")}? No: "{quote}"' if quote and quote != sentence else sentence


def _refused(rejected: Rejected) -> ClaimFailure:
    item = rejected.item
    if isinstance(item, dict):
        triple = (item.get(field) for field in ("from_entity", "relation_type", "to_entity"))
        item = (
            item.get("raw_expression")
            or item.get("content")
            or item.get("text")
            or " ".join(str(part) for part in triple if part)
        )
    return ClaimFailure(reason=rejected.reason, raw_expression=str(item or "")[:_LONGEST_QUOTE])
