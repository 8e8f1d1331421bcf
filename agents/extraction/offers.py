"""The items of a reply as the model gave them, before any check."""

from typing import Any

from pydantic import BaseModel, InstanceOf, JsonValue, field_validator, model_validator

from factmill.schemas import Evidence, Modality, TemporalInfo
from factmill.schemas.extraction import Status


class Offer(BaseModel, str_strip_whitespace=True, coerce_numbers_to_str=True):
    """An item as the model gave it, in any of the forms that parse."""

    quote: str = ""
    properties: dict[str, JsonValue] | None = None

    @field_validator("properties", mode="before")
    @classmethod
    def _from_pairs(cls, given: Any) -> Any:
        # Strict schemas have no maps, so undeclared properties are asked for as a list of names and values.
        if isinstance(given, list) and all(isinstance(pair, dict) and "name" in pair for pair in given):
            return {str(pair["name"]): pair.get("value") for pair in given}
        # A declared attribute has a key whether or not the text gives it.
        return {name: value for name, value in given.items() if value != ""} if isinstance(given, dict) else given


class OfferedEntity(Offer):
    name: str
    type: str
    aliases: tuple[str, ...] = ()
    disambiguating_context: str | None = None


class OfferedName(OfferedEntity):
    """An entity of the form that the prompt asks for."""


class OfferedStatement(Offer):
    # The sentence that a fact cites. Only code sets it.
    cited: InstanceOf[Evidence] | None = None
    content: str = ""
    negated: bool = False
    hedged: bool = False
    ended: bool = False
    modality: Modality = "asserted"
    began: str = ""
    stopped: str = ""
    valid_at: str = ""
    invalid_at: str = ""
    temporal_info: TemporalInfo | None = None
    confidence: float | str | None = None


class OfferedRelation(OfferedStatement):
    from_entity: str
    relation_type: str
    to_entity: str


class OfferedClaim(OfferedStatement):
    subject: str = ""
    predicate: str = ""
    object: str = ""
    raw_expression: str = ""
    claim_type: str = ""
    attribute: str = ""
    confidence_hint: str | None = None
    involved_entities: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _says_something(self) -> "OfferedClaim":
        if not (self.content or self.raw_expression or (self.subject and self.predicate)):
            raise ValueError("a claim needs content, or a subject and a predicate")
        return self


class OfferedFact(Offer):
    """An item of the form that the prompt asks for. It becomes a relation or a claim."""

    # The number of the sentence that says it.
    at: int | None = None
    # Empty where the relation says it all.
    text: str
    # A relation type or a claim type.
    relation: str = ""
    attribute: str = ""
    subject: str = ""
    object: str = ""
    status: Status = "true"
    when: str = ""
    # Asked for only in languages whose time phrases code cannot read.
    date: str = ""
    confidence_hint: str | None = None

    @field_validator("status", mode="before")
    @classmethod
    def _as_keyword(cls, status: JsonValue) -> str:
        return str(status).strip().lower() or "true"
