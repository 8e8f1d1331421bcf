import asyncio
import copy
import json
import uuid
from pathlib import Path

import confluent_kafka
import pytest
from jsonschema import Draft7Validator
from typer.testing import CliRunner

from factmill.streams.cli import app
from factmill.streams.config.settings import Settings
from factmill.streams.messages.interchange import asyncapi, json_schemas
from factmill.streams.runners.kafka import KafkaRunner
from tests.support.breaking_changes import breaking_changes

RELEASED = Path(__file__).with_name("released_asyncapi.json")
REFRESH = "factmill schemas --out - > tests/streams/messages/released_asyncapi.json"
EXAMPLES = Path(__file__).parents[3] / "examples"
TEXT = {"type": "string"}


@pytest.fixture(scope="module")
def today():
    return json.loads(json.dumps(asyncapi(Settings())))


def test_nothing_that_was_released_is_broken(today):
    assert breaking_changes(json.loads(RELEASED.read_text()), today) == [], f"After a release, run: {REFRESH}"


def edited(document, name, edit):
    document = copy.deepcopy(document)
    schema = document["components"]["schemas"][name]
    edit(schema, schema.get("properties"))
    return document


@pytest.mark.parametrize(
    ("name", "edit", "expected"),
    [
        ("Claim", lambda _, fields: fields.pop("nato"), "Claim.nato is gone"),
        ("Evidence", lambda _, f: f.update(text=f.pop("quote")), "Claim.provenance[].evidence[].quote is gone"),
        ("Claim", lambda _, fields: fields["status"]["enum"].append("odd"), "Claim.status may hold more: its values"),
        ("Entity", lambda _, f: f.update(name={"anyOf": [TEXT, {"type": "null"}]}), "Entity.name may hold more"),
        ("Claim", lambda _, fields: fields.update(source_count={"type": "number"}), "Claim.source_count may hold more"),
        ("Entity", lambda schema, _: schema["required"].remove("name"), "whether name is required"),
        ("Fragment", lambda _, fields: fields.pop("text"), "Fragment.text is gone"),
        ("Fragment", lambda schema, _: schema.update(required=["speaker"]), "whether speaker is required"),
        ("Fragment", lambda schema, _: schema.update(additionalProperties=False), "Fragment.* accepts less"),
        (
            "Fragment",
            lambda _, fields: fields["content"]["anyOf"][0].update(maxLength=9),
            "Fragment.content accepts less",
        ),
        ("Fragment", lambda _, fields: fields["tier"]["enum"].pop(0), "Fragment.tier accepts less: its values"),
        ("Fragment", lambda _, fields: fields["tier"].update(default="task"), "Fragment.tier has another default"),
        ("Fragment", lambda _, fields: fields.update(timestamp=TEXT), "Fragment.timestamp accepts less: its type"),
    ],
)
def test_a_breaking_change_is_caught(today, name, edit, expected):
    assert any(expected in change for change in breaking_changes(today, edited(today, name, edit)))


def test_a_renamed_topic_is_caught(today):
    assert len(breaking_changes(today, asyncapi(Settings(output_prefix="other.")))) == 9


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("Claim", lambda schema, fields: (fields.update(note=TEXT), schema["required"].append("note"))),
        ("Claim", lambda _, fields: fields.update(subject_id=TEXT)),
        ("Fragment", lambda _, fields: fields.update(mood=TEXT)),
        ("Fragment", lambda _, fields: fields["tier"]["enum"].append("archive")),
        ("FactInput", lambda schema, _: schema["required"].remove("group_id")),
    ],
)
def test_an_addition_is_allowed(today, name, edit):
    assert breaking_changes(today, edited(today, name, edit)) == []


