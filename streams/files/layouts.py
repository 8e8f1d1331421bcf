"""The names that files give to each topic's fields, beyond the spellings that Kafka records may use."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from factmill.schemas import FactInput, FactRequest, Fragment, LinkRequest, Role, Topic
from factmill.schemas.fields import shape_of
from factmill.schemas.spelling import canonical

_TEXTS = ("message", "body", "utterance", "message_text", "msg", "note", "notes", "comment", "memory", "sentence")
_SPEAKERS = ("speaker_name", "author", "sender", "from", "name", "username", "user", "role")
_TIMES = ("created_at", "create_time", "sent_at", "datetime", "@timestamp", "ts", "date", "time")
_API_ROLES = ("user", "assistant", "system", "developer", "tool")
# What exports call each role, folded.
ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "model", "gpt", "chatgpt", "chatbot"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function", "observation"), "tool"),
}
_NO_DATE = re.compile(r"\d\d?:\d\d.{0,30}|\d{1,5}(?:\.\d+)?")


@dataclass(frozen=True)
class RecordLayout:
    models: tuple[type[BaseModel], ...]
    # The field without which a table is no table of these records.
    required: str
    # For a field that a record lacks, the keys that may stand in for it, best first.
    stand_ins: Mapping[str, tuple[str, ...]]
    timestamp: str | None = None
    # The model of the fields that belong under `input`.
    envelope: type[BaseModel] | None = None
    # Applied to words before an id is made from them: a short secret could be guessed from a digest of it.
    mask: Callable[[str], str] = str

    @cached_property
    def fields(self) -> dict[str, FieldInfo]:
        return {name: field for model in self.models for name, field in model.model_fields.items()}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        spellings = {key: name for model in self.models for key, name in shape_of(model).spellings.items()}
        if self.envelope:
            # As a flattening tool writes them: `input.edge_fact`.
            spellings |= {f"input{key}": name for key, name in shape_of(self.envelope).spellings.items()}
        return spellings | {"op": "op", "all": "all"}

    @cached_property
    def _stands_for(self) -> dict[str, str]:
        return {canonical(key): name for name, keys in self.stand_ins.items() for key in keys}

    @cached_property
    def _plain(self) -> frozenset[str]:
        # A role may have to stand in for the speaker.
        return frozenset(self.models[0].model_fields) - {"role"} | ({"text"} if self.required == "content" else set())

    def is_plain(self, fields: dict[str, Any]) -> bool:
        """Whether every key is a field's own name, so that there is nothing to arrange."""
        return fields.keys() <= self._plain and not isinstance(fields.get("content") or fields.get("text"), list)

    def field(self, key: str) -> str | None:
        """The field that a key is a spelling of."""
        return self._spellings.get(canonical(key))

    def meaning(self, key: str) -> str | None:
        """The field that a key is a spelling of, or may stand in for."""
        return self.field(key) or self._stands_for.get(canonical(key))

    def given_keys(self, fields: dict[str, Any]) -> list[str]:
        """The fields that have a value, and the other keys whose value could be a field's."""
        return [
            key
            for key, value in fields.items()
            if (value is not None if self.field(key) else value != "" and type(value) in (str, int, float))
        ]

    def renames(self, keys: list[str]) -> dict[str, str]:
        """The keys that stand in for a field, each with that field."""
        if self._stands_for.keys().isdisjoint(map(canonical, keys)):
            return {}
        present, folded = {self.field(key) for key in keys}, {canonical(key): key for key in keys}
        renames = {}
        for name, stand_ins in self.stand_ins.items():
            if name not in present and (
                key := next((folded[canonical(c)] for c in stand_ins if canonical(c) in folded), None)
            ):
                renames[key] = name
        return renames

    def arrange(self, fields: dict[str, Any], renames: dict[str, str] | None = None) -> dict[str, Any]:
        """The record that the fields stand for; the same object if they are one already."""
        if any(self.field(key) in ("op", "input") and value is not None for key, value in fields.items()):
            return fields
        if renames is None:
            renames = self.renames(self.given_keys(fields))
        if renames:
            fields = _renamed(fields, renames)
        if self.envelope is None:
            return fields
        inner, nested, outer = self.envelope.model_fields, {}, {}
        for key, value in fields.items():
            if (name := self.field(key)) and name in inner:
                nested[name if canonical(key).startswith("input") else key] = value
            else:
                outer[key] = value
        return outer | {"input": nested} if nested else fields

    def find_timestamp(self, fields: dict[str, Any]) -> tuple[dict[str, Any], str] | None:
        """The object that holds the record's timestamp as text, and its key."""
        if self.envelope:
            fields = next((v for key, v in fields.items() if canonical(key) == "input" and isinstance(v, dict)), fields)
        for key in [self.timestamp] if self.timestamp in fields else fields:
            if key and self.timestamp and self.field(key) == self.timestamp and isinstance(fields[key], str):
                return fields, key
        return None


def _renamed(fields: dict[str, Any], renames: dict[str, str]) -> dict[str, Any]:
    fields, keys = dict(fields), {canonical(key): key for key in fields}
    day, time, role = keys.get("date", ""), keys.get("time", ""), keys.get("role", "")
    if time and isinstance(fields[time], str | int | float) and _NO_DATE.fullmatch(str(fields[time])):
        # A time of day completes a date. Alone it is a place in a recording, and no timestamp.
        renames = {key: name for key, name in renames.items() if key != time}
        if day in renames and isinstance(fields[day], str) and ":" in str(fields[time]):
            fields[day] = f"{fields[day]} {fields.pop(time)}"
    given_role = fields.get(role)
    moved = {name: fields.pop(key) for key, name in renames.items() if key in fields}
    if role in fields and "speaker" in renames.values():
        moved.setdefault("speaker", fields.pop(role))
    if isinstance(speaker := moved.get("speaker"), str):
        if role and canonical(speaker) in _API_ROLES:
            moved["speaker"] = canonical(speaker)
        moved |= _role(speaker, given_role)
    if isinstance(moved.get("chunks"), str):
        moved["chunks"] = [moved["chunks"]]
    return fields | moved


def _role(speaker: str, given: object) -> dict[str, Role]:
    """The role, where the speaker's name would not imply it. A needless one would make the record a new revision."""
    # A person may be called Ai or Model, and exports write their roles in lower case.
    role = ROLES.get(canonical(given) if isinstance(given, str) else speaker)
    implied = speaker.lower() if speaker.lower() in get_args(Role) else "user"
    return {"role": role} if role and role != implied else {}


@cache
def layout_of(topic: Topic) -> RecordLayout:
    if topic is Topic.FACTS:
        stand_ins = {
            "edge_fact": ("fact",),
            "current_episode": ("episode", "content", "text"),
            "reference_timestamp": ("reference_time", "timestamp", *_TIMES),
        }
        return RecordLayout((FactRequest, FactInput), "edge_fact", stand_ins, "reference_timestamp", FactInput)
    if topic is Topic.LINKS:
        return RecordLayout((LinkRequest,), "artifact_id", {"chunks": ("content", "text")})
    stand_ins = {
        "content": _TEXTS,
        "speaker": _SPEAKERS,
        "timestamp": _TIMES,
        "id": ("message_id",),
        "conversation_id": ("thread_id", "chat_id"),
    }
    return RecordLayout((Fragment,), "content", stand_ins, "timestamp")
