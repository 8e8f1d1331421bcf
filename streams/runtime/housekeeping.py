"""Makes erased text leave the disks: the brokers' and this worker's."""

import asyncio
from contextlib import suppress

import structlog
from aiokafka import TopicPartition
from aiokafka.errors import IllegalOperation, KafkaError

from factmill.agents.core import clock
from factmill.schemas import SetupError, Topic
from factmill.schemas.topics import Topology
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import abandon, new_producer
from factmill.streams.runtime.cache import sweep
from factmill.streams.runtime.supervisor import PartitionSupervisor

log = structlog.get_logger()

_ROUND_SECONDS = 30
_IDLE_CACHE_SECONDS = 3600
_NUDGE_SECONDS = 15


async def keep_house(cluster: Cluster, topology: Topology, supervisor: PartitionSupervisor) -> None:
    """Runs until cancelled."""
    settings = cluster.settings
    # One worker nudges for all: whichever has this partition.
    token, period = TopicPartition(settings.topic_name(Topic.OUTCOMES), 0), settings.compaction_lag / 4
    nudged = clock.unix_time() // period
    while True:
        await asyncio.sleep(min(_ROUND_SECONDS, period))
        sweep(settings.data_dir / "state", idle_seconds=_IDLE_CACHE_SECONDS)
        await _purge(supervisor)
        if token in supervisor.owners and nudged != (now := clock.unix_time() // period):
            with suppress(KafkaError, IllegalOperation, AssertionError, OSError, TimeoutError):
                await _nudge(cluster, topology)
                nudged = now


async def _purge(supervisor: PartitionSupervisor) -> None:
    """A missing right stops no work, since nothing is lost by going on, but it is said in every round."""
    try:
        for owner in list(supervisor.owners.values()):
            await owner.purge()
    except SetupError as error:
        supervisor.warning = str(error)
        log.error("finished records cannot be deleted", cause=supervisor.warning)
    else:
        supervisor.warning = None


async def _nudge(cluster: Cluster, topology: Topology) -> None:
    """Kafka cleans only closed segments, and closes one only on a write, so an idle partition would never be cleaned.

    A write that is then aborted closes the segment, and `read_committed` readers never see it.
    """
    settings = cluster.settings
    cleaned = (*(topic for topic in topology.outputs if topic.is_compacted), *topology.internal)
    names = [*map(settings.topic_name, cleaned), *map(settings.state_topic_name, topology.internal)]
    counts = await cluster.partition_counts()
    producer = new_producer(
        settings, transactional_id=f"{settings.consumer_group}.nudge", transaction_timeout_ms=_NUDGE_SECONDS * 1000
    )
    try:
        async with asyncio.timeout(_NUDGE_SECONDS):
            await producer.start()
            await producer.begin_transaction()
            sends = [await producer.send(name, None, b"!nudge", n) for name in names for n in range(counts[name])]
            await asyncio.gather(*sends)
            await producer.abort_transaction()
    finally:
        await abandon(producer)
