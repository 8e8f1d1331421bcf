"""What decides whether two sentences make the same claim."""

from collections.abc import Sequence
from typing import Literal, Protocol

Verdict = Literal["same", "contradicts", "different"]
Pair = tuple[str, str]


class Judge(Protocol):
    """A judge may have a `version` string. Verdicts are stored with it, and a replay asks again when it changes."""

    async def judge(self, pairs: Sequence[Pair], group_id: str) -> Sequence[Verdict | None]:
        """A verdict on each pair, or None where none could be had."""
        ...
