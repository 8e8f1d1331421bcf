"""Which of a partition's records are finished."""

from collections.abc import Collection, Iterable

from pydantic import BaseModel

from factmill.schemas import SetupError

# Sorts before every group's keys.
CHECKPOINT_KEY = "!checkpoint"
# Of everything in a state topic. A change that an older worker would misread needs a new number, so that it refuses.
# Version 2 added tables, fields and packed values. It reads version 1 as it is, and builds new indexes on demand.
# Version 3 seals the keys of the partitions that it begins, and lets `user_id` choose the group.
STATE_VERSION = 3


class Checkpoint(BaseModel):
    """Every record below `frontier` is finished, but for those in the `unfinished` runs of first and last."""

    version: int
    # Made with the first checkpoint. It tells a cache of this topic from one of a deleted namesake.
    lineage: str
    frontier: int
    unfinished: list[tuple[int, int]] = []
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
        return self.unfinished[0][0] if self.unfinished else self.frontier


class Progress:
    """Follows a partition from a checkpoint on."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._opened_at = checkpoint
        self._frontier = checkpoint.frontier
        # A dict for its order, which is that of the offsets.
        self._unfinished = {offset: None for first, last in checkpoint.unfinished for offset in range(first, last + 1)}
        # The next offset to read.
        self.position = checkpoint.watermark

    @property
    def watermark(self) -> int:
        return next(iter(self._unfinished), self._frontier)

    def advance(self, offsets: Iterable[int], position: int) -> set[int]:
        """Notes that these are all the records up to `position`, and returns those that need work."""
        present = set()
        for offset in offsets:
            if offset >= self._frontier:
                self._unfinished[offset] = None
            if offset in self._unfinished:
                present.add(offset)
        if self.position < self._frontier:
            # On a compacted input a record can vanish between two readings, and would pin the watermark.
            for offset in [o for o in self._unfinished if self.position <= o < position and o not in present]:
                del self._unfinished[offset]
        self.position = position
        self._frontier = max(self._frontier, position)
        return present

    def finish(self, offsets: Collection[int]) -> Checkpoint:
        for offset in offsets:
            del self._unfinished[offset]
        runs: list[tuple[int, int]] = []
        for offset in self._unfinished:
            if runs and runs[-1][1] == offset - 1:
                runs[-1] = (runs[-1][0], offset)
            else:
                runs.append((offset, offset))
        changes = {"version": STATE_VERSION, "frontier": self._frontier, "unfinished": runs}
        return self._opened_at.model_copy(update=changes)
