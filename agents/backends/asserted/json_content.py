"""Reads a JSON object as data. It states what the keys and values say, and guesses nothing from their wording."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import JsonValue

from factmill.agents.backends.asserted.triples import attribute_claim
from factmill.schemas import (
    EntityType,
    ErrorCode,
    Evidence,
    ExtractedClaim,
    ExtractedEntity,
    ExtractedRelation,
    Findings,
    Ontology,
    RecordError,
    Rejected,
)
from factmill.schemas.spelling import by_canonical, canonical

_MOST_VALUES = 1000
_LONGEST_NAME = 200
_LONGEST_LISTING = 1000
_CERTAIN: dict[str, Any] = {"confidence": 1.0, "confidence_tier": "high"}
_STRING = r'"(?:[^"\\]|\\.)*+"'
_FLAT_LIST = rf'\[(?:{_STRING}|[^\[\]{{}}"])*+\]'
# Every string is matched, so that the text inside one is never taken for a key.
_TOKEN = re.compile(rf"({_STRING})(\s*:\s*(?:({_STRING}|[-+.\w]+)|{_FLAT_LIST})?)?")
_WORD_BREAK = re.compile(r"[\s_.-]+|(?<=[a-z0-9])(?=[A-Z])")


def read_json_content(data: dict[str, JsonValue], text: str, ontology: Ontology) -> Findings:
    """`text` is the object as it was sent. Raises RecordError if it has too many values."""
    if (count := sum(1 for _ in _values("", data))) > _MOST_VALUES:
        raise RecordError(ErrorCode.TOO_LARGE, f"content: has {count:,} values and the limit is {_MOST_VALUES:,}")
    reader = _Reader(text, ontology)
    reader.record(data, "")
    return reader.found


class _Reader:
    def __init__(self, text: str, ontology: Ontology) -> None:
        self.found = Findings()
        self._ontology = ontology
        self._entity_types = by_canonical(ontology.entities)
        self._relation_types = by_canonical(ontology.relations)
        # Stands in where no single pair says it. Every claim may repeat it, so it is short.
        self._opening = Evidence(start=0, end=min(len(text), _LONGEST_LISTING), quote=text[:_LONGEST_LISTING])
        self._spans: dict[tuple[str, str], Evidence] = {}
        for pair in (token for token in _TOKEN.finditer(text) if token[2]):
            value = _shown(json.loads(pair[3])) if pair[3] else ""
            quote = Evidence(start=pair.start(), end=pair.end(), quote=pair[0])
            self._spans.setdefault((json.loads(pair[1]), value), quote)

    def record(self, data: dict[str, JsonValue], under: str, expected: str = "") -> ExtractedEntity | None:
        """`under` is the key that holds the object, and `expected` the type that a relation gives it."""
        rest: dict[str, JsonValue] = {key: value for key, value in data.items() if value not in (None, "")}
        if len(rest) == 1 and isinstance(inner := next(iter(rest.values())), dict):
            return self.record(inner, next(iter(rest)))
        names = {_words(key): key for key, value in rest.items() if _is_name(value)}
        ids = [name for name in names if name.endswith(" id")]
        # With several ids and none of its own, the object is about none of those things alone.
        id_name = next((name for name in ("external id", "id") if name in names), ids[0] if len(ids) == 1 else "")
        stated = _shown(rest[names["type"]]) if "type" in names else ""
        by_id = "" if id_name in ("external id", "id") else id_name.removesuffix(" id")
        labels = [label for label in (stated, _words(under), by_id, expected) if label]
        if "event" in names or not (id_name or "name" in names):
            self._list(rest, _shown(rest[names["event"]]) if "event" in names else next(iter(labels), "record"))
            return None
        external_id, name = (_shown(rest.pop(names[key])) if key in names else None for key in (id_name, "name"))
        type_name = next(filter(None, (self._entity_types.get(canonical(label)) for label in labels)), None)
        if stated and (canonical(stated) == canonical(type_name or "") or not (type_name or name or by_id)):
            del rest[names["type"]]
        if type_name is None:
            self._state(name or f"{by_id or next(iter(labels), 'record')} {external_id}", rest, [])
            return None
        entity = ExtractedEntity(name=name or f"{type_name} {external_id}", type=type_name, external_id=external_id)
        entity.evidence = [self._evidence(names["name" if name else id_name], name or external_id or "")]
        self.found.entities.append(entity)
        self._describe(entity, self._ontology.entities[type_name], rest)
        return entity

    def _describe(self, entity: ExtractedEntity, kind: EntityType, data: dict[str, JsonValue]) -> None:
        rest: dict[str, JsonValue] = {}
        for key, value in data.items():
            if attribute := kind.attribute(key):
                try:
                    entity.properties[attribute.name] = attribute.read(value)
                except ValueError as error:
                    self.found.rejected.append(Rejected(kind="claim", item=key, reason=f"content.{key}: {error}"))
                    continue
            if attribute or not self._relate(entity, key, value):
                rest[key] = value
        self._state(entity.name, rest, [entity.name])

    def _relate(self, entity: ExtractedEntity, key: str, value: JsonValue) -> bool:
        """Says whether the key is a relation that the entity can have."""
        kind = self._ontology.relations.get(self._relation_types.get(canonical(key), ""))
        targets = value if isinstance(value, list) else [value]
        if not (kind and (not kind.domain or entity.type in kind.domain)):
            return False
        if not all(_is_name(one) or (isinstance(one, dict) and _is_name(one.get("name"))) for one in targets):
            return False
        for target in targets:
            if isinstance(target, dict):
                self.record(target, "", next(iter(kind.range), ""))
            name = _shown(target["name"] if isinstance(target, dict) else target)
            ends = {"from_entity": entity.name, "to_entity": name, "relation_type": kind.name}
            self.found.relations.append(ExtractedRelation(**ends, evidence=[self._evidence(key, name)], **_CERTAIN))
        return True

    def _state(self, subject: str, data: dict[str, JsonValue], involved: list[str]) -> None:
        for path, key, value in _values("", data):
            fields = {"evidence": [self._evidence(key, value)], "claim_type": self._ontology.claim_types[0]}
            claim = attribute_claim(subject, path, value, involved_entities=involved, **fields, **_CERTAIN)
            self.found.claims.append(claim)

    def _list(self, data: dict[str, JsonValue], label: str) -> None:
        """An object that is about no one thing is kept as a listing, which supersedes nothing."""
        listings = [""]
        for path, _, value in _values("", data):
            if path != "event":
                if listings[-1] and len(listings[-1]) + len(value) > _LONGEST_LISTING:
                    listings.append("")
                listings[-1] += f"{'; ' if listings[-1] else ''}{path}: {value}"
        types = self._ontology.claim_types
        for listing in listings if data else ():
            sentence = f"{label}: {listing}" if listing else label
            self.found.claims.append(
                ExtractedClaim(
                    content=sentence,
                    raw_expression=sentence,
                    subject=label,
                    predicate="has" if listing else "happened",
                    object=listing,
                    claim_type="Event" if "Event" in types else types[0],
                    evidence=[self._opening],
                    **_CERTAIN,
                )
            )

    def _evidence(self, key: str, value: str) -> Evidence:
        return self._spans.get((key, value)) or self._spans.get((key, ""), self._opening)


def _values(path: str, value: JsonValue, key: str = "") -> Iterator[tuple[str, str, str]]:
    """The path in words, the last key and the text of each value. A list of plain values is one value."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _values(f"{path} {_words(name)}".strip(), inner, name)
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for number, item in enumerate(value, 1):
            yield from _values(f"{path} {number}", item, key)
    elif text := ", ".join(map(_shown, value)) if isinstance(value, list) else _shown(value):
        yield path or "value", key, text


def _words(key: str) -> str:
    return " ".join(filter(None, _WORD_BREAK.split(key))).lower()


def _shown(value: JsonValue) -> str:
    return "" if value is None else value.strip() if isinstance(value, str) else json.dumps(value)


def _is_name(value: JsonValue) -> bool:
    return isinstance(value, str | int) and not isinstance(value, bool) and 0 < len(_shown(value)) <= _LONGEST_NAME
