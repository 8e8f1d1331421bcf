"""Opens the wrappers that exports put around records, and turns chat messages into fragments."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from factmill.schemas import RecordError, digest
from factmill.schemas.decoding import event_data, is_cloud_event
from factmill.schemas.fields import as_identifier
from factmill.schemas.spelling import canonical
from factmill.streams.files.defaults import name_the_user
from factmill.streams.files.exports.turns import LeftOut, mapping
from factmill.streams.files.layouts import RecordLayout
from factmill.streams.files.logs import Log, is_message
from factmill.streams.files.parts import holder_of, spoken
from factmill.streams.files.rows import Row

# These are folded names.
_MESSAGE_LISTS = ("messages", "chatmessages", "conversation", "conversations", "turns", "history", "contents")
_CONVERSATION_IDS = ("conversationid", "threadid", "chatid", "sessionid", "id", "uuid")
_READ_OF_CHAT = (*_CONVERSATION_IDS, "speaker", "speakerid", "userid", "currentnode")
# ChatGPT and Claude export one account, so its nameless user is the same in every conversation.
_OF_ONE_ACCOUNT, _ACCOUNT_HOLDER = frozenset({"mapping", "chatmessages"}), "account-holder"
_SAID_BY = frozenset({"role", "sender", "from"})

_GROUP = frozenset({"group_id", "namespace", "user_id"})
_INHERITED = (*_GROUP, "timestamp", "timezone", "tier", "source_id", "agent_id", "existing_context")
# Keeps the place of a message that the app never showed, so that the ids of the others do not shift.
_HIDDEN: dict[str, Any] = {"role": "system"}
_DEEPEST_WRAPPER = 4
_MOST_NAMED = 10


def join(fields: dict[str, Any], layout: RecordLayout, conversation: object, number: int) -> dict[str, Any]:
    """A turn with the ids that it lacks, so that it is the same turn each time that its file is sent."""
    given = {layout.field(key): value for key, value in fields.items() if value is not None}
    if "op" in given:
        return fields
    ids = {} if "conversation_id" in given else {"conversation_id": conversation}
    if "id" not in given and "idempotency_key" not in given:
        ids["id"] = f"{number}-{digest(_name(conversation), words_of(fields, layout))[:12]}"
    return fields | ids


def words_of(fields: dict[str, Any], layout: RecordLayout) -> str:
    """Who said what, however the file spelt it."""
    given = {layout.field(key): value for key, value in fields.items() if isinstance(value, str | int)}
    content = given.get("content")
    return digest(_name(given.get("speaker")), layout.mask(content) if isinstance(content, str) else content)


def _name(value: object) -> str | None:
    try:
        return as_identifier(value)
    except ValueError:
        return None


class Unwrapper:
    """Reads one file's JSON values, in order."""

    def __init__(self, layout: RecordLayout, left_out: LeftOut, log: Log, *, has_group: bool, has_user: bool) -> None:
        self._has_user = has_user
        self._layout = layout
        self._has_group = has_group
        self._left_out = left_out
        self._takes_chats = layout.required == "content"
        self._log = log
        log.start()
        self._seen: Counter[str] = Counter()
        # Keys of wrappers that reach no record.
        self.unsent: set[str] = set()

    def rows(self, row: Row, depth: int = 0) -> Iterator[Row]:
        if isinstance(row.value, dict) and is_cloud_event(row.value):
            try:
                row.change(event_data(row.value))
            except RecordError:
                yield row
                return
        if self._takes_chats and not self.read_as_logged(row):
            return
        value = row.value
        if self._takes_chats and isinstance(value, list) and self._has_messages(value):
            yield from self._conversation(row, {}, value)
        elif not isinstance(value, dict) or self._layout.is_plain(value):
            yield row
        elif self._takes_chats and _is_empty_chat(value, self._layout):
            self._left_out["no_text"] += 1
        elif wrapped := self._wrapped(value, depth):
            for name, items in wrapped.items():
                yield from self._open(row, name, items, depth)
        elif (fields := self._record(value)) is not None:
            row.is_turn = row.is_turn or (self._takes_chats and is_message(value))
            if fields is not value:
                row.change(fields)
            yield row

    def read_as_logged(self, row: Row) -> bool:
        """Makes a log's entry a plain message. False if nobody said it."""
        entry = row.value
        if isinstance(entry, dict) and "type" not in entry and self._layout.is_plain(entry):
            return True
        if isinstance(entry, dict) and any(
            canonical(k) in _MESSAGE_LISTS and isinstance(entry[k], list) for k in entry
        ):
            return True
        if (message := self._log.read(entry)) is ...:
            return False
        if message is not entry and isinstance(message, dict):
            if conversation := message.get("conversation_id"):
                self._seen[key := f"turns of {conversation}"] += 1
                message = join(self._layout.arrange(message), self._layout, conversation, self._seen[key])
            row.change(self._layout.arrange(message))
            row.is_turn = True
        return True

    def _has_messages(self, items: list[Any]) -> bool:
        return Log(self._layout, LeftOut()).look_at(items).has_messages or any(map(is_message, items))

    def _wrapped(self, fields: dict[str, Any], depth: int) -> dict[str, list[Any]]:
        """The lists of records in an object that is not a record itself."""
        layout = self._layout
        held = {canonical(key): v for key, v in fields.items() if isinstance(v, list | dict) and not layout.field(key)}
        named = {layout.field(key) for key in fields}
        if not held or depth == _DEEPEST_WRAPPER or named & {layout.required, "asserted", "op", "input"}:
            return {}
        if self._takes_chats:
            if is_message(fields) and holder_of(fields):
                return {}
            if isinstance(tree := held.get("mapping"), dict):
                return {"messages": _shown_branch(tree, fields.get("current_node"))}
            if chats := {name: items for name in _MESSAGE_LISTS if isinstance(items := held.get(name), list)}:
                return chats
        if "speaker" in named:
            return {}
        lists = {name: items for name, items in held.items() if isinstance(items, list)}
        of_use = {
            name: items
            for name, items in lists.items()
            if any(self._is_of_use(item, depth) for item in items) or (self._takes_chats and self._has_messages(items))
        }
        if of_use or "content" in map(layout.meaning, fields):
            return of_use
        return {name: [one] for name, one in held.items() if isinstance(one, dict) and self._wrapped(one, depth + 1)}

    def _is_of_use(self, item: object, depth: int) -> bool:
        if not isinstance(item, dict):
            return False
        meanings = {self._layout.meaning(key) for key in item}
        return bool(meanings & {self._layout.required, "asserted", "op", "input"} or self._wrapped(item, depth + 1))

    def _open(self, row: Row, name: str, items: list[Any], depth: int) -> Iterator[Row]:
        nests = any(
            (isinstance(item, list) and not (item and isinstance(item[0], str)))
            or (isinstance(item, dict) and not is_message(item) and self._wrapped(item, depth + 1))
            for item in items
        )
        if not nests and self._takes_chats and (name in _MESSAGE_LISTS or self._has_messages(items)):
            yield from self._conversation(row, row.value, items)
            return
        shared = self._shared(row.value)
        for number, item in enumerate(items, 1):
            inner = Row(row.line, self._inherit(item, shared), within=_within(row, f"item {number}"))
            yield from self.rows(inner, depth + 1)

    def _conversation(self, row: Row, wrapper: dict[str, Any], messages: list[Any]) -> Iterator[Row]:
        log = Log(self._layout, self._left_out).look_at(messages)
        turns = [self._turn(log.read(message)) for message in messages]
        given = {canonical(key): value for key, value in wrapper.items() if value is not None}
        conversation = next((given[name] for name in _CONVERSATION_IDS if name in given), None)
        if conversation is None:
            words = digest([words_of(turn, self._layout) for turn in turns if isinstance(turn, dict)])
            conversation = f"chat-{digest(words, self._seen[words])[:16]}"
            self._seen[words] += 1
        shared = self._shared(wrapper)
        user, user_id = given.get("speaker"), given.get("speakerid", given.get("userid"))
        if not (user or user_id or self._has_user) and not _OF_ONE_ACCOUNT.isdisjoint(given):
            user_id = _ACCOUNT_HOLDER
        for number, (message, turn) in enumerate(zip(messages, turns, strict=True), 1):
            if isinstance(turn, dict):
                turn = join(self._inherit(turn, shared), self._layout, conversation, number)
                if user or user_id:
                    turn = name_the_user(turn, self._layout, user, user_id)
            if turn is not None or message is None:
                yield Row(row.line, turn, within=_within(row, f"message {number}"))

    def _turn(self, message: object) -> object:
        if isinstance(message, str):
            return {"content": message}
        if message is ...:
            return None
        if message is _HIDDEN:
            self._left_out["hidden"] += 1
            return None
        return self._record(message) if isinstance(message, dict) else message

    def _shared(self, wrapper: dict[str, Any]) -> dict[str, Any]:
        """What a wrapper says for all that it holds."""
        renames = self._layout.renames(self._layout.given_keys(wrapper))
        for key, value in wrapper.items():
            is_used = (renames.get(key) or self._layout.field(key)) in _INHERITED or canonical(key) in _READ_OF_CHAT
            if not is_used and isinstance(value, str | int) and len(self.unsent) < _MOST_NAMED:
                self.unsent.add(key[:40])
        named = ((renames.get(key) or self._layout.field(key), value) for key, value in wrapper.items())
        return {name: value for name, value in named if name and name in _INHERITED and value is not None}

    def _inherit(self, item: Any, shared: dict[str, Any]) -> Any:
        if not shared or not isinstance(item, dict):
            return item
        own = set(map(self._layout.meaning, self._layout.given_keys(item)))
        if "op" in own:
            own |= shared.keys() - _GROUP
        # A wrapper's `user_id` is passed on only where it chooses the group.
        if self._has_group or not {"group_id", "namespace"}.isdisjoint(own.union(shared)):
            own.add("user_id")
        return item | {name: value for name, value in shared.items() if name not in own}

    def _record(self, fields: dict[str, Any]) -> dict[str, Any] | None:
        """None for a message that rightly has no words."""
        has_parts = any(
            isinstance(value, list) and canonical(key) in ("content", "text") for key, value in fields.items()
        )
        if self._takes_chats and (has_parts or not _SAID_BY.isdisjoint(map(canonical, fields))):
            fields = self._log.dated(fields)
            parts = fields.get("parts")
            thoughts = sum(mapping(part).get("thought") is True for part in parts) if isinstance(parts, list) else 0
            self._left_out["hidden"] += thoughts
            if (said := spoken(fields)) is None:
                self._left_out["no_text"] += not thoughts
                return None
            fields = said
        return self._layout.arrange(fields)


