"""The agent of the `fragments` topic."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import JsonValue

from factmill.agents.core.contract import Step
from factmill.agents.core.state import State
from factmill.agents.core.turns import Turn
from factmill.agents.extraction.context import context_of, hear, unhear
from factmill.agents.extraction.options import ExtractionOptions
from factmill.agents.extraction.passages import Extractor, Passage
from factmill.agents.ledger import Entry, Job, RecordedAgent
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
from factmill.schemas.internal import Outcome

_CREDIBILITIES = frozenset("123456")
# NATO's "possibly true", for a source that gives no digit of its own.
_USUAL_CREDIBILITY = "3"


class ExtractionAgent(RecordedAgent[Fragment, Passage, Findings]):
    name = "extraction"
    topic = Topic.WORK_FRAGMENTS
    request_type = Fragment
    result_type = Findings
    ids_are_keys = True

    def __init__(self, extractor: Extractor, config: ExtractionOptions, *, batch_size: int, concurrency: int) -> None:
        super().__init__()
        self._config = config
        self._extractor = extractor
        self.fingerprint = self._extractor.fingerprint
        self.batch_size = batch_size
        self.concurrency = concurrency

    def check(self, request: Fragment) -> None:
        if (length := len(request.content)) > (limit := self._config.max_text_length):
            raise RecordError(
                ErrorCode.TOO_LARGE,
                f"content has {length:,} characters and max_text_length is {limit:,}; send it as a document",
            )

    def task(self, job: Job[Fragment], entry: Entry, state: State) -> Passage:
        fragment, depth = job.request, self._context_depth(job.request)
        context = context_of(state, job.key, fragment.conversation_id)[-depth:] if depth else []
        return Passage(fragment, _turn(fragment, entry), context, job.delivery.group_id)

    def remember(self, job: Job[Fragment], entry: Entry, state: State) -> None:
        if depth := self._context_depth(job.request):
            hear(state, job.key, job.request.conversation_id, _turn(job.request, entry), depth=depth)
        else:
            unhear(state, job.key)

    def reserve(self, job: Job[Fragment], state: State) -> None:
        if depth := self._context_depth(job.request):
            hear(state, job.key, job.request.conversation_id, None, depth=depth)

    def _context_depth(self, fragment: Fragment) -> int:
        return 0 if fragment.document else self._config.context_turns

    async def work(self, tasks: Sequence[Passage]) -> Sequence[Findings | RecordError]:
        answers = list(await self._extractor.extract(tasks))
        for index, (task, answer) in enumerate(zip(tasks, answers, strict=True)):
            # The refusal may have been of an earlier turn.
            if task.context and isinstance(answer, RecordError) and answer.info.error_code is ErrorCode.MODEL_REFUSED:
                [answers[index]] = await self._extractor.extract([replace(task, context=())])
        return answers

    def publish(
        self, job: Job[Fragment], entry: Entry, result: Findings, replaced: Findings | None, step: Step
    ) -> None:
        fragment, group_id = job.request, job.delivery.group_id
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
            speaker_id=fragment.speaker_id,
            role=fragment.speaker_role,
            said_at=fragment.said_at(entry.origin.time),
            namespace=fragment.namespace,
            tier=fragment.tier,
            source_id=fragment.source_id,
            agent_id=fragment.agent_id,
            source_confidence=_source_confidence(fragment),
            document=fragment.document,
            extra=_extra(fragment),
        )
        for item in (*extraction.entities, *extraction.relations, *extraction.claims):
            item.source_fragment_ids = [entry.id]
        _announce(extraction, step)

    def repeat(self, job: Job[Fragment], entry: Entry, result: Findings, step: Step) -> None:
        outcome = Outcome(kind="duplicate", fragment_id=entry.id, conversation_id=entry.conversation_id)
        step.forward(Topic.OUTCOMES, outcome)

    def skip(self, job: Job[Fragment], step: Step) -> None:
        outcome = Outcome(kind="skipped", fragment_id=job.id, conversation_id=job.request.conversation_id)
        step.forward(Topic.OUTCOMES, outcome)

    def withdraw(self, key: str, entry: Entry, result: Findings | None, step: Step) -> None:
        unhear(step.state, key)
        if result is not None:
            retracted = Extraction(
                id=_extraction_id(step.delivery.group_id, entry),
                fragment_id=entry.id,
                group_id=step.delivery.group_id,
                conversation_id=entry.conversation_id,
                revision=entry.revision,
                status="RETRACTED",
                origin=step.delivery.envelope.origin,
            )
            _announce(retracted, step)

    def acknowledge(self, retraction: Retraction, count: int, step: Step) -> None:
        # The receipt is the claims agent's to send, once the claims have gone too.
        step.forward(Topic.OUTCOMES, Outcome(kind="retraction", retraction=retraction, retracted=count))


def _turn(fragment: Fragment, entry: Entry) -> Turn:
    said_at = fragment.said_at(entry.origin.time)
    return Turn(
        text=fragment.content,
        speaker=fragment.speaker,
        role=fragment.speaker_role,
        said_at=said_at,
        timezone=fragment.timezone,
    )


def _extra(fragment: Fragment) -> dict[str, JsonValue]:
    """Its unknown fields, and `role` as it was sent, which version 1 passed on as one of them."""
    return (fragment.model_extra or {}) | ({} if fragment.role is None else {"role": fragment.role})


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


def _announce(extraction: Extraction, step: Step) -> None:
    step.publish(Topic.EXTRACTIONS, extraction.group_id, extraction)
    step.forward(
        Topic.OUTCOMES,
        Outcome(
            kind="extraction",
            fragment_id=extraction.fragment_id,
            conversation_id=extraction.conversation_id,
            extraction=extraction,
        ),
    )
