"""What a scheduler keeps of each record until it has settled."""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from factmill.agents.core.fair_queue import Claim
from factmill.agents.core.records import Delivery
from factmill.schemas import RecordError


@dataclass(slots=True, eq=False)
class Ticket:
    offset: int
    delivery: Delivery
    # The exception itself, if `read` raised one.
    job: Any
    task: Any = None
    # Its call, from being queued until it is answered.
    batch: "Batch | None" = None
    answer: Any = None
    # Why it is to become a dead letter without being tried.
    refusal: RecordError | None = None
    # It is planned, and counts against the partition's room: it waits for a call to start, or for the CPU.
    waiting: bool = False
    # The model has been, or is being, paid for it.
    invested: bool = False
    drafted: dict[str, bytes | None] = field(default_factory=dict)
    # The group's `upsets` when its task was last known to be good.
    checked: int = 0

    @property
    def is_bulk(self) -> bool:
        return self.delivery.envelope.bulk_for is not None


@dataclass(slots=True, eq=False)
class Batch:
    tickets: list[Ticket] = field(default_factory=list)
    full: asyncio.Event = field(default_factory=asyncio.Event)
    claim: Claim | None = None
    run: asyncio.Task[None] | None = None
    started: bool = False


@dataclass(slots=True)
class GroupQueue:
    """The unsettled records of one group."""

    group_id: str
    scope: str
    planned: deque[Ticket] = field(default_factory=deque)
    unplanned: deque[Ticket] = field(default_factory=deque)
    barrier: Ticket | None = None
    filling: Batch | None = None
    # Batches that wait for a slot as bulk work.
    bulk_batches: set[Batch] = field(default_factory=set)
    settling: asyncio.Task[None] | None = None
    # `settling` is waiting at a point where cancelling it loses nothing.
    interruptible: bool = False
    # Cleared while its first record is held after a run of errors, so that no more calls are paid for.
    may_call: asyncio.Event = field(default_factory=asyncio.Event)
    # How many tickets have a task, are waiting, and are live.
    calling: int = 0
    waiting: int = 0
    live: int = 0
    # Failures and sighted retractions so far. Either may make a planned task wrong.
    upsets: int = 0
    needs_review: bool = False

    def __post_init__(self) -> None:
        self.may_call.set()
