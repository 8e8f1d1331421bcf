"""Tells notes from the kinds of text in which several people speak."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial

import structlog

from factmill.agents.text.redaction import Redactor
from factmill.schemas import SetupError
from factmill.streams.config.files import FileOptions
from factmill.streams.files.exports.captions import captions, is_captions
from factmill.streams.files.exports.transcripts import cast_of, transcript
from factmill.streams.files.exports.turns import LeftOut
from factmill.streams.files.exports.whatsapp import WhatsAppChat, is_whatsapp
from factmill.streams.files.note_dates import date_in_name
from factmill.streams.files.notes import read_front_matter
from factmill.streams.files.rows import Row
from factmill.streams.files.source import InputFile

log = structlog.get_logger()

Rows = Callable[[], Iterator[Row]]

_MOST_NAMED = 10


def exported_text(source: InputFile, lines: list[str], options: FileOptions, left_out: LeftOut) -> Rows | None:
    """The reader for a text that a program wrote, going by its first lines."""
    if options.file_text == "notes":
        return None
    if is_captions(lines):
        return partial(captions, source, options.file_date or date_in_name(source), left_out)
    if is_whatsapp(lines):
        return WhatsAppChat(source, options.date_order, left_out, Redactor(options).text).rows
    return None


def spoken_text(source: InputFile, lines: list[str], options: FileOptions, left_out: LeftOut) -> Rows | None:
    """The reader for a transcript. Raises SetupError for a text that could as well be notes."""
    if options.file_text == "notes":
        return None
    front, skipped = read_front_matter(source)
    cast = cast_of(lines[skipped:])
    names = list(cast.names)[:_MOST_NAMED]
    if options.file_text == "auto":
        if cast.kind == "notes":
            return None
        if cast.kind == "doubtful":
            raise SetupError(
                f"{source.name}: who speaks cannot be told. "
                + (
                    f"If these are speakers, add --set file_text=transcript: {', '.join(map(repr, names))}."
                    if names
                    else "It looks like a chat; write its lines as 'Name: words'."
                )
                + " If it is one person's notes, add --set file_text=notes."
            )
        if not all(cast.names.values()):
            log.warning(
                "read as a transcript; set file_text=notes if these are not speakers", file=source.name, names=names
            )
    start = options.file_date or date_in_name(source)
    with suppress(KeyError, ValueError):
        start = datetime.fromisoformat(front["timestamp"])
    return partial(transcript, source, cast, skipped, start, left_out)
