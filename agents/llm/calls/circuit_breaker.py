"""Tells a few bad records from a model that has stopped making sense."""

from collections import deque
from collections.abc import Hashable, Iterable

_RECENT_REPLIES = 12
_GROUPS = 3
_RECORDS = 10
# A model that worked and then fails is suspect sooner than one that never had a fair question.
_RECORDS_AFTER_SUCCESS = 3


class CircuitBreaker:
    """Keeps the records that have failed since most replies were last usable."""

    def __init__(self) -> None:
        self._recent: deque[bool] = deque(maxlen=_RECENT_REPLIES)
        self._failing: dict[Hashable, str] = {}
        self._has_worked = False

    @property
    def is_raised(self) -> bool:
        enough = _RECORDS_AFTER_SUCCESS if self._has_worked else _RECORDS
        return len(self._failing) >= enough or len(set(self._failing.values())) >= _GROUPS

    def note_usable(self, records: Iterable[Hashable]) -> None:
        self._has_worked = True
        self._recent.append(True)
        if not self._failing:
            return
        for record in records:
            self._failing.pop(record, None)
        if 2 * sum(self._recent) > len(self._recent):
            self.clear()

    def note_unusable(self, records: Iterable[Hashable], group_id: str) -> None:
        self._recent.append(False)
        self._failing.update(dict.fromkeys(records, group_id))

    def clear(self) -> None:
        self._failing.clear()
