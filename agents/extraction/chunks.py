"""Lets a back end read text of any length."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from semantic_text_splitter import TextSplitter

from factmill.agents.extraction.options import ExtractionOptions
from factmill.agents.extraction.passages import Extractor, Passage
from factmill.agents.llm.gateway import Division, together
from factmill.agents.text.sentences import sentence_breaks
from factmill.schemas import Evidence, ExtractedEntity, Findings, RecordError, Usage, digest

Span = tuple[int, int]

_VERSION = 1
# The end of the chunk before is context, so that a pronoun at a chunk's start still has its name.
_CARRIED_CHARACTERS = 400
_SHORTEST_HALVED = 200
_HEADING = re.compile(r"^(?=#{1,6}[ \t]|[^\n]+\n(?:={3,}|-{3,})[ \t\r]*$)", re.MULTILINE)
_WORD = re.compile(r"\S+")


class ChunkingExtractor:
    def __init__(self, inner: Extractor, options: ExtractionOptions) -> None:
        self._inner = inner
        self._options = options
        self.fingerprint = digest(inner.fingerprint, _VERSION, options.chunking, options.chunk_size)

    async def extract(self, passages: Sequence[Passage]) -> Sequence[Findings | RecordError]:
        cuts = [chunk_spans(passage.turn.text, self._options) for passage in passages]
        size = self._options.chunk_size
        if all(len(spans) == 1 for spans in cuts) and sum(len(passage.turn.text) for passage in passages) <= size:
            return await self._inner.extract(passages)
        divisions = [_divide(passage, spans) for passage, spans in zip(passages, cuts, strict=True)]
        answered = await together(map(self._inner.extract, _calls(divisions, size)))
        answers = (answer for call in answered for answer in call)
        results: list[Findings | RecordError] = []
        for division in divisions:
            own = [next(answers) for _ in division.parts]
            failure = next((answer for answer in own if isinstance(answer, RecordError)), None)
            results.append(failure or division.join([answer for answer in own if isinstance(answer, Findings)]))
        return results


def chunk_spans(text: str, options: ExtractionOptions) -> list[Span]:
    """Ordered spans that leave out only white space. Text that fits one chunk is not cut."""
    size = options.chunk_size
    if len(text) <= size:
        return [(0, len(text))]
    if options.chunking == "paragraph":
        return _fitted(text, [(0, len(text))], size)
    if options.chunking == "section":
        starts = sorted({0, *(heading.start() for heading in _HEADING.finditer(text))})
        units = list(zip(starts, [*starts[1:], len(text)], strict=True))
    else:
        units = [word.span() for word in _WORD.finditer(text)]
    packed = units[:1]
    for start, end in units[1:]:
        if end - packed[-1][0] <= size:
            packed[-1] = (packed[-1][0], end)
        else:
            packed.append((start, end))
    return _fitted(text, packed, size)


def halve(passage: Passage) -> Division[Passage, Findings] | None:
    """Cuts at the sentence break nearest the middle. A single sentence is cut only if it is long."""
    text = passage.turn.text
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    breaks = sentence_breaks(text)
    if not breaks and end - start >= _SHORTEST_HALVED:
        middle = (start + end) // 2
        breaks = [found.span() for found in re.compile(r"\s+").finditer(text, start, end)] or [(middle, middle)]
    if not breaks:
        return None
    before, after = min(breaks, key=lambda span: abs(2 * span[0] - start - end))
    return _divide(passage, [(start, before), (after, end)])


def _fitted(text: str, spans: list[Span], size: int) -> list[Span]:
    """Cuts each span that is too long at paragraphs, failing that at sentences, then at words."""
    splitter = TextSplitter(size)
    pieces = ((start + at, piece) for start, end in spans for at, piece in splitter.chunk_indices(text[start:end]))
    return [(at, at + len(piece)) for at, piece in pieces]


def _divide(passage: Passage, spans: Sequence[Span]) -> Division[Passage, Findings]:
    def part(start: int, end: int) -> Passage:
        turn = passage.turn
        if end - start == len(turn.text):
            return passage
        carried = turn.text[max(0, start - _CARRIED_CHARACTERS) : start].strip()
        context = [*passage.context, turn.model_copy(update={"text": carried})] if carried else passage.context
        return replace(passage, turn=turn.model_copy(update={"text": turn.text[start:end]}), context=context)

    return Division([part(*span) for span in spans], partial(_join, [start for start, _ in spans]))


def _calls(divisions: Sequence[Division[Passage, Findings]], size: int) -> Iterator[list[Passage]]:
    """Whole fragments share a call while they fit one chunk. A chunk has its own."""
    call: list[Passage] = []
    room = 0
    for division in divisions:
        for part in division.parts:
            needed = len(part.turn.text) if len(division.parts) == 1 else size
            if call and needed > room:
                yield call
                call = []
            room = (room if call else size) - needed
            call.append(part)
    if call:
        yield call


def _join(offsets: Sequence[int], parts: Sequence[Findings]) -> Findings:
    whole = Findings()
    entities: dict[tuple[str, str, str | None], ExtractedEntity] = {}
    for offset, part in zip(offsets, parts, strict=True):
        for item in (*part.entities, *part.relations, *part.claims, *part.forget_requests):
            item.evidence = [Evidence(start=e.start + offset, end=e.end + offset, quote=e.quote) for e in item.evidence]
        for entity in part.entities:
            identity = (entity.name, entity.type, entity.disambiguating_context)
            if (first := entities.setdefault(identity, entity)) is not entity:
                first.properties = entity.properties | first.properties
                first.evidence += entity.evidence
                first.aliases = list(dict.fromkeys([*first.aliases, *entity.aliases]))
        whole.relations += part.relations
        whole.claims += part.claims
        whole.forget_requests += part.forget_requests
        whole.rejected += part.rejected
        whole.warnings += part.warnings
    whole.entities = list(entities.values())
    whole.all_rejected = any(part.all_rejected for part in parts) and not (whole.relations or whole.claims)
    if provenances := [part.provenance for part in parts if part.provenance]:
        usage = sum((provenance.usage for provenance in provenances), Usage())
        whole.provenance = provenances[0].model_copy(update={"usage": usage})
    return whole
