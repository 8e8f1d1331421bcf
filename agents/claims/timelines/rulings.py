"""The judge's stored verdicts. Each ties two statements, and goes when either does."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from factmill.agents.claims.books.contributions import Effect, Observation
from factmill.agents.claims.timelines.claim_state import ClaimState, standing_of
from factmill.agents.core.state import State, Table
from factmill.schemas.claims import Verdict


class Ruling(NamedTuple):
    verdict: Verdict
    # The other statement's key.
    other: str
    # Whether this statement does it to the other. For `same`, whether it follows the other onto its thread.
    is_active: bool


# By contribution. Both of a ruling's statements list it.
_RULINGS = Table("ruling", list[Ruling])


@dataclass(frozen=True, slots=True)
class Rulings:
    state: State

    def of(self, key: str) -> list[Ruling]:
        return _RULINGS.get(self.state, key) or []

    def add(self, source: str, verdict: Verdict, target: str) -> None:
        self.remove(source, target)
        for key, ruling in ((source, Ruling(verdict, target, True)), (target, Ruling(verdict, source, False))):
            _RULINGS.put(self.state, key, [*self.of(key), ruling])

    def remove(self, one: str, other: str) -> None:
        for key, partner in ((one, other), (other, one)):
            if kept := [ruling for ruling in self.of(key) if ruling.other != partner]:
                _RULINGS.put(self.state, key, kept)
            else:
                _RULINGS.delete(self.state, key)

    def tied_timelines(self, key: str) -> Iterator[str]:
        """Those whose claims depend on this statement."""
        for ruling in self.of(key):
            if ruling.verdict != "same" and (other := standing_of(self.state, ruling.other)):
                yield other.timeline

    def effects(self, observations: Mapping[str, Observation]) -> list[Effect]:
        """What the rulings do to a timeline's statements, given how the statements behind them stand now."""
        found = []
        for key in observations:
            for ruling in self.of(key):
                if ruling.verdict != "same" and (other := standing_of(self.state, ruling.other)):
                    found.append(_effect(key, ruling, other.observation, other.claim))
        return [effect for effect in found if effect]


def _effect(key: str, ruling: Ruling, by: Observation, claim: ClaimState | None) -> Effect | None:
    position, is_open = by.position, claim is None or claim.course.is_open
    if ruling.is_active:
        if position.pinned and ruling.verdict in ("replaces", "contradicts"):
            return Effect("overrules", key, ruling.other, by)
        return Effect("contests", key, ruling.other, by) if ruling.verdict == "contradicts" and is_open else None
    if claim and position.is_plan and (claim.course.verdict == "fulfils" or not claim.course.planned):
        # The plan has come true, so what it would have done is done.
        position = replace(position, planned=False, hedged=False, start=claim.course.start)
        return Effect(ruling.verdict, key, ruling.other, replace(by, position=position), is_open)
    return Effect(ruling.verdict, key, ruling.other, by, is_open)
