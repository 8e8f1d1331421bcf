"""The base of every agent that answers requests and records its answers."""

from abc import abstractmethod
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any, TypeVar

from pydantic import BaseModel

from factmill.agents.core.contract import Agent, Step, TaskT
from factmill.agents.core.records import EDIT_HEADER, Delivery, Output
from factmill.agents.core.state import State, Table
from factmill.agents.ledger import expiry, history, letters, reading
from factmill.agents.ledger.entries import ENTRIES, ERASED, KEYS, OUTDATED, Entry, Erased, Verdict, revise
from factmill.agents.ledger.jobs import Erasure, Invalid, Job, RequestT
from factmill.agents.ledger.labels import Labels, cut_off, has_run, selector
from factmill.agents.ledger.pending import PendingRetractions
from factmill.agents.ledger.receipts import count_to_report, retraction_receipt, skipped_receipt
from factmill.schemas import (
    Address,
    ErrorCode,
    RecordError,
    Retraction,
    Topic,
    digest,
)
from factmill.schemas.decoding import decode
from factmill.schemas.spelling import quoted

ResultT = TypeVar("ResultT", bound=BaseModel)

# Entries looked at, and records written, in one step of a retraction.
_PAGE = 250
_MOST_OUTPUTS = 200
# Retractions carried out ahead of their turn in one step.
_MOST_EARLY = 10
_REFUSED = (Verdict.SKIP, Verdict.CONFLICT, Verdict.CLASH)


