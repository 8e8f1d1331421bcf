"""Everything that a store holds of one group, read a part at a time."""

from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial

from pydantic import AwareDatetime, BaseModel, Field

from factmill.schemas import BlockRef, Entity, Rejection, Role, UtcTime
from factmill.schemas.fragments import Scalar
from factmill.streams.stores.browsing import claim_details
from factmill.streams.stores.connection import Connection
from factmill.streams.stores.contract import Store
from factmill.streams.stores.expired import without_expired
from factmill.streams.stores.indexing import said_at
from factmill.streams.stores.items import Item, Kind, Scope
from factmill.streams.stores.search.query import Query

_EVERY = 10**9
_IN_A_PART = 200


class StoredFragment(BaseModel):
    """A turn as it is stored, in a form that can be sent again."""

    id: str
    conversation_id: str | None = None
    content: str = Field(description="With any words that were rejected since. `rejections` says which")
    speaker: str | None = None
    speaker_id: str | None = None
    role: Role = "user"
    timestamp: AwareDatetime
    namespace: str | None = None
    source_id: str | None = None
    metadata: dict[str, Scalar] = {}
    expires_at: UtcTime | None = None
    document: BlockRef | None = None


def _fragment(item: Item) -> StoredFragment:
    return StoredFragment(**item.record, id=item.record["fragment_id"], timestamp=said_at(item))


_SHOWN: dict[Kind, Callable[[Item], BaseModel]] = {
    "turn": _fragment,
    "entity": lambda item: Entity.model_validate(item.record),
    "rejection": lambda item: Rejection.model_validate(item.record),
}
# The lists of an export, and the kind of item in each.
SECTIONS: dict[str, Kind] = {"fragments": "turn", "claims": "claim", "entities": "entity", "rejections": "rejection"}


async def exported(connection: Connection, query: Query, kind: Kind) -> AsyncIterator[Sequence[BaseModel]]:
    """Oldest first. The keys are listed at the start, so an item that changes meanwhile comes once all the same."""
    marks = await connection.read(lambda store: store.marks(Scope(query.groups[0], kind), None, _EVERY))
    keys = [mark.key for mark in reversed(marks)]
    for start in range(0, len(keys), _IN_A_PART):
        if part := await connection.read(partial(_part, query=query, kind=kind, keys=keys[start : start + _IN_A_PART])):
            yield part


def _part(store: Store, query: Query, kind: Kind, keys: Sequence[str]) -> Sequence[BaseModel]:
    if kind == "claim":
        return claim_details(store, query, keys)
    items = without_expired(store, query.groups).get(keys)
    return [_SHOWN[kind](items[key]) for key in keys if key in items]
