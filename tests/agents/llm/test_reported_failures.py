"""Faults that users of similar tools have reported, each over real HTTP."""

import asyncio
import json

import pytest

from factmill.agents.llm.replies.schema import inline
from factmill.schemas import SetupError
from tests.support.model_server import ModelServer, Say, failure
from tests.support.outputs import eventually
from tests.support.reply_schema import REPLY_SCHEMA
from tests.support.served import code, extract, names, outcomes, plain, send_all, served

PROVIDERS = ["openai", "anthropic", "ollama"]
INES = {"name": "Ines", "type": "Person"}


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_reasoning_before_the_json_is_skipped(provider):
    server = ModelServer('<think>Try {"entities":[]}? No.</think>{"entities":[{"name":"Ines","type":"Person"}]}')
    [extraction], letters = await extract(server, "Ines keeps bees.", provider=provider)
    assert (names(extraction), letters, len(server.calls)) == (["Ines"], [], 1)


async def test_unclosed_reasoning_counts_as_cut_off():
    server = ModelServer(rule=lambda _: '<think>Try {"entities":[]}? No.')
    extractions, [letter] = await extract(server, "Ines keeps bees.")
    assert (extractions, code(letter)) == ([], "MODEL_CUT_OFF")


async def test_an_echoed_schema_gets_one_guided_prompt_and_then_a_dead_letter():
    server = ModelServer(rule=lambda _: '{"type":"object","properties":{"entities":{"type":"array"}}}')
    extractions, [letter] = await extract(server, "Ines keeps bees.")
    first, second = (call.prompt for call in server.calls)
    assert (extractions, code(letter), letter["attempts"]) == ([], "MODEL_INVALID_REPLY", 2)
    assert "not a schema" in second.removeprefix(first)


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_cut_off_reply_splits_the_batch_and_then_the_text(provider):
    def one_statement_at_most(call):
        if " ".join(call.texts).count(" at ") > 1:
            return Say('{"entities":[{"name":"Ines"},{"name":"Gr', cut_off=True)
        return None

    text = "🐝 Ines works at Orbel. Greta works at Velo.\nOmar works at Nimbus."
    server = ModelServer(rule=one_statement_at_most)
    (long, short), letters = await extract(server, text, "Ada works at Kiln.", provider=provider)

    assert letters == []
    assert names(long) == ["Ines", "Orbel", "Greta", "Velo", "Omar", "Nimbus"]
    assert names(short) == ["Ada", "Kiln"]
    spans = [relation["evidence"][0] for relation in long["relations"]]
    assert [text[span["start"] : span["end"]] for span in spans] == [span["quote"] for span in spans]


async def test_a_reply_that_parses_but_reached_the_cap_is_not_taken_as_complete():
    server = ModelServer(Say(plain(entities=[]), cut_off=True))
    [extraction], _ = await extract(server, "Ines works at Orbel.")
    assert names(extraction) == ["Ines", "Orbel"]


@pytest.mark.parametrize(
    ("text", "most_calls"), [("Ines keeps bees.", 2), ("Ines keeps bees. " * 500, 8)], ids=["short", "long"]
)
async def test_runaway_output_ends_in_a_dead_letter_after_few_calls(text, most_calls):
    server = ModelServer(rule=lambda _: Say(plain(entities=[INES] * 400)[:-20], cut_off=True))
    extractions, [letter] = await extract(server, text)
    assert (extractions, code(letter)) == ([], "MODEL_CUT_OFF")
    assert len(server.calls) <= most_calls


def test_the_reply_schema_is_in_every_providers_strict_subset():
    # They all take references that are not recursive, too.
    root = inline(REPLY_SCHEMA)

    def check(node):
        if set(node) == {"anyOf"}:
            # Both OpenAI and Anthropic take a union anywhere but at the root.
            assert node is not root
            for choice in node["anyOf"]:
                check(choice)
            return
        assert set(node) <= {"type", "properties", "required", "additionalProperties", "items", "enum"}
        assert node["type"] in ("object", "array", "string", "integer")
        if node["type"] == "object":
            assert node["additionalProperties"] is False
            assert node["required"] == list(node["properties"])
        for child in [*node.get("properties", {}).values(), *filter(None, [node.get("items")])]:
            check(child)

    check(root)


@pytest.mark.parametrize(
    "message",
    ["Invalid schema for response_format 'extraction': 'minItems' is not supported.", "Something is amiss."],
)
async def test_a_400_on_every_call_stops_the_work_and_blames_no_record(message):
    async with ModelServer(rule=lambda _: failure(400, message)) as server, served(server) as runner:
        await send_all(runner, [f"Note {number}." for number in range(12)])
        with pytest.raises(SetupError, match=message[:18]):
            await runner.drain()
        assert [published async for published in runner.read("dead-letters", "extractions")] == []


