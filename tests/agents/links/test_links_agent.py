import json
from pathlib import Path

import pytest

from factmill.agents.backends.builtin.linker import BuiltinLinker
from factmill.agents.links import InvokerModel
from factmill.agents.llm import MockLLMAdapter
from factmill.schemas import LinkRequest
from factmill.streams.config.settings import Settings
from factmill.streams.runners.direct import DirectRunner
from tests.support.outputs import values
from tests.support.replies.links import asked

EXAMPLE = json.loads((Path(__file__).parents[3] / "examples/links.jsonl").read_text())
REQUEST = {
    "id": "r",
    "artifact_id": "app",
    "chunks": [{"id": "c1", "text": "It depends on store. It probably implements spec."}],
    "candidates": ["store", "spec"],
}


async def run(llm, *requests, topic="relationships"):
    async with DirectRunner(Settings(model="openai:fake"), llm) as runner:
        for request in requests:
            await runner.send("links", request)
            await runner.drain()
        return await values(runner, topic)


def replying(*links):
    return MockLLMAdapter(json.dumps({"relationships": links}))


def link(target="store", kind="depends_on", **more):
    return {"source_id": "app", "target_id": target, "relationship": kind, **more}


async def test_a_request_gets_calibrated_links_with_their_provenance(runner):
    async with runner:
        await runner.send("links", EXAMPLE)
        [answer] = await values(runner, "relationships")

    assert [
        (r["target_id"], r["relationship"], r["confidence_tier"], r["eligible"]) for r in answer["relationships"]
    ] == [
        ("specs/telemetry.md", "implements", "high", True),
        ("services/tide-store", "depends_on", "high", True),
    ]
    provenance = answer["provenance"]
    assert (provenance["model"], provenance["template_id"], len(provenance["prompt_hash"])) == (
        "openai:fake",
        "links",
        16,
    )
    assert (answer["request_id"], answer["group_id"], answer["revision"]) == ("links-1", "harbour", 1)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (link("elsewhere"), "target_id was not offered"),
        (link(source_id="spec"), "source_id"),
        (link(kind="admires"), "kind"),
        (link(supporting_chunks=["c9"]), "supporting chunks"),
        ({"source_id": "app", "target_id": "store"}, "relationship"),
    ],
)
async def test_what_was_not_offered_is_rejected_and_the_rest_stands(bad, reason):
    [answer] = await run(replying(bad, link("spec")), REQUEST)

    assert [found["target_id"] for found in answer["relationships"]] == ["spec"]
    assert reason in answer["rejected"][0]["reason"]


async def test_a_link_given_twice_is_kept_once_at_its_highest_confidence():
    llm = replying(link(confidence=0.2, supporting_chunks=["c1", "c9"]), link(kind="DEPENDS-ON", confidence=4))
    [answer] = await run(llm, REQUEST)

    assert [(r["relationship"], r["confidence"], r["supporting_chunks"]) for r in answer["relationships"]] == [
        ("depends_on", 1, ["c1"])
    ]
    assert "not offered" in answer["warnings"][0]


async def test_a_medium_link_is_eligible_once_known_or_corroborated_at_no_cost(model):
    known, corroborated = [{"targetId": "spec", "relationship": "implements"}], [{"target_id": "spec"}]
    answers = await run(model, REQUEST, REQUEST, REQUEST | {"known": known}, REQUEST | {"corroborated": corroborated})

    medium = [next(r for r in answer["relationships"] if r["confidence_tier"] == "medium") for answer in answers]
    assert [found["eligible"] for found in medium] == [False, False, True, True]
    assert (answers[0], len(model.prompts)) == (answers[1], 1)


