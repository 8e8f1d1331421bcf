"""Requests and replies are checked against the official SDKs' own types."""

import subprocess
import sys
import time
from email.utils import formatdate

import pytest
from pydantic import TypeAdapter, ValidationError

from factmill.agents.llm import (
    AnthropicAdapter,
    LLMAdapter,
    LLMConfig,
    LLMError,
    Misconfigured,
    OllamaAdapter,
    OpenAIAdapter,
    Prompt,
    Refused,
)
from factmill.agents.llm.errors import CutOff, TooLong, UnusableReply
from factmill.agents.llm.options import ModelOptions
from factmill.agents.llm.providers.quirks import asked_wait
from factmill.schemas import Usage
from tests.support.model_server import ModelServer, Raw, failure
from tests.support.reply_schema import REPLY_SCHEMA
from tests.support.served import extract, names

PROMPT = Prompt("Reply in JSON.", "Ínes 🐝", REPLY_SCHEMA, "extraction")
ADAPTERS = {"openai": OpenAIAdapter, "anthropic": AnthropicAdapter, "ollama": OllamaAdapter}


async def chat(server, provider, prompt=PROMPT, **config):
    async with server:
        config = {"base_url": server.settings(provider)["base_url"]} | config
        async with ADAPTERS[provider](LLMConfig(provider, "fake", **config)) as adapter:
            return await adapter.chat(prompt, temperature=0.2, max_tokens=99, timeout_seconds=30)


def as_the_sdk_reads(kind, body):
    """The body less any field that the type does not have. Raises if a field is wrong."""
    adapter = TypeAdapter(kind)

    def unfold(value):
        # The SDKs' `Iterable` fields are checked only as they are consumed.
        if isinstance(value, dict):
            return {name: unfold(field) for name, field in value.items()}
        return value if isinstance(value, str) or not hasattr(value, "__iter__") else [unfold(v) for v in value]

    return unfold(adapter.validate_python(body))


def anthropic_message(stop_reason):
    from anthropic.types import Message

    thinking = {"type": "thinking", "thinking": "{no}", "signature": "s"}
    usage = {"input_tokens": 10, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 20, "output_tokens": 9}
    message = Message(
        id="m",
        type="message",
        role="assistant",
        model="fake",
        content=[thinking, {"type": "text", "text": "{}"}],
        stop_reason="end_turn",
        usage=usage | {"output_tokens_details": {"thinking_tokens": 4}},
    )
    return Raw(200, message.model_dump(mode="json") | {"stop_reason": stop_reason})


async def test_openai_matches_its_sdk():
    from openai.types.chat import ChatCompletion
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "{}", "reasoning": "x"}}
    usage = {"prompt_tokens": 100, "completion_tokens": 9, "total_tokens": 109}
    details = {"prompt_tokens_details": {"cached_tokens": 70}, "completion_tokens_details": {"reasoning_tokens": 4}}
    answer = ChatCompletion(
        id="c", object="chat.completion", created=0, model="fake", choices=[choice], usage=usage | details
    )
    server = ModelServer(Raw(200, answer.model_dump(mode="json")))
    reply = await chat(server, "openai", api_key="k")

    [call] = server.calls
    assert as_the_sdk_reads(CompletionCreateParamsNonStreaming, call.body) == call.body
    assert (call.path, call.headers["Authorization"], call.schema) == ("/v1/chat/completions", "Bearer k", REPLY_SCHEMA)
    assert call.body["response_format"]["json_schema"]["strict"] is True
    assert reply.text == "{}"
    assert reply.usage == Usage(input_tokens=100, output_tokens=9, cached_tokens=70, reasoning_tokens=4)


