"""The earlier turns that a fragment is read with, and the way back from a turn to those that were read with it."""

import json
from collections.abc import Iterator, Sequence

from pydantic import BaseModel, JsonValue

from factmill.agents.core.backfill import Backfill
from factmill.agents.core.state import State, Table
from factmill.agents.core.turns import Turn
from factmill.schemas import Fragment, digest

# The earlier turns that a fragment is read with.
DEPTH = 4
# Only the end of a long turn is kept as context: that is what the next one refers to.
_KEPT_CHARACTERS = 1000


class StoredTurn(BaseModel):
    # None for a fragment that failed: what a model refused once would fail the next turns too.
    turn: Turn | None
    # The keys of its context. Fixed when the fragment is first admitted, so that a replay sees the same turns.
    before: list[str]
    # The fragment's fields, for reading it again if some of its context is forgotten. `content` is left out
    # when `turn` has it whole. None if it has no context, or if version 1 stored it.
    fields: dict[str, JsonValue] | None = None

    @property
    def record(self) -> bytes | None:
        """The fragment as a record's value."""
        if self.turn is None or self.fields is None:
            return None
        return json.dumps({"content": self.turn.text} | self.fields, ensure_ascii=False).encode()


class _Turns(Table[StoredTurn]):
    """Stores the keys in `before` without their second half, which names the turn's own conversation.

    A `view` shows them so.
    """

    def get(self, state: State, key: str) -> StoredTurn | None:
        return _with_whole_keys(key, stored) if (stored := super().get(state, key)) else None

    def scan(self, state: State, prefix: str = "", *, after: str | None = None) -> Iterator[tuple[str, StoredTurn]]:
        return ((key, _with_whole_keys(key, stored)) for key, stored in super().scan(state, prefix, after=after))

    def put(self, state: State, key: str, value: StoredTurn) -> None:
        super().put(state, key, value.model_copy(update={"before": [one.partition("/")[0] for one in value.before]}))


def _with_whole_keys(key: str, stored: StoredTurn) -> StoredTurn:
    """Version 1 stored them whole."""
    conversation = key.partition("/")[2]
    stored.before = [f"{other.partition('/')[0]}/{conversation}" for other in stored.before]
    return stored


_TURNS = _Turns("turn", StoredTurn, omit_defaults=True)
# By conversation, the keys of its latest turns.
_RECENT = Table("recent", list[str])
# By a turn's key, the turns whose context ends with it. That is one, unless a turn was erased between them.
_NEXT = Table("next-turn", list[str])
# By a turn's key, the turns of its batch that took words from it without having it as context.
_BORROWERS = Table("borrowers", list[str])
_LINKING = Backfill("next-turn", _TURNS)


def has_turn(state: State, key: str) -> bool:
    return _TURNS.has(state, key)


def find_turn(state: State, key: str) -> StoredTurn | None:
    return _TURNS.get(state, key)


def context_of(state: State, key: str, conversation_id: str | None) -> dict[str, Turn]:
    """The turns before this one as they now read, oldest first and by key, less any that failed or were erased."""
    stored = _TURNS.get(state, key)
    keys = stored.before if stored else _RECENT.get(state, digest(conversation_id)) or []
    earlier = ((other, _TURNS.view(state, other)) for other in keys if other != key)
    return {other: found.turn for other, found in earlier if found and found.turn}


def store_turn(
    state: State, key: str, fragment: Fragment, turn: Turn | None, *, depth: int, lenders: Sequence[str] = ()
) -> None:
    """Keeps a turn in its place, or gives a new one the last place in its conversation."""
    if stored := _TURNS.get(state, key):
        before = stored.before
    else:
        conversation = digest(fragment.conversation_id)
        before = [other for other in _RECENT.get(state, conversation) or [] if other != key]
        _RECENT.put(state, conversation, [*before, key][-depth:])
        if before and not _TURNS.has(state, before[-1]):
            # Version 1 left the keys of erased turns in the list.
            before = [other for other in before if _TURNS.has(state, other)]
        if before:
            _link(state, before[-1], key)
        else:
            _LINKING.skip_if_empty(state)
    is_long = turn is not None and len(turn.text) > _KEPT_CHARACTERS
    if turn and is_long:
        turn = turn.model_copy(update={"text": turn.text[-_KEPT_CHARACTERS:]})
    fields = None
    for lender in lenders:
        _BORROWERS.put(state, lender, list(dict.fromkeys([*(_BORROWERS.get(state, lender) or []), key])))
    if turn and (before or lenders or (stored and stored.fields)):
        left_out = {"content"} if turn.text == fragment.content else None
        fields = fragment.model_dump(mode="json", exclude_defaults=True, exclude=left_out)
    _TURNS.put(state, key, StoredTurn(turn=turn, before=before, fields=fields))


def clear_turn(state: State, key: str) -> None:
    """Drops a turn's text but keeps its place, since later turns were read with it."""
    if stored := _TURNS.get(state, key):
        _TURNS.put(state, key, StoredTurn(turn=None, before=stored.before))


def link_old_turns(state: State) -> bool:
    """Links a page of the turns that version 1 stored, and says whether all are linked, as `erase_turn` needs."""
    return _LINKING.advance(state, _link_old_turn)


def erase_turn(state: State, key: str, conversation_id: str | None) -> dict[str, StoredTurn]:
    """Takes a turn out of its conversation, and returns the turns that were read with it."""
    if (erased := _TURNS.get(state, key)) is None:
        return {}
    readers: dict[str, StoredTurn] = {}
    following = _NEXT.get(state, key) or []
    while following:
        other = following.pop()
        if other not in readers and (stored := _TURNS.get(state, other)) and key in stored.before:
            readers[other] = stored
            following += _NEXT.get(state, other) or []
    if erased.before:
        _replace_list(_NEXT, state, erased.before[-1], without=key)
    for other, stored in readers.items():
        stored.before.remove(key)
        _TURNS.put(state, other, stored)
        if stored.before:
            _link(state, stored.before[-1], other)
    _replace_list(_RECENT, state, digest(conversation_id), without=key)
    borrowers = ((other, _TURNS.get(state, other)) for other in _BORROWERS.get(state, key) or [])
    readers |= {other: stored for other, stored in borrowers if stored}
    _BORROWERS.delete(state, key)
    _NEXT.delete(state, key)
    _TURNS.delete(state, key)
    return readers


def _link(state: State, earlier: str, later: str) -> None:
    if later not in (following := _NEXT.get(state, earlier) or []):
        _NEXT.put(state, earlier, [*following, later])


def _link_old_turn(state: State, key: str, stored: StoredTurn) -> None:
    before = [other for other in stored.before if _TURNS.has(state, other)]
    if before != stored.before:
        _TURNS.put(state, key, stored.model_copy(update={"before": before}))
    if before:
        _link(state, before[-1], key)


def _replace_list(table: Table[list[str]], state: State, key: str, *, without: str) -> None:
    if without in (keys := table.get(state, key) or []):
        keys.remove(without)
        table.put(state, key, keys) if keys else table.delete(state, key)
