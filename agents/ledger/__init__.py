"""Idempotency, revisions, replay, retraction and dead letters, for every agent that reads an input."""

from factmill.agents.ledger.agent import RecordedAgent
from factmill.agents.ledger.entries import Entry
from factmill.agents.ledger.jobs import Job

__all__ = ["Entry", "Job", "RecordedAgent"]
