import pytest

from factmill.schemas import RecordError
from factmill.streams import Client
from factmill.streams.runners.kafka import KafkaRunner
from tests.support.outputs import current
from tests.support.processes import factmill

pytestmark = pytest.mark.kafka


async def test_the_client_and_the_command_curate_list_and_undo(kafka_settings, model):
    async def claims():
        return sorted(f"{one['subject']} {one['object']}" for one in (await current(runner, "claims")).values())

    settings = kafka_settings.model_copy(update={"model": "openai:fake", "partitions": 1})
    async with KafkaRunner(settings, model) as runner, Client(settings) as client:
        await client.extract("Bob lives in Graz. Robert works at Orbel. Omar keeps bees.", group_id="g")
        before = await claims()

        await client.merge_entities("g", "Bob", "Robert", by="sam")
        await client.reject_claim("g", "bees", by="sam", reason="A joke")
        await client.pin_claim("g", "Orbel")
        done = await factmill(settings, "curate", "correct", "Graz", "--object", "Linz", "--group", "g", "--by", "kim")
        assert "Corrected Robert LIVES_IN Graz to object Linz. To undo it: factmill curate undo" in done.stdout
        assert await claims() == ["Robert Linz", "Robert Orbel"]

        listed = await client.curations("g")
        assert [one.action for one in listed] == ["merge", "reject", "pin", "correct"]
        assert (listed[0].summary, listed[1].reason, listed[3].by) == ("Bob into Robert", "A joke", "kim")
        for one in listed:
            await client.undo_curation("g", one.id)
        assert (await claims(), await client.curations("g")) == (before, [])

        with pytest.raises(RecordError, match="has no curation"):
            await client.undo_curation("g", listed[0].id)
        refused = await factmill(settings, "curate", "reject", "Graz", "--group", "G", expect=2)
        assert "the group 'G' has no claims or entities" in refused.stderr
