"""The earlier turns that a fragment is read with."""

from pydantic import BaseModel

from factmill.agents.core.state import State, Table
from factmill.agents.core.turns import Turn
from factmill.schemas import digest

# Only the end of a long turn is kept: that is what the next one leans on.
_KEPT_CHARACTERS = 1000


class _Heard(BaseModel):
    # None for a fragment that failed: what a model refused once would fail the next turns too.
    turn: Turn | None
    # Fixed when the fragment is first admitted, so that a replay sees the same turns.
    before: list[str]


_HEARD = Table("turn", _Heard)
_RECENT = Table("recent", list[str])


def context_of(state: State, key: str, conversation_id: str | None) -> list[Turn]:
    """The turns before this one as they now read, less any that were retracted."""
    heard = _HEARD.get(state, key)
    keys = heard.before if heard else _RECENT.get(state, digest(conversation_id)) or []
    earlier = (_HEARD.get(state, other) for other in keys if other != key)
    return [each.turn for each in earlier if each and each.turn]


def hear(state: State, key: str, conversation_id: str | None, turn: Turn | None, *, depth: int) -> None:
    if heard := _HEARD.get(state, key):
        before = heard.before
    else:
        conversation = digest(conversation_id)
        before = [other for other in _RECENT.get(state, conversation) or [] if other != key]
        _RECENT.put(state, conversation, [*before, key][-depth:])
    if turn and len(turn.text) > _KEPT_CHARACTERS:
        turn = turn.model_copy(update={"text": turn.text[-_KEPT_CHARACTERS:]})
    _HEARD.put(state, key, _Heard(turn=turn, before=before))


def unhear(state: State, key: str) -> None:
    _HEARD.delete(state, key)
