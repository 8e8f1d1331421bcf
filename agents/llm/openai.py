"""OpenAI's chat completions, and servers that speak the same protocol."""

from typing import Any, ClassVar

from factmill.agents.llm.adapter import Prompt, Reply
from factmill.agents.llm.errors import CutOff, Refused, Unavailable
from factmill.agents.llm.provider import Provider, chat_messages, count
from factmill.agents.llm.quirks import Dialect
from factmill.schemas import Usage

_UNFINISHED = {
    "length": (CutOff, "the reply reached max_tokens"),
    "model_length": (CutOff, "the reply reached the end of the model's context"),
    "content_filter": (Refused, "the provider's content filter stopped the reply"),
    "error": (Unavailable, "the server failed during the reply"),
    "abort": (Unavailable, "the server abandoned the reply"),
}


class OpenAIAdapter(Provider):
    default_url = "https://api.openai.com/v1"
    key_variable: ClassVar[str | None] = "OPENAI_API_KEY"

    def _first_dialect(self, url_has_version: bool) -> Dialect:
        # Some compatible servers ignore the newer name, and would then reply without limit.
        return Dialect("/chat/completions", token_field="max_completion_tokens" if self._is_official else "max_tokens")

    def _request(self, prompt: Prompt, dialect: Dialect, temperature: float, max_tokens: int) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._config.model,
            "messages": chat_messages(prompt, dialect),
            dialect.token_field: max_tokens,
        }
        if dialect.temperature:
            body["temperature"] = temperature
        if prompt.schema and dialect.output == "schema":
            strict = {"name": prompt.schema_name, "schema": prompt.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": strict}
        elif prompt.schema and dialect.output == "json":
            body["response_format"] = {"type": "json_object"}
        return body

    def _reply(self, answer: dict[str, Any]) -> Reply:
        choice, spent = answer["choices"][0], answer.get("usage")
        usage = Usage(
            input_tokens=count(spent, "prompt_tokens"),
            output_tokens=count(spent, "completion_tokens"),
            cached_tokens=count(spent, "prompt_tokens_details", "cached_tokens"),
            reasoning_tokens=count(spent, "completion_tokens_details", "reasoning_tokens"),
        )
        if refusal := choice["message"].get("refusal"):
            raise Refused("the model refused", detail=self._detail(str(refusal)), usage=usage)
        content = choice["message"].get("content") or ""
        if not isinstance(content, str):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        if unfinished := _UNFINISHED.get(choice.get("finish_reason")):
            raise unfinished[0](unfinished[1], usage=usage, partial=content)
        return Reply(content, usage)
