"""Which of a partition's records are finished."""

from collections.abc import Collection

from pydantic import BaseModel
from sortedcontainers import SortedSet

from factmill.schemas import SetupError

# Sorts before every group's keys.
CHECKPOINT_KEY = "!checkpoint"
# Of everything in a state topic. A change that an older worker would misread needs a new number, so that it refuses.
# Version 2 added tables, fields and packed values. It reads version 1 as it is, and builds new indexes on demand.
# Version 3 seals the keys of the partitions that it begins, lets `user_id` choose the group, and has `tails`.
STATE_VERSION = 3


class Checkpoint(BaseModel):
    """Every record below `frontier` is finished, but for those in the `unfinished` runs, and in `tails`."""

    version: int
    # Made with the first checkpoint. It tells a cache of this topic from one of a deleted namesake.
    lineage: str
    frontier: int
    # Each run's first and last offset.
    unfinished: list[tuple[int, int]] = []
    # By the digest of a record's key, the offset from which none with that key has been begun.
    tails: dict[str, int] = {}
    # Whether the partition's other keys are sealed, and its ids keyed. That is settled when it is begun.
    sealed: bool = False

    @classmethod
    def parse(cls, stored: bytes) -> "Checkpoint":
        checkpoint = cls.model_validate_json(stored)
        if checkpoint.version > STATE_VERSION:
            raise SetupError("The pipeline's state was written by a newer factmill. Upgrade this worker.")
        return checkpoint

    def encode(self) -> bytes:
        return self.model_dump_json().encode()

    @property
    def watermark(self) -> int:
        """The lowest unfinished offset."""
        return min([self.unfinished[0][0] if self.unfinished else self.frontier, *self.tails.values()])


class Progress:
    """Follows a partition from a checkpoint on."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._opened_at = checkpoint
        self._frontier = checkpoint.frontier
        runs = (range(first, last + 1) for first, last in checkpoint.unfinished)
        self._unfinished = SortedSet(offset for run in runs for offset in run)
        self.tails = {key: start for key, start in checkpoint.tails.items() if start < checkpoint.frontier}
        # The next offset to read.
        self.position = checkpoint.watermark

    @property
    def watermark(self) -> int:
        return min([self._unfinished[0] if self._unfinished else self._frontier, *self.tails.values()])

    @property
    def is_rereading(self) -> bool:
        """Whether the position has yet to reach where an earlier owner had got to."""
        return self.position < self._frontier

    def needs(self, offset: int) -> bool:
        """Whether a record that is in no tail needs work."""
        return offset >= self._frontier or offset in self._unfinished

    def advance(self, offsets: Collection[int], position: int) -> None:
        """Notes that these are all the records up to `position` that need work, but for those in tails."""
        # On a compacted input a record can vanish between two readings, and would pin the watermark.
        for offset in list(self._unfinished.irange(self.position, position - 1)):
            self._unfinished.remove(offset)
        for offset in offsets:
            self._unfinished.add(offset)
        self.position = position
        self._frontier = max(self._frontier, position)

    def take_back(self, key_digest: str, offset: int) -> None:
        """Begins the first record of a tail."""
        self._unfinished.add(offset)
        self.tails[key_digest] = offset + 1

    def finish(self, offsets: Collection[int]) -> Checkpoint:
        for offset in offsets:
            self._unfinished.remove(offset)
        runs: list[tuple[int, int]] = []
        for offset in self._unfinished:
            if runs and runs[-1][1] == offset - 1:
                runs[-1] = (runs[-1][0], offset)
            else:
                runs.append((offset, offset))
        changes = {"version": STATE_VERSION, "frontier": self._frontier, "unfinished": runs, "tails": dict(self.tails)}
        return self._opened_at.model_copy(update=changes)
