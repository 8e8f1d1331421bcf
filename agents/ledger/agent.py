"""The base of every agent that answers requests and records its answers."""

from abc import abstractmethod
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from factmill.agents.core.contract import Agent, Step, TaskT
from factmill.agents.core.records import Delivery
from factmill.agents.core.state import State, Table
from factmill.agents.ledger import letters
from factmill.agents.ledger.entries import (
    ENTRIES,
    ERASED,
    KEYS,
    Arrival,
    Entry,
    Erased,
    KeyUse,
    Verdict,
    judge,
    revise,
)
from factmill.agents.ledger.labels import Labels, cut_off, is_cut_off, selector
from factmill.schemas import Address, ErrorCode, Receipt, RecordError, Request, Retraction, Topic, digest
from factmill.schemas.decoding import decode, validate

RequestT = TypeVar("RequestT", bound=Request)
ResultT = TypeVar("ResultT", bound=BaseModel)

# Entries looked at in one step of a retraction.
_PAGE = 500


@dataclass(slots=True)
class Job(Generic[RequestT]):
    """A valid request."""

    delivery: Delivery
    request: RequestT
    id: str
    # Its entry's key: the id first, so that a retraction by id finds it in every conversation.
    key: str
    labels: Labels
    arrival: Arrival


@dataclass(slots=True)
class Erasure:
    """A retraction, and how far it has got."""

    delivery: Delivery
    retraction: Retraction
    after: str | None = None
    count: int = 0


@dataclass(slots=True)
class Invalid:
    delivery: Delivery
    fields: dict[str, Any]
    error: RecordError


