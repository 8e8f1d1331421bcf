"""The agent of the `outcomes` topic."""

from pydantic import BaseModel

from factmill.agents.claims.judges import Judge
from factmill.agents.claims.matcher import Matcher
from factmill.agents.claims.memory import APPLIED, Applied, Dependencies, Memory
from factmill.agents.claims.neighbours import Neighbours
from factmill.agents.claims.options import ClaimOptions
from factmill.agents.claims.phrasing import Phrasebook
from factmill.agents.core.contract import Agent, Step
from factmill.agents.core.embedding import Embedder
from factmill.agents.core.records import Delivery
from factmill.agents.core.state import Table
from factmill.agents.ledger import letters
from factmill.agents.ledger.agent import retraction_receipt, skipped_receipt
from factmill.agents.ledger.labels import Labels
from factmill.schemas import Address, ErrorCode, Extraction, Ontology, RecordError, Topic, digest
from factmill.schemas.decoding import decode, validate
from factmill.schemas.internal import Outcome

_LETTERS_IN_A_STEP = 500
_MOST_LETTERS = 100


class Failed(BaseModel):
    """A revision that could not be applied. Its fragment's next duplicate tries it again."""

    extraction: Extraction
    letters: list[str]


_FAILED = Table("failed", Failed)


class ClaimsAgent(Agent[Delivery, None, None]):
    name = "claims"
    topic = Topic.OUTCOMES

    def __init__(self, judge: Judge, embedder: Embedder, config: ClaimOptions, ontology: Ontology) -> None:
        neighbours = Neighbours(embedder)
        self._dependencies = Dependencies(ontology, Phrasebook(ontology), neighbours, Matcher(judge), config)

    def read(self, delivery: Delivery) -> Delivery:
        return delivery

    async def settle(self, job: Delivery, answer: RecordError | None, step: Step) -> None:
        outcome = _outcome(job)
        if outcome.kind == "skipped":
            step.publish(Topic.RECEIPTS, job.group_id, skipped_receipt(job, outcome.fragment_id))
        elif outcome.kind == "retraction":
            await self._acknowledge(outcome, step)
        else:
            await self._answer(outcome, step)
        if job.envelope.replay and not step.unfinished:
            letters.resolve(step, letters.letter_id(self.topic, job))

    async def _answer(self, outcome: Outcome, step: Step) -> None:
        job, extraction = step.delivery, outcome.extraction
        applied = await self._apply(_fragment_key(outcome), extraction, step)
        if step.unfinished or (extraction and extraction.status == "RETRACTED"):
            return
        receipt = applied.receipt if applied else None
        if receipt is None or (extraction and extraction.revision != receipt.revision):
            receipt = skipped_receipt(job, outcome.fragment_id)
        step.publish(Topic.RECEIPTS, job.group_id, receipt)

    async def _apply(self, fragment: str, extraction: Extraction | None, step: Step) -> Applied | None:
        """Brings a fragment up to this revision, or else to the one that failed. It never goes back."""
        state, memory = step.state, Memory(step, self._dependencies)
        applied, failed = APPLIED.get(state, fragment), _FAILED.get(state, fragment)
        if failed and (extraction is None or extraction.revision < failed.extraction.revision):
            extraction = failed.extraction
        if extraction and (applied is None or applied.revision < extraction.revision):
            applied = memory.replace(fragment, applied, extraction)
        if applied and not applied.is_complete:
            await memory.work(fragment if applied.is_first else None)
            if not step.unfinished:
                memory.complete(fragment, applied)
            APPLIED.put(state, fragment, applied)
        if failed and not step.unfinished:
            _FAILED.delete(state, fragment)
            for letter in failed.letters:
                letters.resolve(step, letter)
        return applied

    async def _acknowledge(self, outcome: Outcome, step: Step) -> None:
        job = step.delivery
        # The receipt promises that all is gone, so a withdrawal that failed must succeed first.
        owed = (key for key, failed in _FAILED.scan(step.state) if failed.extraction.status == "RETRACTED")
        if fragment := next(owed, None):
            await self._apply(fragment, None, step)
            step.unfinished = True
        elif outcome.retraction:
            erased = letters.erase(step, outcome.retraction, job.envelope.origin, most=_LETTERS_IN_A_STEP)
            step.unfinished = erased == _LETTERS_IN_A_STEP
        if not step.unfinished and not job.envelope.quiet:
            step.publish(Topic.RECEIPTS, job.group_id, retraction_receipt(job, outcome.retracted))

    def fail(self, job: Delivery, error: RecordError, step: Step) -> None:
        letter = letters.compose(job, error, stage=self.topic, agent=self.name)
        try:
            outcome = _outcome(job)
        except RecordError:
            letters.post(step, letter, Labels())
            return
        letter.record_id = outcome.fragment_id
        fragment = _fragment_key(outcome)
        failed = _FAILED.get(step.state, fragment)
        if outcome.extraction and (failed is None or failed.extraction.revision < outcome.extraction.revision):
            failed = Failed(extraction=outcome.extraction, letters=failed.letters if failed else [])
        speakers = (failed.extraction.speaker_id, failed.extraction.speaker) if failed else ()
        address = Address(
            job.group_id,
            ids=(outcome.fragment_id,) if outcome.fragment_id else (),
            conversation_id=outcome.conversation_id,
            speakers=tuple(filter(None, speakers)),
        )
        letters.post(step, letter, Labels.of(address))
        if failed:
            failed.letters = list(dict.fromkeys([*failed.letters, letter.id]))[:_MOST_LETTERS]
            _FAILED.put(step.state, fragment, failed)


def _outcome(delivery: Delivery) -> Outcome:
    outcome = validate(Outcome, decode(delivery.value))
    if extraction := outcome.extraction:
        outcome.fragment_id, outcome.conversation_id = extraction.fragment_id, extraction.conversation_id
    elif outcome.kind == "extraction":
        raise RecordError(ErrorCode.INVALID_ARGUMENT, "an outcome of the kind `extraction` needs an extraction")
    return outcome


def _fragment_key(outcome: Outcome) -> str:
    return digest(outcome.fragment_id, outcome.conversation_id)
