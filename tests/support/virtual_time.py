"""An event loop whose time passes only while it has nothing to do, so that minutes take no time on any machine."""

import asyncio

import pytest

from factmill.agents.core import clock

# Before a long jump, what is on its way over loopback gets a moment to arrive.
_LONG_JUMP = 0.1
_MOMENT = 0.005


@pytest.fixture
async def virtual_time(monkeypatch):
    loop = asyncio.get_running_loop()
    now, in_threads = loop.time(), set()
    select, run_in_executor = loop._selector.select, loop.run_in_executor

    def select_or_jump(timeout):
        nonlocal now
        if timeout is None or timeout <= 0:
            return select(timeout)
        events = select(_MOMENT if in_threads or timeout > _LONG_JUMP else 0)
        if not (events or in_threads):
            now += timeout
        return events

    def run_and_track(*arguments):
        in_threads.add(work := run_in_executor(*arguments))
        work.add_done_callback(in_threads.discard)
        return work

    with monkeypatch.context() as patch:
        patch.setattr(loop._selector, "select", select_or_jump)
        patch.setattr(loop, "run_in_executor", run_and_track)
        patch.setattr(loop, "time", lambda: now)
        patch.setattr(clock, "monotonic", lambda: now)
        yield