async def test_anthropic_matches_its_sdk():
    from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

    server = ModelServer(anthropic_message("end_turn"))
    reply = await chat(server, "anthropic", api_key="k")

    [call] = server.calls
    assert as_the_sdk_reads(MessageCreateParamsNonStreaming, call.body) == call.body
    assert (call.path, call.headers["x-api-key"], call.schema) == ("/v1/messages", "k", REPLY_SCHEMA)
    assert call.headers["anthropic-version"] == "2023-06-01"
    assert call.body["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert reply.text == "{}"
    assert reply.usage == Usage(input_tokens=100, output_tokens=9, cached_tokens=70, reasoning_tokens=4)


async def test_ollama_matches_its_sdk():
    from ollama import ChatResponse, Message, Options
    from ollama._types import ChatRequest

    message = Message(role="assistant", content="{}", thinking="{no}")
    answer = ChatResponse(
        model="fake", message=message, done=True, done_reason="stop", prompt_eval_count=100, eval_count=9
    )
    server = ModelServer(Raw(200, answer.model_dump(mode="json")))
    reply = await chat(server, "ollama")

    [call] = server.calls
    # The server has two switches against silent trimming that its SDK does not.
    known = ChatRequest(**call.body).model_dump(exclude_none=True)
    assert known | {"truncate": False, "shift": False} == call.body
    options = Options(**call.body["options"])
    assert (options.temperature, options.num_predict, options.num_ctx) == (0.2, 99, 16_384)
    assert (call.path, call.schema) == ("/api/chat", REPLY_SCHEMA)
    assert (reply.text, reply.usage) == ("{}", Usage(input_tokens=100, output_tokens=9))


@pytest.mark.parametrize(
    ("reason", "error"),
    [
        ("max_tokens", CutOff),
        ("model_context_window_exceeded", TooLong),
        ("refusal", Refused),
        ("schema_enforcement_failed", UnusableReply),
        ("something_new", UnusableReply),
    ],
)
async def test_anthropics_other_stop_reasons_are_failures_that_still_cost(reason, error):
    with pytest.raises(error) as raised:
        await chat(ModelServer(anthropic_message(reason)), "anthropic")
    assert raised.value.usage.output_tokens == 9


async def test_ollama_is_never_sent_more_than_its_context_holds():
    server = ModelServer()
    text = " ".join(f"Guest{number} works at Orbel." for number in range(300))
    [extraction], _ = await extract(server, text, provider="ollama", context_window=3000)
    assert len(extraction["relations"]) == 300
    assert all(len(call.prompt) / 3 < 3000 for call in server.calls)


@pytest.mark.parametrize(
    ("provider", "field", "calls"),
    [("openai", "response_format", 4), ("anthropic", "output_config", 3), ("ollama", "format", 4)],
)
async def test_a_server_without_structured_output_is_asked_by_prompt_alone(provider, field, calls):
    server = ModelServer(rule=lambda call: failure(400, f"{field} is not supported") if field in call.body else None)
    texts = ["Ines works at Orbel."] * 2
    extractions, _ = await extract(server, *texts, provider=provider, batch_size=1, concurrency=1)
    assert [names(extraction) for extraction in extractions] == [["Ines", "Orbel"]] * 2
    assert len(server.calls) <= calls + 1
    assert field not in server.calls[-1].body
    assert field not in server.calls[-2].body


async def test_an_error_that_only_echoes_a_record_changes_nothing_for_later_calls():
    text = "The temperature and the format."
    server = ModelServer(rule=lambda call: failure(400, f"Cannot take: {text}") if text in call.texts else None)
    extractions, letters = await extract(server, text, "Hello.", batch_size=1, concurrency=1)
    assert (len(extractions), len(letters)) == (1, 1)
    assert (server.calls[-1].schema, server.calls[-1].body["temperature"]) == (REPLY_SCHEMA, 0.2)


@pytest.mark.parametrize("provider", ["openai", "ollama"])
async def test_a_base_url_that_lacks_v1_is_completed(provider):
    server = ModelServer(rule=lambda call: "{}" if call.path == "/v1/chat/completions" else Raw(404))
    async with server, ADAPTERS[provider](LLMConfig(provider, "fake", base_url=server.url)) as adapter:
        assert isinstance(adapter, LLMAdapter)
        assert await adapter.complete("Hello") == "{}"


@pytest.mark.parametrize("provider", ADAPTERS)
async def test_a_providers_own_key_never_goes_to_another_address(provider, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, "kept-secret")
    server = ModelServer()
    await chat(server, provider)
    assert "kept-secret" not in str(server.calls[0].headers)


@pytest.mark.parametrize(("provider", "header"), [("openai", "Authorization"), ("anthropic", "x-api-key")])
async def test_the_providers_own_address_needs_a_key_and_takes_the_usual_variable(provider, header, monkeypatch):
    kind = ADAPTERS[provider]
    async with ModelServer() as server:
        monkeypatch.setattr(kind, "default_url", server.url)
        with pytest.raises(Misconfigured, match=kind.key_variable):
            await kind(LLMConfig(model="fake")).complete("Hello")
        monkeypatch.setenv(kind.key_variable, "usual\n")
        async with kind(LLMConfig(model="fake")) as adapter:
            await adapter.complete("Hello")
    assert [call.headers[header].split()[-1] for call in server.calls] == ["usual"]


async def test_a_proxy_is_used_for_all_but_loopback(monkeypatch):
    async with ModelServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "other.invalid")
        direct = ModelServer()
        await chat(direct, "openai")
        await chat(ModelServer(), "openai", base_url="http://model.invalid/v1")
    assert ([call.headers["Host"] for call in proxy.calls], len(direct.calls)) == (["model.invalid"], 1)


async def test_a_key_that_cannot_be_a_header_is_a_set_up_fault():
    with pytest.raises(LLMError, match="FACTMILL_API_KEY") as raised:
        await chat(ModelServer(), "openai", api_key="two\nlines")
    assert "lines" not in str(raised.value)


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://host", "http://", "http://host:port"])
def test_a_base_url_must_be_a_web_address(url):
    with pytest.raises(ValidationError, match="an address such as"):
        ModelOptions(base_url=url)


def test_the_servers_wait_is_read_in_each_form():
    assert asked_wait({"retry-after-ms": "1500", "retry-after": "9"}) == 1.5
    assert asked_wait({"retry-after-ms": "soon", "retry-after": "9"}) == 9
    assert asked_wait({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) == pytest.approx(3600, abs=100)
    assert [asked_wait({"retry-after": value}) for value in ("-1", "nan", "never")] == [0, None, None]


def test_the_settings_load_no_http_library():
    script = "import sys, factmill.agents.config; sys.exit(bool({'httpx', 'aiohttp'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
