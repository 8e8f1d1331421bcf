"""One group's memory, for the length of one step."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

from factmill.agents.claims import upgrade
from factmill.agents.claims.books.contributions import CONTRIBUTIONS, Contribution
from factmill.agents.claims.books.tables import CompactTable, Stored
from factmill.agents.claims.books.work_queue import Phase, WorkQueue
from factmill.agents.claims.curation import rejected_words
from factmill.agents.claims.curation.claim_rules import Curations
from factmill.agents.claims.identity.entities import Entities, NameUse
from factmill.agents.claims.identity.references import refer_to_claim
from factmill.agents.claims.judging.candidates import Candidates
from factmill.agents.claims.judging.cases import Case
from factmill.agents.claims.judging.docket import Docket
from factmill.agents.claims.judging.hearing import Hearing
from factmill.agents.claims.judging.lookahead import Heard
from factmill.agents.claims.judging.matcher import Matcher
from factmill.agents.claims.reading.extraction_reader import ExtractionReader
from factmill.agents.claims.reading.forms import Phrasebook
from factmill.agents.claims.timelines import claim_state, confidence
from factmill.agents.claims.timelines.claim_state import CLAIM_STATES, OBSERVATIONS, standing_of
from factmill.agents.claims.timelines.keeper import Timelines
from factmill.agents.claims.timelines.placing import Placing
from factmill.agents.claims.timelines.rulings import Rulings
from factmill.agents.core.contract import Step
from factmill.schemas import (
    ClaimFailure,
    ClaimResult,
    ConfidenceInterval,
    Extraction,
    Ontology,
    Receipt,
    Retraction,
    digest,
)

_JUDGED_AT_ONCE = 50
_LISTS = ("claims_created", "claims_corroborated", "claims_rejected", "failures")
_REJECTED = "this has been rejected; if it is true now, say since when, or undo the curation"
_NOTHING_TO_FORGET = "nothing that this speaker has said matches the request to forget"


class Result(NamedTuple):
    """A line of a receipt. Its words are read from the contribution."""

    # Its place in `Applied.contributions`.
    contribution: int
    claim_id: str
    created: bool
    lower: float
    upper: float


class Applied(Stored):
    """The revision of a fragment that the memory holds. Of a retracted one only the number is left."""

    revision: int
    rank: str = ""
    mentions: list[NameUse] = []
    contributions: list[str] = []
    # It holds this fragment's own words alone, so that forgetting another never has to touch it.
    receipt: Receipt | None = None
    results: tuple[Result, ...] = ()
    # Whether the queue has been worked off and the receipt filled in.
    is_complete: bool = False
    is_first: bool = True
    # What it was applied under: see `Dependencies.rules`.
    rules: str = ""
    # Its contributions that are requests to forget.
    requests: tuple[str, ...] = ()


APPLIED = CompactTable("fragment", Applied)


@dataclass(frozen=True, slots=True)
class Dependencies:
    """What all groups share."""

    ontology: Ontology
    phrasebook: Phrasebook
    candidates: Candidates
    matcher: Matcher
    # A digest of the rules, the judge and the trusted roles. A replay applies again what was applied under others.
    rules: str


class Memory:
    def __init__(self, step: Step, dependencies: Dependencies, heard_ahead: Heard) -> None:
        self._step = step
        self._state = state = step.state
        self._rules = dependencies.rules
        # The revision of the fragment that this step has stored, which `APPLIED` does not have yet.
        self._revisions: dict[str, int] = {}
        self._queue = queue = WorkQueue(step)
        ontology, candidates, rulings = dependencies.ontology, dependencies.candidates, Rulings(state)
        self._entities = Entities(step, queue)
        self._timelines = timelines = Timelines(step, queue, rulings)
        self._placing = placing = Placing(state, queue, self._entities.resolve, ontology, timelines, rulings)
        self._docket = Docket(state, queue, candidates.neighbours, rulings, timelines)
        self._curations = Curations(state, queue, self._entities, ontology, placing.drop)
        # No method of this class: in a cycle, all that the step has made would stay until the collector next runs.
        take_back = partial(_take_back, step, self._curations)
        self._hearing = Hearing(step, candidates, dependencies.matcher, rulings, placing, heard_ahead, take_back)
        self._upgrade = upgrade.Upgrade(state, queue, ontology, placing, rulings, timelines)
        upgrade.begin(state, queue)

    async def replace(
        self, fragment: str, old: Applied | None, extraction: Extraction, reading: ExtractionReader
    ) -> Applied:
        """Stores a revision in place of the one before, and queues what follows from that."""
        for contribution in reading.contributions.values():
            claim_state.check_size(self._step, contribution)
        contributions = self._under_old_keys(reading.contributions, old)
        new = Applied(
            revision=extraction.revision,
            rank=reading.rank,
            mentions=[mention.for_removal() for mention in reading.mentions],
            contributions=list(contributions),
            requests=tuple(key for key, one in contributions.items() if one.forgets),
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
        self._revisions[fragment] = new.revision
        self._curations.replace(fragment, extraction, new.rank, kept=contributions)
        await self._remove(fragment, old, kept=contributions)
        for mention in reading.mentions:
            self._entities.add(mention, new.rank, fragment)
            await self._step.pause()
        for key, contribution in contributions.items():
            if old and (before := CONTRIBUTIONS.get(self._state, key)):
                _carry_over(before, contribution, has_same_judge=old.rules == new.rules)
            CONTRIBUTIONS.put(self._state, key, contribution)
            await self._step.pause()
        if contributions:
            self._queue.add(Phase.PLACE, fragment)
            self._queue.add(Phase.JUDGE, fragment)
        if new.requests:
            self._queue.add(Phase.REJECTION, fragment)
        return new

    def _under_old_keys(self, new: dict[str, Contribution], old: Applied | None) -> dict[str, Contribution]:
        """A statement keeps its key, and so its claim's id, though earlier rules gave its words another."""
        gone = (key for key in (old.contributions if old else ()) if key not in new)
        keys = {_words(one): key for key in gone if (one := CONTRIBUTIONS.get(self._state, key))}
        return {keys.pop(_words(one), key): one for key, one in new.items()}

    async def withdraw(self, fragment: str, old: Applied | None, revision: int) -> Applied:
        """Only queues the work, so that a claim is published once when many of its fragments are retracted."""
        self._curations.replace(fragment, None, "", kept=())
        await self._remove(fragment, old, kept={})
        self._queue.store()
        return Applied(revision=revision, is_complete=True)

    def orphaned_curations(self) -> list[Retraction]:
        """For those that are about what has been forgotten, and hold digests of its words.

        A correction stays, since it is a statement of its own.
        """

        def is_forgotten(fragment: str) -> bool:
            return (applied := APPLIED.get(self._state, fragment)) is not None and applied.receipt is None

        keys = (*self._curations.orphaned(is_forgotten), *self._entities.orphaned_curations())
        return [
            Retraction(group_id=receipt.group_id, id=receipt.fragment_id, conversation_id=receipt.conversation_id)
            for key in keys
            if (one := APPLIED.get(self._state, key)) and (receipt := one.receipt) and not one.contributions
        ]

    async def _remove(self, fragment: str, old: Applied | None, kept: dict[str, Contribution]) -> None:
        if old is None:
            return
        if old.requests:
            self._queue.add(Phase.REJECTION, fragment)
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
                case Phase.UPGRADE:
                    self._upgrade.advance(key, cursor)
                case Phase.NAME:
                    self._entities.review(key)
                case Phase.MENTIONS:
                    self._entities.requeue_users(key, cursor)
                case Phase.DROP:
                    self._placing.drop(key)
                case Phase.PLACE:
                    self._curations.screen(key)
                    self._placing.place(key, cursor)
                case Phase.TIMELINE:
                    self._timelines.rebuild(key)
                case Phase.FILE:
                    self._docket.file(key)
                case Phase.JUDGE:
                    await self._judge(key, cursor)
                case Phase.ENTITY:
                    self._entities.publish(key)
                case Phase.CLAIM:
                    claim_state.publish(self._step, key, newcomer)
                case Phase.REJECTION:
                    self._publish_rejection(key)
                case Phase.REVIEW if self._step.outputs:
                    # What has been erased is committed first, since the judge may be out of reach.
                    self._queue.add(phase, key)
                    self._queue.put_off()
                    return
                case Phase.REVIEW:
                    await self._review(key)

    async def _judge(self, fragment: str, cursor: str) -> None:
        listed = CONTRIBUTIONS.scan(self._state, f"{fragment}/", after=f"{fragment}/{cursor}")
        page = list(islice(listed, _JUDGED_AT_ONCE))
        if len(page) == _JUDGED_AT_ONCE:
            self._queue.add(Phase.JUDGE, fragment, page[-1][0].partition("/")[2])
        await self._hearing.hear([Case(key, one) for key, one in page if one.awaits_judge])

    async def _review(self, claim: str) -> None:
        stored = CLAIM_STATES.get(self._state, claim)
        if stored and stored.course.is_open and (last := CONTRIBUTIONS.get(self._state, key := stored.latest[-1][1])):
            await self._hearing.hear([Case(key, last)], only_later=True)

    def _publish_rejection(self, fragment: str) -> None:
        applied = APPLIED.get(self._state, fragment)
        revision = self._revisions.get(fragment) or (applied.revision if applied else 0)
        requests = [one for _, one in CONTRIBUTIONS.scan(self._state, f"{fragment}/") if one.forgets]
        rejected_words.publish(self._step, fragment, revision, [*self._curations.rejected(fragment), *requests])

    async def complete(self, fragment: str, applied: Applied) -> None:
        """Fills in the receipt."""
        results: dict[str, Result] = {}
        for index, key in enumerate(applied.contributions):
            await self._step.pause()
            said = CONTRIBUTIONS.view(self._state, key)
            if said and said.awaits_judge:
                # The judge gave no usable verdict, so a replay must apply it again.
                applied.rules = ""
            placed = OBSERVATIONS.view(self._state, f"{said.placed.timeline}/{key}") if said and said.placed else None
            if placed and placed.claim and (claim := CLAIM_STATES.view(self._state, placed.claim)):
                bounds = confidence.interval(claim.sources)
                result = Result(index, placed.claim, claim.founder == fragment, bounds.lower, bounds.upper)
                results.setdefault(placed.claim, result)
        applied.results, applied.is_complete = tuple(results.values()), True

    async def receipt(self, applied: Applied) -> Receipt | None:
        if applied.receipt is None:
            return None
        receipt = applied.receipt.model_copy(update={name: list(getattr(applied.receipt, name)) for name in _LISTS})
        for result in applied.results:
            await self._step.pause()
            if said := CONTRIBUTIONS.view(self._state, applied.contributions[result.contribution]):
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
        for one in self._curations.rejected(digest(receipt.fragment_id, receipt.conversation_id)):
            receipt.failures.append(ClaimFailure(reason=_REJECTED, raw_expression=one.raw_expression))
        for key in applied.requests:
            receipt.claims_rejected += (named := self._curations.taken_back(key))
            if not named and (request := CONTRIBUTIONS.get(self._state, key)):
                receipt.failures.append(ClaimFailure(reason=_NOTHING_TO_FORGET, raw_expression=request.text))
        return receipt


