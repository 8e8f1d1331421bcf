"""Makes erased text leave the disks: the brokers' and this worker's."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

import structlog
from aiokafka import TopicPartition
from aiokafka.errors import IllegalOperation, KafkaError

from factmill.agents.core import clock
from factmill.agents.core.contract import AnyAgent
from factmill.schemas import SetupError, Topic
from factmill.schemas.topics import Topology
from factmill.streams.archive.deadline import INPUT_LAGS
from factmill.streams.archive.sweep import Sweep
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import DENIED, Unreachable, abandon, denied, new_producer
from factmill.streams.kafka.topics import ARCHIVE, adopt_topics, is_kept_for_ever, topic_configs
from factmill.streams.runtime.settling import whereabouts
from factmill.streams.runtime.supervisor import PartitionSupervisor
from factmill.streams.runtime.worker_context import WorkerContext
from factmill.streams.state.cache import sweep

log = structlog.get_logger()

_ROUND_SECONDS = 30
_IDLE_CACHE_SECONDS = 3600
_NUDGE_SECONDS = 15
# aiokafka's producer says with the second and third that its transaction has failed.
_PASSING = (KafkaError, IllegalOperation, AssertionError, OSError, TimeoutError, Unreachable)


async def keep_house(cluster: Cluster, topology: Topology, supervisor: PartitionSupervisor) -> None:
    """Runs until cancelled."""
    settings = cluster.settings
    period = settings.compaction_lag / 4
    nudged = clock.unix_time() // period
    while True:
        await asyncio.sleep(min(_ROUND_SECONDS, period))
        sweep(settings.data_dir / "state", idle_seconds=_IDLE_CACHE_SECONDS)
        await _purge(supervisor)
        if _acts_for_all(cluster, supervisor) and nudged != (now := clock.unix_time() // period):
            with suppress(*_PASSING, SetupError):
                await nudge(cluster, await cleaned_topics(cluster, topology))
                nudged = now


async def keep_archive(worker: WorkerContext, agents: Sequence[AnyAgent], supervisor: PartitionSupervisor) -> None:
    """Runs until cancelled."""
    cluster, lag = worker.cluster, worker.cluster.settings.compaction_lag
    due = 0.0
    while True:
        await asyncio.sleep(min(_ROUND_SECONDS, lag / 4))
        if not _acts_for_all(cluster, supervisor) or (started := clock.monotonic()) < due:
            continue
        # After a failure, long enough for the pipeline that has fenced this one to finish.
        due = started + lag / 24
        try:
            await Sweep(cluster, agents, worker.seal).run(INPUT_LAGS * lag)
            await adopt_topics(cluster, worker.topology)
        except Exception as error:
            # Nothing is lost by going on, so not even a bug here stops the worker.
            told = denied(error) if isinstance(error, DENIED) else error
            cause = str(told) if isinstance(told, SetupError) else f"the archive was not swept: {whereabouts(error)}"
            log.warning("forgotten text stays on the input topics until the next try", cause=cause)
            if isinstance(error, DENIED) or not isinstance(error, _PASSING):
                supervisor.warnings["archive"] = cause
        else:
            due = started + lag / 2
            supervisor.warnings.pop("archive", None)


def _acts_for_all(cluster: Cluster, supervisor: PartitionSupervisor) -> bool:
    """One worker does: whichever has this partition."""
    return TopicPartition(cluster.settings.topic_name(Topic.OUTCOMES), 0) in supervisor.owners


async def _purge(supervisor: PartitionSupervisor) -> None:
    """A missing right stops no work, since nothing is lost by going on, but it is said in every round."""
    try:
        for owner in list(supervisor.owners.values()):
            await owner.purge()
    except SetupError as error:
        supervisor.warnings["purge"] = str(error)
        log.error("finished records cannot be deleted", cause=str(error))
    else:
        supervisor.warnings.pop("purge", None)


async def cleaned_topics(cluster: Cluster, topology: Topology) -> list[str]:
    """Those that lose their text by trimming or compaction, and not by age."""
    settings = cluster.settings
    inputs = await topic_configs(cluster, map(settings.topic_name, topology.inputs))
    return [
        *(name for name, config in inputs.items() if is_kept_for_ever(config)),
        settings.prefix + ARCHIVE,
        *(settings.topic_name(topic) for topic in topology.outputs if topic.is_compacted),
        *map(settings.topic_name, topology.internal),
        *map(settings.state_topic_name, topology.internal),
    ]


async def nudge(cluster: Cluster, names: Sequence[str]) -> None:
    """Kafka cleans only closed segments, and closes one only on a write, so an idle partition would never be cleaned.

    A write that is then aborted closes the segment, and `read_committed` readers never see it.
    """
    settings, partitions = cluster.settings, await cluster.partitions_named(names)
    producer = new_producer(
        settings, transactional_id=f"{settings.consumer_group}.nudge", transaction_timeout_ms=_NUDGE_SECONDS * 1000
    )
    try:
        async with asyncio.timeout(_NUDGE_SECONDS):
            await producer.start()
            await producer.begin_transaction()
            sends = [await producer.send(name, None, b"!nudge", number) for name, number in partitions]
            await asyncio.gather(*sends)
            await producer.abort_transaction()
    finally:
        await abandon(producer)
