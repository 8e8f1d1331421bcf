"""Turns records of the output topics into changes to a store's items."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import Any

import structlog

from factmill.agents.text.words import fold
from factmill.schemas import DEFAULT_GROUP, Claim, Entity, Extraction, Rejection, Topic, digest, format_utc
from factmill.schemas.curation import CURATION_ID
from factmill.schemas.fragments import flat_metadata
from factmill.streams.messages.records import Published
from factmill.streams.stores import history
from factmill.streams.stores.contract import Changes, Store
from factmill.streams.stores.indexing import indexed_claim, indexed_turn, passage_keys
from factmill.streams.stores.items import Item
from factmill.streams.stores.terms import label, weighted_terms
from factmill.streams.stores.validity import to_ms, validity

log = structlog.get_logger()

STORED_TOPICS = (Topic.REJECTIONS, Topic.ENTITIES, Topic.EXTRACTIONS, Topic.CLAIMS)

_KEYED: dict[Topic, type[Claim | Entity | Rejection]] = {
    Topic.CLAIMS: Claim,
    Topic.ENTITIES: Entity,
    Topic.REJECTIONS: Rejection,
}
_TURN_FIELDS = {
    *("group_id", "conversation_id", "fragment_id", "revision", "content", "speaker", "speaker_id", "role"),
    *("said_at", "utc_offset", "namespace", "source_id", "document"),
}
# JSON escapes of what PostgreSQL and UTF-8 cannot hold: NUL, and surrogates, which are only valid in pairs.
_SUSPECT = re.compile(rb"\\u(?:0000|[dD][89a-fA-F])")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Keeps the milliseconds of any year positive, so that they sort as text.
_MS_SHIFT = 10**14


@dataclass(frozen=True, slots=True)
class _Update:
    key: str
    message: Claim | Entity | Extraction | Rejection | None
    published_at: int


def changes_for(store: Store, records: Iterable[Published]) -> Changes:
    """The net effect of these records, which must be in each partition's order, on what the store holds now."""
    updates = list(_updates(records))
    stored = store.get({update.key for update in updates})
    items: dict[str, Item | None] = dict(stored)
    changes = Changes()
    for update in updates:
        old, message = items.get(update.key), update.message
        if isinstance(message, Claim):
            new: Item | None = indexed_claim(_claim_item(message, old, update.published_at), message)
            changes.erases |= old is not None and history.has_lost_evidence(old.record["history"], message)
        elif isinstance(message, Entity):
            new = _entity_item(message, old, update.published_at)
            changes.erases |= old is not None and not old.labels <= new.labels
        elif isinstance(message, Rejection):
            new = _rejection_item(message)
        elif message and update.key.startswith("curation:"):
            new = _curation_item(update.key, message)
            changes.erases |= old is not None and new is None
        elif message and message.status == "OK" and (message.content.strip() or "metadata" in message.extra):
            new = _turn_item(message, old, update.published_at)
            changes.erases |= old is not None and old.record["content"] != message.content
        else:
            # A tombstone, a retraction, or a fragment that only asserts facts and so has nothing to search.
            new = None
            changes.erases |= old is not None
        items[update.key] = new
    for key, item in items.items():
        old = stored.get(key)
        parts = indexed_turn(item) if item and item.kind == "turn" else [item] if item else []
        if parts[:1] != [old]:
            parts += _expiry_items(item)
            changes.puts += parts
            kept = {part.key for part in parts}
            changes.deletes += [one for one in _keys_of(old) if one not in kept] if old else []
    return changes


def _keys_of(item: Item) -> list[str]:
    return [item.key, *passage_keys(item), *(one.key for one in _expiry_items(item))]


def _expiry_items(turn: Item | None) -> list[Item]:
    """Its time stands where other items have when they were said, so the same index finds those that are due."""
    if turn is None or turn.kind != "turn" or "expires_at" not in turn.record:
        return []
    at = to_ms(datetime.fromisoformat(turn.record["expires_at"]))
    return [Item(turn.key.replace("turn", "expiry", 1), "expiry", turn.group_id, {}, said_from=at, said_until=at)]


def turn_key(group_id: str, conversation_id: str | None, fragment_id: str) -> str:
    return f"turn:{digest(group_id, conversation_id, fragment_id)}"


def name_label(name: str) -> str:
    return label("name", fold(name))


def speaker_label(speaker: str) -> str:
    return label("speaker", fold(speaker))


def storable_text(text: str) -> str:
    """Replaces one character with one, so that evidence offsets stay right."""
    return _UNSTORABLE.sub("\ufffd", text)


def _updates(records: Iterable[Published]) -> Iterator[_Update]:
    for published in records:
        record = published.record
        try:
            if kind := _KEYED.get(published.topic):
                message = None if record.value is None else kind.model_validate_json(_storable(record.value))
                yield _Update(f"{kind.__name__.lower()}:{published.key}", message, record.timestamp_ms)
            elif record.value is not None:
                turn = Extraction.model_validate_json(_storable(record.value))
                key = turn_key(turn.group_id, turn.conversation_id, turn.fragment_id)
                yield _Update(key, turn, record.timestamp_ms)
                if turn.fragment_id.startswith(CURATION_ID):
                    yield _Update(key.replace("turn", "curation", 1), turn, record.timestamp_ms)
        except ValueError:
            place = f"{record.topic}:{record.partition}:{record.offset}"
            log.warning("a record that factmill did not write was left out of the store", record=place)


