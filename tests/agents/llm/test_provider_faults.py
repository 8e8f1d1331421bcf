"""Errors in the forms that real providers give them."""

import asyncio
import json

import pytest
from aiohttp import web

from factmill.agents.llm import Gateway, LLMConfig, Misconfigured, MockLLMAdapter, OpenAIAdapter, RateLimited
from factmill.agents.llm.options import ModelOptions
from factmill.schemas import SetupError
from tests.support.fake_model import reply_to
from tests.support.model_server import DROP, ModelServer, Raw, failure
from tests.support.outputs import eventually
from tests.support.sdk_clients import READ_WITH_SDK
from tests.support.served import NOTHING, code, extract, names, outcomes, send_all, served

INES = "Ines works at Orbel."


def gemini(status, message, *details):
    return Raw(status, [{"error": {"code": status, "message": message, "details": details}}])


def events(*lines):
    return Raw(200, "".join(f"data: {json.dumps(line)}\n\n" for line in lines), {"Content-Type": "text/event-stream"})


@pytest.mark.parametrize(
    ("reason", "fix"),
    [
        ("llama runner process has terminated: exit status 2", ""),
        ("model requires more system memory (9.1 GiB) than is available (5.5 GiB)", "FACTMILL_CONTEXT_WINDOW"),
    ],
)
async def test_a_hold_gives_the_servers_own_reason(reason, fix):
    async with ModelServer(rule=lambda _: Raw(500, {"error": reason})) as server, served(server, "ollama") as runner:
        await send_all(runner, [INES])
        hold = await eventually(lambda: runner.models.gateway.stats.hold)
    assert reason in hold
    assert fix in hold


@pytest.mark.parametrize("streamed", [True, False])
async def test_geminis_content_filter_is_a_refusal(streamed):
    answer = {"choices": [{"index": 0, "finish_reason": "content_filter: PROHIBITED_CONTENT"}]}
    filtered = events(answer) if streamed else Raw(200, answer)
    server = ModelServer(rule=lambda call: filtered if "Poison." in call.prompt else None)
    extractions, [letter] = await extract(server, "Poison.", *[INES] * 4)
    assert (len(extractions), code(letter)) == (4, "MODEL_REFUSED")


@pytest.mark.parametrize(
    ("answer", "wait"),
    [
        (gemini(429, "Quota exceeded, limit: 10", {"@type": "google.rpc.RetryInfo", "retryDelay": "37s"}), 37),
        (failure(429, "Rate limit reached. Please try again in 250ms."), 0.25),
        (Raw(200, {"error": {"code": 429, "message": "The model is temporarily rate-limited upstream."}}), None),
        (Raw(200, {"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down"}}), None),
    ],
    ids=["Gemini", "OpenAI", "OpenRouter", "Anthropic"],
)
async def test_a_rate_limit_and_its_wait_are_read_from_the_body(answer, wait):
    async with ModelServer(answer) as server, OpenAIAdapter(LLMConfig(base_url=server.url)) as adapter:
        with pytest.raises(RateLimited) as raised:
            await adapter.complete("Hello")
    assert raised.value.wait == wait


@pytest.mark.parametrize(
    ("answer", "cause", "fix"),
    [
        (gemini(429, "Quota exceeded for metric: free_tier_requests, limit: 0, model: pro"), "limit: 0", "billing"),
        (gemini(400, "API key not valid. Please pass a valid API key."), "not valid", "FACTMILL_API_KEY"),
        (failure(400, "You have reached your specified API usage limits."), "usage limits", "spending limit"),
        (Raw(200, {"error": {"code": 402, "message": "Insufficient credits"}}), "Insufficient", "add credit"),
    ],
)
async def test_a_fault_of_the_account_stops_with_its_true_cause_and_fix(answer, cause, fix):
    server = ModelServer(rule=lambda _: answer)
    with pytest.raises(SetupError, match=f"{cause}.*{fix}"):
        await extract(server, INES)
    assert len(server.calls) == 1


