"""The prompt for a link request, and the pages into which a large request is cut."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from typing import TypeVar

from pydantic import BaseModel

from factmill.agents.links.invocation import (
    RelationshipExtractionPrompt,
    RelationshipExtractionRequest,
    provenance_tags,
)
from factmill.agents.llm import Prompt, strict_schema
from factmill.schemas import ArtifactChunk, LinkRequest, LinkTarget

ItemT = TypeVar("ItemT")

TEMPLATE_ID, TEMPLATE_VERSION = "links", "1"
TEMPLATE = files(__package__).joinpath(f"prompts/links.v{TEMPLATE_VERSION}.txt").read_text(encoding="utf-8")
# In characters. With the limit on candidates, a page and its reply fit a context of 8,000 tokens or so.
CHUNKS_SIZE, CANDIDATES_SIZE = 12_000, 8_000
LONGEST_DESCRIPTION = 1000
MOST_CANDIDATES = 30
# What an item costs in a prompt beyond its own words.
_FRAME = 30


class _Link(BaseModel):
    source_id: str
    target_id: str
    relationship: str
    rationale: str
    supporting_chunks: list[str]
    confidence: float


class _Reply(BaseModel):
    relationships: list[_Link]


def render(request: LinkRequest) -> Prompt:
    asked = {
        "artifact": _given(id=request.artifact_id, title=request.title),
        "chunks": [{"id": chunk.id, "text": chunk.text} for chunk in request.chunks],
        "candidates": [_shown(target) for target in request.candidates],
        "kinds": request.kinds,
    }
    prompt = Prompt(TEMPLATE, json.dumps(asked, ensure_ascii=False), strict_schema(_Reply), "relationships")
    return replace(prompt, tags=provenance_tags(TEMPLATE_ID, TEMPLATE_VERSION, prompt.hash))


def build_relationship_request(request: LinkRequest) -> RelationshipExtractionRequest:
    """The links agent's own prompt and reply schema, for use with a `RelationshipExtractor`."""
    rendered = render(request)
    prompt = RelationshipExtractionPrompt(
        template_id=TEMPLATE_ID, template_version=TEMPLATE_VERSION, prompt_text=rendered.text
    )
    return RelationshipExtractionRequest(prompt, rendered.schema)


def paged(request: LinkRequest) -> tuple[list[list[ArtifactChunk]], list[list[LinkTarget]]]:
    """Each run of chunks is asked about with each run of candidates. A long chunk's pieces keep its id."""
    pieces = [piece for chunk in request.chunks for piece in _pieces(chunk)]
    chunks = _runs(pieces, lambda chunk: len(chunk.id) + len(chunk.text), CHUNKS_SIZE, len(pieces))
    targets = _runs(request.candidates, lambda t: sum(map(len, _shown(t).values())), CANDIDATES_SIZE, MOST_CANDIDATES)
    return list(chunks), list(targets)


def _pieces(chunk: ArtifactChunk) -> list[ArtifactChunk]:
    if len(chunk.text) <= CHUNKS_SIZE:
        return [chunk]
    from semantic_text_splitter import TextSplitter

    return [chunk.model_copy(update={"text": text}) for text in TextSplitter(CHUNKS_SIZE).chunks(chunk.text)]


def _runs(items: Sequence[ItemT], size: Callable[[ItemT], int], room: int, most: int) -> Iterator[list[ItemT]]:
    run: list[ItemT] = []
    used = 0
    for item in items:
        if run and (used + size(item) > room or len(run) == most):
            yield run
            run, used = [], 0
        run.append(item)
        used += size(item) + _FRAME
    if run:
        yield run


def _shown(target: LinkTarget) -> dict[str, str]:
    return {"id": target.id} | _given(title=target.title, description=target.description)


def _given(**fields: str | None) -> dict[str, str]:
    return {name: value if name == "id" else value[:LONGEST_DESCRIPTION] for name, value in fields.items() if value}
