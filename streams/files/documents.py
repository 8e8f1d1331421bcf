"""Turns a user's file into requests for the `documents` topic."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from factmill.schemas import SetupError
from factmill.streams.files.reader import FileRecord


def read_documents(path: Path) -> Iterator[FileRecord]:
    """One record for each document in the file; `-` is standard input."""
    try:
        data = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
        content = data.decode("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise SetupError(f"{path} cannot be read: {error}") from None
    yield FileRecord(json.dumps({"content": content}).encode(), str(path))
