"""Creates the topics that are missing, and checks those that are not."""

import asyncio
import itertools
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import structlog
from aiokafka.admin import NewPartitions, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    InvalidConfigurationError,
    InvalidPartitionsError,
    KafkaError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    for_code,
)

from factmill.agents.llm.costs.spending import SPENDING_TOPIC
from factmill.schemas import SetupError, Topic
from factmill.schemas.topics import BUILT_IN, Topology
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import Unreachable

log = structlog.get_logger()

TOMBSTONE_SECONDS = 30 * 86_400
# Where workers say how they are doing. It is no part of the pipeline.
STATUS = "status"
# Where `factmill set-aside` tells the workers which record to give up on.
SET_ASIDE = "set-aside"
# The old records of the input topics, less what was forgotten. Like them, it is shared by all pipelines.
ARCHIVE = "archive"
# The secret of `sealing.py`, which they share too.
STATE_KEY = "state-key"
# The keys of the HTTP API, hashed. All pipelines share them, so that they outlast a change of `output_prefix`.
KEYS = "api-keys"

_STATUS_SECONDS = 3600
_SPENDING_SECONDS = 2 * 86_400
_SET_ASIDE_SECONDS = 7 * 86_400
_CREATION_SECONDS = 60
_MSK_SERVERLESS_QUOTA = 120
# The source, in Kafka's description of a setting, of one that the topic was given itself.
_OWN_SETTING = 1

# What is at stake when a topic is created without one of our settings.
_PROMISES = {
    "segment.ms": "finished and expired records leave the brokers' disks only when the cluster closes their segment",
    "max.compaction.lag.ms": "erased values leave compacted topics when the cluster chooses, not by COMPACTION_LAG",
    "delete.retention.ms": "a reader that pauses for longer than the cluster keeps tombstones may miss an erasure",
    "min.insync.replicas": "with the cluster's own value below 2, losing one broker can lose committed records",
    "message.timestamp.type": "edits and retractions are ordered by the producers' clocks",
    "retention.ms": "the cluster's own retention may remove records before they are processed or replayed",
    "retention.bytes": "the cluster's own size limit may remove records before they are processed or replayed",
    "max.message.bytes": "results larger than the cluster's own limit become dead letters",
}
_OVERRIDE_HINT = " To leave out a setting that this cluster refuses, set FACTMILL_TOPIC_CONFIG, such as `segment.ms=`."


# Each topic's partition count and settings, by its full name.
_Wanted = dict[str, tuple[int, dict[str, str]]]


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
    return {"cleanup.policy": "delete", "retention.ms": _ms(seconds), "segment.ms": _ms(min(seconds / 8, 86_400))}


def _config(settings: Settings, topic: Topic) -> dict[str, str]:
    # Never by age. Workers trim what they have finished, which frees closed segments.
    trimmed = _expiring(None) | {"segment.ms": _ms(settings.compaction_lag)}
    if topic.is_input:
        # The broker's clock ranks revisions, so that producers' clocks need not agree.
        kept = trimmed if settings.retention is None else _expiring(settings.retention)
        return kept | {"message.timestamp.type": "LogAppendTime"}
    if topic.is_internal:
        return trimmed
    return _compacted(settings) if topic.is_compacted else _expiring(settings.output_retention)


async def ensure_topics(cluster: Cluster, topics: Iterable[Topic]) -> None:
    """For producers and subscribers, who may come before the first worker."""
    settings = cluster.settings
    await _create(cluster, {settings.topic_name(t): (settings.partitions, _config(settings, t)) for t in topics})


async def ensure_keys(cluster: Cluster) -> None:
    await _create(cluster, {cluster.settings.prefix + KEYS: (1, {"cleanup.policy": "compact"})})


async def ensure_pipeline(cluster: Cluster, topology: Topology = BUILT_IN) -> TopicLayout:
    """Every topic that a worker needs. Raises SetupError if one cannot be trusted."""
    settings = cluster.settings
    topics = topology.consumed + topology.outputs
    await ensure_topics(cluster, topics)
    names = set(map(settings.topic_name, topics))
    own = _workers_topics(settings, topology, await _counts_with(cluster, names))
    await _create(cluster, own)
    names |= own.keys()
    state = [name for name, (_, config) in own.items() if config["cleanup.policy"] == "compact"]
    await _match_partitions(cluster, topology, await _counts_with(cluster, names))
    configs = await topic_configs(cluster, [*(settings.topic_name(topic) for topic in topics), *state])
    for name in state:
        if configs[name]["cleanup.policy"] != "compact":
            raise SetupError(f"{name} holds state, which must never expire. Set its cleanup.policy to compact.")
    limits = {name: int(config["max.message.bytes"]) for name, config in configs.items()}
    return TopicLayout(await _counts_with(cluster, names), limits)


