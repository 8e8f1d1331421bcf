"""Builds a new index over the rows that an earlier version stored without it."""

from collections.abc import Callable
from itertools import islice
from typing import Generic

from factmill.agents.core.state import State, Table, ValueT

_PAGE = 500
# The last key that each index has reached in a group, or `_DONE`.
_PROGRESS = Table("backfill", str)
_DONE = ""


class Backfill(Generic[ValueT]):
    """Runs once for each group, a page at a time, and only when the index is first needed."""

    def __init__(self, name: str, source: Table[ValueT]) -> None:
        self._name = name
        self._source = source

    def skip_if_empty(self, state: State) -> None:
        """Call this before writing a row that is indexed at once. A group with no older rows needs no backfill."""
        if _PROGRESS.get(state, self._name) is None and next(self._source.scan(state), None) is None:
            _PROGRESS.put(state, self._name, _DONE)

    def advance(self, state: State, index: Callable[[State, str, ValueT], None]) -> bool:
        """Indexes one more page, and says whether the index is complete. `index` may meet a row that it has."""
        if (after := _PROGRESS.get(state, self._name)) == _DONE:
            return True
        page = list(islice(self._source.scan(state, after=after), _PAGE))
        for key, row in page:
            index(state, key, row)
        if page or after:
            _PROGRESS.put(state, self._name, page[-1][0] if len(page) == _PAGE else _DONE)
        return len(page) < _PAGE