async def test_a_proxy_that_wants_a_password_is_a_set_up_fault(monkeypatch):
    async def refuse(_):
        return web.Response(status=407)

    proxy = web.ServerRunner(web.Server(refuse))
    await proxy.setup()
    await web.TCPSite(proxy, "127.0.0.1", 0).start()
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.addresses[0][1]}")
    monkeypatch.setenv("no_proxy", "other.invalid")
    try:
        async with OpenAIAdapter(LLMConfig(base_url="https://model.invalid/v1")) as adapter:
            with pytest.raises(Misconfigured, match=r"407.*HTTPS_PROXY"):
                await adapter.complete("Hello")
    finally:
        await proxy.cleanup()


@pytest.mark.parametrize(
    ("provider", "fault"),
    [
        ("openai", events({"choices": [{"delta": {"content": "{}"}}]})),
        ("openai", events({"choices": [{"delta": {"content": "{}"}}]}, {"error": {"code": 502, "message": "Gone"}})),
        ("anthropic", events({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})),
        ("ollama", Raw(200, '{"message": {"content": "{}"}, "done": false}\n{"error": "the runner stopped"}\n')),
        ("ollama", Raw(200, '{"message": {"content": "{}"}}\n{"mess', {"Content-Type": "application/x-ndjson"})),
    ],
)
async def test_a_stream_that_fails_or_breaks_off_is_never_taken_for_a_reply(provider, fault):
    [extraction], _ = await extract(ModelServer(fault), INES, provider=provider)
    assert names(extraction) == ["Ines", "Orbel"]


async def test_a_text_that_crashes_the_server_is_a_dead_letter_after_a_few_outages_and_no_other_is(no_context):
    failures_left, crashes = 0, 0

    async def fragile(call):
        nonlocal failures_left, crashes
        if not failures_left and "Poison." in call.texts:
            failures_left, crashes = 25, crashes + 1
        await asyncio.sleep(0.002)
        if failures_left:
            # Probes bring it back sooner, to keep the test short.
            failures_left = max(0, failures_left - (1 if call.texts else 13))
            return DROP
        return None

    others = [{"content": INES, "group_id": f"g{number}"} for number in range(3)]
    async with ModelServer(rule=fragile) as server, served(server) as runner:
        await send_all(runner, [INES, "Poison.", INES, *others])
        extractions, [letter] = await outcomes(runner)
    assert (len(extractions), letter["record_id"], code(letter)) == (5, "f1", "MODEL_UNAVAILABLE")
    assert "went down each time" in letter["error"]["message"]
    assert crashes <= 6


def test_an_adapter_with_another_model_has_another_name():
    class Mine(MockLLMAdapter):
        def __init__(self, model):
            self.model = model

    adapters = [Mine("a"), Mine("b"), OpenAIAdapter(LLMConfig(model="a")), OpenAIAdapter(LLMConfig(model="b"))]
    assert [Gateway.build(ModelOptions(), adapter).model for adapter in adapters] == [
        "custom:Mine/a",
        "custom:Mine/b",
        "custom:OpenAIAdapter/a",
        "custom:OpenAIAdapter/b",
    ]


async def test_reasoning_that_is_counted_only_in_the_total_is_output():
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 410}
    [extraction], _ = await extract(
        ModelServer(Raw(200, {"choices": [{"message": {"content": NOTHING}}], "usage": usage})), INES
    )
    counted = extraction["provenance"]["usage"]
    assert (counted["output_tokens"], counted["reasoning_tokens"]) == (310, 300)


@pytest.mark.parametrize("provider", ["openai", "anthropic", "ollama"])
async def test_the_official_sdk_takes_our_streaming_request_and_reads_the_same_reply_from_the_stream(provider):
    server = ModelServer()
    [extraction], _ = await extract(server, INES, provider=provider)
    [call] = server.calls
    async with server:
        text, counts = await READ_WITH_SDK[provider](server.settings(provider)["base_url"], call.body)
    usage = extraction["provenance"]["usage"]
    assert (text, counts) == (reply_to(call.prompt), (usage["input_tokens"], usage["output_tokens"]))


async def test_a_schema_beyond_the_providers_limits_is_left_to_the_prompt():
    refusal = failure(400, "Schema is too complex for compilation.")
    server = ModelServer(rule=lambda call: refusal if call.schema else None)
    [extraction], _ = await extract(server, INES, provider="anthropic")
    assert names(extraction) == ["Ines", "Orbel"]
