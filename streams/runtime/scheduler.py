"""Drives one agent over one partition: a group's calls run side by side, and its results leave in order."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

import structlog

from factmill.agents.core import clock
from factmill.agents.core.contract import SizeLimit
from factmill.agents.core.records import Delivery, Record
from factmill.agents.core.state import Layer, State, Store
from factmill.agents.ledger import RecordedAgent, expiry
from factmill.agents.ledger.jobs import Erasure, Job
from factmill.agents.llm.tracing import stage_span
from factmill.schemas import ErrorCode, RecordError, digest
from factmill.streams.runtime.calls import Calls
from factmill.streams.runtime.cancelling import cancel_and_wait
from factmill.streams.runtime.cpu_scheduler import TURN_SECONDS
from factmill.streams.runtime.queues import GroupQueue, Ticket
from factmill.streams.runtime.settling import FATAL, Settlement, Settler
from factmill.streams.runtime.stage import Stage

log = structlog.get_logger()

# In bytes. Masking takes a second a megabyte, and twenty times as long for text that is all labels.
_MASKED_ON_THE_LOOP = 16_000
_EXPIRY_ROUND_SECONDS = 1
# Of a settlement that no record has caused.
_NO_OFFSET = -1


class Scheduler:
    """`store` must show a settlement's changes from the moment that `keep` is called with it.

    `failure` gets the error that ends the scheduler.
    """

    def __init__(
        self,
        stage: Stage,
        store: Store,
        *,
        limit: SizeLimit,
        keep: Callable[[Settlement], Awaitable[None]],
        is_full: Callable[[], bool] = lambda: False,
    ) -> None:
        self._stage = stage
        self._agent = agent = stage.agent
        self._unwrap = Delivery.from_producer if agent.topic.is_input else Delivery.from_agent
        self._settler = Settler(agent, store, limit)
        self._draft = Layer(store)
        self._keep = keep
        self._unread: deque[Record] = deque()
        self._calls = Calls(
            stage,
            self._draft,
            self._spawn,
            self._advance,
            has_unread=lambda: bool(self._unread),
            is_stuck=lambda: is_full() and not self.waiting,
        )
        self._groups: dict[str, GroupQueue] = {}
        self._refusals: dict[int, RecordError] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self.failure: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._expiring = agent if isinstance(agent, RecordedAgent) and agent.has_expiries else None
        if self._expiring:
            self._spawn(self._watch_expiries())

    @property
    def waiting(self) -> int:
        """Records that wait for a call to start, or for the CPU.

        One behind its group's call takes no room, nor does one beyond its group's share. So a partition is read on
        past one group's backlog.
        """
        paused = (self._groups.get(group_id) for group_id in self._agent.gate.paused) if self._agent.gate else ()
        resting = sum(group.waiting for group in paused if group)
        # Before intake, all records are in one queue.
        ungrouped = self._groups.get("") if self._agent.topic.is_input else None
        return len(self._unread) + self._calls.waiting - resting + (len(ungrouped.unplanned) if ungrouped else 0)

    @property
    def needed_for_batches(self) -> int:
        """How many records must be waiting for the next calls to be full. More would only take memory."""
        agent = self._agent
        return 0 if self._stage.is_cpu_bound else 2 * agent.batch_size * min(agent.concurrency, len(self._groups))

    def submit(self, record: Record) -> None:
        if not self._unread:
            self._spawn(self._admit())
        self._unread.append(record)
        self._stage.cpu.unread += 1

    def review(self, group_id: str) -> None:
        """Cancels or corrects the group's tasks, running calls included. Call it when a retraction is sighted."""
        if group := self._groups.get(group_id):
            group.upsets += 1
            if not group.needs_review:
                # Not at once, so that a run of retractions costs one pass over the group.
                group.needs_review = True
                self._spawn(self._review(group))

    def set_aside(self, offset: int, error: RecordError) -> None:
        """Ends a record in a dead letter, whatever it is waiting for. It need not have been submitted yet."""
        for group in self._groups.values():
            for ticket in (*group.planned, *group.unplanned):
                if ticket.offset == offset:
                    ticket.refusal = error
                    self._calls.withdraw_draft(group, ticket)
                    self._calls.replace_tasks(group, {ticket: None})
                    if group.planned[0] is ticket:
                        self._interrupt(group)
                    self.review(group.group_id)
                    return
        self._refusals[offset] = error

    async def expire(self) -> None:
        """Queues a retraction for each record whose `expires_at` has come."""
        while (agent := self._expiring) and (due := expiry.take_due(layer := Layer(self._settler.store))):
            # Like any retraction that has been sighted, each overtakes the work that is queued.
            for erasure in due:
                if agent.pending.add(erasure.delivery, erasure.retraction):
                    self.review(erasure.delivery.group_id)
            retractions = [erasure.delivery.to(agent.topic) for erasure in due]
            await self._keep(Settlement(_NO_OFFSET, retractions, layer.changes, finished=False))

    async def wind_down(self, grace: float) -> None:
        """Starts no more calls, and gives those that are running time to finish and settle."""
        self._calls.winding_down = True
        with suppress(TimeoutError):
            async with asyncio.timeout(grace):
                while self._calls.invested and not self.failure.done():
                    await asyncio.sleep(0.02)

    async def close(self) -> None:
        self._calls.winding_down = True
        while self._tasks:
            await cancel_and_wait(self._tasks)
        self._stage.cpu.unread -= len(self._unread)
        self._unread.clear()

    async def _watch_expiries(self) -> None:
        while not self._calls.winding_down:
            await self.expire()
            for group in list(self._groups.values()):
                # One that expires while it waits for its call is not sent to the model.
                called = (ticket.job for ticket in group.planned if ticket.batch)
                if any(isinstance(job, Job) and expiry.has_passed(job.expires_at) for job in called):
                    self.review(group.group_id)
            await asyncio.sleep(_EXPIRY_ROUND_SECONDS)

    async def _admit(self) -> None:
        while self._unread:
            await self._stage.cpu.take()
            turn_ends = clock.monotonic() + TURN_SECONDS
            while self._unread and clock.monotonic() < turn_ends:
                # It stays in the queue meanwhile, or `submit` would start a second reader.
                delivery = self._unwrap(self._unread[0])
                if redact := self._agent.redact:
                    is_large = len(delivery.value or b"") > _MASKED_ON_THE_LOOP
                    delivery = await asyncio.to_thread(redact, delivery) if is_large else redact(delivery)
                self._stage.cpu.unread -= 1
                self._read(self._unread.popleft(), delivery)

    def _read(self, record: Record, delivery: Delivery) -> None:
        agent = self._agent
        try:
            job = agent.read(delivery)
        except FATAL:
            raise
        except Exception as error:
            job = error
        group_id = delivery.group_id
        pending = agent.pending if isinstance(agent, RecordedAgent) else None
        if pending and isinstance(job, Erasure) and pending.add(delivery, job.retraction):
            self.review(group_id)
        if (group := self._groups.get(group_id)) is None:
            group = self._groups[group_id] = GroupQueue(group_id, digest(group_id))
        ticket = Ticket(record.offset, delivery, job, refusal=self._refusals.pop(record.offset, None))
        group.unplanned.append(ticket)
        self._calls.admit(group, ticket)
        self._advance(group)

    def _advance(self, group: GroupQueue) -> None:
        self._plan(group)
        self._wake(group)

    def _plan(self, group: GroupQueue) -> None:
        while group.unplanned and group.barrier is None and group.waiting < self._stage.group_share:
            ticket = group.unplanned.popleft()
            group.planned.append(ticket)
            self._calls.line_up(group, ticket)
            if not isinstance(ticket.job, Exception) and ticket.refusal is None:
                self._plan_one(group, ticket)

    def _plan_one(self, group: GroupQueue, ticket: Ticket) -> None:
        layer = Layer(self._draft)
        try:
            task = self._agent.plan(ticket.job, State(layer, group.scope))
        except FATAL:
            raise
        except Exception:
            # A plan is only a guess. If the fault is real, `settle` meets it too and reports it.
            return
        ticket.drafted = layer.changes
        self._draft.changes.update(layer.changes)
        if self._agent.is_barrier(ticket.job):
            group.barrier = ticket
        if task is not None:
            self._calls.queue(group, ticket, task)

    async def _review(self, group: GroupQueue) -> None:
        group.needs_review = False
        self._calls.replace_tasks(group, self._calls.changed_tasks(group, group.planned))
        # `settle` may itself be calling the model, with text that is now withdrawn.
        self._interrupt(group)

    def _interrupt(self, group: GroupQueue) -> None:
        """Starts settling the group's first record afresh. An unfinished `settle` has had no effect."""
        if group.settling and group.interruptible:
            group.settling.cancel()
            group.settling, group.interruptible = None, False
            group.may_call.set()
        self._wake(group)

    def _wake(self, group: GroupQueue) -> None:
        if not group.settling and group.planned and group.planned[0].batch is None:
            group.settling = self._spawn(self._settle(group))

    async def _settle(self, group: GroupQueue) -> None:
        turn_ends, this_run = 0.0, group.settling
        while group.planned and (ticket := group.planned[0]).batch is None:
            if clock.monotonic() > turn_ends:
                # A model's answers come no faster than its calls end, so they need not queue.
                is_paced = group.calling and not self._stage.is_cpu_bound
                await (asyncio.sleep(0) if is_paced else self._stage.cpu.take(bulk=not group.live))
                turn_ends = clock.monotonic() + TURN_SECONDS
                if ticket.batch:
                    break
            group.interruptible = True
            with stage_span(self._agent.name, "settle", (ticket.delivery,)) as spans:
                settlement = await self._decide(group, ticket)
                spans.fail(settlement.failure)
            if group.settling is not this_run:
                # It was interrupted, and the agent swallowed the cancellation.
                return
            group.interruptible = False
            await self._keep(settlement)
            if settlement.failure:
                detail = {"cause": settlement.cause} if settlement.cause else {}
                origin = str(ticket.delivery.envelope.origin)
                log.warning("dead letter", agent=self._agent.name, code=settlement.failure, origin=origin, **detail)
                group.upsets += 1
            if settlement.finished:
                self._retire(group)
        group.settling = None
        if not group.planned:
            del self._groups[group.group_id]

    async def _decide(self, group: GroupQueue, ticket: Ticket) -> Settlement:
        subject = (ticket.offset, ticket.delivery, group.scope, ticket.job)
        errors, had_call = self._stage.errors, ticket.task is not None
        if ticket.refusal:
            if errors and errors.hold:
                errors.reset()
            return self._settler.refuse(*subject, ticket.refusal)
        while True:
            settlement = await self._settler.settle(*subject, ticket.answer)
            if errors and settlement.failure is None and settlement.finished:
                errors.note_success(had_call=had_call)
            if not errors or settlement.failure is not ErrorCode.INTERNAL:
                return settlement
            if errors.admit_failure(settlement.cause, had_call=had_call):
                return settlement
            group.may_call.clear()
            await errors.until_broken()
            group.may_call.set()

    def _retire(self, group: GroupQueue) -> None:
        ticket = group.planned.popleft()
        self._draft.release(ticket.drafted)
        self._calls.retire(group, ticket)
        if group.barrier is ticket:
            group.barrier = None
        self._plan(group)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception) and not self.failure.done():
            self.failure.set_result(error)
