"""Turns a user's file into requests for the `documents` topic, one for each document in it."""

import codecs
import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import tostring

from pydantic_core import from_json

from factmill.agents.documents.readers import formats
from factmill.schemas import AdapterDocumentPayload, DocumentFormat, RecordError, SetupError
from factmill.schemas.payloads import own_id
from factmill.streams.files.reader import FileRecord

_CHUNK = 65_536
# XML and JSON Lines are streamed. Anything else is read whole, up to this many characters.
_LONGEST = 256_000_000
# A broken XML file up to this length is sent as it is, so that its dead letter holds it.
_LONGEST_BROKEN = 2_000_000
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")
_BINARY = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a ZIP or Office file",
    b"{\\rtf": "RTF",
    b"\xd0\xcf\x11": "an Office file",
}
_BY_SUFFIX: dict[str, DocumentFormat] = {".md": "markdown", ".markdown": "markdown", ".xml": "xml", ".nxml": "xml"}


def read_documents(path: Path) -> Iterator[FileRecord]:
    """`-` is standard input. A document that cannot be understood is still sent, to become a dead letter.

    Raises SetupError if the file cannot be read at all.
    """
    try:
        with ExitStack() as stack:
            data: IO[bytes] = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
            yield from _records(_decoded(data, path), path)
    except (OSError, EOFError, zlib.error) as error:
        raise SetupError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}") from None
    except UnicodeError as error:
        raise SetupError(f"{path} is not {getattr(error, 'encoding', 'text')} throughout. Save it as UTF-8.") from None


def _decoded(data: IO[bytes], path: Path) -> Iterator[str]:
    if (head := data.read(_CHUNK)).startswith(b"\x1f\x8b"):
        data = gzip.GzipFile(fileobj=_Rejoined(head, data))  # type: ignore[assignment]
        head = data.read(_CHUNK)
    if kind := next((kind for mark, kind in _BINARY.items() if head.startswith(mark)), None):
        raise SetupError(f"{path} is {kind}. Convert it to Markdown or plain text first.")
    chunks = chain([head], iter(partial(data.read, _CHUNK), b""))
    if encoding := _stated_encoding(head, path):
        return codecs.iterdecode(chunks, encoding)
    if b"\0" in head:
        raise SetupError(f"{path} is not a text file.")
    return _utf8_or_western(chunks, path)


