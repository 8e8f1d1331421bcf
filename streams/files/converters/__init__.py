"""Turns PDF and Word files into Markdown, in a process of its own, since a small file can unpack without end."""

import json
import re
import signal
import subprocess
import sys
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Literal

from factmill.schemas import SetupError

Kind = Literal["pdf", "docx"]

MOST_FILE_BYTES = 100_000_000
MOST_PAGES = 2000
# About what one document's IR can hold.
MOST_CHARACTERS = 2_000_000
MOST_MEMORY = 2_000_000_000
# Of CPU time, so that a busy machine does not refuse a sound file.
MOST_SECONDS = 60

_SIGNS = re.compile(r"[\\`*_\[\]<>|~&#]|^[-+=]|(?<=\d)[.)](?=\s|$)", re.MULTILINE)


class Unreadable(Exception):
    """Its message follows the file's name."""


@dataclass(slots=True)
class Converted:
    markdown: str
    metadata: dict[str, str] = field(default_factory=dict)
    pages_without_text: list[int] = field(default_factory=list)


def page_mark(number: int) -> str:
    """The Markdown reader gives this page to the blocks below. 0 is no page."""
    return f"<!-- page {number} -->"


def escaped(text: str) -> str:
    """Plain text as Markdown that says the same."""
    return _SIGNS.sub(r"\\\g<0>", text)


def kind_of(file: IO[bytes]) -> Kind | None:
    """Leaves the file at its start."""
    try:
        head = file.read(1024)
        if head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-"):
            return "pdf"
        if head.startswith(b"PK\x03\x04"):
            with suppress(zipfile.BadZipFile):
                return "docx" if any(name.startswith("word/") for name in zipfile.ZipFile(file).namelist()) else None
        return None
    finally:
        file.seek(0)


def convert(file: IO[bytes], kind: Kind, name: str) -> Converted:
    """Raises SetupError with the cause."""
    data = file.read(MOST_FILE_BYTES + 1)
    if len(data) > MOST_FILE_BYTES:
        raise SetupError(f"{name} has more than {MOST_FILE_BYTES:,} bytes. Send it in parts.")
    command = [sys.executable, "-P", "-m", __name__, kind, str(MOST_MEMORY), str(MOST_SECONDS)]
    done = subprocess.run(command, input=data, capture_output=True, check=False)
    if done.returncode == -signal.SIGXCPU:
        raise SetupError(f"{name} takes more than {MOST_SECONDS} seconds to read. Send it in parts.")
    if done.returncode:
        raise SetupError(f"{name} is damaged, or takes more than {MOST_MEMORY:,} bytes of memory to read.")
    result = json.loads(done.stdout)
    if isinstance(result, str):
        raise SetupError(f"{name} {result}")
    return Converted(**result)
