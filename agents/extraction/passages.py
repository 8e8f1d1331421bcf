"""What an extraction back end is asked, and what it must be able to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from factmill.agents.core.turns import Turn
from factmill.schemas import Findings, Fragment, RecordError


@dataclass(frozen=True, slots=True)
class Passage:
    """A fragment, or one chunk of it. Evidence counts from the start of `turn.text`."""

    fragment: Fragment
    turn: Turn
    # The turns before it, oldest first. Nothing is extracted from them.
    context: Sequence[Turn] = ()
    group_id: str = ""
    # Why the checks refused an earlier answer, when a language model is asked a second time.
    refusals: Sequence[str] = ()


class Extractor(Protocol):
    # Changes whenever the model, template or ontology does.
    fingerprint: str

    async def extract(self, passages: Sequence[Passage]) -> Sequence[Findings | RecordError]:
        """One answer for each passage. They all belong to one group."""
        ...
