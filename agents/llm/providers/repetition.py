"""Notices a model that writes the same thing again and again."""

# A loop is at least this many repeats of a passage, and at least this long in all.
_REPEATS = 3
_SHORTEST_LOOP = 400
_LONGEST_PERIOD = 2000
_CHECK_EVERY = 200
# The text's end is looked for earlier in the text, and each place where it occurs suggests a period.
_END = 48
_MOST_CANDIDATES = 16


class LoopDetector:
    """A text that grows piece by piece. The time for a check does not depend on its length."""

    def __init__(self) -> None:
        self.length = 0
        self._checked: list[str] = []
        self._unchecked: list[str] = []
        self._checked_length = 0
        self._tail = ""
        self._period = 0

    def add(self, piece: str | None) -> None:
        if piece:
            self._unchecked.append(piece)
            self.length += len(piece)

    def __str__(self) -> str:
        return "".join(self._checked + self._unchecked)

    def is_looping(self) -> bool:
        if self.length - self._checked_length >= _CHECK_EVERY:
            self._checked.append("".join(self._unchecked))
            self._unchecked.clear()
            self._checked_length = self.length
            self._tail = (self._tail + self._checked[-1])[-(_REPEATS + 1) * _LONGEST_PERIOD :]
            self._period = _period(self._tail)
        return bool(self._period)

    def without_loop(self) -> str:
        """The text up to the end of the repeated passage's first copy."""
        text, period = str(self), self._period
        end = len(text)
        while period and end > period and text[end - 1] == text[end - 1 - period]:
            end -= 1
        return text[:end]


def _period(text: str) -> int:
    """The length of the passage whose repeats end the text, or 0."""
    ending, before = text[-_END:], len(text) - 1
    for _ in range(_MOST_CANDIDATES):
        if (at := text.rfind(ending, 0, before)) < 0:
            break
        period = len(text) - _END - at
        span = max(_REPEATS * period, _SHORTEST_LOOP)
        if span + period <= len(text) and text[-span:] == text[-span - period : -period]:
            return period
        before = at + _END - 1
    return 0
