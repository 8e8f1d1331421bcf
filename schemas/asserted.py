"""Entities and triples that a producer already knows, and that no model has to find."""

from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from factmill.schemas.fields import Identifier, Input, Timestamp
from factmill.schemas.spelling import canonical

__all__ = ["Asserted", "AssertedEntity", "AssertedTriple"]

_MOST_ITEMS = 1000
_MOST_PROPERTIES = 100

Properties = Annotated[dict[str, JsonValue], Field(max_length=_MOST_PROPERTIES)]


class _Closed(Input):
    # A misspelt field would otherwise drop a fact without a word.
    model_config = ConfigDict(extra="forbid")


class AssertedEntity(_Closed):
    type: Identifier
    name: Identifier | None = None
    external_id: Identifier | None = Field(None, validation_alias=AliasChoices("external_id", "id"))
    aliases: list[Identifier] = Field([], max_length=10)
    properties: Properties = Field({}, validation_alias=AliasChoices("properties", "attributes"))

    @model_validator(mode="after")
    def _is_named(self) -> Self:
        if not (self.name or self.external_id):
            raise ValueError("needs a name or an external_id")
        return self


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool | float) else value


class AssertedTriple(_Closed):
    """`subject` and `object` are an entity's name or `external_id`. A predicate that is no relation takes a value."""

    subject: Identifier = Field(validation_alias=AliasChoices("subject", "from_entity", "from"))
    predicate: Identifier = Field(validation_alias=AliasChoices("predicate", "relation_type", "relation"))
    object: Annotated[Identifier, BeforeValidator(_as_text)] = Field(
        validation_alias=AliasChoices("object", "to_entity", "to")
    )
    valid_at: Timestamp | None = None
    invalid_at: Timestamp | None = None
    # How exact the dates are. By default `day`, or `exact` if one has a time.
    precision: Literal["exact", "day", "month", "year", "approximate", "unknown"] | None = None
    ended: bool = False
    negated: bool = False
    # The predicate names a property that has one value at a time, such as "phone number".
    exclusive: bool = False
    confidence: float = Field(1.0, ge=0, le=1)
    properties: Properties = Field({}, validation_alias=AliasChoices("properties", "attributes"))


class Asserted(_Closed):
    entities: list[AssertedEntity] = Field([], max_length=_MOST_ITEMS)
    triples: list[AssertedTriple] = Field(
        [], max_length=_MOST_ITEMS, validation_alias=AliasChoices("triples", "relations")
    )

    @staticmethod
    def is_meant_by(value: JsonValue) -> bool:
        """Version 1 took any `asserted` as an unknown field, so only this shape counts as ours."""
        return isinstance(value, dict) and any(canonical(key) in ("entities", "triples", "relations") for key in value)