def test_the_schemas_tell_valid_inputs_from_invalid():
    valid = {name: Draft7Validator(schema).is_valid for name, schema in json_schemas().items()}
    for file, name in (("story.jsonl", "Fragment"), ("facts.jsonl", "FactRequest")):
        assert all(valid[name](json.loads(line)) for line in (EXAMPLES / file).read_text().splitlines())
    assert valid["Fragment"]({"text": "Hello.", "timestamp": 1_700_000_000, "mood": "calm"})
    assert not valid["Fragment"]({"speaker": "Ines"})
    assert valid["Retraction"]({"op": "retract", "all": True})
    assert not valid["Retraction"]({"all": True})
    assert not valid["Retraction"]({"op": "retract", "idd": "a"})


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    result = CliRunner().invoke(app, ["schemas", "--out", str(tmp_path / "file")])
    assert "file cannot be written" in str(result.exception)


def stranger(folder, inputs, wait_until_idle):
    """A producer and a consumer that know only the files of `factmill schemas`."""
    api = json.loads((folder / "asyncapi.json").read_text())
    servers = {"bootstrap.servers": api["servers"]["kafka"]["host"]}
    producer, origins = confluent_kafka.Producer(servers), set()
    for channel, value in inputs:
        # No key, and librdkafka's own partitioner.
        producer.produce(
            api["channels"][channel]["address"],
            json.dumps(value),
            on_delivery=lambda _, sent: origins.add(f"{sent.topic()}:{sent.partition()}:{sent.offset()}"),
        )
    assert producer.flush(60) == 0
    wait_until_idle()

    sent_by_factmill = [op["channel"]["$ref"] for op in api["operations"].values() if op["action"] == "send"]
    channels = [api["channels"][reference.rpartition("/")[2]] for reference in sent_by_factmill]
    kinds = {channel["address"]: next(iter(channel["messages"])) for channel in channels}
    options = {"group.id": uuid.uuid4().hex, "isolation.level": "read_committed", "enable.partition.eof": True}
    consumer = confluent_kafka.Consumer(servers | options)
    topics = consumer.list_topics(timeout=60).topics
    pending = {(name, number) for name in kinds for number in topics[name].partitions}
    consumer.assign([confluent_kafka.TopicPartition(*place, confluent_kafka.OFFSET_BEGINNING) for place in pending])
    received = {kind: [] for kind in kinds.values()}
    while pending:
        if (message := consumer.poll(60)).error():
            pending.discard((message.topic(), message.partition()))
            continue
        kind, value = kinds[message.topic()], json.loads(message.value())
        schema = json.loads((folder / f"{kind}.schema.json").read_text())
        Draft7Validator.check_schema(schema)
        Draft7Validator(schema).validate(value)
        assert dict(message.headers())["factmill-origin"].decode() in origins
        received[kind].append(value)
    consumer.close()
    return received


@pytest.mark.kafka
async def test_another_client_joins_with_the_schemas_alone(kafka_settings, model, tmp_path):
    flags = ["--out", str(tmp_path), "--broker", kafka_settings.broker, "--prefix", kafka_settings.prefix]
    assert CliRunner().invoke(app, ["schemas", *flags]).exit_code == 0
    fact = {"group_id": "g", "current_episode": "In 2019.", "edge_fact": "It began.", "reference_timestamp": 1e9}
    inputs = [
        *[("fragments", {"id": "a", "group_id": "g", "text": "🙂 Ines works at Orbel."})] * 3,
        ("fragments", {"speaker": "nobody"}),
        ("facts", {"input": fact}),
        ("documents", {"group_id": "g", "content": "# Notes\n\nNothing happened."}),
        ("links", {"group_id": "g", "artifactId": "a", "chunks": ["See b."], "candidates": ["b"]}),
    ]
    loop = asyncio.get_running_loop()
    async with KafkaRunner(kafka_settings.model_copy(update={"model": "openai:fake"}), model) as pipeline:
        received = await asyncio.to_thread(
            stranger, tmp_path, inputs, lambda: asyncio.run_coroutine_threadsafe(pipeline.drain(), loop).result()
        )

    assert [kind for kind, values in received.items() if not values] == ["Rejection"]
    [extraction] = [value for value in received["Extraction"] if value["fragment_id"] == "a"]
    assert extraction["relations"][0]["evidence"] == [{"start": 0, "end": 22, "quote": "🙂 Ines works at Orbel."}]
    assert [(claim["subject"], claim["object"]) for claim in received["Claim"]] == [("Ines", "Orbel")]
