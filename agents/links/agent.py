"""The agent of the `links` topic."""

from collections.abc import Sequence

from factmill.agents.core.contract import Step
from factmill.agents.core.state import State
from factmill.agents.ledger import Entry, Job, RecordedAgent
from factmill.agents.links.linking import Linker, Linking, with_eligibility
from factmill.agents.links.prompt import paged
from factmill.schemas import ErrorCode, LinkRequest, RecordError, Relationships, Topic, digest

# Pages multiply, so without a limit one record could run up thousands of calls.
MOST_PAGES = 100


class LinksAgent(RecordedAgent[LinkRequest, Job[LinkRequest], Linking]):
    name = "links"
    topic = Topic.WORK_LINKS
    request_type = LinkRequest
    result_type = Linking

    def __init__(self, linker: Linker, *, concurrency: int) -> None:
        super().__init__()
        self._linker = linker
        self.fingerprint = self._linker.fingerprint
        self.concurrency = concurrency

    def check(self, request: LinkRequest) -> None:
        chunks, candidates = paged(request)
        if (pages := len(chunks) * len(candidates)) > MOST_PAGES:
            raise RecordError(
                ErrorCode.TOO_LARGE,
                f"these chunks and candidates fill {pages:,} prompts and the limit is {MOST_PAGES}; offer fewer",
            )

    def task(self, job: Job[LinkRequest], entry: Entry, state: State) -> Job[LinkRequest]:
        return job

    async def work(self, tasks: Sequence[Job[LinkRequest]]) -> Sequence[Linking | RecordError]:
        return [await self._linker.link(job.request, job.delivery.group_id) for job in tasks]

    def publish(
        self, job: Job[LinkRequest], entry: Entry, result: Linking, replaced: Linking | None, step: Step
    ) -> None:
        answer = _answer(entry, result, step)
        answer.relationships = [with_eligibility(link, job.request) for link in result.relationships]
        answer.rejected, answer.provenance, answer.issued_at = result.rejected, result.provenance, entry.origin.time
        answer.warnings = result.warnings + job.request.unknown_field_warnings()
        step.publish(Topic.RELATIONSHIPS, answer.group_id, answer)

    def withdraw(self, key: str, entry: Entry, result: Linking | None, step: Step) -> None:
        if result is not None:
            answer = _answer(entry, result, step)
            answer.status = "RETRACTED"
            step.publish(Topic.RELATIONSHIPS, answer.group_id, answer)


def _answer(entry: Entry, result: Linking, step: Step) -> Relationships:
    group_id = step.delivery.group_id
    return Relationships(
        id=digest("relationships", group_id, entry.conversation_id, entry.id, entry.revision),
        request_id=entry.id,
        group_id=group_id,
        conversation_id=entry.conversation_id,
        artifact_id=result.artifact_id,
        revision=entry.revision,
    )
