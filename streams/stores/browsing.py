"""Lists a group's claims by pages, and shows one with its evidence and history."""

import base64
from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel, Field

from factmill.agents.core import clock
from factmill.schemas import Claim, ConfidenceInterval, ErrorCode, RecordError, UtcTime, digest
from factmill.schemas.errors import NotFound
from factmill.schemas.spelling import quoted
from factmill.streams.stores.contract import Mark, Store
from factmill.streams.stores.expired import without_expired
from factmill.streams.stores.items import NEVER_AFTER
from factmill.streams.stores.search.hits import claim_hit
from factmill.streams.stores.search.memory import Memory
from factmill.streams.stores.search.query import Query
from factmill.streams.stores.search.results import Hit, Quote, State
from factmill.streams.stores.validity import from_ms

Status = Literal["active", "ended", "superseded", "contested"]

# A page whose filters pass few claims ends after this many, with a cursor.
_MOST_LOOKED_AT = 2000
_LEAST_READ = 100


class ListedClaim(Claim):
    text: str
    state: State = Field(description='As of now. Only "current" may be read as a fact')


class Belief(BaseModel):
    """What was believed of a claim from `known_from` on."""

    known_from: UtcTime
    event: str | None = None
    status: Status
    valid_at: UtcTime | None = None
    invalid_at: UtcTime | None = None
    superseded_by: str | None = None
    confidence: ConfidenceInterval
    source_count: int


class ClaimDetail(ListedClaim):
    evidence: list[Quote] = Field(description="Oldest first")
    history: list[Belief] = Field(description="Oldest first")


class ClaimPage(BaseModel):
    items: list[ListedClaim] = Field(description="The one that was said last comes first")
    next_cursor: str | None = Field(description="Null on the last page. A page before that may be short, or empty")


def claim_page(store: Store, query: Query, status: Status | None, state: State | None, cursor: str | None) -> ClaimPage:
    [group_id], memory = query.groups, _memory(store, query)
    [scope], reached = memory.scopes("claim"), _read_cursor(cursor, group_id) if cursor else None
    items, step = list[ListedClaim](), max(_LEAST_READ, query.limit + 1)
    for _ in range(0, _MOST_LOOKED_AT, step):
        hits = _hits(memory, [mark.key for mark in marks]) if (marks := store.marks(scope, reached, step)) else {}
        for mark in marks:
            hit = hits.get(mark.key)
            if hit and hit.claim and status in (None, hit.claim.status) and state in (None, hit.state):
                if len(items) == query.limit:
                    return ClaimPage(items=items, next_cursor=reached and _cursor(reached, group_id))
                items.append(ListedClaim(**dict(hit.claim), text=hit.text, state=hit.state))
            reached = mark
        if len(marks) < step:
            return ClaimPage(items=items, next_cursor=None)
    return ClaimPage(items=items, next_cursor=reached and _cursor(reached, group_id))


def claim_detail(store: Store, query: Query, claim_id: str) -> ClaimDetail:
    """Raises NotFound, in the same words whether or not another group has that id."""
    is_an_id = claim_id.isascii() and claim_id.isprintable()
    if not (found := claim_details(store, query, [f"claim:{claim_id}"] if is_an_id else [])):
        raise NotFound(f"id: the group {quoted(query.groups[0])} has no claim {quoted(claim_id)}")
    return found[0]


def claim_details(store: Store, query: Query, keys: Collection[str]) -> list[ClaimDetail]:
    memory = _memory(store, query)
    return [
        ClaimDetail(
            **dict(hit.claim),
            text=hit.text,
            state=hit.state,
            evidence=hit.evidence,
            history=[
                Belief(**version | {"known_from": from_ms(version["known_from"])})
                for version in memory.items[key].record["history"]
            ],
        )
        for key, hit in _hits(memory, keys).items()
        if hit.claim
    ]


def _memory(store: Store, query: Query) -> Memory:
    return Memory(without_expired(store, query.groups), query, clock.now())


def _hits(memory: Memory, keys: Collection[str]) -> dict[str, Hit]:
    admitted = memory.admitted(keys)
    memory.load(source for key in admitted for source in memory.sources(key))
    return {key: claim_hit(memory, key) for key in admitted}


def _cursor(mark: Mark, group_id: str) -> str:
    """It holds only what the page has shown, so it needs no secret."""
    return base64.urlsafe_b64encode(f"{digest(group_id)[:8]} {mark.said_until} {mark.key}".encode()).decode().strip("=")


def _read_cursor(cursor: str, group_id: str) -> Mark:
    try:
        _, said_until, key = base64.urlsafe_b64decode(cursor + "==").decode("ascii").split(" ")
        mark = Mark(int(said_until), "", key)
        if abs(mark.said_until) < NEVER_AFTER and key.isprintable() and _cursor(mark, group_id) == cursor:
            return mark
    except ValueError:
        pass
    raise RecordError(ErrorCode.INVALID_ARGUMENT, "cursor: must be the next_cursor of a page of this group")
