"""Checks asserted entities and triples against the ontology, and gives them the form of extracted ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import time
from typing import Any

from factmill.agents.core.calibration import calibrate
from factmill.schemas import (
    EntityType,
    ExtractedClaim,
    ExtractedEntity,
    ExtractedRelation,
    Findings,
    Ontology,
    Rejected,
    RelationType,
)
from factmill.schemas.asserted import Asserted, AssertedEntity, AssertedTriple
from factmill.schemas.spelling import by_canonical, canonical, nearest, quoted


class _Invalid(ValueError):
    """Its message starts with the field's name."""


class TripleReader:
    """Reads one fragment's `asserted`."""

    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        self._entity_types = by_canonical(ontology.entities)
        self._relation_types = by_canonical(ontology.relations)
        self._by_id: dict[str, list[ExtractedEntity]] = defaultdict(list)
        self._by_name: dict[str, list[ExtractedEntity]] = defaultdict(list)
        self._refused: set[str | None] = set()

    def read(self, asserted: Asserted) -> Findings:
        """An item that does not fit is `rejected`, with a reason that names its field."""
        found = Findings()
        for at, entity in enumerate(asserted.entities):
            try:
                found.entities.append(self._entity(entity))
            except _Invalid as error:
                self._refused |= {entity.name, entity.external_id}
                item = entity.model_dump(mode="json", exclude_defaults=True)
                found.rejected.append(Rejected(kind="entity", item=item, reason=f"asserted.entities.{at}.{error}"))
        for at, triple in enumerate(asserted.triples):
            try:
                if name := self._relation_types.get(canonical(triple.predicate)):
                    found.relations.append(self._relation(triple, self._ontology.relations[name]))
                else:
                    found.claims.append(self._claim(triple))
            except _Invalid as error:
                said = f"{triple.subject} {triple.predicate} {triple.object}"
                found.rejected.append(Rejected(kind="relation", item=said, reason=f"asserted.triples.{at}.{error}"))
        return found

    def _entity(self, given: AssertedEntity) -> ExtractedEntity:
        if (type_name := self._entity_types.get(canonical(given.type))) is None:
            raise _Invalid(f"type: {_unknown(given.type, 'entity type', self._ontology.entities)}")
        kind = self._ontology.entities[type_name]
        # A null clears the value that an earlier fragment gave.
        nulls = (name for name, value in given.properties.items() if value is None)
        cleared = {declared.name if (declared := kind.attribute(name)) else name: None for name in nulls}
        entity = ExtractedEntity(
            name=given.name or f"{type_name} {given.external_id}",
            type=type_name,
            aliases=given.aliases,
            external_id=given.external_id,
            properties=cleared | _properties(kind, given),
        )
        if given.external_id:
            self._by_id[given.external_id].append(entity)
        for name in {name.casefold() for name in (entity.name, *entity.aliases)}:
            self._by_name[name].append(entity)
        return entity

    def _listed(self, reference: str, field: str, types: Sequence[str] = ()) -> ExtractedEntity | None:
        if reference in self._refused:
            raise _Invalid(f"{field}: {quoted(reference)} is an entity that was refused")
        listed = self._by_id.get(reference) or self._by_name.get(reference.casefold(), [])
        fitting = [entity for entity in listed if not types or entity.type in types]
        if listed and not fitting:
            raise _Invalid(f"{field}: {quoted(reference)} is of type {listed[0].type}, not {' or '.join(types)}")
        if len({(entity.type, entity.external_id) for entity in fitting}) > 1:
            raise _Invalid(f"{field}: {quoted(reference)} could be any of {len(fitting)} entities; give a unique id")
        return fitting[0] if fitting else None

    def _reference(self, entity: ExtractedEntity | None, given: str) -> str:
        """Its name, unless another entity of the fragment has that too."""
        if entity is None:
            return given
        is_shared = len(self._by_name[entity.name.casefold()]) > 1
        return entity.external_id if is_shared and entity.external_id else entity.name

    def _relation(self, triple: AssertedTriple, kind: RelationType) -> ExtractedRelation:
        subject = self._reference(self._listed(triple.subject, "subject", kind.domain), triple.subject)
        target = self._reference(self._listed(triple.object, "object", kind.range), triple.object)
        fields = _statement(triple) | {"properties": _properties(kind, triple)}
        return ExtractedRelation(from_entity=subject, to_entity=target, relation_type=kind.name, **fields)

    def _claim(self, triple: AssertedTriple) -> ExtractedClaim:
        entity = self._listed(triple.subject, "subject")
        subject = self._reference(entity, triple.subject)
        fields = _statement(triple) | {"properties": triple.properties, "claim_type": self._ontology.claim_types[0]}
        attribute = self._ontology.entities[entity.type].attribute(triple.predicate) if entity else None
        if attribute or triple.exclusive:
            try:
                value = str(attribute.read(triple.object)) if attribute else triple.object
            except ValueError as error:
                raise _Invalid(f"object: {error}") from None
            name = attribute.name if attribute else triple.predicate
            return attribute_claim(subject, name, value, involved_entities=[subject] if entity else [], **fields)
        if triple.predicate.isupper():
            cause = _unknown(triple.predicate, "relation", self._ontology.relations)
            raise _Invalid(f"predicate: {cause} Write it in lower case for a claim in free words")
        other = self._listed(triple.object, "object")
        target = self._reference(other, triple.object)
        predicate = triple.predicate.replace("_", " ")
        sentence = f"{subject} {predicate} {target}."
        return ExtractedClaim(
            content=sentence,
            raw_expression=f"It is not the case that {sentence}" if triple.negated else sentence,
            subject=subject,
            predicate=predicate,
            object=target,
            involved_entities=[name for name, listed in ((subject, entity), (target, other)) if listed],
            **fields,
        )


def attribute_claim(subject: str, attribute: str, value: str, **fields: Any) -> ExtractedClaim:
    """A claim that the attribute's next value supersedes."""
    name = attribute.replace("_", " ")
    sentence = f"{subject}'s {name} is {'not ' if fields.get('negated') else ''}{value}."
    return ExtractedClaim(
        content=sentence,
        raw_expression=sentence,
        subject=subject,
        predicate=f"has {name}",
        object=value,
        attribute=name,
        **fields,
    )


def _properties(kind: EntityType | RelationType, given: AssertedEntity | AssertedTriple) -> dict[str, Any]:
    valid, problems = kind.check_properties(given.properties)
    if problems:
        raise _Invalid(f"properties.{problems[0]}")
    return valid


def _statement(triple: AssertedTriple) -> dict[str, Any]:
    dates = [date for date in (triple.valid_at, triple.invalid_at) if date]
    if dates != sorted(dates):
        raise _Invalid("invalid_at: is before valid_at")
    precision = "unknown" if not dates else "day" if all(date.time() == time() for date in dates) else "exact"
    return triple.model_dump(include={"valid_at", "invalid_at", "ended", "negated", "confidence"}) | {
        "precision": triple.precision or precision,
        "confidence_tier": calibrate(triple.confidence).tier,
    }


def _unknown(name: str, what: str, among: Iterable[str]) -> str:
    meant = nearest(name, among)
    return f"the ontology has no {what} {quoted(name)}" + (f"; did you mean {meant!r}?" if meant else ".")
