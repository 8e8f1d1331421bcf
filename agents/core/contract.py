"""The one shape that every agent has.

A runner takes each record through `read`, `plan`, `work` and `settle`. Only `settle` and `fail` have
effects, and a runner stores each step's outputs and state changes together or not at all.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from factmill.agents.core.records import ORIGIN_HEADER, Delivery, Output
from factmill.agents.core.state import State
from factmill.schemas import OriginalRecord, RecordError, Topic

JobT = TypeVar("JobT")
TaskT = TypeVar("TaskT")
AnswerT = TypeVar("AnswerT")


class Step:
    """Collects the effects of settling one record."""

    def __init__(self, delivery: Delivery, state: State) -> None:
        self.delivery = delivery
        self.state = state
        self.outputs: list[Output] = []
        # Set this to have the effects so far stored and `settle` called again. It keeps transactions small.
        self.unfinished = False

    def publish(self, topic: Topic, key: str, message: BaseModel | None) -> None:
        """Adds a record to an output topic; None is a tombstone."""
        value = None if message is None else message.model_dump_json().encode()
        headers = [(ORIGIN_HEADER, str(self.delivery.envelope.origin).encode()), *self.delivery.trace_headers]
        self.outputs.append(Output(topic, key.encode(), value, headers))

    def forward(self, topic: Topic, message: BaseModel, **envelope_changes: Any) -> None:
        """Hands a message to the agent of an internal topic, under this record's group and origin."""
        sent = OriginalRecord(headers=self.delivery.trace_headers)
        envelope = self.delivery.envelope.model_copy(update={"sent": sent, "redrive": None, **envelope_changes})
        value = message.model_dump_json(exclude_none=True).encode()
        self.outputs.append(Delivery(self.delivery.group_id, value, envelope).to(topic))


class Agent(ABC, Generic[JobT, TaskT, AnswerT]):
    """One instance serves all partitions of its topic, so it keeps nothing between calls but caches.

    Any method may raise SetupError, which stops the runner with nothing unfinished committed.
    """

    name: str
    topic: Topic
    # The most tasks in one call of `work`, and the most such calls at once.
    batch_size: int = 1
    concurrency: int = 1

    @abstractmethod
    def read(self, delivery: Delivery) -> JobT:
        """Parses a record. Bad input must not raise: keep the error in the job, for `settle` to raise."""

    def plan(self, job: JobT, draft: State) -> TaskT | None:
        """Guesses what slow work the job needs, while its group's earlier jobs may still be running.

        Called in order. What it writes to `draft` is seen by later plans, and is never stored.
        """
        return None

    def is_barrier(self, job: JobT) -> bool:
        """Whether the group's later jobs may be planned only after this one has settled."""
        return False

    async def work(self, tasks: Sequence[TaskT]) -> Sequence[AnswerT | RecordError]:
        """Answers tasks of one group, in order. Runs beside other calls, and waits out an outage."""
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
