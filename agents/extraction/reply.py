"""The reply that extraction asks for, and the looser ones that it accepts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, JsonValue, ValidationError, field_validator, model_validator
from pydantic_core import from_json

from factmill.agents.extraction.passages import Passage
from factmill.agents.llm import strict_schema
from factmill.schemas import TemporalInfo
from factmill.schemas.errors import describe_problems

Kind = Literal["entity", "relation", "claim"]


class _Entity(BaseModel):
    name: str
    type: str
    aliases: list[str]


class _Stated(BaseModel):
    quote: str
    flags: list[Literal["negated", "hedged", "ended"]]
    began: str
    stopped: str
    dates: str
    confidence: Literal["high", "medium", "low"]


class _Ends(BaseModel):
    from_entity: str
    relation_type: str
    to_entity: str


class _Triple(BaseModel):
    subject: str
    predicate: str
    object: str
    claim_type: str


class _Relation(_Stated, _Ends):
    pass


class _Claim(_Stated, _Triple):
    pass


class _Found(BaseModel):
    n: int
    entities: list[_Entity]
    relations: list[_Relation]
    claims: list[_Claim]


class _Reply(BaseModel):
    fragments: list[_Found]


REPLY_SCHEMA = strict_schema(_Reply)


class Offer(BaseModel, str_strip_whitespace=True, coerce_numbers_to_str=True):
    """An item as the model gave it, in our form or in `ExtractionResult`'s. Nothing in it is checked yet."""

    quote: str = ""
    properties: dict[str, JsonValue] | None = None


class OfferedEntity(Offer):
    name: str
    type: str
    aliases: tuple[str, ...] = ()
    disambiguating_context: str | None = None


class OfferedStatement(Offer):
    # None when the reply has no place for them, as opposed to none that apply.
    flags: list[str] | None = None
    negated: bool | None = None
    hedged: bool | None = None
    ended: bool = False
    began: str = ""
    stopped: str = ""
    dates: str = ""
    valid_at: str = ""
    invalid_at: str = ""
    temporal_info: TemporalInfo | None = None
    confidence: float | str | None = None

    @field_validator("flags")
    @classmethod
    def _in_any_case(cls, flags: list[str]) -> list[str]:
        return [flag.lower() for flag in flags]


class OfferedRelation(OfferedStatement):
    from_entity: str
    relation_type: str
    to_entity: str


class OfferedClaim(OfferedStatement):
    content: str = ""
    subject: str = ""
    predicate: str = ""
    object: str = ""
    raw_expression: str = ""
    claim_type: str = ""
    confidence_hint: str | None = None
    involved_entities: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _says_something(self) -> "OfferedClaim":
        if not (self.content or self.raw_expression or (self.subject and self.predicate)):
            raise ValueError("a claim needs content, or a subject and a predicate")
        return self


_LISTS: dict[str, tuple[Kind, type[Offer]]] = {
    "entities": ("entity", OfferedEntity),
    "relations": ("relation", OfferedRelation),
    "claims": ("claim", OfferedClaim),
}


@dataclass(frozen=True, slots=True)
class Offered:
    kind: Kind
    written: dict[str, Any]
    # What is wrong with it, if it is malformed.
    item: Offer | str
    # The positions of the passages that the reply credits it to; empty if it names none of them.
    credited: Sequence[int]


def read_reply(text: str, passages: Sequence[Passage]) -> list[Offered]:
    """Every item of the reply. Raises ValueError, with words for the model, if it has neither form."""
    reply = from_json(text, allow_inf_nan=False)
    if not isinstance(reply, dict):
        raise ValueError('the reply must be one JSON object with a "fragments" list')
    answers = reply.get("fragments")
    if not isinstance(answers, list) or (not answers and _has_lists(reply)):
        if not _has_lists(reply):
            raise ValueError('the reply has no "fragments" list; give the findings, not a schema')
        return list(_items(reply, passages, None))
    offered: list[Offered] = []
    unanswered = set(range(1, len(passages) + 1)) if answers else set()
    for answer in answers:
        number = _number(answer, len(passages))
        unanswered.discard(number)
        offered += _items(answer, passages, number - 1)
    if unanswered:
        raise ValueError(f"fragments {sorted(unanswered)} have no answer; give empty lists if they state nothing")
    return offered


def _has_lists(fields: dict[str, Any]) -> bool:
    return any(isinstance(fields.get(name), list) for name in _LISTS)


def _number(answer: object, count: int) -> int:
    if not isinstance(answer, dict) or not _has_lists(answer):
        raise ValueError('each of "fragments" must be an object with n, entities, relations and claims')
    number = str(answer.get("n", 1 if count == 1 else ""))
    if not (number.isdecimal() and 1 <= int(number) <= count):
        raise ValueError(f"n must be the number of a fragment, from 1 to {count}")
    return int(number)


def _items(lists: dict[str, Any], passages: Sequence[Passage], position: int | None) -> Iterator[Offered]:
    for name, (kind, model) in _LISTS.items():
        if (items := lists.get(name)) is None:
            continue
        if not isinstance(items, list) or not all(isinstance(written, dict) for written in items):
            raise ValueError(f'"{name}" must be a list of objects')
        for written in items:
            fields = {key: value for key, value in written.items() if value is not None}
            if "evidence" in fields:
                fields.setdefault("quote", _first_quote(fields["evidence"]))
            try:
                item: Offer | str = model.model_validate(fields)
            except ValidationError as error:
                item = "; ".join(describe_problems(error))
            yield Offered(kind, written, item, _cited(fields, passages) if position is None else (position,))


def _first_quote(evidence: object) -> object:
    first = evidence[0] if isinstance(evidence, list) and evidence else evidence
    return (first.get("quote") if isinstance(first, dict) else first) or ""


def _cited(fields: dict[str, Any], passages: Sequence[Passage]) -> list[int]:
    given = fields.get("source_fragment_ids", [])
    ids = {str(identifier) for identifier in (given if isinstance(given, list) else [given])}
    return [position for position, passage in enumerate(passages) if passage.fragment.id in ids]
