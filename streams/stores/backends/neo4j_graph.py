"""Items as Neo4j's nodes and relationships."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from factmill.schemas import digest
from factmill.streams.stores.changes import turn_key
from factmill.streams.stores.items import PLAIN_FIELDS, Item

Row = dict[str, Any]

# The fields of a record that become properties, for those who write their own Cypher.
_DATES = ("valid_at", "invalid_at", "ended_by", "said_at")
_ON_EDGES = ("group_id", "namespace", "predicate", "status", "ended", "precision", "modality", "source_count", *_DATES)
_ON_NODES = (
    *_ON_EDGES,
    *("id", "subject", "object", "raw_expression", "negated", "hedged", "attribute", "superseded_by"),
    *("name", "type", "aliases", "merged_into", "external_id"),
    *("conversation_id", "fragment_id", "speaker", "role", "content"),
)
# A relation of the ontology. Neo4j never forgets a type's name, so free words must not become one.
_RELATION = re.compile(r"[A-Z][A-Z0-9_]{0,99}")

STORED_FIELDS = "{" + ", ".join(f".{name}" for name in (*PLAIN_FIELDS, "terms", "labels", "record")) + "}"


def tokens(group_id: str, kind: str, terms: Iterable[str]) -> list[str]:
    """Terms for the one full-text index. No two groups share a token, and none can be read as Lucene's syntax."""
    prefix = digest(group_id, kind)[:16]
    return [prefix + term.encode().hex()[:200] for term in terms]


def item_of(stored: Mapping[str, Any]) -> Item:
    return Item(
        **{name: stored[name] for name in PLAIN_FIELDS},
        terms=json.loads(stored["terms"]),
        labels=set(stored["labels"]),
        record=json.loads(stored["record"]),
    )


def node_of(item: Item) -> Row:
    return _properties(item.record, _ON_NODES) | {
        **{name: getattr(item, name) for name in PLAIN_FIELDS},
        "terms": json.dumps(item.terms),
        "labels": sorted(item.labels),
        "record": json.dumps(item.record, ensure_ascii=False),
        "word_tokens": " ".join(tokens(item.group_id, item.kind, item.terms)),
        "label_tokens": " ".join(tokens(item.group_id, item.kind, item.labels)),
    }


def links_of(claim: Item) -> list[Row]:
    """Its relationships to its entities and to the turns that it cites."""
    record = claim.record
    roles = [("SUBJECT", record["subject_id"]), ("OBJECT", record["object_id"])]
    roles += [("INVOLVES", one) for one in record["entity_ids"] if one not in dict(roles).values()]
    # Only the entity's names can tell whether free words get an edge, so the link keeps that edge's properties.
    kept = {} if _RELATION.fullmatch(record["predicate"]) else {"OBJECT": _of_edge(record)}
    links = [{"type": role, "target": f"entity:{one}", "properties": kept.get(role, {})} for role, one in roles if one]
    for entry in record["provenance"]:
        target = turn_key(claim.group_id, entry["conversation_id"], entry["fragment_id"])
        properties = _properties(entry, ("fragment_id", "speaker", "said_at")) | {"quotes": _quotes([entry])}
        links.append({"type": "CITES", "target": target, "properties": properties})
    return [link | {"source": claim.key} for link in links]


def edge_of(claim: Item) -> Row | None:
    """The typed edge between the two entities of a relation."""
    record = claim.record
    if not _RELATION.fullmatch(record["predicate"]) or not (properties := _of_edge(record)):
        return None
    return {
        "type": record["predicate"],
        "source": f"entity:{record['subject_id']}",
        "target": f"entity:{record['object_id']}",
        "properties": properties | {"claim_id": record["id"]},
    }


def _of_edge(record: Mapping[str, Any]) -> Row:
    """What is denied, hedged or only an assistant's word has no edge."""
    is_assistants = {entry["role"] for entry in record["provenance"]} == {"assistant"}
    if not (record["subject_id"] and record["object_id"]) or record["negated"] or record["hedged"] or is_assistants:
        return {}
    return _properties(record, _ON_EDGES) | {
        "confidence": record["confidence"]["lower"],
        "quotes": _quotes(record["provenance"]),
        "fragment_ids": [entry["fragment_id"] for entry in record["provenance"]],
    }


def _properties(record: Mapping[str, Any], names: Iterable[str]) -> Row:
    given = {name: record[name] for name in names if record.get(name) is not None}
    return {name: datetime.fromisoformat(value) if name in _DATES else value for name, value in given.items()}


def _quotes(entries: Iterable[Mapping[str, Any]]) -> list[str]:
    return [span["quote"] for entry in entries for span in entry["evidence"]]
