"""The agent of the `documents` topic."""

import asyncio
from collections.abc import Sequence

from factmill.agents.core.contract import Step
from factmill.agents.core.state import State
from factmill.agents.documents.feed import conversation_of, finish_retraction, retract_blocks, send_blocks, writer_of
from factmill.agents.documents.ir.builder import LONGEST_BLOCK, IrBuilder, ir_id
from factmill.agents.documents.readers.formats import recognise, stated_id
from factmill.agents.documents.requests import build_ir, written_at
from factmill.agents.ledger import Entry, Job, RecordedAgent
from factmill.schemas import DocumentIR, DocumentRequest, Origin, RecordError, Retraction, Topic, digest

# Raise this when a reader or the builder would make other IR of the same request.
_IR_VERSION = 2
# One step can send each block twice and retract as many, all in one transaction.
MOST_BLOCKS = 6000


class _Incoming(DocumentRequest):
    def identity(self, payload_digest: str, origin: Origin) -> str:
        if self.content and not self.id and (own := stated_id(self.content, self.format or recognise(self.content))):
            return own
        return super().identity(payload_digest, origin)


class DocumentsAgent(RecordedAgent[DocumentRequest, Job[DocumentRequest], DocumentIR]):
    name = "documents"
    topic = Topic.WORK_DOCUMENTS
    request_type = _Incoming
    result_type = DocumentIR

    def __init__(self, *, max_text_length: int, batch_size: int) -> None:
        super().__init__()
        self._longest = min(LONGEST_BLOCK, max_text_length)
        self._builder = IrBuilder(self._longest, MOST_BLOCKS)
        versions = {name: str(getattr(reader, "version", "")) for name, reader in self._builder.readers.items()}
        self.fingerprint = digest(_IR_VERSION, self._longest, versions)
        self.batch_size = batch_size

    def task(self, job: Job[DocumentRequest], entry: Entry, state: State) -> Job[DocumentRequest]:
        return job

    async def work(self, tasks: Sequence[Job[DocumentRequest]]) -> Sequence[DocumentIR | RecordError]:
        return await asyncio.to_thread(lambda: [self._build(job) for job in tasks])

    def _build(self, job: Job[DocumentRequest]) -> DocumentIR | RecordError:
        try:
            return build_ir(job.request, job.id, self._builder)
        except RecordError as error:
            return error

    def publish(
        self, job: Job[DocumentRequest], entry: Entry, result: DocumentIR, replaced: DocumentIR | None, step: Step
    ) -> None:
        step.publish(Topic.DOCUMENT_IR, result.id, result)

    def repeat(self, job: Job[DocumentRequest], entry: Entry, result: DocumentIR, step: Step) -> None:
        """Its blocks have gone on: one that was read is a duplicate in its turn, and one that failed is tried again."""

    async def pass_on(self, job: Job[DocumentRequest], entry: Entry, ir: DocumentIR, step: Step) -> None:
        ir.group_id, ir.revision = job.delivery.group_id, entry.revision
        ir.id = step.state.keyed(ir_id(ir.group_id, entry.conversation_id, entry.id))
        ir.conversation_id = conversation_of(ir.id)
        if writer := job.request.speaker or writer_of(ir):
            entry.labels = entry.labels.with_speaker(writer)
        date = written_at(job.request, ir) or entry.origin.time
        await send_blocks(job.key, ir, job.request, date, step, self._longest)

    def withdraw(self, key: str, entry: Entry, result: DocumentIR | None, step: Step) -> None:
        if result is not None:
            identifier = step.state.keyed(ir_id(step.delivery.group_id, entry.conversation_id, entry.id))
            step.publish(Topic.DOCUMENT_IR, identifier, None)
            retract_blocks(key, conversation_of(identifier), step)

    def acknowledge(self, retraction: Retraction, count: int, step: Step) -> None:
        finish_retraction(step)
