"""Anthropic's messages."""

from typing import Any

from factmill.agents.llm.adapter import Prompt, Reply
from factmill.agents.llm.errors import CutOff, Refused, TooLong, UnusableReply
from factmill.agents.llm.providers.base import Provider, count
from factmill.agents.llm.providers.quirks import Dialect
from factmill.agents.llm.providers.streaming import Transcript
from factmill.schemas import Usage

_FINISHED = ("end_turn", "stop_sequence")
_UNFINISHED = {
    "max_tokens": (CutOff, "the reply reached max_tokens"),
    "model_context_window_exceeded": (TooLong, "the reply reached the end of the model's context"),
    "refusal": (Refused, "the model refused"),
    "schema_enforcement_failed": (UnusableReply, "the reply could not be held to the schema"),
}


class _Events(Transcript):
    def __init__(self) -> None:
        super().__init__()
        self._usage: dict[str, Any] = {}
        self._stop_reason: str | None = None

    def add(self, event: dict[str, Any]) -> None:
        part = event.get("delta") or event.get("content_block") or event.get("message") or {}
        self.text.add(part.get("text"))
        self.reasoning.add(part.get("thinking"))
        # Counts are running totals, and a later event may leave out the ones that have not changed.
        counts = event.get("usage") or part.get("usage") or {}
        self._usage |= {name: value for name, value in counts.items() if value is not None}
        if reason := part.get("stop_reason"):
            self._stop_reason, self.is_complete = reason, True

    def answer(self) -> dict[str, Any]:
        content = [{"type": "text", "text": str(self.text)}]
        return {"content": content, "usage": self._usage, "stop_reason": self._stop_reason}


class AnthropicAdapter(Provider):
    """Sends no temperature: the API's current request type has no sampling settings."""

    default_url = "https://api.anthropic.com"
    key_variable = "ANTHROPIC_API_KEY"

    def _first_dialect(self, url_has_version: bool) -> Dialect:
        return Dialect("/messages" if url_has_version else "/v1/messages", temperature=False)

    def _headers(self, key: str) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})

    def _request(self, prompt: Prompt, dialect: Dialect, temperature: float, max_tokens: int) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.config.model,
            "max_tokens": max_tokens,
            "messages": [{"role": "user", "content": prompt.user}],
        }
        if prompt.system:
            cached = {"cache_control": {"type": "ephemeral"}} if dialect.cache_marks else {}
            body["system"] = [{"type": "text", "text": prompt.system, **cached}]
        if prompt.schema and dialect.output == "schema":
            body["output_config"] = {"format": {"type": "json_schema", "schema": prompt.schema}}
        if effort := self._effort(dialect):
            body.setdefault("output_config", {})["effort"] = "low" if effort in ("none", "minimal") else effort
        if dialect.stream:
            body["stream"] = True
        return body

    def _transcript(self, dialect: Dialect) -> Transcript:
        return _Events()

    def _reply(self, answer: dict[str, Any]) -> Reply:
        text = "".join(block["text"] for block in answer["content"] if block["type"] == "text")
        spent = answer.get("usage")
        cached = count(spent, "cache_read_input_tokens")
        usage = Usage(
            # Anthropic counts cached input apart; the other providers include it.
            input_tokens=count(spent, "input_tokens") + count(spent, "cache_creation_input_tokens") + cached,
            output_tokens=count(spent, "output_tokens"),
            cached_tokens=cached,
            reasoning_tokens=count(spent, "output_tokens_details", "thinking_tokens"),
        )
        if (reason := answer.get("stop_reason")) not in _FINISHED:
            kind, message = _UNFINISHED.get(str(reason), (UnusableReply, "the reply stopped for an unknown reason"))
            raise kind(message, usage=usage, partial=text)
        return Reply(text, usage)
