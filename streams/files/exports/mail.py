"""Mail: one message in an `.eml` file, or many in an mbox. Each is read as bytes, since each names its own charset."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.errors import MessageError
from email.header import decode_header
from email.message import Message
from email.parser import BytesParser
from email.utils import parseaddr, parsedate_to_datetime
from typing import IO

from factmill.schemas import SetupError, digest
from factmill.streams.files.exports.mail_text import from_html, own_text, unflowed
from factmill.streams.files.exports.turns import UNNAMED, LeftOut, turn
from factmill.streams.files.rows import Row
from factmill.streams.files.source import LONGEST_VALUE

_SEPARATOR = re.compile(rb"From \S+ +(?:\w{3},? +)?(?:\w{3} +\d|\d\d? \w{3}).*\d\d:\d\d")
_ESCAPED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)
_HEADERS = re.compile(rb"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+")
_MESSAGE_ID = re.compile(r"<([^<>\s]{1,500})>")
_UNWANTED_LABELS = {"spam", "trash", "draft", "drafts"}
_BOM = codecs.BOM_UTF8
_HEAD = 1 << 15


def as_mail(file: IO[bytes], suffix: str) -> IO[bytes] | None:
    """The file's bytes, if it is mail."""
    head = file.read(_HEAD)
    if not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return file if _is_mail(head, suffix) else None
    # An editor on Windows has saved it again.
    if not _is_mail(head.decode("utf-16", "replace").encode(), suffix):
        return None
    return io.BytesIO((head + file.read(2 * LONGEST_VALUE)).decode("utf-16", "replace").encode())


def _is_mail(head: bytes, suffix: str) -> bool:
    head = head.removeprefix(_BOM).lstrip()
    if _SEPARATOR.match(head):
        return True
    headers = _HEADERS.match(head + b"\n")
    names = {name.lower() for name in re.findall(rb"^[\w-]+", headers[0], re.MULTILINE)} if headers else set()
    if suffix in (".eml", ".mbox"):
        return bool(names)
    has_address = headers is not None and re.search(rb"(?im)^from:.*@", headers[0]) is not None
    return {b"received", b"return-path"} <= names or (has_address and len(names) > 2)


@dataclass(frozen=True, slots=True, order=True)
class _Place:
    time: float
    line: int
    start: int
    end: int


class Mailbox:
    """Messages are given oldest first, whatever order the file has them in, so that a reply follows what it answers."""

    def __init__(self, file: IO[bytes], name: str, left_out: LeftOut) -> None:
        self._file = file
        self._name = name
        self._left_out = left_out
        self._is_mbox = False
        self._places = sorted(self._index())

    def rows(self) -> Iterator[Row]:
        threads: dict[str, str] = {}
        for place in self._places:
            self._file.seek(place.start)
            data = self._file.read(place.end - place.start).removeprefix(_BOM).lstrip()
            try:
                message = BytesParser().parsebytes(_ESCAPED_FROM.sub(rb"\1", data) if self._is_mbox else data)
            except RecursionError:
                raise SetupError(f"{self._name}:{place.line}: the mail's parts are nested too deeply.") from None
            sender = _header(message, "From", decoded=False)
            [identifier, *_] = _ids(message, "Message-ID") or [digest(sender, place.time, _header(message, "Subject"))]
            # Some programs name only the message that they answer, and not the first of the thread.
            earlier = [*_ids(message, "References"), *_ids(message, "In-Reply-To"), identifier][0]
            thread = threads[identifier] = threads.get(earlier, earlier)
            if _is_notice(message):
                self._left_out["notices"] += 1
            elif not (text := _text(message)):
                self._left_out["no_text"] += 1
            else:
                name, address = parseaddr(sender)
                sent = _sent_at(message)
                fields = turn(
                    text,
                    _in_reading_order(_decoded(name)) or address or UNNAMED,
                    speaker_id=address.lower() or None,
                    conversation_id=f"mail:{thread}",
                    id=identifier,
                    timestamp=sent.isoformat() if sent else _header(message, "Date") or None,
                )
                yield Row(place.line, fields)

    def _index(self) -> Iterator[_Place]:
        self._file.seek(0)
        start = at = 0
        first_line, follows_blank, head, in_head = 1, True, bytearray(), True
        for number, line in enumerate(iter(lambda: self._file.readline(1 << 20), b""), 1):
            is_top = not head and in_head
            if (is_top or (self._is_mbox and follows_blank)) and _SEPARATOR.match(line.removeprefix(_BOM)):
                if head:
                    yield self._place(head, first_line, start, at)
                self._is_mbox, start, first_line, head, in_head = True, at + len(line), number, bytearray(), True
            elif in_head and line.strip():
                head += line.removeprefix(_BOM)
            else:
                in_head = is_top
            at, follows_blank = at + len(line), not line.strip()
            if at - start > LONGEST_VALUE:
                raise SetupError(f"{self._name}:{first_line}: the mail has more than {LONGEST_VALUE:,} bytes.")
        if head:
            yield self._place(head, first_line, start, at)

    @staticmethod
    def _place(head: bytearray, line: int, start: int, end: int) -> _Place:
        sent = _sent_at(BytesParser().parsebytes(head, headersonly=True))
        return _Place(sent.replace(tzinfo=sent.tzinfo or UTC).timestamp() if sent else 0, line, start, end)


