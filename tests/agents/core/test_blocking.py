import asyncio
import threading

import pytest

from factmill.agents.core.blocking import BlockingJobs, current_group, give_way


@pytest.fixture
def jobs():
    yield (jobs := BlockingJobs("test"))
    jobs.close()


def start(jobs, group, job):
    async def run():
        current_group.set(group)
        return await jobs.run(job)

    return asyncio.create_task(run())


async def test_a_short_job_passes_through_another_groups_long_one_and_its_queue(jobs):
    steps, halfway, go_on = [], threading.Event(), threading.Event()

    def long():
        for number in range(20):
            give_way()
            steps.append("L")
            if number == 9:
                halfway.set()
                go_on.wait()

    def short():
        for _ in range(3):
            give_way()
            steps.append("s")

    running = [start(jobs, "big", long) for _ in range(12)]
    await asyncio.to_thread(halfway.wait)
    running.append(start(jobs, "small", short))
    while not jobs._waiting:
        await asyncio.sleep(0.001)
    go_on.set()
    await asyncio.gather(*running)
    assert "".join(steps) == "L" * 10 + "sss" + "L" * 230


async def test_no_two_jobs_run_at_once_and_a_failure_ends_only_its_own(jobs):
    running = threading.Lock()

    def job(number):
        for _ in range(40):
            assert running.acquire(blocking=False)
            threading.Event().wait(0.0001)
            running.release()
            give_way()
        return 1 / number

    ends = [start(jobs, f"g{number % 10}", lambda number=number: job(number)) for number in range(20)]
    failure, *results = await asyncio.gather(*ends, return_exceptions=True)
    assert isinstance(failure, ZeroDivisionError)
    assert results == [1 / number for number in range(1, 20)]
