"""What a worker and a claims process tell each other."""

from collections.abc import Callable
from typing import NamedTuple

from factmill.agents.claims.agent import ClaimsAgent
from factmill.agents.claims.judging.judge import Judge
from factmill.agents.core.embedding import Embedder
from factmill.schemas.topics import Topology
from factmill.streams.archive.contents import Manifest
from factmill.streams.config.settings import Settings


class Briefing(NamedTuple):
    """All that a new process needs. It reads no setting itself, since the files may have changed."""

    settings: Settings
    topology: Topology
    manifest: Manifest
    remake: Callable[[Judge, Embedder], ClaimsAgent]
    judge_version: str
    embedder_name: str


class OpenPartition(NamedTuple):
    """The fields of its `Owner`."""

    position: int
    watermark: int
    oldest_unfinished_ms: int | None
    has_room: bool


class Report(NamedTuple):
    # By the owner's number, which is never used again, so that a late report cannot be taken for its successor's.
    partitions: dict[int, OpenPartition]
    # As `CpuScheduler` and `ErrorStreak` have them.
    backlog: int = 0
    hold: str | None = None
    # Since the process started.
    cpu_seconds: float = 0