def _header(message: Message, name: str, *, decoded: bool = True) -> str:
    raw = next((value for key, value in message.raw_items() if key.lower() == name.lower()), "")
    text = " ".join(_as_text(raw.encode("ascii", "surrogateescape"), None).split())
    return _decoded(text) if decoded else text


def _decoded(header: str) -> str:
    """With its `=?utf-8?q?…?=` words decoded."""
    if "=?" not in header:
        return header
    try:
        parts = decode_header(header[:2000])
    except MessageError:
        return header
    return "".join(part if isinstance(part, str) else _as_text(part, charset) for part, charset in parts)


def _as_text(data: bytes, charset: str | None) -> str:
    """Mail that says ASCII or Latin-1, or nothing, is often UTF-8 or Windows' code page."""
    is_loose = charset in (None, "us-ascii", "ascii", "iso-8859-1", "latin1", "unknown-8bit")
    for encoding in ("utf-8", "cp1252") if is_loose else ("gb18030" if charset == "gb2312" else str(charset),):
        with suppress(ValueError, LookupError):
            return data.decode(encoding)
    # Damaged bytes go on as they are, so that this record alone fails.
    return data.decode(errors="surrogateescape")


def _in_reading_order(name: str) -> str:
    """Company directories write "Roth, Nadia", and mailing lists "Nadia Roth via Bees"."""
    name = name.partition(" via ")[0].strip("'\" ")
    match = re.fullmatch(r"([^\s,]+), ((?!(?:Inc|Ltd|LLC|Jr|Sr|PhD|MD)\b)[^\s,]+(?: \w\.?)?)", name)
    return f"{match[2]} {match[1]}" if match else name


def _ids(message: Message, name: str) -> list[str]:
    return _MESSAGE_ID.findall(_header(message, name, decoded=False))


def _sent_at(message: Message) -> datetime | None:
    try:
        return parsedate_to_datetime(_header(message, "Date"))
    except (ValueError, OverflowError):
        return None


def _is_notice(message: Message) -> bool:
    """An out-of-office reply, a bounce, a read receipt, or what Gmail filed as spam, trash or a draft."""
    labels = {label.strip() for label in _header(message, "X-Gmail-Labels").lower().split(",")}
    is_automatic = _header(message, "Auto-Submitted").lower().startswith("auto-replied") or "X-Autoreply" in message
    return is_automatic or message.get_content_type() == "multipart/report" or bool(labels & _UNWANTED_LABELS)


def _text(message: Message) -> str:
    """The sender's own words: of the plain part if there is one, else of the HTML, else the subject of a new mail."""
    parts = list(_shown_parts(message))
    for kind in ("plain", "html"):
        texts = [_part_text(part) for part in parts if part.get_content_subtype() == kind]
        if any(text.strip() for text in texts):
            return own_text("\n\n".join(map(from_html, texts) if kind == "html" else texts))
    subject = _header(message, "Subject")
    return "" if re.match(r"(?i)(?:re|fwd?|aw|wg)\s?:", subject) else subject


def _shown_parts(part: Message) -> Iterator[Message]:
    """Not attachments, and so not the mail that this one forwards whole."""
    if part.get_content_disposition() == "attachment":
        return
    if part.get_content_maintype() == "text":
        yield part
    elif part.get_content_maintype() == "multipart" and isinstance(inner := part.get_payload(), list):
        for each in inner:
            if isinstance(each, Message):
                yield from _shown_parts(each)


def _part_text(part: Message) -> str:
    data = part.get_payload(decode=True)
    text = _as_text(data if isinstance(data, bytes) else b"", part.get_content_charset())
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if str(part.get_param("format")).lower() == "flowed":
        return unflowed(text, deletes_space=str(part.get_param("delsp")).lower() == "yes")
    return text
