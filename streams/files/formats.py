"""Tells a file's format from how it starts. Its extension only settles doubts."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import structlog

from factmill.schemas import SetupError
from factmill.schemas.decoding import JSON
from factmill.schemas.spelling import quoted
from factmill.streams.config.files import FileOptions
from factmill.streams.files.exports.turns import LeftOut
from factmill.streams.files.json_values import is_remark, json_lines, json_values
from factmill.streams.files.layouts import RecordLayout
from factmill.streams.files.note_dates import date_in_name
from factmill.streams.files.notes import notes
from factmill.streams.files.plain_text import exported_text, spoken_text
from factmill.streams.files.rows import Row
from factmill.streams.files.source import PADDING, InputFile
from factmill.streams.files.tables import DelimitedFile, Header, find_header

log = structlog.get_logger()

_HEAD = 1 << 17
_MOST_TITLES = 8

_LINES_SUFFIXES = (".jsonl", ".ndjson", ".jsonlines")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
_PROSE_SUFFIXES = (".md", ".markdown")
# Excel saves tab-separated tables as .txt.
_TEXT_SUFFIXES = (".txt", ".text", ".log", *_PROSE_SUFFIXES)
_UNREAD_SUFFIXES = (".yaml", ".yml", ".toml")

_STARTS_JSON = re.compile(r"""\{\s*(?:["'“}]|$|//)|\[\s*(?:[{"\]]|\[\s*[{"]|$|//)""")
_STARTS_OBJECT = re.compile(r'\{\s*"')
_STARTS_MARKUP = re.compile(r"<(?:\?xml|!doctype|html)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Format:
    """`rows` starts from the top each time."""

    rows: Callable[[], Iterator[Row]]
    is_json: bool = False
    # Each row is what somebody said at some time, so a missing speaker or date is worth a warning.
    is_export: bool = False
    is_table: bool = False
    # The day in its name. The same note on two days is two notes.
    named_for: datetime | None = None


def recognise(source: InputFile, layout: RecordLayout, options: FileOptions, left_out: LeftOut) -> Format:
    lines = source.head(_HEAD).split("\n")
    content = [line for line in lines if (text := line.strip(PADDING)) and not is_remark(text)]
    start = "\n".join(content).lstrip(PADDING)
    objects = sum(_STARTS_OBJECT.match(line.lstrip(PADDING)) is not None for line in content)
    says_json = source.suffix in (".json", *_LINES_SUFFIXES)
    if _STARTS_JSON.match(start) or (objects and (says_json or objects * 2 >= len(content))):
        read = json_lines if _is_one_a_line(content, source.suffix) else json_values
        return Format(partial(read, source), is_json=True)
    if _STARTS_MARKUP.match(start):
        raise SetupError(f"{source.name} is XML or HTML. Read it with --kind documents.")
    may_be_text = layout.required == "content" and source.suffix not in _TABLE_SUFFIXES
    if may_be_text and (exported := exported_text(source, lines, options, left_out)):
        return Format(exported, is_export=True)
    header = find_header(lines, layout)
    if header and _heads_a_table(header, lines, source.suffix, layout):
        if layout.required not in header.meanings and "op" not in header.meanings:
            raise _no_column(source, header.line, layout, ", ".join(header.names))
        if skipped := sum(bool(line.strip(PADDING)) for line in lines[: header.line - 1]):
            log.warning("left out the lines above the header", file=source.name, count=skipped)
        return Format(DelimitedFile(source, header, layout).rows, is_table=True)
    if says_json:
        return Format(partial(json_values if source.suffix == ".json" else json_lines, source), is_json=True)
    if content and (source.suffix in _TABLE_SUFFIXES or _looks_like_a_table(content, source.suffix)):
        raise _no_column(source, lines.index(content[0]) + 1, layout, content[0])
    if content and (layout.required != "content" or source.suffix in _UNREAD_SUFFIXES):
        raise SetupError(f"{source.name}:1: the file is not JSON, nor a table with a column {layout.required!r}.")
    if spoken := spoken_text(source, lines, options, left_out):
        return Format(spoken, is_export=True)
    named = None if options.file_date else date_in_name(source)
    return Format(partial(notes, source, named), named_for=named)


def _is_one_a_line(content: list[str], suffix: str) -> bool:
    """Whether it is JSON Lines, even if its first line is one of the broken ones."""
    first, *others = (line.strip(PADDING) for line in content)
    if first[0] not in "[{":
        return True
    try:
        _, end = JSON.raw_decode("\n".join([first, *others]))
    except (ValueError, RecursionError):
        if first[0] == "[" and (first == "[" or first[1:].lstrip().startswith(("{", '"'))):
            return suffix in _LINES_SUFFIXES and first.endswith("]") and bool(others)
        if not others:
            return suffix in _LINES_SUFFIXES or (first[0] == "{" and suffix != ".json")
        whole = sum(line.startswith("{") and line.rstrip(PADDING).endswith("}") for line in content[1:])
        spans_lines = first[-1] in "{[" or others[0].startswith('"') or content[1][0].isspace()
        return whole * 2 > len(others) or not spans_lines
    if first[0] == "[":
        # Arrays on lines of their own are separate conversations.
        return end == len(first) and bool(others)
    return end <= len(first) and not first[end:].lstrip(", ").startswith("{")


def _heads_a_table(header: Header, lines: list[str], suffix: str, layout: RecordLayout) -> bool:
    """A line of prose may hold a word such as "text" between commas, or be a heading such as "Notes"."""
    names = [name for name in header.names if name]
    above = [text for line in lines[: header.line - 1] if (text := line.strip(PADDING)) and not is_remark(text)]
    widths = (sum(bool(cell.strip()) for cell in line.split(header.separator)) for line in above)
    if len(header.meanings) == 1 and len(names) > 2 and len(names) in widths:
        # It is a row of data like those above it, with a word such as "note" in one cell.
        return False
    if suffix in _TABLE_SUFFIXES:
        return True
    is_plainly_one = len(header.meanings) > 1 and len(header.meanings) * 2 > len(names)
    # A table with a bar at each end is drawn in a text.
    if suffix in _PROSE_SUFFIXES or len(above) > _MOST_TITLES or (above and lines[header.line - 1].startswith("|")):
        return False
    if above and layout.required not in header.meanings:
        return False
    if not is_plainly_one and (any(line.endswith((".", "!", "?")) for line in above) or ", " in lines[header.line - 1]):
        return False
    if len(names) == 1:
        return names[0] in ("content", "text") and not above and suffix not in _TEXT_SUFFIXES
    below = [line for line in lines[header.line :] if line.strip(PADDING)][:1]
    is_followed = all(line.count(header.separator) >= len(names) - 1 for line in below)
    are_names = all(len(name.split()) <= 3 for name in names) and not names[-1].endswith((".", "!", "?"))
    return is_plainly_one or (is_followed and are_names)


def _looks_like_a_table(content: list[str], suffix: str) -> bool:
    """Whether every line has the same separators, and the first has nothing but names between them."""
    for separator in ",\t;":
        names = content[0].split(separator)
        are_names = all(re.fullmatch(r'"?[^\W\d]\w*"?', name) for name in names)
        if len(names) > 1 and len(content) > 1 and are_names and suffix not in _TEXT_SUFFIXES:
            return all(line.count(separator) >= len(names) - 1 for line in content[:3])
    return False


def _no_column(source: InputFile, line: int, layout: RecordLayout, found: str) -> SetupError:
    return source.fault(line, f"the table needs a header with a column {layout.required!r}, but has {quoted(found)}.")
