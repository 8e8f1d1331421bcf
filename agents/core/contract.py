"""The one shape that every agent has.

A runner takes each record through `read`, `plan`, `work` and `settle`. Only `settle` and `fail` have
effects, and a runner stores each step's outputs and state changes together or not at all.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel

from factmill.agents.core.pausing import Pauses
from factmill.agents.core.records import ORIGIN_HEADER, Delivery, Output
from factmill.agents.core.state import State
from factmill.schemas import OriginalRecord, RecordError, Topic
from factmill.schemas.internal import ENVELOPE_VERSION

JobT = TypeVar("JobT")
TaskT = TypeVar("TaskT")
AnswerT = TypeVar("AnswerT")

# The bytes of a topic's largest record; None stands for the agent's state topic.
SizeLimit = Callable[[Topic | None], int]


class Step:
    """Collects the effects of settling one record."""

    def __init__(self, delivery: Delivery, state: State, limit: SizeLimit | None = None) -> None:
        self.delivery = delivery
        self.state = state
        self.size_limit: SizeLimit = limit or (lambda _: sys.maxsize)
        self.outputs: list[Output] = []
        # Set this to have the effects so far stored and `settle` called again. It keeps transactions small.
        self.unfinished = False
        # Await this in long loops, so that other groups' calls and commits go on.
        self.pause = Pauses().if_due

    def discard(self) -> None:
        """Drops the effects so far."""
        self.outputs.clear()
        self.state.layer.changes.clear()

    def publish(self, topic: Topic, key: str, message: BaseModel | None) -> None:
        """Adds a record to an output topic; None is a tombstone."""
        value = None if message is None else message.model_dump_json().encode()
        headers = [(ORIGIN_HEADER, str(self.delivery.envelope.origin).encode()), *self.delivery.trace_headers]
        self.outputs.append(Output(topic, key.encode(), value, headers))

    def forward(self, topic: Topic, message: BaseModel | bytes, **envelope_changes: Any) -> None:
        """Hands a message to the agent of an internal topic, under this record's group and origin."""
        sent = OriginalRecord(headers=self.delivery.trace_headers)
        changes = {"version": ENVELOPE_VERSION, "sent": sent, "redrive": None, "reread": False, "expired_at": None}
        envelope = self.delivery.envelope.model_copy(update=changes | envelope_changes)
        value = message if isinstance(message, bytes) else message.model_dump_json(exclude_none=True).encode()
        self.outputs.append(Delivery(self.delivery.group_id, value, envelope).to(topic))


class Gate(Protocol):
    """What a runner waits for before it starts a batch."""

    @property
    def paused(self) -> Collection[str]:
        """The groups that `admit` is keeping waiting. Their records must not take the room of others."""

    def admit(self, group_id: str, is_full: Callable[[], bool]) -> AbstractAsyncContextManager[None]:
        """Entered before the batch has a slot, and may wait for hours. It raises RecordError instead once `is_full`."""

    def turn(self, group_id: str) -> AbstractAsyncContextManager[None]:
        """Entered once the batch has a slot, and before it stops taking records."""


class Agent(ABC, Generic[JobT, TaskT, AnswerT]):
    """One instance serves all partitions of its topic, so it keeps nothing between calls but caches.

    Any method may raise SetupError, which stops the runner with nothing unfinished committed.
    """

    name: str
    topic: Topic
    # The output topics that it has declared itself, which a runner creates.
    outputs: tuple[Topic, ...] = ()
    # The most tasks in one call of `work`, and the most such calls at once.
    batch_size: int = 1
    concurrency: int = 1
    # The most of those calls that one group may have, where more would only queue in front of other groups'.
    group_concurrency: int | None = None
    # A runner passes each delivery through this first, so that not even a dead letter sees what it masks.
    redact: Callable[[Delivery], Delivery] | None = None
    # For an agent whose `work` calls a language model: `models.gateway.gate`, which applies the groups' budgets.
    gate: Gate | None = None

    @abstractmethod
    def read(self, delivery: Delivery) -> JobT:
        """Parses a record. Bad input must not raise: keep the error in the job, for `settle` to raise."""

    def plan(self, job: JobT, draft: State) -> TaskT | None:
        """Guesses what slow work the job needs, while its group's earlier jobs may still be running.

        Called in order. What it writes to `draft` is seen by later plans, and is never stored.
        """
        return None

    def refresh(self, job: JobT, task: TaskT, draft: State) -> TaskT | None:
        """Reviews a planned task after a record of its group has failed, or a retraction has been sighted.

        Return the very same task to keep it, another to replace it, or None to cancel it.
        """
        return task

    def is_barrier(self, job: JobT) -> bool:
        """Whether the group's later jobs may be planned only after this one has settled."""
        return False

    async def work(self, tasks: Sequence[TaskT]) -> Sequence[AnswerT | RecordError]:
        """Answers tasks of one group, in order. Runs beside other calls, and waits out an outage.

        It is cancelled when a retraction withdraws one of its tasks, or the partition moves to another worker.
        """
        raise NotImplementedError(f"{self.name} plans no tasks")

    @abstractmethod
    async def settle(self, job: JobT, answer: AnswerT | RecordError | None, step: Step) -> None:
        """Decides on the true state. Called for one job of a group at a time, in order.

        `answer` is None when nothing was planned. Raising RecordError discards the step and calls `fail`.
        """

    @abstractmethod
    def fail(self, job: JobT, error: RecordError, step: Step) -> None:
        """Publishes the job's dead letter."""


AnyAgent = Agent[Any, Any, Any]
