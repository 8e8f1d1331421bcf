"""What the two runners have in common."""

from collections.abc import AsyncIterator, Iterable
from typing import Protocol

from factmill.agents.backends.models import Models
from factmill.agents.core.records import Headers, Output
from factmill.schemas import Topic
from factmill.streams.config.settings import Settings
from factmill.streams.messages.records import Published, Sendable


class Runner(Protocol):
    """A whole pipeline inside this process: `DirectRunner` without a broker, `KafkaRunner` with one."""

    settings: Settings
    models: Models

    async def send(self, topic: Topic, value: Sendable, *, key: bytes | None = None, headers: Headers = ()) -> None:
        """`key` defaults to the record's group."""
        ...

    async def resend(self, work: Iterable[Output]) -> None:
        """Puts records straight on the internal topics, past intake, as a replay or redrive does."""
        ...

    async def backlog(self) -> int:
        """Roughly how many records are left; 0 only when all is done. Raises what stopped the pipeline."""
        ...

    async def drain(self) -> None:
        """Waits until all that was sent has taken its full effect."""
        ...

    def read(self, *topics: Topic) -> AsyncIterator[Published]:
        """What these topics hold now, tombstones and replaced values included."""
        ...
