import asyncio
import inspect
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from factmill.schemas import (
    Claim,
    DocumentIR,
    DocumentRequest,
    Extraction,
    FactAnswer,
    Fragment,
    RecordError,
    Relationships,
    SetupError,
)
from factmill.streams import BlockingClient, Client, DeadLettered, NoReply, Settings
from factmill.streams.client import replies
from factmill.streams.runners.kafka import KafkaRunner
from tests.support.outputs import current, eventually, values

TRACE = ("traceparent", b"00-" + b"a" * 32 + b"-" + b"b" * 16 + b"-01")


@pytest.fixture
def pipeline(kafka_settings, model):
    return KafkaRunner(kafka_settings.model_copy(update={"model": "openai:fake"}), model)


async def everything(client, kind):
    return [update async for update in client.subscribe(kind, follow=False)]


def test_importing_it_loads_no_model_and_no_faust():
    code = "import sys; from factmill.streams import Client, BlockingClient; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "aiokafka" in loaded
    assert not {"faust", "mode", "numpy", "ctranslate2", "tokenizers", "factmill.agents.pipeline"} & set(loaded)


def test_both_clients_have_the_same_methods():
    def methods(kind):
        found = inspect.getmembers(kind, inspect.isfunction)
        return {name: inspect.signature(method).parameters for name, method in found if not name.startswith("_")}

    assert methods(BlockingClient) == methods(Client) != {}


def test_arguments_override_the_environment_or_the_settings(monkeypatch):
    monkeypatch.setenv("FACTMILL_PREFIX", "env.")
    monkeypatch.setenv("FACTMILL_PARTITIONS", "3")
    assert (Client(prefix="own.").settings.prefix, Client(prefix="own.").settings.partitions) == ("own.", 3)
    given = Client(Settings(partitions=9, sasl_password="secret"), prefix="own.").settings
    assert (given.prefix, given.partitions, given.sasl_password.get_secret_value()) == ("own.", 9, "secret")
    for settings in (None, Settings()):
        with pytest.raises(SetupError, match="brokr"):
            Client(settings, brokr="x")


def test_a_missing_broker_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        client = BlockingClient(broker=f"127.0.0.1:{unused.getsockname()[1]}")
        with pytest.raises(SetupError, match="cannot be reached"), client:
            pass
    with pytest.raises(RuntimeError, match="not open"):
        client.extract("Hello.")


@pytest.mark.kafka
async def test_each_of_many_callers_gets_its_own_receipt(pipeline, monkeypatch):
    monkeypatch.setattr(replies, "_IDLE_SECONDS", 0.5)
    async with pipeline, Client(pipeline.settings) as client:
        calls = (client.extract(f"Ines{n} works at Orbel.", f"team{n % 3}", id=f"f{n}") for n in range(24))
        receipts = await asyncio.gather(*calls)
        await eventually(lambda: client._session.replies._reader is None)
        again = await client.extract("Ines0 works at Orbel.", "team0", "task", "a-second-source", ["Ines0 is here."])

    assert [(r.fragment_id, r.group_id) for r in receipts] == [(f"f{n}", f"team{n % 3}") for n in range(24)]
    assert [[claim.subject for claim in r.claims_created] for r in receipts] == [[f"Ines{n}"] for n in range(24)]
    assert [claim.claim_id for claim in again.claims_corroborated] == [receipts[0].claims_created[0].claim_id]
    assert again.claims_created == again.failures == []


@pytest.mark.kafka
async def test_a_dead_letter_raises_and_a_second_try_succeeds(pipeline, model):
    fact = ("I joined.", "I joined in 2019.", datetime(2021, 6, 10, tzinfo=UTC))
    model.broken.add("Orbel")
    async with pipeline, Client(pipeline.settings) as client:
        with pytest.raises(DeadLettered) as failed:
            await client.extract("Ines works at Orbel.", id="a")
        model.broken.clear()
        receipt = await client.extract("Ines works at Orbel.", id="a")
        answer = await client.resolve_dates(*fact, request_id="r", idempotency_key="k")
        with pytest.raises(DeadLettered) as conflict:
            await client.resolve_dates("I left.", *fact[1:], idempotency_key="k")

    assert (failed.value.info.error_code, failed.value.letter.record_id) == ("MODEL_INVALID_REPLY", "a")
    assert len(receipt.claims_created) == 1
    assert (answer.request_id, answer.output.valid_at) == ("r", datetime(2019, 1, 1, tzinfo=UTC))
    assert conflict.value.info.error_code == "CONFLICT"


