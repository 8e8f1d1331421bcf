"""What a language model looks like to factmill."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Any, Protocol, runtime_checkable

from factmill.schemas import Usage

_NOTHING = '{"entities":[],"relations":[],"claims":[]}'


@runtime_checkable
class LLMAdapter(Protocol):
    async def complete(
        self, prompt: str, *, temperature: float = 0.2, max_tokens: int = 4096, timeout_seconds: float = 30.0
    ) -> str: ...


@dataclass(frozen=True)
class LLMConfig:
    provider: str = "openai"
    model: str = ""
    api_key: str | None = field(default=None, repr=False)
    base_url: str | None = None
    temperature: float = 0.2
    max_tokens: int = 4096
    timeout_seconds: float = 30.0
    # Only Ollama is told this.
    context_window: int = 16_384
    # None leaves it to the provider.
    reasoning_effort: str | None = None


@dataclass(frozen=True)
class Prompt:
    """`system` is the same from call to call, so that providers can cache it. Users' text goes in `user`."""

    system: str
    user: str
    schema: dict[str, Any] | None = None
    schema_name: str = "reply"
    # For telemetry. They are not sent to the model, and hold no user's text.
    tags: Mapping[str, str] = field(default_factory=dict, compare=False)

    @property
    def text(self) -> str:
        return f"{self.system}\n\n{self.user}" if self.system else self.user

    @cached_property
    def hash(self) -> str:
        return sha256(self.text.encode()).hexdigest()[:16]


def estimate_tokens(prompt: Prompt) -> int:
    """The input tokens of a call, roughly: a quarter of the prompt's and the schema's characters."""
    return math.ceil((len(prompt.text) + (len(json.dumps(prompt.schema)) if prompt.schema else 0)) / 4)


@dataclass(frozen=True)
class Reply:
    text: str
    usage: Usage = field(default_factory=Usage)


# Set by the gateway for the length of a call. Providers stream only when someone listens.
progress_listener: ContextVar[Callable[[int], None] | None] = ContextVar("progress_listener", default=None)


def report_progress(characters: int) -> None:
    """Call this from `ChatModel.chat` as output arrives, so that a slow reply is not taken for a hung one."""
    if listener := progress_listener.get():
        listener(characters)


class ChatModel(ABC):
    """The interface that every call goes through. Unlike an `LLMAdapter`, it takes a reply schema and reports usage."""

    # True if `chat` calls `report_progress`. It is then timed by its silences, unless a setting says otherwise.
    reports_progress: bool = False

    @abstractmethod
    async def chat(self, prompt: Prompt, *, temperature: float, max_tokens: int, timeout_seconds: float) -> Reply:
        """Makes one attempt. Raises LLMError."""

    @abstractmethod
    async def aclose(self) -> None: ...

    async def complete(
        self, prompt: str, *, temperature: float = 0.2, max_tokens: int = 4096, timeout_seconds: float = 30.0
    ) -> str:
        reply = await self.chat(
            Prompt("", prompt),
            temperature=temperature,
            max_tokens=max_tokens,
            timeout_seconds=timeout_seconds,
        )
        return reply.text


class _TextModel(ChatModel):
    """An `LLMAdapter` behind the one interface. It gets no schema, reports no usage, and stays its owner's to close."""

    def __init__(self, llm: LLMAdapter) -> None:
        self._llm = llm

    async def chat(self, prompt: Prompt, *, temperature: float, max_tokens: int, timeout_seconds: float) -> Reply:
        text = await self._llm.complete(
            prompt.text, temperature=temperature, max_tokens=max_tokens, timeout_seconds=timeout_seconds
        )
        return Reply(text if isinstance(text, str) else "")

    async def aclose(self) -> None:
        pass


def as_chat_model(llm: LLMAdapter) -> ChatModel:
    return llm if isinstance(llm, ChatModel) else _TextModel(llm)


async def converse(llm: LLMAdapter, prompt: Prompt, config: LLMConfig) -> Reply:
    """One attempt, with no retries or limits."""
    return await as_chat_model(llm).chat(
        prompt, temperature=config.temperature, max_tokens=config.max_tokens, timeout_seconds=config.timeout_seconds
    )


class MockLLMAdapter:
    """Answers from a function of the prompt, or from a list whose last item repeats. Exceptions are raised."""

    def __init__(self, responses: str | Sequence[str | Exception] | Callable[[str], str] = _NOTHING) -> None:
        self._responses = [responses] if isinstance(responses, str) else responses
        self.prompts: list[str] = []

    async def complete(
        self, prompt: str, *, temperature: float = 0.2, max_tokens: int = 4096, timeout_seconds: float = 30.0
    ) -> str:
        self.prompts.append(prompt)
        if callable(self._responses):
            return self._responses(prompt)
        response = self._responses[min(len(self.prompts), len(self._responses)) - 1]
        if isinstance(response, Exception):
            raise response
        return response
