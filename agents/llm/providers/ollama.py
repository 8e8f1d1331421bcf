"""Ollama's own chat API, which unlike its OpenAI-compatible one lets a request set the context's size."""

from typing import Any

from factmill.agents.llm.adapter import Prompt, Reply
from factmill.agents.llm.errors import CutOff, TooLong, Unavailable
from factmill.agents.llm.providers.base import chat_messages, count
from factmill.agents.llm.providers.openai import LEAST_EFFORTS, OpenAIAdapter
from factmill.agents.llm.providers.quirks import Dialect
from factmill.agents.llm.providers.streaming import Transcript
from factmill.schemas import Usage

_NATIVE = "/api/chat"
# Fewer than any script needs, so that the estimate errs towards splitting.
_BYTES_PER_TOKEN = 3
_LEVELS = {"minimal": "low", "xhigh": "high", "max": "high"}


class _Lines(Transcript):
    def __init__(self) -> None:
        super().__init__()
        self._last: dict[str, Any] = {}

    def add(self, event: dict[str, Any]) -> None:
        message = event.get("message") or {}
        self.text.add(message.get("content"))
        self.reasoning.add(message.get("thinking"))
        self._last, self.is_complete = event, bool(event.get("done"))

    def answer(self) -> dict[str, Any]:
        return self._last | {"message": {"content": str(self.text)}}


class OllamaAdapter(OpenAIAdapter):
    """A base URL that ends in `/v1` selects the compatible API, and the server's own context size."""

    default_url = "http://127.0.0.1:11434"
    key_variable = None
    if_unreachable = "Start Ollama with `ollama serve`, or set FACTMILL_BASE_URL to where it runs."
    if_no_model = "Fetch the model with `ollama pull`, or check its name in FACTMILL_MODEL against `ollama list`."

    def _first_dialect(self, url_has_version: bool) -> Dialect:
        return Dialect("/chat/completions" if url_has_version else _NATIVE)

    def _request(self, prompt: Prompt, dialect: Dialect, temperature: float, max_tokens: int) -> dict[str, Any]:
        if dialect.path != _NATIVE:
            return super()._request(prompt, dialect, temperature, max_tokens)
        window = self.config.context_window
        # Older servers ignore `truncate`, and drop the prompt's start without a word.
        if len(prompt.text.encode()) / _BYTES_PER_TOKEN + min(max_tokens, window // 4) > window:
            raise TooLong(f"the prompt does not fit context_window, which is {window:,} tokens")
        body: dict[str, Any] = {
            "model": self.config.model,
            "messages": chat_messages(prompt, dialect),
            "stream": dialect.stream,
            "truncate": False,
            "shift": False,
            "options": {"temperature": temperature, "num_predict": max_tokens, "num_ctx": window},
        }
        if effort := self._effort(dialect):
            has_levels = dialect.effort == "level" and effort != "none"
            body["think"] = _LEVELS.get(effort, effort) if has_levels else effort not in LEAST_EFFORTS
        if prompt.schema and dialect.output != "text":
            body["format"] = prompt.schema if dialect.output == "schema" else "json"
        return body

    def _transcript(self, dialect: Dialect) -> Transcript:
        return _Lines() if dialect.path == _NATIVE else super()._transcript(dialect)

    def _reply(self, answer: dict[str, Any]) -> Reply:
        if "choices" in answer:
            return super()._reply(answer)
        # `join` raises TypeError for content that is not text, which `chat` reports as no chat reply.
        text = "".join([answer["message"].get("content") or ""])
        usage = Usage(input_tokens=count(answer, "prompt_eval_count"), output_tokens=count(answer, "eval_count"))
        if usage.input_tokens + usage.output_tokens >= self.config.context_window:
            raise TooLong("the prompt and the reply filled context_window", usage=usage)
        if answer.get("done_reason") == "length":
            raise CutOff("the reply reached max_tokens", usage=usage, partial=text)
        if answer.get("done") is False:
            raise Unavailable("the server abandoned the reply", usage=usage)
        return Reply(text, usage)