class _Rejoined(io.RawIOBase):
    """A stream with its first bytes put back, since standard input cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def read(self, size: int = -1) -> bytes:
        head = self._head.read(size)
        return head + self._rest.read(size - len(head) if size >= 0 else -1)


def _stated_encoding(head: bytes, path: Path) -> str | None:
    if marked := next((name for mark, name in _MARKS.items() if head.startswith(mark)), None):
        return marked
    for name, high, low in (("utf-16-le", head[1:64:2], head[0:64:2]), ("utf-16-be", head[0:64:2], head[1:64:2])):
        if high.count(0) * 2 > len(high) and not low.count(0):
            return name
    if not (declared := _DECLARED.match(head)):
        return None
    try:
        b"<".decode(name := declared[1].decode(), "ignore")
    except (LookupError, UnicodeError):
        raise SetupError(f"{path} declares an encoding that is not known. Save it as UTF-8.") from None
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says: the file was converted.
    return None if codecs.lookup(name).name.startswith("utf") else name


def _utf8_or_western(chunks: Iterator[bytes], path: Path) -> Iterator[str]:
    """UTF-8, unless the first bytes beyond ASCII are not; then Windows-1252, which covers Latin-1."""
    decoder, only_ascii = codecs.getincrementaldecoder("utf-8")(), True
    for chunk in chain(chunks, [b""]):
        held = decoder.getstate()[0]
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            if not (only_ascii and error.object[: error.start].isascii()):
                raise
            for rest in chain([held + chunk], chunks):
                # Western words have an accent here and there. A run of them is another script, misread.
                if re.search(rb"[\xc0-\xff]{5}|(?:[\x81-\x8f][\x40-\xff]){4}|[\xa1-\xff]{8}", rest):
                    raise SetupError(f"{path} is neither UTF-8 nor Western European. Save it as UTF-8.") from None
                yield rest.decode("cp1252")
            return
        only_ascii = only_ascii and text.isascii()
        yield text


def _records(chunks: Iterator[str], path: Path) -> Iterator[FileRecord]:
    head = ""
    while len(head) < _CHUNK and (chunk := next(chunks, None)) is not None:
        head += chunk
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    kind, chunks = _BY_SUFFIX.get(suffix) or formats.recognise(head), chain([head], chunks)
    if kind == "xml":
        yield from _from_xml(chunks, path)
    elif suffix in (".jsonl", ".ndjson") or (kind == "json" and _is_json_lines(head)):
        for number, line in enumerate(_lines(chunks, path), 1):
            if line.strip():
                yield from _from_json(line.strip(), f"{path}:{number}")
    elif kind == "json" or suffix == ".json":
        yield from _from_json(_whole(chunks, path), str(path))
    else:
        content, name = _whole(chunks, path), _name(path)
        request = {"id": formats.stated_id(content, kind) or name, "content": content, "format": kind, "uri": name}
        yield _record(request, str(path))


def _name(path: Path) -> str | None:
    """The folder is part of it, or one README.md would replace another."""
    if str(path) == "-" or not path.is_file():
        return None
    whole = Path(os.path.abspath(path))
    name = (whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole).as_posix()
    return name.encode(errors="backslashreplace").decode()[-1024:]


def _whole(chunks: Iterator[str], path: Path) -> str:
    text = io.StringIO(newline="")
    for chunk in chunks:
        if text.write(chunk) and text.tell() > _LONGEST:
            raise SetupError(f"{path} has more than {_LONGEST:,} characters. Send it in parts.")
    return text.getvalue()


def _lines(chunks: Iterator[str], path: Path) -> Iterator[str]:
    unended: list[str] = []
    for chunk in chunks:
        *ended, rest = chunk.split("\n")
        for ending in ended:
            yield "".join((*unended, ending))
            unended = []
        unended.append(rest)
        if len(unended) * _CHUNK > _LONGEST:
            raise SetupError(f"{path} has a line of more than {_LONGEST:,} characters. Send it in parts.")
    yield "".join(unended)


def _is_json_lines(head: str) -> bool:
    """Whether the first line is a whole value, or is too long to be a line of indented JSON."""
    first, ended, _ = head.lstrip().partition("\n")
    try:
        from_json(first)
    except ValueError:
        return not ended
    return True


def _from_json(text: str, place: str) -> Iterator[FileRecord]:
    try:
        items = formats.json_items(from_json(text, allow_inf_nan=False))
    except ValueError:
        yield FileRecord(text.encode(), place)
        return
    for number, item in enumerate(items, 1):
        where = f"{place}, document {number}" if len(items) > 1 else place
        if not (isinstance(item, dict) and item.keys() & {"protocolSection", "payload_type"}):
            yield FileRecord(json.dumps(item, ensure_ascii=False).encode(), where)
            continue
        try:
            request = _request(formats.json_payload(item))
        except RecordError:
            request = {"content": json.dumps(item, ensure_ascii=False), "format": "json"}
        yield _record(request, where)


def _from_xml(chunks: Iterator[str], path: Path) -> Iterator[FileRecord]:
    kept: list[str] = []
    length = count = 0

    def keeping() -> Iterator[str]:
        nonlocal length
        for chunk in chunks:
            chunk = chunk if length else formats.without_lead(chunk)
            length += len(chunk)
            if length <= _LONGEST_BROKEN:
                kept.append(chunk)
            yield chunk

    reader, source = formats.xml_reader(), keeping()
    try:
        for element in reader.read(source):
            count += 1
            try:
                request = _request(formats.xml_payload(element))
            except RecordError:
                request = {"content": tostring(element, "unicode"), "format": "xml"}
            yield _record(request, f"{path}, document {count}" if count > 1 else str(path))
        if not count:
            raise formats.unknown_format("XML with no document in it")
    except RecordError as error:
        while length <= _LONGEST_BROKEN and next(source, None) is not None:
            pass
        if length > _LONGEST_BROKEN:
            raise SetupError(f"{path}: {error}. The {count:,} documents before that were read.") from None
        # Under the file's name, or the failure would be put down to its first document.
        yield _record({"id": _name(path) if count else None, "content": "".join(kept), "format": "xml"}, str(path))


def _request(payload: AdapterDocumentPayload) -> dict[str, Any]:
    return {"id": own_id(payload), "payload": payload.model_dump(mode="json", exclude_defaults=True)}


def _record(request: dict[str, Any], place: str) -> FileRecord:
    given = {name: value for name, value in request.items() if value is not None}
    return FileRecord(json.dumps(given, ensure_ascii=False).encode(), place)
