"""One group's memory, for the length of one step."""

from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel, Field

from factmill.agents.claims import claim_state, confidence
from factmill.agents.claims.claim_state import CLAIM_STATES, OBSERVATIONS
from factmill.agents.claims.contributions import CONTRIBUTIONS, Contribution
from factmill.agents.claims.curation.claim_rules import Curations
from factmill.agents.claims.endings import Endings
from factmill.agents.claims.entities import Entities, NameUse
from factmill.agents.claims.extraction_reader import ExtractionReader
from factmill.agents.claims.matcher import Matcher
from factmill.agents.claims.phrasing import Phrasebook
from factmill.agents.claims.placing import Placing
from factmill.agents.claims.queries import Queries
from factmill.agents.claims.tables import CompactTable
from factmill.agents.claims.timelines import Timelines
from factmill.agents.claims.wordings import Search, Verdicts, Wordings
from factmill.agents.claims.work_queue import Phase, WorkQueue
from factmill.agents.core.contract import Step
from factmill.schemas import ClaimResult, ConfidenceInterval, Extraction, Ontology, Receipt, digest


class Result(NamedTuple):
    """A line of a receipt. Its words are read from the contribution."""

    # Its place in `Applied.contributions`.
    contribution: int
    claim_id: str
    created: bool
    lower: float
    upper: float


class Applied(BaseModel):
    """The revision of a fragment that the memory holds. Of a retracted one only the number is left."""

    revision: int
    rank: str = ""
    mentions: list[NameUse] = Field(default_factory=list)
    contributions: list[str] = Field(default_factory=list)
    # It holds this fragment's own words alone, so that forgetting another never has to touch it.
    receipt: Receipt | None = None
    results: tuple[Result, ...] = ()
    # Whether the queue has been worked off and the receipt filled in.
    is_complete: bool = False
    is_first: bool = True
    # What it was applied under: see `Dependencies.rules`.
    rules: str = ""

    async def full_receipt(self, step: Step) -> Receipt | None:
        if self.receipt is None or not self.results:
            return self.receipt
        receipt = self.receipt.model_copy(update={"claims_created": [], "claims_corroborated": []})
        for result in self.results:
            await step.pause()
            if said := CONTRIBUTIONS.get(step.state, self.contributions[result.contribution]):
                line = ClaimResult(
                    claim_id=result.claim_id,
                    status="created" if result.created else "corroborated",
                    subject=said.subject,
                    predicate=said.predicate,
                    object=said.object,
                    raw_expression=said.raw_expression,
                    confidence=ConfidenceInterval(lower=result.lower, upper=result.upper),
                )
                (receipt.claims_created if result.created else receipt.claims_corroborated).append(line)
        return receipt


APPLIED = CompactTable("fragment", Applied)


@dataclass(frozen=True, slots=True)
class Dependencies:
    """What all groups share."""

    ontology: Ontology
    phrasebook: Phrasebook
    search: Search
    matcher: Matcher
    # A digest of the rules, the judge and the trusted roles. A replay applies again what was applied under others.
    rules: str