@pytest.mark.kafka
async def test_a_call_that_times_out_is_still_processed_and_an_invalid_one_is_never_sent(pipeline):
    async with Client(pipeline.settings, max_message_bytes=100_000) as client:
        for call, cause in (
            (client.extract(" "), "content"),
            (client.extract("Hello.", tier="forever"), "tier"),
            (client.extract("x" * 100_000), "max_message_bytes"),
            (client.extract("Half an emoji: \ud83d"), "content"),
            (client.send_fragments([{"content": "Valid."}, {"speaker": "Ines"}]), "content"),
            (client.send_fragments({"content": "Hello.", "mood": object()}), "JSON"),
            (client.resolve_dates("Fact.", "Text.", "some day"), "reference_timestamp"),
            (client.forget("g"), "needs an id"),
            (client.forget("g", id="a", all=True), "needs an id"),
            (client.forget("g", all=True, kinds=["claims"]), "kinds"),
        ):
            with pytest.raises(RecordError, match=cause):
                await call
        await client.send_fragments([])
        async with client._session.replies.expect():
            with pytest.raises(NoReply, match="Is a worker running") as late:
                await client.extract("Ines works at Orbel.", timeout=2)
        waiting = asyncio.create_task(client.forget("another", all=True, kinds=["facts"]))
        await eventually(lambda: client._session.replies._placed)
    with pytest.raises(SetupError, match="closed"):
        await waiting
    async with pipeline:
        [extraction] = await values(pipeline, "extractions")

    assert isinstance(late.value, TimeoutError)
    assert Extraction(**extraction).origin == late.value.origin


@pytest.mark.kafka
async def test_every_kind_of_record_is_sent_and_forgotten(pipeline):
    fact = {"group_id": "g", "current_episode": "In 2019.", "edge_fact": "It began.", "reference_timestamp": 1e9}
    paper = {"payload_type": "medrxiv", "doi": "10.1/x", "title": "A study", "abstract": "Uma works at Quill."}
    async with pipeline, Client(pipeline.settings) as client:
        turns = [Fragment(id="same", group_id="g", content="Ines works at Orbel."), {"group_id": "g", "text": "Hi."}]
        first, second = await client.send_fragments(turns, headers=[TRACE])
        await client.send_facts({"id": "same", "input": fact})
        await client.send_documents(DocumentRequest(group_id="g", payload=paper))
        await client.send_links({"group_id": "g", "artifact_id": "a", "chunks": ["See b."], "candidates": ["b"]})
        await pipeline.drain()
        extractions = {update.origin: update for update in await everything(client, Extraction)}
        others = [len(await everything(client, kind)) for kind in (FactAnswer, DocumentIR, Relationships)]

        [narrow] = await client.forget("g", id="same", kinds=["facts"])
        kept = {claim["subject"] for claim in (await current(pipeline, "claims")).values()}
        receipts = await client.forget("g", all=True)
        left = {update.key: update.value for update in await everything(client, Claim)}

    assert (second.partition, second.offset) == (first.partition, first.offset + 1)
    assert extractions[str(first)].value.fragment_id == "same"
    assert TRACE in extractions[str(first)].headers
    assert others == [1, 1, 1]
    assert (narrow.retracted, kept) == (1, {"Ines", "Uma"})
    assert [receipt.status for receipt in receipts] == ["RETRACTED"] * 4
    assert list(left.values()) == [None, None]


@pytest.mark.kafka
async def test_threads_share_a_blocking_client(pipeline):
    def work():
        with BlockingClient(pipeline.settings) as client, ThreadPoolExecutor(4) as pool:
            receipts = list(pool.map(lambda n: client.extract(f"Ines{n} works at Orbel.", id=str(n)), range(4)))
            return receipts, [update.value.subject for update in client.subscribe(Claim, follow=False)]

    async with pipeline:
        receipts, subjects = await asyncio.to_thread(work)

    assert [receipt.fragment_id for receipt in receipts] == ["0", "1", "2", "3"]
    assert set(subjects) == {"Ines0", "Ines1", "Ines2", "Ines3"}
