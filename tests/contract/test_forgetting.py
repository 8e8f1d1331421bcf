"""A retraction overtakes the work that it withdraws, and takes with it what other turns owed to that text."""

import asyncio
import json
import random
import re

import pytest

from factmill.agents.core.state import Table
from factmill.agents.intake import IntakeAgent
from factmill.agents.ledger import letters
from factmill.streams import DirectRunner, Settings
from tests.contract.turns import retract
from tests.support.model_server import ModelServer
from tests.support.outputs import current, eventually, replay, values
from tests.support.replies.extraction import fact, message, reply
from tests.support.served import served


def say(identifier, speaker, text, **more):
    return {"id": identifier, "group_id": "g", "conversation_id": "c", "speaker": speaker, "content": text, **more}


async def jobs(runner):
    return {(c["subject"], c["object"], c["hedged"]) for c in (await current(runner, "claims")).values()}


def agents_of(runner):
    return getattr(runner, "worker", runner).assembly.agents


async def retraction_counts(runner):
    return [each["retracted"] for each in await values(runner, "receipts") if each["status"] == "RETRACTED"]


async def test_what_another_turn_owed_to_forgotten_context_goes_and_the_rest_stays(runner, reader):
    async with runner:
        await runner.send("fragments", say(1, "Ann", "Perhaps. Meet Zelda"))
        await runner.send("fragments", say(2, "Bob", "She works at Orbel. Omar works at Kivo.", tier="task"))
        assert await jobs(runner) == {("Zelda", "Orbel", True), ("Omar", "Kivo", True)}

        reader.shown.clear()
        gate = reader.hold("Omar")
        await runner.send("fragments", retract(speaker_id="Ann"))

        async def has_receipt():
            return [each async for each in runner.read("receipts") if each.value["status"] == "RETRACTED"]

        # The receipt does not wait for the model, and the name has gone by then.
        await eventually(has_receipt)
        latest = {each.key: each.value async for each in runner.read("claims", "entities")}
        assert "Zelda" not in json.dumps(latest)
        assert "Omar" in json.dumps(latest)

        gate.set()
        assert await jobs(runner) == {("Omar", "Kivo", False)}
        assert (await values(runner, "extractions"))[-1]["tier"] == "task"
        await replay(runner, "fragments")

    assert reader.shown == ["She works at Orbel. Omar works at Kivo."]


async def test_a_retraction_cancels_the_running_call_and_the_queued_ones(runner, reader):
    runner.settings = runner.settings.model_copy(update={"concurrency": 1, "batch_size": 2})
    reader.hold("Stuck")
    async with runner:
        await runner.send("fragments", say(0, "Ann", "Stuck"))
        await eventually(lambda: reader.shown)
        await runner.send("fragments", say(1, "Bob", "Omar works at Kivo."))
        # More than a partition admits, so that on Kafka the retraction has to be read ahead.
        for number in range(2, 1200):
            await runner.send("fragments", say(number, "Ann", "Secret"))
        await runner.send("fragments", retract(speaker_id="Ann"))

        assert await jobs(runner) == {("Omar", "Kivo", False)}
        assert await retraction_counts(runner) == [1199]
        assert [each["fragment_id"] for each in await values(runner, "extractions")] == ["1"]

    assert reader.shown == ["Stuck", "Omar works at Kivo."]


async def test_records_queued_before_a_retraction_do_not_bring_its_text_out_again(runner, reader):
    async with runner:
        await runner.send("fragments", say(1, "Ann", "Omar works at Kivo", conversation_id="private"))
        earlier = await values(runner, "claims")
        gate = reader.hold("too")
        await runner.send("fragments", say(2, "Bob", "Omar works at Kivo too"))
        await runner.send("fragments", say(3, "Ann", "Unread", conversation_id="private"))
        await runner.send("fragments", retract(speaker_id="Ann"))
        extraction = next(agent for agent in agents_of(runner) if agent.name == "extraction")
        await eventually(extraction.pending.notices)
        gate.set()

        assert "private" not in json.dumps([each for each in await values(runner, "claims") if each not in earlier])
        assert await jobs(runner) == {("Omar", "Kivo", False)}
        assert await retraction_counts(runner) == [2]


async def test_the_count_includes_what_a_copy_from_another_topic_erased_first(runner, reader):
    async with runner:
        await runner.send("fragments", say(1, "Ann", "one"))
        await runner.drain()
        for topic in ("links", "fragments"):
            await runner.send(topic, retract(all=True))
            await runner.drain()

        assert sorted(await retraction_counts(runner)) == [0, 1]


@pytest.mark.parametrize(("topic", "name"), [("fragments", "extraction"), ("documents", "documents")])
async def test_the_count_includes_what_a_copy_from_another_topic_got_ahead_of(runner, reader, monkeypatch, topic, name):
    copy_has_run, forward = asyncio.Event(), IntakeAgent.settle

    async def forward_late(intake, *given):
        if intake.topic == topic:
            await copy_has_run.wait()
        await forward(intake, *given)

    monkeypatch.setattr(IntakeAgent, "settle", forward_late)
    async with runner:
        agent = next(agent for agent in agents_of(runner) if agent.name == name)
        acknowledge = agent.acknowledge
        monkeypatch.setattr(agent, "acknowledge", lambda *given: acknowledge(*given) or copy_has_run.set())
        for identifier in ("one", "one", "two"):
            await runner.send(topic, {"group_id": "g", "id": identifier, "content": "Omar works at Kivo."})
        # Across topics, only the time in milliseconds says which record was first.
        await runner.backlog()
        await asyncio.sleep(0.01)
        for each in ("links", topic):
            await runner.send(each, retract(all=True))

        assert sorted(await retraction_counts(runner)) == [0, 2]
        assert await jobs(runner) == set()
        await runner.send(topic, retract(all=True))
        assert sorted(await retraction_counts(runner)) == [0, 0, 2]


