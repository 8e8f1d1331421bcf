"""Slow, hung, reasoning and looping models, with only the model's name set. Time is virtual."""

import asyncio
import json

import pytest

from factmill.agents.llm import Gateway, Missing, Prompt
from factmill.agents.llm.options import ModelOptions
from factmill.agents.llm.providers.repetition import LoopDetector
from factmill.agents.llm.replies.schema import inline
from factmill.agents.llm.replies.task import Division
from tests.support.fake_model import reply_to
from tests.support.model_server import HANG, ModelServer, Raw, Say, failure
from tests.support.outputs import eventually
from tests.support.served import code, extract, names, outcomes, served
from tests.support.virtual_time import virtual_time  # noqa: F401

pytestmark = pytest.mark.usefixtures("virtual_time")

# The answer to the probe that follows a silence.
PROBED = "{}"
PROVIDERS = ["openai", "anthropic", "ollama"]
TURNS = [f"Guest{number} works at Orbel." for number in range(10)]


def taking(seconds, answer=None):
    return lambda _: asyncio.sleep(seconds, answer)


def gateway_to(server, provider="openai", **options):
    return Gateway.build(ModelOptions(**server.settings(provider), **options))


def ask(gateway, items, **options):
    def parse(text, batch):
        return [json.loads(text).get(item, Missing()) for item in batch]

    return gateway.ask(items, lambda batch: Prompt("", " ".join(batch)), parse, group_id="g", **options)


def echo(call):
    return json.dumps({item: item for item in call.prompt.split("\n")[0].split()})


@pytest.mark.parametrize("streams", [True, False])
async def test_a_server_that_takes_40_seconds_for_one_call_at_a_time_does_10_turns_in_few_calls(streams):
    server = ModelServer(rule=taking(40), one_at_a_time=True, streams=streams)
    extractions, letters = await extract(server, *TURNS, provider="ollama")
    assert (len(extractions), letters) == (10, [])
    assert len(server.calls) <= 4


async def test_time_in_the_servers_queue_is_not_silence_and_the_queue_is_then_kept_short():
    async with ModelServer(rule=taking(40, '{"a": 1}'), one_at_a_time=True) as server:
        gateway = gateway_to(server)
        await asyncio.gather(*(ask(gateway, "a") for _ in range(16)))
        assert (len(server.calls), server.most_in_flight) == (16, 16)
        server.most_in_flight = 0
        await asyncio.gather(*(ask(gateway, "a") for _ in range(4)))
        await gateway.aclose()
    assert server.most_in_flight <= 3


async def test_a_slow_server_that_works_on_many_calls_at_once_gets_them_all():
    async with ModelServer(rule=taking(30, '{"a": 1}')) as server:
        gateway = gateway_to(server)
        await ask(gateway, "a")
        await asyncio.gather(*(ask(gateway, "a") for _ in range(20)))
        await gateway.aclose()
    assert server.most_in_flight == 16


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_reply_that_keeps_coming_is_waited_for_and_one_that_falls_silent_is_not(provider):
    text = json.dumps({"a": " ".join(map(str, range(100)))})
    async with ModelServer('{"a": 1}', Say(text, hangs_after=3), PROBED, Say(text, pause=10)) as server:
        gateway = gateway_to(server, provider)
        await ask(gateway, "a")
        [answer] = await ask(gateway, "a")
        await gateway.aclose()
    assert (answer.value[-2:], len(server.calls)) == ("99", 4)


async def test_a_first_call_that_hangs_is_made_again():
    async with ModelServer(HANG, PROBED, '{"a": 1}') as server:
        gateway = gateway_to(server)
        [answer] = await ask(gateway, "a")
        await gateway.aclose()
    assert answer.value == 1


async def test_a_timeout_that_is_set_limits_the_whole_attempt():
    def slowly(call):
        return Say(reply_to(call.prompt) + " " * 200, pause=0.1) if call.texts else "{}"

    extractions, [letter] = await extract(ModelServer(rule=slowly), TURNS[0], timeout_seconds=0.25)
    assert (extractions, code(letter)) == ([], "TIMEOUT")
    assert "timeout_seconds" in letter["error"]["message"]


def limit_of(call):
    return call.body.get("max_tokens") or call.body["options"]["num_predict"]


@pytest.mark.parametrize("status", [413, 429])
async def test_a_minutes_allowance_that_counts_max_tokens_lowers_it(status):
    def rule(call):
        if limit_of(call) > 2048:
            return failure(status, "Request too large for model `m` on tokens per minute (TPM): Limit 4000.")
        return Say(reply_to(call.prompt))

    server = ModelServer(rule=rule)
    extractions, letters = await extract(server, TURNS[0], concurrency=1)
    assert (len(extractions), letters) == (1, [])
    assert [limit_of(call) for call in server.calls] == [4096, 2048]


