"""From a file to records: one pass to find what the whole file must settle, and one to send."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import structlog

from factmill.schemas import SetupError, Topic
from factmill.schemas.limits import MOST_BYTES
from factmill.streams.files.chats import Unwrapper, is_message, join, words_of
from factmill.streams.files.date_order import DateReading
from factmill.streams.files.formats import Format, recognise
from factmill.streams.files.json_values import json_lines, parse
from factmill.streams.files.layouts import RecordLayout, layout_of
from factmill.streams.files.options import FileOptions
from factmill.streams.files.rows import FileRecord, Row
from factmill.streams.files.source import InputFile, Opened

__all__ = ["FileRecord", "read_records"]

log = structlog.get_logger()

# A larger record would not reach Kafka, and so could not even become a dead letter.
_MOST_SENDABLE = 2 * MOST_BYTES - 10_000


def read_records(path: Path, topic: Topic, options: FileOptions | None = None) -> Iterator[FileRecord]:
    """Streams a file; `-` is standard input.

    Raises SetupError, naming the file, line and cause, if it cannot be read without guessing. That comes before the
    first record, except for JSON Lines on a pipe, which are passed on as they arrive.
    """
    if topic == Topic.DOCUMENTS:
        # Its parsers are slow to load.
        from factmill.streams.files.documents import read_documents

        yield from read_documents(path, options.file_encoding if options else None)
        return
    options, layout = options or FileOptions(), layout_of(Topic(topic))
    try:
        with ExitStack() as stack:
            opened = Opened(path, stack)
            if not options.file_encoding and _starts_a_stream(opened.first_line):
                yield from _read_live(opened.live(), layout, options)
            else:
                yield from _read_whole(opened.whole(options.file_encoding), layout, options)
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror or error}.") from None


def _starts_a_stream(line: bytes) -> bool:
    """Bare messages do not: their conversation is named for all of them."""
    try:
        first = parse(line.decode())
    except UnicodeDecodeError:
        return False
    return isinstance(first, dict) and not is_message(first)


def _read_live(source: InputFile, layout: RecordLayout, options: FileOptions) -> Iterator[FileRecord]:
    dates = DateReading(source.name, layout, options.date_order)
    for row in _rows(Format(lambda: json_lines(source), is_json=True), Unwrapper(layout)):
        if isinstance(row.value, dict):
            dates.rewrite(row)
        yield row.record(source.name)


def _read_whole(source: InputFile, layout: RecordLayout, options: FileOptions) -> Iterator[FileRecord]:
    form = recognise(source, layout)
    dates = DateReading(source.name, layout, options.date_order)
    conversation = _survey(source, form, layout, dates)
    turns = 0
    for row in _rows(form, Unwrapper(layout)):
        if isinstance(row.value, dict):
            dates.rewrite(row)
            if _lacks_conversation(row, layout):
                turns += 1
                row.change(join(row.value, layout, f"{conversation}-{row.array}" if row.array else conversation, turns))
        yield row.record(source.name)


def _survey(source: InputFile, form: Format, layout: RecordLayout, dates: DateReading) -> str:
    """Raises what would stop the file midway. Returns the id of the conversation that its loose turns make."""
    unwrapper, words, count = Unwrapper(layout), hashlib.blake2b(digest_size=8), 0
    for row in _rows(form, unwrapper):
        count += 1
        record = row.record(source.name)
        if len(record.value) > _MOST_SENDABLE:
            raise SetupError(
                f"{record.place}: the record has {len(record.value):,} bytes; the limit is {MOST_BYTES:,}."
            )
        if isinstance(row.value, dict):
            dates.see(row)
            if _lacks_conversation(row, layout):
                words.update(words_of(row.value, layout).encode())
    dates.conclude()
    if unwrapper.wordless:
        log.warning("left out messages with no text, such as tool calls", file=source.name, count=unwrapper.wordless)
    if unwrapper.unsent:
        log.warning("left out fields that stand outside the records", file=source.name, fields=sorted(unwrapper.unsent))
    if not count:
        log.warning("the file holds no records", file=source.name)
    return f"chat-{words.hexdigest()}"


def _rows(form: Format, unwrapper: Unwrapper) -> Iterator[Row]:
    for row in form.rows():
        yield from unwrapper.rows(row) if form.is_json else (row,)


def _lacks_conversation(row: Row, layout: RecordLayout) -> bool:
    return row.is_turn and all(layout.field(key) != "conversation_id" or not value for key, value in row.value.items())
