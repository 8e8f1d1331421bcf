"""Runs blocking jobs off the event loop. They take turns, and one that waits for a model lets the next go on."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

ResultT = TypeVar("ResultT")

# Jobs that have begun. All but one are waiting.
_MOST_BEGUN = 32


class _Running(threading.local):
    turn: "threading.Lock | None" = None


_running = _Running()


class Jobs:
    """One job runs Python at a time, so what jobs share needs no lock, and the event loop has one rival for the GIL."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_MOST_BEGUN, thread_name_prefix="builtin")
        self._turn = threading.Lock()

    async def run(self, job: Callable[[], ResultT]) -> ResultT:
        return await asyncio.wrap_future(self._threads.submit(self._run, job))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _run(self, job: Callable[[], ResultT]) -> ResultT:
        with self._turn:
            _running.turn = self._turn
            return job()


@contextmanager
def giving_way() -> Iterator[None]:
    """Other jobs run meanwhile, so hold no lock: in Python 3.11, a `cached_property` is one. Harmless outside a job."""
    turn, _running.turn = _running.turn, None
    if turn:
        turn.release()
    try:
        yield
    finally:
        if turn:
            turn.acquire()
        _running.turn = turn
