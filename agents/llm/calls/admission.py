"""What a scheduler waits for before it starts a batch of an agent that calls the language model."""

from collections.abc import Callable, Collection
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass

from factmill.agents.llm.calls.pacing import Slots
from factmill.agents.llm.costs.budgets import GroupBudgets
from factmill.agents.llm.costs.usage import UsageStats


@dataclass(frozen=True)
class ModelGate:
    budgets: GroupBudgets
    batches: Slots
    stats: UsageStats

    @property
    def paused(self) -> Collection[str]:
        """The groups whose budget is spent. Their records must not take the room of others."""
        return self.stats.paused_groups

    def admit(self, group_id: str, is_full: Callable[[], bool]) -> AbstractAsyncContextManager[None]:
        """Waits for the group's budget. Raises RecordError instead once `is_full`, so that other groups go on."""
        return self.budgets.admit(group_id, is_full) if self.budgets else nullcontext()

    def turn(self, group_id: str) -> AbstractAsyncContextManager[None]:
        """Waits while a server that serves one call at a time is busy. The batch can fill meanwhile."""
        return self.batches.one_for(group_id)
