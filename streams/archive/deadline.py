"""How long forgotten text can stay on the brokers' disks, going by the settings that the topics really have."""

import math
from contextlib import suppress

from aiokafka.errors import KafkaError

from factmill.schemas import SetupError
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.topics import ARCHIVE, is_kept_for_ever, topic_configs

# An input record is trimmed when it is this many times `COMPACTION_LAG` old. Until then other programs can read it.
INPUT_LAGS = 4
# A broker looks for segments to delete every five minutes, and deletes them a minute later.
_BROKER_SECONDS = 600
_NEVER_SECONDS = 100 * 365 * 86_400


async def seconds_until_gone(cluster: Cluster) -> float | None:
    """While a worker runs. None if a topic sets no limit, or if this user may not read the settings."""
    with suppress(KafkaError, SetupError):
        settings, topology = cluster.settings, await cluster.topology()
        names = {settings.prefix + ARCHIVE, *map(settings.state_topic_name, topology.internal)}
        names |= {settings.topic_name(topic) for topic in (*topology.consumed, *topology.outputs)}
        configs = await topic_configs(cluster, await cluster.partition_counts(names))
        made_with = _seconds(configs.get(settings.prefix + ARCHIVE, {}), "max.compaction.lag.ms")
        lag = max(made_with, settings.compaction_lag if "compaction_lag" in settings.model_fields_set else 0)
        inputs = set(map(settings.topic_name, topology.inputs))
        longest = max(_stay(config, lag, is_input=name in inputs) for name, config in configs.items())
        return longest + _BROKER_SECONDS if longest < _NEVER_SECONDS else None
    return None


def _stay(config: dict[str, str], lag: float, *, is_input: bool) -> float:
    """Two lags allow for the next sweep, and for the write that closes a segment."""
    if is_kept_for_ever(config):
        return INPUT_LAGS * lag + _seconds(config, "segment.ms") + 2 * lag
    if "delete" in config["cleanup.policy"]:
        return _seconds(config, "retention.ms") + _seconds(config, "segment.ms")
    return math.inf if is_input else _seconds(config, "max.compaction.lag.ms") + 2 * lag


def _seconds(config: dict[str, str], name: str) -> float:
    return milliseconds / 1000 if (milliseconds := int(config.get(name, -1))) >= 0 else math.inf
