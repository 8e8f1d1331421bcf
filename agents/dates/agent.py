"""The agent of the `facts` topic."""

from collections.abc import Sequence
from typing import Any

from factmill.agents.core.contract import Step
from factmill.agents.core.state import State
from factmill.agents.core.turns import Turn
from factmill.agents.ledger import Entry, Job, RecordedAgent
from factmill.agents.temporal.dating import Dater, Dating, Question
from factmill.schemas import EdgeDates, ErrorCode, FactAnswer, FactRequest, RecordError, Topic, digest


class DatesAgent(RecordedAgent[FactRequest, Question, Dating]):
    name = "dates"
    topic = Topic.WORK_FACTS
    request_type = FactRequest
    result_type = Dating

    def __init__(self, dater: Dater, *, batch_size: int, concurrency: int) -> None:
        super().__init__()
        self._dater = dater
        self.fingerprint = self._dater.fingerprint
        self.batch_size = batch_size
        self.concurrency = concurrency

    def task(self, job: Job[FactRequest], entry: Entry, state: State) -> Question:
        asked = job.request.input
        return Question(
            fact=asked.edge_fact,
            turn=Turn(text=asked.current_episode, said_at=asked.reference_timestamp, timezone=asked.timezone),
            earlier=[Turn(text=text) for text in asked.previous_episodes],
            group_id=asked.group_id,
        )

    async def work(self, tasks: Sequence[Question]) -> Sequence[Dating | RecordError]:
        return await self._dater.date(tasks)

    def publish(self, job: Job[FactRequest], entry: Entry, result: Dating, replaced: Dating | None, step: Step) -> None:
        group_id, request_id = job.delivery.group_id, job.request.request_id or job.id
        answer = FactAnswer(
            id=digest("fact", group_id, job.key, entry.revision, request_id),
            request_id=request_id,
            group_id=group_id,
            status="OK",
            output=EdgeDates(valid_at=result.valid_at, invalid_at=result.invalid_at),
            revision=entry.revision,
            precision=result.precision,
            ended=result.ended,
            evidence=result.evidence,
            warnings=result.problems + result.warnings + job.request.unknown_field_warnings(),
            provenance=result.provenance,
        )
        step.publish(Topic.FACT_DATES, group_id, answer)

    def skip(self, job: Job[FactRequest], step: Step) -> None:
        error = RecordError(ErrorCode.CONFLICT, "a later record has revised or retracted this request")
        self.refuse({"request_id": job.request.request_id or job.id}, error, step)

    def refuse(self, fields: dict[str, Any], error: RecordError, step: Step) -> None:
        if "op" in fields:
            return
        identifier = digest("fact-error", str(step.delivery.envelope.origin))
        given = (fields.get(name) for name in ("request_id", "id", "idempotency_key"))
        request_id = next((str(value)[:1024] for value in given if type(value) in (str, int)), identifier)
        group_id = step.delivery.group_id
        answer = FactAnswer(id=identifier, request_id=request_id, group_id=group_id, status="ERROR", error=error.info)
        step.publish(Topic.FACT_DATES, group_id, answer)
