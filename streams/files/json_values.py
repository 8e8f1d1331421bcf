"""JSON Lines, and JSON that spans lines. An array at the top is read one item at a time.

Not with ijson, which gives no line numbers, drops a repeated key unseen, and fails on an id of more than 64 bits.
"""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from factmill.schemas.decoding import JSON, describe_syntax
from factmill.streams.files.rows import Row
from factmill.streams.files.source import FENCE, LONGEST_VALUE, PADDING, InputFile

_CHUNK = 1 << 16
# A parser that stops this near the end of what has been read may only have run out of text.
_LOOKAHEAD = 16
_BLANK = re.compile(f"[{PADDING}]*")
_REMARK_STARTS = ("//", "#", "```", "~~~")


def is_remark(line: str) -> bool:
    """Whether a trimmed line is a comment, or the fence of a code block."""
    return line.startswith(("//", "#")) or FENCE.fullmatch(line) is not None


def parse(text: str) -> Any:
    """The value, or None if the text is not JSON."""
    try:
        return JSON.decode(text)
    except (ValueError, RecursionError):
        return None


def json_lines(source: InputFile) -> Iterator[Row]:
    """A line that is not JSON has the value None."""
    for number, line in source.lines():
        text = line.strip(PADDING)
        if text.endswith("},") and parse(text[:-1]) is not None:
            text = text[:-1]
        if text and (text[0] == "{" or not is_remark(text)):
            yield Row(number, parse(text), text)


def json_values(source: InputFile) -> Iterator[Row]:
    """After a syntax error nothing says where the next record starts, so it is the file's fault."""
    with source.text() as text:
        cursor, arrays = _Cursor(source, text), 0
        while character := cursor.peek():
            if character == "[":
                yield from _items(cursor, arrays)
                arrays += 1
            else:
                yield cursor.value()
            cursor.take(",")


def _items(cursor: "_Cursor", array: int) -> Iterator[Row]:
    cursor.take("[")
    count, last_line, are_texts = 0, cursor.line, cursor.peek() == '"'
    while not cursor.take("]"):
        row = cursor.value()
        row.array, count = array, count + 1
        if row.line == last_line:
            row.within = f"item {count}"
        last_line = row.line
        if are_texts and isinstance(row.value, str):
            row.change({"content": row.value})
            row.is_turn = True
        yield row
        if not cursor.take(",") and (character := cursor.peek()) != "]":
            cause = "a comma is missing between two items" if character else "it ends before its array does"
            raise cursor.source.fault(cursor.line, f"the file is not valid JSON: {cause}.")


class _Cursor:
    def __init__(self, source: InputFile, text: IO[str]) -> None:
        self.source = source
        self.line = 1
        self._text = text
        self._buffer = ""
        self._at = 0

    def peek(self) -> str:
        """The next character that means something, or nothing at the end."""
        while True:
            blank = _BLANK.match(self._buffer, self._at)
            self._move(blank.end() if blank else self._at)
            if len(self._buffer) - self._at < _LOOKAHEAD and self._read():
                continue
            if not self._buffer.startswith(_REMARK_STARTS, self._at):
                return self._buffer[self._at : self._at + 1]
            while (end := self._buffer.find("\n", self._at)) < 0 and self._read():
                pass
            self._move(len(self._buffer) if end < 0 else end)

    def take(self, character: str) -> bool:
        if found := self.peek() == character:
            self._at += 1
        return found

    def value(self) -> Row:
        self.peek()
        while True:
            try:
                value, end = JSON.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                ran_out = error.pos > len(self._buffer) - _LOOKAHEAD or error.msg.startswith("Unterminated")
                if ran_out and self._read():
                    continue
                line = self.line + self._buffer.count("\n", self._at, error.pos)
                raise self.source.fault(line, f"the file is not valid JSON: {describe_syntax(error)}.") from None
            except ValueError:
                raise self.source.fault(self.line, "a number has thousands of digits.") from None
            except RecursionError:
                raise self.source.fault(self.line, "the JSON is nested too deeply.") from None
            if end > len(self._buffer) - _LOOKAHEAD and self._read():
                continue
            row = Row(self.line, value, self._buffer[self._at : end])
            self._move(end)
            return row

    def _move(self, to: int) -> None:
        self.line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _read(self) -> bool:
        """Doubles what is held, so that parsing a long value again and again costs twice its length in all."""
        held = len(self._buffer) - self._at
        if held > LONGEST_VALUE:
            cause = f"one JSON value has more than {LONGEST_VALUE:,} characters; write one record a line instead."
            raise self.source.fault(self.line, cause)
        if more := self._text.read(min(max(_CHUNK, held), LONGEST_VALUE + 1 - held)):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)