async def test_a_large_request_is_asked_in_pages_that_cover_it_all(model):
    text = "Filler words here. " * 1000 + "It includes t44."
    [answer] = await run(model, REQUEST | {"chunks": [text], "candidates": [f"t{n}" for n in range(45)]})

    assert [(found["target_id"], found["supporting_chunks"]) for found in answer["relationships"]] == [("t44", ["1"])]
    assert sorted(len(asked(prompt)["candidates"]) for prompt in model.prompts) == [15, 15, 30, 30]


async def test_no_candidates_cost_no_call(model):
    [answer] = await run(model, REQUEST | {"candidates": []})

    assert (answer["status"], answer["relationships"], model.prompts) == ("OK", [], [])


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({}, "MODEL_INVALID_REPLY"),
        ({"chunks": []}, "INVALID_ARGUMENT"),
        ({"candidates": ["a", "a"]}, "INVALID_ARGUMENT"),
        ({"candidates": list(range(4000))}, "TOO_LARGE"),
    ],
)
async def test_a_failure_is_a_dead_letter_and_never_an_empty_answer(change, code):
    async with DirectRunner(Settings(model="openai:fake"), replying({"from": "app", "to": "store"})) as runner:
        await runner.send("links", REQUEST | change)
        [letter] = await values(runner, "dead-letters")

        assert (letter["error"]["error_code"], await values(runner, "relationships")) == (code, [])


async def test_a_retraction_withdraws_the_answer(model):
    _, withdrawn = await run(model, REQUEST, {"op": "retract", "id": "r"})

    assert (withdrawn["status"], withdrawn["revision"], withdrawn["relationships"]) == ("RETRACTED", 2, [])


async def test_builtin_finds_the_examples_links_and_not_the_denied_one(local_models):
    linking = await BuiltinLinker(local_models).link(LinkRequest(**EXAMPLE), "g")

    assert {(found.target_id, found.relationship, *found.supporting_chunks) for found in linking.relationships} == {
        ("specs/telemetry.md", "implements", "intro"),
        ("services/tide-store", "depends_on", "intro"),
        ("docs/alerting.md", "references", "notes"),
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("from app.tide_store import save", [("depends_on", "high")]),
        ("It superseded the TideStore.", [("supersedes", "high")]),
        ("It will use the tide store.", [("depends_on", "low")]),
        ("It uses the database of sensor readings.", [("depends_on", "medium")]),
        ("The tide store depends on this service.", []),
        ("Lunch is at noon.", []),
    ],
)
async def test_builtin_tells_kinds_and_certainty_by_the_wording(local_models, text, expected):
    target = {"id": "app/tide_store.py", "description": "Database for sensor readings"}
    request = LinkRequest(artifact_id="Ingest", chunks=[text], candidates=[target], kinds=["depends_on", "supersedes"])

    linking = await BuiltinLinker(local_models).link(request, "g")

    assert [(found.relationship, found.confidence_tier) for found in linking.relationships] == expected


async def test_an_invoker_can_serve_the_topic_and_gets_the_provenance_tags():
    requests = []

    def invoker(request):
        requests.append(request)
        return {"response": {"relationships": [link()]}, "usage": {"promptTokens": 70, "completionTokens": 9}}

    [answer] = await run(InvokerModel(invoker, "mine"), REQUEST)

    provenance = answer["provenance"]
    assert (len(answer["relationships"]), provenance["usage"]["output_tokens"]) == (1, 9)
    assert requests[0].tags == {
        "link-aware.template": "links",
        "link-aware.version": provenance["template_version"],
        "link-aware.prompt-hash": provenance["prompt_hash"],
    }


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("No links.", "holds no JSON"),
        ('{"links": []}', "the relationships array is missing"),
        ('{"relationships": [{"source_id": "app"}]}', "relationships[0]: "),
    ],
)
async def test_the_dead_letter_of_an_invalid_reply_has_the_reasons_and_the_reply(reply, reason):
    [letter] = await run(MockLLMAdapter(reply), REQUEST, topic="dead-letters")

    details = letter["error"]["details"]
    assert reason in details["reasons"][0]
    assert details["payload"] == reply
