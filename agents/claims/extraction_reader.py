"""Reads an extraction as mentions and contributions. It looks at no state."""

from collections.abc import Collection, Sequence
from typing import Any

from factmill.agents.claims import attributes, names, normal_form, phrasing, ranks, trust
from factmill.agents.claims.contributions import Contribution, Observation
from factmill.agents.claims.entities import NameUse
from factmill.agents.claims.fragment_names import LONGEST_NAME, FragmentNames
from factmill.agents.claims.phrasing import Phrasebook
from factmill.agents.claims.positions import position_of
from factmill.agents.claims.words import is_past, root, words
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
_MOST_INVOLVED = 64
_EVENT_TYPES = ("Event", "Decision", "Outcome")
_CHANGES = {root(verb) for verb in ("move", "relocate", "join", "start", "leave", "quit", "marry")}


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
        elif self._restates(found):
            return
        # Dates and further words play no part, so that a revision which mends those keeps its claim.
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
        given = filter(None, (part.strip() for part in (item.subject, item.predicate, item.object)))
        sentence = item.content.strip() or item.raw_expression.strip() or " ".join(given)
        raw = item.raw_expression.strip() or sentence
        if not sentence:
            raise InvalidClaim("the claim has no text")
        texts = sentence, raw, item.subject, item.predicate, item.object, item.attribute or ""
        if max(len(text.strip()) for text in texts) > _LONGEST_CLAIM:
            raise InvalidClaim(f"the claim is longer than {_LONGEST_CLAIM:,} characters")
        item = attributes.completed(item, sentence)
        triple = [part.strip() for part in (item.subject, item.predicate, item.object)]
        subject, target = (self._names.find(name) if name else None for name in (triple[0], triple[2]))
        if item.attribute and subject and target:
            named = self._phrasebook.relation(phrasing.affirmed(words(item.predicate))[0])
            # "Lives in" is superseded as a relation, whether or not the model also calls it an attribute.
            item = item.model_copy(update={"attribute": None}) if named and named.exclusive else item
        known = self._names.spotted_in(sentence)
        references = phrasing.find_names(sentence, known)
        spoken = phrasing.terms(sentence, references)
        form = normal_form.of(item, phrasing.without_stopping(spoken), known, subject, target)
        # A subject that was given stands: "Ines's cat died" is not about Ines.
        subject = subject if triple[0] else self._named(form.subject)
        target = target if triple[2] else self._named(form.rest[-1:])
        negated = form.negated or item.negated or phrasing.opens_with_stopping(spoken)
        kind = self._phrasebook.relation(form.rest[:-1])
        if kind and subject and target and self._named(form.subject) and self._named(form.rest[-1:]):
            if not form.omitted:
                return self._link(item, subject, kind.name, target, raw, negated)
            # The sentence says more than the relation, so both are kept.
            plain = kind.sentence(subject.spelling, target.spelling)
            self._add(self._link(item, subject, kind.name, target, plain, negated))
        listed = filter(None, (subject, target, *map(self._names.find, item.involved_entities[:_MOST_INVOLVED])))
        in_triple = (term[1:] for term in (*form.subject, *form.rest) if term[:1] == "@")
        involved = dict.fromkeys([*(one.name for one in references), *(one.key for one in listed), *in_triple])
        is_event = item.claim_type in _EVENT_TYPES or bool(form.rest and is_past(form.rest[0]))
        return self._contribution(
            item,
            raw,
            negated=negated,
            occasion=is_event and not item.attribute,
            subject=triple[0] or (subject.spelling if subject else ""),
            predicate=triple[1],
            object=triple[2],
            subject_name=subject.key if subject else None,
            object_name=target.key if target and triple[2] else None,
            sentence="" if sentence == raw else sentence,
            references=references,
            involved=list(involved)[:_MOST_INVOLVED],
            terms=[*([] if item.attribute else form.subject), *form.rest, *form.figures] or [f"#{sentence}"],
            further=form.omitted,
            subject_terms=[] if subject else normal_form.terms(triple[0], known),
            object_mention=None
            if target and triple[2]
            else normal_form.object_mention(item, sentence, references, known, form),
            attribute=item.attribute,
        )

    def _named(self, terms: Sequence[str]) -> NameUse | None:
        return self._names.mentions.get(terms[0][1:]) if len(terms) == 1 and terms[0][:1] == "@" else None

    def _restates(self, claim: Contribution) -> bool:
        """Whether the claim says no more than relations of this fragment do."""
        involved = set(claim.involved)
        pairs = (self._relations[a].get(b, ()) for a in claim.involved if a in self._relations for b in claim.involved)
        related = [one for between in pairs for one in between if one.scope == claim.scope]
        if not related or involved - {name for one in related for name in (one.subject_name, one.object_name)}:
            return False
        positions = [one.observation.position for one in related]
        if claim.observation.position.negated and not any(one.negated or one.ended for one in positions):
            return False
        if claim.properties and all(one.properties != claim.properties for one in related):
            return False
        said = phrasing.terms(claim.text, claim.references)
        extra, unspoken = phrasing.substance(said), 0
        for relation in related:
            own = self._phrasebook.substance(relation.relation or "")
            quoted = phrasing.substance(phrasing.terms(relation.raw_expression, ()))
            # A relation whose own verb is not in its evidence was read from another: "joined", "left", "moved".
            unspoken += own.isdisjoint(quoted) and not extra.isdisjoint(quoted)
            extra -= own
        return len(extra) <= unspoken and extra <= {root(word) for word in said if _is_change(word)}

    def _contribution(self, item: Statement, raw: str, *, negated: bool, occasion: bool, **fields: Any) -> Contribution:
        extraction, said_at = self._extraction, ranks.said_at(self._extraction)
        is_triple = bool(fields.get("relation") or fields.get("attribute"))
        position = position_of(item, extraction, fields.get("sentence") or raw, raw, negated, occasion, is_triple)
        model = extraction.provenance.model if extraction.provenance else "an unknown model"
        found = Contribution(
            namespace=self._namespace,
            raw_expression=raw,
            modality="planned" if position.planned else item.modality,
            properties=item.properties or None,
            observation=Observation(
                position=position,
                rank=self.rank,
                said=int(said_at.timestamp()),
                source=self._source,
                speaker=self._speaker(fields["subject"]),
                confidence=round(item.confidence * 1000),
            ),
            provenance=ProvenanceEntry(
                source_id=self._source_id,
                timestamp=extraction.origin.time.replace(microsecond=0),
                confidence_contribution=item.confidence,
                context=f"Extracted from text block by {model}",
                fragment_id=extraction.fragment_id,
                conversation_id=extraction.conversation_id,
                said_at=said_at,
                evidence=[_clipped(evidence) for evidence in item.evidence[:_MOST_QUOTES]],
                document=extraction.document,
                agent_id=extraction.agent_id,
                speaker=extraction.speaker,
                role=extraction.role,
            ),
            **fields,
        )
        if not self._is_trusted:
            self._await_confirmation(found)
        return found

    def _speaker(self, subject: str) -> str:
        """Someone who speaks of themselves is one author, even in fragments that name no speaker."""
        extraction = self._extraction
        speaker = extraction.speaker_id or extraction.speaker
        if not speaker and subject and names.is_role(subject.partition("'")[0] or subject):
            speaker = extraction.role
        found = ranks.speaker_digest(speaker) if speaker else ""
        return "" if found == self._source else found

    def _await_confirmation(self, found: Contribution) -> None:
        keys = dict.fromkeys(filter(None, (found.subject_name, found.object_name, *found.involved)))
        involved = [self._names.mentions[key] for key in keys]
        if trust.is_about_a_person(found, involved, self._extraction.speaker or self._extraction.role):
            found.unconfirmed = True
            found.modality = "reported" if found.modality in ("asserted", "planned") else found.modality
            found.observation.position = found.observation.position.model_copy(update={"hedged": True})


def _is_change(word: str) -> bool:
    """Whether it may be a verb that begins or ends a relation, as in "joined" and "is moving"."""
    return is_past(word) or word.endswith("ing") or root(word) in _CHANGES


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
        return (
            one.observation.position,
            one.terms,
            one.further,
            one.subject_terms,
            one.attribute,
            one.scope,
            one.properties,
        )

    return essence(a) != essence(b)


def _repeats(new: Contribution, old: Contribution) -> bool:
    """Whether a second relation between two names adds nothing to the first."""
    if (new.relation, new.modality) != (old.relation, old.modality) or new.properties not in (None, old.properties):
        return False
    ours, theirs = new.observation.position, old.observation.position
    known_dates = ours.start in (None, theirs.start) and ours.end in (None, theirs.end)
    return ours.negated == theirs.negated and known_dates and theirs.ended >= ours.ended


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
