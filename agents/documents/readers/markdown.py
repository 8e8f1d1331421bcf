"""CommonMark with tables and front matter. Markup leaves the text, and each word keeps its place in the file."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import Any

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from factmill.agents.documents.ir.lines import is_wrapped
from factmill.agents.documents.ir.outline import CELL_SEPARATOR, Outline, Part, Piece
from factmill.schemas import ErrorCode, PayloadTable, RecordError

_DEEPEST = 100
_MOST_LINES = 200_000
_FRONT_MATTER = re.compile(r"\ufeff?---[ \t]*\r?\n(.{0,16000}?)^(?:---|\.\.\.)[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_PAGE_MARK = re.compile(r"<!-- page (\d{1,6}) -->\s*")
_LINE_END = re.compile(r"\r\n|\r|\n")
_LINK_TARGET = re.compile(r"[*_~`]{0,6}\](?:\((?:[^()]|\([^()]*\)){0,2000}\)|\[[^\[\]]{0,1000}\])?")
_HTML_TOKEN = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1>|\Z)|</?[a-z][^<>]*>|&#?\w+;", re.S | re.I)
_HTML_BREAK = re.compile(r"</?(?:br|p|div|li|tr|td|th|h[1-6]|summary)\b", re.IGNORECASE)
# Other names in angle brackets, such as List<String>, are words.
_HTML_INLINE = re.compile(
    r"<!--|</?(?:a|abbr|b|br|code|del|em|font|i|img|ins|kbd|mark|p|s|small|span|strong|sub|sup|u)[\s/>]", re.IGNORECASE
)


def front_matter(text: str) -> tuple[dict[str, Any], int]:
    """Its plain fields, and where the rest of the document starts."""
    if not (match := _FRONT_MATTER.match(text)):
        return {}, int(text.startswith("\ufeff"))
    try:
        # This loader makes only strings, lists and mappings.
        fields = yaml.load(match[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return {}, 0
    if not isinstance(fields, dict):
        return {}, 0
    # Nested values are left out, since aliases can make them enormous.
    flat = {
        name: value
        for name, value in fields.items()
        if isinstance(value, str) or (isinstance(value, list) and all(isinstance(item, str) for item in value))
    }
    return {name: value for name, value in flat.items() if sum(map(len, value)) <= len(match[1])}, match.end()


def read_markdown(text: str) -> Outline:
    if text.count("\n") > _MOST_LINES:
        raise RecordError(ErrorCode.TOO_LARGE, f"the Markdown has more than {_MOST_LINES:,} lines; send it in parts")
    metadata, start = front_matter(text)
    parser = MarkdownIt("commonmark", {"maxNesting": _DEEPEST}).enable(["table", "strikethrough"])
    # Indented text is more often prose than code. Unjoined, an escape or an entity still says how it was written.
    parser.disable(["code", "text_join"])
    tokens = parser.parse(text[start:])
    # The parser drops, without a word, what lies deeper than its limit.
    if any(token.level >= _DEEPEST - 1 for token in tokens):
        raise RecordError(ErrorCode.TOO_LARGE, f"the Markdown is nested more than {_DEEPEST} deep")
    parts = list(_Source(text, start).parts(tokens))
    if title := next((part.text for part in parts if part.type == "heading"), None):
        metadata.setdefault("title", title)
    language = metadata.get("lang") or metadata.get("language")
    return Outline(parts, metadata, language=language if isinstance(language, str) else None)


class _Source:
    """Finds each token's words in the file. The parser gives only lines, so this searches on from the last find."""

    def __init__(self, text: str, start: int) -> None:
        self._text = text
        self._line_starts = [start, *(match.end() for match in _LINE_END.finditer(text, start)), len(text)]
        self._at = self._end = start
        self._headings: list[tuple[str, str]] = []
        self._page = 0

    def parts(self, tokens: Sequence[Token]) -> Iterator[Part]:
        stream, open_items = iter(tokens), 0
        for token in stream:
            open_items += (token.type == "list_item_open") - (token.type == "list_item_close")
            if token.type == "heading_open":
                pieces = self._words(next(stream))
                self._headings = [heading for heading in self._headings if heading[0] < token.tag]
                self._headings.append((token.tag, " ".join(_joined(pieces).split())))
                yield self._part("heading", pieces)
            elif token.type == "inline":
                yield self._part("list_item" if open_items else "paragraph", self._words(token))
            elif token.type == "table_open":
                yield self._table(list(takewhile(lambda inner: inner.type != "table_close", stream)))
            elif token.type == "fence":
                yield self._part("code", self._code(token))
            elif token.type == "html_block" and (mark := _PAGE_MARK.fullmatch(token.content)):
                self._page = int(mark[1])
            elif token.type == "html_block":
                yield self._part("paragraph", list(self._html(token)))

    def _part(self, kind: str, pieces: list[Piece], table: PayloadTable | None = None) -> Part:
        path = [title for _, title in self._headings if title]
        meta: dict[str, Any] = {"path": path, "page": self._page} if self._page else {"path": path}
        return Part(kind, _joined(pieces), path[-1] if path else None, meta, table, pieces)

    def _enter(self, token: Token, *, skipping: int = 0) -> None:
        if token.map:
            last = len(self._line_starts) - 1
            self._at = max(self._at, self._line_starts[min(token.map[0] + skipping, last)])
            self._end = max(self._at, self._line_starts[min(token.map[1], last)])

    def _find(self, words: str, written: str | None = None) -> Piece:
        written = words if written is None else written
        start = self._text.find(written, self._at, self._end)
        if start < 0:
            return words, self._at, self._at
        self._at = start + len(written)
        return words, start, self._at

    def _words(self, inline: Token) -> list[Piece]:
        self._enter(inline)
        pieces = list(self._inline(inline.children or ()))
        if len(pieces) > 1:
            # Soft breaks were written as carriage returns, to be decided now that the lines are known.
            lines = _joined(pieces).split("\r")
            breaks = (" " if is_wrapped(*pair) else "\n" for pair in pairwise(lines))
            pieces = [(next(breaks) if words == "\r" else words, start, end) for words, start, end in pieces]
        return pieces

    def _inline(self, tokens: Sequence[Token]) -> Iterator[Piece]:
        for token in tokens:
            if token.type == "text" and token.content:
                yield from self._run(token.content)
            elif token.type == "text_special":
                yield self._find(token.content.replace("\r", " "), token.markup)
            elif token.type == "code_inline":
                yield from self._run(token.content)
            elif token.type in ("softbreak", "hardbreak"):
                yield ("\r" if token.type == "softbreak" else "\n"), self._at, self._at
            elif token.type in ("s_open", "s_close"):
                # Struck words are no longer meant, so the marks stay for the model to see.
                yield self._find("~~")
            elif token.type == "html_inline":
                words, start, end = self._find(token.content)
                yield ("\n" if _HTML_BREAK.match(words) else "" if _HTML_INLINE.match(words) else words), start, end
            elif token.type in ("image", "link_close"):
                yield from self._inline(token.children or ())
                if target := _LINK_TARGET.match(self._text, self._at, self._end):
                    self._at = target.end()

    def _run(self, words: str) -> Iterator[Piece]:
        if self._text.find(words, self._at, self._end) >= 0:
            yield self._find(words)
            return
        # The parser has changed something in it, such as a line break in code or `\|` in a table.
        for word in re.findall(r"\s+|[^\s|]+|\|", words):
            yield (word, self._at, self._at) if word.isspace() else self._find(word)

    def _code(self, token: Token) -> list[Piece]:
        self._enter(token, skipping=1)
        pieces: list[Piece] = []
        for code in token.content.strip("\n").split("\n") if token.content.strip() else ():
            if pieces:
                pieces.append(self._find("\n"))
            if code:
                pieces.append(self._find(code))
        return pieces

    def _html(self, token: Token) -> Iterator[Piece]:
        self._enter(token)
        done = 0
        for markup in (*_HTML_TOKEN.finditer(token.content), None):
            for words in token.content[done : markup.start() if markup else None].splitlines(keepends=True):
                yield from self._run(words)
            if markup:
                done, written = markup.end(), markup[0]
                meant = html.unescape(written) if written[0] == "&" else "\n" if _HTML_BREAK.match(written) else ""
                yield self._find(meant, written)

    def _table(self, tokens: Sequence[Token]) -> Part:
        rows: list[list[str]] = []
        pieces: list[Piece] = []
        for token in tokens:
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "inline":
                pieces.append((CELL_SEPARATOR if rows[-1] else "\n", self._at, self._at))
                cell = self._words(token)
                rows[-1].append(" ".join(_joined(cell).split()))
                pieces += cell
        return self._part("table", pieces, PayloadTable(headers=rows[0], rows=rows[1:]))


def _joined(pieces: Sequence[Piece]) -> str:
    return "".join(words for words, _, _ in pieces)
