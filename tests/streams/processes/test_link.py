import asyncio
import socket
import threading

import pytest
from aiokafka.errors import ProducerFenced

from factmill.schemas import ErrorCode, RecordError
from factmill.streams.processes.link import Link


@pytest.fixture
async def linked():
    """A link, its other end, and that end's handlers."""
    near, far = [await Link.over(end) for end in socket.socketpair()]
    handlers = {}
    serving = asyncio.gather(near.serve({"twice": lambda number: 2 * number}), far.serve(handlers))
    yield near, far, handlers
    near.close()
    await serving


async def test_both_sides_can_ask_at_once_and_at_any_size(linked):
    near, far, handlers = linked
    handlers["four times"] = lambda text: far.ask("twice", text * 2)

    answers = await asyncio.gather(*(near.ask("four times", letter * 1_000_000) for letter in "abc"))

    assert answers == [letter * 4_000_000 for letter in "abc"]


async def test_what_is_told_arrives_in_order(linked):
    near, _, handlers = linked
    heard = []
    handlers |= {"note": heard.append, "heard": lambda: heard}
    for number in range(100):
        near.tell("note", number)

    assert await near.ask("heard") == list(range(100))


@pytest.mark.parametrize(
    "error", [RecordError(ErrorCode.TIMEOUT, "slow", attempts=3), ProducerFenced(), OSError(5, "x")]
)
async def test_an_error_keeps_its_class_and_its_fields(linked, error):
    near, _, handlers = linked

    def fail():
        raise error

    handlers["fail"] = fail
    with pytest.raises(type(error)) as raised:
        await near.ask("fail")

    assert (raised.value.args, vars(raised.value)) == (error.args, vars(error))


async def test_an_answer_that_cannot_be_sent_is_an_error_and_not_a_hang(linked):
    near, _, handlers = linked
    handlers["lock"] = threading.Lock

    with pytest.raises(TypeError, match="pickle"):
        await near.ask("lock")


async def test_cancelling_a_question_cancels_its_handler(linked):
    near, _, handlers = linked
    started, cancelled = asyncio.Event(), asyncio.Event()

    async def wait():
        try:
            started.set()
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    handlers["wait"] = wait
    asking = asyncio.create_task(near.ask("wait"))
    await started.wait()
    asking.cancel()

    assert await asyncio.wait_for(cancelled.wait(), 30)


async def test_open_and_later_questions_fail_when_the_other_side_goes(linked):
    near, far, handlers = linked
    handlers["leave"] = far.close

    for _ in range(2):
        with pytest.raises(ConnectionError):
            await near.ask("leave")
