"""The three things that a record of an input topic can turn out to be."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from factmill.agents.core.records import Delivery
from factmill.agents.ledger.entries import Arrival
from factmill.agents.ledger.labels import Labels
from factmill.schemas import RecordError, Request, Retraction

RequestT = TypeVar("RequestT", bound=Request)


@dataclass(slots=True)
class Job(Generic[RequestT]):
    """A valid request."""

    delivery: Delivery
    request: RequestT
    id: str
    # Its entry's key: the id first, so that a retraction by id finds it in every conversation.
    key: str
    labels: Labels
    arrival: Arrival
    expires_at: datetime | None = None
    # The keys of the other entries whose text its task quotes.
    quoted: tuple[str, ...] = ()
    # The keys of other records of its batch whose words its result has.
    lenders: tuple[str, ...] = ()
    # Whether it has been masked as the answer to a request for a secret.
    is_answer: bool = False
    # A later retraction that is being carried out first.
    overtaking: "Erasure | None" = None


@dataclass(slots=True)
class Erasure:
    """A retraction, and how far it has got."""

    delivery: Delivery
    retraction: Retraction
    after: str | None = None
    count: int = 0
    # A copy that runs ahead of the retraction's turn. It erases what is stored, and leaves the rest to the original.
    is_early: bool = False


@dataclass(slots=True)
class Invalid:
    delivery: Delivery
    fields: dict[str, Any]
    error: RecordError
    labels: Labels
    expires_at: datetime | None = None
