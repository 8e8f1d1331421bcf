"""No record and no disk stops a pipeline without the operator being told why, and having a way on."""

import sqlite3
from contextlib import closing

import pytest

from factmill.agents.extraction.agent import ExtractionAgent
from factmill.streams.operations.status import read_status
from factmill.streams.runners.kafka import KafkaRunner
from factmill.streams.runtime import supervisor
from factmill.streams.runtime.stage import MOST_INTERNAL_ERRORS
from factmill.streams.state.cache import StateCache
from tests.support.outputs import eventually, redrive, values
from tests.support.processes import factmill

pytestmark = pytest.mark.kafka


@pytest.fixture
def pipeline(kafka_settings, model, no_context):
    chosen = {"model": "openai:fake", "partitions": 1}
    return KafkaRunner(kafka_settings.model_copy(update=chosen), model)


def note(identifier, text="note"):
    return {"id": identifier, "group_id": "g", "content": text}


async def ids(runner):
    return [each["fragment_id"] for each in await values(runner, "extractions")]


async def hold_of(runner):
    async def holding():
        [stage] = [each for each in (await read_status(runner.cluster)).stages if each.agent == "extraction"]
        return stage.holding != "no worker has it open" and stage.holding

    return await eventually(holding)


async def test_status_names_the_record_that_a_stage_waits_on_and_one_command_sets_it_aside(pipeline, model):
    gate = model.hold("Stuck")
    async with pipeline:
        await pipeline.send("fragments", note("bad", "Stuck"))
        await pipeline.send("fragments", note("good"))
        await eventually(lambda: model.prompts)
        place = f"{pipeline.settings.prefix}work.fragments:0:0"

        assert f"waits on {place}: group 'g', id 'bad'" in (await factmill(pipeline.settings, "status")).stdout
        assert "is now the dead letter" in (await factmill(pipeline.settings, "set-aside", place)).stdout
        assert await ids(pipeline) == ["good"]

        gate.set()
        [letter] = await values(pipeline, "dead-letters")
        await redrive(pipeline, letter)
        assert await ids(pipeline) == ["good", "bad"]


async def test_a_bug_that_strikes_every_record_holds_the_stage_and_loses_nothing(pipeline, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ExtractionAgent, "publish", lambda *_: 1 / 0)
        async with pipeline:
            for number in range(20):
                await pipeline.send("fragments", note(number))
            assert "ZeroDivisionError" in await hold_of(pipeline)

    # With no worker running, the order waits for the next one.
    await factmill(pipeline.settings, "set-aside", "--group", "g", "--id", "19")
    async with pipeline:
        assert await ids(pipeline) == [str(number) for number in range(MOST_INTERNAL_ERRORS, 19)]
        assert len(await values(pipeline, "dead-letters")) == MOST_INTERNAL_ERRORS + 1


async def test_a_full_disk_is_named_and_altered_values_rebuild_the_cache(pipeline, model, monkeypatch, capsys):
    connect = StateCache._connect

    def cramped(cache):
        db = connect(cache)
        db.execute("PRAGMA max_page_count = 1")
        return db

    monkeypatch.setattr(supervisor, "_DISK_FULL_PAUSE_SECONDS", 1)
    monkeypatch.setattr(StateCache, "_connect", cramped)
    long_note = note("1", "word " * 2000 + "Ines works at Orbel. " * 30)
    monkeypatch.setattr("factmill.agents.extraction.context.DEPTH", 4)
    async with pipeline:
        for number in range(10):
            await pipeline.send("fragments", long_note | {"id": number})
        assert "is full" in await hold_of(pipeline)
        assert "is full" in capsys.readouterr().err

        monkeypatch.setattr(StateCache, "_connect", connect)
        assert await ids(pipeline) == list("0123456789")
        await eventually(lambda: pipeline.worker.monitor.supervisor.is_ready)
        [path] = pipeline.settings.data_dir.rglob("*work.fragments*.db")
        with closing(sqlite3.connect(path)) as db, db:
            assert db.execute("UPDATE state SET value = x'7b7d' WHERE key LIKE '%/entry/%'").rowcount == 10
        model.prompts.clear()
        await pipeline.send("fragments", long_note)

        assert await ids(pipeline) == list("0123456789")
        assert await values(pipeline, "dead-letters") == model.prompts == []
