"""Replies of Granite 3.3 2B (Q4_0, in Ollama) as it gave them, so that CI needs no LLM."""

import json
from pathlib import Path

from benchmarks.cost import STORY
from benchmarks.extraction import Score
from factmill.agents.backends.verifier import LocalVerifier
from factmill.agents.core.turns import Turn
from factmill.agents.extraction.grounding import Grounding
from factmill.agents.extraction.meaning import MeaningCheck
from factmill.agents.extraction.passages import Passage
from factmill.agents.temporal.options import DateOptions
from factmill.schemas import Findings, Fragment, default_ontology
from tests.agents.extraction.replies import SAID_AT, triples
from tests.support.model_server import ModelServer
from tests.support.served import NOTHING, extract

RECORDED = Path(__file__).parent / "recorded"


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


async def replayed(name, local_models):
    """The findings of each fragment that the recorded replies answer for, in order."""
    grounding = Grounding(default_ontology(), DateOptions())
    meaning = MeaningCheck(LocalVerifier(local_models), default_ontology())
    found = []
    for call in rows(RECORDED / name):
        turns = [Turn(text=turn["text"], speaker=turn["speaker"], said_at=SAID_AT) for turn in call["turns"]]
        asked = [n for n, turn in enumerate(call["turns"]) if turn["asked"]]
        passages = [Passage(Fragment(content=turns[n].text), turns[n], turns[max(0, n - 4) : n]) for n in asked]
        for passage, findings in zip(passages, grounding.read(call["reply"], passages), strict=True):
            if isinstance(findings, Findings):
                await meaning.apply(passage, findings)
                found.append(findings)
    return found


async def test_replies_to_the_first_prompt_parse_and_publish_no_false_marriage_or_swapped_manager(local_models):
    found = await replayed("granite-prompt-v1.jsonl", local_models)
    assert {triple for one in found for triple in triples(one)} == {
        ("Marta Ilves", "WORKS_AT", "Norvik Freight"),
        ("Dev Raman", "MARRIED_TO", "Priya Raman"),
    }
    assert not any("manager" in claim.content for one in found for claim in one.claims)
    reasons = {item.reason for one in found for item in one.rejected}
    assert {
        "a name is not in the source, and is only that of an earlier speaker",
        "the source says this the other way round",
    } <= reasons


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
    assert not any(
        claim["negated"] or "since 14 May" in claim["content"] for one in extractions for claim in one["claims"]
    )


def unordered(triple):
    source, kind, target = triple
    return (kind, *sorted((source, target))) if default_ontology().relations[kind].symmetric else triple
