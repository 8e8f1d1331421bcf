import asyncio
import json

import pytest

from factmill.agents.llm import LLMError, Misconfigured, Missing, MockLLMAdapter, Prompt, RateLimited
from factmill.agents.llm.gateway import Gateway
from factmill.agents.llm.options import ModelOptions
from factmill.schemas import SetupError
from factmill.streams.monitoring.logs import configure_logging
from tests.support.model_server import DROP, HANG, ModelServer, Raw, failure
from tests.support.outputs import eventually
from tests.support.served import NOTHING, code, extract, names, outcomes, send_all, served

KEY = "a-very-secret-key"
RUBBISH = "Lorem ipsum."


def notes(count, groups=1):
    return [{"content": f"Guest{n} works at Orbel.", "group_id": f"g{n % groups}"} for n in range(count)]


async def ask_for_numbers(gateway, items, **options):
    def render(batch):
        return Prompt("Give JSON.", " ".join(batch))

    return await gateway.ask(items, render, lambda text, _: json.loads(text), group_id="g", **options)


@pytest.mark.parametrize(
    "fault",
    [failure(500), failure(529), failure(408), DROP, HANG, Raw(200, "<html>Busy</html>"), Raw(200, {"choices": []})],
    ids=["500", "529", "408", "dropped", "hung", "html", "no choices"],
)
async def test_a_passing_failure_is_tried_again(fault):
    server = ModelServer(fault, fault)
    [extraction], letters = await extract(server, "Ines works at Orbel.", timeout_seconds=0.5)
    assert (names(extraction), letters) == (["Ines", "Orbel"], [])


@pytest.mark.parametrize(
    "fault", [lambda call: failure(503, f"{call.texts} broke me"), lambda _: HANG], ids=["503", "hung"]
)
async def test_an_outage_holds_and_then_gives_every_result(fault):
    server = ModelServer(rule=fault)
    async with server, served(server, timeout_seconds=0.5) as runner:
        await send_all(runner, notes(30, groups=3))
        stats = runner.models.gateway.stats
        reason = await eventually(lambda: stats.hold)
        server.rule = None
        extractions, letters = await outcomes(runner)
    assert (len(extractions), letters, stats.hold) == (30, [], None)
    assert "unavailable" in reason
    assert "Guest" not in reason


async def test_only_probes_are_sent_during_an_outage():
    async with ModelServer(rule=lambda _: failure(503)) as server, served(server) as runner:
        await send_all(runner, notes(1))
        await eventually(lambda: runner.models.gateway.stats.hold)
        before = len(server.calls)
        await send_all(runner, notes(20, groups=4))
        await eventually(lambda: len(server.calls) > before + 3)
    assert not any(call.texts for call in server.calls[before:])


async def test_a_server_that_is_not_listening_yet_is_waited_for():
    server = ModelServer()
    async with served(server) as runner:
        await send_all(runner, notes(3))
        assert "could not be reached" in await eventually(lambda: runner.models.gateway.stats.hold)
        async with server:
            extractions, letters = await outcomes(runner)
    assert (len(extractions), letters) == (3, [])


@pytest.mark.parametrize("length", range(1, 9))
async def test_an_outage_of_any_length_condemns_no_record(length):
    extractions, letters = await extract(ModelServer(*[failure(502)] * length), "Ines works at Orbel.")
    assert (len(extractions), letters) == (1, [])


async def test_rate_limits_are_never_a_hold_or_a_dead_letter():
    holds = []

    def limited(_):
        holds.append(runner.models.gateway.stats.hold)
        return failure(429, headers={"retry-after-ms": "1"}) if len(holds) <= 25 else None

    async with ModelServer(rule=limited) as server, served(server) as runner:
        await send_all(runner, notes(1))
        extractions, letters = await outcomes(runner)
        assert runner.models.gateway.stats.rate_limited == 25
    assert (len(extractions), letters, set(holds)) == (1, [], {None})