def reasoning(most):
    def rule(call):
        if limit_of(call) > most:
            return failure(400, f"max_tokens is too large: {limit_of(call)}. This model supports at most {most}.")
        if limit_of(call) < 5000:
            return Say("", cut_off=True, reasoning_tokens=limit_of(call))
        return Say(reply_to(call.prompt), reasoning_tokens=5000)

    return rule


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_model_that_reasons_at_length_is_given_room_up_to_what_it_takes(provider):
    server = ModelServer(rule=reasoning(most=16_384))
    extractions, letters = await extract(server, *TURNS, provider=provider, concurrency=1, batch_size=10)
    assert (len(extractions), letters) == (10, [])
    assert [limit_of(call) for call in server.calls] == [4096, 32_768, 16_384]


async def test_a_reply_limit_that_is_set_is_kept():
    server = ModelServer(rule=reasoning(most=99_999))
    _, [letter] = await extract(server, TURNS[0], max_tokens=4096)
    assert (code(letter), {limit_of(call) for call in server.calls}) == ("MODEL_CUT_OFF", {4096})


async def test_a_server_with_a_small_context_is_asked_for_a_shorter_reply_from_then_on():
    def small(call):
        message = f"This model's maximum context length is 4096 tokens ({limit_of(call)} in the completion)."
        return failure(400, message) if limit_of(call) > 3000 else echo(call)

    async with ModelServer(rule=small) as server:
        gateway = gateway_to(server)
        await ask(gateway, "a")
        await ask(gateway, "b")
        await gateway.aclose()
    assert [limit_of(call) for call in server.calls] == [4096, 2048, 2048]


@pytest.mark.parametrize(("options", "first_size"), [({}, 3), ({"batch_size": 6}, 6)])
async def test_batches_shrink_for_a_model_that_fails_large_ones_unless_their_size_is_set(options, first_size):
    async with ModelServer(rule=lambda c: echo(c) if len(c.prompt) < 6 else Say('{"', cut_off=True)) as server:
        gateway = gateway_to(server, **options)
        for _ in range(3):
            server.calls.clear()
            answers = await ask(gateway, "abcdef")
        await gateway.aclose()
    assert ([answer.value for answer in answers], len(server.calls[0].prompt.split())) == ([*"abcdef"], first_size)


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_loop_is_stopped_early_paid_for_and_salvaged(provider):
    looping = Say('{"a": [' + '"Ines keeps bees", ' * 400, cut_off=True, pause=0.002)
    async with ModelServer(looping) as server:
        gateway = gateway_to(server, provider)
        [answer] = await ask(gateway, "a", salvage_loop=lambda text, _: [json.loads(text)["a"]])
        await gateway.aclose()
    assert (answer.value, len(server.calls)) == (["Ines keeps bees"], 1)
    assert server.pieces_sent < 150
    assert answer.usage.output_tokens >= 100


@pytest.mark.parametrize(
    ("text", "is_loop"),
    [
        ("{" + " \n" * 400, True),
        (json.dumps([{"from": "Ines", "to": name, "quote": "x" * 20 + "." * 60} for name in "ABC"] * 6)[:-1], True),
        (json.dumps([{"from": f"Guest{n}", "type": "WORKS_AT", "to": "Orbel"} for n in range(300)]), False),
        (json.dumps([{"entities": [], "relations": [], "claims": []}] * 5), False),
    ],
    ids=["white space", "three items", "a table", "five empty answers"],
)
async def test_a_loop_is_told_from_a_regular_reply(text, is_loop):
    detector, seen = LoopDetector(), []
    for at in range(0, len(text), 4):
        detector.add(text[at : at + 4])
        seen.append(detector.is_looping())
    assert any(seen) == is_loop


@pytest.mark.parametrize(
    ("provider", "read"),
    [
        ("openai", lambda body: body.get("reasoning_effort")),
        ("anthropic", lambda body: body["output_config"].get("effort")),
        ("ollama", lambda body: body.get("think")),
    ],
)
@pytest.mark.parametrize(
    ("settings", "sent"), [({}, "low"), ({"reasoning_effort": "high"}, "high"), ({"reasoning_effort": "default"}, None)]
)
async def test_reasoning_effort_is_low_unless_set(provider, read, settings, sent):
    server = ModelServer()
    await extract(server, TURNS[0], provider=provider, **settings)
    assert read(server.calls[0].body) == sent


