"""The types of entity, relation and claim that extraction may report."""

import math
import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from functools import cache, cached_property
from importlib.resources import files
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, Field, JsonValue, field_validator, model_validator

from factmill.schemas.base import digest
from factmill.schemas.spelling import canonical, nearest, quoted

__all__ = ["Attribute", "EntityType", "Ontology", "RelationType", "default_ontology"]

AttributeType = Literal["text", "number", "date", "enum"]

# The claim type of a standing request about how to answer or act.
INSTRUCTION = "Instruction"

_LONGEST_TEXT = 1000
_MOST_SHOWN = 12
# "1,5" is refused: it means different numbers in different countries.
_NUMBER = re.compile(r"[+-]?(?:\d{1,3}(?:,\d{3}){1,5}|\d{1,18})(?:\.\d{1,18})?", re.ASCII)
_YEAR_OR_MONTH = re.compile(r"\d{4}(?:-(?:0[1-9]|1[0-2]))?", re.ASCII)
_DAY = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)


class Attribute(BaseModel, frozen=True, extra="forbid"):
    name: str = Field(min_length=1, max_length=80)
    type: AttributeType = "text"
    # The choices of an `enum`.
    values: tuple[str, ...] = ()
    description: str = ""

    @model_validator(mode="after")
    def _has_values_if_enum(self) -> Self:
        if (self.type == "enum") != bool(self.values):
            raise ValueError("an enum needs values, and no other type may have them")
        return self

    def read(self, value: JsonValue) -> JsonValue:
        """The value in its normal form. Raises ValueError with the cause."""
        if isinstance(value, dict | list):
            raise ValueError("must be a single value, not a list or an object")
        text = str(value).lower() if isinstance(value, bool) else str(value).strip()
        if self.type == "number":
            return _number(value, text)
        if self.type == "date":
            return _date(text)
        if self.type == "enum":
            return self._choice(text)
        if not 0 < len(text) <= _LONGEST_TEXT:
            raise ValueError(f"must have 1 to {_LONGEST_TEXT:,} characters")
        return text

    def _choice(self, text: str) -> str:
        alike = (choice for choice in self.values if choice.casefold() == text.casefold())
        if choice := text if text in self.values else next(alike, None):
            return choice
        more = ", ..." if len(self.values) > _MOST_SHOWN else ""
        raise ValueError(f"{quoted(text, 40)} is not one of {', '.join(self.values[:_MOST_SHOWN])}{more}")


def _number(value: JsonValue, text: str) -> int | float:
    if isinstance(value, float) and math.isfinite(value):
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"{quoted(text, 40)} is not a number")
    number = Decimal(text.replace(",", ""))
    return int(number) if number == number.to_integral_value() else float(number)


def _date(text: str) -> str:
    """A time keeps the day that it was written with, whatever its zone."""
    if _YEAR_OR_MONTH.fullmatch(text):
        return text
    try:
        if _DAY.match(text):
            return datetime.fromisoformat(text).date().isoformat()
    except ValueError:
        pass
    raise ValueError(f"{quoted(text, 40)} is not a date such as 2024-03-09, 2024-03 or 2024")


def _attributes_of(model: type[BaseModel]) -> tuple[Attribute, ...]:
    """One for each field of a pydantic class. Raises ValueError for a field of another type."""
    found = []
    for name, field in model.model_fields.items():
        if (typed := _type_of(field.annotation)) is None:
            raise ValueError(f"{model.__name__}.{name} must be a str, int, float, bool, date, Literal or Enum")
        found.append(Attribute(name=name, type=typed[0], values=typed[1], description=field.description or ""))
    return tuple(found)


def _type_of(annotation: Any) -> tuple[AttributeType, tuple[str, ...]] | None:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type_of(arguments[0])
    if origin in (Union, UnionType):
        choices = {_type_of(one) for one in arguments if one is not NoneType}
        return choices.pop() if len(choices) == 1 else None
    if origin is Literal:
        return "enum", tuple(str(one) for one in arguments if one is not None)
    if origin or not isinstance(annotation, type):
        return None
    if issubclass(annotation, Enum):
        return "enum", tuple(str(member.value) for member in annotation)
    if annotation is bool:
        return "enum", ("true", "false")
    if issubclass(annotation, int | float | Decimal):
        return "number", ()
    if issubclass(annotation, date):
        return "date", ()
    return ("text", ()) if issubclass(annotation, str) else None


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value or []


