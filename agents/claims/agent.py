"""The agent of the `outcomes` topic."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel, ValidationError

from factmill.agents.claims import upgrade
from factmill.agents.claims.judging.candidates import Candidates
from factmill.agents.claims.judging.judge import Judge
from factmill.agents.claims.judging.lookahead import Heard, Lookahead, Task
from factmill.agents.claims.judging.matcher import Matcher
from factmill.agents.claims.judging.neighbours import Neighbours
from factmill.agents.claims.memory import APPLIED, Applied, Dependencies, Memory
from factmill.agents.claims.options import ClaimOptions
from factmill.agents.claims.reading.extraction_reader import ExtractionReader
from factmill.agents.claims.reading.forms import Phrasebook
from factmill.agents.core.contract import Agent, Step
from factmill.agents.core.embedding import Embedder
from factmill.agents.core.records import Delivery
from factmill.agents.core.state import State, Table
from factmill.agents.ledger import letters
from factmill.agents.ledger.labels import Labels
from factmill.agents.ledger.receipts import retraction_receipt, skipped_receipt
from factmill.schemas import Address, ErrorCode, Extraction, Ontology, RecordError, Topic, digest
from factmill.schemas.decoding import decode, validate
from factmill.schemas.internal import Outcome

# Raise this when the same extractions would give another memory, so that a replay applies them again.
_RULES_VERSION = 3
_LETTERS_IN_A_STEP = 500
_MOST_LETTERS = 100
_MOST_READ_AT_ONCE = 100


class Failed(BaseModel):
    """A revision that could not be applied. Its fragment's next duplicate tries it again."""

    extraction: Extraction
    letters: list[str]


_FAILED = Table("failed", Failed)


@dataclass(slots=True)
class Job:
    delivery: Delivery
    outcome: Outcome | RecordError
    # Of the outcome's extraction, kept from `plan` for `settle`.
    reading: ExtractionReader | None = None


