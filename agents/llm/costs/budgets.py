"""Daily budgets. The overall ones hold every call; a group's pauses that group alone."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import structlog

from factmill.agents.llm.costs.prices import format_cost
from factmill.agents.llm.costs.spending import Spend
from factmill.agents.llm.costs.usage import UsageStats
from factmill.agents.llm.options import ModelOptions
from factmill.schemas import ErrorCode, RecordError

# How often a waiting call looks again at a budget that midnight or another worker may have lifted.
_RECHECK_SECONDS = 0.5

log = structlog.get_logger()


@dataclass(frozen=True)
class _Limit:
    setting: str
    amount: float
    in_dollars: bool

    def measure(self, spend: Spend) -> float:
        return spend.cost if self.in_dollars else spend.tokens

    def __str__(self) -> str:
        amount = format_cost(self.amount) if self.in_dollars else f"{self.amount:,.0f} tokens"
        return (
            f"daily budget of {amount} is spent; it renews at midnight UTC, "
            f"or with a higher FACTMILL_{self.setting.upper()}"
        )


def _limits(options: ModelOptions, dollars: str, tokens: str) -> list[_Limit]:
    amounts = {name: getattr(options, name) for name in (dollars, tokens)}
    return [_Limit(name, amount, name == dollars) for name, amount in amounts.items() if amount]


class OverallBudget:
    """Calls in flight count at their prompts' size, so it is overrun by their replies alone."""

    def __init__(self, options: ModelOptions, stats: UsageStats) -> None:
        self._limits = _limits(options, "daily_budget", "daily_token_budget")
        self._stats = stats
        self._reserved = Spend()
        self._queue = asyncio.Lock()

    def __bool__(self) -> bool:
        return bool(self._limits)

    async def reserve(self, estimate: Spend) -> None:
        async with self._queue:
            await self._stats.spending.restored.wait()
            while self._reserved.calls and self._reached(self._reserved):
                await asyncio.sleep(_RECHECK_SECONDS / 10)
            if limit := self._reached(Spend()):
                with self._stats.holding(f"the {limit}"):
                    while self._reached(Spend()):
                        await asyncio.sleep(_RECHECK_SECONDS)
            self._reserved = self._reserved.plus(estimate)

    def release(self, estimate: Spend) -> None:
        self._reserved = self._reserved.plus(estimate, -1)

    def _reached(self, reserved: Spend) -> _Limit | None:
        spending = self._stats.spending
        for limit in self._limits:
            # The budget in tokens has always been each worker's own.
            spent = spending.total().cost if limit.in_dollars else spending.worker_tokens()
            if spent + limit.measure(reserved) >= limit.amount:
                return limit
        return None


@dataclass
class _Group:
    # Batches pass in order, so that what is left of the budget goes to the results that can be published next.
    queue: asyncio.Lock = field(default_factory=asyncio.Lock)
    batches: int = 0
    admitted: int = 0


class GroupBudgets:
    """Checked before a batch starts, where waiting takes nothing from other groups. A started batch always finishes."""

    def __init__(self, options: ModelOptions, stats: UsageStats) -> None:
        self._limits = _limits(options, "group_daily_budget", "group_daily_token_budget")
        self._stats = stats
        self._groups: dict[str, _Group] = {}

    def __bool__(self) -> bool:
        return bool(self._limits)

    @asynccontextmanager
    async def admit(self, group_id: str, is_full: Callable[[], bool]) -> AsyncIterator[None]:
        group = self._groups.setdefault(group_id, _Group())
        group.batches += 1
        try:
            async with group.queue:
                await self._until_affordable(group_id, group, is_full)
            group.admitted += 1
            try:
                yield
            finally:
                group.admitted -= 1
        finally:
            group.batches -= 1
            if not group.batches:
                del self._groups[group_id]
                self._stats.paused_groups.pop(group_id, None)

    async def _until_affordable(self, group_id: str, group: _Group, is_full: Callable[[], bool]) -> None:
        await self._stats.spending.restored.wait()
        while group.admitted and self._reached(group_id, group.admitted):
            await asyncio.sleep(_RECHECK_SECONDS / 10)
        while limit := self._reached(group_id, 0):
            if group_id not in self._stats.paused_groups:
                log.warning("pausing a group", reason=f"its {limit}")
                self._stats.paused_groups[group_id] = f"its {limit}"
            if is_full():
                message = f"there was no more room for this record to wait, and its group's {limit}. Then redrive it"
                raise RecordError(ErrorCode.MODEL_UNAVAILABLE, message, details={"budget": limit.setting}, attempts=0)
            await asyncio.sleep(_RECHECK_SECONDS)
        self._stats.paused_groups.pop(group_id, None)

    def _reached(self, group_id: str, batches_under_way: int) -> _Limit | None:
        spent = self._stats.spending.by_group().get(group_id, Spend())
        for limit in self._limits:
            if batches_under_way and not spent.calls:
                # Until one of its calls has ended, nothing says what they cost.
                return limit
            if limit.measure(spent) * (1 + batches_under_way / max(1, spent.calls)) >= limit.amount:
                return limit
        return None
