"""One look at the outside for all the requests that want it at about the same time."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

from factmill.streams.kafka.connection import ignore_outcome
from factmill.streams.runtime.cancelling import cancel_and_wait

T = TypeVar("T")


class SharedLook(Generic[T]):
    """Each caller gets the result of a look that began after it had called, so that none is ever told old news."""

    def __init__(self, look: Callable[[], Coroutine[Any, Any, T]]) -> None:
        self._look = look
        self._turn = asyncio.Lock()
        self._next: asyncio.Task[T] | None = None
        self._tasks: set[asyncio.Task[Any]] = set()

    async def __call__(self) -> T:
        if self._next is None:
            self._next = asyncio.create_task(self._run())
            self._tasks.add(self._next)
            self._next.add_done_callback(self._tasks.discard)
            self._next.add_done_callback(ignore_outcome)
        return await asyncio.shield(self._next)

    async def close(self) -> None:
        await cancel_and_wait(self._tasks)

    async def _run(self) -> T:
        async with self._turn:
            self._next = None
            return await self._look()
