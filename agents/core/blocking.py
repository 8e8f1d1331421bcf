"""Runs blocking jobs one at a time, off the event loop, and shares that time between groups."""

import asyncio
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import ContextVar
from typing import TypeVar
from weakref import WeakValueDictionary

ResultT = TypeVar("ResultT")

# The group that the current task works for. A runner sets it around `work` and `settle`.
current_group: ContextVar[str | None] = ContextVar("current_group", default=None)

# Jobs that have begun. All but one are standing still.
_MOST_BEGUN = 8
# After this many steps, what each group has had so far counts half.
_HALVED_AFTER = 256


class _Running(threading.local):
    give_way: Callable[[], None] | None = None


_running = _Running()


def give_way() -> None:
    """Ends a step of a job: other jobs may run before this returns. Outside a job it does nothing."""
    if _running.give_way:
        _running.give_way()


class BlockingJobs:
    """Each step goes to the group that has had the fewest of late, so a short job passes through a long one.

    A job has a thread to itself, but only one runs at any moment, so what they share needs no lock.
    """

    def __init__(self, name: str) -> None:
        self._threads = ThreadPoolExecutor(_MOST_BEGUN, thread_name_prefix=name)
        # A group has one job under way at a time, so that it cannot take all the threads.
        self._under_way: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()
        self._is_busy = False
        self._waiting: list[tuple[str | None, threading.Event]] = []
        self._steps: Counter[str | None] = Counter()
        self._all_steps = 0

    async def run(self, job: Callable[[], ResultT]) -> ResultT:
        group_id = current_group.get()
        async with nullcontext() if group_id is None else self._under_way.setdefault(group_id, asyncio.Lock()):
            return await asyncio.wrap_future(self._threads.submit(self._run, group_id, job))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _run(self, group_id: str | None, job: Callable[[], ResultT]) -> ResultT:
        self._await_step(group_id, is_running=False)
        _running.give_way = lambda: self._await_step(group_id, is_running=True)
        try:
            return job()
        finally:
            with self._lock:
                self._hand_on()

    def _await_step(self, group_id: str | None, *, is_running: bool) -> None:
        with self._lock:
            self._waiting.append((group_id, turn := threading.Event()))
            if is_running or not self._is_busy:
                self._hand_on()
        turn.wait()

    def _hand_on(self) -> None:
        self._is_busy = bool(self._waiting)
        if self._waiting:
            self._waiting.remove(chosen := min(self._waiting, key=lambda waiter: self._steps[waiter[0]]))
            group_id, turn = chosen
            self._steps[group_id] += 1
            self._all_steps += 1
            if self._all_steps % _HALVED_AFTER == 0:
                self._steps = Counter({group: count // 2 for group, count in self._steps.items() if count > 1})
            turn.set()
