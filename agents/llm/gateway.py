"""The one way from an agent to a language model."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, Self, TypeVar

from tenacity import AsyncRetrying, retry_if_not_exception_type, stop_after_attempt, wait_random_exponential

from factmill.agents.llm.adapter import ChatModel, LLMAdapter, LLMConfig, Prompt, Reply
from factmill.agents.llm.errors import LLMError, Misconfigured
from factmill.agents.llm.openai import OpenAIAdapter
from factmill.agents.llm.options import ModelOptions
from factmill.schemas import ErrorCode, RecordError, SetupError, Usage

ItemT = TypeVar("ItemT")
ValueT = TypeVar("ValueT")

_ATTEMPTS = 4


@dataclass(frozen=True)
class Answered(Generic[ValueT]):
    value: ValueT
    usage: Usage
    prompt_hash: str


@dataclass
class Tally:
    """What the gateway has done since it was made. The worker's status and metrics read this."""

    calls: int = 0
    usage: Usage = field(default_factory=Usage)
    # Why calls are being held back, with no users' text in it; None while they flow.
    hold: str | None = None


class Gateway:
    def __init__(self, llm: LLMAdapter, config: LLMConfig, options: ModelOptions) -> None:
        self._llm = llm
        self._config = config
        self._slots = asyncio.Semaphore(options.concurrency)
        self.model = f"{config.provider}:{config.model}"
        self.tally = Tally()

    @classmethod
    def build(cls, options: ModelOptions, llm: LLMAdapter | None = None) -> Self:
        provider, _, model = options.model.partition(":")
        key = options.api_key.get_secret_value() if options.api_key else None
        config = LLMConfig(
            provider,
            model,
            key,
            options.base_url,
            options.temperature,
            options.max_tokens,
            options.timeout_seconds,
        )
        return cls(llm or OpenAIAdapter(config), config, options)

    async def ask(
        self,
        items: Sequence[ItemT],
        render: Callable[[Sequence[ItemT]], Prompt],
        parse: Callable[[str, Sequence[ItemT]], Sequence[ValueT]],
        *,
        group_id: str,
        review: Callable[[ValueT], Sequence[str]] | None = None,
    ) -> list[Answered[ValueT] | RecordError]:
        """Puts the items in one prompt and returns an answer or an error for each.

        `parse` gets the reply's JSON text and raises ValueError, with the reason, for a wrong shape. `review`
        lists what is wrong with a well-formed answer. Either earns one guided re-prompt; an answer that
        `review` still faults is returned all the same. A batch that fails is asked again item by item.
        """
        prompt, spent = render(items), Usage()
        try:
            for last in (False, True):
                reply = await self._call(prompt)
                spent += reply.usage
                try:
                    values = parse(reply.text.strip().removeprefix("```json").strip("`"), items)
                except ValueError as error:
                    problems = [str(error)]
                else:
                    problems = [problem for value in values for problem in review(value)] if review else []
                    if last or not problems:
                        shares = zip(values, spent.split(len(items)), strict=True)
                        return [Answered(value, usage, prompt.hash) for value, usage in shares]
                prompt = replace(prompt, user=f"{prompt.user}\n\nYour last reply was refused: {'; '.join(problems)}")
            raise RecordError(ErrorCode.MODEL_INVALID_REPLY, "; ".join(problems), attempts=2)
        except RecordError as error:
            if len(items) == 1:
                return [error]
        alone = (self.ask([item], render, parse, group_id=group_id, review=review) for item in items)
        return [answers[0] for answers in await asyncio.gather(*alone)]

    async def _call(self, prompt: Prompt) -> Reply:
        retrying = AsyncRetrying(
            stop=stop_after_attempt(_ATTEMPTS),
            wait=wait_random_exponential(0.5, 20),
            retry=retry_if_not_exception_type((Misconfigured, asyncio.CancelledError)),
            reraise=True,
        )
        try:
            reply: Reply = await retrying(self._attempt, prompt)
        except Misconfigured as error:
            raise SetupError(str(error)) from None
        except LLMError as error:
            raise RecordError(ErrorCode.MODEL_UNAVAILABLE, str(error), attempts=_ATTEMPTS) from None
        self.tally.usage += reply.usage
        return reply

    async def _attempt(self, prompt: Prompt) -> Reply:
        config = self._config
        async with self._slots:
            self.tally.calls += 1
            if isinstance(self._llm, ChatModel):
                return await self._llm.chat(
                    prompt,
                    temperature=config.temperature,
                    max_tokens=config.max_tokens,
                    timeout_seconds=config.timeout_seconds,
                )
            return Reply(
                await self._llm.complete(
                    prompt.text,
                    temperature=config.temperature,
                    max_tokens=config.max_tokens,
                    timeout_seconds=config.timeout_seconds,
                )
            )

    async def aclose(self) -> None:
        if isinstance(self._llm, ChatModel):
            await self._llm.aclose()
