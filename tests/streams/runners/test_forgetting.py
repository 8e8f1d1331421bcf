"""`factmill forget`, judged by searching for a marker word wherever text is kept."""

import base64
import json

import pytest

from factmill.schemas import Topic
from factmill.schemas.topics import COMPACTED, INPUTS, INTERNAL, OUTPUTS
from factmill.streams.runners.kafka import KafkaRunner
from factmill.streams.state.packing import unpack
from tests.support.outputs import current, eventually, redrive, replay, values
from tests.support.processes import factmill

pytestmark = pytest.mark.kafka

MARKER = "Zanzibar"


def has_marker(data):
    # Dead letters hold base64, in which a word has three spellings.
    word = MARKER.encode()
    spellings = [base64.b64encode(b"x" * shift + word)[4 if shift else 0 : -4] for shift in range(3)]
    return word.lower() in data.lower() or any(spelling in data for spelling in spellings)


async def places_with_marker(runner):
    """Reads every record that the broker still has, so compaction must really have run."""
    cluster, settings = runner.cluster, runner.settings
    names = {*map(settings.topic_name, COMPACTED), *map(settings.state_topic_name, INPUTS + INTERNAL)}
    partitions = await cluster.partitions_named(names)
    found = {
        record.topic.removeprefix(settings.prefix)
        async for records in cluster.read(await cluster.starts(partitions), await cluster.ends(partitions))
        for record in records
        if has_marker(record.key + unpack(record.key.decode(), record.value or b""))
    }
    return found | {"cache" for path in settings.data_dir.rglob("*.db*") if has_marker(path.read_bytes())}


async def test_a_marker_word_leaves_every_agent_and_never_comes_back(kafka_settings, model):
    settings = kafka_settings.model_copy(update={"model": "openai:fake", "partitions": 1, "compaction_lag": 4})
    whose = {"group_id": "g", "speaker_id": "u1"}
    fact = {"group_id": "g", "reference_timestamp": "2021-06-10T00:00:00Z", "edge_fact": "I joined."}
    model.broken.add("Poison")
    async with KafkaRunner(settings, model) as runner:
        await runner.send("fragments", whose | {"id": "1", "content": f"Ines works at Orbel. {MARKER} keeps bees."})
        await runner.send(
            "fragments", {"group_id": "g", "id": "2", "speaker": "Omar", "content": "Ines works at Orbel."}
        )
        await runner.send("fragments", whose | {"id": "3", "content": f"Poison in {MARKER}"})
        await runner.send("fragments", whose | {"content": MARKER, "timestamp": "soon"})
        await runner.send("facts", {"speaker_id": "u1", "input": fact | {"current_episode": f"{MARKER} in 2019"}})
        await runner.send("facts", {"speaker_id": "u1", "input": fact | {"current_episode": [MARKER]}})
        await runner.send("documents", whose | {"id": "d", "content": f"# Notes\n\nWanda lives in {MARKER}."})
        link = {"artifact_id": "a", "chunks": [f"See {MARKER}."], "candidates": [{"id": MARKER, "title": MARKER}]}
        await runner.send("links", whose | link)
        letters = await values(runner, "dead-letters")
        assert len(letters) == 3
        with_words = set(COMPACTED) - {"rejections"}
        assert await places_with_marker(runner) >= {*with_words, "cache", "state.work.fragments", "state.outcomes"}

        assert "0 records matched" in (await factmill(settings, "forget", "--group", "G", "--speaker", "u1")).stderr
        assert "Forgotten: " in (await factmill(settings, "forget", "--group", "g", "--speaker", "u1")).stdout

        assert MARKER not in json.dumps([await current(runner, topic) for topic in COMPACTED])
        model.broken.clear()
        model.prompts.clear()
        for letter in letters:
            await redrive(runner, letter)
        for topic in INPUTS:
            await replay(runner, topic, fresh=True)
        assert model.extracted == ["Ines works at Orbel."]
        assert MARKER not in "".join(model.prompts)
        [claim] = (await current(runner, Topic.CLAIMS)).values()
        assert (claim["object"], claim["source_count"]) == ("Orbel", 1)

        async def is_gone():
            return not await places_with_marker(runner)

        await eventually(is_gone, 90)


async def test_a_second_pipeline_never_sees_what_was_forgotten(kafka_settings, model):
    settings = kafka_settings.model_copy(update={"model": "openai:fake"})
    fact = {"group_id": "g", "reference_timestamp": 1.7e9, "edge_fact": "I joined.", "current_episode": MARKER}
    async with KafkaRunner(settings, model) as runner:
        # Other keys, so that the retraction is not in the partition of all that it withdraws.
        for key in (b"a", b"b", b"c", b"d"):
            record = {"group_id": "g", "speaker": "Ann", "content": f"{MARKER} works at Orbel."}
            await runner.send("fragments", record, key=key)
        await runner.send("fragments", {"group_id": "g", "speaker": "Ann", "content": MARKER, "timestamp": "soon"})
        await runner.send("facts", {"speaker_id": "Ann", "input": fact})
        await runner.send("documents", {"group_id": "g", "content": f"---\nauthor: Ann\n---\n{MARKER} keeps bees."})
        await runner.drain()
        await runner.send("fragments", {"group_id": "g", "speaker": "Bob", "content": "Omar lives in Graz."})
        await runner.send("links", {"op": "retract", "group_id": "g", "speaker_id": "Ann"})
        await runner.drain()

    model.prompts.clear()
    async with KafkaRunner(settings.model_copy(update={"output_prefix": settings.prefix + "trial."}), model) as trial:
        await trial.drain()
        assert not [each.topic async for each in trial.read(*OUTPUTS) if has_marker(each.record.value or b"")]

    assert model.extracted == ["Omar lives in Graz."]
    assert MARKER not in "".join(model.prompts)
