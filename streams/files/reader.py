"""From a file to records: one pass to find what the whole file must settle, and one to send."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path

import structlog

from factmill.agents.text.redaction import Redactor
from factmill.schemas import SetupError, Topic
from factmill.schemas.limits import MOST_BYTES
from factmill.streams.config.files import FileOptions
from factmill.streams.files.chats import Unwrapper, join, words_of
from factmill.streams.files.date_order import DateReading
from factmill.streams.files.defaults import fill, fill_document
from factmill.streams.files.exports.archives import members
from factmill.streams.files.exports.chat_apps import ChatApps
from factmill.streams.files.exports.mail import Mailbox, as_mail
from factmill.streams.files.exports.slack import Workspace
from factmill.streams.files.exports.turns import UNNAMED, LeftOut
from factmill.streams.files.formats import Format, recognise
from factmill.streams.files.json_values import json_lines, parse
from factmill.streams.files.layouts import RecordLayout, layout_of
from factmill.streams.files.logs import Ambiguous, Log, is_message
from factmill.streams.files.rows import FileRecord, Row
from factmill.streams.files.source import Opened

__all__ = ["FileRecord", "read_records"]

log = structlog.get_logger()

# A larger record would not reach Kafka, and so could not even become a dead letter.
_MOST_SENDABLE = 2 * MOST_BYTES - 10_000
_ENTRIES_LOOKED_AT = 100


def read_records(path: Path, topic: Topic, options: FileOptions | None = None) -> Iterator[FileRecord]:
    """Streams a file, or an export in a zip file or a folder; `-` is standard input.

    Raises SetupError, naming the file, line and cause, if it cannot be read without guessing. That comes before the
    first record, except for JSON Lines on a pipe, which are passed on as they arrive.
    """
    options = options or FileOptions()
    if topic == Topic.DOCUMENTS:
        # Its parsers are slow to load.
        from factmill.streams.files.documents import read_documents

        for record in read_documents(path, options.file_encoding, options.file_user):
            yield fill_document(record, options)
        return
    layout, workspace = replace(layout_of(Topic(topic)), mask=Redactor(options).text), Workspace()
    name, count, left_out = "stdin" if str(path) == "-" else str(path), 0, LeftOut()
    try:
        with ExitStack() as archive:
            for member in members(path, archive) if topic == Topic.FRAGMENTS else [path]:
                with ExitStack() as stack:
                    reading = _Reading(Opened(member, stack), layout, options, workspace)
                    for record in reading.records():
                        count += 1
                        yield record
                    left_out += reading.left_out
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise SetupError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    if left_out:
        reasons = dict(sorted(left_out.items()))
        log.info("left out messages that are nobody's own words", file=name, count=left_out.total(), reasons=reasons)
    if not count:
        log.warning("the file holds no records", file=name)


class _Reading:
    """Of one file."""

    def __init__(self, opened: Opened, layout: RecordLayout, options: FileOptions, workspace: Workspace) -> None:
        self._opened = opened
        self._name = opened.name
        self._layout = layout
        self._options = options
        self._workspace = workspace
        self._takes_chats = layout.required == "content"
        self._dates = DateReading(opened.name, layout, options.date_order)
        self._left_out = LeftOut()
        self._log = Log(layout, self._left_out)
        # What the first pass found.
        self.left_out = LeftOut()
        self._unsent: set[str] = set()

    def records(self) -> Iterator[FileRecord]:
        if not self._options.file_encoding and _starts_a_stream(self._opened.first_line, self._layout):
            source = self._opened.live()
            return (self._record(row, None) for row in self._rows(Format(lambda: json_lines(source), is_json=True)))
        return self._whole()

    def _whole(self) -> Iterator[FileRecord]:
        form = self._format()
        if self._takes_chats and (form.is_json or form.is_table):
            self._log.look_at(row.value for row in islice(form.rows(), _ENTRIES_LOOKED_AT))
        conversation, turns = self._survey(form), 0
        for row in self._rows(form):
            is_loose = isinstance(row.value, dict) and _lacks_conversation(row, self._layout)
            turns += is_loose
            yield self._record(
                row, (f"{conversation}-{row.array}" if row.array else conversation, turns) if is_loose else None
            )

    def _format(self) -> Format:
        file = self._opened.seekable()
        if self._takes_chats and self._options.file_text == "auto" and (mail := as_mail(file, self._opened.suffix)):
            return Format(Mailbox(mail, self._name, self._left_out).rows)
        return recognise(self._opened.whole(self._options.file_encoding), self._layout, self._options, self._left_out)

    def _record(self, row: Row, place: tuple[str, int] | None) -> FileRecord:
        """`place` is the conversation and the number of a turn that nothing wraps."""
        if isinstance(row.value, dict):
            self._dates.rewrite(row)
            if place:
                row.change(join(row.value, self._layout, *place))
            # After its id is made, so that naming the user revises a turn and does not double it.
            fill(row, self._layout, self._options)
        return row.record(self._name)

    def _rows(self, form: Format) -> Iterator[Row]:
        if not form.is_json and not form.is_table:
            yield from form.rows()
            return
        has_group, has_user = bool(self._options.file_group), bool(self._options.file_user)
        unwrapper = Unwrapper(self._layout, self._left_out, self._log, has_group=has_group, has_user=has_user)
        apps, self._unsent = ChatApps(self._opened.path, self._workspace, self._left_out), unwrapper.unsent
        for row in form.rows():
            try:
                if form.is_json:
                    yield from (self._takes_chats and apps.rows(row)) or unwrapper.rows(row)
                elif not self._takes_chats or unwrapper.read_as_logged(row):
                    yield row
            except Ambiguous as error:
                raise SetupError(f"{row.place(self._name)}: {error}") from None

    def _survey(self, form: Format) -> str:
        """Raises what would stop the file midway. Returns the id of the conversation that its loose turns make."""
        words, unnamed, undated = hashlib.blake2b(str(form.named_for or "").encode(), digest_size=8), 0, 0
        for row in self._rows(form):
            if (size := len(row.record(self._name).value)) > _MOST_SENDABLE:
                raise SetupError(
                    f"{row.place(self._name)}: the record has {size:,} bytes; the limit is {MOST_BYTES:,}."
                )
            if isinstance(row.value, dict):
                self._dates.see(row)
                if _lacks_conversation(row, self._layout):
                    words.update(words_of(row.value, self._layout).encode())
                if form.is_export:
                    unnamed += row.value.get("speaker") == UNNAMED
                    undated += "timestamp" not in row.value
        self._dates.conclude()
        self.left_out = +self._left_out
        if self._unsent:
            log.warning("left out fields that stand outside the records", file=self._name, fields=sorted(self._unsent))
        if unnamed:
            log.warning(f"the file does not say who speaks; read as {UNNAMED!r}", file=self._name, count=unnamed)
        if undated and not self._options.file_date:
            log.warning("the file has no date, so 'yesterday' counts from today; set file_date", file=self._name)
        return f"chat-{words.hexdigest()}"


def _starts_a_stream(line: bytes, layout: RecordLayout) -> bool:
    """Bare messages do not, since their conversation is named for all of them, nor does a log's first event."""
    try:
        first = parse(line.decode())
    except UnicodeDecodeError:
        return False
    if not isinstance(first, dict) or is_message(first) or Log(layout, LeftOut()).look_at([first]).has_messages:
        return False
    return "specversion" in first or not str(first.get("type"))[:1].islower() or layout.is_plain(first)


def _lacks_conversation(row: Row, layout: RecordLayout) -> bool:
    return row.is_turn and all(layout.field(key) != "conversation_id" or not value for key, value in row.value.items())
