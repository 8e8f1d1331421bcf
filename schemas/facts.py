"""A request to date one fact, and its answer."""

from typing import Literal

from pydantic import BaseModel

from factmill.schemas.base import Message, UtcTime
from factmill.schemas.errors import ErrorInfo
from factmill.schemas.extraction import Evidence, Precision, Provenance
from factmill.schemas.fields import Identifier, Input, Text, Timestamp, ZoneName
from factmill.schemas.requests import Request

__all__ = ["EdgeDates", "FactAnswer", "FactInput", "FactRequest", "TimeEvidence"]


class FactInput(Input):
    group_id: Identifier
    previous_episodes: list[str] = []
    current_episode: Text
    reference_timestamp: Timestamp
    edge_fact: Text
    timezone: ZoneName | None = None


class FactRequest(Request):
    request_id: Identifier | None = None
    input: FactInput


class EdgeDates(BaseModel):
    valid_at: UtcTime | None = None
    invalid_at: UtcTime | None = None


class TimeEvidence(Evidence, frozen=True):
    """A time phrase in `current_episode`, or in `previous_episodes[episode]`."""

    episode: int | None = None


class FactAnswer(Message):
    request_id: str
    group_id: str
    status: Literal["OK", "ERROR"]
    output: EdgeDates | None = None
    error: ErrorInfo | None = None
    revision: int = 0
    precision: Precision = "unknown"
    ended: bool = False
    evidence: list[TimeEvidence] = []
    warnings: list[str] = []
    provenance: Provenance | None = None