async def test_a_document_that_names_its_author_is_overtaken_too(runner, reader):
    async with runner:
        await runner.send("documents", {"group_id": "g", "content": "---\nauthor: Ines\n---\nI keep bees."})
        await runner.send("documents", retract(speaker_id="Ines"))

        assert await current(runner, "document-ir") == {}


async def test_a_turn_that_crashes_the_server_does_not_take_the_next_ones_with_it(runner, reader):
    async with runner:
        for number, text in enumerate(["Crash", "one", "two", "three", "four", "five"]):
            await runner.send("fragments", say(number, "Ann", text))
        await runner.drain()
        await runner.send("fragments", say(6, "Ann", "six"))

        assert [letter["record_id"] for letter in await values(runner, "dead-letters")] == ["0"]
        assert [each["fragment_id"] for each in await values(runner, "extractions")] == list("123456")


async def test_a_turn_that_is_known_to_have_failed_is_left_out_of_calls_that_have_not_started(reader, model):
    async with DirectRunner(Settings(model="openai:fake", concurrency=1, batch_size=1), model) as runner:
        for number, text in enumerate(["Crash", "one", "two"]):
            await runner.send("fragments", say(number, "Ann", text))
        await runner.drain()

    assert reader.shown == ["Crash", "one", "one | two"]


async def test_a_retraction_reads_only_the_dead_letters_that_it_names(reader, model, monkeypatch):
    async with DirectRunner(Settings(model="openai:fake"), model) as runner:
        for number in range(300):
            await runner.send("fragments", {"group_id": "g", "id": number, "speaker": f"s{number % 100}"})
        await runner.drain()
        read, scan, find = [], Table.scan, letters.find

        def counting_scan(table, *args, **options):
            return (read.append(row) or row for row in scan(table, *args, **options))

        monkeypatch.setattr(Table, "scan", counting_scan)
        monkeypatch.setattr(letters, "find", lambda *args: read.append(args) or find(*args))
        await runner.send("fragments", retract(speaker_id="s7"))
        await runner.send("fragments", retract(id=8))

        assert len(await current(runner, "dead-letters")) == 296
    assert len(read) < 20


@pytest.mark.parametrize("seed", range(25))
async def test_any_history_ends_in_the_memory_of_its_surviving_records_or_in_less(seed, reader, model):
    chance = random.Random(seed)
    settings = Settings(model="openai:fake", batch_size=chance.choice([1, 5]), concurrency=chance.choice([1, 8]))
    surviving, forgotten = {}, []
    async with DirectRunner(settings, model) as runner:
        for number in range(40):
            if surviving and chance.random() < 0.15:
                victim = chance.choice(list(surviving.values()))
                field = chance.choice(["id", "id", "id", "speaker", "conversation_id"])
                await runner.send("fragments", retract(**{field.replace("speaker", "speaker_id"): victim[field]}))
                forgotten += [surviving.pop(k) for k, r in list(surviving.items()) if r[field] == victim[field]]
            elif surviving and chance.random() < 0.1:
                await runner.send("fragments", chance.choice(list(surviving.values())))
            else:
                name, firm = f"N{number}x", f"F{number}x"
                text = chance.choice([f"Meet {name}", f"She works at {firm}", f"{name} works at {firm}"])
                where = {"conversation_id": chance.choice("cd")}
                surviving[number] = say(number, chance.choice(["Ann", "Bob", "Cy"]), text, **where)
                await runner.send("fragments", surviving[number])
            await chance.choice([runner.drain, *[lambda: asyncio.sleep(0)] * 5])()
        remembered = await jobs(runner)
        outputs = json.dumps([await current(runner, topic) for topic in ("claims", "entities")])
        # A vector's base64 can spell any short word.
        state = re.sub('"base64":"[^"]*"', "", repr([layer.changes for layer in runner.state.values()]))
        reader.shown.clear()
        await replay(runner, "fragments", fresh=True)
    for record in forgotten:
        for word in (word for word in record["content"].split() if word.endswith("x")):
            assert word not in outputs + state
            assert not reader.has_seen(word)

    async with DirectRunner(settings, model) as runner:
        for record in surviving.values():
            await runner.send("fragments", record)
        assert remembered <= await jobs(runner)
    own_words = {tuple(r["content"].split()[::3]) for r in surviving.values() if r["content"].startswith("N")}
    assert own_words <= {job[:2] for job in remembered}


async def test_a_name_taken_from_another_conversation_of_the_batch_is_kept_and_goes_when_that_is_forgotten():
    sale = message(fact("Ann owns a Vespa", "Ann", "Fact", "a Vespa", "no longer"))

    def rule(call):
        return reply(message(), sale) if len(call.texts) == 2 else reply(message()) if call.texts else None

    async with ModelServer(rule=rule) as server, served(server) as runner:
        await runner.send("fragments", say(1, "Ann", "The Vespa is in the shed."))
        await runner.send("fragments", say(2, "Ann", "I sold it.", conversation_id="d"))
        assert [one["raw_expression"] for one in (await current(runner, "claims")).values()] == ["Ann owns a Vespa"]
        await runner.send("fragments", retract(id=1))
        assert await current(runner, "claims") == {}
