"""Parses XML that nobody vouches for. It opens no file and no address, and expands no entity of the document's."""

from collections.abc import Callable, Iterable, Iterator
from html.entities import html5
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from factmill.schemas import ErrorCode, RecordError

DEEPEST = 100
# These two bound one document. A file of many articles may be any size.
MOST_CHARACTERS = 32_000_000
MOST_ELEMENTS = 500_000

_CHUNK = 16_384


def chunks_of(text: str) -> Iterator[str]:
    return (text[start : start + _CHUNK] for start in range(0, len(text), _CHUNK))


class XmlReader:
    """Picks out the outermost elements for which `wanted(tag, depth)` holds. Names lose their prefix."""

    def __init__(self, wanted: Callable[[str, int], bool]) -> None:
        self.root: str | None = None
        self._wanted = wanted
        self._tree: TreeBuilder | None = None
        self._ready: list[Element] = []
        self._depth = self._tree_depth = self._elements = self._characters = 0
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.SetParamEntityParsing(expat.XML_PARAM_ENTITY_PARSING_NEVER)
        # As if a DTD had gone unread, so that `&nbsp;` reaches `_named_character` and is no error.
        parser.UseForeignDTD(True)
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text
        parser.SkippedEntityHandler = self._named_character
        parser.EntityDeclHandler = lambda *_: self._refuse("declares an entity, which is never expanded")
        # A default for an attribute is copied to every element, and so multiplies as an entity does.
        parser.specified_attributes = True

    @property
    def line(self) -> int:
        return self._parser.CurrentLineNumber

    def read(self, chunks: Iterable[str]) -> Iterator[Element]:
        """Yields each wanted element as it ends, and keeps none. Raises RecordError."""
        for chunk in chunks:
            yield from self._feed(chunk, final=False)
        yield from self._feed("", final=True)

    def _feed(self, chunk: str, *, final: bool) -> Iterator[Element]:
        self._characters += len(chunk)
        if self._characters > MOST_CHARACTERS:
            self._refuse(f"has a document of more than {MOST_CHARACTERS:,} characters", ErrorCode.TOO_LARGE)
        failure = None
        try:
            self._parser.Parse(chunk, final)
        except expat.ExpatError as error:
            failure = RecordError(ErrorCode.INVALID_ARGUMENT, f"the XML is not well-formed: {error}")
        except UnicodeError:
            failure = RecordError(ErrorCode.INVALID_ARGUMENT, f"the XML has damaged bytes after line {self.line}")
        except RecordError as error:
            failure = error
        ready, self._ready = self._ready, []
        yield from ready
        if failure:
            raise failure

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(":")[2]
        self.root = self.root or tag
        if self._tree is None and self._wanted(tag, self._depth):
            self._tree, self._tree_depth = TreeBuilder(), self._depth
        self._depth += 1
        self._elements += 1
        if self._depth > DEEPEST:
            self._refuse(f"is nested more than {DEEPEST} deep", ErrorCode.TOO_LARGE)
        if self._elements > MOST_ELEMENTS:
            self._refuse(f"has a document of more than {MOST_ELEMENTS:,} elements", ErrorCode.TOO_LARGE)
        if self._tree is not None:
            self._tree.start(tag, {key.rpartition(":")[2]: value for key, value in attributes.items()})

    def _end(self, name: str) -> None:
        self._depth -= 1
        if self._tree is not None:
            element = self._tree.end(name.rpartition(":")[2])
            if self._depth == self._tree_depth:
                self._ready.append(element)
                self._tree, self._elements, self._characters = None, 0, 0

    def _text(self, text: str) -> None:
        if self._tree is not None:
            self._tree.data(text)

    def _named_character(self, name: str, is_parameter: bool) -> None:
        if not is_parameter:
            self._text(html5.get(f"{name};", f"&{name};"))

    def _refuse(self, reason: str, code: ErrorCode = ErrorCode.INVALID_ARGUMENT) -> NoReturn:
        raise RecordError(code, f"the XML {reason} (line {self.line})")
