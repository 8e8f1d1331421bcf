"""Creates the topics that are missing, and checks those that are not."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from aiokafka.admin import NewPartitions, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import InvalidPartitionsError, TopicAlreadyExistsError, for_code

from factmill.schemas import SetupError, Topic
from factmill.schemas.topics import COMPACTED, INPUTS, INTERNAL
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster

TOMBSTONE_SECONDS = 30 * 86_400
# Where workers say how they are doing. It is no part of the pipeline.
STATUS = "status"
# Where `factmill set-aside` tells the workers which record to give up on.
SET_ASIDE = "set-aside"

_STATUS_SECONDS = 3600
_SET_ASIDE_SECONDS = 7 * 86_400
_CREATION_SECONDS = 60


@dataclass(frozen=True)
class TopicLayout:
    """Each topic's partition count and largest record, by full name."""

    partitions: dict[str, int]
    max_bytes: dict[str, int]


def _ms(seconds: float) -> str:
    return str(round(seconds * 1000))


def _compacted(settings: Settings) -> dict[str, str]:
    return {
        "cleanup.policy": "compact",
        "delete.retention.ms": _ms(TOMBSTONE_SECONDS),
        "max.compaction.lag.ms": _ms(settings.compaction_lag),
    }


def _expiring(seconds: float | None) -> dict[str, str]:
    if seconds is None:
        return {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
    # Only a closed segment can expire.
    return {"cleanup.policy": "delete", "retention.ms": _ms(seconds), "segment.ms": _ms(min(seconds, 86_400))}


def _config(settings: Settings, topic: Topic) -> dict[str, str]:
    if topic in INPUTS:
        # The broker's clock ranks revisions, so that producers' clocks need not agree.
        return _expiring(settings.retention) | {"message.timestamp.type": "LogAppendTime"}
    if topic in INTERNAL:
        # Never by age. Owners delete what they have finished, which frees closed segments.
        return _expiring(None) | {"segment.ms": _ms(settings.compaction_lag)}
    return _compacted(settings) if topic in COMPACTED else _expiring(settings.output_retention)


async def ensure_topics(cluster: Cluster, topics: Iterable[Topic]) -> None:
    """For producers and subscribers, who may come before the first worker."""
    settings = cluster.settings
    await _create(cluster, {settings.topic_name(t): (settings.partitions, _config(settings, t)) for t in topics})


async def ensure_pipeline(cluster: Cluster) -> TopicLayout:
    """Every topic that a worker needs. Raises SetupError if one cannot be trusted."""
    settings = cluster.settings
    await ensure_topics(cluster, Topic)
    counts = await cluster.partition_counts()
    state = {
        settings.state_topic_name(topic): (counts[settings.topic_name(topic)], _compacted(settings))
        for topic in INPUTS + INTERNAL
    }
    others = {STATUS: _STATUS_SECONDS, SET_ASIDE: _SET_ASIDE_SECONDS}
    await _create(cluster, state | {settings.pipeline_prefix + n: (1, _expiring(age)) for n, age in others.items()})
    await _match_partitions(cluster)
    configs = await topic_configs(cluster, [*(settings.topic_name(topic) for topic in Topic), *state])
    for name in state:
        if configs[name]["cleanup.policy"] != "compact":
            raise SetupError(f"{name} holds state, which must never expire. Set its cleanup.policy to compact.")
    limits = {name: int(config["max.message.bytes"]) for name, config in configs.items()}
    return TopicLayout(await cluster.partition_counts(), limits)


async def topic_configs(cluster: Cluster, names: Iterable[str]) -> dict[str, dict[str, str]]:
    responses = await cluster.admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, n) for n in names])
    configs = {}
    for code, message, _, name, entries in (resource for response in responses for resource in response.resources):
        if code:
            raise SetupError(f"The settings of the topic {name} cannot be read: {for_code(code).__name__} {message}")
        configs[name] = {entry[0]: entry[1] for entry in entries}
    return configs


async def _create(cluster: Cluster, wanted: dict[str, tuple[int, dict[str, str]]]) -> None:
    settings = cluster.settings
    if not (missing := wanted.keys() - (await cluster.partition_counts()).keys()):
        return
    replicas = settings.replication or min(3, len((await cluster.admin.describe_cluster())["brokers"]))
    common = {
        "max.message.bytes": str(settings.max_message_bytes),
        "min.insync.replicas": str(max(1, replicas - 1)),
    }
    response = await cluster.admin.create_topics(
        [NewTopic(name, wanted[name][0], replicas, topic_configs=wanted[name][1] | common) for name in missing]
    )
    for name, code, *message in response.topic_errors:
        if code and for_code(code) is not TopicAlreadyExistsError:
            raise SetupError(f"The topic {name} cannot be created: {for_code(code).__name__} {message[0] or ''}")
    for _ in range(_CREATION_SECONDS * 20):
        if missing <= (await cluster.partition_counts()).keys():
            return
        await asyncio.sleep(0.05)
    raise SetupError(f"The brokers accepted new topics, but did not list them within {_CREATION_SECONDS} s.")


async def _match_partitions(cluster: Cluster) -> None:
    settings, counts = cluster.settings, await cluster.partition_counts()
    for topic in INPUTS + INTERNAL:
        name, state = settings.topic_name(topic), settings.state_topic_name(topic)
        if counts[name] == counts[state]:
            continue
        if topic in INTERNAL or counts[name] < counts[state]:
            raise SetupError(
                f"{name} has {counts[name]} partitions, but its state was built for {counts[state]}, so groups "
                "would lose their memory. To change the count, start a pipeline with a new FACTMILL_OUTPUT_PREFIX "
                "and FACTMILL_PARTITIONS: it reads the inputs from their start."
            )
        # Intake keeps only a checkpoint, so an input topic may grow.
        with suppress(InvalidPartitionsError):
            await cluster.admin.create_partitions({state: NewPartitions(counts[name])})