class RecordedAgent(Agent[Job[RequestT] | Erasure | Invalid, TaskT, ResultT]):
    """Subclasses say what to ask and what to publish; this class decides when."""

    request_type: type[RequestT]
    result_type: type[ResultT]
    # Covers the model, template and ontology. A replay under another one makes new revisions.
    fingerprint: str
    # Whether a retraction's `id` can only mean an entry's own id, which saves a scan of the group.
    ids_are_keys = False

    def __init__(self) -> None:
        self._results = Table("result", self.result_type)

    def check(self, request: RequestT) -> None:
        """Raises RecordError for a well-formed request that this agent's settings refuse."""

    @abstractmethod
    def task(self, job: Job[RequestT], entry: Entry, state: State) -> TaskT:
        """The question for the model."""

    def remember(self, job: Job[RequestT], entry: Entry, state: State) -> None:
        """Stores what later tasks need to know of this request."""

    def reserve(self, job: Job[RequestT], state: State) -> None:
        """Keeps the place of a new request that has failed, with none of its text."""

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

    def withdraw(self, key: str, entry: Entry, result: ResultT | None, step: Step) -> None:
        """Takes back what was published and remembered for an entry that is being erased."""

    def acknowledge(self, retraction: Retraction, count: int, step: Step) -> None:
        """Called when a retraction has erased all that it names."""
        if not step.delivery.envelope.quiet:
            step.publish(Topic.RECEIPTS, step.delivery.group_id, retraction_receipt(step.delivery, count))

    def read(self, delivery: Delivery) -> Job[RequestT] | Erasure | Invalid:
        fields: dict[str, Any] = {}
        try:
            fields = decode(delivery.value)
            if refusal := delivery.envelope.refusal:
                raise RecordError(refusal.error_code, refusal.message)
            if "op" in fields:
                return Erasure(delivery, validate(Retraction, fields))
            request = validate(self.request_type, fields)
            self.check(request)
        except RecordError as error:
            return Invalid(delivery, fields, error)
        payload, read_by_model = request.digests()
        identifier = request.identity(payload, delivery.envelope.origin)
        return Job(
            delivery,
            request,
            identifier,
            key=f"{digest(identifier)}/{digest(request.conversation_id)}",
            labels=Labels.of(Address.of(fields), identifier),
            arrival=Arrival(delivery.envelope, payload, digest(read_by_model, self.fingerprint)),
        )

    def is_barrier(self, job: Job[RequestT] | Erasure | Invalid) -> bool:
        # Later prompts must not quote what it erases.
        return isinstance(job, Erasure)

    def plan(self, job: Job[RequestT] | Erasure | Invalid, draft: State) -> TaskT | None:
        if not isinstance(job, Job) or self._is_dealt_with(job.delivery, draft):
            return None
        verdict, entry = self._judge(job, draft)
        if verdict not in (Verdict.CALL, Verdict.REUSE):
            return None
        entry = revise(entry, job.arrival, job.labels)
        task = self.task(job, entry, draft) if verdict is Verdict.CALL else None
        self._store(job, entry, draft)
        self.remember(job, entry, draft)
        return task

    async def settle(
        self, job: Job[RequestT] | Erasure | Invalid, answer: ResultT | RecordError | None, step: Step
    ) -> None:
        envelope = job.delivery.envelope
        if self._is_dealt_with(job.delivery, step.state):
            if envelope.redrive == "moved":
                letters.resolve(step, letters.letter_id(self.topic, job.delivery), corrected=True)
            return
        if isinstance(job, Invalid):
            if not is_cut_off(step.state, Labels.of(Address.of(job.fields)), envelope.origin):
                raise job.error
            return
        if envelope.replay:
            corrected = envelope.redrive == "corrected"
            letters.resolve(step, letters.letter_id(self.topic, job.delivery), corrected=corrected)
        if isinstance(job, Erasure):
            self._erase(job, step)
        else:
            await self._answer(job, answer, step)

    def fail(self, job: Job[RequestT] | Erasure | Invalid, error: RecordError, step: Step) -> None:
        if isinstance(job, Job):
            letter = letters.compose(job.delivery, error, stage=self.topic, agent=self.name, record_id=job.id)
            letters.post(step, letter, job.labels)
            if error.info.error_code is not ErrorCode.CONFLICT:
                self._note_failure(job, letter.id, step.state)
            self.refuse(decode(job.delivery.value), error, step)
            return
        fields = job.fields if isinstance(job, Invalid) else {}
        address = Address.of(fields)
        record_id = next(iter(address.ids), None)
        letter = letters.compose(job.delivery, error, stage=self.topic, agent="intake", record_id=record_id)
        letters.post(step, letter, Labels.of(address))
        self.refuse(fields, error, step)

    def _is_dealt_with(self, delivery: Delivery, state: State) -> bool:
        """Whether this is a second redrive, or the replay of a payload that an operator has corrected."""
        envelope = delivery.envelope
        if envelope.replay is None:
            return False
        if envelope.redrive == "moved":
            return True
        filed = letters.find(state, letters.letter_id(self.topic, delivery))
        return filed is not None and (filed.letter.status == "resolved" if envelope.redrive else filed.corrected)

    def _judge(self, job: Job[RequestT], state: State) -> tuple[Verdict, Entry]:
        standing = ENTRIES.get(state, job.key)
        entry = standing or self._new_entry(job, state)
        origin = job.delivery.envelope.origin
        erased = None if standing else ERASED.get(state, job.key)
        if is_cut_off(state, job.labels, origin) or (erased and origin.rank <= erased.latest.rank):
            return Verdict.SKIP, entry
        key = job.request.idempotency_key
        return judge(job.arrival, standing, KEYS.get(state, digest(key)) if key else None), entry

    def _new_entry(self, job: Job[RequestT], state: State) -> Entry:
        origin, erased = job.delivery.envelope.origin, ERASED.get(state, job.key)
        return Entry(
            id=job.id,
            conversation_id=job.request.conversation_id,
            labels=job.labels,
            revision=erased.revision if erased else 0,
            payload=job.arrival.payload,
            origin=origin,
            latest=origin,
        )

    async def _answer(self, job: Job[RequestT], answer: ResultT | RecordError | None, step: Step) -> None:
        state = step.state
        verdict, entry = self._judge(job, state)
        if verdict is Verdict.CONFLICT:
            raise RecordError(ErrorCode.CONFLICT, "this idempotency_key was already used for another payload")
        if verdict is Verdict.SKIP:
            if job.delivery.envelope.replay is None:
                self.skip(job, step)
            return
        standing = self._result(state, job.key, entry.fingerprint)
        if standing is not None and verdict is Verdict.REPUBLISH:
            self.publish(job, entry, standing, None, step)
        elif standing is not None and verdict is Verdict.DUPLICATE:
            entry.labels = entry.labels.with_ids(job.labels)
            self.repeat(job, entry, standing, step)
            self._store(job, entry, state)
        else:
            revised = revise(entry, job.arrival, job.labels)
            if verdict is Verdict.REUSE:
                answer = self._result(state, job.key, job.arrival.fingerprint)
            if answer is None:
                # The plan counted on an earlier copy of this request, which has failed.
                [answer] = await self.work([self.task(job, revised, state)])
            if isinstance(answer, RecordError):
                raise answer
            for dropped in entry.fingerprints - revised.fingerprints:
                self._results.delete(state, f"{job.key}/{dropped}")
            self._results.put(state, f"{job.key}/{job.arrival.fingerprint}", answer)
            self.publish(job, revised, answer, standing, step)
            self._resolve_letters(revised, step)
            self._store(job, revised, state)
            self.remember(job, revised, state)

    def _result(self, state: State, key: str, fingerprint: str | None) -> ResultT | None:
        return self._results.get(state, f"{key}/{fingerprint}") if fingerprint else None

    def _store(self, job: Job[RequestT], entry: Entry, state: State) -> None:
        origin = job.delivery.envelope.origin
        key = job.request.idempotency_key and digest(job.request.idempotency_key)
        # A retry ranks where its request first did, or it would outrank an edit that is waiting to be redriven.
        if key not in entry.idempotency_keys and entry.latest.rank < origin.rank:
            entry.latest = origin
        if key and key not in entry.idempotency_keys:
            entry.idempotency_keys = [*entry.idempotency_keys, key]
            KEYS.put(state, key, KeyUse(payload=job.arrival.payload, origin=origin))
        ENTRIES.put(state, job.key, entry)

    def _note_failure(self, job: Job[RequestT], letter_id: str, state: State) -> None:
        entry = ENTRIES.get(state, job.key) or self._new_entry(job, state)
        entry.open_letters = list(dict.fromkeys([*entry.open_letters, letter_id]))
        ENTRIES.put(state, job.key, entry)
        if entry.fingerprint is None:
            self.reserve(job, state)

    def _resolve_letters(self, entry: Entry, step: Step) -> None:
        """A success settles the failures of the same payload and of those before it, but not a later edit's."""
        filed = {identifier: letters.find(step.state, identifier) for identifier in entry.open_letters}
        entry.open_letters = []
        for identifier, found in filed.items():
            if found and found.letter.source.rank > max(entry.latest.rank, step.delivery.envelope.origin.rank):
                entry.open_letters.append(identifier)
            else:
                letters.resolve(step, identifier)

    def _erase(self, job: Erasure, step: Step) -> None:
        state, retraction, origin = step.state, job.retraction, job.delivery.envelope.origin
        cut_off(state, retraction, origin)
        wanted = selector(retraction)
        prefix = digest(retraction.id) if retraction.id and self.ids_are_keys else ""
        page = list(islice(ENTRIES.scan(state, prefix, after=job.after), _PAGE))
        for key, entry in page:
            job.after = key
            if wanted in entry.labels.selectors() and entry.latest.rank <= origin.rank:
                self._erase_entry(key, entry, step)
                job.count += entry.fingerprint is not None
        step.unfinished = len(page) == _PAGE or letters.erase(step, retraction, origin, most=_PAGE) == _PAGE
        if not step.unfinished:
            self.acknowledge(retraction, job.count, step)

    def _erase_entry(self, key: str, entry: Entry, step: Step) -> None:
        state = step.state
        result = self._result(state, key, entry.fingerprint)
        entry.revision += result is not None
        ERASED.put(state, key, Erased(revision=entry.revision, latest=entry.latest))
        self.withdraw(key, entry, result, step)
        for fingerprint in entry.fingerprints:
            self._results.delete(state, f"{key}/{fingerprint}")
        for used in entry.idempotency_keys:
            KEYS.delete(state, used)
        ENTRIES.delete(state, key)


def retraction_receipt(delivery: Delivery, count: int) -> Receipt:
    identifier = digest("retraction", str(delivery.envelope.origin), delivery.envelope.part)
    return Receipt(id=identifier, group_id=delivery.group_id, status="RETRACTED", retracted=count)


def skipped_receipt(delivery: Delivery, record_id: str | None) -> Receipt:
    identifier = digest("skipped", str(delivery.envelope.origin), delivery.envelope.part)
    return Receipt(id=identifier, group_id=delivery.group_id, status="SKIPPED", fragment_id=record_id)
