"""Replies of Granite 3.3 2B (Q4_0, in Ollama) as it gave them, so that CI needs no LLM."""

import json
from pathlib import Path

from benchmarks.cost import STORY
from benchmarks.extraction import Score
from factmill.schemas import Findings, default_ontology
from tests.agents.extraction.replies import triples
from tests.support.model_server import ModelServer
from tests.support.served import NOTHING, extract

RECORDED = Path(__file__).parent / "recorded"


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


async def test_the_storys_recorded_replies_go_through_the_pipeline_and_meet_the_targets():
    recorded = {tuple(call["asked"]): call["reply"] for call in rows(RECORDED / "granite-story.jsonl")}
    turns = rows(STORY)
    server = ModelServer(rule=lambda call: recorded.get(tuple(call.texts), NOTHING) if call.texts else None)
    extractions, letters = await extract(server, *turns, provider="ollama")

    score = Score()
    for extraction, label in zip(extractions, rows(RECORDED / "story-labels.jsonl"), strict=True):
        found = triples(Findings.model_validate(extraction))
        wanted = [(fact["subject"], fact["predicate"], fact["object"]) for fact in label["facts"]]
        score.add([*map(unordered, found)], map(unordered, wanted))
    assert (len(extractions), letters) == (len(turns), [])
    assert score.right / score.found >= 0.85
    assert score.right / score.expected >= 0.6


def unordered(triple):
    source, kind, target = triple
    return (kind, *sorted((source, target))) if default_ontology().relations[kind].symmetric else triple