class ClaimsAgent(Agent[Job, Task, Heard]):
    name = "claims"
    topic = Topic.OUTCOMES
    # Fragments whose claims are embedded and judged together.
    batch_size = 16

    def __init__(
        self, judge: Judge, embedder: Embedder, config: ClaimOptions, ontology: Ontology, *, concurrency: int = 2
    ) -> None:
        self.concurrency = concurrency
        self.judge, self.embedder = judge, embedder
        # Makes the same agent from another judge and embedder. It can be sent to another process.
        self.remake = partial(ClaimsAgent, config=config, ontology=ontology, concurrency=concurrency)
        self._trusted = frozenset(config.trusted_roles.split(","))
        matcher, phrasebook = Matcher(judge), Phrasebook(ontology)
        self.candidates = candidates = Candidates(Neighbours(embedder), ontology)
        rules = digest(_RULES_VERSION, matcher.version, config.trusted_roles)[:8]
        self._dependencies = Dependencies(ontology, phrasebook, candidates, matcher, rules)
        self._lookahead = Lookahead(candidates, matcher)

    def read(self, delivery: Delivery) -> Job:
        try:
            return Job(delivery, _outcome(delivery))
        except RecordError as error:
            return Job(delivery, error)

    def plan(self, job: Job, draft: State) -> Task | None:
        if isinstance(job.outcome, RecordError) or not (extraction := job.outcome.extraction):
            return None
        fragment = _fragment_key(job.outcome)
        if extraction.status != "OK" or _is_large(extraction):
            return None
        applied = APPLIED.get(draft, fragment)
        # A fragment that is applied again may have its verdicts already.
        if (
            not self._is_due(extraction, applied)
            or (applied and applied.contributions)
            or not upgrade.is_current(draft)
        ):
            return None
        job.reading = self._read(fragment, extraction)
        return self._lookahead.plan(job.delivery.group_id, job.reading.contributions, draft)

    def is_barrier(self, job: Job) -> bool:
        # The judge must not be shown what is being forgotten.
        if isinstance(outcome := job.outcome, RecordError):
            return False
        return outcome.kind == "retraction" or bool(outcome.extraction and outcome.extraction.status == "RETRACTED")

    async def work(self, tasks: Sequence[Task]) -> Sequence[Heard]:
        return [await self._lookahead.work(tasks)] * len(tasks)

    async def settle(self, job: Job, answer: Heard | RecordError | None, step: Step) -> None:
        if isinstance(outcome := job.outcome, RecordError):
            raise outcome
        # A look-ahead that failed was only a guess. If the fault is real, this step meets it too.
        memory = Memory(step, self._dependencies, {} if answer is None or isinstance(answer, RecordError) else answer)
        if outcome.kind == "retraction":
            await self._acknowledge(outcome, memory, step)
        elif outcome.kind == "skipped":
            await memory.work()
            if not step.unfinished:
                step.publish(Topic.RECEIPTS, job.delivery.group_id, skipped_receipt(job.delivery, outcome.fragment_id))
        else:
            await self._answer(outcome, job.reading, memory, step)
        if job.delivery.envelope.replay and not step.unfinished:
            letters.resolve(step, letters.letter_id(self.topic, job.delivery))

    def _read(self, fragment: str, extraction: Extraction) -> ExtractionReader:
        shared = self._dependencies
        return ExtractionReader(extraction, fragment, shared.ontology, shared.phrasebook, self._trusted)

    def _is_due(self, extraction: Extraction, applied: Applied | None) -> bool:
        """Whether it is newer than what was applied, or the same under other rules. A fragment never goes back."""
        if applied is None or applied.revision != extraction.revision:
            return applied is None or applied.revision < extraction.revision
        return extraction.status == "OK" and applied.receipt is not None and applied.rules != self._dependencies.rules

    async def _answer(self, outcome: Outcome, reading: ExtractionReader | None, memory: Memory, step: Step) -> None:
        extraction = outcome.extraction
        applied = await self._apply(_fragment_key(outcome), extraction, reading, memory, step)
        if step.unfinished or (extraction and extraction.status == "RETRACTED"):
            return
        receipt = await memory.receipt(applied) if applied else None
        if receipt is None or (extraction and extraction.revision != receipt.revision):
            receipt = skipped_receipt(step.delivery, outcome.fragment_id)
        step.publish(Topic.RECEIPTS, step.delivery.group_id, receipt)

    async def _apply(
        self, fragment: str, extraction: Extraction | None, reading: ExtractionReader | None, memory: Memory, step: Step
    ) -> Applied | None:
        """Brings a fragment up to this revision, or else to the one that failed."""
        state = step.state
        applied, failed = APPLIED.get(state, fragment), _FAILED.get(state, fragment)
        await step.pause()
        if failed and (extraction is None or extraction.revision < failed.extraction.revision):
            extraction, reading = failed.extraction, None
        if extraction and extraction.status == "RETRACTED":
            if self._is_due(extraction, applied):
                APPLIED.put(state, fragment, applied := await memory.withdraw(fragment, applied, extraction.revision))
        else:
            is_due = extraction is not None and self._is_due(extraction, applied)
            if is_due or applied is None or applied.is_complete:
                # Work that a withdrawal left could otherwise remove what is about to be added.
                await memory.work()
            if step.unfinished:
                return applied
            if extraction and is_due:
                if _is_large(extraction):
                    reading = await asyncio.to_thread(self._read, fragment, extraction)
                reading = reading or self._read(fragment, extraction)
                applied = await memory.replace(fragment, applied, extraction, reading)
            if applied and not applied.is_complete:
                await memory.work(fragment if applied.is_first else None)
                if not step.unfinished:
                    await memory.complete(fragment, applied)
                await step.pause()
                if is_due or applied.is_complete:
                    APPLIED.put(state, fragment, applied)
        if failed and not step.unfinished:
            _FAILED.delete(state, fragment)
            for letter in failed.letters:
                letters.resolve(step, letter)
        return applied

    async def _acknowledge(self, outcome: Outcome, memory: Memory, step: Step) -> None:
        job = step.delivery
        # The receipt promises that all is gone, so a withdrawal that failed must succeed first.
        owed = (key for key, failed in _FAILED.scan(step.state) if failed.extraction.status == "RETRACTED")
        if fragment := next(owed, None):
            await self._apply(fragment, None, None, memory, step)
            step.unfinished = True
            return
        await memory.work()
        if outcome.retraction and not step.unfinished:
            erased = letters.erase(step, outcome.retraction, job.envelope.origin, most=_LETTERS_IN_A_STEP)
            step.unfinished = erased == _LETTERS_IN_A_STEP
        if not step.unfinished and not job.envelope.quiet:
            # On the input topic, so that every pipeline obeys it.
            for undo in memory.orphaned_curations():
                step.publish(Topic.FRAGMENTS, job.group_id, undo)
            step.publish(Topic.RECEIPTS, job.group_id, retraction_receipt(job, outcome.retracted))

    def fail(self, job: Job, error: RecordError, step: Step) -> None:
        letter = letters.compose(job.delivery, error, stage=self.topic, agent=self.name)
        if isinstance(outcome := job.outcome, RecordError):
            letters.post(step, letter, Labels())
            return
        letter.record_id = outcome.fragment_id
        fragment = _fragment_key(outcome)
        failed = _FAILED.get(step.state, fragment)
        if outcome.extraction and (failed is None or failed.extraction.revision < outcome.extraction.revision):
            failed = Failed(extraction=outcome.extraction, letters=failed.letters if failed else [])
        speakers = (failed.extraction.speaker_id, failed.extraction.speaker) if failed else ()
        address = Address(
            job.delivery.group_id,
            ids=(outcome.fragment_id,) if outcome.fragment_id else (),
            conversation_id=outcome.conversation_id,
            speakers=tuple(filter(None, speakers)),
        )
        letters.post(step, letter, Labels.of(address))
        if failed:
            failed.letters = list(dict.fromkeys([*failed.letters, letter.id]))[:_MOST_LETTERS]
            _FAILED.put(step.state, fragment, failed)


def _outcome(delivery: Delivery) -> Outcome:
    try:
        outcome = Outcome.model_validate_json(delivery.value or b"")
    except ValidationError:
        # The slower way, which names the cause.
        outcome = validate(Outcome, decode(delivery.value))
    if extraction := outcome.extraction:
        outcome.fragment_id, outcome.conversation_id = extraction.fragment_id, extraction.conversation_id
    elif outcome.kind == "extraction":
        raise RecordError(ErrorCode.INVALID_ARGUMENT, "an outcome of the kind `extraction` needs an extraction")
    return outcome


def _is_large(extraction: Extraction) -> bool:
    """Whether reading it would hold up the event loop."""
    return len(extraction.entities) + len(extraction.relations) + len(extraction.claims) > _MOST_READ_AT_ONCE


def _fragment_key(outcome: Outcome) -> str:
    return digest(outcome.fragment_id, outcome.conversation_id)
