"""Agents' logs, read by shape: a message is whatever has a role and content, bare or in an envelope.

Each becomes a plain message, with `role` and `content`. The other entries of a log are events, which nobody said.
"""

from collections.abc import Iterable
from typing import Any, Self

from factmill.schemas import Role
from factmill.schemas.spelling import canonical, quoted
from factmill.streams.files.exports.turns import LeftOut, mapping
from factmill.streams.files.layouts import ROLES, RecordLayout
from factmill.streams.files.parts import holder_of, spoken

Fields = dict[str, Any]

# These are folded names. Such a key gives the role, if its value is one.
_KINDS = ("type", "kind", "role")
_SOURCES = ("source", "who", "actor", "origin", "participant", "side", "by")
_PEOPLE = ("role", "author", "sender", "from")
_FLAGS: dict[str, tuple[Role, Role]] = {
    **dict.fromkeys(("isuser", "ishuman", "iscreatedbyuser", "fromuser"), ("assistant", "user")),
    **dict.fromkeys(("isbot", "isai", "isassistant"), ("user", "assistant")),
}
_LOGGED_ROLES: dict[str, Role] = ROLES | {
    **dict.fromkeys(("agent", "gemini", "claude", "copilot", "llm"), "assistant"),
    **dict.fromkeys(("info", "warning", "error", "reasoning", "thinking", "thought"), "system"),
    **dict.fromkeys(("toolresult", "toolreturn", "toolcall", "tooluse", "tooloutput", "ipython"), "tool"),
    **dict.fromkeys(("functioncall", "functioncalloutput"), "tool"),
}
# A message so marked was written by the harness, or by one agent to another, whatever its role.
_UNSAID = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage", "parent_tool_use_id", "synthetic")
_ENVELOPED = ("message", "payload", "data", "kwargs", "content", "item")
_CLASH = " roles clash"
_SESSIONS = ("conversationid", "threadid", "chatid", "sessionid")
_DETAILS = ("metadata", "additional_kwargs", "time")


def is_message(value: object) -> bool:
    """Beside a `speaker`, a role is just one more thing that is known of them."""
    return isinstance(value, dict) and "role" in (keys := set(map(canonical, value))) and "speaker" not in keys


class Ambiguous(Exception):
    """Who said an entry cannot be told."""