class RecordedAgent(Agent[Job[RequestT] | Erasure | Invalid, TaskT, ResultT]):
    """Subclasses say what to ask and what to publish; this class decides when."""

    request_type: type[RequestT]
    result_type: type[ResultT]
    # Covers the model, template and ontology. A replay under another one makes new revisions.
    fingerprint: str
    # Whether a retraction's `id` can only mean an entry's own id, which saves a scan of the group.
    ids_are_keys = False
    # Whether a retraction is carried out before the group's earlier requests, because what they publish could repeat
    # the text of other entries.
    erases_early = False
    # Whether `expiry_of` ever gives a time.
    has_expiries = False

    def __init__(self) -> None:
        self._results = Table("result", self.result_type, omit_defaults=True)
        self.pending = PendingRetractions()

    def check(self, request: RequestT) -> None:
        """Raises RecordError for a well-formed request that this agent's settings refuse."""

    def expiry_of(self, request: RequestT | dict[str, Any]) -> datetime | None:
        """When a request is to be forgotten. One that is invalid comes as its fields."""
        return None

    @abstractmethod
    def task(self, job: Job[RequestT], entry: Entry, state: State) -> TaskT:
        """The question for the model."""

    def is_outdated(self, job: Job[RequestT], answer: ResultT | RecordError, state: State) -> bool:
        """Whether the task quoted other records that it would not quote now, so that it must be asked again."""
        return False

    def remember(self, job: Job[RequestT], entry: Entry, state: State) -> None:
        """Stores what later tasks need to know of this request."""

    def reserve(self, job: Job[RequestT], state: State) -> None:
        """Keeps the place of a new request that has failed, with none of its text."""

    async def pass_on(self, job: Job[RequestT], entry: Entry, result: ResultT, step: Step) -> None:
        """Comes before `publish` and `repeat`, for work that is long enough to need `step.pause`."""

    @abstractmethod
    def publish(self, job: Job[RequestT], entry: Entry, result: ResultT, replaced: ResultT | None, step: Step) -> None:
        """Publishes a revision, for the first time or again."""

    def repeat(self, job: Job[RequestT], entry: Entry, result: ResultT, step: Step) -> None:
        """Answers a duplicate."""
        self.publish(job, entry, result, None, step)

    def skip(self, job: Job[RequestT], step: Step) -> None:
        """Answers a request that a later record had already revised or retracted."""
        step.publish(Topic.RECEIPTS, job.delivery.group_id, skipped_receipt(job.delivery, job.id))

    def refuse(self, fields: dict[str, Any], error: RecordError, step: Step) -> None:
        """Publishes whatever a failed request is owed besides its dead letter."""

    def prepare_erasure(self, state: State) -> bool:
        """Does a step's worth of whatever `withdraw` depends on, and says whether all of that is done."""
        return True

    def withdraw(self, key: str, entry: Entry, result: ResultT | None, step: Step) -> None:
        """Takes back what was published and remembered for an entry that is being erased."""

    def acknowledge(self, retraction: Retraction, count: int, step: Step) -> None:
        """Called when a retraction has erased all that it names."""
        if not step.delivery.envelope.quiet:
            step.publish(Topic.RECEIPTS, step.delivery.group_id, retraction_receipt(step.delivery, count))

    def read(self, delivery: Delivery) -> Job[RequestT] | Erasure | Invalid:
        return reading.read(delivery, self.request_type, self.fingerprint, self.check, self.expiry_of)

    def is_barrier(self, job: Job[RequestT] | Erasure | Invalid) -> bool:
        # Later prompts must not quote what it erases.
        return isinstance(job, Erasure)

    def plan(self, job: Job[RequestT] | Erasure | Invalid, draft: State) -> TaskT | None:
        if not isinstance(job, Job) or history.is_dealt_with(self.topic, job.delivery, draft):
            return None
        verdict, entry = history.look_up(job, draft)
        if verdict not in (Verdict.CALL, Verdict.REUSE) or self._is_overtaken(job, job.labels, draft):
            return None
        entry = revise(entry, job.arrival, job.labels)
        task = self.task(job, entry, draft) if verdict is Verdict.CALL else None
        history.note_success(job, entry, draft)
        self.remember(job, entry, draft)
        return task

    def refresh(self, job: Job[RequestT] | Erasure | Invalid, task: TaskT, draft: State) -> TaskT | None:
        return None if isinstance(job, Job) and self._is_overtaken(job, job.labels, draft) else task

    def is_being_retracted(self, key: str, state: State) -> bool:
        """Whether a retraction that is on its way will erase this entry."""
        if not self.pending.has_any(state.scope) or (entry := ENTRIES.get(state, key)) is None:
            return False
        return any(self.pending.withdraws(state.scope, labels, entry.latest) for labels in entry.all_labels)

    def result_of(self, key: str, entry: Entry, state: State) -> ResultT | None:
        """The result of the entry's current revision."""
        return self._result(state, key, entry.fingerprint)

    def outdate(self, key: str, entry: Entry, result: ResultT, state: State) -> None:
        """Drops an entry's recorded results. `result` stands in for them until the request is next seen."""
        self._drop_results(key, entry.fingerprints, state)
        entry.fingerprint, entry.previous = OUTDATED, None
        self._results.put(state, f"{key}/{OUTDATED}", result)
        ENTRIES.put(state, key, entry)

    async def settle(
        self, job: Job[RequestT] | Erasure | Invalid, answer: ResultT | RecordError | None, step: Step
    ) -> None:
        if self.erases_early and isinstance(job, Job) and self._erase_early(job, step):
            return
        envelope = job.delivery.envelope
        if history.is_dealt_with(self.topic, job.delivery, step.state):
            if envelope.redrive == "moved":
                letters.resolve(step, letters.letter_id(self.topic, job.delivery), corrected=True)
            return
        if isinstance(job, Invalid):
            if not (history.has_erased(job, step.state) or self._is_withdrawn(job, job.labels, step.state)):
                raise job.error
            return
        if envelope.replay and not envelope.reread:
            corrected = envelope.redrive == "corrected"
            letters.resolve(step, letters.letter_id(self.topic, job.delivery), corrected=corrected)
        if isinstance(job, Erasure):
            self._erase(job, step)
            return
        is_outranked = job.expires_at is not None and history.look_up(job, step.state)[0] in _REFUSED
        await self._answer(job, answer, step)
        self._expire(job, step, job.key, alone=is_outranked)

    def fail(self, job: Job[RequestT] | Erasure | Invalid, error: RecordError, step: Step) -> None:
        if isinstance(job, Job):
            letter = letters.compose(job.delivery, error, stage=self.topic, agent=self.name, record_id=job.id)
            letters.post(step, letter, job.labels)
            is_conflict = error.info.error_code is ErrorCode.CONFLICT
            if not is_conflict and history.note_failure(job, letter.id, step.state).fingerprint is None:
                self.reserve(job, step.state)
            self._expire(job, step, letter.id if is_conflict else job.key, alone=is_conflict)
            self.refuse(decode(job.delivery.value), error, step)
            return
        fields = job.fields if isinstance(job, Invalid) else {}
        record_id = next(iter(Address.of(fields).ids), None)
        letter = letters.compose(job.delivery, error, stage=self.topic, agent="intake", record_id=record_id)
        letters.post(step, letter, job.labels if isinstance(job, Invalid) else Labels())
        if isinstance(job, Invalid):
            self._expire(job, step, letter.id, alone=True)
        self.refuse(fields, error, step)

    def _is_overtaken(self, job: Job[RequestT], labels: Labels, state: State) -> bool:
        return expiry.has_passed(job.expires_at) or self._is_withdrawn(job, labels, state)

    def _is_withdrawn(self, job: Job[RequestT] | Invalid, labels: Labels, state: State) -> bool:
        return self.pending.withdraws(state.scope, labels, job.delivery.envelope.origin)

    def _expire(self, job: Job[RequestT] | Invalid, step: Step, holder: str, *, alone: bool) -> None:
        if not job.expires_at or history.has_erased(job, step.state) or self._is_withdrawn(job, job.labels, step.state):
            return
        expiry.schedule(step, self.topic, job, job.expires_at, holder, alone=alone)

    async def _answer(self, job: Job[RequestT], answer: ResultT | RecordError | None, step: Step) -> None:
        state = step.state
        verdict, entry = history.look_up(job, state)
        if verdict is Verdict.SKIP or self._is_overtaken(job, job.labels, state):
            self._pass_over(job, job.labels, step)
            return
        if verdict is Verdict.CONFLICT:
            raise RecordError(ErrorCode.CONFLICT, "this idempotency_key was already used for another payload")
        if verdict is Verdict.CLASH and entry.row:
            raise RecordError(
                ErrorCode.CONFLICT,
                f"id: {quoted(job.id)} is also the id of another row, in {quoted(entry.row.file.partition(' ')[2])}. "
                "Give each file its own conversation_id, or make the edit in that file",
            )
        current = self.result_of(job.key, entry, state)
        if current is not None and verdict is Verdict.REPUBLISH:
            await self.pass_on(job, entry, current, step)
            self.publish(job, entry, current, None, step)
        elif current is not None and verdict is Verdict.DUPLICATE:
            entry.labels = entry.labels.with_ids(job.labels)
            await self.pass_on(job, entry, current, step)
            self.repeat(job, entry, current, step)
            history.note_success(job, entry, state)
        else:
            revised = revise(entry, job.arrival, job.labels)
            if verdict is Verdict.REUSE:
                answer = self._result(state, job.key, job.arrival.fingerprint)
            # With no answer, the plan counted on an earlier copy of this request, which has failed.
            if answer is None or (verdict is Verdict.CALL and self.is_outdated(job, answer, state)):
                [answer] = await self.work([self.task(job, revised, state)])
            if isinstance(answer, RecordError):
                raise answer
            self._drop_results(job.key, entry.fingerprints - revised.fingerprints, state)
            self._results.put(state, f"{job.key}/{job.arrival.fingerprint}", answer)
            await self.pass_on(job, revised, answer, step)
            self.publish(job, revised, answer, current, step)
            # Either of those can add a label, such as the author that a document names.
            if self._is_overtaken(job, revised.labels, state):
                step.discard()
                self._pass_over(job, revised.labels, step)
                return
            if entry.fingerprint and entry.payload != revised.payload:
                step.outputs = [_as_edit(output) for output in step.outputs]
            history.resolve_letters(revised, step)
            history.note_success(job, revised, state)
            self.remember(job, revised, state)

    def _pass_over(self, job: Job[RequestT], labels: Labels, step: Step) -> None:
        if job.delivery.envelope.replay is None:
            verdict, entry = history.look_up(job, step.state)
            if verdict in _REFUSED:
                history.note_refused(job, labels, step.state)
            else:
                history.note_cancelled(job, entry, labels, step.state)
            self.skip(job, step)

    def _result(self, state: State, key: str, fingerprint: str | None) -> ResultT | None:
        return self._results.get(state, f"{key}/{fingerprint}") if fingerprint else None

    def _drop_results(self, key: str, fingerprints: set[str], state: State) -> None:
        for fingerprint in fingerprints:
            self._results.delete(state, f"{key}/{fingerprint}")

    def _erase_early(self, job: Job[RequestT], step: Step) -> bool:
        """Spends the step on the group's pending retractions, if there are any, and says whether it did."""
        done = 0
        while done < _MOST_EARLY and (erasure := job.overtaking or self.pending.take_unapplied(step.state.scope)):
            job.overtaking = None
            if not has_run(step.state, erasure.retraction, erasure.delivery.envelope.origin):
                step.delivery, done = erasure.delivery, done + 1
                self._erase(erasure, step)
                if step.unfinished:
                    job.overtaking = erasure
                    break
        step.unfinished = done > 0
        return step.unfinished

    def _erase(self, job: Erasure, step: Step) -> None:
        state, retraction, origin = step.state, job.retraction, job.delivery.envelope.origin
        if not job.is_early:
            cut_off(state, retraction, origin)
        if not self.prepare_erasure(state):
            step.unfinished = True
            return
        wanted = selector(retraction)
        prefix = digest(retraction.id) if retraction.id and self.ids_are_keys else ""
        page = list(islice(ENTRIES.scan(state, prefix, after=job.after), _PAGE))
        for key, entry in page:
            if len(step.outputs) >= _MOST_OUTPUTS:
                step.unfinished = True
                return
            job.after = key
            if entry.latest.rank <= origin.rank and any(wanted in labels.selectors() for labels in entry.all_labels):
                expiry.cancel(state, key, origin)
                step.delivery = expiry.dated(job.delivery)
                # Read again, since withdrawing another entry of this page may have revised it.
                self._erase_entry(key, ENTRIES.get(state, key) or entry, step)
                job.count += entry.fingerprint is not None or entry.cancelled is not None
        erased_letters = 0 if len(page) == _PAGE else letters.erase(step, retraction, origin, most=_PAGE)
        step.unfinished = _PAGE in (len(page), erased_letters)
        if not step.unfinished:
            envelope = job.delivery.envelope
            count = count_to_report(state, job.delivery, retraction, job.count or erased_letters) or envelope.erased
            if not envelope.quiet:
                step.delivery = replace(job.delivery, envelope=envelope.model_copy(update={"erased": count}))
            self.acknowledge(retraction, count, step)

    def _erase_entry(self, key: str, entry: Entry, step: Step) -> None:
        state = step.state
        result = self.result_of(key, entry, state)
        entry.revision += result is not None
        ERASED.put(state, key, Erased(revision=entry.revision, latest=entry.latest))
        self.withdraw(key, entry, result, step)
        self._drop_results(key, entry.fingerprints, state)
        for used in entry.idempotency_keys:
            KEYS.delete(state, used)
        ENTRIES.delete(state, key)


def _as_edit(output: Output) -> Output:
    return output if output.topic.is_internal else replace(output, headers=[*output.headers, EDIT_HEADER])
