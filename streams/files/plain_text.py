"""Tells notes from the kinds of text in which several people speak."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import structlog

from factmill.agents.text.redaction import Redactor
from factmill.streams.files.exports.captions import captions, is_captions
from factmill.streams.files.exports.transcripts import label_of, likeness, transcript
from factmill.streams.files.exports.turns import LeftOut
from factmill.streams.files.exports.whatsapp import WhatsAppChat, is_whatsapp
from factmill.streams.files.notes import read_front_matter
from factmill.streams.files.options import FileOptions
from factmill.streams.files.rows import Row
from factmill.streams.files.source import InputFile, tidy

log = structlog.get_logger()

Rows = Callable[[], Iterator[Row]]

# Zoom names a recording GMT20250314-093000, and Teams Meeting-20250314_093000.
_DATED_NAME = re.compile(
    r"(?<!\d)(20\d\d)[-_.]?([01]\d)[-_.]?([0-3]\d)(?:[-_T ]([0-2]\d)[-_.]?([0-5]\d)[-_.]?([0-5]\d))?(?!\d)"
)
_MOST_NAMED = 10


def exported_text(source: InputFile, lines: list[str], options: FileOptions, left_out: LeftOut) -> Rows | None:
    """The reader for a text that a program wrote, going by its first lines."""
    if options.file_text == "notes":
        return None
    if is_captions(lines):
        return partial(captions, source, _start(source, options), left_out)
    if is_whatsapp(lines):
        return WhatsAppChat(source, options.date_order, left_out, Redactor(options).text).rows
    return None


def spoken_text(source: InputFile, lines: list[str], options: FileOptions, left_out: LeftOut) -> Rows | None:
    """The reader for a transcript. Wherever a text could be one, a warning says how it was read."""
    front, skipped = read_front_matter(source)
    lines = lines[skipped:]
    kind = likeness(lines) if options.file_text == "auto" else options.file_text
    if options.file_text == "auto" and kind != "notes":
        names = dict.fromkeys(label.name for line in lines[:400] if (label := label_of(tidy(line))))
        event = (
            "read as a transcript; set file_text=notes if these are not speakers"
            if kind == "transcript"
            else "read as one person's notes; set file_text=transcript if these are speakers"
        )
        if not names:
            event = "read as one person's notes, though it looks like a chat; write its lines as 'Name: words'"
        log.warning(event, file=source.name, names=list(names)[:_MOST_NAMED])
    if kind != "transcript":
        return None
    start = _start(source, options)
    with suppress(KeyError, ValueError):
        start = datetime.fromisoformat(front["timestamp"])
    return partial(transcript, source, skipped, start, left_out)


def _start(source: InputFile, options: FileOptions) -> datetime | None:
    """When a recording began: as the user says, else as its file's name does."""
    if options.file_date:
        return options.file_date
    if source.path and (match := _DATED_NAME.search(source.path.name)):
        with suppress(ValueError):
            year, month, day, hour, minute, second = map(int, match.groups("0"))
            return datetime(year, month, day, hour, minute, second, 0, UTC if "GMT2" in source.path.name else None)
    return None