@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        (failure(401, f"Incorrect API key provided: {KEY}"), "FACTMILL_API_KEY"),
        (failure(403, "Forbidden"), "FACTMILL_API_KEY"),
        (failure(404, "The model `fake` does not exist", code="model_not_found"), "FACTMILL_MODEL"),
        (failure(429, "You exceeded your quota", type="insufficient_quota"), "add credit"),
        (failure(429, "Cap", details={"error_code": "enforced_spend_limit_reached"}), "spending limit"),
        (failure(400, "Your credit balance is too low"), "add credit"),
        (Raw(307, headers={"Location": "/elsewhere"}), "redirects"),
    ],
)
async def test_a_set_up_fault_stops_with_the_fix(fault, fix):
    async with ModelServer(rule=lambda _: fault) as server, served(server, api_key=KEY) as runner:
        await send_all(runner, notes(7))
        with pytest.raises(SetupError, match=fix) as raised:
            await runner.drain()
        assert [published async for published in runner.read("dead-letters")] == []
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (RUBBISH, "MODEL_INVALID_REPLY"),
        (HANG, "TIMEOUT"),
        (failure(400, "No."), "MODEL_REFUSED"),
        (failure(403, "Blocked by the firewall"), "MODEL_REFUSED"),
        (failure(400, "Filtered", code="content_filter"), "MODEL_REFUSED"),
        (failure(400, "Too long", type="exceed_context_size_error"), "TOO_LARGE"),
        (Raw(200, {"choices": [{"message": {"refusal": "I cannot."}, "finish_reason": "stop"}]}), "MODEL_REFUSED"),
        ("x" * 5_000_000, "MODEL_CUT_OFF"),
    ],
    ids=["rubbish", "hung", "400", "403", "filtered", "overflow", "refusal", "huge"],
)
@pytest.mark.parametrize("mates", [0, 3])
async def test_a_poison_record_is_a_dead_letter_alone_or_among_others(fault, expected, mates):
    server = ModelServer(rule=lambda call: fault if "Poison." in call.texts else None)
    extractions, [letter] = await extract(
        server, "Poison.", *notes(mates), extraction_timeout=1 if fault is HANG else 60
    )
    assert (len(extractions), code(letter)) == (mates, expected)


async def test_many_poison_records_are_dead_letters_while_the_model_answers_an_easy_question():
    server = ModelServer(rule=lambda call: RUBBISH if "Guest" in call.prompt else None)
    extractions, letters = await extract(server, *notes(24, groups=6))
    assert (extractions, len(letters)) == ([], 24)


@pytest.mark.parametrize("groups", [1, 8])
async def test_a_model_that_answers_everything_with_rubbish_holds_until_it_recovers(groups):
    async with ModelServer(rule=lambda _: RUBBISH) as server, served(server) as runner:
        await send_all(runner, notes(40, groups))
        assert "MODEL_INVALID_REPLY" in await eventually(lambda: runner.models.gateway.stats.hold)
        server.rule = None
        extractions, letters = await outcomes(runner)
    assert (len(extractions), letters) == (40, [])


async def test_a_model_that_breaks_after_working_holds_on_few_records():
    async with ModelServer() as server, served(server) as runner:
        await send_all(runner, notes(80))
        await runner.drain()
        server.rule = lambda _: RUBBISH
        await send_all(runner, [{"id": f"late{n}", "content": "Later."} for n in range(3)])
        await eventually(lambda: runner.models.gateway.stats.hold)
        server.rule = None
        extractions, letters = await outcomes(runner)
    assert (len(extractions), letters) == (83, [])


async def test_a_caller_with_no_canary_holds_and_resumes_too():
    replies = [RUBBISH]
    gateway = Gateway.build(ModelOptions(), MockLLMAdapter(lambda _: replies[0]))
    asking = asyncio.gather(*(ask_for_numbers(gateway, [str(n)]) for n in range(12)))
    await eventually(lambda: gateway.stats.hold)
    replies[0] = "[7]"
    assert [answer.value for [answer] in await asking] == [7] * 12


async def test_a_model_that_fails_one_kind_of_question_alone_is_not_held():
    async with ModelServer(rule=lambda _: NOTHING) as server, served(server) as runner:
        await send_all(runner, notes(1))
        await runner.drain()

        def refuse(*_):
            raise ValueError("not this kind")

        asked = [
            await runner.models.gateway.ask(["a"], lambda _: Prompt("", "?"), refuse, group_id="g") for _ in range(8)
        ]
    assert {answer.info.error_code for [answer] in asked} == {"MODEL_INVALID_REPLY"}


async def test_a_hung_call_does_not_block_the_others():
    async with ModelServer(HANG) as server, served(server, concurrency=2) as runner:
        await send_all(runner, notes(8, groups=8))

        async def finished():
            return len([published async for published in runner.read("extractions")]) == 7

        await eventually(finished)
        assert server.in_flight == 1


async def test_a_model_slower_than_extraction_timeout_is_not_an_outage():
    server = ModelServer(rule=lambda _: asyncio.sleep(0.3))
    extractions, [letter] = await extract(server, "Ines works at Orbel.", extraction_timeout=0.05)
    assert (extractions, code(letter)) == ([], "TIMEOUT")
    assert "extraction_timeout" in letter["error"]["message"]


