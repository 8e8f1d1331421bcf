"""The types of entity, relation and claim that extraction may report."""

from functools import cache, cached_property
from importlib.resources import files
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from factmill.schemas.base import digest

__all__ = ["EntityType", "Ontology", "RelationType", "default_ontology"]


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value or []


# Empty means any type.
TypeNames = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class EntityType(BaseModel, frozen=True, extra="forbid"):
    name: str = Field(min_length=1)
    description: str = ""
    # Which of the built-in model's labels (PER, ORG, LOC, MISC, TIME, NUM) this type stands for.
    ner_label: str | None = None


class RelationType(BaseModel, frozen=True, extra="forbid"):
    name: str = Field(min_length=1)
    domain: TypeNames = ()
    range: TypeNames = ()
    description: str = ""
    symmetric: bool = False
    # One object at a time: a new one ends the old.
    exclusive: bool = False
    # A sentence with {from} and {to} that states the relation.
    phrase: str | None = None

    def allows(self, from_type: str, to_type: str) -> bool:
        return (not self.domain or from_type in self.domain) and (not self.range or to_type in self.range)

    def sentence(self, from_name: str, to_name: str) -> str:
        phrase = self.phrase or "{from} " + self.name.lower().replace("_", " ") + " {to}."
        return from_name.join(part.replace("{to}", to_name) for part in phrase.split("{from}"))


class Ontology(BaseModel, frozen=True, extra="forbid"):
    entity_types: tuple[EntityType, ...] = Field(min_length=1)
    relation_types: tuple[RelationType, ...] = ()
    claim_types: tuple[str, ...] = Field(("Fact", "Event", "Observation", "Decision", "Outcome"), min_length=1)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        known = {entity.name for entity in self.entity_types}
        for relation in self.relation_types:
            if unknown := sorted({*relation.domain, *relation.range} - known):
                raise ValueError(f"{relation.name} names the entity type {unknown[0]}, which is not defined")
        return self

    @cached_property
    def relations(self) -> dict[str, RelationType]:
        return {relation.name: relation for relation in self.relation_types}

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.model_dump(mode="json", exclude_defaults=True))


@cache
def default_ontology() -> Ontology:
    return Ontology.model_validate_json(files(__package__).joinpath("default_ontology.json").read_bytes())
