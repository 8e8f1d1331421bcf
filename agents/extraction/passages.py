"""What an extraction back end is asked, and what it must be able to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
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
    # Whether it may lend names to, and take them from, other conversations in its batch. Forgetting must follow those.
    shares_names: bool = False

    @property
    def question(self) -> str:
        """The turn before, if it has a question."""
        before = self.context[-1].text if self.context else ""
        return before if any(mark in before for mark in "?？؟") else ""


def lenders(passage: Passage, batch: Sequence[Passage]) -> list[Passage]:
    """The passages before it in its batch that are not its context. A model that is shown them may use their names."""
    before = takewhile(lambda other: other is not passage, batch)
    sharing = (other for other in before if other.shares_names and passage.shares_names)
    return [other for other in sharing if other.turn not in passage.context and other.fragment is not passage.fragment]


class Extractor(Protocol):
    # Changes whenever the model, template or ontology does.
    fingerprint: str

    async def extract(self, passages: Sequence[Passage]) -> Sequence[Findings | RecordError]:
        """One answer for each passage. They all belong to one group."""
        ...
