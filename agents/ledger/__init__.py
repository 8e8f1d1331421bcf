"""Idempotency, revisions, replay, retraction and dead letters, for every agent that reads an input."""

from factmill.agents.ledger.agent import Job, RecordedAgent
from factmill.agents.ledger.entries import Entry

__all__ = ["Entry", "Job", "RecordedAgent"]
