"""Takes a reply apart into items. It reads two forms.

{"message_1": {"facts": [], "names": []}}        what the prompt asks for
{"entities": [], "relations": [], "claims": []}  `ExtractionResult`
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import JsonValue, ValidationError
from pydantic_core import from_json

from factmill.agents.extraction.offers import (
    Offer,
    OfferedClaim,
    OfferedEntity,
    OfferedFact,
    OfferedName,
    OfferedRelation,
)
from factmill.agents.extraction.passages import Passage
from factmill.schemas.errors import describe_problems

Kind = Literal["entity", "relation", "claim"]

_LISTS: dict[str, tuple[Kind, type[Offer]]] = {
    "facts": ("claim", OfferedFact),
    "names": ("entity", OfferedName),
    "entities": ("entity", OfferedEntity),
    "relations": ("relation", OfferedRelation),
    "claims": ("claim", OfferedClaim),
}
_NUMBERED = re.compile(r"(?:message)?[ _]?(\d+)", re.IGNORECASE)
_WRONG_SHAPE = 'the reply needs a "facts" list for each message; give the findings, not a schema'


@dataclass(frozen=True, slots=True)
class Offered:
    kind: Kind
    written: JsonValue
    # What is wrong with it, if it is malformed.
    item: Offer | str
    # The positions of the passages that the reply credits it to; empty if it names none of them.
    credited: Sequence[int]


@dataclass(frozen=True, slots=True)
class ParsedReply:
    offered: list[Offered]
    # The positions of the passages that it has no answer for.
    unanswered: set[int]


def read_reply(text: str, passages: Sequence[Passage], *, is_cut_off: bool = False) -> ParsedReply:
    """Raises ValueError, with words for the model, if the reply answers for no fragment.

    The last answer of a reply that was cut off may lack items, so it counts as not given.
    """
    reply = from_json(text, allow_inf_nan=False)
    if not isinstance(reply, dict):
        raise ValueError(_WRONG_SHAPE)
    answers = [(found[1], answer) for key, answer in reply.items() if (found := _NUMBERED.fullmatch(key))]
    if not answers and not is_cut_off and _has_lists(reply):
        return ParsedReply(list(_items(reply, passages, None)), set())
    if is_cut_off:
        answers = [(number, answer) for number, answer in answers if number != answers[-1][0]]
    positions = {str(position + 1): position for position in range(len(passages))}
    usable = [(positions[number], answer) for number, answer in answers if number in positions and _has_lists(answer)]
    if not usable:
        raise ValueError(_WRONG_SHAPE)
    offered = [item for position, answer in usable for item in _items(answer, passages, position)]
    return ParsedReply(offered, set(positions.values()) - {position for position, _ in usable})


def _has_lists(answer: object) -> bool:
    """Whether it has one of the lists, and nothing else under any of their names."""
    given = [answer[name] for name in _LISTS if answer.get(name) is not None] if isinstance(answer, dict) else []
    return bool(given) and all(isinstance(items, list) for items in given)


def _items(lists: dict[str, Any], passages: Sequence[Passage], position: int | None) -> Iterator[Offered]:
    for name, (kind, model) in _LISTS.items():
        for written in lists.get(name) or ():
            given = written.items() if isinstance(written, dict) else ()
            fields = {key: value for key, value in given if value is not None}
            item = _validated(model, fields) if isinstance(written, dict) else "an item must be an object"
            yield Offered(kind, written, item, _cited(fields, passages) if position is None else (position,))


def _validated(model: type[Offer], fields: dict[str, Any]) -> Offer | str:
    if "evidence" in fields:
        fields.setdefault("quote", _first_quote(fields["evidence"]))
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        return "; ".join(describe_problems(error))


def _first_quote(evidence: object) -> object:
    first = evidence[0] if isinstance(evidence, list) and evidence else evidence
    return (first.get("quote") if isinstance(first, dict) else first) or ""


def _cited(fields: dict[str, Any], passages: Sequence[Passage]) -> list[int]:
    given = fields.get("source_fragment_ids", [])
    ids = {str(identifier) for identifier in (given if isinstance(given, list) else [given])}
    return [position for position, passage in enumerate(passages) if passage.fragment.id in ids]
