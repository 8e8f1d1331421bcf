import asyncio
import gc
import threading
import weakref

import pytest

from factmill.agents.backends.local import batching
from factmill.agents.backends.local.batching import Batches
from factmill.agents.backends.local.jobs import Jobs, giving_way
from factmill.agents.backends.local.models import LocalModels


class Shouting:
    """A model that holds its first batch until `go_on` is set."""

    def __init__(self):
        self.batches, self.has_begun, self.go_on = [], threading.Event(), threading.Event()

    def __call__(self, texts):
        self.batches.append([*map(str.lower, texts)])
        self.has_begun.set()
        assert self.go_on.wait(60)
        if "bad" in texts:
            raise ValueError("bad")
        return [text.upper() for text in texts]


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(batching, "THREADS", 1)
    return Shouting()


def test_callers_share_a_batch_and_no_text_is_run_twice(model):
    batches = Batches(model, 10)
    batches.start(["a"])
    model.has_begun.wait()
    started = batches.start(["a", "b"]) + batches.start(["c", "b"])
    assert not started[0].cancel()
    model.go_on.set()
    assert [one.result() for one in started] == ["A", "B", "C", "B"]
    assert batches.ask(["c", "a"]) == ["C", "A"]
    assert model.batches == [["a"], ["b", "c"]]


def test_a_short_call_passes_through_a_long_one(model):
    batches = Batches(model, 10)
    long = batches.start([f"{number:0100}" for number in range(60)])
    model.has_begun.wait()
    batches.start(["short"])
    model.go_on.set()
    long[-1].result()
    assert "short" in model.batches[1] and len(model.batches) >= 20


def test_only_the_latest_answers_are_remembered_and_no_text(model):
    class Text(str):
        pass

    model.go_on.set()
    batches, text = Batches(model, 2), Text("a")
    kept = weakref.ref(text)
    for one in (text, "b", "a", "c", "a", "b"):
        batches.ask([one])
    assert model.batches == [["a"], ["b"], ["c"], ["b"]]
    del text
    gc.collect()
    assert kept() is None


def test_a_failure_is_not_remembered(model):
    model.go_on.set()
    batches = Batches(model, 10)
    with pytest.raises(ValueError, match="bad"):
        batches.ask(["a", "bad"])
    assert batches.ask(["a"]) == ["A"]


async def test_a_job_that_waits_for_a_model_lets_another_go_on(model):
    jobs, batches = Jobs(), Batches(model, 10)
    waiting = asyncio.create_task(jobs.run(lambda: batches.ask(["a"])))
    await asyncio.to_thread(model.has_begun.wait)
    await jobs.run(model.go_on.set)
    assert await waiting == ["A"]


async def test_a_map_keeps_its_order_and_begins_nothing_once_it_is_cancelled(model):
    models, batches, begun = LocalModels(), Batches(model, 10), []
    mapping = asyncio.create_task(models.map(lambda text: begun.append(text) or batches.ask([text]), "abcdefgh"))
    await asyncio.to_thread(model.has_begun.wait)
    mapping.cancel()
    await asyncio.wait([mapping])
    model.go_on.set()
    assert await models.map(lambda text: batches.ask([text])[0], "abcdefgh") == [*"ABCDEFGH"]
    assert len(begun) <= 4


async def test_no_two_jobs_run_at_once_and_a_failure_ends_only_its_own():
    jobs, running = Jobs(), threading.Lock()

    def job(number):
        for _ in range(10):
            assert running.acquire(blocking=False)
            threading.Event().wait(0.0001)
            running.release()
            with giving_way():
                1 / number
        return number

    ends = [jobs.run(lambda number=number: job(number)) for number in range(40)]
    failure, *results = await asyncio.gather(*ends, return_exceptions=True)
    assert isinstance(failure, ZeroDivisionError) and results == [*range(1, 40)]
