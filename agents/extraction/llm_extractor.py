"""Extraction with a language model."""

import json
from collections.abc import Sequence
from importlib.resources import files

from pydantic import BaseModel

from factmill.agents.extraction.passages import Passage
from factmill.agents.llm import Gateway, Prompt
from factmill.agents.llm.reply_schema import strict_schema
from factmill.schemas import (
    Evidence,
    ExtractedEntity,
    ExtractedRelation,
    Findings,
    Ontology,
    Provenance,
    RecordError,
    digest,
)

_TEMPLATE = files(__package__).joinpath("prompts/extraction.v1.txt").read_text(encoding="utf-8")


class _Entity(BaseModel):
    name: str
    type: str


class _Relation(BaseModel):
    from_entity: str
    relation_type: str
    to_entity: str
    quote: str


class _Found(BaseModel):
    n: int
    entities: list[_Entity]
    relations: list[_Relation]


class _Reply(BaseModel):
    fragments: list[_Found]


class LLMExtractor:
    def __init__(self, gateway: Gateway, ontology: Ontology) -> None:
        self._gateway = gateway
        self._system = _TEMPLATE.replace("{entity_types}", ", ".join(t.name for t in ontology.entity_types)).replace(
            "{relation_types}", ", ".join(ontology.relations)
        )
        self._schema = strict_schema(_Reply)
        self.fingerprint = digest(gateway.model, self._system, ontology.fingerprint)

    async def extract(self, passages: Sequence[Passage]) -> list[Findings | RecordError]:
        answers = await self._gateway.ask(passages, self._render, _parse, group_id=passages[0].group_id)
        for answer in answers:
            if not isinstance(answer, RecordError):
                answer.value.provenance = Provenance(
                    model=self._gateway.model,
                    template_id="extraction",
                    template_version="1",
                    prompt_hash=answer.prompt_hash,
                    usage=answer.usage,
                )
        return [answer if isinstance(answer, RecordError) else answer.value for answer in answers]

    def _render(self, passages: Sequence[Passage]) -> Prompt:
        lines: list[dict[str, object]] = []
        for n, passage in enumerate(passages, 1):
            lines += [{"before": turn.text} for turn in passage.context]
            lines.append({"n": n, "speaker": passage.turn.speaker, "text": passage.turn.text})
        user = "\n".join(json.dumps(line, ensure_ascii=False) for line in lines)
        return Prompt(self._system, user, self._schema, "extraction")


def _parse(text: str, passages: Sequence[Passage]) -> list[Findings]:
    found = {fragment.n: fragment for fragment in _Reply.model_validate_json(text).fragments}
    if missing := [n for n in range(1, len(passages) + 1) if n not in found]:
        raise ValueError(f"fragments {missing} have no answer")
    return [_ground(found[n], passage.turn.text) for n, passage in enumerate(passages, 1)]


def _ground(found: _Found, text: str) -> Findings:
    def locate(quote: str) -> list[Evidence]:
        start = text.index(quote)
        return [Evidence(start=start, end=start + len(quote), quote=quote)]

    return Findings(
        entities=[ExtractedEntity(**e.model_dump(), evidence=locate(e.name)) for e in found.entities if e.name in text],
        relations=[
            ExtractedRelation(**r.model_dump(exclude={"quote"}), evidence=locate(r.quote))
            for r in found.relations
            if r.quote in text
        ],
    )