class Log:
    """Reads one file's or one conversation's entries, in order."""

    def __init__(self, layout: RecordLayout, left_out: LeftOut) -> None:
        self._layout = layout
        self._left_out = left_out
        self.has_messages = self._has_envelopes = self._has_replies = False
        # The keys by which its bare messages give their role, each with the roles that it has given.
        self._role_keys: dict[str, set[Role]] = {}
        self._session: object = None

    def look_at(self, entries: Iterable[object]) -> Self:
        """Learns what kind of log it is, since events may come before the first message."""
        for entry in entries:
            self._find(entry)
        return self

    def start(self) -> None:
        self._session = None

    def read(self, entry: object) -> object:
        """A plain message; the entry itself if it is no log's; or `...` if it is left out. Raises Ambiguous."""
        if found := self._find(entry):
            return self._message(*found)
        if isinstance(entry, dict) and entry.get("type") == "answer" and not self._names_its_speaker(entry):
            raise Ambiguous("who gave this answer cannot be told. Give it a `role` or a `speaker`.")
        if not isinstance(entry, dict) or not self.has_messages:
            return entry
        if "role" in entry and entry.get("type") == "message":
            return {key: value for key, value in entry.items() if key not in ("type", "status")}
        meanings = {self._layout.meaning(key) for key, value in entry.items() if isinstance(value, str)}
        fields = set(map(self._layout.field, entry))
        if is_message(entry) or {"speaker", "content"} <= meanings or fields & {"speaker", "op", "asserted"}:
            return entry
        if "content" in meanings or spoken(entry, is_logged=True):
            self._check_is_no_message(entry)
            if not self._has_envelopes:
                return entry
        elif not self._has_envelopes and not str(entry.get("type", entry.get("record_type", "")))[:1].islower():
            return entry
        if (own := self._role_of(entry)) and own[1] == "user":
            # Its text has been lost, which a dead letter will say.
            return entry
        if str(entry.get("type")).startswith("session"):
            about = mapping(entry.get("payload") or entry.get("data")) | entry
            self._session = _session_of(about) or about.get("id")
        self._left_out["notices"] += 1
        return ...

    def _names_its_speaker(self, entry: Fields) -> bool:
        return any(self._layout.meaning(key) in ("speaker", "role") or canonical(key) == "role" for key in entry)

    def _find(self, entry: object) -> tuple[Role, Fields, Fields] | None:
        """The role, the message, and all that is known of it."""
        if isinstance(entry, list) and len(entry) == 2 and isinstance(entry[0], str) and entry[0] in ROLES:
            entry = {"type": entry[0], "content": entry[1]}
        if not isinstance(entry, dict) or "speaker" in entry or "op" in entry:
            return None
        plain = next(
            (canonical(value) for key, value in entry.items() if canonical(key) == "role" and type(value) is str), None
        )
        # In a help desk's chat, the agent is a person.
        is_logs_own = plain in _LOGGED_ROLES and plain not in ROLES and (plain != "agent" or "parts" in entry)
        has_plain_role = plain is not None and not is_logs_own
        if ROLES.get(plain or "") == "assistant":
            self._has_replies = True
        outer = self._role_of(entry)
        if dict in map(type, entry.values()) and (found := self._in_envelope(entry, outer)):
            self.has_messages = self._has_envelopes = True
            return found
        self.has_messages |= has_plain_role
        if has_plain_role or not outer or not (holder_of(entry) or isinstance(entry.get("message"), str)):
            return None
        self.has_messages = True
        if outer[1] in ("user", "assistant"):
            self._role_keys.setdefault(outer[0], set()).add(outer[1])
        return outer[1], entry, entry

    def _in_envelope(self, entry: Fields, outer: tuple[str, Role] | None) -> tuple[Role, Fields, Fields] | None:
        """The role may be on the envelope, on the message in it, or in a header beside the parts."""
        content = entry.get(holder_of(entry) or "")
        objects = {key: value for key, value in entry.items() if isinstance(value, dict)}
        if content and not isinstance(content, dict):
            header = objects.get("info", {})
            return (own[1], entry, entry | header) if not outer and (own := self._role_of(header)) else None
        held = {
            key: inner
            for key, inner in objects.items()
            if not {"parts", *(() if key == "content" else ("content", "text"))}.isdisjoint(map(canonical, inner))
        }
        inside = [inner for key, inner in held.items() if canonical(key) in _ENVELOPED]
        inside = inside or [inner for inner in held.values() if self._role_of(inner)]
        if len(inside) != 1 or not (role := self._role_of(inner := inside[0]) or outer):
            return None
        clashes = role[1] == "user" and outer is not None and outer[1] == "assistant"
        return role[1], inner, inner | entry | {_CLASH: clashes}

    def _role_of(self, fields: Fields) -> tuple[str, Role] | None:
        """The key that gives the role, and the role."""
        for key, value in sorted(fields.items(), key=lambda pair: canonical(pair[0]) != "role"):
            name = canonical(key)
            if name in _FLAGS and isinstance(value, bool):
                return key, _FLAGS[name][value]
            if name in _PEOPLE and isinstance(value, dict):
                value = next((v for k, v in value.items() if canonical(k) in (*_KINDS, "label")), None)
            elif name == "id" and isinstance(value, list) and value:
                # A serialised object's class.
                value = value[-1]
            elif name not in _SOURCES and not name.endswith(_KINDS):
                continue
            if not isinstance(value, str):
                continue
            word = canonical(value).removesuffix("chunk").removesuffix("message").removeprefix("message")
            if word in ("request", "response") and "parts" in fields:
                return key, "user" if word == "request" else "assistant"
            role = _LOGGED_ROLES.get(word)
            # A fragment's own `type` may be "Observation" or "Model", so alone it must be plainly a role.
            if role and (
                name == "role" or word in ("user", "human", "ai", "assistant", "bot") or word != canonical(value)
            ):
                return key, role
            if role and self.has_messages and (value.islower() or key in self._role_keys):
                return key, role
        is_an_agents = str(fields.get("type")).endswith(("Message", "Event")) and isinstance(fields.get("source"), str)
        return ("source", "user" if fields["source"].startswith("user") else "assistant") if is_an_agents else None

    def _check_is_no_message(self, entry: Fields) -> None:
        # A fragment's own types have a capital.
        if self._has_replies and not self._has_envelopes and (kind := str(entry.get("type")))[:1].islower():
            raise Ambiguous(f"who said this {quoted(kind)} cannot be told. Give it a `role` or a `speaker`.")
        for key, roles in self._role_keys.items():
            if isinstance(value := entry.get(key), str) and (canonical(key).endswith(_KINDS) or "assistant" in roles):
                raise Ambiguous(
                    f"who said this cannot be told: its {key} is {quoted(value)}, and in other messages that is a "
                    "role. Give it a `role` or a `speaker`."
                )

    def _message(self, role: Role, message: Fields, known: Fields) -> object:
        if known.get(_CLASH):
            raise Ambiguous("who said this cannot be told: the message and its envelope give different roles.")
        if role in ("system", "tool") or any(known.get(flag) for flag in _UNSAID):
            self._left_out["hidden"] += 1
            return ...
        content = message[holder_of(message) or "message"]
        if (said := spoken({"role": role, "content": content}, is_logged=True)) is None:
            self._left_out["no_text"] += 1
            return ...
        kept = {
            key: value
            for key, value in known.items()
            if (type(value) in (str, int, float) or (value and key in self._layout.fields and key != "id"))
            and (meaning := self._layout.meaning(key)) not in (None, "content", "type", "role")
            and not (meaning == "speaker" and (not value or canonical(str(value)) in _LOGGED_ROLES))
        }
        people = (mapping(value).get("name") for key, value in known.items() if canonical(key) in _PEOPLE)
        others = {
            "id": known.get("uuid"),
            "name": next(filter(None, people), None),
            "conversation_id": _session_of(known) or self._session,
            "timestamp": self._time_of(message) or self._time_of(known),
        }
        given = {name: value for name, value in others.items() if value}
        kept = {key: value for key, value in kept.items() if self._layout.meaning(key) not in given}
        return kept | given | said

    def _time_of(self, fields: Fields) -> object:
        parts = fields.get("parts")
        for place in (fields, *(fields.get(name) for name in _DETAILS), *(parts if isinstance(parts, list) else ())):
            for key, value in mapping(place).items():
                is_time = self._layout.meaning(key) == "timestamp" or key == "created"
                if is_time and value and type(value) in (str, int, float) and canonical(key) not in ("date", "time"):
                    return value
        return None

    def dated(self, message: Fields) -> Fields:
        """A plain message with the time that only its details give."""
        if any(self._layout.meaning(key) == "timestamp" and not isinstance(v, dict) for key, v in message.items()):
            return message
        return message | {"timestamp": time} if (time := self._time_of(message)) else message


def _session_of(fields: Fields) -> object:
    return next((value for key, value in fields.items() if canonical(key) in _SESSIONS and value), None)
