import asyncio
from types import SimpleNamespace

from factmill.agents.core import clock
from factmill.agents.core.records import Record
from factmill.streams import Settings
from factmill.streams.runtime.cpu_scheduler import CpuScheduler
from factmill.streams.runtime.pacer import Pacer

RECORDS = [Record("bulk", 0, offset, 0, b"g", b"{}") for offset in range(1000)]


def pacer_beside(cpu):
    cluster = SimpleNamespace(settings=Settings(concurrency=64, batch_size=5))
    return Pacer(cluster, SimpleNamespace(internal=()), [cpu])


async def test_a_stage_waits_until_the_next_has_worked_off_its_queue():
    cpu, served = CpuScheduler(), []

    async def work():
        await cpu.take()
        served.append(True)

    groups = [asyncio.create_task(work()) for _ in range(500)]
    await asyncio.sleep(0)
    await cpu.until_it_has_room()
    assert 250 < len(served) < 500
    await asyncio.gather(*groups)


async def test_records_that_wait_for_something_else_hold_no_stage():
    cpu = CpuScheduler()
    cpu.unread = 10_000
    await asyncio.wait_for(cpu.until_it_has_room(), 5)


def test_with_no_live_traffic_each_partition_gets_its_whole_window():
    pacer = pacer_beside(CpuScheduler())
    assert [pacer.let_out(number, RECORDS) for number in range(3)] == [240] * 3


def test_beside_live_traffic_the_partitions_share_one_small_window():
    cpu = CpuScheduler()
    cpu.live_at = clock.monotonic()
    pacer = pacer_beside(cpu)
    assert [pacer.let_out(number, RECORDS) for number in range(3)] == [16, 0, 0]
    assert not pacer.has_room(1)


def test_a_worker_that_live_records_keep_busy_lets_only_a_trickle_of_bulk_work_through(monkeypatch):
    monkeypatch.setattr(clock, "monotonic", lambda: cpu.live_at)
    cpu = CpuScheduler()
    cpu.live_at = 0
    pacer = pacer_beside(cpu)
    for _ in range(50):
        pacer._adapt(lateness=0.03)

    counts = []
    for cpu.live_at in (0, 1, 2.5, 3):
        counts.append(pacer.let_out(0, RECORDS))
    assert counts == [8, 0, 8, 0]

    for _ in range(50):
        pacer._adapt(lateness=0.001)
    assert pacer.let_out(0, RECORDS) >= 8


async def test_a_stage_also_waits_for_the_queue_in_other_processes():
    cpu = CpuScheduler()
    cpu.note_elsewhere(500)
    waiting = asyncio.create_task(cpu.until_it_has_room())
    await asyncio.sleep(0)
    assert not waiting.done()

    cpu.note_elsewhere(0)
    await asyncio.wait_for(waiting, 5)
