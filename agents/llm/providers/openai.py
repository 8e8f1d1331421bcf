"""OpenAI's chat completions, and servers that speak the same protocol."""

from typing import Any, ClassVar

from factmill.agents.llm.adapter import Prompt, Reply
from factmill.agents.llm.errors import CutOff, Refused, Unavailable
from factmill.agents.llm.providers.base import Provider, chat_messages, count
from factmill.agents.llm.providers.quirks import Dialect
from factmill.agents.llm.providers.streaming import Transcript
from factmill.schemas import Usage

# Where reasoning can only be switched on or off, these levels switch it off.
LEAST_EFFORTS = ("none", "minimal", "low")
_UNFINISHED = {
    "length": (CutOff, "the reply reached max_tokens"),
    "model_length": (CutOff, "the reply reached the end of the model's context"),
    "content_filter": (Refused, "the provider's content filter stopped the reply"),
    "error": (Unavailable, "the server failed during the reply"),
    "abort": (Unavailable, "the server abandoned the reply"),
}


class _Chunks(Transcript):
    def __init__(self) -> None:
        super().__init__()
        self._refusal = ""
        self._finish_reason: str | None = None
        self._usage: Any = None

    def add(self, event: dict[str, Any]) -> None:
        self._usage = event.get("usage") or self._usage
        for choice in event.get("choices") or ():
            delta = choice.get("delta") or choice.get("message") or {}
            self.text.add(_text(delta))
            if isinstance(reasoning := delta.get("reasoning") or delta.get("reasoning_content"), str):
                self.reasoning.add(reasoning)
            self._refusal += delta.get("refusal") or ""
            if reason := choice.get("finish_reason"):
                self._finish_reason, self.is_complete = reason, True

    def answer(self) -> dict[str, Any]:
        message = {"content": str(self.text), "refusal": self._refusal}
        return {"choices": [{"message": message, "finish_reason": self._finish_reason}], "usage": self._usage}


class OpenAIAdapter(Provider):
    default_url = "https://api.openai.com/v1"
    key_variable: ClassVar[str | None] = "OPENAI_API_KEY"

    def _first_dialect(self, url_has_version: bool) -> Dialect:
        # Some compatible servers ignore the newer name, and would then reply without limit.
        return Dialect("/chat/completions", token_field="max_completion_tokens" if self._is_official else "max_tokens")

    def _request(self, prompt: Prompt, dialect: Dialect, temperature: float, max_tokens: int) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.config.model,
            "messages": chat_messages(prompt, dialect),
            dialect.token_field: max_tokens,
        }
        if dialect.stream:
            body["stream"] = True
            if dialect.stream_usage:
                body["stream_options"] = {"include_usage": True}
        if effort := self._effort(dialect):
            if dialect.effort == "level":
                body["reasoning_effort"] = effort
            elif effort in LEAST_EFFORTS:
                body["reasoning_effort"] = "none"
        if dialect.temperature:
            body["temperature"] = temperature
        if prompt.schema and dialect.output == "schema":
            strict = {"name": prompt.schema_name, "schema": prompt.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": strict}
        elif prompt.schema and dialect.output == "json":
            body["response_format"] = {"type": "json_object"}
        return body

    def _transcript(self, dialect: Dialect) -> Transcript:
        return _Chunks()

    def _reply(self, answer: dict[str, Any]) -> Reply:
        choice, spent = answer["choices"][0], answer.get("usage")
        read, written = count(spent, "prompt_tokens"), count(spent, "completion_tokens")
        # Gemini charges for reasoning as output, but counts it only in the total.
        hidden = max(0, count(spent, "total_tokens") - read - written) if read else 0
        usage = Usage(
            input_tokens=read,
            output_tokens=written + hidden,
            cached_tokens=count(spent, "prompt_tokens_details", "cached_tokens"),
            reasoning_tokens=count(spent, "completion_tokens_details", "reasoning_tokens") or hidden,
        )
        # Gemini adds the filter's name after a colon, and then gives no message.
        unfinished = _UNFINISHED.get(str(choice.get("finish_reason")).partition(":")[0].lower())
        message = (choice.get("message") or {}) if unfinished else choice["message"]
        if refusal := message.get("refusal"):
            raise Refused("the model refused", detail=self._detail(str(refusal)), usage=usage)
        if unfinished:
            raise unfinished[0](unfinished[1], usage=usage, partial=_text(message))
        return Reply(_text(message), usage)


def _text(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part.get("type") == "text")
