import asyncio
from datetime import timedelta
from types import SimpleNamespace

import pytest

from factmill.agents.llm.calls import pacing
from factmill.agents.llm.calls.pacing import Slots
from factmill.agents.llm.costs import budgets, spending
from tests.support.model_server import ModelServer, failure
from tests.support.outputs import eventually
from tests.support.served import extract, outcomes, send_all, served


@pytest.fixture
def clock(monkeypatch):
    """The limits' own time, which moves only when a test moves it."""
    clock = SimpleNamespace(now=1000.0)
    monkeypatch.setattr(pacing, "clock", SimpleNamespace(monotonic=lambda: clock.now))
    for module in (pacing, budgets):
        monkeypatch.setattr(module, "_RECHECK_SECONDS", 0.005)
    return clock


def gathering(count):
    """A rule that answers only once so many calls are in flight."""
    barrier = asyncio.Barrier(count)

    async def rule(_):
        await barrier.wait()

    return rule


async def test_the_whole_concurrency_is_used_from_the_start_and_never_exceeded():
    server = ModelServer(rule=gathering(64))
    extractions, _ = await extract(server, *["Hello."] * 128, batch_size=1, concurrency=64)
    assert (len(extractions), server.most_in_flight) == (128, 64)


async def test_concurrency_backs_off_on_429_and_recovers():
    async def four_at_once(_):
        if server.in_flight > 4:
            return failure(429, headers={"retry-after-ms": "1"})
        return await asyncio.sleep(0.03)

    async with ModelServer(rule=four_at_once) as server, served(server, batch_size=1, concurrency=32) as runner:
        await send_all(runner, ["Hello."] * 64)
        await runner.drain()
        # With no back-off, the 28 calls that are left out would be refused again and again.
        assert runner.models.gateway.stats.rate_limited < 250
        server.rule = gathering(32)
        await send_all(runner, ["Goodbye."] * 32)
        extractions, letters = await outcomes(runner)
    assert (len(extractions), letters) == (96, [])


async def test_refusals_of_calls_that_were_out_together_halve_the_limit_once(clock):
    slots = Slots(16)
    for _ in range(10):
        slots.back_off(started_at=clock.now - 1)
    assert slots.limit == 8
    slots.back_off(started_at=clock.now + 1)
    slots.succeeded()
    assert slots.limit == 5


async def test_a_cancelled_waiter_leaves_no_slot_taken():
    slots = Slots(1)

    async def use():
        async with slots.one_for("g"):
            return True

    async with slots.one_for("g"):
        waiters = [asyncio.create_task(use()) for _ in range(3)]
        await asyncio.sleep(0)
        waiters[0].cancel()
    waiters[1].cancel()
    assert await waiters[2]


@pytest.mark.parametrize("limit", [{"requests_per_minute": 2}, {"tokens_per_minute": 1400}])
async def test_calls_wait_for_the_minutes_allowance(clock, limit):
    async with ModelServer() as server, served(server, batch_size=1, **limit) as runner:
        await send_all(runner, ["One.", "Two.", "Three."])
        for expected in (1, 2, 3):
            await eventually(lambda expected=expected: len(server.calls) >= expected)
            await asyncio.sleep(0.1)
            assert (len(server.calls), runner.models.gateway.stats.hold) == (expected, None)
            clock.now += 45
        extractions, _ = await outcomes(runner)
    assert len(extractions) == 3


async def test_a_spent_daily_budget_holds_until_the_next_day(clock, monkeypatch):
    async with ModelServer() as server, served(server, batch_size=1, daily_token_budget=2600) as runner:
        await send_all(runner, ["Hello."] * 5)
        stats = runner.models.gateway.stats
        assert "daily budget" in await eventually(lambda: stats.hold)
        assert len(server.calls) == 3
        tomorrow = spending.today() + timedelta(days=1)
        monkeypatch.setattr(spending, "today", lambda: tomorrow)
        extractions, letters = await outcomes(runner)
    assert (len(extractions), letters, stats.hold) == (5, [], None)
