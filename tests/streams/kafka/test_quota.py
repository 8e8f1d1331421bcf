from dataclasses import replace
from pathlib import Path

import pytest

from factmill.schemas import SetupError, Topic
from factmill.streams import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.topics import compacted_partitions, ensure_pipeline, ensure_topics, topic_configs

SERVERLESS = "boot-x.c1.kafka-serverless.example:9098"


@pytest.mark.kafka
async def test_the_count_of_compacted_partitions_is_the_brokers_and_the_manuals(kafka_settings):
    async with Cluster.connect(settings := kafka_settings.model_copy(update={"partitions": 2})) as cluster:
        counts = (await ensure_pipeline(cluster)).partitions
        configs = await topic_configs(cluster, [name for name in counts if name.startswith(settings.prefix)])
    made = sum(counts[name] for name, config in configs.items() if "compact" in config["cleanup.policy"])
    assert compacted_partitions(settings) == made
    each = made - compacted_partitions(Settings(partitions=1))
    manual = (Path(__file__).parents[3] / "docs/clusters.md").read_text()
    assert f"{each} × `PARTITIONS` + {made - 2 * each} " in manual


@pytest.mark.kafka
async def test_too_many_for_msk_serverless_are_refused_before_any_topic_is_made(kafka_settings):
    async with Cluster.connect(kafka_settings) as local:

        def named_serverless(partitions):
            """Still connected to the local broker."""
            return replace(
                local, settings=kafka_settings.model_copy(update={"broker": SERVERLESS, "partitions": partitions})
            )

        with pytest.raises(SetupError, match=r"allows 120 .* needs 386\. Set FACTMILL_PARTITIONS to 7 or fewer"):
            await ensure_topics(named_serverless(24), [Topic.FRAGMENTS])
        assert not await local.partitions(Topic.FRAGMENTS)
        await ensure_topics(named_serverless(7), [Topic.FRAGMENTS])
        assert len(await local.partitions(Topic.FRAGMENTS)) == 7