def _within(row: Row, position: str) -> str:
    return f"{row.within}, {position}" if row.within else position


def _is_empty_chat(fields: dict[str, Any], layout: RecordLayout) -> bool:
    """ChatGPT exports a conversation that was opened and never used with no tree of messages."""
    if "title" not in fields or "create_time" not in fields:
        return False
    return not any(
        layout.meaning(key) == "content" or (value and isinstance(value, list | dict)) for key, value in fields.items()
    )


def _shown_branch(tree: dict[str, Any], last: object) -> list[dict[str, Any]]:
    """ChatGPT exports each edit as a branch of a tree. `last` ends the one that the user kept."""
    nodes = {key: node for key, node in tree.items() if isinstance(node, dict)}
    if not isinstance(last, str) or last not in nodes:
        last = next(reversed(nodes), None)
    messages = []
    while isinstance(last, str) and (node := nodes.pop(last, None)):
        last, message = node.get("parent"), node.get("message")
        if not isinstance(message, dict):
            continue
        is_for_a_tool = message.get("recipient") not in (None, "all")
        if is_for_a_tool or mapping(message.get("metadata")).get("is_visually_hidden_from_conversation"):
            messages.append(_HIDDEN)
        else:
            author, content = message.get("author"), message.get("content")
            parts = content.get("parts") if isinstance(content, dict) else [content]
            role = author.get("role") if isinstance(author, dict) else author
            known = {"id": message.get("id"), "role": role, "timestamp": message.get("create_time")}
            # The page keeps empty turns of its own, which it does not show.
            shown = [part for part in parts if part] if isinstance(parts, list) else []
            messages.append(known | {"content": shown or [{"type": "hidden"}]})
    return messages[::-1]
