"""Refers to claims and entities in a way that another model's wording of them still answers to."""

import re
from dataclasses import dataclass
from typing import Self

from factmill.agents.claims.books.words import vocabulary, words
from factmill.agents.claims.identity import names
from factmill.schemas import Claim, Entity, ProvenanceEntry, digest
from factmill.schemas.curation import ClaimRef, EntityRef, FragmentRef

# Models differ in these more than in anything else.
_GRAMMAR = vocabulary("a an the am is are was were be been has have had do does did not s in at to of on")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ies|ied|ed|es|ic|s|e|y)$")
# A claim lists this many of its sources at most.
_FULL_PROVENANCE = 50

Stems = frozenset[str]


def stems(text: str) -> Stems:
    """Digests of the words that carry its meaning. They are stored, so the rules here must not change."""
    return frozenset(digest("stem", _ENDING.sub("", word)) for word in words(text) if word not in _GRAMMAR)


@dataclass(frozen=True, slots=True)
class Said:
    """A statement, reduced to what is compared."""

    subject: Stems
    predicate: Stems
    object: Stems
    subject_id: str | None
    object_id: str | None
    negated: bool
    aliases: Stems = frozenset()

    @classmethod
    def of(cls, reference: ClaimRef) -> Self:
        subject, predicate, target = map(frozenset, (reference.subject, reference.predicate, reference.object))
        ids = reference.subject_id, reference.object_id
        return cls(subject, predicate, target, *ids, reference.negated, frozenset(reference.aliases))

    def repeats(self, other: Self) -> bool:
        """Whether it says exactly what `other` does, of the same subject."""
        if (self.subject_id, self.predicate, self.negated) != (other.subject_id, other.predicate, other.negated):
            return False
        # An entity's name grows when a fuller one becomes known.
        is_same_entity = self.object_id is not None and self.object_id == other.object_id and other.object < self.object
        return (self.subject_id is not None or self.subject == other.subject) and (
            self.object == other.object or is_same_entity
        )

    def resembles(self, other: Self) -> bool:
        """Whether it could be another model's wording of the same words of a fragment."""
        ours, theirs = self.predicate | self.object, other.predicate | other.object
        subjects = self.subject & (other.subject | other.aliases) or not (self.subject and other.subject)
        verbs = self.predicate & other.predicate or (self.predicate <= theirs and other.predicate <= ours)
        objects = (self.object and self.object <= theirs) or (other.object and other.object <= ours) or ours == theirs
        is_same_subject = subjects or (self.subject_id and self.subject_id == other.subject_id)
        return bool(is_same_subject and verbs and objects) and self.negated == other.negated


def refer_to_entity(entity: Entity) -> EntityRef:
    return EntityRef(id=entity.id, name=names.spelling_digest(entity.name))


def refer_to_claim(claim: Claim, subject: Entity | None, *, covers_repeats: bool) -> ClaimRef:
    sources = (
        FragmentRef(fragment_id=one.fragment_id, conversation_id=one.conversation_id) for one in claim.provenance
    )
    said = [entry.said_at for entry in claim.provenance]
    return ClaimRef(
        id=claim.id,
        fragments=list(dict.fromkeys(sources)),
        namespace=digest(claim.namespace),
        subject_id=claim.subject_id,
        object_id=claim.object_id,
        subject=sorted(stems(claim.subject)),
        predicate=sorted(stems(claim.predicate)),
        object=sorted(stems(claim.object if claim.predicate or claim.object else claim.raw_expression)),
        aliases=sorted(stems(" ".join(subject.aliases if subject else ()))),
        negated=claim.negated,
        valid_at=claim.valid_at,
        covers_repeats=covers_repeats,
        # Before its first source and after its end, the same words belong to another claim.
        said_from=min(said) if len(said) < _FULL_PROVENANCE else None,
        said_until=max(said) if claim.status == "ended" else None,
        last_said=max(said) if covers_repeats else None,
        quotes=sorted(set(map(quote_digest, claim.provenance))) if covers_repeats else [],
    )


def quote_digest(said: ProvenanceEntry) -> str:
    return digest("quote", sorted(stems(" ".join(evidence.quote for evidence in said.evidence))))


def entity_meant(reference: ClaimRef, name: str) -> str | None:
    """The id of the corrected claim's subject or object, if the correction keeps that name."""
    ends = (reference.subject, reference.subject_id), (reference.object, reference.object_id)
    return next((identifier for listed, identifier in ends if set(listed) == stems(name)), None)