async def test_refused_parameters_are_adapted_once_and_remembered():
    def reasoning_model(call):
        if "max_tokens" in call.body:
            message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
            return failure(400, message, code="unsupported_parameter", param="max_tokens")
        if "temperature" in call.body:
            return failure(400, "Only the default is supported.", code="unsupported_value", param="temperature")
        return None

    server = ModelServer(rule=reasoning_model)
    extractions, letters = await extract(server, "One.", "Two.", "Three.", batch_size=1, concurrency=1)
    assert (len(extractions), letters, len(server.calls)) == (3, [], 5)
    assert server.calls[-1].body["max_completion_tokens"] == 4096


async def test_a_rate_limited_call_alone_is_redone_after_the_wait_asked_for(monkeypatch):
    slept, sleep = [], asyncio.sleep

    async def quick_sleep(seconds):
        slept.append(seconds)
        await sleep(min(seconds, 0.01))

    monkeypatch.setattr(asyncio, "sleep", quick_sleep)
    server = ModelServer(None, None, failure(429, headers={"retry-after-ms": "1500", "retry-after": "9"}))
    extractions, letters = await extract(server, *"ABCDE", batch_size=1, concurrency=1)
    assert (len(extractions), letters) == (5, [])
    assert [call.texts for call in server.calls] == [[letter] for letter in "ABCCDE"]
    assert 1.5 <= max(slept) < 2


async def test_a_fragment_that_always_fails_costs_its_batch_mates_nothing():
    server = ModelServer(rule=lambda call: failure(500) if "Poison." in call.texts else None)
    extractions, [letter] = await extract(server, "Ines works at Orbel.", "Poison.", "Greta lives in Graz.")
    assert [names(extraction) for extraction in extractions] == [["Ines", "Orbel"], ["Greta", "Graz"]]
    assert (letter["record_id"], code(letter), letter["attempts"]) == ("f1", "MODEL_UNAVAILABLE", 4)


async def test_an_invented_date_is_dropped_with_a_warning():
    relation = {"from_entity": "Ines", "relation_type": "WORKS_AT", "to_entity": "Orbel", "ended": True}
    server = ModelServer(plain(relations=[relation | {"quote": "used to work at Orbel", "invalid_at": "2023-01-01"}]))
    [extraction], _ = await extract(server, "Ines used to work at Orbel")
    [found] = extraction["relations"]
    assert (found["valid_at"], found["invalid_at"], found["ended"]) == (None, None, True)
    assert "time phrase" in extraction["warnings"][0]


async def test_a_name_from_the_prompt_is_rejected():
    claim = {"content": "Alice descales the kettle", "involved_entities": ["Alice"]}
    server = ModelServer(plain(entities=[{"name": "Alice", "type": "Person"}], claims=[claim]))
    [extraction], _ = await extract(server, "Descale the kettle monthly")
    assert (extraction["entities"], extraction["claims"]) == ([], [])
    assert sorted(item["kind"] for item in extraction["rejected"]) == ["claim", "entity"]
    assert all("not in the source" in item["reason"] for item in extraction["rejected"])


@pytest.mark.parametrize("quote", ["Ines lives in Graz", "ok, thanks", ""])
async def test_context_is_not_extracted_again(quote):
    relation = {"from_entity": "Ines", "relation_type": "LIVES_IN", "to_entity": "Graz", "quote": quote}
    claim = {"subject": "Ines", "predicate": "lives in", "object": "Graz", "quote": quote}
    again = plain(entities=[INES], relations=[relation], claims=[claim])
    async with ModelServer(None, again) as server, served(server) as runner:
        await runner.send("fragments", {"content": "Ines lives in Graz"})
        await eventually(lambda: server.calls)
        await runner.send("fragments", {"content": "ok, thanks"})
        (_, thanks), _ = await outcomes(runner)

    assert "Ines lives in Graz" in server.calls[1].prompt
    assert (thanks["entities"], thanks["relations"], thanks["claims"], len(thanks["rejected"])) == ([], [], [], 3)
    assert "Ines lives in Graz" not in json.dumps(thanks)


async def test_thirty_people_cost_one_call():
    server = ModelServer()
    [extraction], _ = await extract(server, " ".join(f"Guest{number} works at Orbel." for number in range(30)))
    assert (len(extraction["relations"]), len(server.calls)) == (30, 1)
