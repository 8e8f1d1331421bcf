import pytest
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor

from factmill.schemas import Topic
from factmill.streams.kafka.assignor import StickyAssignor
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import connected, new_consumer
from factmill.streams.kafka.topics import ensure_topics
from tests.support.outputs import eventually

pytestmark = pytest.mark.kafka


async def test_a_member_with_two_assignors_causes_one_rebalance(kafka_settings):
    async with Cluster.connect(kafka_settings) as cluster:
        await ensure_topics(cluster, [Topic.FRAGMENTS])
    assignors = [StickyAssignor(), RoundRobinPartitionAssignor]
    consumer = new_consumer(
        kafka_settings, group_id=kafka_settings.consumer_group, partition_assignment_strategy=assignors
    )
    async with connected(consumer, kafka_settings):
        consumer.subscribe([kafka_settings.topic_name(Topic.FRAGMENTS)])
        await eventually(consumer.assignment)

        assert consumer._coordinator.generation == 1
