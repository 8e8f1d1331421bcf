"""Runs an agent's `settle` so that, whatever it does, the record ends in effects that can be stored."""

import traceback
from dataclasses import dataclass, replace
from typing import Any

from factmill.agents.core.contract import AnyAgent, SizeLimit, Step
from factmill.agents.core.records import Delivery, Output, record_size
from factmill.agents.core.state import Layer, State, Store
from factmill.agents.ledger import letters
from factmill.schemas import DeadLetter, ErrorCode, RecordError, SetupError, Topic
from factmill.streams.state.cache import CacheError

# No record is to blame for these, so they stop the scheduler instead of making a dead letter.
FATAL = (SetupError, CacheError, MemoryError)


@dataclass(frozen=True, slots=True)
class Settlement:
    """Effects that must be stored together. The record is done only when one has `finished` set."""

    offset: int
    outputs: list[Output]
    changes: dict[str, bytes | None]
    finished: bool
    failure: ErrorCode | None = None
    # Of an INTERNAL failure. It holds no user's text.
    cause: str = ""


def whereabouts(error: BaseException) -> str:
    """An exception's type and the lines it came through. Its message is left out: it may quote a record."""
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = (f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in frames)
    return f"{type(error).__name__} at {' > '.join(places)}"


def blame(error: Exception) -> RecordError:
    """A bug that one record sets off must cost that record alone, not loop the worker."""
    if isinstance(error, RecordError):
        return error
    return RecordError(ErrorCode.INTERNAL, f"unexpected {whereabouts(error)}")


@dataclass(frozen=True)
class Settler:
    agent: AnyAgent
    store: Store
    limit: SizeLimit

    async def settle(self, offset: int, delivery: Delivery, scope: str, job: Any, answer: Any) -> Settlement:
        """`job` is the exception itself if `read` raised one."""
        try:
            if isinstance(job, Exception):
                raise job
            step = self._step(delivery, scope)
            await self.agent.settle(job, answer, step)
            self._check_sizes(step)
            return Settlement(offset, step.outputs, step.state.layer.changes, not step.unfinished)
        except FATAL:
            raise
        except Exception as cause:
            error = blame(cause)
        return self.refuse(offset, delivery, scope, job, error)

    def refuse(self, offset: int, delivery: Delivery, scope: str, job: Any, error: RecordError) -> Settlement:
        """Ends a record in a dead letter."""
        code = error.info.error_code
        cause = error.info.message if code is ErrorCode.INTERNAL else ""
        step = self._fail(delivery, scope, job, error)
        return Settlement(offset, step.outputs, step.state.layer.changes, True, code, cause)

    def _step(self, delivery: Delivery, scope: str) -> Step:
        return Step(delivery, State(Layer(self.store), scope), self.limit)

    def _fail(self, delivery: Delivery, scope: str, job: Any, error: RecordError) -> Step:
        step = self._step(delivery, scope)
        try:
            if isinstance(job, Exception):
                raise job
            self.agent.fail(job, error, step)
            step.outputs = [self._without_bytes_if_large(output) for output in step.outputs]
            self._check_sizes(step)
        except FATAL:
            raise
        except Exception:
            # Unindexed, so it holds nothing that would need forgetting.
            step = self._step(delivery, scope)
            brief = RecordError(error.info.error_code, error.info.message[:500])
            letter = letters.compose(delivery, brief, stage=self.agent.topic, agent=self.agent.name)
            step.publish(Topic.DEAD_LETTERS, letter.id, letter.model_copy(update={"original": None}))
        return step

    def _without_bytes_if_large(self, output: Output) -> Output:
        if output.topic is not Topic.DEAD_LETTERS or not output.value or output.size <= self.limit(output.topic):
            return output
        letter = DeadLetter.model_validate_json(output.value).model_copy(update={"original": None})
        return replace(output, value=letter.model_dump_json().encode())

    def _check_sizes(self, step: Step) -> None:
        sizes: list[tuple[Topic | None, int]] = [(output.topic, output.size) for output in step.outputs]
        if changes := step.state.layer.changes:
            key = max(changes, key=lambda key: len(key) + len(changes[key] or b""))
            sizes.append((None, record_size(key.encode(), changes[key])))
        for topic, size in sizes:
            if size > self.limit(topic):
                raise RecordError(
                    ErrorCode.TOO_LARGE,
                    f"it needs a record of {size:,} bytes in {topic or 'state'}, which takes {self.limit(topic):,}; "
                    "send it in parts, or raise max_message_bytes and the topics' max.message.bytes",
                )
