"""Whether a sink keeps up with the claims agent, on fragments that state relations.

A worker that runs only the claims agent works off a backlog in a real Kafka. Then a sink copies that agent's claims and
entities, and the fragments' turns, into each store. Vectors are timed apart, since a sink under load makes them later.
"""

import argparse
import asyncio
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import SecretStr

from benchmarks.search_scale import word
from factmill.agents.core.records import Delivery, Output
from factmill.schemas import Extraction, Origin, Topic
from factmill.schemas.internal import ENVELOPE_VERSION, Envelope, Outcome
from factmill.streams import Settings
from factmill.streams.broker import EmbeddedBroker
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.monitoring.logs import configure_logging
from factmill.streams.runners.kafka import KafkaRunner
from factmill.streams.stores.connection import Connection
from factmill.streams.stores.filling import embed_some
from factmill.streams.stores.sink import Feed

_START = datetime(2025, 1, 1, tzinfo=UTC)
_GROUPS = 20
_EMBEDDED_BATCHES = 4


def _outputs(number: int) -> list[Output]:
    """What the extraction agent would publish for a fragment with one relation."""
    group, person, firm = f"g{number % _GROUPS}", word(number // 100).title(), word(5000 + number % 997).title()
    content = f"{person} works at {firm}."
    origin = Origin(topic="fragments", partition=0, offset=number, time=_START + timedelta(seconds=number))
    evidence = [{"start": 0, "end": len(content), "quote": content}]
    extraction = Extraction.model_validate(
        {"id": str(number), "fragment_id": str(number), "group_id": group, "revision": 1, "origin": origin}
        | {"content": content, "entities": [{"name": person, "type": "Person"}, {"name": firm, "type": "Organization"}]}
        | {"relations": [{"from_entity": person, "relation_type": "WORKS_AT", "to_entity": firm, "evidence": evidence}]}
    )
    outcome = Outcome(kind="extraction", extraction=extraction).model_dump_json().encode()
    return [
        Output(Topic.EXTRACTIONS, group.encode(), extraction.model_dump_json().encode()),
        Delivery(group, outcome, Envelope(version=ENVELOPE_VERSION, origin=origin)).to(Topic.OUTCOMES),
    ]


async def _time_agent(settings: Settings, fragments: int) -> float:
    async with KafkaRunner(settings) as runner:
        # The first ones wait for the worker to open its partitions.
        await runner.resend(output for number in range(100) for output in _outputs(number))
        await runner.drain()
        backlog = [output for number in range(100, fragments) for output in _outputs(number)]
        began = time.perf_counter()
        await runner.resend(backlog)
        await runner.drain()
        return (fragments - 100) / (time.perf_counter() - began)


async def _time_sink(settings: Settings, fragments: int, agent: float) -> None:
    async with Cluster.connect(settings) as cluster, Connection(settings, create=True) as connection:
        feed = Feed(cluster, connection)
        await feed.open()
        began = time.perf_counter()
        await feed.catch_up(await feed.ends())
        rate = fragments / (time.perf_counter() - began)
        await embed_some(connection)
        began = time.perf_counter()
        vectors = sum([await embed_some(connection) for _ in range(_EMBEDDED_BATCHES)]) / (time.perf_counter() - began)
    print(
        f"{connection.address.scheme}: {rate:,.0f} fragments/s, {rate / agent:.2f} times the agent (target 1 or more)"
    )
    print(f"  then {vectors:,.0f} vectors/s; each fragment here needs two", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--fragments", type=int, default=6000)
    parser.add_argument("--store", action="append", default=[], help="an empty store to time, besides SQLite")
    given = parser.parse_args()
    if given.fragments < 1000:
        parser.error("--fragments must be 1000 or more")
    configure_logging("warning", "text")
    with EmbeddedBroker() as kafka, tempfile.TemporaryDirectory() as folder:
        settings = Settings(broker=kafka.address, data_dir=Path(folder), agents="claims", http_port=0, shutdown_grace=1)
        agent = asyncio.run(_time_agent(settings, given.fragments))
        print(f"the claims agent: {agent:,.0f} fragments/s", flush=True)
        for store in (None, *map(SecretStr, given.store)):
            asyncio.run(_time_sink(settings.model_copy(update={"store": store}), given.fragments, agent))


if __name__ == "__main__":
    main()