def _workers_topics(settings: Settings, topology: Topology, counts: dict[str, int]) -> _Wanted:
    """Those that are no input or output. A state topic has as many partitions as the topic that it is of."""
    prefix = settings.pipeline_prefix
    spending = _expiring(_SPENDING_SECONDS) | {"cleanup.policy": "compact,delete", "segment.ms": _ms(600)}
    return {
        settings.state_topic_name(t): (counts.get(settings.topic_name(t), settings.partitions), _compacted(settings))
        for t in topology.consumed
    } | {
        settings.prefix + ARCHIVE: (settings.partitions, _compacted(settings)),
        settings.prefix + STATE_KEY: (1, {"cleanup.policy": "compact"}),
        prefix + STATUS: (1, _expiring(_STATUS_SECONDS)),
        prefix + SET_ASIDE: (1, _expiring(_SET_ASIDE_SECONDS)),
        prefix + SPENDING_TOPIC: (1, spending),
    }


def compacted_partitions(settings: Settings) -> int:
    """Of a new pipeline with the built-in agents."""
    own = _workers_topics(settings, BUILT_IN, {}).values()
    outputs = sum(topic.is_compacted for topic in BUILT_IN.outputs) * settings.partitions
    return outputs + sum(count for count, config in own if "compact" in config["cleanup.policy"])


def check_quota(settings: Settings) -> None:
    """Before any topic is made, since a partition count cannot be lowered."""
    if ".kafka-serverless." in settings.broker and (needed := compacted_partitions(settings)) > _MSK_SERVERLESS_QUOTA:
        fewer = (settings.model_copy(update={"partitions": count}) for count in itertools.count(1))
        most = next(one.partitions for one in fewer if compacted_partitions(one) > _MSK_SERVERLESS_QUOTA) - 1
        raise SetupError(
            f"MSK Serverless allows {_MSK_SERVERLESS_QUOTA} partitions in compacted topics, and a pipeline with "
            f"{settings.partitions} partitions needs {needed}. Set FACTMILL_PARTITIONS to {most} or fewer, or use a "
            "provisioned cluster."
        )


async def check_transactions(cluster: Cluster) -> None:
    """Raises Unreachable if the cluster has too few brokers for its own topics, where a producer would time out."""
    if await cluster.has_topic("__transaction_state"):
        return
    brokers = (await cluster.admin.describe_cluster())["brokers"]
    names = (
        "transaction.state.log.replication.factor",
        "transaction.state.log.min.isr",
        "offsets.topic.replication.factor",
    )
    resource = ConfigResource(ConfigResourceType.BROKER, str(brokers[0]["node_id"]), dict.fromkeys(names))
    # A user who may not read the broker's settings gets none.
    with suppress(KafkaError):
        responses = await cluster.admin.describe_configs([resource])
        found = {e[0]: int(e[1]) for response in responses for *_, entries in response.resources for e in entries}
        if too_high := [f"{name} is {found[name]}" for name in names if found.get(name, 0) > len(brokers)]:
            raise Unreachable(
                f"Kafka has {len(brokers)} broker(s) up, but its {' and '.join(too_high)}, so it cannot run "
                "transactions. Start more brokers, or lower those settings on the broker."
            )


def _overridden(config: dict[str, str], settings: Settings) -> dict[str, str]:
    return {name: value for name, value in (config | settings.topic_config).items() if value}


def is_kept_for_ever(config: dict[str, str]) -> bool:
    """Whether only trimming removes a topic's records. An input topic that is not so is left to its own policy."""
    return (config["cleanup.policy"], config["retention.ms"]) == ("delete", "-1")


async def topic_configs(cluster: Cluster, names: Iterable[str], *, own: bool = False) -> dict[str, dict[str, str]]:
    """With `own`, it leaves out what a topic has from the broker."""
    responses = await cluster.admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, n) for n in names])
    configs = {}
    for code, message, _, name, entries in (resource for response in responses for resource in response.resources):
        if code:
            raise SetupError(f"The settings of the topic {name} cannot be read: {for_code(code).__name__} {message}")
        configs[name] = {entry[0]: entry[1] for entry in entries if not own or entry[3] == _OWN_SETTING}
    return configs