def _storable(value: bytes) -> bytes | str:
    return json.dumps(_replace_unstorable(json.loads(value))) if _SUSPECT.search(value) else value


def _replace_unstorable(value: Any) -> Any:
    if isinstance(value, dict):
        return {_replace_unstorable(key): _replace_unstorable(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_replace_unstorable(inner) for inner in value]
    return storable_text(value) if isinstance(value, str) else value


def _namespace_labels(namespace: str | None) -> set[str]:
    levels = accumulate((namespace or DEFAULT_GROUP).split("/"), "{}/{}".format)
    return {label("namespace", level) for level in levels}


def _claim_item(claim: Claim, old: Item | None, published_at: int) -> Item:
    record = claim.model_dump(mode="json")
    versions = history.extend(old.record["history"] if old else [], claim, record, published_at)
    labels = _namespace_labels(claim.namespace)
    labels |= {label("entity", one) for one in (claim.subject_id, claim.object_id, *claim.entity_ids) if one}
    if not claim.subject_id:
        labels.add(name_label(claim.subject))
    for entry in claim.provenance:
        # Records of release 0.1 name no speaker. Their `source_id` is the speaker, unless the producer gave one.
        labels.add(speaker_label(entry.speaker or entry.source_id))
        labels.add(label("source", entry.source_id))
        labels.add(label("turn", turn_key(claim.group_id, entry.conversation_id, entry.fragment_id)))
    days = validity(claim)
    said = [to_ms(entry.said_at) for entry in claim.provenance] or [published_at]
    return Item(
        key=f"claim:{claim.id}",
        kind="claim",
        group_id=claim.group_id,
        record=record | {"history": versions},
        labels=labels,
        said_from=min(said),
        said_until=max(said),
        known_from=versions[0]["known_from"],
        held_from=min(days.start, old.held_from) if old and len(versions) > 1 else days.start,
        held_until=max(days.over, old.held_until) if old and len(versions) > 1 else days.over,
    )


def _entity_item(entity: Entity, old: Item | None, published_at: int) -> Item:
    names = [entity.name, *entity.aliases]
    labels = {name_label(name) for name in names}
    labels |= {label("id", one) for one in (entity.id, entity.external_id) if one}
    if entity.merged_into:
        labels.add(label("merged", entity.merged_into))
    known_from = old.known_from if old else published_at
    return Item(
        key=f"entity:{entity.id}",
        kind="entity",
        group_id=entity.group_id,
        record=entity.model_dump(mode="json"),
        terms=weighted_terms(" ".join(names)),
        labels=labels,
        said_from=known_from,
        said_until=known_from,
        known_from=known_from,
    )


def _rejection_item(rejection: Rejection) -> Item:
    turn = turn_key(rejection.group_id, rejection.conversation_id, rejection.fragment_id)
    return Item(
        key=f"rejection:{rejection.id}",
        kind="rejection",
        group_id=rejection.group_id,
        record=rejection.model_dump(mode="json"),
        labels={label("turn", turn)},
    )


def _curation_item(key: str, carrier: Extraction) -> Item | None:
    """So that it can be listed for as long as it is in force."""
    if carrier.content or "curation" not in carrier.extra:
        return None
    return Item(key=key, kind="curation", group_id=carrier.group_id, record=carrier.model_dump(mode="json"))


def _turn_item(turn: Extraction, old: Item | None, published_at: int) -> Item:
    origin, said_at = turn.origin, turn.said_at or turn.origin.time
    record = turn.model_dump(mode="json", include=_TURN_FIELDS)
    if "role" not in turn.model_fields_set and fold(turn.speaker or "") in ("assistant", "system", "tool"):
        record["role"] = fold(turn.speaker or "")
    if metadata := flat_metadata(turn.extra.get("metadata")):
        record["metadata"] = metadata
    if turn.expires_at:
        record["expires_at"] = format_utc(turn.expires_at)
    speakers = [name for name in (turn.speaker, turn.speaker_id) if name]
    source = turn.source_id or (turn.document and turn.document.doc_id) or turn.speaker_id or turn.speaker
    labels = _namespace_labels(turn.namespace) | {speaker_label(name) for name in speakers}
    labels |= {name_label(name) for name in (*speakers, *(entity.name for entity in turn.entities))}
    if source:
        labels.add(label("source", source))
    if old and old.record["content"] == turn.content:
        # A replay makes a new revision of the same words, in which a rejection's spans still lie.
        record["written_in"] = old.record.get("written_in", old.record["revision"])
    arrival = f"{to_ms(origin.time):014d}{origin.partition:05d}{origin.offset:016d}"
    if turn.document:
        thread, place = digest(turn.group_id, "document", turn.document.doc_id), f"{turn.document.start:015d}"
    else:
        # An edit keeps its place among turns that were said at the same time.
        thread = digest(turn.group_id, "conversation", turn.conversation_id)
        place = f"{to_ms(said_at) + _MS_SHIFT:015d}{old.place[15:] if old else arrival}"
    return Item(
        key=turn_key(turn.group_id, turn.conversation_id, turn.fragment_id),
        kind="turn",
        group_id=turn.group_id,
        record=record,
        labels=labels,
        said_from=to_ms(said_at),
        said_until=to_ms(said_at),
        known_from=old.known_from if old and old.record["content"] == turn.content else published_at,
        thread=thread,
        place=place,
    )
