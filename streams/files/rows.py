"""What each format's reader gives, and how that becomes a record."""

import json
from dataclasses import dataclass
from typing import Any

from factmill.schemas import DeadLetter, SetupError

# A dead letter keeps this header, and so can say which line of which file it came from.
PLACE_HEADER = "factmill-place"


def place_of(letter: DeadLetter) -> str:
    """The file and line of its record, or else its place in Kafka."""
    place = dict(letter.original.headers).get(PLACE_HEADER) if letter.original else None
    return place.decode(errors="replace") if place else str(letter.source)


@dataclass(frozen=True, slots=True)
class FileRecord:
    """`place` is `file:line`, for messages. A record that is invalid is still sent, to become a dead letter."""

    value: bytes
    place: str


@dataclass(slots=True)
class Row:
    """One value of a file. `raw` is its JSON as written, kept until something is changed."""

    line: int
    value: Any
    raw: str | None = None
    # Tells apart values that share a line, such as "message 3".
    within: str = ""
    # A turn that nothing wraps, whose conversation is the file.
    is_turn: bool = False
    # How many arrays came before its own. Each is another conversation.
    array: int = 0

    def change(self, fields: dict[str, Any]) -> None:
        self.value, self.raw = fields, None

    def place(self, name: str) -> str:
        return f"{name}:{self.line} ({self.within})" if self.within else f"{name}:{self.line}"

    def record(self, name: str) -> FileRecord:
        try:
            text = _dump(self.value) if self.raw is None else self.raw
        except TypeError:
            raise SetupError(f"{self.place(name)}: a key is given twice, with different values.") from None
        except RecursionError:
            raise SetupError(f"{self.place(name)}: the JSON is nested too deeply.") from None
        try:
            # Damaged bytes go out as they came in.
            value = text.encode(errors="surrogateescape")
        except UnicodeEncodeError:
            value = text.encode(errors="backslashreplace")
        return FileRecord(value, self.place(name))


_dump = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
