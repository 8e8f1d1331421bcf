"""Reads an extraction as mentions and contributions. It looks at no state."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from factmill.agents.claims import phrasing
from factmill.agents.claims.contributions import Contribution, Observation, Position
from factmill.agents.claims.entities import NameUse
from factmill.agents.claims.fragment_names import LONGEST_NAME, FragmentNames
from factmill.agents.claims.phrasing import Phrasebook
from factmill.schemas import (
    DEFAULT_GROUP,
    ClaimFailure,
    Evidence,
    ExtractedClaim,
    ExtractedRelation,
    Extraction,
    Ontology,
    ProvenanceEntry,
    Rejected,
    Statement,
    digest,
)

_MOST_SLASHES = 5
_LONGEST_CLAIM = 5000
# A claim shows 50 provenance entries, and must still fit in a record.
_LONGEST_QUOTE, _MOST_QUOTES = 1000, 3
_MOST_INVOLVED = 8
_LEAD_IN = 60
_EVENT_TYPES = ("Event", "Decision", "Outcome")
_SECONDS_BEFORE_1970 = 62_135_683_200


class InvalidClaim(ValueError):
    pass


class ExtractionReader:
    def __init__(self, extraction: Extraction, fragment: str, ontology: Ontology, phrasebook: Phrasebook) -> None:
        self._extraction = extraction
        self._fragment = fragment
        self._ontology = ontology
        self._phrasebook = phrasebook
        self._names = FragmentNames(extraction, ontology)
        self._said_at = extraction.said_at or extraction.origin.time
        self._namespace = extraction.namespace or DEFAULT_GROUP
        self._source_id, self._source = _source(extraction)
        self._relations: list[Contribution] = []
        self.rank = _rank(extraction, self._said_at)
        self.contributions: dict[str, Contribution] = {}
        self.failures = [_refused(item) for item in extraction.rejected if item.kind != "entity"]
        for relation in extraction.relations:
            self._read(relation, f"{relation.from_entity} {relation.relation_type} {relation.to_entity}")
        for claim in extraction.claims:
            self._read(claim, claim.raw_expression or claim.content)

    @property
    def mentions(self) -> list[NameUse]:
        return list(self._names.mentions.values())

    def _read(self, item: ExtractedRelation | ExtractedClaim, text: str) -> None:
        try:
            _check(item, self._namespace)
            found = self._relation(item) if isinstance(item, ExtractedRelation) else self._claim(item)
        except InvalidClaim as error:
            self.failures.append(ClaimFailure(reason=str(error), raw_expression=text[:_LONGEST_QUOTE]))
            return
        if found.relation:
            if any(_repeats(found, other) for other in self._relations):
                return
            self._relations.append(found)
        elif self._restates(found):
            return
        # Dates play no part, so that a revision which mends one keeps its claim.
        names = sorted({found.subject_name or "", found.object_name or ""})
        key = digest(found.relation, names, found.subject_name, found.terms, found.mark.stance.negated)
        while (twin := self.contributions.get(f"{self._fragment}/{key}")) and twin.mark.stance != found.mark.stance:
            key = digest(key)
        self.contributions.setdefault(f"{self._fragment}/{key}", found)

    def _relation(self, item: ExtractedRelation) -> Contribution:
        kind = self._ontology.relations.get(item.relation_type)
        subject = self._names.require(item.from_entity, kind.domain if kind else ())
        target = self._names.require(item.to_entity, kind.range if kind else ())
        if not (subject and target and 0 < len(item.relation_type.strip()) <= LONGEST_NAME):
            raise InvalidClaim(f"a relation needs a type and two names, each of 1 to {LONGEST_NAME} characters")
        quoted = " ".join(evidence.quote for evidence in item.evidence[:_MOST_QUOTES])[:_LONGEST_CLAIM]
        plain = f"{subject.spelling} {item.relation_type} {target.spelling}"
        raw = quoted or (kind.sentence(subject.spelling, target.spelling) if kind else plain)
        return self._link(item, subject, item.relation_type, target, raw, item.negated)

    def _link(
        self, item: Statement, subject: NameUse, relation: str, target: NameUse, raw: str, negated: bool
    ) -> Contribution:
        self._names.keep_apart(subject, target)
        return self._contribution(
            item,
            raw,
            negated=negated,
            occasion=self._phrasebook.is_occasion(relation),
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
        if max(len(text) for text in (sentence, raw, *triple)) > _LONGEST_CLAIM:
            raise InvalidClaim(f"the claim is longer than {_LONGEST_CLAIM:,} characters")
        subject, target = (self._names.find(name) if name else None for name in (triple[0], triple[2]))
        known = self._names.spotted_in(sentence)
        references = phrasing.find_names(sentence, known)
        spoken = phrasing.terms(sentence, references)
        said = phrasing.without_stopping(spoken)
        if all(triple):
            head, verb, tail = (phrasing.terms(part, phrasing.find_names(part, known)) for part in triple)
            head, tail = [f"@{subject.key}"] if subject else head, [f"@{target.key}"] if target else tail
            verb, negated = phrasing.affirmed(phrasing.without_stopping(verb))
            negated = negated or bool(verb and phrasing.denies(said, verb[0]))
            rest = [*verb, *(tail[1:] if tail[:1] in (["a"], ["an"]) else tail)]
            dates = [date for date in (item.valid_at, item.invalid_at) if date]
            spelt = phrasing.quantities([*head, *rest], ())
            extra = [f"#{number}" for number in phrasing.quantities(said, dates) if number not in spelt]
        else:
            head, (rest, negated), extra = said[:1], phrasing.affirmed(said[1:]), []
            # A subject that was given stands: "Ines's cat died" is not about Ines.
            subject = subject or (None if triple[0] else self._named(head))
            target = target if triple[2] else self._named(rest[-1:])
        negated |= item.negated or phrasing.opens_with_stopping(spoken)
        kind = self._phrasebook.relation(rest[:-1])
        if kind and subject and target and self._named(head) and self._named(rest[-1:]):
            return self._link(item, subject, kind.name, target, raw, negated)
        listed = filter(None, (subject, target, *map(self._names.find, item.involved_entities[:_MOST_INVOLVED])))
        involved = dict.fromkeys([*(reference.name for reference in references), *(one.key for one in listed)])
        return self._contribution(
            item,
            raw,
            negated=negated,
            occasion=item.claim_type in _EVENT_TYPES or bool(rest and phrasing.is_past(rest[0])),
            subject=triple[0] or (subject.spelling if subject else ""),
            predicate=triple[1],
            object=triple[2],
            subject_name=subject.key if subject else None,
            object_name=target.key if target and triple[2] else None,
            sentence=sentence,
            references=references,
            involved=list(involved)[:_MOST_INVOLVED],
            terms=[*head, *rest, *extra] or [f"#{sentence}"],
        )

    def _named(self, terms: Sequence[str]) -> NameUse | None:
        return self._names.mentions.get(terms[0][1:]) if len(terms) == 1 and terms[0][:1] == "@" else None

    def _restates(self, claim: Contribution) -> bool:
        """Whether the claim says no more than relations of this fragment do."""
        involved = set(claim.involved)
        related = [one for one in self._relations if {one.subject_name, one.object_name} <= involved]
        if not related or involved - {name for one in related for name in (one.subject_name, one.object_name)}:
            return False
        if claim.mark.stance.negated and not any(one.mark.stance.negated or one.mark.stance.ended for one in related):
            return False
        extra = phrasing.substance(phrasing.terms(claim.sentence, claim.references))
        unspoken = 0
        for relation in related:
            own = self._phrasebook.substance(relation.relation or "")
            quoted = phrasing.substance(phrasing.terms(relation.raw_expression, ()))
            # A relation whose own verb is not in its evidence was read from another: "joined", "left", "moved".
            unspoken += own.isdisjoint(quoted) and not extra.isdisjoint(quoted)
            extra -= own
        return len(extra) <= unspoken

    def _lead_in(self, item: Statement) -> str:
        """The words just before its evidence, which may be the clause alone."""
        start = item.evidence[0].start if item.evidence else 0
        return self._extraction.content[max(0, start - _LEAD_IN) : start]

    def _contribution(self, item: Statement, raw: str, *, negated: bool, occasion: bool, **fields: Any) -> Contribution:
        extraction = self._extraction
        # "No longer works there" ends the claim that she did, and contradicts nothing.
        stopped = negated and phrasing.says_it_stopped(fields.get("sentence") or raw)
        start, end = (int(date.timestamp()) if date else None for date in (item.valid_at, item.invalid_at))
        if stopped and end is None:
            start, end = None, start
        stance = Position(
            negated=negated and not stopped,
            hedged=item.hedged,
            start=start,
            end=end,
            precision=item.precision,
            ended=item.ended or stopped,
            occasion=occasion,
            corrects=(start, end) != (None, None) and phrasing.says_it_corrects(self._lead_in(item) + raw),
            reliability=(extraction.source_confidence or "F")[0].upper(),
            tier=extraction.tier,
        )
        said, confidence = int(self._said_at.timestamp()), round(item.confidence * 1000)
        model = extraction.provenance.model if extraction.provenance else "an unknown model"
        return Contribution(
            namespace=self._namespace,
            raw_expression=raw,
            properties=item.properties or None,
            mark=Observation(stance=stance, rank=self.rank, said=said, source=self._source, confidence=confidence),
            provenance=ProvenanceEntry(
                source_id=self._source_id,
                timestamp=extraction.origin.time.replace(microsecond=0),
                confidence_contribution=item.confidence,
                context=f"Extracted from text block by {model}",
                fragment_id=extraction.fragment_id,
                conversation_id=extraction.conversation_id,
                said_at=self._said_at,
                evidence=[_clipped(evidence) for evidence in item.evidence[:_MOST_QUOTES]],
                document=extraction.document,
                agent_id=extraction.agent_id,
                speaker=extraction.speaker,
                role=extraction.role,
            ),
            **fields,
        )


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


def _repeats(new: Contribution, old: Contribution) -> bool:
    """Whether it is a relation that the fragment has given already, with nothing new about its time."""
    if (new.relation, new.subject_name, new.object_name) != (old.relation, old.subject_name, old.object_name):
        return False
    ours, theirs = new.mark.stance, old.mark.stance
    known_dates = ours.start in (None, theirs.start) and ours.end in (None, theirs.end)
    return ours.negated == theirs.negated and known_dates and theirs.ended >= ours.ended


def _source(extraction: Extraction) -> tuple[str, str]:
    """The source as provenance shows it, and the digest by which sources are counted."""
    given = extraction.source_id or (extraction.document.doc_id if extraction.document else None)
    shown = given or extraction.speaker_id or extraction.speaker or digest(extraction.content)
    return shown, digest(shown if given else " ".join(shown.casefold().split()))


def _rank(extraction: Extraction, said_at: datetime) -> str:
    origin, place = extraction.origin, extraction.document.start if extraction.document else 0
    said, arrived = int(said_at.timestamp()) + _SECONDS_BEFORE_1970, round(origin.time.timestamp() * 1000)
    return f"{said:010x}{arrived:012x}{origin.partition:04x}{origin.offset:012x}{place % 16**8:08x}"


def _clipped(evidence: Evidence) -> Evidence:
    if len(evidence.quote) <= _LONGEST_QUOTE:
        return evidence
    return Evidence(start=evidence.start, end=evidence.start + _LONGEST_QUOTE, quote=evidence.quote[:_LONGEST_QUOTE])


def _refused(rejected: Rejected) -> ClaimFailure:
    item = rejected.item
    if isinstance(item, dict):
        triple = (item.get(field) for field in ("from_entity", "relation_type", "to_entity"))
        item = item.get("raw_expression") or item.get("content") or " ".join(str(part) for part in triple if part)
    return ClaimFailure(reason=rejected.reason, raw_expression=str(item or "")[:_LONGEST_QUOTE])
