"""A file or standard input as text that can be read more than once."""

import io
import re
import shutil
import sys
import tempfile
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import structlog

from factmill.agents.text.encoding import Encoding, declared_encoding, detect_encoding
from factmill.schemas import SetupError

log = structlog.get_logger()

# A file on disk, or in a zip file.
Location = Path | zipfile.Path

# Of a line, or of one JSON value that holds many records, in characters. It bounds the memory that reading takes.
LONGEST_VALUE = 64_000_000

FENCE = re.compile(r"\s*(?:`{3,}|~{3,})[\w+-]*\s*")
# Joining files leaves a byte-order mark in the middle, and DOS ends a file with Ctrl-Z.
PADDING = " \t\n\r\f\v\xa0\ufeff\x1a\0"

# No language piles up so many accents, and putting them in order takes quadratic time.
_PILED_MARKS = re.compile(r"[^\w\x00-\x7f]{200}")


def tidy(text: str) -> str:
    """A cell or a line of plain text, without padding and with accents joined to their letters."""
    text = text.strip(PADDING)
    if text.isascii() or _PILED_MARKS.search(text):
        return text
    return unicodedata.normalize("NFC", text)


class InputFile:
    """Bytes that the encoding does not allow are read as lone surrogates, so that one record alone fails."""

    def __init__(self, opened: "Opened", file: IO[bytes], encoding: str) -> None:
        self.name = opened.name
        self.suffix = opened.suffix
        self.path = opened.path
        self._file = file
        self._encoding = encoding

    def fault(self, line: int, cause: str) -> SetupError:
        return SetupError(f"{self.name}:{line}: {cause}")

    @contextmanager
    def text(self) -> Iterator[io.TextIOWrapper]:
        """From the start, with every kind of line end as `\\n`."""
        if self._file.seekable():
            self._file.seek(0)
        errors = "surrogatepass" if self._encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
        text = io.TextIOWrapper(self._file, self._encoding, errors)
        try:
            yield text
        except UnicodeError:
            raise SetupError(f"{self.name} is not valid {self._encoding}; it may have been cut short.") from None
        finally:
            if not self._file.closed:
                text.detach()

    def head(self, size: int) -> str:
        with self.text() as text:
            return text.read(size).removeprefix("\ufeff")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each with its number, and with its line end."""
        with self.text() as text:
            number = 0
            while line := text.readline(LONGEST_VALUE + 1):
                number += 1
                if len(line) > LONGEST_VALUE:
                    raise self.fault(number, f"the line has more than {LONGEST_VALUE:,} characters.")
                yield number, line.removeprefix("\ufeff")


class Opened:
    """A file before its encoding is known. It may be a pipe."""

    def __init__(self, path: Location, stack: ExitStack) -> None:
        is_stdin = str(path) == "-"
        self.name = "stdin" if is_stdin else str(path)
        self.suffix = path.suffix.lower()
        self.path = None if is_stdin else path.absolute() if isinstance(path, Path) else path
        self._stack = stack
        self._file: IO[bytes] = sys.stdin.buffer if is_stdin else stack.enter_context(path.open("rb"))
        self._is_pipe = not self._file.seekable() or self._file.tell() != 0
        self.first_line = self._file.readline(1 << 20) if self._is_pipe else b""

    def live(self) -> InputFile:
        """A pipe as UTF-8, to be read once and as it is written."""
        return InputFile(self, io.BufferedReader(_Rejoined(self.first_line, self._file)), "utf-8")

    def seekable(self) -> IO[bytes]:
        """The bytes from their start. A pipe is read to its end, into a temporary file."""
        # Each seek backwards in a zip file unpacks it again from the start.
        if self._is_pipe or isinstance(self._file, zipfile.ZipExtFile):
            file = self._stack.enter_context(tempfile.SpooledTemporaryFile(1 << 20))  # noqa: SIM115
            file.write(self.first_line)
            shutil.copyfileobj(self._file, file)
            self._file, self._is_pipe = file, False
        self._file.seek(0)
        return self._file

    def whole(self, given_encoding: str | None) -> InputFile:
        file = self.seekable()
        if given_encoding:
            encoding = Encoding(declared_encoding(file.read(4096), self.name) or given_encoding)
        else:
            encoding = detect_encoding(file, self.name, fix="Save it as UTF-8, or add --set file_encoding=NAME.")
        if encoding.inferred:
            log.warning("not UTF-8; set file_encoding if this is wrong", file=self.name, read_as=encoding.name)
        return InputFile(self, file, encoding.name)


class _Rejoined(io.RawIOBase):
    """A pipe with its first line put back."""

    def __init__(self, start: bytes, rest: IO[bytes]) -> None:
        self._start = io.BytesIO(start)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "bytearray | memoryview") -> int:  # type: ignore[override]
        data = self._start.read(len(buffer)) or self._rest.readline(len(buffer))
        buffer[: len(data)] = data
        return len(data)
