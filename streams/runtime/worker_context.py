"""What all of a worker's owners share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from aiokafka import TopicPartition

from factmill.agents.core.contract import AnyAgent
from factmill.schemas.topics import Topology
from factmill.streams.archive.contents import Manifest
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.sealing import Seal
from factmill.streams.runtime.pacer import Pacer
from factmill.streams.runtime.settling import Settlement
from factmill.streams.state.recent import RecentValues


class Warnings(Protocol):
    """What the lookout has seen ahead."""

    set_aside: dict[TopicPartition, set[int]]

    async def before_opening(self, partition: TopicPartition, watermark: int) -> None: ...


@dataclass(frozen=True)
class WorkerContext:
    cluster: Cluster
    topology: Topology
    lookout: Warnings
    # None in a process that does not read the bulk lane.
    pacer: Pacer | None
    seal: Seal
    # As it was when the worker started.
    manifest: Manifest
    on_commit: Callable[[AnyAgent, Sequence[Settlement]], None]
    recent: RecentValues = field(default_factory=RecentValues)
