"""The one way from an agent to a language model."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

from factmill.agents.llm.adapter import ChatModel, LLMAdapter, LLMConfig, Prompt, as_chat_model
from factmill.agents.llm.calls import retrying
from factmill.agents.llm.calls.admission import ModelGate
from factmill.agents.llm.calls.attempt import Account, Caller
from factmill.agents.llm.calls.health import ModelHealth
from factmill.agents.llm.calls.retrying import RetryingClient
from factmill.agents.llm.calls.sizing import BatchLimit
from factmill.agents.llm.costs.budgets import GroupBudgets
from factmill.agents.llm.costs.usage import UsageStats
from factmill.agents.llm.errors import (
    CutOff,
    LLMError,
    TimedOut,
    TooLong,
    Unavailable,
    UnusableReply,
    error_code,
)
from factmill.agents.llm.options import ModelOptions
from factmill.agents.llm.providers.registry import CUSTOM, build_adapter, name_of
from factmill.agents.llm.replies.task import Answered, Division, Missing, Parser, Task, guided
from factmill.schemas import RecordError, Usage

__all__ = ["Answered", "Division", "Gateway", "Missing", "UsageStats", "together"]

ItemT = TypeVar("ItemT")
ValueT = TypeVar("ValueT")

_NO_USAGE = Usage()
# A prompt longer than this that times out is more likely too much work than unlucky.
_SLOW_CHARACTERS = 3000
_USUAL_ITEM_BYTES = 500
_DEEPEST_DIVISION = 6


@dataclass(eq=False, slots=True)
class _Case(Generic[ItemT, ValueT]):
    """One item on its way to an answer or a failure."""

    item: ItemT
    account: Account
    outcome: tuple[ValueT, str] | LLMError | None = None


class Gateway:
    def __init__(self, llm: LLMAdapter, config: LLMConfig, options: ModelOptions, *, owns_llm: bool = False) -> None:
        self.model = f"{config.provider}:{config.model}"
        self.stats = UsageStats()
        self._owned = llm if owns_llm and isinstance(llm, ChatModel) else None
        self._caller = Caller(as_chat_model(llm), config, options, self.stats)
        self._client = RetryingClient(self._caller, config, options, self.stats)
        self.traffic = self._caller.traffic
        self.prices = self._caller.prices
        self.gate = ModelGate(GroupBudgets(options, self.stats), self._caller.batches, self.stats)
        # For each type of item.
        self._batch_limits: dict[type, BatchLimit] = defaultdict(BatchLimit)
        self._adapts_batches = options.is_automatic("batch_size")
        self._health = ModelHealth(self._client, self.stats)

    @classmethod
    def build(cls, options: ModelOptions, llm: LLMAdapter | None = None) -> Self:
        """An adapter that is passed in stays the caller's to close."""
        provider, _, model = options.model.partition(":")
        if llm and not model:
            provider, model = CUSTOM, name_of(llm)
        config = LLMConfig(
            provider,
            model,
            options.api_key.get_secret_value() if options.api_key else None,
            options.base_url,
            options.temperature,
            options.max_tokens,
            options.timeout_seconds,
            options.context_window,
            None if options.reasoning_effort == "default" else options.reasoning_effort,
        )
        return cls(llm or build_adapter(config), config, options, owns_llm=llm is None)

    async def ask(
        self,
        items: Sequence[ItemT],
        render: Callable[[Sequence[ItemT]], Prompt],
        parse: Parser[ItemT, ValueT],
        *,
        group_id: str,
        review: Callable[[ValueT], Sequence[str]] | None = None,
        salvage: Parser[ItemT, ValueT] | None = None,
        salvage_loop: Parser[ItemT, ValueT] | None = None,
        divide: Callable[[ItemT], Division[ItemT, ValueT] | None] | None = None,
        canary: ItemT | None = None,
        time_limit: float = math.inf,
        keeps_reply: bool = False,
    ) -> list[Answered[ValueT] | RecordError]:
        """Puts the items in one prompt and returns an answer or an error for each. Raises SetupError.

        - `parse` gets the reply's JSON text. It gives each item a value or `Missing`, and the missing are asked about
          again without the others. It raises ValueError, with the reason, for a wrong shape, which earns one re-prompt.
        - `review` lists what is wrong with a value. The faulted items are asked about once more, with those reasons.
          The second answer stands, faulted or not.
        - `salvage` is `parse` for a reply that was cut off. Its JSON is closed at the cut, so the last entry of each
          open list or object may be incomplete. `salvage_loop` takes its place when the reply was stopped for
          repeating itself, and gets the reply up to the first repeat.
        - `divide` cuts up a single item that is too much for one reply. A batch that fails is asked again in parts.
        - `canary` is an easy item with no user's text in it. A model that fails that too is broken, and work holds.
        - `time_limit` is each item's model time.
        - `keeps_reply` puts an unusable reply in the error's details. Set it only if a prompt holds one record's text:
          the reply may quote it, and forgetting that record erases only its own dead letter.
        """
        task = Task(render, parse, salvage, salvage_loop, review, divide, canary, group_id, time_limit, keeps_reply)
        if canary is not None:
            self._health.task_with_canary = task
        cases: list[_Case[ItemT, ValueT]] = [_Case(item, Account(group_id, time_limit)) for item in items]
        open_cases = cases
        while open_cases:
            before = self._health.counts
            await self._resolve(task, open_cases)
            open_cases = [case for case in open_cases if isinstance(case.outcome, LLMError)]
            if not (open_cases and await self._health.was_broken(task, open_cases[0].item, before)):
                break
            for case in open_cases:
                case.account = Account(group_id, time_limit, usage=case.account.usage)
        return [_conclude(case) for case in cases]

    async def probe(self) -> Unavailable | None:
        """Makes one tiny call, and returns why it failed, if it did. Raises SetupError."""
        return await self._client.probe()

    async def aclose(self) -> None:
        if self._owned:
            await self._owned.aclose()

    async def _resolve(self, task: Task[ItemT, ValueT], cases: Sequence[_Case[ItemT, ValueT]]) -> None:
        """Gives each case an outcome."""
        if len(cases) == 1:
            try:
                cases[0].outcome = await self._answer_one(task, cases[0], cases[0].item, _DEEPEST_DIVISION)
            except LLMError as failure:
                cases[0].outcome = failure
            return
        limit = self._batch_limits[type(cases[0].item)]
        if len(cases) > limit.items:
            size = math.ceil(len(cases) / math.ceil(len(cases) / limit.items))
            await together(self._resolve(task, cases[at : at + size]) for at in range(0, len(cases), size))
            return
        parts, may_be_size = await self._answer_batch(task, cases)
        if not parts:
            limit.note_success(len(cases))
            return
        await together(self._resolve(task, part) for part in parts)
        if self._adapts_batches and may_be_size and not any(isinstance(case.outcome, LLMError) for case in cases):
            limit.note_too_large(len(cases))

    async def _answer_batch(
        self, task: Task[ItemT, ValueT], cases: Sequence[_Case[ItemT, ValueT]]
    ) -> tuple[list[Sequence[_Case[ItemT, ValueT]]], bool]:
        """Returns the parts that are left to ask about, and whether the batch's size may be the reason."""
        # A batch's time and attempts are not its members' fault, so they start afresh if it fails.
        account, items = Account(task.group_id, task.time_limit), [case.item for case in cases]
        try:
            answers = await self._exchange(task, cases, items, task.render(items), account, can_split=True, timeouts=2)
        except CutOff:
            return [cases[: len(cases) // 2], cases[len(cases) // 2 :]], True
        except LLMError as failure:
            for case in cases:
                case.account.outages = min(account.outages, retrying.SUSPECT_OUTAGES)
            return [[case] for case in cases], isinstance(failure, UnusableReply | TimedOut)
        finally:
            if account.usage:
                for case, share in zip(cases, account.usage.split(len(cases)), strict=True):
                    case.account.add(share)
        for case, answer in zip(cases, answers, strict=True):
            case.outcome = answer
        rest = [case for case in cases if case.outcome is None]
        return [rest] if rest else [], 2 * len(rest) > len(cases)

    async def _answer_one(
        self, task: Task[ItemT, ValueT], case: _Case[ItemT, ValueT], item: ItemT, depth: int
    ) -> tuple[ValueT, str]:
        prompt, account = task.render([item]), case.account
        division = task.divide(item) if task.divide and depth else None
        is_long = division is not None and len(prompt.user) > _SLOW_CHARACTERS
        timeouts = 1 if is_long else retrying.ATTEMPTS
        try:
            [answer] = await self._exchange(
                task, [case], [item], prompt, account, can_split=division is not None, timeouts=timeouts
            )
        except (CutOff, TimedOut) as failure:
            if division is None or account.is_out_of_time or (isinstance(failure, TimedOut) and not is_long):
                raise
            # One after another, so that a text that always runs away fails after one descent.
            answers = [await self._answer_one(task, case, part, depth - 1) for part in division.parts]
            return division.join([value for value, _ in answers]), answers[0][1]
        assert answer, "a reply that answers no item is unusable"
        return answer

    async def _exchange(
        self,
        task: Task[ItemT, ValueT],
        cases: Sequence[_Case[ItemT, ValueT]],
        items: Sequence[ItemT],
        prompt: Prompt,
        account: Account,
        *,
        can_split: bool,
        timeouts: int,
    ) -> list[tuple[ValueT, str] | None]:
        """A call and at most one re-prompt. Each value comes with its prompt's hash; None is a missing one."""

        async def answers_to(asked: Prompt, about: Sequence[ItemT]) -> list[tuple[ValueT, str] | None]:
            await self._health.until_working()
            try:
                values = await self._call(task, asked, about, account, timeouts)
            except LLMError:
                self._health.note_unusable(cases, task.group_id)
                raise
            self._health.note_usable(cases)
            return [None if isinstance(value, Missing) else (value, asked.hash) for value in values]

        try:
            answers = await answers_to(prompt, items)
        except UnusableReply as failure:
            return await answers_to(guided(prompt, failure.summary), items)
        except CutOff as failure:
            if can_split or isinstance(failure, TooLong):
                raise
            return await answers_to(guided(prompt, "it ran too long; give each item once, and nothing else"), items)
        if not task.review:
            return answers
        faults = {at: found for at, answer in enumerate(answers) if answer and (found := task.review(answer[0]))}
        if not faults:
            return answers
        faulted = [items[at] for at in faults]
        label = "item {}: " if len(faulted) > 1 else ""
        problems = (label.format(n) + problem for n, found in enumerate(faults.values(), 1) for problem in found)
        try:
            revised = await answers_to(guided(task.render(faulted), "; ".join(problems)), faulted)
        except LLMError:
            return answers
        for at, second in zip(faults, revised, strict=True):
            answers[at] = second or answers[at]
        return answers

    async def _call(
        self, task: Task[ItemT, ValueT], prompt: Prompt, items: Sequence[ItemT], account: Account, timeouts: int
    ) -> Sequence[ValueT | Missing]:
        try:
            reply = await self._client.call(prompt, account, timeouts=timeouts)
            # Checking a reply against a long text can take seconds, which the event loop cannot spare.
            if len(prompt.user.encode(errors="replace")) > _SLOW_CHARACTERS + _USUAL_ITEM_BYTES * (len(items) - 1):
                return await asyncio.to_thread(task.read, reply.text, items)
            return task.read(reply.text, items)
        except CutOff as failure:
            if values := task.read_cut_off(failure, items):
                return values
            raise


async def together(jobs: Iterable[Awaitable[ValueT]]) -> list[ValueT]:
    """Runs the jobs side by side. The first exception ends the others and is raised as it is."""
    running = [asyncio.ensure_future(job) for job in jobs]
    try:
        return await asyncio.gather(*running)
    except Exception:
        for job in running:
            job.cancel()
        await asyncio.wait(running)
        raise


def _conclude(case: _Case[ItemT, ValueT]) -> Answered[ValueT] | RecordError:
    account, outcome = case.account, case.outcome or Unavailable("the model was not asked")
    if not isinstance(outcome, LLMError):
        return Answered(outcome[0], account.usage or _NO_USAGE, outcome[1])
    message = outcome.cause
    if isinstance(outcome, TimedOut):
        message = f"{message}, though the model answers other calls"
        if account.is_out_of_time:
            message = f"the model did not finish within extraction_timeout ({account.time_limit:g} s)"
    return RecordError(error_code(outcome), message, details=outcome.details, attempts=max(1, account.attempts))
