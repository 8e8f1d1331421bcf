from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from factmill.schemas import SetupError, Topic


@dataclass(frozen=True, slots=True)
class FileRecord:
    """`place` is `file:line`, for messages. A record that is invalid is still sent, to become a dead letter."""

    value: bytes
    place: str


def read_records(path: Path, topic: Topic) -> Iterator[FileRecord]:
    """Streams a file. Raises SetupError, naming the file, line and cause, if it cannot be read without guessing."""
    try:
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield FileRecord(line.strip(), f"{path}:{number}")
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}") from None
