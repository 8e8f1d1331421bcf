"""The state values that a process has read or written lately, to spare it a query and their unpacking."""

from collections import OrderedDict
from collections.abc import Callable

# What an entry costs besides its value: its key, and Python's objects.
_OVERHEAD_BYTES = 400
_LARGEST_BYTES = 16_384
_MOST_BYTES = 16_000_000

Entry = tuple[object, str]


class RecentValues:
    """Shared by all of a process's caches, so that its size does not grow with the number of partitions."""

    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self._room = most_bytes
        # By holder and key. None is a key that is known to have no value.
        self.values: OrderedDict[Entry, bytes | None] = OrderedDict()

    def get(self, entry: Entry, read: Callable[[str], bytes | None]) -> bytes | None:
        """`read` is given the key, if its value is not here."""
        if entry in (values := self.values):
            values.move_to_end(entry)
            return values[entry]
        self.put(entry, value := read(entry[1]))
        return value

    def clear(self) -> None:
        for entry in list(self.values):
            self.drop(entry)

    def put(self, entry: Entry, value: bytes | None) -> None:
        self.drop(entry)
        if (size := len(value or b"")) <= _LARGEST_BYTES:
            self.values[entry] = value
            self._room -= size + _OVERHEAD_BYTES
        while self._room < 0:
            self.drop(next(iter(self.values)))

    def drop(self, entry: Entry) -> None:
        if entry in self.values:
            self._room += len(self.values.pop(entry) or b"") + _OVERHEAD_BYTES
