"""Gathers a partition's tasks into batches, runs them, and cancels or corrects those that have become wrong."""

import asyncio
import itertools
from collections.abc import Callable, Coroutine, Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any

from factmill.agents.core import clock
from factmill.agents.core.state import Layer, State
from factmill.agents.llm.tracing import stage_span
from factmill.schemas import RecordError
from factmill.streams.runtime.queues import Batch, GroupQueue, Ticket
from factmill.streams.runtime.settling import FATAL, blame
from factmill.streams.runtime.stage import Stage

BATCH_WAIT_SECONDS = 0.05
_MOST_WAITS = 10


@dataclass
class Calls:
    stage: Stage
    draft: Layer
    spawn: Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]
    # Told when a call of the group has started, and when it has been answered.
    on_progress: Callable[[GroupQueue], None]
    has_unread: Callable[[], bool]
    # Whether the runner can take in no more, and has nothing to go on with but paused groups.
    is_stuck: Callable[[], bool]
    winding_down: bool = False
    # How many tickets have these flags set.
    waiting: int = 0
    invested: int = 0

    def admit(self, group: GroupQueue, ticket: Ticket) -> None:
        if not ticket.is_bulk:
            group.live += 1
            self.stage.cpu.live_at = clock.monotonic()
            while group.bulk_batches:
                if claim := group.bulk_batches.pop().claim:
                    self.stage.slots.promote(group.group_id, claim)

    def line_up(self, group: GroupQueue, ticket: Ticket) -> None:
        """For a ticket that is about to be planned."""
        self._set_waiting(group, ticket, not group.calling)

    def retire(self, group: GroupQueue, ticket: Ticket) -> None:
        self._set_waiting(group, ticket, False)
        self._set_invested(ticket, False)
        group.calling -= ticket.task is not None
        group.live -= not ticket.is_bulk

    def queue(self, group: GroupQueue, ticket: Ticket, task: Any) -> None:
        group.calling += ticket.task is None
        ticket.task, ticket.answer, ticket.checked = task, None, group.upsets
        self._set_waiting(group, ticket, True)
        if (batch := group.filling) is None:
            batch = group.filling = Batch()
            batch.run = self.spawn(self._call(group, batch))
        ticket.batch = batch
        batch.tickets.append(ticket)
        if len(batch.tickets) >= self.stage.agent.batch_size:
            batch.full.set()
            group.filling = None

    def withdraw_draft(self, group: GroupQueue, ticket: Ticket) -> None:
        """For a ticket that is going to fail: later tasks must not count on it."""
        self.draft.release(ticket.drafted)
        group.upsets += 1

    def changed_tasks(self, group: GroupQueue, tickets: Iterable[Ticket]) -> dict[Ticket, Any]:
        """The tickets whose task the agent would now replace, or cancel with None."""
        changed = {}
        for ticket in tickets:
            if ticket.task is not None and ticket.checked != group.upsets:
                ticket.checked = group.upsets
                task = self.stage.agent.refresh(ticket.job, ticket.task, State(Layer(self.draft), group.scope))
                if task is not ticket.task:
                    changed[ticket] = task
        return changed

    def replace_tasks(self, group: GroupQueue, changed: dict[Ticket, Any]) -> None:
        """A running call is cancelled, since a retry would send its text again. Its other tasks are queued anew."""
        running = {ticket.batch for ticket in changed if ticket.batch and ticket.batch.started}
        mates = {ticket: ticket.task for batch in running for ticket in batch.tickets if ticket.batch is batch}
        for batch in running:
            if batch.run:
                batch.run.cancel()
        for ticket, task in sorted((mates | changed).items(), key=lambda pair: pair[0].offset):
            queued = ticket.batch if ticket.batch and not ticket.batch.started else None
            self._set_invested(ticket, False)
            if task is None:
                if queued:
                    queued.tickets.remove(ticket)
                group.calling -= ticket.task is not None
                ticket.task = ticket.answer = ticket.batch = None
            elif queued:
                ticket.task = task
            else:
                self.queue(group, ticket, task)

    async def _call(self, group: GroupQueue, batch: Batch) -> None:
        await self._fill(batch)
        gate = self.stage.agent.gate
        try:
            async with gate.admit(group.group_id, self.is_stuck) if gate else nullcontext():
                await self._run(group, batch)
        except RecordError as refusal:
            self._start(group, batch)
            self._answer(group, batch, [(ticket, refusal) for ticket in batch.tickets])
        if batch.started:
            self.on_progress(group)

    async def _fill(self, batch: Batch) -> None:
        """Waits longer while records that have arrived are still unread, since they may yet fill the batch."""
        for waits in itertools.count(1):
            with suppress(TimeoutError):
                async with asyncio.timeout(BATCH_WAIT_SECONDS * (1 if waits <= _MOST_WAITS else _MOST_WAITS / 2)):
                    await batch.full.wait()
            if batch.full.is_set() or not self.has_unread():
                return
            # With every call busy, or the CPU, waiting costs nothing.
            if waits >= _MOST_WAITS and not (self.stage.slots.locked() or self.stage.cpu.is_backed_up):
                return

    async def _run(self, group: GroupQueue, batch: Batch) -> None:
        slots, gate = self.stage.slots, self.stage.agent.gate
        while not batch.started:
            await group.may_call.wait()
            # A batch goes on filling while it waits for a slot.
            claim = batch.claim = slots.claim(group.group_id, bulk=not group.live)
            try:
                if not group.live:
                    group.bulk_batches.add(batch)
                await claim
                group.bulk_batches.discard(batch)
                if self.stage.next_cpu:
                    await self.stage.next_cpu.until_it_has_room()
                async with gate.turn(group.group_id) if gate else nullcontext():
                    if self.winding_down:
                        return
                    if group.may_call.is_set():
                        self._start(group, batch)
                        self.on_progress(group)
                        with stage_span(self.stage.agent.name, "work", (ticket.delivery for ticket in batch.tickets)):
                            await self._work(group, batch, batch.tickets)
            finally:
                slots.release(group.group_id, claim)

    def _start(self, group: GroupQueue, batch: Batch) -> None:
        if group.filling is batch:
            group.filling = None
        self.replace_tasks(group, self.changed_tasks(group, batch.tickets))
        batch.started = True
        for ticket in batch.tickets:
            self._set_waiting(group, ticket, False)
            self._set_invested(ticket, True)

    async def _work(self, group: GroupQueue, batch: Batch, tickets: list[Ticket]) -> None:
        if not tickets:
            return
        try:
            answered = list(zip(tickets, await self.stage.agent.work([t.task for t in tickets]), strict=True))
        except FATAL:
            raise
        except Exception as error:
            if len(tickets) > 1:
                for ticket in tickets:
                    if ticket.batch is batch:
                        await self._work(group, batch, [ticket])
                return
            answered = [(tickets[0], blame(error))]
        self._answer(group, batch, answered)

    def _answer(self, group: GroupQueue, batch: Batch, answered: list[tuple[Ticket, Any]]) -> None:
        for ticket, answer in answered:
            # It has left this batch if the call was cancelled, and the agent swallowed the cancellation.
            if ticket.batch is batch:
                ticket.answer, ticket.batch = answer, None
                self._set_waiting(group, ticket, self.stage.is_cpu_bound)
                if isinstance(answer, RecordError):
                    self.withdraw_draft(group, ticket)

    def _set_waiting(self, group: GroupQueue, ticket: Ticket, waiting: bool) -> None:
        group.waiting += waiting - ticket.waiting
        self.waiting += waiting - ticket.waiting
        ticket.waiting = waiting

    def _set_invested(self, ticket: Ticket, invested: bool) -> None:
        self.invested += invested - ticket.invested
        ticket.invested = invested
