"""One group's memory, for the length of one step."""

from dataclasses import dataclass

from pydantic import BaseModel

from factmill.agents.claims import claim_state, confidence
from factmill.agents.claims.claim_state import CLAIM_STATES, OBSERVATIONS
from factmill.agents.claims.contributions import CONTRIBUTIONS, Contribution
from factmill.agents.claims.entities import Entities, NameUse
from factmill.agents.claims.extraction_reader import ExtractionReader
from factmill.agents.claims.matcher import Matcher
from factmill.agents.claims.neighbours import Neighbours
from factmill.agents.claims.options import ClaimOptions
from factmill.agents.claims.phrasing import Phrasebook
from factmill.agents.claims.placing import Placing
from factmill.agents.claims.timelines import Timelines
from factmill.agents.claims.wordings import Wordings
from factmill.agents.claims.work_queue import Phase, WorkQueue
from factmill.agents.core.contract import Step
from factmill.agents.core.state import Table
from factmill.schemas import ClaimResult, Extraction, Ontology, Receipt, digest


class Applied(BaseModel):
    """The revision of a fragment that the memory holds. Of a retracted one only the number is left."""

    revision: int
    rank: str = ""
    mentions: list[NameUse] = []
    contributions: list[str] = []
    # It holds this fragment's own words alone, so that forgetting another never has to touch it.
    receipt: Receipt | None = None
    # Whether the agenda has been worked off and the receipt filled in.
    is_complete: bool = False
    is_first: bool = True


APPLIED = Table("fragment", Applied)


@dataclass(frozen=True, slots=True)
class Dependencies:
    """What all groups share."""

    ontology: Ontology
    phrasebook: Phrasebook
    neighbours: Neighbours
    matcher: Matcher
    options: ClaimOptions


class Memory:
    def __init__(self, step: Step, dependencies: Dependencies) -> None:
        self._step = step
        self._state = step.state
        self._dependencies = dependencies
        self._queue = queue = WorkQueue(step)
        self._entities = Entities(step, queue)
        self._timelines = Timelines(step, queue)
        wordings = Wordings(step, dependencies.neighbours, dependencies.matcher, dependencies.options)
        self._placing = Placing(
            step.state, queue, self._entities, self._timelines, wordings, dependencies.ontology, dependencies.phrasebook
        )

    def replace(self, fragment: str, old: Applied | None, extraction: Extraction) -> Applied:
        """Stores a revision in place of the one before, and puts what follows from that on the agenda."""
        new = Applied(revision=extraction.revision, is_first=not (old and old.contributions))
        contributions: dict[str, Contribution] = {}
        if extraction.status == "OK":
            reading = ExtractionReader(extraction, fragment, self._dependencies.ontology, self._dependencies.phrasebook)
            contributions = reading.contributions
            new.rank, new.mentions, new.contributions = reading.rank, reading.mentions, list(contributions)
            new.receipt = Receipt(
                id=digest("receipt", extraction.id),
                group_id=extraction.group_id,
                fragment_id=extraction.fragment_id,
                conversation_id=extraction.conversation_id,
                revision=extraction.revision,
                failures=reading.failures,
            )
        if old:
            for mention in old.mentions:
                self._entities.remove(mention, old.rank, fragment)
            for key in old.contributions:
                if key not in contributions:
                    self._queue.add(Phase.DROP, key)
        for mention in new.mentions:
            self._entities.add(mention, new.rank, fragment)
        for key, contribution in contributions.items():
            if old and (before := CONTRIBUTIONS.get(self._state, key)):
                _carry_over(before, contribution)
            CONTRIBUTIONS.put(self._state, key, contribution)
        if contributions:
            self._queue.add(Phase.PLACE, fragment)
        return new

    async def work(self, newcomer: str | None) -> None:
        """Works off the queue, or as much of it as fits in the step."""
        while item := self._queue.take():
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
                case Phase.PLACE:
                    await self._placing.place(key, cursor)
                case Phase.TIMELINE:
                    self._timelines.rebuild(key)
                case Phase.ENTITY:
                    self._entities.publish(key)
                case Phase.CLAIM:
                    claim_state.publish(self._step, key, newcomer)

    def complete(self, fragment: str, applied: Applied) -> None:
        """Fills in the receipt."""
        applied.is_complete = True
        if (receipt := applied.receipt) is None:
            return
        listed: set[str] = set()
        for key in applied.contributions:
            said = CONTRIBUTIONS.get(self._state, key)
            mark = OBSERVATIONS.get(self._state, f"{said.placed.timeline}/{key}") if said and said.placed else None
            claim_id = mark.claim if mark else None
            if said and claim_id and claim_id not in listed and (claim := CLAIM_STATES.get(self._state, claim_id)):
                listed.add(claim_id)
                created = claim.founder == fragment
                result = ClaimResult(
                    claim_id=claim_id,
                    status="created" if created else "corroborated",
                    subject=said.subject,
                    predicate=said.predicate,
                    object=said.object,
                    raw_expression=said.raw_expression,
                    confidence=confidence.interval(claim.sources),
                )
                (receipt.claims_created if created else receipt.claims_corroborated).append(result)


def _carry_over(old: Contribution, new: Contribution) -> None:
    new.placed = old.placed
    if (old.raw_expression, old.mark.stance) == (new.raw_expression, new.mark.stance):
        new.provenance.timestamp = old.provenance.timestamp