async def test_a_long_text_that_times_out_is_read_in_halves():
    server = ModelServer(rule=lambda call: HANG if len("".join(call.texts)) > 3000 else None)
    text = "Ines works at Orbel. " + "Nothing to see. " * 250 + "Greta lives in Graz."
    [extraction], _ = await extract(server, text, timeout_seconds=0.5)
    assert names(extraction) == ["Ines", "Orbel", "Greta", "Graz"]


async def test_the_key_reaches_neither_logs_nor_dead_letters(capsys):
    configure_logging("debug", "json")
    echo = failure(500, f"Bearer {KEY} and {KEY} upset me")
    server = ModelServer(*[echo] * 6, rule=lambda call: echo if call.texts else None)
    _, [letter] = await extract(server, "Poison.", api_key=KEY)
    logged = capsys.readouterr().err
    assert server.calls[0].headers["Authorization"] == f"Bearer {KEY}"
    assert "upset me" in letter["error"]["message"]
    assert "holding work" in logged
    assert KEY not in json.dumps(letter) + logged


async def test_usage_adds_up_through_re_prompts_and_splits():
    async with ModelServer(RUBBISH, RUBBISH) as server, served(server) as runner:
        await send_all(runner, notes(3))
        extractions, _ = await outcomes(runner)
        stats = runner.models.gateway.stats
    shares = [extraction["provenance"]["usage"]["input_tokens"] for extraction in extractions]
    assert sum(shares) == stats.usage.input_tokens == sum(len(call.prompt) // 4 for call in server.calls)
    assert stats.calls == 5


async def test_only_the_faulted_items_are_asked_about_again_with_the_reasons():
    llm = MockLLMAdapter(["[1, -2, -4]", "[-3, 5]"])
    answers = await ask_for_numbers(
        Gateway.build(ModelOptions(), llm), ["a", "b", "c"], review=lambda n: ["must be positive"] * (n < 0)
    )
    assert [answer.value for answer in answers] == [1, -3, 5]
    assert "\n\nb c\n\n" in llm.prompts[1]
    assert "item 2: must be positive" in llm.prompts[1]


def by_name(text, items):
    return [json.loads(text).get(item, Missing(f"{item} is left out")) for item in items]


async def ask_by_name(llm, items, **options):
    gateway = Gateway.build(ModelOptions(), llm)
    return await gateway.ask(items, lambda batch: Prompt("", " ".join(batch)), by_name, group_id="g", **options)


async def test_the_usable_part_of_a_reply_is_kept_and_only_the_rest_is_asked_again():
    llm = MockLLMAdapter(['{"b": 2}', '{"a": 1}', "{}"])
    a, b, c = await ask_by_name(llm, "abc")
    assert (a.value, b.value, c.info.error_code) == (1, 2, "MODEL_INVALID_REPLY")
    assert llm.prompts[:3] == ["a b c", "a c", "c"]
    assert "c is left out" in llm.prompts[3]


async def test_what_was_complete_before_a_cut_is_salvaged():
    llm = MockLLMAdapter(['<think>{"a"</think>{"a": "one", "b": "tw', '{"b": "two"}'])
    answers = await ask_by_name(llm, "ab", salvage=by_name)
    assert ([answer.value for answer in answers], llm.prompts) == (["one", "two"], ["a b", "b"])


async def test_a_faulted_answer_stands_if_the_re_prompt_is_worse():
    gateway = Gateway.build(ModelOptions(), MockLLMAdapter(["[-2]", RUBBISH]))
    [answer] = await ask_for_numbers(gateway, ["a"], review=lambda _: ["must be positive"])
    assert answer.value == -2


async def test_an_adapter_of_ones_own_is_retried_and_can_stop_the_work():
    llm = MockLLMAdapter([LLMError("down"), RateLimited(wait=0.01), ConnectionError(), "[1]", Misconfigured("No key.")])
    gateway = Gateway.build(ModelOptions(), llm)
    [answer] = await ask_for_numbers(gateway, ["a"])
    assert (answer.value, gateway.model) == (1, "custom:MockLLMAdapter")
    with pytest.raises(SetupError, match="No key"):
        await ask_for_numbers(gateway, ["a"])


async def test_a_hold_passes_to_another_caller_when_its_own_is_cancelled():
    async with ModelServer(rule=lambda _: failure(503)) as server:
        gateway = Gateway.build(ModelOptions(**server.settings()))
        first = asyncio.create_task(ask_for_numbers(gateway, ["a"]))
        await eventually(lambda: gateway.stats.hold)
        second = asyncio.create_task(ask_for_numbers(gateway, ["b"]))
        first.cancel()
        await asyncio.wait([first])
        await eventually(lambda: gateway.stats.hold)
        server.rule = lambda _: "[2]"
        assert [answer.value for answer in await second] == [2]
        await gateway.aclose()
