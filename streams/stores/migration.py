"""Brings a store of schema 1 up to date. Its tables and records stay, and what its items are found by is made again."""

import structlog

from factmill.schemas import Claim
from factmill.schemas.errors import Overtaken
from factmill.streams.stores.contract import SCHEMA_VERSION, Changes, Store
from factmill.streams.stores.indexing import indexed_claim, indexed_turn
from factmill.streams.stores.items import Item

log = structlog.get_logger()

_DONE = f"indexed_for_{SCHEMA_VERSION}"
_ITEMS_IN_A_WRITE = 500


def is_migrated(store: Store) -> bool:
    return store.setting(_DONE) is not None


def migrate(store: Store) -> None:
    """It can be cut short and begun again, and searches go on meanwhile."""
    if is_migrated(store):
        return
    store.raise_version()
    after = ""
    while True:
        # If a sink writes between the reading and the writing, it may have forgotten one of these items.
        unmoved = {partition: (position.offset, position) for partition, position in store.positions().items()}
        if not (items := store.scan(after, _ITEMS_IN_A_WRITE)):
            break
        if not after:
            log.warning("indexing the store for this version of factmill, which happens once")
        try:
            store.write(Changes(puts=[new for old in items for new in _indexed(old) if new != old], moves=unmoved))
        except Overtaken:
            continue
        after = items[-1].key
    store.setting(_DONE, "yes")


def _indexed(item: Item) -> list[Item]:
    if item.kind == "claim":
        return [indexed_claim(item, Claim.model_validate(item.record))]
    return indexed_turn(item) if item.kind == "turn" else []
