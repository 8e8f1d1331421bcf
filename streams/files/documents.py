"""Turns a user's file into requests for the `documents` topic, one for each document in it."""

import codecs
import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast
from xml.etree.ElementTree import tostring

import structlog
from pydantic_core import from_json

from factmill.agents.documents.readers import formats
from factmill.agents.text.encoding import declared_encoding, detect_encoding
from factmill.schemas import DocumentFormat, RecordError, SetupError
from factmill.schemas.payloads import AnyPayload, own_id
from factmill.streams.files.converters import Kind, convert, kind_of
from factmill.streams.files.rows import FileRecord
from factmill.streams.files.source import Opened

log = structlog.get_logger()

_CHUNK = 65_536
# XML and JSON Lines are streamed. Anything else is read whole, up to this many characters.
_LONGEST = 256_000_000
# A broken XML file up to this length is sent as it is, so that its dead letter holds it.
_LONGEST_BROKEN = 2_000_000
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")
_BY_SUFFIX: dict[str, DocumentFormat] = {".md": "markdown", ".markdown": "markdown", ".xml": "xml", ".nxml": "xml"}


def read_documents(path: Path, encoding: str | None = None, writer: str | None = None) -> Iterator[FileRecord]:
    """`-` is standard input. A document that cannot be understood is still sent, to become a dead letter.

    `encoding` serves files that do not state their own, and `writer` is "I" in a PDF or Word file. Raises SetupError
    if the file cannot be read at all.
    """
    try:
        with ExitStack() as stack:
            file = _opened(path, stack)
            if kind := kind_of(file):
                yield _converted(file, kind, path, writer)
                return
            chunks = iter(partial(file.read, _CHUNK), b"")
            # A damaged byte goes back into its record as it was, so that this record alone fails.
            yield from _records(codecs.iterdecode(chunks, _encoding(file, path, encoding), "surrogateescape"), path)
    except (OSError, EOFError, zlib.error) as error:
        raise SetupError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    except UnicodeError:
        raise SetupError(f"{path} breaks off inside a character; it may have been cut short.") from None


def _converted(file: IO[bytes], kind: Kind, path: Path, writer: str | None) -> FileRecord:
    converted, name = convert(file, kind, str(path)), _name(path)
    if pages := converted.pages_without_text:
        log.warning("left out pages with no text; if they are scans, run OCR first", file=str(path), pages=pages)
    request = {"id": name, "uri": name, "speaker": writer, "speaker_id": writer, "format": "markdown"}
    metadata = converted.metadata | {"converted_from": kind}
    return _record(request | {"content": converted.markdown, "metadata": metadata}, str(path))


def _opened(path: Path, stack: ExitStack) -> IO[bytes]:
    """Seekable and unpacked."""
    file = Opened(path, stack).seekable()
    is_packed = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    return cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=file, mode="rb"))) if is_packed else file


def _encoding(file: IO[bytes], path: Path, given: str | None) -> str:
    head = file.read(4096)
    file.seek(0)
    name = declared_encoding(head, str(path))
    if not name and (declared := _DECLARED.match(head)):
        try:
            "a".encode(name := declared[1].decode())
        except (LookupError, ValueError):
            raise SetupError(f"{path} declares an encoding that is not known. Save it as UTF-8.") from None
        # Converters leave this declaration behind: one that could be read as ASCII is not in UTF-16.
        name = None if codecs.lookup(name).name.startswith("utf") else name
    name = name or given or detect_encoding(file, str(path)).name
    return "utf-8-sig" if name == "utf-8" else name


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
        from_json(first.encode(errors="replace"))
    except ValueError:
        return not ended
    return True


def _from_json(text: str, place: str) -> Iterator[FileRecord]:
    data = text.encode(errors="surrogateescape")
    try:
        items = formats.json_items(value := from_json(data, allow_inf_nan=False))
    except ValueError:
        yield FileRecord(data, place)
        return
    for number, item in enumerate(items, 1):
        where = f"{place}, document {number}" if len(items) > 1 else place
        if not (isinstance(item, dict) and item.keys() & {"protocolSection", "payload_type"}):
            yield FileRecord(data if item is value else json.dumps(item, ensure_ascii=False).encode(), where)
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


def _request(payload: AnyPayload) -> dict[str, Any]:
    return {"id": own_id(payload), "payload": payload.model_dump(mode="json", exclude_defaults=True)}


def _record(request: dict[str, Any], place: str) -> FileRecord:
    given = {name: value for name, value in request.items() if value is not None}
    return FileRecord(json.dumps(given, ensure_ascii=False).encode(errors="surrogateescape"), place)