# Empty means any type.
TypeNames = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class _Type(BaseModel, frozen=True, extra="forbid"):
    name: str = Field(min_length=1)
    attributes: tuple[Attribute, ...] = ()

    @field_validator("attributes")
    @classmethod
    def _are_distinct(cls, attributes: tuple[Attribute, ...]) -> tuple[Attribute, ...]:
        names = [canonical(attribute.name) for attribute in attributes]
        if repeated := next((one.name for one in attributes if names.count(canonical(one.name)) > 1), None):
            raise ValueError(f"has {quoted(repeated)} twice")
        return attributes

    def attribute(self, name: str) -> Attribute | None:
        return next((one for one in self.attributes if canonical(one.name) == canonical(name)), None)

    def check_properties(self, given: Mapping[str, JsonValue]) -> tuple[dict[str, JsonValue], list[str]]:
        """The valid values in their normal forms, and a problem for each of the others, as "name: cause".

        Nulls are left out. A type that declares no attributes takes any properties as they are.
        """
        valid: dict[str, JsonValue] = {}
        problems: list[str] = []
        for name, value in given.items():
            if value is None:
                continue
            if not self.attributes:
                valid[name] = value
            elif attribute := self.attribute(name):
                try:
                    valid[attribute.name] = attribute.read(value)
                except ValueError as error:
                    problems.append(f"{attribute.name}: {error}")
            else:
                meant = nearest(name, [one.name for one in self.attributes])
                hint = f"; did you mean {meant!r}?" if meant else ""
                problems.append(f"{name[:80]}: is not an attribute of {self.name}{hint}")
        return valid, problems

    @classmethod
    def from_model(cls, model: type[BaseModel]) -> Self:
        """The class's name, docstring and fields become the type's name, description and attributes.

        Class variables set the rest, such as `ner_label`, `domain` or `exclusive`. Raises ValueError.
        """
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise ValueError(f"{model!r} is not a pydantic class")
        settings = {name: getattr(model, name) for name in model.__class_vars__ & cls.model_fields.keys()}
        for side in settings.keys() & {"domain", "range"}:
            ends = settings[side] if isinstance(settings[side], list | tuple) else [settings[side]]
            settings[side] = [EntityType.from_model(end).name if isinstance(end, type) else end for end in ends]
        description = " ".join((model.__doc__ or "").split())
        return cls(**{"name": model.__name__, "description": description} | settings, attributes=_attributes_of(model))


class EntityType(_Type, frozen=True):
    description: str = ""
    # Which of the built-in model's labels (PER, ORG, LOC, MISC, TIME, NUM) this type stands for.
    ner_label: str | None = None


class RelationType(_Type, frozen=True):
    domain: TypeNames = ()
    range: TypeNames = ()
    description: str = ""
    symmetric: bool = False
    # One object at a time: a new one ends the old.
    exclusive: bool = False
    # It happens and may happen again, as a visit does, so two dates make two claims.
    occasion: bool = False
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
    claim_types: tuple[str, ...] = Field(
        ("Fact", "Event", "Observation", "Decision", "Outcome", INSTRUCTION), min_length=1
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        known = {entity.name for entity in self.entity_types}
        for relation in self.relation_types:
            if unknown := sorted({*relation.domain, *relation.range} - known):
                raise ValueError(f"{relation.name} names the entity type {unknown[0]}, which is not defined")
        return self

    @classmethod
    def from_models(cls, entities: Iterable[type[BaseModel]], relations: Iterable[type[BaseModel]] = ()) -> Self:
        """An ontology from pydantic classes. A relation `WorksAt` is named WORKS_AT. Raises ValueError."""
        kinds = map(RelationType.from_model, relations)
        return cls(
            entity_types=tuple(map(EntityType.from_model, entities)),
            relation_types=tuple(kind.model_copy(update={"name": _upper_snake(kind.name)}) for kind in kinds),
        )

    @cached_property
    def entities(self) -> dict[str, EntityType]:
        return {entity.name: entity for entity in self.entity_types}

    @cached_property
    def relations(self) -> dict[str, RelationType]:
        return {relation.name: relation for relation in self.relation_types}

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.model_dump(mode="json", exclude_defaults=True))


def _upper_snake(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).upper()


@cache
def default_ontology() -> Ontology:
    return Ontology.model_validate_json(files(__package__).joinpath("default_ontology.json").read_bytes())
