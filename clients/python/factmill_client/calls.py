"""Each of the API's operations, as a description of its request. Both clients get their methods from these."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Generic, TypedDict, TypeVar, Unpack
from urllib.parse import quote

from pydantic_core import to_jsonable_python

from factmill_client import models
from factmill_client.models import Scalar

T = TypeVar("T")
When = datetime | date | str


class Fragment(TypedDict, total=False):
    """A chat turn or a note. The server's `/openapi.json` has the rarer fields."""

    content: str | dict[str, Any]
    id: str
    conversation_id: str
    speaker: str
    speaker_id: str
    role: str
    timestamp: When | float
    timezone: str
    namespace: str
    source_id: str
    metadata: Mapping[str, Scalar]
    expires_at: When | float
    asserted: Mapping[str, Any]


class Filters(TypedDict, total=False):
    on: When | None
    entity: str | None
    namespace: str | None
    speaker: str | None
    source: str | None
    conversation_id: str | None
    metadata: Mapping[str, Scalar] | None
    since: When | None
    until: When | None


class SearchOptions(Filters, total=False):
    now: When | None
    known_at: When | None
    tokens: int
    limit: int


class ClaimOptions(Filters, total=False):
    cursor: str | None
    limit: int
    status: str | None
    state: str | None


class Decision(TypedDict, total=False):
    by: str | None
    reason: str | None


class Correction(Decision, total=False):
    subject: str | None
    predicate: str | None
    object: str | None
    valid_at: When | None
    invalid_at: When | None


@dataclass(frozen=True)
class Call(Generic[T]):
    reply: type[T]
    method: str
    path: str
    body: object = None
    query: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    # Whether the server waits for the pipeline, and so takes a `timeout`.
    waits: bool = False


def _path(group: str, *steps: str) -> str:
    for step in (group, *steps):
        # An address drops these, and would then mean another route.
        if str(step) in ("", ".", "..") or step is None:
            raise ValueError(f"{step!r} cannot be a group's or a claim's id")
    return "/v1/groups/" + "/".join(quote(str(step), safe="") for step in (group, *steps))


def _once(idempotency_key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": idempotency_key or uuid.uuid4().hex}


def add(
    group: str,
    fragments: str | Fragment | Mapping[str, Any] | Iterable[Fragment | Mapping[str, Any]],
    *,
    wait: bool = True,
    idempotency_key: str | None = None,
) -> Call[models.Added]:
    """Adds a text, a fragment, or several in order. With `wait`, the next search sees them."""
    body: object = {"content": fragments} if isinstance(fragments, str) else fragments
    return Call(models.Added, "POST", _path(group, "fragments"), body, {"wait": wait}, _once(idempotency_key), True)


def search(group: str | Sequence[str], query: str = "", **options: Unpack[SearchOptions]) -> Call[models.SearchResult]:
    """The claims and turns of one group, or several, that answer a question, and a `context` for a prompt."""
    groups: list[Any] = list(group) if isinstance(group, list | tuple | set) else [group]
    body = {"query": query, "group_id": groups, **options}
    return Call(models.SearchResult, "POST", _path(groups[0] if groups else "", "search"), body)


def profile(
    group: str, *, speaker: str | None = None, now: When | None = None, tokens: int | None = None
) -> Call[models.Profile]:
    """What an assistant should know before any question, as `context`."""
    query = {"speaker": speaker, "now": now, "tokens": tokens}
    return Call(models.Profile, "GET", _path(group, "profile"), query=query)


def claims(group: str, **options: Unpack[ClaimOptions]) -> Call[models.ClaimPage]:
    """A page of claims, the last said first. Pass its `next_cursor` as `cursor`, until that is None."""
    values = to_jsonable_python(dict(options.get("metadata") or {}))
    pairs = [f"{name}={str(value).lower() if isinstance(value, bool) else value}" for name, value in values.items()]
    return Call(models.ClaimPage, "GET", _path(group, "claims"), query={**options, "metadata": pairs})


def get_claim(group: str, id: str) -> Call[models.ClaimDetail]:
    """A claim, with its evidence and its history."""
    return Call(models.ClaimDetail, "GET", _path(group, "claims", id))


def _curate(group: str, id: str, action: str, body: object, key: str | None) -> Call[models.CurationRecord]:
    return Call(models.CurationRecord, "POST", _path(group, "claims", id, action), body, {}, _once(key), True)


def correct_claim(
    group: str, id: str, *, idempotency_key: str | None = None, **changes: Unpack[Correction]
) -> Call[models.CurationRecord]:
    """Replaces a claim with one that differs in the parts given."""
    return _curate(group, id, "correct", changes, idempotency_key)


def reject_claim(
    group: str, id: str, *, idempotency_key: str | None = None, **decision: Unpack[Decision]
) -> Call[models.CurationRecord]:
    """Removes a claim and hides its words, and restores what it had ended."""
    return _curate(group, id, "reject", decision, idempotency_key)


def pin_claim(
    group: str, id: str, *, idempotency_key: str | None = None, **decision: Unpack[Decision]
) -> Call[models.CurationRecord]:
    """Makes a claim hold, whatever else has been or will be said."""
    return _curate(group, id, "pin", decision, idempotency_key)


def curations(group: str) -> Call[models.CurationList]:
    """The corrections, rejections and pins that are in force."""
    return Call(models.CurationList, "GET", _path(group, "curations"))


def undo_curation(group: str, id: str) -> Call[None]:
    """Leaves the memory as it would be without that curation."""
    return Call(type(None), "POST", _path(group, "curations", id, "undo"), waits=True)


def forget(
    group: str, *, id: str | None = None, conversation_id: str | None = None, speaker_id: str | None = None
) -> Call[models.ForgetResult]:
    """Erases the fragments that match every name given. A claim's id erases the turns that state it."""
    body = {"id": id, "conversation_id": conversation_id, "speaker_id": speaker_id}
    return Call(models.ForgetResult, "POST", _path(group, "forget"), body, waits=True)


def forget_group(group: str) -> Call[models.ForgetResult]:
    """Erases the whole group."""
    return Call(models.ForgetResult, "DELETE", _path(group), waits=True)


def export(group: str) -> Call[models.Export]:
    """Everything that is stored of the group."""
    return Call(models.Export, "GET", _path(group, "export"))
