"""The work that an outcome has still to do. What one step leaves undone waits in the state for the next."""

from enum import IntEnum
from itertools import islice

from factmill.agents.core.contract import Step
from factmill.agents.core.state import State, Table

# A step takes up no more work beyond these, which keeps it well within one transaction.
_MOST_WRITES = 2500
_MOST_OUTPUTS = 200
_PAGE = 200


class Phase(IntEnum):
    """Of those that have work, the first in this list goes first. The numbers are stored."""

    UPGRADE = 11  # Convert what an earlier version stored.
    NAME = 1  # Decide whom a name stands for.
    MENTIONS = 2  # Find the fragments that use a name whose meaning has changed.
    DROP = 3  # Remove a contribution.
    PLACE = 5  # Put a fragment's contributions on their timelines.
    TIMELINE = 6  # Derive a timeline's claims.
    FILE = 12  # Put a claim where later statements will find it.
    JUDGE = 13  # Have a fragment's new statements judged.
    ENTITY = 7  # Publish an entity.
    CLAIM = 8  # Publish a claim.
    REJECTION = 14  # Publish which words of a fragment are rejected.
    REVIEW = 15  # Have a claim that has come back judged against what was said since.


_PHASES = tuple(Phase)
# Each value says where the item's work goes on from.
_ITEMS = Table("agenda", str)
_WAITING = Table("agenda-stages", list[int])


def is_waiting(state: State) -> bool:
    """Whether an earlier step has left work."""
    return _WAITING.has(state, "")


class WorkQueue:
    def __init__(self, step: Step) -> None:
        self._step = step
        self._items: dict[Phase, dict[str, str]] = {phase: {} for phase in _PHASES}
        self._stored = (
            {phase for phase in Phase if phase in stored} if (stored := _WAITING.get(step.state, "")) else set()
        )

    def add(self, phase: Phase, key: str, cursor: str = "") -> None:
        """An item that is added twice is done once, from the earlier cursor."""
        items = self._items[phase]
        if phase in self._stored and (stored := _ITEMS.get(self._step.state, f"{phase}/{key}")) is not None:
            _ITEMS.delete(self._step.state, f"{phase}/{key}")
            cursor = min(cursor, stored)
        items[key] = min(cursor, items.get(key, cursor))

    @property
    def is_full(self) -> bool:
        step = self._step
        owed = sum(map(len, self._items.values()))
        return len(step.state.layer.changes) + owed > _MOST_WRITES or len(step.outputs) > _MOST_OUTPUTS

    def take(self) -> tuple[Phase, str, str] | None:
        """The next item and its cursor. With None the step is over, and `unfinished` if anything is left."""
        if self.is_full:
            self.put_off()
            return None
        for phase, items in self._items.items():
            if not items and phase in self._stored:
                self._load(phase)
            if items:
                key = next(iter(items))
                return phase, key, items.pop(key)
        _WAITING.delete(self._step.state, "")
        return None

    def put_off(self) -> None:
        """Ends the step here."""
        self.store()
        self._step.unfinished = True

    def _load(self, phase: Phase) -> None:
        state = self._step.state
        page = list(islice(_ITEMS.scan(state, f"{phase}/"), _PAGE))
        for key, cursor in page:
            _ITEMS.delete(state, key)
            self._items[phase][key.partition("/")[2]] = cursor
        if len(page) < _PAGE:
            self._stored.discard(phase)

    def store(self) -> None:
        """Leaves the items for a later step."""
        for phase, items in self._items.items():
            for key, cursor in items.items():
                _ITEMS.put(self._step.state, f"{phase}/{key}", cursor)
                self._stored.add(phase)
            items.clear()
        if self._stored:
            _WAITING.put(self._step.state, "", sorted(self._stored))
