"""Drives one agent over one partition: a group's calls run side by side, and its results leave in order."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from factmill.agents.core.contract import AnyAgent
from factmill.agents.core.records import Delivery, Record
from factmill.agents.core.state import Layer, State, Store
from factmill.schemas import digest
from factmill.schemas.topics import INPUTS
from factmill.streams.runtime.cancelling import cancel_and_wait
from factmill.streams.runtime.cpu_scheduler import TURN_SECONDS, CpuScheduler
from factmill.streams.runtime.settling import FATAL, Settlement, Settler, SizeLimit, blame

BATCH_WAIT_SECONDS = 0.05


@dataclass(slots=True)
class _Ticket:
    offset: int
    delivery: Delivery
    job: Any
    task: Any = None
    answer: Any = None
    ready: bool = False
    waiting: bool = False
    drafted: dict[str, bytes | None] = field(default_factory=dict)


@dataclass(slots=True)
class _Batch:
    tickets: list[_Ticket] = field(default_factory=list)
    full: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(slots=True)
class _Lane:
    """The unsettled records of one group."""

    group_id: str
    scope: str
    planned: deque[_Ticket] = field(default_factory=deque)
    unplanned: deque[_Ticket] = field(default_factory=deque)
    barrier: _Ticket | None = None
    filling: _Batch | None = None
    settling: bool = False
    # Tickets that have a task.
    calling: int = 0


class Scheduler:
    """`store` must show a settlement's changes from the moment that `keep` is called with it.

    `slots` and `turns` are shared by all of the agent's partitions. `failure` gets the error that ends the scheduler.
    """

    def __init__(
        self,
        agent: AnyAgent,
        store: Store,
        *,
        limit: SizeLimit,
        slots: asyncio.Semaphore,
        turns: CpuScheduler,
        keep: Callable[[Settlement], Awaitable[None]],
    ) -> None:
        self._agent = agent
        self._unwrap = Delivery.from_producer if agent.topic in INPUTS else Delivery.from_agent
        self._settler = Settler(agent, store, limit)
        self._draft = Layer(store)
        self._slots = slots
        self._turns = turns
        self._keep = keep
        self._unread: deque[Record] = deque()
        self._lanes: dict[str, _Lane] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._winding_down = False
        # Records that the model has been, or is being, paid for and that have not settled.
        self._invested = 0
        # Records that wait for a call to start, or for the CPU. One behind its group's call takes no room from others.
        self.waiting = 0
        self.failure: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()

    def submit(self, record: Record) -> None:
        if not self._unread:
            self._spawn(self._admit())
        self._unread.append(record)
        self.waiting += 1

    async def wind_down(self, grace: float) -> None:
        """Starts no more calls, and gives those that are running time to finish and settle."""
        self._winding_down = True
        with suppress(TimeoutError):
            async with asyncio.timeout(grace):
                while self._invested and not self.failure.done():
                    await asyncio.sleep(0.02)

    async def close(self) -> None:
        self._winding_down = True
        while self._tasks:
            await cancel_and_wait(self._tasks)

    async def _admit(self) -> None:
        clock = asyncio.get_running_loop().time
        while self._unread:
            await self._turns.take()
            turn_ends = clock() + TURN_SECONDS
            while self._unread and clock() < turn_ends:
                self.waiting -= 1
                self._read(self._unread.popleft())

    def _read(self, record: Record) -> None:
        delivery = self._unwrap(record)
        try:
            job = self._agent.read(delivery)
        except FATAL:
            raise
        except Exception as error:
            job = error
        if (lane := self._lanes.get(delivery.group_id)) is None:
            lane = self._lanes[delivery.group_id] = _Lane(delivery.group_id, digest(delivery.group_id))
        lane.unplanned.append(ticket := _Ticket(record.offset, delivery, job))
        self._mark(ticket, waiting=not lane.calling)
        self._plan(lane)
        self._wake(lane)

    def _plan(self, lane: _Lane) -> None:
        while lane.unplanned and lane.barrier is None:
            ticket = lane.unplanned.popleft()
            lane.planned.append(ticket)
            if not isinstance(ticket.job, Exception):
                self._plan_one(lane, ticket)
            if ticket.task is None:
                ticket.ready = True
                continue
            lane.calling += 1
            self._mark(ticket, waiting=True)
            if lane.filling is None:
                lane.filling = _Batch()
                self._spawn(self._call(lane, lane.filling))
            lane.filling.tickets.append(ticket)
            if len(lane.filling.tickets) >= self._agent.batch_size:
                lane.filling.full.set()
                lane.filling = None

    def _plan_one(self, lane: _Lane, ticket: _Ticket) -> None:
        layer = Layer(self._draft)
        try:
            ticket.task = self._agent.plan(ticket.job, State(layer, lane.scope))
        except FATAL:
            raise
        except Exception:
            # A plan is only a guess. If the fault is real, `settle` meets it too and reports it.
            return
        ticket.drafted = layer.changes
        self._draft.changes.update(layer.changes)
        if self._agent.is_barrier(ticket.job):
            lane.barrier = ticket

    async def _call(self, lane: _Lane, batch: _Batch) -> None:
        while not batch.full.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(BATCH_WAIT_SECONDS):
                    await batch.full.wait()
            # With every call busy, records that have arrived but are still unread may yet fill it.
            if not (self._unread and self._slots.locked()):
                break
        # A batch goes on filling while it waits here.
        async with self._slots:
            if self._winding_down:
                return
            if lane.filling is batch:
                lane.filling = None
            for ticket in batch.tickets:
                self._mark(ticket, waiting=False)
            self._invested += len(batch.tickets)
            await self._work(batch.tickets)
        self._wake(lane)

    async def _work(self, tickets: list[_Ticket]) -> None:
        try:
            answered = list(zip(tickets, await self._agent.work([t.task for t in tickets]), strict=True))
        except FATAL:
            raise
        except Exception as error:
            if len(tickets) > 1:
                for ticket in tickets:
                    await self._work([ticket])
                return
            answered = [(tickets[0], blame(error))]
        for ticket, answer in answered:
            ticket.answer, ticket.ready = answer, True

    def _wake(self, lane: _Lane) -> None:
        if not lane.settling and lane.planned and lane.planned[0].ready:
            lane.settling = True
            self._spawn(self._settle(lane))

    async def _settle(self, lane: _Lane) -> None:
        clock = asyncio.get_running_loop().time
        turn_ends = 0.0
        while lane.planned and (ticket := lane.planned[0]).ready:
            if clock() > turn_ends:
                # Answers come no faster than calls end, so they need not queue.
                await (asyncio.sleep(0) if lane.calling else self._turns.take())
                turn_ends = clock() + TURN_SECONDS
            settlement = await self._settler.settle(
                ticket.offset, ticket.delivery, lane.scope, ticket.job, ticket.answer
            )
            await self._keep(settlement)
            if settlement.finished:
                self._retire(lane)
        lane.settling = False
        if not lane.planned:
            del self._lanes[lane.group_id]

    def _retire(self, lane: _Lane) -> None:
        ticket = lane.planned.popleft()
        self._draft.release(ticket.drafted)
        self._mark(ticket, waiting=False)
        if ticket.task is not None:
            lane.calling -= 1
            self._invested -= 1
        if lane.barrier is ticket:
            lane.barrier = None
            self._plan(lane)

    def _mark(self, ticket: _Ticket, *, waiting: bool) -> None:
        self.waiting += waiting - ticket.waiting
        ticket.waiting = waiting

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception) and not self.failure.done():
            self.failure.set_result(error)
