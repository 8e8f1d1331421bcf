"""Masks a secret that only the turn before it gives away: "What's the password?", and then "hunter2"."""

from collections.abc import Callable
from dataclasses import fields, replace

from factmill.agents.core.records import Delivery
from factmill.agents.core.state import State, Table
from factmill.agents.extraction import context
from factmill.agents.ledger import Job
from factmill.agents.text.redaction import Redactor
from factmill.schemas import Fragment

# By its masked entry's key. A retry, a replay and the archive mask it too, even when the question has been forgotten.
ANSWERS = Table("answer", bool)


def mask_answer(job: Job[Fragment], state: State, redactor: Redactor, read: Callable[[Delivery], object]) -> None:
    """Makes the job what it would be had the record been sent masked. Call it before anything else reads the job."""
    if not job.is_answer and redactor.answer_text(content := job.request.content) != content:
        masked = read(replace(job.delivery, value=redactor.answer(job.delivery.value)))
        if isinstance(masked, Job) and (ANSWERS.has(state, masked.key) or _is_asked(masked, state, redactor)):
            for field in fields(job):
                setattr(job, field.name, getattr(masked, field.name))
            job.is_answer = True


def _is_asked(job: Job[Fragment], state: State, redactor: Redactor) -> bool:
    earlier = list(context.context_of(state, job.key, job.request.conversation_id).values())
    return not job.request.document and any(redactor.asks(turn.text) for turn in earlier[-1:])
