"""The words of a turn that are no longer to be shown."""

from pydantic import BaseModel

from factmill.schemas.base import Message

__all__ = ["Rejection"]


class TurnSpan(BaseModel, frozen=True):
    """`content[start:end]` of a turn, counted in code points."""

    start: int
    end: int


# `factmill.schemas` and the published JSON Schemas give this name to a document's span.
Span = TurnSpan


class Rejection(Message):
    """Every span of one turn that a curator has rejected or corrected, or that its speaker has taken back.

    It holds no words. A tombstone undoes it.
    """

    group_id: str
    fragment_id: str
    conversation_id: str | None = None
    # The turn's revision, in whose content the spans lie.
    revision: int
    spans: list[Span]