@pytest.mark.parametrize(
    ("provider", "field", "refusal"),
    [
        ("openai", "reasoning_effort", failure(400, "Unrecognized request argument supplied: reasoning_effort")),
        ("openai", "reasoning_effort", Raw(422, "No.")),
        ("openai", "stream_options", failure(400, "stream_options: Extra inputs are not permitted")),
        ("openai", "stream", failure(400, "Your organization must be verified to stream this model.")),
        ("openai", "stream", Raw(400, "No.")),
        ("anthropic", "effort", failure(400, "This model does not support the effort parameter.")),
        ("ollama", "think", Raw(400, {"error": '"granite" does not support thinking'})),
    ],
)
async def test_an_optional_field_that_is_refused_is_left_out_and_the_schema_stays(provider, field, refusal):
    server = ModelServer(rule=lambda call: refusal if f'"{field}":' in json.dumps(call.body) else None)
    [extraction], _ = await extract(server, TURNS[0], provider=provider)
    assert names(extraction) == ["Guest0", "Orbel"]
    assert inline(server.calls[-1].schema) == inline(server.calls[0].schema)


async def test_low_effort_switches_off_reasoning_that_has_no_levels():
    refusal = Raw(400, {"error": 'think value "low" is not supported for this model'})
    server = ModelServer(rule=lambda call: refusal if call.body["think"] == "low" else None)
    await extract(server, TURNS[0], provider="ollama")
    assert [call.body["think"] for call in server.calls] == ["low", False]


async def test_references_in_a_schema_are_inlined_for_a_server_that_refuses_them():
    schema = {"properties": {"a": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"type": "integer"}}}
    refusal = failure(400, "Invalid schema: $ref is not supported")
    async with ModelServer(rule=lambda call: refusal if "$defs" in call.schema else "[1]") as server:
        gateway = gateway_to(server)
        await gateway.ask("a", lambda _: Prompt("", "?", schema), lambda text, _: json.loads(text), group_id="g")
        await gateway.aclose()
    assert server.calls[-1].schema == {"properties": {"a": {"type": "integer"}}}


async def test_turns_that_trickle_in_while_a_slow_server_is_busy_share_calls():
    async with ModelServer(rule=taking(40), one_at_a_time=True) as server, served(server, "ollama") as runner:
        for turn in TURNS:
            await runner.send("fragments", {"content": turn})
            await asyncio.sleep(3.5)
        extractions, _ = await outcomes(runner)
    assert len(extractions) == 10
    assert len(server.calls) <= 4


async def test_a_server_that_hangs_altogether_is_found_out_by_one_probe():
    async with ModelServer('{"a": 1}', rule=lambda _: HANG) as server:
        gateway = gateway_to(server)
        await ask(gateway, "a")
        asking = asyncio.ensure_future(ask(gateway, "a"))
        assert "nothing came for" in await eventually(lambda: gateway.stats.hold, 200)
        server.rule = lambda _: '{"a": 1}'
        [answer] = await asking
        await gateway.aclose()
    assert (answer.value, sum(call.prompt == "a" for call in server.calls)) == (1, 3)


async def test_a_cut_off_reply_is_still_split_when_the_server_allows_no_longer_one():
    def capped(call):
        if limit_of(call) > 4096:
            return failure(400, f"max_tokens: {limit_of(call)} > 4096, which is the maximum")
        return echo(call) if len(call.prompt) == 1 else Say("", cut_off=True)

    async with ModelServer(rule=capped) as server:
        gateway = gateway_to(server)
        answers = await ask(gateway, ["bc"], divide=in_letters)
        await gateway.aclose()
    assert [answer.value for answer in answers] == ["bc"]


def in_letters(item):
    return Division(list(item), "".join) if len(item) > 1 else None


async def test_a_call_that_is_cancelled_while_the_model_writes_is_paid_for():
    async with ModelServer(Say('{"a": "' + "word " * 60, hangs_after=5)) as server:
        gateway = gateway_to(server)
        asking = asyncio.ensure_future(ask(gateway, "a"))
        await eventually(lambda: sum(call.characters for call in gateway.traffic.calls) == 160)
        asking.cancel()
        await asyncio.wait([asking])
        await gateway.aclose()
    assert gateway.stats.spending.by_group()["g"].output_tokens == 40


async def test_a_quick_reply_does_not_cut_short_the_reading_of_a_long_prompt():
    long = "x" * 5000
    async with ModelServer('{"a": 1}', rule=taking(150, json.dumps({long: 2}))) as server:
        gateway = gateway_to(server, "ollama")
        await ask(gateway, "a")
        [answer] = await ask(gateway, [long])
        await gateway.aclose()
    assert (answer.value, len(server.calls)) == (2, 2)
