"""Lets a back end read text of any length."""

from collections.abc import Sequence
from dataclasses import replace

from semantic_text_splitter import TextSplitter

from factmill.agents.extraction.options import ExtractionOptions
from factmill.agents.extraction.passages import Extractor, Passage
from factmill.schemas import Evidence, Findings, RecordError, digest


class ChunkingExtractor:
    def __init__(self, inner: Extractor, options: ExtractionOptions) -> None:
        self._inner = inner
        self._size = options.chunk_size
        self.fingerprint = digest(inner.fingerprint, options.chunking, options.chunk_size)

    async def extract(self, passages: Sequence[Passage]) -> Sequence[Findings | RecordError]:
        if all(len(passage.turn.text) <= self._size for passage in passages):
            return await self._inner.extract(passages)
        return [await self._in_chunks(passage) for passage in passages]

    async def _in_chunks(self, passage: Passage) -> Findings | RecordError:
        whole = Findings()
        for offset, text in TextSplitter(self._size).chunk_indices(passage.turn.text):
            [part] = await self._inner.extract([replace(passage, turn=passage.turn.model_copy(update={"text": text}))])
            if isinstance(part, RecordError):
                return part
            for item in (*part.entities, *part.relations, *part.claims):
                item.evidence = [
                    Evidence(start=e.start + offset, end=e.end + offset, quote=e.quote) for e in item.evidence
                ]
            whole.entities += part.entities
            whole.relations += part.relations
            whole.claims += part.claims
            whole.rejected += part.rejected
            whole.provenance = part.provenance
        return whole