async def change_configs(cluster: Cluster, changes: dict[str, dict[str, str]]) -> None:
    """Kafka replaces all of a topic's own settings at once, so the others are sent again."""
    own = await topic_configs(cluster, changes, own=True) if changes else {}
    resources = [ConfigResource(ConfigResourceType.TOPIC, name, own[name] | changes[name]) for name in changes]
    for response in await cluster.admin.alter_configs(resources) if resources else ():
        for code, _, _, name in response.resources:
            if code:
                wanted = ",".join(map("=".join, changes[name].items()))
                raise SetupError(
                    f"Kafka refuses to give the topic {name} {wanted} ({for_code(code).__name__}), so forgotten text "
                    "stays on it for longer. Set that yourself, or grant the ALTER_CONFIGS ACL."
                )


async def adopt_topics(cluster: Cluster, topology: Topology) -> None:
    """Shortens the segments of those that others made, since text leaves the disk only with its whole segment.

    An input topic that the broker made for an early producer gets all our settings, or its records would expire.
    """
    settings = cluster.settings
    topics = {settings.topic_name(t): t for t in (*topology.inputs, *topology.outputs) if not t.is_compacted}
    changes, own = {}, await topic_configs(cluster, topics, own=True)
    for name, found in (await topic_configs(cluster, topics)).items():
        wanted = _overridden(_config(settings, topics[name]), settings)
        is_ours = all(found[key] == wanted.get(key) for key in ("cleanup.policy", "retention.ms"))
        if topics[name].is_input and not own[name] and found["cleanup.policy"] == "delete":
            changes[name] = wanted
        elif is_ours and "segment.ms" in wanted and int(found["segment.ms"]) > int(wanted["segment.ms"]):
            changes[name] = {"segment.ms": wanted["segment.ms"]}
    await change_configs(cluster, changes)


async def _create(cluster: Cluster, wanted: _Wanted) -> None:
    settings = cluster.settings
    if not (missing := wanted.keys() - (await cluster.partition_counts(wanted)).keys()):
        return
    check_quota(settings)
    replicas = settings.replication or min(3, len((await cluster.admin.describe_cluster())["brokers"]))
    common = {
        "max.message.bytes": str(settings.max_message_bytes),
        "min.insync.replicas": str(max(1, replicas - 1)),
    }
    configs = {name: wanted[name][1] | common for name in missing}
    for left_out in sorted(name for name, value in settings.topic_config.items() if not value):
        if left_out in _PROMISES and any(left_out in config for config in configs.values()):
            log.warning("topic setting left out", setting=left_out, effect=_PROMISES[left_out])
    response = await cluster.admin.create_topics(
        [
            NewTopic(name, wanted[name][0], replicas, topic_configs=_overridden(configs[name], settings))
            for name in missing
        ]
    )
    for name, code, *message in response.topic_errors:
        if code and for_code(code) is not TopicAlreadyExistsError:
            hint = _OVERRIDE_HINT if for_code(code) in (InvalidConfigurationError, PolicyViolationError) else ""
            raise SetupError(f"The topic {name} cannot be created: {for_code(code).__name__} {message[0] or ''}{hint}")
    await _counts_with(cluster, missing)


async def _counts_with(cluster: Cluster, names: set[str]) -> dict[str, int]:
    """Waits for a list that has these topics. Any broker may answer, and one can lag behind the one before."""
    for _ in range(_CREATION_SECONDS * 20):
        if names <= (counts := await cluster.partition_counts(names)).keys():
            return counts
        await asyncio.sleep(0.05)
    raise SetupError(f"The brokers accepted new topics, but did not list them within {_CREATION_SECONDS} s.")


async def _match_partitions(cluster: Cluster, topology: Topology, counts: dict[str, int]) -> None:
    settings = cluster.settings
    for topic in topology.consumed:
        name, state = settings.topic_name(topic), settings.state_topic_name(topic)
        if counts[name] == counts[state]:
            continue
        if topic.is_internal or counts[name] < counts[state]:
            raise SetupError(
                f"{name} has {counts[name]} partitions, but its state was built for {counts[state]}, so groups "
                "would lose their memory. To change the count, start a pipeline with a new FACTMILL_OUTPUT_PREFIX "
                "and FACTMILL_PARTITIONS: it reads the inputs from their start."
            )
        # Intake keeps only a checkpoint, so an input topic may grow.
        with suppress(InvalidPartitionsError):
            await cluster.admin.create_partitions({state: NewPartitions(counts[name])})