class Memory:
    def __init__(self, step: Step, dependencies: Dependencies, verdicts: Verdicts) -> None:
        self._step = step
        self._state = state = step.state
        self._rules = dependencies.rules
        self._queue = queue = WorkQueue(step)
        self._entities = Entities(step, queue)
        self._endings = Endings(state, queue)
        self._timelines = Timelines(step, queue, self._endings)
        self._wordings = Wordings(step, queue, dependencies.search, dependencies.matcher, verdicts)
        queries = Queries(state, self._entities.resolve, dependencies.ontology, dependencies.phrasebook)
        self._placing = Placing(state, queue, queries, self._timelines, self._wordings, self._endings)
        self._curations = Curations(state, queue, self._entities, dependencies.ontology, self._placing.drop)

    async def replace(
        self, fragment: str, old: Applied | None, extraction: Extraction, reading: ExtractionReader
    ) -> Applied:
        """Stores a revision in place of the one before, and queues what follows from that."""
        for contribution in reading.contributions.values():
            claim_state.check_size(self._step, contribution)
        new = Applied(
            revision=extraction.revision,
            rank=reading.rank,
            mentions=[mention.for_removal() for mention in reading.mentions],
            contributions=list(reading.contributions),
            receipt=Receipt(
                id=digest("receipt", extraction.id),
                group_id=extraction.group_id,
                fragment_id=extraction.fragment_id,
                conversation_id=extraction.conversation_id,
                revision=extraction.revision,
                failures=reading.failures,
            ),
            is_first=not (old and old.contributions),
            rules=self._rules,
        )
        self._curations.replace(fragment, extraction, new.rank, kept=reading.contributions)
        await self._remove(fragment, old, kept=reading.contributions)
        for mention in reading.mentions:
            self._entities.add(mention, new.rank, fragment)
            await self._step.pause()
        for key, contribution in reading.contributions.items():
            if old and (before := CONTRIBUTIONS.get(self._state, key)):
                _carry_over(before, contribution)
            CONTRIBUTIONS.put(self._state, key, contribution)
            await self._step.pause()
        if reading.contributions:
            self._queue.add(Phase.PLACE, fragment)
        return new

    async def withdraw(self, fragment: str, old: Applied | None, revision: int) -> Applied:
        """Only queues the work, so that a claim is published once when many of its fragments are retracted."""
        self._curations.replace(fragment, None, "", kept=())
        await self._remove(fragment, old, kept={})
        self._queue.store()
        return Applied(revision=revision, is_complete=True)

    async def _remove(self, fragment: str, old: Applied | None, kept: dict[str, Contribution]) -> None:
        if old is None:
            return
        for mention in old.mentions:
            self._entities.remove(mention, old.rank, fragment)
            await self._step.pause()
        for key in old.contributions:
            if key not in kept:
                self._queue.add(Phase.DROP, key)

    async def work(self, newcomer: str | None = None) -> None:
        """Works off the queue, or as much of it as fits in the step."""
        while item := self._queue.take():
            await self._step.pause()
            phase, key, cursor = item
            match phase:
                case Phase.NAME:
                    self._entities.review(key)
                case Phase.MENTIONS:
                    self._entities.requeue_users(key, cursor)
                case Phase.DROP:
                    self._placing.drop(key)
                case Phase.PAIR:
                    self._placing.requeue_worded(key, cursor)
                case Phase.WORDING:
                    self._wordings.requeue_users(key, cursor)
                case Phase.PLACE:
                    self._curations.screen(key)
                    await self._placing.place(key, cursor)
                case Phase.TOPIC:
                    for timeline in self._endings.timelines(key, cursor):
                        self._timelines.outdate(timeline)
                case Phase.TIMELINE:
                    self._timelines.rebuild(key)
                case Phase.ENTITY:
                    self._entities.publish(key)
                case Phase.CLAIM:
                    claim_state.publish(self._step, key, newcomer)

    async def complete(self, fragment: str, applied: Applied) -> None:
        """Fills in the receipt."""
        results: dict[str, Result] = {}
        for index, key in enumerate(applied.contributions):
            await self._step.pause()
            said = CONTRIBUTIONS.get(self._state, key)
            placed = OBSERVATIONS.get(self._state, f"{said.placed.timeline}/{key}") if said and said.placed else None
            if placed and placed.claim and (claim := CLAIM_STATES.get(self._state, placed.claim)):
                bounds = confidence.interval(claim.sources)
                result = Result(index, placed.claim, claim.founder == fragment, bounds.lower, bounds.upper)
                results.setdefault(placed.claim, result)
        applied.results, applied.is_complete = tuple(results.values()), True


def _carry_over(old: Contribution, new: Contribution) -> None:
    new.placed = old.placed
    if (old.raw_expression, old.observation.position) == (new.raw_expression, new.observation.position):
        new.provenance.timestamp = old.provenance.timestamp
