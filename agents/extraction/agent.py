"""The agent of the `fragments` topic."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from factmill.agents.core.contract import Step
from factmill.agents.core.state import State
from factmill.agents.core.turns import Turn
from factmill.agents.extraction import context
from factmill.agents.extraction.answers import ANSWERS, mask_answer
from factmill.agents.extraction.document_structure import SkipsCriteria, with_structure
from factmill.agents.extraction.options import ExtractionOptions
from factmill.agents.extraction.passages import Extractor, Passage, lenders
from factmill.agents.extraction.quotes import words_of
from factmill.agents.ledger import Entry, Job, RecordedAgent
from factmill.agents.ledger.borrowed import without_borrowed
from factmill.agents.ledger.entries import ENTRIES, OUTDATED
from factmill.agents.ledger.jobs import Erasure, Invalid
from factmill.agents.ledger.labels import is_cut_off
from factmill.agents.text.redaction import Redactor
from factmill.schemas import (
    ErrorCode,
    Extraction,
    Findings,
    Fragment,
    RecordError,
    Retraction,
    Topic,
    digest,
)
from factmill.schemas.decoding import decode, validate
from factmill.schemas.fragments import read_expiry
from factmill.schemas.internal import Outcome
from factmill.schemas.spelling import canonical

_CREDIBILITIES = frozenset("123456")
# NATO's "possibly true", for a source that gives no digit of its own.
_USUAL_CREDIBILITY = "3"
_REREAD = "reread"


@dataclass(frozen=True, slots=True)
class _Task(Passage):
    job: Job[Fragment] = field(kw_only=True, compare=False)


class ExtractionAgent(RecordedAgent[Fragment, Passage, Findings]):
    name = "extraction"
    topic = Topic.WORK_FRAGMENTS
    request_type = Fragment
    result_type = Findings
    ids_are_keys = True
    # A claim is published with the quotes of all its fragments, and shown to the judge beside new ones.
    erases_early = True
    has_expiries = True

    def __init__(
        self, extractor: Extractor, config: ExtractionOptions, redactor: Redactor, *, batch_size: int, concurrency: int
    ) -> None:
        super().__init__()
        self._redactor = redactor
        self._config = config
        self._extractor = SkipsCriteria(extractor)
        self.fingerprint = self._extractor.fingerprint
        self.batch_size = batch_size
        self.concurrency = concurrency

    def check(self, request: Fragment) -> None:
        if (length := len(request.content)) > (limit := self._config.max_text_length):
            raise RecordError(
                ErrorCode.TOO_LARGE,
                f"content has {length:,} characters and max_text_length is {limit:,}; send it as a document",
            )
        request.expiry()

    def expiry_of(self, request: Fragment | dict[str, Any]) -> datetime | None:
        if isinstance(request, Fragment):
            return request.expiry()
        with suppress(RecordError):
            return read_expiry(next((value for name, value in request.items() if canonical(name) == "expiresat"), None))
        return None

    def plan(self, job: Job[Fragment] | Erasure | Invalid, draft: State) -> Passage | None:
        self._mask(job, draft)
        return super().plan(job, draft)

    async def settle(
        self, job: Job[Fragment] | Erasure | Invalid, answer: Findings | RecordError | None, step: Step
    ) -> None:
        self._mask(job, step.state)
        await super().settle(job, answer, step)

    def fail(self, job: Job[Fragment] | Erasure | Invalid, error: RecordError, step: Step) -> None:
        self._mask(job, step.state)
        super().fail(job, error, step)
        if isinstance(job, Job) and job.is_answer and ENTRIES.has(step.state, job.key):
            ANSWERS.put(step.state, job.key, True)

    def _mask(self, job: Job[Fragment] | Erasure | Invalid, state: State) -> None:
        if isinstance(job, Job):
            mask_answer(job, state, self._redactor, self.read)

    def task(self, job: Job[Fragment], entry: Entry, state: State) -> Passage:
        fragment, depth = job.request, self._context_depth(job.request)
        earlier = context.context_of(state, job.key, fragment.conversation_id) if depth else {}
        job.quoted = tuple(key for key in earlier if not self.is_being_retracted(key, state))[-depth:]
        turns = [earlier[key] for key in job.quoted]
        return _Task(fragment, _turn(fragment, entry), turns, job.delivery.group_id, shares_names=depth > 0, job=job)

    def refresh(self, job: Job[Fragment] | Erasure | Invalid, task: Passage, draft: State) -> Passage | None:
        if not isinstance(job, Job) or super().refresh(job, task, draft) is None:
            return None
        kept = {key: turn for key, turn in zip(job.quoted, task.context, strict=True) if self._may_quote(key, draft)}
        if len(kept) == len(job.quoted):
            return task
        job.quoted = tuple(kept)
        return replace(task, context=list(kept.values()))

    def is_outdated(self, job: Job[Fragment], answer: Findings | RecordError, state: State) -> bool:
        if isinstance(answer, RecordError):
            # The fault may lie with a turn of its context that has failed since.
            return not all(self._may_quote(key, state) for key in job.quoted)
        used = (*job.quoted, *job.lenders)
        return any(not context.has_turn(state, key) or self.is_being_retracted(key, state) for key in used)

    def _may_quote(self, key: str, state: State) -> bool:
        stored = context.find_turn(state, key)
        return stored is not None and stored.turn is not None and not self.is_being_retracted(key, state)

    def remember(self, job: Job[Fragment], entry: Entry, state: State) -> None:
        if job.is_answer:
            ANSWERS.put(state, job.key, True)
        if depth := self._context_depth(job.request):
            context.store_turn(state, job.key, job.request, _turn(job.request, entry), depth=depth, lenders=job.lenders)
        else:
            context.clear_turn(state, job.key)

    def reserve(self, job: Job[Fragment], state: State) -> None:
        if depth := self._context_depth(job.request):
            context.store_turn(state, job.key, job.request, None, depth=depth)

    def _context_depth(self, fragment: Fragment) -> int:
        return 0 if fragment.document or not fragment.is_prose else context.DEPTH

    async def work(self, tasks: Sequence[Passage]) -> Sequence[Findings | RecordError]:
        answers = list(await self._extractor.extract(tasks))
        for index, (task, answer) in enumerate(zip(tasks, answers, strict=True)):
            # The refusal may have been of an earlier turn.
            if task.context and isinstance(answer, RecordError) and answer.info.error_code is ErrorCode.MODEL_REFUSED:
                [answers[index]] = await self._extractor.extract([replace(task, context=())])
            if isinstance(task, _Task) and isinstance(found := answers[index], Findings):
                used = (one for one in lenders(task, tasks) if _has_words_of(one.turn, found, task))
                task.job.lenders = tuple(one.job.key for one in used if isinstance(one, _Task))
        return answers

    def publish(
        self, job: Job[Fragment], entry: Entry, result: Findings, replaced: Findings | None, step: Step
    ) -> None:
        _announce(_extraction(job.request, job.delivery.group_id, entry, result), step)

    def repeat(self, job: Job[Fragment], entry: Entry, result: Findings, step: Step) -> None:
        outcome = Outcome(kind="duplicate", fragment_id=entry.id, conversation_id=entry.conversation_id)
        step.forward(Topic.OUTCOMES, outcome)

    def skip(self, job: Job[Fragment], step: Step) -> None:
        outcome = Outcome(kind="skipped", fragment_id=job.id, conversation_id=job.request.conversation_id)
        step.forward(Topic.OUTCOMES, outcome)

    def prepare_erasure(self, state: State) -> bool:
        return context.link_old_turns(state)

    def withdraw(self, key: str, entry: Entry, result: Findings | None, step: Step) -> None:
        ANSWERS.delete(step.state, key)
        forgotten = context.find_turn(step.state, key)
        if result is not None:
            _announce(_withdrawal(entry, step), step)
        for reader, stored in context.erase_turn(step.state, key, entry.conversation_id).items():
            self._redo(reader, stored, forgotten.turn if forgotten else None, step)

    def _redo(self, key: str, stored: context.StoredTurn, forgotten: Turn | None, step: Step) -> None:
        """Cuts down the result of a turn that was read with a forgotten one, and queues it to be read again."""
        entry = ENTRIES.get(step.state, key)
        if entry is None or (result := self.result_of(key, entry, step.state)) is None or stored.turn is None:
            return
        goes_too = is_cut_off(step.state, entry.labels, entry.latest) or self.is_being_retracted(key, step.state)
        if goes_too or not (any(_items(result)) or entry.previous):
            return
        record, turn = stored.record, stored.turn
        fragment = validate(Fragment, decode(record)) if record else None
        own = f"{turn.role} {turn.speaker or ''} {fragment.content if fragment else turn.text}"
        kept = without_borrowed(result, own, forgotten)
        # Under the turn's own origin, so that the retraction's sender does not take the receipts for its own.
        as_replay = {"origin": entry.origin, "replay": _REREAD, "fresh": False, "quiet": False, "part": None}
        if _items(kept) != _items(result):
            entry.revision += 1
            if fragment:
                _announce(_extraction(fragment, step.delivery.group_id, entry, kept), step, **as_replay)
            else:
                # Version 1 kept too little of the fragment for a new revision. A replay brings it back.
                kept = Findings()
                _announce(_withdrawal(entry, step), step)
        if record and entry.fingerprint != OUTDATED:
            step.forward(self.topic, record, reread=True, **as_replay)
        self.outdate(key, entry, kept, step.state)

    def acknowledge(self, retraction: Retraction, count: int, step: Step) -> None:
        # The receipt is the claims agent's to send, once the claims have gone too.
        step.forward(Topic.OUTCOMES, Outcome(kind="retraction", retraction=retraction, retracted=count))


def _extraction(fragment: Fragment, group_id: str, entry: Entry, result: Findings) -> Extraction:
    result = with_structure(result, fragment)
    said_at = fragment.said_at(entry.origin.time)
    extraction = Extraction(
        **dict(result) | {"warnings": result.warnings + fragment.unknown_field_warnings()},
        id=_extraction_id(group_id, entry),
        fragment_id=entry.id,
        group_id=group_id,
        conversation_id=entry.conversation_id,
        revision=entry.revision,
        origin=entry.origin,
        content=fragment.content,
        speaker=fragment.speaker,
        speaker_id=fragment.known_speaker_id,
        role=fragment.speaker_role,
        said_at=said_at,
        utc_offset=(said_at.utcoffset() or timedelta()) // timedelta(minutes=1),
        namespace=fragment.namespace,
        tier=fragment.tier,
        source_id=fragment.source_id,
        agent_id=fragment.agent_id,
        source_confidence=_source_confidence(fragment),
        document=fragment.document,
        extra=fragment.passed_on,
        expires_at=_expiry(fragment),
    )
    for item in (*extraction.entities, *extraction.relations, *extraction.claims, *extraction.forget_requests):
        item.source_fragment_ids = [entry.id]
    return extraction


def _expiry(fragment: Fragment) -> datetime | None:
    """A turn that was stored while `expires_at` was an unknown field may have any value there."""
    with suppress(RecordError):
        return fragment.expiry()
    return None


def _withdrawal(entry: Entry, step: Step) -> Extraction:
    return Extraction(
        id=_extraction_id(step.delivery.group_id, entry),
        fragment_id=entry.id,
        group_id=step.delivery.group_id,
        conversation_id=entry.conversation_id,
        revision=entry.revision,
        status="RETRACTED",
        origin=step.delivery.envelope.origin,
    )


def _has_words_of(other: Turn, findings: Findings, task: Passage) -> bool:
    """Whether the findings have a name or a figure that only the other turn can have given."""
    own = words_of(" ".join(f"{turn.speaker or ''} {turn.text}" for turn in (task.turn, *task.context)))
    said = [one.content for one in findings.claims] + [one.name for one in findings.entities]
    said += [words for one in findings.relations for words in (one.from_entity, one.to_entity, one.content)]
    particular = " ".join(word for text in said for word in text.split() if not word.islower())
    return not (words_of(particular) - own).isdisjoint(words_of(f"{other.speaker or ''} {other.text}"))


def _items(findings: Findings) -> tuple[list[Any], ...]:
    return (
        findings.entities,
        findings.relations,
        findings.claims,
        findings.forget_requests,
        findings.rejected,
        findings.warnings,
    )


def _turn(fragment: Fragment, entry: Entry) -> Turn:
    said_at = fragment.said_at(entry.origin.time)
    return Turn(
        text=fragment.content,
        speaker=fragment.speaker,
        role=fragment.speaker_role,
        said_at=said_at,
        timezone=fragment.timezone,
    )


def _source_confidence(fragment: Fragment) -> str | None:
    """Its own NATO code, else the best of its sources'."""
    codes = (
        source.reliability + (source.credibility if source.credibility in _CREDIBILITIES else _USUAL_CREDIBILITY)
        for source in fragment.sources
        if source.reliability
    )
    return fragment.confidence or min(codes, default=None)


def _extraction_id(group_id: str, entry: Entry) -> str:
    return digest("extraction", group_id, entry.conversation_id, entry.id, entry.revision)


def _announce(extraction: Extraction, step: Step, **envelope_changes: Any) -> None:
    step.publish(Topic.EXTRACTIONS, extraction.group_id, extraction)
    step.forward(
        Topic.OUTCOMES,
        Outcome(
            kind="extraction",
            fragment_id=extraction.fragment_id,
            conversation_id=extraction.conversation_id,
            extraction=extraction,
        ),
        **envelope_changes,
    )
