"""Holds work while the model gives no usable reply even to an easy question, so that records are not blamed for it."""

import asyncio
import math
import re
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from tenacity import AsyncRetrying, retry_if_result

from factmill.agents.core import clock
from factmill.agents.llm.adapter import Prompt
from factmill.agents.llm.calls import retrying
from factmill.agents.llm.calls.attempt import Account
from factmill.agents.llm.calls.circuit_breaker import CircuitBreaker
from factmill.agents.llm.calls.retrying import RetryingClient
from factmill.agents.llm.costs.usage import UsageStats
from factmill.agents.llm.errors import LLMError, error_code
from factmill.agents.llm.replies.task import Task

_LONGEST_PAUSE_SECONDS = 10.0
# For this long after passing a check, the model is taken to be working.
_TRUST_SECONDS = 30.0
_SANITY_CHECK = Prompt("", 'This is a health check. Reply with this JSON alone: {"ok":true}')
_SANE = re.compile(r'"ok"\s*:\s*true|^\W*ok\W*$', re.IGNORECASE)

AnyTask = Task[Any, Any]


class Counts(NamedTuple):
    breakdowns: int = 0
    usable_replies: int = 0


class ModelHealth:
    def __init__(self, client: RetryingClient, stats: UsageStats) -> None:
        self._client = client
        self._stats = stats
        self._breaker = CircuitBreaker()
        # One caller at a time checks the model. While it is broken, the others queue behind that one.
        self._checking = asyncio.Lock()
        self._is_broken = False
        self._passed_at = -math.inf
        self.counts = Counts()
        # The latest task that has a canary. It is used when a caller has none.
        self.task_with_canary: AnyTask | None = None

    async def until_working(self) -> None:
        if self._is_broken:
            async with self._checking:
                pass

    def note_usable(self, records: Iterable[Hashable]) -> None:
        self.counts = Counts(self.counts.breakdowns, self.counts.usable_replies + 1)
        self._breaker.note_usable(records)

    def note_unusable(self, records: Iterable[Hashable], group_id: str) -> None:
        self._breaker.note_unusable(records, group_id)

    async def was_broken(self, task: AnyTask, failed: Any, before: Counts) -> bool:
        """Whether the model, and not the item, is why it failed. If so, the model works again when this returns.

        `before` is `counts` as it was when the item was asked about.
        """
        has_answered = before.usable_replies != self.counts.usable_replies
        if not (has_answered or clock.monotonic() - self._passed_at < _TRUST_SECONDS or self._breaker.is_raised):
            # If the model has just broken, other records are about to show it.
            await asyncio.sleep(retrying.FIRST_PAUSE_SECONDS)
        async with self._checking:
            if self.counts.breakdowns != before.breakdowns:
                return True
            if not self._breaker.is_raised:
                return False
            if not (fault := await self._ask_easy_question(task, failed)):
                self._breaker.clear()
                self._passed_at = clock.monotonic()
                return False
            await self._hold(task, failed, fault)
            return True

    async def _hold(self, task: AnyTask, failed: Any, fault: str) -> None:
        async def fails() -> str | None:
            return await self._ask_easy_question(task, failed) and await self._ask(task, failed)

        self._is_broken = True
        reason = (
            f"the model gives no usable reply even to an easy question ({fault}); "
            "`factmill check` shows more, and another FACTMILL_MODEL may be needed"
        )
        try:
            with self._stats.holding(reason):
                await asyncio.sleep(retrying.FIRST_PAUSE_SECONDS)
                await AsyncRetrying(retry=retry_if_result(bool), wait=retrying.back_off(_LONGEST_PAUSE_SECONDS))(fails)
            self._breaker.clear()
        finally:
            self._is_broken = False
            self.counts = Counts(self.counts.breakdowns + 1, self.counts.usable_replies)

    async def _ask_easy_question(self, task: AnyTask, failed: Any) -> str | None:
        """The error code that it ends in, if any."""
        if task.canary is not None:
            return await self._ask(task, task.canary)
        if (other := self.task_with_canary) and not await self._ask(other, other.canary):
            return None
        return await self._ask(task, failed, _SANITY_CHECK)

    async def _ask(self, task: AnyTask, item: Any, instead: Prompt | None = None) -> str | None:
        try:
            reply = await self._client.call(instead or task.render([item]), Account())
            if not (instead and _SANE.search(reply.text)):
                task.read(reply.text, [item])
        except LLMError as failure:
            return error_code(failure)
        return None