def _take_back(step: Step, curations: Curations, request: Case, named: Sequence[Case]) -> None:
    """Rejects what the request's speaker has said of these claims. What others said of them stands."""
    for case in named:
        standing = standing_of(step.state, case.key)
        if not (standing and standing.claim and (claim_id := standing.observation.claim)):
            continue
        claim, author = (
            claim_state.record_of(step, claim_id, standing.claim),
            case.contribution.observation.author,
        )
        earlier = (CONTRIBUTIONS.get(step.state, key) for rank, key in standing.claim.latest if rank < request.rank)
        claim.provenance = [one.provenance.entry for one in earlier if one and one.observation.author == author]
        curations.take_back(request.key, refer_to_claim(claim, None, covers_repeats=False), case.key)


def _words(one: Contribution) -> tuple[object, ...]:
    return one.relation, one.subject, one.text, one.observation.position.negated


def _carry_over(old: Contribution, new: Contribution, *, has_same_judge: bool) -> None:
    new.placed = old.placed
    if old.text == new.text:
        new.joined = old.joined
    if (old.raw_expression, old.observation.position) == (new.raw_expression, new.observation.position):
        new.provenance.timestamp = old.provenance.timestamp
        if has_same_judge and old.quote == new.quote:
            new.awaits_judge = old.awaits_judge
